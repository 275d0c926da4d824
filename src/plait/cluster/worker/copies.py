"""A worker's copies of a run's lanes and checkouts. Each is a worktree of its own clone."""

from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from plait.cluster import checkpoints
from plait.cluster.messages import Copy, Project
from plait.errors import PlaitError
from plait.files import make_folder, replacing
from plait.lanes.checkpoints import checkpoint, restore
from plait.lanes.worktrees import add_worktree, alone_in, remove_worktree
from plait.process.git import ask, git


class _Held(Struct):
    copy: Copy
    pushed: str  # What the remote had when this worker last heard, and so its lease.


class WorkingCopy:
    """Its methods block on git, so call them from a thread and not from the event loop."""

    def __init__(self, repository: str, folder: Path, project: Project, name: str) -> None:
        self.path = str(folder / name)
        self._repository, self._project = repository, project
        self._record = folder / "held" / f"{name}.json"

    def _held(self) -> _Held | None:
        if not (self._record.exists() and Path(self.path, ".git").exists()):
            return None
        return msgspec.json.decode(self._record.read_bytes(), type=_Held)

    def _hold(self, held: _Held) -> None:
        make_folder(self._record.parent)
        with replacing(self._record, sync=bool(held.pushed or held.copy.number)) as file:
            file.write(msgspec.json.encode(held))

    @property
    def tenure(self) -> int | None:
        """None unless it is whole."""
        return held.copy.tenure if (held := self._held()) else None

    def create(self, branch: str) -> None:
        """At the base commit, where `worktree_setup` expects to run."""
        self._record.unlink(missing_ok=True)
        if Path(self.path).exists():
            remove_worktree(self._repository, self.path)
        if branch:
            with alone_in(self._repository):
                listing = git(self._repository, "worktree", "list", "--porcelain")
            # The driver, or another worker, may share this clone and have the branch.
            others = (part for part in listing.split("\n\n") if f" {self.path}\n" not in part)
            if any(f"branch refs/heads/{branch}" in part.splitlines() for part in others):
                branch += f".{Path(self.path).parents[3].name}"
        add_worktree(self._repository, self.path, self._project.base, branch)

    def become(self, copy: Copy, *, is_new: bool) -> None:
        if not copy.checkpoint:
            if copy.number:
                raise PlaitError(f"the changes in {self.path} are gone")
            head, files = self._project.base, f"{self._project.base}^{{tree}}"
        elif checkpoints.fetch(self._repository, self._project, copy.name, copy.checkpoint):
            head, files = copy.head, copy.files
        else:
            raise PlaitError(f"{self._project.remote} no longer has the files of {copy.name}")
        if copy.checkpoint or not is_new:
            restore(self.path, head, files)
        self._hold(_Held(copy, copy.checkpoint))

    def _now(self, held: _Held) -> tuple[Copy, bool]:
        """How it stands, and whether that is a change."""
        now = checkpoint(self.path)
        copy = replace(held.copy, head=now.head, files=now.files, is_dirty=now.is_dirty)
        if held.copy.head:
            return copy, (now.head, now.files) != (held.copy.head, held.copy.files)
        return copy, now.is_dirty or now.head != self._project.base

    def save(self) -> Copy:
        """Pushes any change. The remote refuses it if the driver has given the lane to another."""
        if not (held := self._held()):
            raise PlaitError(f"{self.path} is no longer a working tree")
        self._push(held)
        copy, is_changed = self._now(held)
        if is_changed:
            copy.number += 1
            if self._project.remote:
                copy.checkpoint = checkpoints.make(self.path, copy.head, copy.files)
            self._hold(held := _Held(copy, held.pushed))
            self._push(held)
        return copy

    def _push(self, held: _Held) -> None:
        if held.copy.checkpoint != held.pushed:
            change = {held.copy.name: held.copy.checkpoint}
            checkpoints.push(self._repository, self._project, change, held.pushed)
            held.pushed = held.copy.checkpoint
            self._hold(held)

    def remove_if_saved(self) -> bool:
        if held := self._held():
            is_pushed = held.pushed == held.copy.checkpoint and (
                held.pushed or not held.copy.number
            )
            if not is_pushed or self._now(held)[1]:
                return False
        self.remove()
        return True

    def remove(self) -> None:
        held = self._held()
        branch = ask(self.path, "branch", "--show-current") if held and held.copy.branch else ""
        self._record.unlink(missing_ok=True)
        remove_worktree(self._repository, self.path)
        if held and branch and branch.startswith(held.copy.branch):
            with alone_in(self._repository):
                ask(self._repository, "branch", "--delete", "--force", branch)
