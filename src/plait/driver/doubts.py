"""The doubts that cost no experiment, and so are given with or without `prove`."""

import asyncio
import os
from collections import defaultdict
from contextlib import suppress
from itertools import dropwhile
from pathlib import Path

from plait.engine import records as r
from plait.engine.nodes import Attempt, NodeState
from plait.engine.state import RunState
from plait.files import read_excerpt
from plait.process.git import GitError, uncommitted
from plait.runs.folder import RunFolder
from plait.runtimes import RUNTIMES
from plait.runtimes.stream import read_events
from plait.text import MIB, listed, well_formed

# Files are dated by a coarser clock than records are.
_CLOCK_SLACK = 0.02


async def doubts_of(
    state: RunState, folder: RunFolder, node: NodeState, record: r.WorkFinished | r.StepFinished
) -> list[r.Doubt]:
    """For a job that has just ended. The record is not yet in the state."""
    attempt = node.attempts[-1]
    job = attempt.steps[-1].started.step if attempt.steps else attempt.started.kind
    if not record.after or record.is_scripted:
        return []
    if job == "agent" and node.node.worktree and isinstance(record, r.WorkFinished):
        if record.worker:
            return []
        return await asyncio.to_thread(_outside_lane, state, folder, node, record)
    if job == "merge":
        return _merged_unchecked(state, node)
    if job == "check" or (job == "command" and not node.node.check.verify):
        return _shared_folder(state, node, record.after)
    return []


def _shared_folder(state: RunState, node: NodeState, after: r.GitState) -> list[r.Doubt]:
    attempt = node.attempts[-1]
    given = attempt.after or attempt.before
    if not given or given.files == after.files:
        return []
    since = (attempt.work or attempt.started).at
    others = [
        other.id
        for other in state.nodes.values()
        if other is not node and other.node.kind == "agent" and other.attempts
        if (last := other.attempts[-1]).before and last.before.root == after.root
        if not last.work or (last.work.at > since and last.after_work != last.before)
    ]
    detail = f"its files changed while it was checked, and {listed(others, 3)} worked there too"
    return [r.Doubt("shared_folder", detail)] if others else []


def _merged_unchecked(state: RunState, merge: NodeState) -> list[r.Doubt]:
    if merge.node.check.verify:
        return []
    by_lane: dict[str, list[Attempt]] = defaultdict(list)
    for node in state.nodes.values():
        by_lane[node.node.worktree] += node.attempts
    doubts = []
    for lane in (name for name in state.lanes_above(merge) if name != merge.node.worktree):
        attempts = sorted(by_lane[lane], key=lambda attempt: attempt.started.number)
        # A command that comes before any agent prepares the lane, and checks nothing.
        since_work = dropwhile(lambda attempt: attempt.started.kind != "agent", attempts)
        checks = [attempt for attempt in since_work if attempt.provenance == "verified"]
        seen, now = checks[-1].after if checks else None, state.lanes[lane].checkpoint
        if seen and now and seen.files != now.files:
            detail = f"lane {lane} changed between {checks[-1].started.node}'s check and the merge"
            doubts.append(r.Doubt("unchecked_tree", detail))
    return doubts


def _outside_lane(
    state: RunState, folder: RunFolder, node: NodeState, work: r.WorkFinished
) -> list[r.Doubt]:
    """The user may be at work in the checkout too, so only files that the agent named count."""
    attempt, checkout = node.attempts[-1], state.created.repository
    job, lane = Path(folder.attempt(attempt)), str(folder.lane(node.node.worktree))
    signs = (checkout, "PLAIT_REPO", "../..")

    def leads_out(text: str) -> bool:
        return any(sign in text.replace(lane, "") for sign in signs)

    runtime = RUNTIMES[attempt.started.runtime]
    is_worth_reading = _mentions(job / "stdout", signs)
    lines = read_events(f"{job}/stdout", final=True) if is_worth_reading else ()
    events = (event for _, event in lines if event)
    calls = (step.text for event in events for step in runtime.steps(event) if step.kind == "tool")
    if not (said := "\n".join(filter(leads_out, [read_excerpt(job / "stdin", MIB), *calls]))):
        return []
    with suppress(GitError):
        paths = [path for part in uncommitted(checkout) for path in part]
        since = attempt.started.at - _CLOCK_SLACK
        named = (path for path in paths if os.path.basename(path.rstrip("/")) in said)
        if found := [p for p in named if since <= _changed_at(Path(checkout, p)) <= work.ended]:
            detail = f"it changed {listed(found, 4)} in your checkout, outside its lane"
            return [r.Doubt("outside_lane", well_formed(detail))]
    return []


def _mentions(path: Path, signs: tuple[str, ...]) -> bool:
    """Far cheaper than reading a transcript's events, which most runs then never pay for."""
    wanted, tail = [os.fsencode(sign) for sign in signs], b""
    with suppress(FileNotFoundError), path.open("rb") as file:
        while chunk := file.read(MIB):
            if any(sign in tail + chunk for sign in wanted):
                return True
            tail = chunk[-4096:]
    return False


def _changed_at(path: Path) -> float:
    """For a deleted file, that is when its folder last changed."""
    return next(part for part in (path, *path.parents) if os.path.lexists(part)).lstat().st_ctime
