"""Finds skill files without reading them, and records what would show that they have changed."""

import os
import time
from collections import deque
from collections.abc import Iterable

from plait.errors import PlaitError
from plait.light_typing import NamedTuple
from plait.skills.places import Place

MOST_SKILLS = 100_000
NEVER_SKILLS = frozenset({".git", "node_modules", "__pycache__"})

_SECOND = 10**9
_MISSING, _TOO_RECENT = 0, 1


class Found(NamedTuple):
    place: Place
    name: str
    """As its path gives it."""
    path: str
    manifest: str = ""

    @property
    def own_folder(self) -> str | None:
        """The folder that is this skill's alone, if it has one."""
        folder, name = os.path.split(self.path)
        return folder if name.lower() == "skill.md" and folder != self.place.path else None


def stamp_of(path: str | bytes) -> int:
    """A number that changes when a file does, or when a folder gains or loses an entry."""
    try:
        return _stamp(os.stat(path))
    except (OSError, ValueError):
        return _MISSING


def _stamp(status: os.stat_result) -> int:
    return hash((status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino))


class Scan:
    """`stamps` has each path that the result depends on, stamped before it was read."""

    def __init__(self, places: Iterable[Place]) -> None:
        self.stamps: dict[str, int] = {}
        self.found: list[Found] = []
        self.notes: list[str] = []
        for place in places:
            self._walk(place)

    def version_of(self, found: Found, *also: str) -> str | None:
        """None for a file so new that another edit might leave its stamp as it is."""
        stamps = [self.stamps[path] for path in (found.path, found.manifest, *also) if path]
        return None if _TOO_RECENT in stamps else str(stamps)

    def watch(self, path: str) -> os.stat_result | None:
        try:
            status = os.stat(path)
        except (OSError, ValueError):
            self.stamps.setdefault(path, _MISSING)
            return None
        tick = _SECOND // 50 if status.st_ctime_ns % _SECOND else 2 * _SECOND
        is_recent = abs(time.time_ns() - status.st_ctime_ns) < tick
        self.stamps.setdefault(path, _TOO_RECENT if is_recent else _stamp(status))
        return status

    def _add(self, found: Found) -> None:
        if len(self.found) == MOST_SKILLS:
            raise PlaitError(
                f"{found.place.path} takes the library past the limit of {MOST_SKILLS:,} skills;"
                " name fewer with --skills-dir"
            )
        self.watch(found.path)
        if found.manifest:
            self.watch(found.manifest)
        self.found.append(found)

    def _walk(self, place: Place) -> None:
        if place.layout == "commands" and place.path.endswith(".md"):
            self._add(Found(place, os.path.basename(place.path)[:-3], place.path))
            return
        # Breadth first, so that the shallower of two skills with one name wins.
        queue: deque[tuple[str, tuple[str, ...]]] = deque([(place.path, ())])
        entered: set[tuple[int, int]] = set()
        while queue:
            folder, parts = queue.popleft()
            if not (status := self.watch(folder)) or (status.st_dev, status.st_ino) in entered:
                continue
            entered.add((status.st_dev, status.st_ino))
            files, folders = self._list(folder)
            self._collect(place, folder, parts, files)
            if len(parts) < place.depth:
                queue += [
                    (f"{folder}/{name}", (*parts, name))
                    for name in folders
                    if name not in NEVER_SKILLS and (name[0] != "." or place.host == "claude")
                ]

    def _list(self, folder: str) -> tuple[list[str], list[str]]:
        files, folders = [], []
        try:
            with os.scandir(folder) as entries:
                for entry in entries:
                    if entry.is_symlink() and not self.watch(entry.path):
                        self.notes.append(f"{entry.path}: the link leads nowhere")
                    elif entry.is_dir():
                        folders.append(entry.name)
                    elif entry.is_file():
                        files.append(entry.name)
        except OSError as error:
            self.notes.append(f"cannot read {folder}: {error.strerror}")
        return sorted(files), sorted(folders)

    def _collect(self, place: Place, folder: str, parts: tuple[str, ...], files: list[str]) -> None:
        if place.layout == "commands" or (place.layout == "mixed" and not parts):
            for name in files:
                if name.endswith(".md"):
                    self._add(Found(place, ":".join((*parts, name[:-3])), f"{folder}/{name}"))
            return
        if not parts and place.source not in ("given", "plugin"):
            return
        manifest = f"{folder}/manifest.json" if "manifest.json" in files else ""
        if name := next((name for name in files if name.lower() == "skill.md"), ""):
            # Where the file system ignores case, a host finds `skill.md` too.
            if place.host and name != "SKILL.md" and not os.path.exists(f"{folder}/SKILL.md"):
                self.notes.append(f"{folder}/{name}: the host loads only a file named SKILL.md")
            else:
                self._add(Found(place, os.path.basename(folder), f"{folder}/{name}", manifest))
        elif manifest and len(parts) == 1:
            self.notes.append(f"{folder} has a manifest.json but no SKILL.md")
