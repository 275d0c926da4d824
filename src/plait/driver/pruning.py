"""Removing old runs without removing anyone's work."""

import os
from pathlib import Path
from typing import NamedTuple

from plait.driver.values import branch_of
from plait.engine.state import RunState
from plait.errors import PlaitError
from plait.executor.interface import is_sent
from plait.executor.local import end_services, is_running
from plait.lanes import checkpoints
from plait.lanes.lifecycle import close_lane, unsaved_work
from plait.lanes.worktrees import git_folder, is_being_removed, main_worktree, remove_folder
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
    return sum(map(_is_alive, jobs))


def _is_alive(job: str) -> bool:
    return is_sent(job) or is_running(job)


def _other_jobs(folder: RunFolder, state: RunState) -> list[str]:
    """Those that have begun and are no node's own."""
    lanes = filter(None, (lane.job for lane in state.lanes.values()))
    return [
        *(folder.lane_job(job.lane, job.number, job.role) for job in lanes),
        *(folder.experiment(n) for n, job in state.experiments.items() if not job.finished),
    ]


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
    if any(map(_is_alive, _other_jobs(folder, state))):
        return Pruned(folder.id, "a lane's job or an experiment is still at work")
    found = sorted(folder.worktrees.iterdir()) if folder.worktrees.is_dir() else []
    lanes = [lane for lane in found if lane.is_dir() and any(lane.iterdir())]
    remains = [lane for lane in lanes if _is_half_removed(state, lane)]
    for lane in (lane for lane in lanes if lane not in remains):
        if not git_folder(str(lane)):
            return Pruned(folder.id, f"{lane} holds files that git does not know")
        if work := unsaved_work(str(lane)):
            return Pruned(folder.id, f"{lane} has {work}")
    if dry_run:
        return Pruned(folder.id)
    end_services(str(folder.path))  # Once the run is gone, `plait stop` cannot.
    for lane in remains:
        remove_folder(str(lane))
    branches = _close_lanes(folder, state, [lane.name for lane in lanes if lane not in remains])
    # Renamed first, so that a run is either whole or gone.
    doomed = folder.path.with_name(f".pruned-{folder.id}")
    os.rename(folder.path, doomed)
    remove_folder(str(doomed))
    forget(folder.id)
    return Pruned(folder.id, "", tuple(filter(None, branches)))


def _is_half_removed(state: RunState, path: Path) -> bool:
    """`git worktree remove` forgets a worktree even when it cannot delete all of it."""
    lane = state.lanes.get(path.name)
    has_failed = lane and lane.kept_because.startswith("git worktree:")
    return is_being_removed(str(path)) or bool(has_failed and not git_folder(str(path)))


def _close_lanes(folder: RunFolder, state: RunState, present: list[str]) -> list[str]:
    """Also those whose folders were deleted by hand. Gives the branches that are kept."""
    repository, base = state.created.repository, state.created.base_commit
    repository = repository if repository and git_folder(repository) else ""
    names = [*present, *(name for name, lane in state.lanes.items() if lane.exists)]
    branches = []
    for name in dict.fromkeys(names):
        path = str(folder.lane(name))
        # A run that oh-my-graph began names no repository.
        if home := repository or (main_worktree(path) if name in present else ""):
            branches.append(close_lane(home, path, branch_of(state, name), base))
    if repository:
        checkpoints.forget(repository, state.id)
    return branches
