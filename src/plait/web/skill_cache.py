"""Caches the skills that a session in the server's folder would find, and which are pinned."""

import os
import threading
import time
from typing import Any, NamedTuple

from plait.hosts import status
from plait.hosts.disk import library_for
from plait.hosts.selection import load_selection
from plait.skills import Router, Skill
from plait.web.insights import Analyst

_FRESH_SECONDS = 10


class CachedSkills(NamedTuple):
    router: Router
    skills: list[Skill]
    snapshot: dict[str, Any]
    problem: str  # Why the stored choices are not in force.


class SkillCache:
    def __init__(self) -> None:
        self.cwd = os.getcwd()
        self.analyst = Analyst()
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
            now = (selection, problem, time.monotonic() // _FRESH_SECONDS)
            if not self._cached or now != self._taken_for:
                library = library_for("claude", self.cwd)
                if self._cached and self._cached.router.library == library:
                    router = self._cached.router
                else:
                    router = Router(library, auto_refresh=False)
                router.refresh()
                snapshot = status.snapshot_of(
                    selection, status.preview_session(selection, self.cwd), ()
                )
                self._cached = CachedSkills(router, router.skills(), snapshot, problem)
                self._taken_for = now
            return self._cached
