"""Finds, in what a job printed, the writes that the sandbox refused. The kernel tells nobody."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

from plait.executor.interface import Job
from plait.executor.sandbox.record import Confinement
from plait.files import read_tail
from plait.process.confining import MECHANISM
from plait.process.launcher import is_within, without
from plait.runtimes import RUNTIMES
from plait.runtimes.stream import read_events
from plait.text import MIB, one_line

_REFUSAL = re.compile(
    r"(?im)^.{0,400}(permission denied|read-only file system|operation not permitted).{0,400}$"
)
_PATHS = (
    r"""['"‘`]([^'"’`\n]+)['"’`]""",
    r"(?<![\w.])(/[^\s:'\"’`,()]+)",
    r"(?i)([^\s:]+): (?:permission|read-only|operation)",
)
_MAKES_FOLDER = re.compile(r"(?i)mkdir|director(y|ies)")
_MOST_NOTES = 3


def _output(job: Job) -> Iterator[str]:
    yield read_tail(Path(job.folder, "stderr"), MIB)
    if job.role != "agent":
        yield read_tail(Path(job.folder, "stdout"), MIB)
    elif os.path.exists(path := f"{job.folder}/stdout"):
        events = (event for _, event in read_events(path, final=True) if event)
        steps = (step for event in events for step in RUNTIMES[job.runtime].steps(event))
        yield from (step.text for step in steps if step.kind in ("result", "error"))


def _path_in(line: str, cwd: str) -> str:
    """The last is the one that was written, as in `mv a b`."""
    found = next(filter(None, (re.findall(pattern, line) for pattern in _PATHS)), None)
    return os.path.realpath(os.path.join(cwd, found[-1])) if found and "\0" not in line else ""


def refused_writes(job: Job, confined: Confinement) -> list[str]:
    cwd, closed, unreadable = confined.cwd, confined.closed, confined.unreadable
    notes: dict[str, str] = {}
    for text in _output(job):
        for line in (found[0] for found in _REFUSAL.finditer(text)):
            if not (path := _path_in(line, cwd)) or "(publickey" in line:
                continue
            nearest = next(str(p) for p in (Path(path), *Path(path).parents) if os.path.exists(p))
            is_open = any(
                is_within(path, p) for top in confined.write for p in without(top, closed)
            )
            is_hidden = any(is_within(path, p) or is_within(p, path) for p in unreadable)
            if is_open or is_hidden or not os.access(nearest, os.W_OK):
                continue  # It was refused for some other reason, or must stay so.
            takes_file = confined.mechanism == MECHANISM and nearest == path
            is_whole = takes_file or os.path.isdir(path) or _MAKES_FOLDER.search(line)
            wanted = path if is_whole else os.path.dirname(path)
            notes.setdefault(wanted, _note(path, wanted, is_top=bool(closed) and nearest == cwd))
            if len(notes) == _MOST_NOTES:
                return list(notes.values())
    return list(notes.values())


def _note(path: str, wanted: str, *, is_top: bool) -> str:
    refusal = f"the sandbox refused a write to {one_line(path, 200)}"
    key = f"sandbox: {{write: [{json.dumps(one_line(wanted, 200), ensure_ascii=False)}]}}"
    if is_top:
        return (
            f"{refusal}; give the node a 'worktree', since without one it cannot add, replace or "
            f"remove a file in that folder. Or add {key}, which also opens git's and the agents' "
            "settings there"
        )
    return f"{refusal}; to allow it, add {key}"
