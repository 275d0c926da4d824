"""One module for each agent CLI: a request to argv and stdin, and its output to an answer."""

from plait.errors import PlaitError
from plait.runtimes.claude import Claude
from plait.runtimes.codex import Codex
from plait.runtimes.interface import Runtime


class _Runtimes(dict[str, Runtime]):
    def __missing__(self, name: str) -> Runtime:
        raise PlaitError(f"unknown runtime '{name}'; if a newer Plait wrote this run, upgrade")


RUNTIMES = _Runtimes(claude=Claude(), codex=Codex())
