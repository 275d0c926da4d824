"""Reading what a trial's nodes left in their run."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from plait.engine.nodes import Attempt, NodeState
from plait.runs.catalog import Run
from plait.runtimes.interface import Json
from plait.runtimes.stream import read_events

_CHECK_FAILURES = ("result_mismatch", "verify_failed")


class Evidence(Struct):
    attempt: int
    """The number of the attempt that it is about."""
    is_gradable: bool = False
    """The agent gave an answer, whatever its check made of it."""
    failed: list[str] = []
    """The names of the graders that it did not pass."""
    material: dict[str, Any] = {}
    """All that the judge is shown."""


def sessions_of(node: NodeState) -> list[list[Attempt]]:
    """Each session, as the attempt that began it and those that continued it."""
    sessions: list[list[Attempt]] = []
    for attempt in node.attempts:
        if attempt.started.resumes and sessions:
            sessions[-1].append(attempt)
        else:
            sessions.append([attempt])
    return sessions


def has_answered(attempt: Attempt) -> bool:
    """Whatever its check made of the answer."""
    failure = attempt.failure
    return bool(attempt.provenance or (failure and failure.cause in _CHECK_FAILURES))


def is_pending(node: NodeState) -> bool:
    """Whether resuming the run may yet give it a verdict."""
    return not node.is_settled or node.cause in ("cancelled", "halt")


def events_of(run: Run, attempts: list[Attempt]) -> Iterator[Json]:
    for attempt in attempts:
        for _, event in read_events(f"{run.folder.attempt(attempt)}/stdout", final=True):
            if event:
                yield event


def reply_of(run: Run, attempt: Attempt) -> str:
    if attempt.work and attempt.work.reply is not None:
        return attempt.work.reply
    try:
        return run.folder.reply(attempt).read_bytes().decode(errors="replace")
    except FileNotFoundError:
        return ""
