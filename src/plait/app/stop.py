"""Stopping a run, and every process of it."""

import os
import signal
import time
from contextlib import ExitStack, closing

from msgspec.structs import replace

from plait.app.events import Listener
from plait.app.execute import OpenRun, lacks_next_cycle, run_to_end
from plait.app.results import Result
from plait.engine.records import LegStarted, StopRequested
from plait.engine.state import fold
from plait.errors import PlaitError
from plait.executor.local import end_everything
from plait.runs.catalog import Run, read_run, run_named, status_of, trusted_records
from plait.runs.folder import RunFolder
from plait.runs.inbox import Inbox, Stop, post
from plait.runs.lock import Lock, holder, try_lock
from plait.runs.writer import RunWriter
from plait.settings import load_settings

_PATIENCE_SECONDS = 60


def stop_run(folder: RunFolder, listener: Listener) -> Result:
    """The id of any of a goal's cycles stops the one that is under way."""
    latest = _latest_cycle(run := read_run(folder))
    if latest.state.finished and (latest.state.is_stopping or not lacks_next_cycle(latest)):
        return Result(run, "idle")
    folder = latest.folder
    if not folder.journal.exists():
        raise PlaitError(f"oh-my-graph started run {folder.id}, so Plait cannot find its processes")
    try:
        with ExitStack() as held:
            lock = held.enter_context(try_lock(folder.lock) or _wait_for_leg(folder))
            records, length = trusted_records(folder)
            if (state := fold(records)).finished:
                ended = Result(Run(folder, state, status_of(state.finished)))
                if successor := run_named(ended.next_run_id):
                    return stop_run(successor, listener)
                if ended.next_run_id:  # Its driver looks for this before it starts the next cycle.
                    with closing(RunWriter(folder, records, length)) as writer:
                        writer.append(StopRequested())
                        writer.flush(sync=True)
                return Result(read_run(folder), "delivered")
            # Nobody drives it, so a short leg of our own ends its jobs and books their cost.
            start = LegStarted(replace(state.limits, wait=False), state.flags)
            settings = load_settings()
            opened = OpenRun(RunWriter(folder, records, length), lock, start)
            held.pop_all()
        return run_to_end(opened, settings, listener, messages=[Stop()])
    except (PlaitError, OSError):
        end_everything(str(folder.path))
        raise


def _latest_cycle(run: Run) -> Run:
    while run.state.finished and (successor := run_named(Result(run).next_run_id)):
        run = read_run(successor)
    return run


def _wait_for_leg(folder: RunFolder) -> Lock:
    try:
        post(folder.id, Stop())
    except OSError:
        if (pid := holder(folder.lock)) == os.getpid():
            raise
        os.kill(pid, signal.SIGTERM)
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        if lock := try_lock(folder.lock):
            Inbox(folder.id).clear()
            return lock
    raise PlaitError(
        f"the driver of run {folder.id} does not answer; "
        f"kill the pid in {folder.lock}, then stop the run again"
    )
