"""A goal's cycles. Each is one run: plan, run, and, if there can be several, assess."""

import os
import time
from collections.abc import Callable

from msgspec.structs import replace

from plait.driver.calls import ask
from plait.driver.leg import Driver
from plait.driver.providers import require_same_provider
from plait.driver.starting import describe_run, limits_of, require_planner, waiting_of
from plait.driver.values import branch_of
from plait.engine import records as r
from plait.engine.state import RunState
from plait.errors import PlaitError
from plait.graph.model import Graph
from plait.planner.assessing import assess
from plait.planner.planning import make_plan
from plait.planner.plans import LANE
from plait.process.git import commit_of
from plait.runs.inbox import Stop
from plait.settings import Settings, load_settings
from plait.text import one_line


def first_cycle(
    goal: r.Goal,
    inputs: dict[str, str],
    cwd: str,
    runtime: str,
    flags: r.Json,
    *,
    continue_on_fail: bool = False,
) -> r.RunCreated:
    require_planner(runtime)
    if not (goal.options.loads_user_config or flags.get("temporal")):
        keeps_keys = load_settings().use_api_key or bool(flags.get("use_api_key"))
        require_same_provider(runtime, keeps_keys=keeps_keys)
    graph = Graph({"name": one_line(goal.text, 60), "nodes": []})
    definition = r.Definition(graph.data, "", "", inputs)
    created = describe_run(
        graph, definition, cwd, runtime=runtime, continue_on_fail=continue_on_fail, flags=flags
    )
    if goal.options.isolate and not created.base_commit:
        raise PlaitError(f"--isolate needs a git repository with a commit, and {cwd} is not in one")
    created.goal = goal
    return created


def next_cycle(state: RunState) -> r.RunCreated:
    created, goal, verdict = state.created, state.created.goal, state.assessment
    assert goal and verdict and state.finished
    calls = state.calls - sum(cycle.calls for cycle in goal.earlier)
    done = r.Cycle(state.id, state.finished.outcome, state.cost, calls, verdict.remaining)
    # An isolated cycle goes on from the branch that the last one left.
    tip = goal.options.isolate and commit_of(created.repository, branch_of(state, LANE))
    return replace(
        created,
        run_id=verdict.next_run_id,
        goal=replace(goal, earlier=[*goal.earlier, done]),
        seed=os.urandom(16).hex(),
        base_commit=tip or created.base_commit,
        flags=state.flags,
        at=time.time(),
    )


def is_unfinished(state: RunState) -> bool:
    """Whether this cycle still lacks its plan or its assessment."""
    goal = state.created.goal
    return bool(goal and (not state.nodes or (goal.max_cycles > 1 and not state.assessment)))


def is_reached(state: RunState) -> bool:
    goal, verdict = state.created.goal, state.assessment
    is_met = not goal or goal.max_cycles == 1 or bool(verdict and verdict.goal_met)
    return is_met and bool(state.finished and state.finished.outcome == "passed")


def run_cycle(
    driver: Driver,
    settings: Settings,
    show_plan: Callable[[r.Definition], None],
) -> r.LegFinished:
    """Takes the cycle on from wherever it stands."""
    state, goal = driver.writer.state, driver.writer.state.created.goal
    assert goal
    is_stopped = state.is_stopping
    if state.open_planner_call:
        ask(driver, state.open_planner_call, None, [Stop()] if is_stopped else [])
    if not state.nodes:
        planned = (
            r.LegFinished("failed", "stopped")
            if is_stopped or state.is_stopping
            else make_plan(driver)
        )
        if isinstance(planned, r.LegFinished):
            return planned
        show_plan(planned)
        limits = limits_of(Graph(planned.graph), state.flags, settings, waiting_of(state.limits))
        driver.begin(r.LegStarted(limits, state.flags, planned))
    finished = driver.drive()
    has_successor = state.assessment and state.assessment.next_run_id
    if goal.max_cycles == 1 or finished.outcome == "paused" or state.is_stopping or has_successor:
        return finished
    return assess(driver, finished)
