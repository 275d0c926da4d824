"""Opens a lane when a node first needs it, and closes the lanes of a run that has passed."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from plait.driver.needs import Needs
from plait.driver.sandboxing import Sandboxes
from plait.driver.values import Values, branch_of
from plait.engine import records as r
from plait.engine.nodes import NodeState
from plait.engine.state import RunState
from plait.executor.interface import (
    GIT_TIMEOUT,
    SETUP_TIMEOUT,
    Executor,
    GitTask,
    Job,
    Locate,
    Outcome,
    Work,
)
from plait.files import read_tail
from plait.graph.placeholders import Unresolved
from plait.lanes.worktrees import is_worktree_of
from plait.process.git import commit_of
from plait.process.job_main import NOTE
from plait.runs.folder import RunFolder
from plait.text import one_line


class CutOff(Exception):
    """The node is being stopped, so the lane or the experiment that it waits for is given up."""


class Lanes:
    def __init__(
        self,
        state: RunState,
        folder: RunFolder,
        executor: Executor,
        commit: Callable[[r.Record], None],
    ) -> None:
        """`commit` must have synced the record when it returns."""
        self._state = state
        self._folder = folder
        self._executor = executor
        self._commit = commit
        self._needs = Needs(state)
        self._opening: dict[str, asyncio.Task[None]] = {}
        self._abandoned: set[str] = set()

    def path(self, name: str) -> str:
        return str(self._folder.lane(name))

    async def open_for(self, node: NodeState) -> None:
        """Its own lane, and any that it reads and that has been closed or has gone."""
        if node.node.worktree:
            await self._open_once(node.node.worktree)
        for name in Values(self._state, self._folder).lanes_named(node):
            if self._is_missing(name) or not self._state.lanes[name].exists:
                await self._open_once(name)
        for name in self._state.lanes_above(node) if node.node.kind == "merge" else ():
            if self._is_missing(name) or self._has_lost_its_branch(name):
                await self._open_once(name, is_damaged=True)

    def _is_missing(self, name: str) -> bool:
        """Whether it has gone, though Plait did not close it."""
        created, lane = self._state.created, self._state.lanes.get(name)
        if not (lane and lane.exists and lane.checkpoint):
            return False
        return not is_worktree_of(created.repository, self.path(name))

    def _has_lost_its_branch(self, name: str) -> bool:
        if not ((lane := self._state.lanes.get(name)) and lane.checkpoint):
            return False
        if lane.exists:
            return not commit_of(self.path(name), "HEAD")
        branch, repository = lane.kept_branch, self._state.created.repository
        return bool(branch) and not commit_of(repository, f"refs/heads/{branch}")

    async def _open_once(self, name: str, *, is_damaged: bool = False) -> None:
        opening = self._opening.get(name)
        if not opening or (
            opening.done()
            and (is_damaged or self._state.lanes[name].is_stale or self._is_missing(name))
        ):
            self._abandoned.discard(name)
            self._opening[name] = asyncio.create_task(self._open(name))
        try:
            await self._opening[name]
        except CutOff:
            self._opening.pop(name, None)
            raise

    async def _open(self, name: str) -> None:
        await self._adopt(name)
        if (lane := self._state.lanes[name]).is_stale:
            work = self._git_work("set_lane_aside", name, suffix=f".old{lane.renewals + 1}")
            await self._require(name, "set-aside", work, "cannot be set aside")
        work = self._git_work("open_lane", name, **self._checkpoint(name))
        await self._require(name, "open", work, "cannot be opened")
        graph = self._state.graph
        # A worker prepares each lane that is new to it.
        is_needed = graph.worktree_setup or not self._state.flags.get("temporal")
        if is_needed and not lane.is_set_up:
            arguments = {
                "repository": self._state.created.repository,
                "path": self.path(name),
                "setup": Values(self._state, self._folder).with_inputs(graph.worktree_setup),
                "copy": graph.worktree_copy,
                "with_agent_files": not graph.is_trial,
            }
            task = GitTask("prepare_worktree", arguments)
            work = Work(task, self.path(name), SETUP_TIMEOUT, {"PLAIT_LANE": name})
            failure = "failed its worktree_setup" if graph.worktree_setup else "cannot be prepared"
            await self._require(name, "setup", work, failure)

    def _checkpoint(self, name: str) -> dict[str, object]:
        """A lane that Plait closed is all on its branch, and that is the user's to move."""
        lane = self._state.lanes[name]
        is_wanted = lane.exists or self._has_lost_its_branch(name)
        last = lane.checkpoint if is_wanted else None
        return {"checkpoint": (last.head, last.files)} if last else {}

    async def _require(self, name: str, role: r.LaneRole, work: Work, otherwise: str) -> None:
        result = None if name in self._abandoned else await self._run(name, role, work)
        if not result or (name in self._abandoned and not result.ok):
            raise CutOff
        if not result.ok:
            raise Unresolved(f"lane '{name}' {otherwise}: {result.report}")

    async def abandon(self, name: str) -> None:
        """Stops the work of opening a lane that nothing waits for any more."""
        self._abandoned.add(name)
        # A removal is left to finish, since half a lane is no use to anyone.
        if (
            (lane := self._state.lanes.get(name))
            and lane.job
            and lane.job.role in ("open", "setup")
        ):
            await self._executor.stop(self._job(lane.job))

    async def finish(self, outcome: str) -> None:
        options, goal = self._state.definition.options, self._state.created.goal
        saves_work = options and options.isolate and outcome != "paused"
        for name, lane in self._state.lanes.items():
            await self.abandon(name)
            await self._adopt(name)
            if saves_work and lane.exists and not self._state.is_stopping:
                subject = one_line(goal.text if goal else self._state.graph.name, 72) or "Plan"
                arguments = {"path": self.path(name), "message": subject}
                commit = Work(GitTask("commit_lane", arguments), self.path(name), GIT_TIMEOUT)
                await self._run(name, "commit", commit)
            if outcome == "passed" and lane.exists:
                close = self._git_work("close_lane", name, **self._checkpoint(name))
                await self._run(name, "close", close)

    def _git_work(self, task: str, name: str, **more: object) -> Work:
        created = self._state.created
        arguments = {
            "repository": created.repository,
            "path": self.path(name),
            "branch": branch_of(self._state, name),
            "base": created.base_commit,
            **more,
        }
        return Work(GitTask(task, arguments), str(self._folder.path), GIT_TIMEOUT)

    def _job(self, started: r.LaneJobStarted) -> Job:
        folder = self._folder.lane_job(started.lane, started.number, started.role)
        return Job(folder, started.role, lane=started.lane, needs=self._needs.of(started.lane))

    async def _run(self, name: str, role: r.LaneRole, work: Work) -> r.LaneJobFinished:
        lane = self._state.lanes.get(name)
        self._commit(started := r.LaneJobStarted(name, lane.jobs + 1 if lane else 1, role))

        def work_at(locate: Locate) -> Work:
            cwd, sandboxes = locate(work.cwd), Sandboxes(self._state, self._folder)
            if role in ("set-aside", "close"):
                return replace(work, cwd=cwd)
            lane = self.path(name) if role == "open" else cwd
            return replace(work, cwd=cwd, sandbox=sandboxes.for_git(name, lane))

        outcome = await self._executor.start(self._job(started), work_at)
        if outcome.worker and outcome.end in ("lost", "unstarted") and name not in self._abandoned:
            self._record(started, outcome)
            return await self._run(name, role, work)  # Another worker starts from a clean copy.
        return self._record(started, outcome)

    async def _adopt(self, name: str) -> None:
        if (lane := self._state.lanes.get(name)) and (started := lane.job):
            self._record(started, await self._executor.adopt(self._job(started), started.at))

    def _record(self, started: r.LaneJobStarted, outcome: Outcome) -> r.LaneJobFinished:
        ok = outcome.end == "exited" and not outcome.exit_code
        output, *notes = read_tail(Path(self._job(started).folder, "stdout"), 8000).split(
            f"\n{NOTE}"
        )
        output = output[-500:].strip()
        lane = self._state.lanes[started.lane]
        if (started.role, output) == ("open", "made") and lane.exists and lane.checkpoint:
            notes.append(f"lane {started.lane} had gone, and is restored")
        notes += (f"lane {started.lane}: {note}" for note in outcome.notes)
        ending = f"exit {outcome.exit_code}" if outcome.end == "exited" else outcome.end
        report = output if ok else outcome.error or f"{ending}: {output}".removesuffix(": ")
        self._commit(finished := r.LaneJobFinished(started.lane, ok, report, notes))
        return finished
