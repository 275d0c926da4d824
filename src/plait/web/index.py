"""An index of the runs, so that the dashboard can sort, count and search without reading each one.

A request reads only the newest runs and those that may still change. A background thread reads
the rest, and saves the index for the next server. The saved file is only a cache.
"""

import os
import threading
import time
from contextlib import suppress
from datetime import date, timedelta
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import msgspec

from plait.errors import PlaitError
from plait.files import make_folder, replacing
from plait.home import home, run_roots
from plait.money import FREE, Cost
from plait.runs.accounts import cost_by_day
from plait.runs.catalog import Run, read_run, run_names
from plait.runs.folder import RunFolder
from plait.runs.following import stamp_of
from plait.runs.lock import is_free
from plait.web.needs import needs_of
from plait.web.watching import Watcher

DAYS = 30
RECENT_DAYS = 3
GROUPS = ("waiting", "live", "passed", "failed", "unreadable")

_NEWEST = 24
_MOST_POLLED = 40
_SWEEP_SECONDS = 60
# A folder can change again within one tick of its clock, and a resume announces itself early.
_SETTLE_SECONDS = 2
_PAUSE_SECONDS = 0.2


class Entry(msgspec.Struct, array_like=True, gc=False):
    id: str
    stamp: str
    status: str
    group: str
    words: str = ""  # What a search looks in first,
    folder: str = ""  # and then.
    needed_on: str = ""  # The day on which it last changed, if it needs a person.
    spend: dict[str, Cost] = {}


class Overview(NamedTuple):
    version: object
    groups: dict[str, list[Entry]]  # The newest first.
    spend: dict[str, Cost]  # For each of the last days, in order.
    unread: int
    needy: list[Entry]  # Those that wait, then those with a recent failure or doubt.


def _last_days() -> list[str]:
    return [str(date.today() - timedelta(back)) for back in reversed(range(DAYS))]


def group_of(run: Run) -> str:
    if run.status in ("RUNNING", "PLANNING"):
        return "waiting" if run.state.waiting_gates or run.state.questions else "live"
    return {"PASS": "passed", "FAIL": "failed"}.get(run.status, "waiting")


def _entry(run: Run, stamp: str) -> Entry:
    state, first_day = run.state, str(date.today() - timedelta(DAYS))
    goal = state.created.goal.text if state.created.goal else ""
    inputs = " ".join(f"{name} {value[:300]}" for name, value in state.definition.inputs.items())
    above, file = os.path.split(state.definition.path)
    words = f"{state.graph.name} {file} {goal[:1000]} {inputs[:2000]}".casefold()
    folder = f"{state.created.cwd} {above}".casefold()
    needed_on = str(date.fromtimestamp(state.updated_at)) if needs_of(state) else ""
    spend = {day: cost for day, cost in cost_by_day(state).items() if day >= first_day}
    return Entry(run.folder.id, stamp, run.status, group_of(run), words, folder, needed_on, spend)


def _cache_path() -> Path:
    return home() / "cache" / "runs-2.msgpack"


def _load() -> dict[str, Entry]:
    try:
        entries = msgspec.msgpack.decode(_cache_path().read_bytes(), type=list[Entry])
    except (OSError, ValueError, msgspec.MsgspecError):
        return {}
    return {entry.id: entry for entry in entries if entry.group in GROUPS}


class Index:
    def __init__(self, watcher: Watcher) -> None:
        self._watcher = watcher
        self._roots = run_roots()
        self._lock = threading.Lock()
        self._entries: dict[str, Entry] = {}
        self._names: dict[str, int] = {}  # With the index of each one's root.
        self._listed: list[float] | None = None
        self._changes = self._saved = 0
        self._overview: Overview | None = None
        self._sweep_due = self._paused_until = 0.0
        self._is_sweep_wanted = threading.Event()

    def folder(self, run_id: str) -> RunFolder:
        return RunFolder(self._roots[self._names.get(run_id, 0)] / run_id)

    def overview(self) -> Overview:
        with self._lock:
            if not self._overview:
                self._entries = _load()
                self.give_way()
                threading.Thread(target=self._sweep_when_wanted, daemon=True).start()
            self._list()
            polled = list(islice(self._names, _NEWEST))
            for group in ("live", "waiting") if self._overview else ():
                assert self._overview
                polled += (entry.id for entry in self._overview.groups[group][:_MOST_POLLED])
            for run_id in dict.fromkeys(polled):
                self._check(run_id, is_polled=True)
            version = (self._changes, date.today())
            if not self._overview or self._overview.version != version:
                self._overview = self._summarise(version)
            return self._overview

    def give_way(self) -> None:
        """Holds the thread back for a moment, so that it does not slow a page."""
        self._paused_until = time.monotonic() + _PAUSE_SECONDS

    def _list(self) -> None:
        times = [root.stat().st_mtime if root.is_dir() else 0 for root in self._roots]
        if times == self._listed and time.monotonic() < self._sweep_due:
            return
        if (names := dict(run_names())) != self._names:
            self._names = names
            self._changes += 1
        is_settled = all(abs(time.time() - moment) > _SETTLE_SECONDS for moment in times)
        self._listed = times if is_settled else None
        self._sweep_due = time.monotonic() + _SWEEP_SECONDS
        self._is_sweep_wanted.set()

    def _check(self, run_id: str, *, is_polled: bool) -> None:
        path = f"{self._roots[self._names.get(run_id, 0)]}/{run_id}"
        stamp, known = stamp_of(path), self._entries.get(run_id)
        if known and known.stamp == stamp and not self._has_lock_changed(known):
            return
        try:
            if is_polled:
                with self._watcher.watch(self.folder(run_id)) as watched:
                    entry = _entry(watched.run, stamp)
            else:
                entry = _entry(read_run(self.folder(run_id)), stamp)
        except Exception as error:  # One damaged run must not take the others with it.
            problem = str(error) if isinstance(error, PlaitError) else repr(error)
            entry = Entry(run_id, stamp, problem, "unreadable")
        if entry != known:
            self._entries[run_id] = entry
            self._changes += 1

    def _has_lock_changed(self, entry: Entry) -> bool:
        is_open = entry.status in ("RUNNING", "PLANNING", "ABANDONED")
        return is_open and is_free(self.folder(entry.id).lock) != (entry.status == "ABANDONED")

    def _summarise(self, version: object) -> Overview:
        groups: dict[str, list[Entry]] = {group: [] for group in GROUPS}
        spend = dict.fromkeys(days := _last_days(), FREE)
        recent = []
        for entry in filter(None, map(self._entries.get, self._names)):
            groups[entry.group].append(entry)
            if entry.needed_on >= days[-RECENT_DAYS] and entry.group != "waiting":
                recent.append(entry)
            if entry.spend:
                for day in entry.spend.keys() & spend:
                    paid, before = entry.spend[day], spend[day]
                    spend[day] = Cost(before.usd + paid.usd, before.unknown + paid.unknown)
        unread = len(self._names) - sum(map(len, groups.values()))
        return Overview(version, groups, spend, unread, groups["waiting"] + recent)

    def _sweep_when_wanted(self) -> None:
        while self._is_sweep_wanted.wait():
            self._is_sweep_wanted.clear()
            for run_id in self._names:
                while (pause := self._paused_until - time.monotonic()) > 0:
                    time.sleep(pause)
                self._check(run_id, is_polled=False)
            if self._saved != self._changes:
                self._saved = self._changes
                self._save()

    def _save(self) -> None:
        entries = list(filter(None, map(self._entries.get, self._names)))
        with suppress(OSError, UnicodeError):
            make_folder(_cache_path().parent)
            with replacing(_cache_path()) as file:
                file.write(msgspec.msgpack.encode(entries))
