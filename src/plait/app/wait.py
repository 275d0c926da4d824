"""Waiting for a run that another process drives."""

import time

from plait.app.results import Result
from plait.runs.catalog import run_named
from plait.runs.folder import RunFolder
from plait.runs.following import Follower
from plait.runs.lock import is_free

_POLL_SECONDS = 0.2
# Between a goal's cycles the driver holds no lock, while the `notify` command may take 30 s.
_NEXT_CYCLE_SECONDS = 40


def wait_for(folder: RunFolder) -> Result:
    """Until it pauses, ends or loses its driver. A goal is followed through its cycles."""
    follower = Follower(folder)
    while True:
        result = Result(follower.read())
        status, finished = result.run.status, result.run.state.finished
        if successor := run_named(result.next_run_id if finished else ""):
            return wait_for(successor)
        is_closing = finished and folder.lock.exists() and not is_free(folder.lock)
        goes_on = result.next_run_id and not result.run.state.is_stopping
        is_between_cycles = finished and goes_on and time.time() < finished.at + _NEXT_CYCLE_SECONDS
        if status not in ("RUNNING", "PLANNING") and not (is_closing or is_between_cycles):
            return result
        time.sleep(_POLL_SECONDS)
