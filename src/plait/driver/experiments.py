"""Runs experiments as jobs. Equal ones run once, for all the nodes and legs of a run."""

import asyncio
import hashlib
import os
import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from plait.driver.lanes import CutOff
from plait.driver.matching import file_matches
from plait.driver.needs import Needs
from plait.driver.requests import Requests
from plait.driver.sandboxing import Sandboxes
from plait.driver.values import Values, branch_of
from plait.engine import records as r
from plait.engine.interruptions import CUT_SHORT, MAX_LOSSES
from plait.engine.nodes import NodeState
from plait.engine.state import RunState
from plait.executor.interface import SETUP_TIMEOUT, Executor, Job, Locate, Outcome, Shell, Work
from plait.files import make_folder, read_excerpt
from plait.lanes.checkpoints import snapshot
from plait.lanes.packs import write_pack
from plait.lanes.worktrees import git_folder, remove_folder
from plait.process.git import commit_of
from plait.proof import rules
from plait.proof.orders import Experiment, Findings
from plait.runs.folder import RunFolder
from plait.text import MIB, encode, one_line

_MOST_NAMES = 50
# The copy has its own, or has no use for it.
_OF_THE_PLACE = ("PLAIT_LANE", "PLAIT_REPO", "PLAIT_LAST_OUTPUT")
# What is installed in a checkout is not copied to the same place in every layout.
_INSTALLED = r"/(?:\.?venv|node_modules)/"


class Plan(NamedTuple):
    check: NodeState
    root: str  # The lane or the checkout that the copy stands in for.
    step: rules.Experiment
    head: str
    tree: str
    is_committed: bool
    prepared_on: str = ""
    hidden: str = ""
    label: str = ""  # Its kind on record, if that is not the step's.


def baseline_plan(check: NodeState, root: str, before: r.GitState) -> Plan:
    step = rules.Experiment("baseline")
    return Plan(check, root, step, before.head, before.files, not before.is_dirty)


class Done(NamedTuple):
    number: int
    result: rules.Result
    missing_program: str


class Experiments:
    def __init__(
        self,
        state: RunState,
        folder: RunFolder,
        executor: Executor,
        commit: Callable[[r.Record], None],
    ) -> None:
        """`commit` must have synced the record when it returns."""
        self._state, self._folder = state, folder
        self._executor, self._commit = executor, commit
        self._needs = Needs(state)
        self._tasks: dict[str, asyncio.Task[Done]] = {}
        self._waiting: dict[str, str] = {}  # The key that each node waits for.
        self._abandoned: set[str] = set()

    async def run(self, plan: Plan, waiter: str) -> Done:
        """Raises `CutOff` if the node that waits is being stopped."""
        key = await self._key(plan)
        while waiter not in self._abandoned:
            self._waiting[waiter] = key
            if key not in self._tasks:
                self._tasks[key] = asyncio.create_task(self._obtain(key, plan))
            task = self._tasks[key]
            try:
                with suppress(CutOff):  # It was stopped for the sake of some other node.
                    return await task
            finally:
                self._waiting.pop(waiter, None)
                if self._tasks.get(key) is task and task.done():
                    del self._tasks[key]  # From here on, the journal has its result.
        raise CutOff

    def admit(self, waiter: str) -> None:
        """For a node that starts a job. It may have been stopped in an earlier round."""
        self._abandoned.discard(waiter)

    async def abandon(self, waiter: str) -> None:
        self._abandoned.add(waiter)
        key = self._waiting.pop(waiter, None)
        if key and key not in self._waiting.values():
            for started in self._unfinished():
                if started.key == key:
                    await self._executor.stop(self._job(started))

    async def finish(self) -> None:
        """Ends those that an earlier leg began and that nothing has asked for again."""
        for started in self._unfinished():
            await self._executor.stop(job := self._job(started))
            outcome = await self._executor.adopt(job, started.at)
            await self._record(started, replace(outcome, end="stopped"), None)

    def _unfinished(self) -> list[r.ExperimentStarted]:
        return [job.started for job in self._state.experiments.values() if not job.finished]

    async def _key(self, plan: Plan) -> str:
        order, verify = self._order(plan, 0, str), plan.check.node.check.verify
        env = {k: v for k, v in order.env.items() if k != "PLAIT_NODE_ID" or k in order.command}
        text = " ".join([order.command, *env.values()])
        # Equal files are one experiment, whichever commit they are on.
        parts = (
            replace(order, head="", is_committed=False, env=env),
            plan.step.repeat,
            (verify.expect_exit, verify.output_matches) if verify else (0, ""),
            plan.check.node.runs_on,
            artifacts_in(self._folder, text),
            await asyncio.to_thread(_versions, Path(plan.hidden)) if plan.hidden else [],
            *[await self._lane_version(name) for name in self._other_lanes(text, plan.root)],
        )
        return hashlib.sha256(encode(repr(parts))).hexdigest()[:24]

    def _other_lanes(self, text: str, root: str) -> list[str]:
        """Those that a check reads where they stand, by their path or by their branch."""
        starts = (f"{self._folder.path.name}/worktrees/", branch_of(self._state, ""))
        names = re.findall(rf"(?:{'|'.join(map(re.escape, starts))})([\w-]+(?:\.[\w-]+)*)", text)
        return sorted({name for name in names if str(self._folder.lane(name)) != root})

    async def _lane_version(self, name: str) -> object:
        state, path = self._state, str(self._folder.lane(name))
        # What git ignores, such as a build, may change with each attempt there.
        users = (node for node in state.nodes.values() if node.node.worktree == name)
        ended = sum(bool(attempt.work) for node in users for attempt in node.attempts)
        branch = f"refs/heads/{branch_of(state, name)}"
        tip = await asyncio.to_thread(commit_of, state.created.repository, branch)
        files = await asyncio.to_thread(snapshot, path) if git_folder(path) else None
        return ended, tip, files

    async def _obtain(self, key: str, plan: Plan) -> Done:
        if known := self._state.experiments.get(self._state.experiment_numbers.get(key, 0)):
            if not known.finished:
                outcome = await self._executor.adopt(self._job(known.started), known.started.at)
                await self._record(known.started, outcome, plan)
            assert known.finished
            if (
                not known.finished.problem
                and not (done := self._done(known.finished)).result.problem
            ):
                return done
        for _ in range(MAX_LOSSES + 1):
            if key not in self._waiting.values():
                raise CutOff
            number = len(self._state.experiments) + 1
            kind = plan.label or plan.step.kind
            started = r.ExperimentStarted(number, key, plan.check.id, kind, plan.tree)
            self._commit(started)
            finished = await self._record(started, await self._start(started, plan), plan)
            if finished.end == "stopped":
                raise CutOff
            if finished.end not in CUT_SHORT:
                break
        return self._done(finished)

    def _job(self, started: r.ExperimentStarted) -> Job:
        node = self._state.nodes.get(started.node)
        needs = self._needs.of(node) if node else ()
        return Job(self._folder.experiment(started.number), "experiment", started.node, needs=needs)

    async def _start(self, started: r.ExperimentStarted, plan: Plan) -> Outcome:
        job = self._job(started)
        is_sent = bool(self._state.flags.get("temporal"))
        if is_sent:
            await asyncio.to_thread(self._pack, plan, f"{job.folder}/sent")

        def work_at(locate: Locate) -> Work:
            order = self._order(plan, started.number, locate)
            if is_sent:
                sent = locate(f"{job.folder}/sent")
                hidden = plan.hidden and f"{sent}/hidden"
                order = replace(order, objects=f"{sent}/objects", hidden=hidden)
            lane = f"{plan.check.node.worktree or 'checkout'}-proof-{started.number}"
            timeout = SETUP_TIMEOUT + order.timeout
            sandbox = Sandboxes(self._state, self._folder).for_node(plan.check, "")
            return Work(order, "/", timeout, {"PLAIT_LANE": lane}, sandbox=sandbox)

        return await self._executor.start(job, work_at)

    def _pack(self, plan: Plan, folder: str) -> None:
        """What a worker needs, beyond the commit that the run began on."""
        created = self._state.created
        make_folder(f"{folder}/objects")
        wanted = filter(None, (plan.head, plan.tree, plan.prepared_on))
        revisions = [*wanted, f"^{created.base_commit}", f"^{created.base_commit}^{{tree}}"]
        write_pack(created.repository, revisions, f"{folder}/objects")
        if os.path.isdir(plan.hidden):
            shutil.copytree(plan.hidden, f"{folder}/hidden")
        elif plan.hidden:
            make_folder(f"{folder}/hidden")
            shutil.copy(plan.hidden, f"{folder}/hidden")

    def _order(self, plan: Plan, number: int, locate: Locate) -> Experiment:
        state, spec = self._state, plan.check.node
        repository = state.created.repository
        copy = locate(f"{self._folder.experiment(number)}/copy/{os.path.basename(repository)}")

        def in_copy(path: str) -> str:
            real, root = Path(os.path.realpath(path)), os.path.realpath(plan.root)
            is_the_runs = plan.root == repository and real.is_relative_to(self._folder.path)
            if real.is_relative_to(root) and not is_the_runs:
                return os.path.normpath(copy / real.relative_to(root))
            return locate(path)

        def with_copy(text: str) -> str:
            """An input can spell out the checkout's path, which would lead the check back there."""
            runs = re.escape(str(self._folder.path))
            own = rf"(?!{runs})(?<![\w/.-]){re.escape(plan.root)}(?![\w.-]|{_INSTALLED})"
            return re.sub(own, lambda _: copy, text)

        hidden = spec.proving.hidden if plan.hidden else None
        requests = Requests(state, self._folder, in_copy)
        work = requests.evidence(plan.check, hidden.command if hidden else "")
        assert isinstance(work.action, Shell)
        return Experiment(
            repository,
            copy,
            plan.head,
            plan.tree,
            plan.is_committed,
            with_copy(work.action.command),
            work.cwd,
            {k: with_copy(v) for k, v in work.env.items() if k not in _OF_THE_PLACE},
            work.timeout,
            Values(state, self._folder).with_inputs(state.graph.worktree_setup),
            tuple(state.graph.worktree_copy),
            plan.prepared_on,
            # A check that must fail has failing tests on purpose.
            plan.step.reports and not (spec.check.verify and spec.check.verify.expect_exit),
            spec.proving.report,
            plan.hidden,
            hidden.inside if hidden else "",
        )

    def _findings(self, number: int) -> Findings:
        try:
            data = Path(self._folder.experiment(number), "reply").read_bytes()
            return msgspec.json.decode(data, type=Findings)
        except (FileNotFoundError, msgspec.DecodeError):
            return Findings(problem="it left no result")

    async def _record(
        self, started: r.ExperimentStarted, outcome: Outcome, plan: Plan | None
    ) -> r.ExperimentFinished:
        folder, found = self._folder.experiment(started.number), self._findings(started.number)
        for name in ("copy", "sent"):
            with suppress(OSError):
                await asyncio.to_thread(remove_folder, f"{folder}/{name}")
        record = r.ExperimentFinished(started.number, outcome.end, worker=outcome.worker)
        record.notes = [] if plan and plan.hidden else outcome.notes
        if outcome.end != "exited" or outcome.exit_code or not plan:
            record.problem = (
                f"its job ended as {outcome.end} {one_line(outcome.error, 200)}".strip()
            )
        else:
            await asyncio.to_thread(_judge, record, found, plan, folder)
        self._commit(record)
        return record

    def _done(self, finished: r.ExperimentFinished) -> Done:
        found = self._findings(finished.number)
        problem, timed_out = finished.problem or found.problem, found.exit_code is None
        result = rules.Result(
            finished.passed,
            found.tests,
            problem,
            timed_out,
            found.only_added,
            found.rewritten,
            found.written,
        )
        return Done(finished.number, result, found.missing_program)


def _judge(record: r.ExperimentFinished, found: Findings, plan: Plan, folder: str) -> None:
    verify, hidden = plan.check.node.check.verify, plan.check.node.proving.hidden
    has_own_command = bool(plan.hidden and hidden and hidden.command)
    record.exit_code, record.seconds = found.exit_code, found.seconds
    record.problem = one_line(found.problem, 400)
    record.passed = found.exit_code == 0
    if verify and not has_own_command:
        pattern, output = verify.output_matches, Path(folder, "stdout")
        record.passed = found.exit_code == verify.expect_exit and (
            not pattern or file_matches(pattern, output, is_from_terminal=True)
        )
    if found.missing_program and not record.passed:
        if not plan.hidden:
            record.problem = f"`{one_line(found.missing_program, 100)}` is not installed"
        elif has_own_command:
            record.problem = "a program that it needs is not installed"
    if found.tests is not None and not plan.hidden:
        record.tests = len(found.tests)
        failing = (test.label for test in found.tests if test.outcome == "failed")
        record.failing = [one_line(name, 100) for name in dict.fromkeys(failing)][:_MOST_NAMES]


def artifacts_in(folder: RunFolder, command: str) -> dict[str, str]:
    """A check can be an earlier node's result, as in `sh {{ artifacts.suite }}`."""
    paths = sorted(folder.path.glob("*.out")) if ".out" in command else []
    return {str(path): read_excerpt(path, MIB) for path in paths if str(path) in command}


def _versions(source: Path) -> list[tuple[str, int, int]]:
    files = sorted(path for path in [source, *source.rglob("*")] if path.is_file())
    return [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in files]
