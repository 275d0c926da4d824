"""What a finished job's folder says about how it went."""

import errno
import os
import time

from plait.executor.interface import End, Job, Outcome
from plait.files import private, read_tail
from plait.process.status import KILLS, Status
from plait.runtimes import RUNTIMES
from plait.runtimes.interface import Transcript
from plait.runtimes.stream import LongText, read_events
from plait.text import encode

_ENDS: dict[str, End] = {"timeout": "timeout", "stop": "stopped", "linger": "stopped"}


def read_outcome(job: Job, status: Status, was_watched: bool) -> Outcome:
    if status.void:
        return Outcome("unstarted")
    if status.error:
        is_cli = status.program_missing and job.role == "agent"
        return Outcome("program_missing" if is_cli else "cannot_start", error=status.error)
    ended = status.ended or _last_write(job.folder)
    outcome = Outcome(
        end=_ENDS.get(status.ended_by, "exited"),
        exit_code=status.exit_code,
        error=read_tail(f"{job.folder}/stderr", 500).strip(),
        seconds=max(0, ended - status.started) if status.started else 0,
        ended=ended,
        was_watched=was_watched,
    )
    if job.role == "agent":
        _read_answer(job, status, outcome)
    elif outcome.end == "exited" and (status.exit_code is None or -status.exit_code in KILLS):
        outcome.end = "lost"
    if status.lacked_room and not status.ended_by and _may_be_cut(job, outcome):
        # That is no verdict on it. The leg ends here, and the next one does it again.
        if was_watched:
            raise no_room(job.folder)
        outcome.end = "no_room" if job.role == "command" else "lost"
    return outcome


def _may_be_cut(job: Job, outcome: Outcome) -> bool:
    """An agent's answer shows that it is whole. A command's output does not."""
    if outcome.answer:
        return outcome.answer.problem == "malformed"
    return job.role in ("command", "check") or (job.role == "merge" and bool(outcome.exit_code))


def no_room(folder: str) -> OSError:
    return OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), folder)


def _last_write(folder: str) -> float:
    try:
        return os.path.getmtime(f"{folder}/stdout")
    except OSError:
        return time.time()


def _read_answer(job: Job, status: Status, outcome: Outcome) -> None:
    runtime, path = RUNTIMES[job.runtime], f"{job.folder}/stdout"
    whole, before_signal = runtime.transcript(), runtime.transcript()
    for offset, event in read_events(path, final=True):
        whole.feed(event)
        # What it says once it is signalled counts for its cost, and never as its answer.
        if status.ended_by and offset <= status.stdout_bytes:
            before_signal.feed(event)
    judged = before_signal if status.ended_by else whole
    answer = outcome.answer = whole.answer(outcome.error, outcome.ended)

    code = status.exit_code
    was_killed = code is None or code < 0 or code - 128 in KILLS
    if answer.is_salvaged:
        outcome.exit_code = 0
    if status.ended_by or was_killed:
        # When a run is stopped, the agent may well be waiting for its background command.
        if judged.is_settled and not (status.ended_by == "stop" and judged.has_background_commands):
            kept = judged.answer(outcome.error, outcome.ended)
            answer.problem, answer.message = kept.problem, kept.message
            answer.ended_tasks = kept.ended_tasks
            outcome.end, outcome.exit_code = "exited", 1 if kept.problem else 0
        elif outcome.end == "timeout" and judged.is_retrying:
            answer.problem, answer.message = (
                "outage",
                "its time ran out while requests were failing",
            )
            outcome.end, outcome.exit_code, outcome.is_overdue = "exited", 1, True
        elif not status.ended_by and (code is None or not outcome.was_watched):
            outcome.end = "lost"
        elif not status.ended_by:
            answer.problem, answer.message = "malformed", "it was killed before its final answer"
    _save_reply(job, judged)


def _save_reply(job: Job, transcript: Transcript) -> None:
    reply = transcript.reply(job.output_schema)
    with open(f"{job.folder}/reply", "wb", opener=private) as file:
        for chunk in reply.chunks() if isinstance(reply, LongText) else [reply]:
            file.write(encode(chunk))
