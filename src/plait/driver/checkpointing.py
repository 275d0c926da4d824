"""Takes a run's checkpoints: which worktree, and when one can stand for another."""

import asyncio
import time
from collections import defaultdict
from contextlib import suppress
from typing import NamedTuple

from plait.engine import records as r
from plait.engine.nodes import NodeState
from plait.engine.state import RunState
from plait.errors import PlaitError
from plait.lanes import checkpoints
from plait.lanes.worktrees import is_worktree_of
from plait.process.git import Snapshot, repository_root
from plait.runs.folder import RunFolder

# A node that starts this soon after a checkpoint was finished starts from that one.
_FRESH_SECONDS = 0.05


class _Taken(NamedTuple):
    began: float
    ended: float
    git: r.GitState | None
    problem: str


class Checkpoints:
    def __init__(self, state: RunState, folder: RunFolder) -> None:
        created = state.created
        self._state, self._folder, self._repository = state, folder, created.repository
        touches_files = created.rehearsal is None or created.rehearsal["touches_files"]
        # In a trial, an attempt must not find the answers of those before it among the refs.
        self.is_on = bool(created.repository and touches_files and not state.graph.is_trial)
        self._turns: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._latest: dict[str, _Taken] = {}
        # Listing such a folder is slow, so it is done once in a leg.
        self._too_large: dict[str, str] = {}

    async def pin_base(self) -> None:
        """Lanes are made from it, however the user rewrites their branch meanwhile."""
        if (self.is_on or self._state.graph.is_trial) and (base := self._state.created.base_commit):
            with suppress(PlaitError):
                await asyncio.to_thread(checkpoints.keep, self._repository, self._state.id, base)

    def root_of(self, node: NodeState, cwd: str) -> str:
        """The worktree that a node can change; empty if there is none in the run's repository."""
        if not self.is_on:
            return ""
        if lane := node.node.worktree:
            root = str(self._folder.lane(lane))
        elif node.node.permission_mode == "plan" and not node.node.check.verify:
            return ""
        else:
            root = repository_root(cwd) or ""
        return root if root and is_worktree_of(self._repository, root) else ""

    async def before(self, node: NodeState, root: str) -> r.Checkpointed:
        if self._state.flags.get("temporal") and not node.node.worktree:
            return r.Checkpointed(node.id, await self._given_to_worker(node))
        latest = self._latest.get(root)
        is_fresh = latest and time.monotonic() - latest.ended < _FRESH_SECONDS
        if not (latest and is_fresh) or self._turns[root].locked():
            latest = await self._take(root)
        return r.Checkpointed(node.id, latest.git, latest.problem)

    async def now(self, root: str) -> r.GitState | None:
        return (await self._take(root)).git if self.is_on and root else None

    async def _take(self, root: str) -> _Taken:
        """Nodes that ask together are all answered by the next checkpoint to begin."""
        asked = time.monotonic()
        async with self._turns[root]:
            if not (latest := self._latest.get(root)) or latest.began < asked:
                began = time.monotonic()
                git, problem = await asyncio.to_thread(self._write, root)
                latest = self._latest[root] = _Taken(began, time.monotonic(), git, problem)
            return latest

    def _write(self, root: str) -> tuple[r.GitState | None, str]:
        is_lane = root.startswith(f"{self._folder.worktrees}/")
        if problem := self._too_large.get(root):
            return None, problem
        try:
            found = checkpoints.checkpoint(root, self._state.id, is_limited=not is_lane)
        except (PlaitError, OSError) as error:
            if isinstance(error, checkpoints.TooLarge):
                self._too_large[root] = str(error)
            return None, str(error)
        return r.GitState(*found), ""

    async def from_worker(self, found: Snapshot | None) -> r.GitState | None:
        """None if its files stayed on the worker, as they do when the run has no remote."""
        with suppress(PlaitError):
            if found and found.head:
                keep = (self._repository, self._state.id, found.head, found.files)
                await asyncio.to_thread(checkpoints.keep_files, *keep)
                return r.GitState(*found)
        return None

    async def _given_to_worker(self, node: NodeState) -> r.GitState | None:
        """A node without a lane gets a checkout of its own there, which its session shares."""
        sharers = [node, *self._state.parents(node)[: node.node.forks_session]]
        for attempt in (a for sharer in sharers for a in reversed(sharer.attempts) if a.work):
            return attempt.after
        base = self._state.created.base_commit
        files = await asyncio.to_thread(checkpoints.tree_of, self._repository, base)
        return r.GitState(self._repository, base, files)
