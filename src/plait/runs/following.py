"""Keeps up with a run by reading only what its journal has gained."""

import os
from contextlib import suppress

from msgspec import Struct

from plait.engine import records as r
from plait.engine.state import RunState
from plait.runs.catalog import Run, reading, stored_records, with_status
from plait.runs.folder import RunFolder
from plait.runs.journal import read_records
from plait.runs.lock import is_free


class Asking(Struct):
    """One time that a gate asked. The state keeps only the last."""

    at: float
    decision: r.GateDecided | None = None
    ended: float | None = None


def stamp_of(path: str) -> str:
    """Changes whenever the run in this folder does."""
    stamp = ""
    for name in ("journal.jsonl", "events.jsonl", "state.json"):
        with suppress(OSError):
            found = os.stat(f"{path}/{name}")
            stamp += f"{found.st_size}:{found.st_mtime_ns} "
            if name == "journal.jsonl":
                break
    return stamp


class Follower:
    def __init__(self, folder: RunFolder) -> None:
        self.folder = folder
        self.stamp = ""
        self.askings: dict[str, list[Asking]] = {}
        self._state: RunState | None = None
        self._length = 0

    def read(self) -> Run:
        """The state is the same object each time, and changes in the next call."""
        was_free, stamp = is_free(self.folder.lock), stamp_of(str(self.folder.path))
        if not self._state or stamp != self.stamp:
            # If this fails half way, the next call starts from the top.
            state, self._state = self._state, None
            with reading(self.folder):
                self._state, self.stamp = self._caught_up(state), stamp
        return with_status(self.folder, self._state, was_free)

    def _caught_up(self, state: RunState | None) -> RunState:
        if state and self._length and self.folder.journal.stat().st_size > self._length:
            records, self._length = read_records(self.folder.journal, self._length)
        else:
            (created, *records), self._length = stored_records(self.folder)
            assert isinstance(created, r.RunCreated)
            state, self.askings = RunState(created), {}
        for record in records:
            if isinstance(record, r.GateReached | r.GateDecided):
                self._note(record, state)
            state.apply(record)
        return state

    def _note(self, record: r.GateReached | r.GateDecided, state: RunState) -> None:
        askings = self.askings.setdefault(record.node, [])
        if not state.nodes[record.node].is_asking:
            if askings and askings[-1].ended is None:
                askings[-1].ended = record.at  # A rerun withdrew that question.
            askings.append(Asking(record.at))
        if isinstance(record, r.GateDecided):
            askings[-1].decision, askings[-1].ended = record, record.at
