"""Reads the files that an attempt left. It never reads outside the run's folder."""

from pathlib import Path
from typing import NamedTuple

from plait.engine.nodes import Attempt, NodeState, Phase
from plait.engine.records import StepFinished, WorkFinished
from plait.files import read_excerpt
from plait.runs.folder import RunFolder
from plait.runtimes import RUNTIMES
from plait.runtimes.activity import Action, Activity, prompt_in
from plait.web.watching import Watched

MOST_BYTES = 100_000


class Command(NamedTuple):
    """A command that Plait itself ran."""

    role: str
    text: str
    output: str
    ending: StepFinished | WorkFinished | None


def is_inside(folder: RunFolder, path: Path) -> bool:
    """A node can write in its run's folder, so a file there may be a link or a pipe."""
    return path.is_file() and path.resolve().is_relative_to(folder.path.resolve())


def text_in(folder: RunFolder, path: Path, size: int = MOST_BYTES) -> str:
    return read_excerpt(path, size) if is_inside(folder, path) else ""


def files_of(folder: RunFolder, attempt: Attempt) -> dict[str, Path]:
    """By the names that a link may ask for."""
    job = Path(folder.attempt(attempt))
    files = {"reply": folder.reply(attempt), "stdout": job / "stdout", "stderr": job / "stderr"}
    for step in (step for step in ("check", "commit") if attempt.tries(step)):
        files |= {f"{step}-{s}": Path(folder.step(attempt, step), s) for s in ("stdout", "stderr")}
    return files


def prompt_of(folder: RunFolder, attempt: Attempt) -> str:
    job = Path(folder.attempt(attempt))
    sources = [path for path in (job / "prompt", job / "stdin") if path.exists()]
    if attempt.started.kind != "agent" or not all(is_inside(folder, path) for path in sources):
        return ""
    try:
        return prompt_in(job, RUNTIMES[attempt.started.runtime])
    except (ValueError, LookupError, TypeError):  # A power cut can leave the file empty.
        return ""


def actions_of(watched: Watched, attempt: Attempt) -> list[Action]:
    job = Path(watched.run.folder.attempt(attempt))
    if attempt.started.kind != "agent" or not is_inside(watched.run.folder, job / "stdout"):
        return []
    return watched.keep(job, 0, lambda: Activity(job, RUNTIMES[attempt.started.runtime])).read()


def reply_of(folder: RunFolder, node: NodeState, attempt: Attempt, size: int = MOST_BYTES) -> str:
    """A run of oh-my-graph's has no attempts' folders, only results."""
    if attempt.started.kind != "agent" or not attempt.work:
        return ""
    if Path(folder.attempt(attempt)).exists():
        return text_in(folder, folder.reply(attempt), size) or attempt.work.reply or ""
    kept = folder.artifact if node.phase is Phase.PASSED else folder.failed_reply
    return text_in(folder, kept(node.id), size) if attempt is node.attempts[-1] else ""


def commands_of(folder: RunFolder, attempt: Attempt, size: int = MOST_BYTES) -> list[Command]:
    jobs: list[tuple[str, str, StepFinished | WorkFinished | None]] = []
    if attempt.started.kind != "agent":
        jobs.append((attempt.started.kind, folder.attempt(attempt), attempt.work))
    for step in (step for step in ("check", "commit") if attempt.tries(step)):
        jobs.append((step, folder.step(attempt, step), attempt.result(step)))
    return [
        Command(
            role,
            text_in(folder, Path(job, "command"), size),
            "".join(text_in(folder, Path(job, stream), size) for stream in ("stdout", "stderr")),
            ending,
        )
        for role, job, ending in jobs
    ]
