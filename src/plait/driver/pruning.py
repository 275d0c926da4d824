"""Removing old runs without removing anyone's work."""

import os
import shutil
from typing import NamedTuple

from plait.driver.values import branch_of
from plait.engine.state import RunState
from plait.errors import PlaitError
from plait.executor.git_tasks import close_lane, unsaved_work
from plait.executor.interface import is_sent
from plait.executor.local import is_running
from plait.process.git import git
from plait.runs.catalog import read_run
from plait.runs.folder import RunFolder
from plait.runs.lock import try_lock
from plait.runs.trust import forget


class Pruned(NamedTuple):
    run_id: str
    kept_because: str = ""
    kept_branches: tuple[str, ...] = ()


def living_jobs(folder: RunFolder, state: RunState) -> int:
    jobs = [folder.current_job(node.attempts[-1]) for node in state.running.values()]
    if state.open_planner_call:
        jobs += map(str, folder.call(state.open_planner_call).path.glob("attempts/*"))
    return sum(is_sent(job) or is_running(job) for job in jobs)


def prune(folder: RunFolder, before: float, *, dry_run: bool) -> Pruned | None:
    """None for a run that is not old enough."""
    try:
        run = read_run(folder)
        if run.state.updated_at >= before:
            return None
        if run.status in ("RUNNING", "PLANNING", "PAUSED"):
            return Pruned(folder.id, f"it is {run.status.lower()}")
        if not (lock := try_lock(folder.lock)):
            return Pruned(folder.id, "it is running")
        with lock:
            state = read_run(folder).state
            return _prune(folder, state, dry_run) if state.updated_at < before else None
    except PlaitError as error:
        return Pruned(folder.id, str(error))


def _prune(folder: RunFolder, state: RunState, dry_run: bool) -> Pruned:
    if living_jobs(folder, state):
        return Pruned(folder.id, "its agents are still at work")
    lanes = sorted(folder.worktrees.iterdir()) if folder.worktrees.is_dir() else []
    lanes = [lane for lane in lanes if lane.is_dir() and any(lane.iterdir())]
    for lane in lanes:
        if not (lane / ".git").exists():
            return Pruned(folder.id, f"{lane} holds files that git does not know")
        if work := unsaved_work(str(lane)):
            return Pruned(folder.id, f"{lane} has {work}")
    if dry_run:
        return Pruned(folder.id)
    branches = []
    for lane in lanes:
        repository = git(str(lane), "rev-parse", "--path-format=absolute", "--git-common-dir")
        branch = branch_of(state, lane.name)
        branches.append(close_lane(repository, str(lane), branch, state.created.base_commit))
    # Renamed first, so that a run is either whole or gone.
    doomed = folder.path.with_name(f".pruned-{folder.id}")
    os.rename(folder.path, doomed)
    shutil.rmtree(doomed)
    forget(folder.id)
    return Pruned(folder.id, "", tuple(filter(None, branches)))
