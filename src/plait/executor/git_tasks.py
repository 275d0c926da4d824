"""Changes to lanes. Each runs as a job of its own, so that a killed driver leaves none half done.

A task's name is the argument, its keyword arguments are JSON on stdin, and its report is stdout.
"""

import json
import os
import sys
from collections.abc import Callable, Iterable
from typing import Any

from plait.lanes import lifecycle
from plait.lanes.committing import commit_lane, merge_lanes
from plait.process.job_main import NOTE, run_as_job


def _noted(notes: Iterable[str]) -> str:
    return "".join(f"\n{NOTE}{' '.join(note.split())}" for note in notes)


def open_lane(**arguments: Any) -> str:
    is_made, notes = lifecycle.open_lane(**arguments)
    return ("made" if is_made else "found") + _noted(notes)


def prepare_worktree(**arguments: Any) -> str:
    from plait.lanes import preparing

    try:
        return _noted(preparing.prepare_worktree(**arguments))
    except preparing.SetupFailed as failure:
        raise SystemExit(failure.exit_code) from None


def main(name: str) -> int:
    tasks: list[Callable[..., str]] = [
        open_lane,
        prepare_worktree,
        lifecycle.set_lane_aside,
        lifecycle.close_lane,
        commit_lane,
        merge_lanes,
    ]
    task = {task.__name__: task for task in tasks}[name]
    return run_as_job(lambda: os.fsencode(task(**json.load(sys.stdin))))


if __name__ == "__main__":
    raise SystemExit(main(sys.argv[1]))
