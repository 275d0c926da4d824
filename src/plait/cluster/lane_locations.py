"""Tracks which worker holds each lane and checkout, and keeps the driver's copy of each lane.

The driver's copy is the source of truth. So gates, diffs and merges need no worker, and an edit
to that copy is sent to the worker with the lane's next job.
"""

import os
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from plait.cluster import checkpoints
from plait.cluster.messages import Copy, Project
from plait.files import make_folder, replacing
from plait.lanes.checkpoints import checkpoint, restore
from plait.process.git import git

LANES, CHECKOUTS = "worktrees", "checkouts"


class LaneLocation(Struct):
    copy: Copy
    worker: str = ""
    seen: tuple[str, str] = ("", "")  # The head and the files of the driver's copy.

    @property
    def is_stranded(self) -> bool:
        """It has changes that only its worker holds."""
        return bool(self.copy.number and not self.copy.checkpoint)


def changed_checkouts(folder: Path, project: Project) -> Iterator[str]:
    """Where the changes are that nodes without a lane made."""
    for path in sorted((folder / "cluster" / CHECKOUTS).glob("*.json")):
        place = msgspec.json.decode(path.read_bytes(), type=LaneLocation)
        if place.is_stranded:
            yield f"in {place.copy.name} of this run's folder on worker {place.worker}"
        elif place.copy.number:
            yield f"at {project.ref(place.copy.name)} of {project.remote}"


class LaneLocations:
    """Its methods block on git, so call them from a thread and not from the event loop."""

    def __init__(
        self, folder: Path, repository: str, project: Project, branch_of: Callable[[str], str]
    ) -> None:
        self._folder, self._repository = folder, repository
        self._project, self._branch_of = project, branch_of
        self._known: dict[str, LaneLocation] = {}
        self._locks: dict[str, threading.Lock] = defaultdict(threading.Lock)

    def _path(self, name: str) -> Path:
        return self._folder / "cluster" / f"{name}.json"

    def __getitem__(self, name: str) -> LaneLocation:
        if name not in self._known:
            kind, _, lane = name.partition("/")
            place = LaneLocation(Copy(name, self._branch_of(lane) if kind == LANES else ""))
            if (path := self._path(name)).exists():
                place = msgspec.json.decode(path.read_bytes(), type=LaneLocation)
            self._known.setdefault(name, place)
        return self._known[name]

    def __iter__(self) -> Iterator[LaneLocation]:
        paths = sorted((self._folder / "cluster").glob("*/*.json"))
        return (self[f"{path.parent.name}/{path.stem}"] for path in paths)

    def _save(self, place: LaneLocation) -> None:
        make_folder((path := self._path(place.copy.name)).parent)
        with replacing(path, sync=True) as file:
            file.write(msgspec.json.encode(place))
        self._known[place.copy.name] = place

    def _look_at(self, place: LaneLocation) -> tuple[str, str]:
        if not place.copy.branch:
            return place.seen
        found = checkpoint(str(self._folder / place.copy.name))
        return found.head, found.files

    def hand_to(self, name: str, worker: str, *, is_idle: bool) -> Copy:
        with self._locks[name]:
            place = self[name]
            is_held = place.worker == worker
            if not is_held or (is_idle and self._look_at(place) != place.seen):
                self._renew(place, worker)
            return self[name].copy

    def take_from(self, name: str, worker: str) -> None:
        with self._locks[name]:
            if self[name].worker == worker:
                self._renew(self[name], "")

    def _renew(self, place: LaneLocation, worker: str) -> None:
        """Pushes a new checkpoint, after which the remote refuses the last holder's."""
        copy, seen = replace(place.copy, tenure=place.copy.tenure + 1), self._look_at(place)
        if seen != place.seen:
            copy.head, copy.files = seen
            copy.is_dirty = copy.files != self._tree_of(copy.head)
        elif place.is_stranded:
            copy = Copy(copy.name, tenure=copy.tenure)
        if self._project.remote and (copy.branch or copy.checkpoint or place.worker):
            copy.head = copy.head or self._project.base
            copy.files = copy.files or self._tree_of(copy.head)
            copy.checkpoint = checkpoints.make(self._repository, copy.head, copy.files)
            # Saved without a holder first, so that a crash here leads to another renewal.
            self._save(LaneLocation(copy, "", seen))
            checkpoints.push(self._repository, self._project, {copy.name: copy.checkpoint})
        self._save(LaneLocation(copy, worker, seen))

    def _tree_of(self, commit: str) -> str:
        return git(self._repository, "rev-parse", f"{commit}^{{tree}}")

    def is_current(self, copy: Copy) -> bool:
        return copy.tenure == self[copy.name].copy.tenure

    def take_in(self, copy: Copy) -> str:
        """Applies a worker's change. Gives something to tell the user, if there is anything."""
        with self._locks[copy.name]:
            place = self[copy.name]
            if not self.is_current(copy) or copy.number <= place.copy.number:
                return ""
            project, note = self._project, ""
            if copy.checkpoint and not checkpoints.fetch(
                self._repository, project, copy.name, copy.checkpoint
            ):
                raise LookupError(copy.name)
            if place.copy.branch:
                note = self._keep_edits(place, copy)
                restore(f"{self._folder}/{copy.name}", copy.head, copy.files)
            elif not place.copy.number:
                note = "has no lane, so no other node sees the files that it changed"
            self._save(LaneLocation(copy, place.worker, self._look_at(place)))
            return note

    def _keep_edits(self, place: LaneLocation, coming: Copy) -> str:
        head, files = self._look_at(place)
        if (head, files) in (place.seen, (coming.head, coming.files)):
            return ""
        path = f"{self._folder}/{coming.name}"
        kept = checkpoints.make(path, head, files)
        git(path, "branch", branch := f"{place.copy.branch}.edited-{kept[:8]}", kept)
        return f"was at work while {path} was edited; those edits are on branch {branch}"

    def forget(self, name: str) -> None:
        copy = self[name].copy
        self._save(LaneLocation(Copy(name, copy.branch, copy.tenure + 1, copy.tenure + 1)))

    def clear_remote(self) -> None:
        """A closed lane's commits are on its branch here, so the remote need not keep them."""
        closed = [
            place
            for place in self
            if place.copy.branch and not os.path.exists(self._folder / place.copy.name)
        ]
        for place in closed:
            self.forget(place.copy.name)
        names = ["base", *(place.copy.name for place in closed if place.copy.checkpoint)]
        if self._project.remote:
            checkpoints.push(self._repository, self._project, dict.fromkeys(names, ""))
