"""One module for each agent CLI: a request to argv and stdin, and its output to an answer."""

from plait.runtimes.claude import Claude
from plait.runtimes.codex import Codex
from plait.runtimes.interface import Runtime

RUNTIMES: dict[str, Runtime] = {"claude": Claude(), "codex": Codex()}
