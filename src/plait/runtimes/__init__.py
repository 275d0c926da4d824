"""One module for each agent CLI: a request to argv and stdin, and its output to an answer."""

from plait.runtimes.claude import Claude
from plait.runtimes.codex import Codex
from plait.runtimes.interface import Runtime


class _Runtimes(dict[str, Runtime]):
    """Going through it gives the native runtimes alone. Any other name is an ACP agent's."""

    def __missing__(self, name: str) -> Runtime:
        from plait.runtimes.acp.runtime import Acp

        return Acp(name)


RUNTIMES = _Runtimes(claude=Claude(), codex=Codex())
