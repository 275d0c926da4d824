"""Runs the experiments that the rules ask for, to compare checked files with earlier ones."""

import asyncio
from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

from plait.driver.experiments import Experiments, Plan, artifacts_in, baseline_plan
from plait.engine import records as r
from plait.engine.nodes import NodeState
from plait.engine.state import RunState
from plait.lanes.checkpoints import keep
from plait.proof import rules
from plait.proof.change import Change
from plait.proof.trees import Trees
from plait.runs.folder import RunFolder
from plait.text import well_formed

Results = dict[rules.Experiment, rules.Result]
NextStep = Callable[[Change, Results], rules.Experiment | rules.Verdict]

_SINCE_HANDOVER = {"baseline": "handover", "old-tests": "handover-tests"}


class Check(NamedTuple):
    node: NodeState
    root: str
    cwd: str  # From the root.
    command: str
    hidden: str
    after: r.GitState


class Comparison:
    """For one attempt, whose check has passed."""

    def __init__(
        self, state: RunState, folder: RunFolder, experiments: Experiments, check: Check
    ) -> None:
        self._state, self._folder = state, folder
        self._experiments, self._check = experiments, check
        self._repository = state.created.repository
        self._used: dict[r.ExperimentRef, None] = {}

    async def proof(self, before: r.GitState, handovers: list[r.GitState]) -> r.Proof:
        next_step = partial(rules.next_step, has_hidden=bool(self._check.hidden))
        verdict, change = await self._ask(before, next_step, {})
        tests = change.tests
        for handover in handovers:
            if verdict.grade not in ("proven", "preserved"):
                break
            if await asyncio.to_thread(self._has_reworked_tests, before, handover):
                ask = rules.next_step_since_handover
                later, since = await self._ask(handover, ask, _SINCE_HANDOVER)
                if later.doubts or later.is_cut_short:
                    verdict = later._replace(notes=verdict.notes, hidden=verdict.hidden)
                    before, tests = handover, since.tests
        return r.Proof(
            verdict.grade,
            well_formed(verdict.reason),
            [r.Doubt(doubt.kind, well_formed(doubt.detail)) for doubt in verdict.doubts],
            verdict.notes,
            list(self._used),
            before.files,
            touches_tests=bool(tests),
            put_back=list(map(well_formed, tests[:50])) if verdict.doubts else [],
            hidden=verdict.hidden,
            is_cut_short=verdict.is_cut_short,
        )

    def _has_reworked_tests(self, before: r.GitState, handover: r.GitState) -> bool:
        """Whether tests changed both before the handover and after it."""
        after = self._check.after
        return (
            handover.files != after.files
            and bool(self._trees(before, handover).change.tests)
            and bool(self._trees(handover, after).change.tests)
        )

    def _trees(
        self, before: r.GitState, after: r.GitState, baseline: rules.Result | None = None
    ) -> Trees:
        check = self._check
        return Trees(
            self._repository,
            before.files,
            after.files,
            command=check.command,
            cwd=check.cwd,
            declared=check.node.node.proving.test_paths,
            baseline=(baseline and baseline.tests) or (),
            outside=artifacts_in(self._folder, check.command),
        )

    async def _ask(
        self, before: r.GitState, next_step: NextStep, labels: Mapping[str, str]
    ) -> tuple[rules.Verdict, Change]:
        check = self._check
        start = baseline_plan(check.node, check.root, before)
        results = {start.step: await self._run(start, labels)}
        trees = await asyncio.to_thread(self._trees, before, check.after, results[start.step])
        change = await asyncio.to_thread(lambda: trees.change)
        while isinstance(
            step := await asyncio.to_thread(next_step, change, results), rules.Experiment
        ):
            plan = start._replace(step=step)
            if step.kind != "baseline":
                plan = await asyncio.to_thread(self._plan, plan, trees)
            results[step] = await self._run(plan, labels)
        return step, change

    async def _run(self, plan: Plan, labels: Mapping[str, str]) -> rules.Result:
        label = labels.get(plan.step.kind, plan.step.kind)
        done = await self._experiments.run(plan._replace(label=label), self._check.node.id)
        self._used[r.ExperimentRef(label, done.number)] = None
        return done.result

    def _plan(self, start: Plan, trees: Trees) -> Plan:
        kind, after = start.step.kind, self._check.after
        keep(self._repository, self._state.id, tree := trees.tree(start.step.over or kind))
        return start._replace(
            head=after.head,
            tree=tree,
            is_committed=not after.is_dirty,
            # In a lane too, set-up never sees the change that the check must notice.
            prepared_on=trees.tree("clean") if kind == "canary" else "",
            hidden=self._check.hidden if kind == "hidden" else "",
        )
