"""Writing to a run. Whoever does holds its lock."""

import itertools
import os
import shutil
import time
from contextlib import ExitStack
from pathlib import Path

import msgspec

from plait.engine import records as r
from plait.engine.state import RunState
from plait.files import make_folder, replacing, sync_path
from plait.home import run_roots
from plait.runs.feed import Events, Json, snapshot
from plait.runs.folder import RunFolder
from plait.runs.journal import Appender, encode_record
from plait.runs.lock import Lock, try_lock
from plait.runs.trust import Checksum, has_checksum

_counter = itertools.count(1)


def new_run_id() -> str:
    seconds, fraction = divmod(time.time_ns(), 10**9)
    return f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime(seconds))}.{fraction:09}-{next(_counter)}"


def write_journal(path: Path, records: list[r.Record]) -> int:
    with replacing(path, sync=True) as file:
        return file.write(b"".join(map(encode_record, records)))


def create_run(created: r.RunCreated, folder: RunFolder | None = None) -> tuple["RunWriter", Lock]:
    """The folder appears whole and already locked."""
    folder = folder or RunFolder(run_roots()[0] / created.run_id)
    draft = RunFolder(folder.path.with_name(f".{folder.path.name}"))
    make_folder(draft.path)
    with ExitStack() as undo:
        undo.callback(shutil.rmtree, draft.path, ignore_errors=True)
        lock = try_lock(draft.lock)
        assert lock
        undo.enter_context(lock).sign()
        length = write_journal(draft.journal, [created])
        if has_checksum(created):
            Checksum(folder, b"").cover(encode_record(created))
        os.rename(draft.path, folder.path)
        sync_path(folder.path.parent)
        writer = RunWriter(folder, [created], length)
        undo.pop_all()
    return writer, lock


def _lines(events: list[Json]) -> bytes:
    return b"".join(msgspec.json.encode(event) + b"\n" for event in events)


class RunWriter:
    """Keeps the state, the journal and the feed in step."""

    def __init__(self, folder: RunFolder, records: list[r.Record], length: int) -> None:
        created = records[0]
        assert isinstance(created, r.RunCreated)
        self.folder = folder
        self.state = RunState(created)
        self._events = Events(self.state)
        self._snapshot_due = 0.0
        self._is_snapshot_stale = False
        feed = self._replay(records)
        self._journal = Appender(folder.journal, length)
        self._feed = self._catch_up(feed)
        self._checksum = (
            Checksum(folder, folder.journal.read_bytes()) if has_checksum(created) else None
        )

    def _replay(self, records: list[r.Record]) -> bytes:
        imported = self.state.created.imported
        lines = []
        for number, record in enumerate(records[1:], 1):
            self.state.apply(record)
            events = self._events.of(record)
            if not imported or number >= imported.records:
                lines.append(_lines(events))
        return b"".join(lines)

    def _catch_up(self, derived: bytes) -> Appender:
        """A crash can leave the feed behind the journal, or end it in half a line."""
        path, imported = self.folder.events, self.state.created.imported
        found = path.read_bytes() if path.exists() else b""
        inherited = found[: imported.feed_bytes if imported else 0]
        whole = inherited + derived
        kept = len(found) if whole.startswith(found) else len(inherited)
        feed = Appender(path, kept)
        feed.add(whole[kept:])
        return feed

    def append(self, record: r.Record) -> list[Json]:
        """Applies the record now; `flush` writes it. Gives its feed events."""
        record.at = time.time()
        self._journal.add(encode_record(record))
        self.state.apply(record)
        events = self._events.of(record)
        self._feed.add(_lines(events))
        self._is_snapshot_stale |= bool(events)
        if isinstance(record, r.LegStarted | r.LegFinished):
            self._snapshot_due = 0
        return events

    def flush(self, *, sync: bool = False) -> None:
        if self._checksum and (lines := self._journal.pending):
            self._checksum.cover(lines)
            sync = True
        self._journal.flush(sync=sync)
        # Before the feed, so that a reader who sees a leg end finds the state that it left.
        if self._is_snapshot_stale and (began := time.monotonic()) >= self._snapshot_due:
            with replacing(self.folder.snapshot, sync=True) as file:
                file.write(msgspec.json.encode(snapshot(self.state, self.folder)) + b"\n")
            # Once a second, or less often if a very large graph would make that a real cost.
            self._snapshot_due = began + max(1, 25 * (time.monotonic() - began))
            self._is_snapshot_stale = False
        self._feed.flush()

    def close(self) -> None:
        self._journal.close()
        self._feed.close()
