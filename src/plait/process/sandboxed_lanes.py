"""Tells a lane that sandboxed jobs can write to from any other folder. Every git call asks."""

import json
import os
import re
from typing import NamedTuple

from plait.process.environment import SANDBOX_VARIABLE

_LANE = re.compile(r"(/runs/[^/]+)/(worktrees|checkouts)/([^/]+)")


class Guard(NamedTuple):
    """What was true of a lane before any such job ran. It is kept where none can write."""

    root: str
    git_folder: str
    common_folder: str
    filters: dict[str, str]  # The user's git settings that are commands for files to go through.

    @property
    def holds_this_process(self) -> bool:
        """Whether this is a git task in the lane's own sandbox."""
        return os.environ.get(SANDBOX_VARIABLE) == os.path.realpath(self.root)


def sandbox_folder(root: str) -> str:
    """For what Plait keeps about a lane's sandbox. A lane that has one is guarded."""
    parent, name = os.path.split(root)
    return f"{os.path.dirname(parent)}/sandboxes/{os.path.basename(parent)}/{name}"


def guard_around(path: str) -> Guard | None:
    for found in _LANE.finditer(path):
        root = path[: found.end()]
        try:
            with open(f"{sandbox_folder(root)}/guard.json", "rb") as file:
                return Guard(root, **json.load(file))
        except (FileNotFoundError, NotADirectoryError):
            continue
    return None
