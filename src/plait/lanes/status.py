"""How a worktree differs from its HEAD, as one `git status` tells it."""

from collections.abc import Mapping
from typing import NamedTuple

from plait.process.git import git

ABSENT, SUBMODULE = "000000", "160000"
_OPTIONS = ("--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames")


class Difference(NamedTuple):
    """With no fields set, an untracked file."""

    is_tracked: bool = False
    is_deleted: bool = False
    is_submodule: bool = False
    staged: str = ""  # Its mode and blob in the index, if it is there.


class Status(NamedTuple):
    head: str  # Empty before the first commit.
    # An untracked repository is listed as a folder, with a slash at its end.
    differences: dict[str, Difference]


def read_status(root: str, env: Mapping[str, str] | None = None) -> Status:
    everything = ("--untracked-files=all", "--ignore-submodules=none")
    listing = git(root, "status", *_OPTIONS, *everything, env=dict(env or {}), slow=True)
    head, differences = "", {}
    for line in listing.split("\0"):
        if line.startswith("# branch.oid ") and not line.endswith("(initial)"):
            head = line.rpartition(" ")[2]
        elif line.startswith("? "):
            differences[line[2:]] = Difference()
        elif line.startswith("1 "):
            _, _, _, _, staged_mode, mode, _, staged_blob, path = line.split(" ", 8)
            # A file that is only intended to be added has a mode of 0 here too.
            staged = "" if staged_mode == ABSENT else f"{staged_mode} {staged_blob}"
            differences[path] = Difference(True, mode == ABSENT, mode == SUBMODULE, staged)
        elif line.startswith("u "):
            *_, mode, _, _, _, path = line.split(" ", 10)
            differences[path] = Difference(True, mode == ABSENT, mode == SUBMODULE)
    return Status(head, differences)
