"""Keeps the state of recently viewed runs in memory, so a request reads only new records."""

import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from plait.runs.catalog import Run
from plait.runs.folder import RunFolder
from plait.runs.following import Asking, Follower

Value = TypeVar("Value")

_MOST_RUNS = 64
_MOST_KEPT = 16


class Watched(NamedTuple):
    run: Run
    version: str
    askings: dict[str, list[Asking]]
    kept: dict[Hashable, tuple[object, Any]]

    @property
    def is_live(self) -> bool:
        return self.run.status in ("RUNNING", "PLANNING")

    def keep(self, name: Hashable, version: object, make: Callable[[], Value]) -> Value:
        """Makes it anew only for another version."""
        found = self.kept.pop(name, None)
        self.kept[name] = found if found and found[0] == version else (version, make())
        if len(self.kept) > _MOST_KEPT:
            del self.kept[next(iter(self.kept))]
        value: Value = self.kept[name][1]
        return value


class _Slot:
    def __init__(self, path: Path) -> None:
        self.lock = threading.Lock()
        self.follower = Follower(RunFolder(path))
        self.kept: dict[Hashable, tuple[object, Any]] = {}


class Watcher:
    def __init__(self) -> None:
        self._slot = lru_cache(_MOST_RUNS)(_Slot)

    @contextmanager
    def watch(self, folder: RunFolder) -> Iterator[Watched]:
        """The run's state holds still until the block ends."""
        slot = self._slot(folder.path)
        with slot.lock:
            run, follower = slot.follower.read(), slot.follower
            yield Watched(run, follower.stamp + run.status, follower.askings, slot.kept)
