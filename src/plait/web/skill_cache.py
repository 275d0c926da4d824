"""Caches the skills that a session in the server's folder would find, and which are pinned."""

import os
import threading
import time
from typing import Any, NamedTuple

from plait.hosts import status
from plait.hosts.disk import library_for
from plait.hosts.install.changes import is_any_host_wired
from plait.hosts.selection import load_selection
from plait.skills import Library, Router, Skill, Thresholds
from plait.web.insights import InsightCache

_FRESH_SECONDS = 10


class CachedSkills(NamedTuple):
    router: Router  # That of `plait skills route`.
    hook_router: Router  # The prompt hook's, which does not look below the folder.
    skills: list[Skill]
    snapshot: dict[str, Any]
    problem: str  # Why the stored choices are not in force.
    is_wired: bool


class SkillCache:
    def __init__(self) -> None:
        self.cwd = os.getcwd()
        self.insight_cache = InsightCache()
        self._lock = threading.Lock()
        self._cached: CachedSkills | None = None
        self._taken_for: object = None

    def forget(self) -> None:
        with self._lock:
            self._taken_for = None

    def cached(self) -> CachedSkills:
        """The files are not looked at again for each letter of a request."""
        with self._lock:
            selection, problem = load_selection()
            thresholds, is_wired = Thresholds.from_settings(), is_any_host_wired()
            now = (selection, problem, thresholds, is_wired, time.monotonic() // _FRESH_SECONDS)
            if not self._cached or now != self._taken_for:
                libraries = Library.installed(self.cwd), library_for("claude", self.cwd)
                known = {one.library: one for one in (self._cached[:2] if self._cached else ())}
                routers = {
                    library: known.get(library) or Router(library, auto_refresh=False)
                    for library in dict.fromkeys(libraries)
                }
                for router in routers.values():
                    router.thresholds = thresholds
                    router.refresh()
                router, hook_router = map(routers.__getitem__, libraries)
                snapshot = status.snapshot_of(
                    selection, status.preview_session(selection, self.cwd), ()
                )
                self._cached = CachedSkills(
                    router, hook_router, router.skills(), snapshot, problem, is_wired
                )
                self._taken_for = now
            return self._cached
