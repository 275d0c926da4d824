"""Starting from a goal: a model plans the graph, and the plan is run or only saved."""

import os
from contextlib import closing
from typing import NamedTuple

from msgspec.structs import replace

from plait.app.events import Listener
from plait.app.execute import OpenRun, begin, open_new, run_to_end
from plait.app.options import GoalOptions, require_none
from plait.app.results import Result
from plait.capabilities import DEFAULT_RUNTIME, capabilities_of, runtimes_where
from plait.driver.clusters import require_fit
from plait.driver.starting import Waiting, limits_of
from plait.engine import records as r
from plait.engine.state import RunState
from plait.errors import PlaitError
from plait.files import make_folder
from plait.graph.model import Graph
from plait.home import home, run_roots
from plait.money import dollars
from plait.planner.goals import first_cycle
from plait.planner.planning import make_plan
from plait.planner.plans import check_timeout
from plait.planner.project import build_evidence, build_files, check_tool, check_verify_command
from plait.process.git import commit_of
from plait.runs.catalog import trusted_records
from plait.runs.folder import RunFolder
from plait.runs.lock import try_lock
from plait.runs.trust import forget
from plait.runs.writer import RunWriter
from plait.settings import Settings, load_settings
from plait.text import listed

WAIVER = "--accept-no-build-evidence"


class NoBuildEvidence(PlaitError):
    def __init__(self, builds: dict[str, str]) -> None:
        super().__init__(f"this project has a build ({listed(builds)}), and nothing would run it")
        self.builds = builds  # Each file that shows one, with a likely check.


class Plan(NamedTuple):
    """One that was made in `plans/`, and is no run yet."""

    folder: RunFolder
    state: RunState
    outcome: r.Definition | r.LegFinished  # The second says why there is none.


def start_goal(text: str, options: GoalOptions, cwd: str, listener: Listener) -> Result:
    settings = load_settings()
    flags = options.remembered() | options.cluster_flags(settings)
    created = _first_cycle(text, options, cwd, settings, flags)
    require_fit(created, Graph({}), flags)
    opened = open_new(created, settings, wait=options.waiting)
    return run_to_end(opened, settings, listener, detach=options.detach)


def plan_goal(text: str, options: GoalOptions, cwd: str, listener: Listener) -> Plan:
    require_none(
        {
            "--plan-only makes one plan and no run, so it has no cycles": options.max_cycles > 1,
            "--plan-only makes no run to detach": options.detach,
        }
    )
    settings = load_settings()
    created = _first_cycle(text, options, cwd, settings, options.remembered())
    plan = plan_apart(created, settings, listener, wait=options.waiting)
    forget(created.run_id)
    return plan


def plan_apart(
    created: r.RunCreated, settings: Settings, listener: Listener, wait: Waiting
) -> Plan:
    folder = RunFolder(home() / "plans" / created.run_id)
    opened = open_new(created, settings, wait=wait, folder=folder)
    with opened.lock, closing(opened.writer):
        return Plan(folder, opened.writer.state, make_plan(begin(opened, settings, listener)))


def run_plan(plan: Plan, settings: Settings, listener: Listener) -> Result:
    assert isinstance(plan.outcome, r.Definition)
    folder, flags = RunFolder(run_roots()[0] / plan.folder.id), plan.state.flags
    make_folder(folder.path.parent)
    lock = try_lock(plan.folder.lock)
    assert lock
    os.rename(plan.folder.path, folder.path)
    definition = replace(plan.outcome, path=str(folder.path / "graph.json"))
    limits = limits_of(Graph(definition.graph), flags, settings, False)
    writer = RunWriter(folder, *trusted_records(folder))
    opened = OpenRun(writer, lock, r.LegStarted(limits, flags, definition))
    return run_to_end(opened, settings, listener)


def plan_options(options: GoalOptions, cwd: str, settings: Settings) -> r.PlanOptions:
    """The choices that a plan keeps."""
    runtime, is_loaded = options.runtime or DEFAULT_RUNTIME, options.accept_loaded_user_config
    is_off = options.no_skill_activation or is_loaded
    if options.verify_cmd is not None:
        check_verify_command(options.verify_cmd, cwd)
    if is_off and options.skills not in (None, "off"):
        raise PlaitError(f"--skills {options.skills} cannot go with a flag that turns skills off")
    if options.skills == "activate" and not capabilities_of(runtime).loads_staged_skills:
        able = runtimes_where(lambda can: can.loads_staged_skills)
        raise PlaitError(f"--skills activate needs {able}; {runtime} takes --skills route")
    tools = [*settings.allow_tools, *options.allow_tool]
    for rule in tools:
        check_tool(rule)
    # In the checkout itself, a sandboxed plan could add no file at the top.
    is_sandboxed = options.sandbox or settings.sandbox
    has_commit = is_sandboxed and bool(commit_of(cwd, "HEAD"))
    return r.PlanOptions(
        verify_cmd=options.verify_cmd or "",
        verify_timeout=check_timeout(options.verify_timeout),
        allow_tools=tools,
        isolate=options.isolate or has_commit,
        skills="off" if is_off else options.skills or "route",
        project_skills=options.project_skills,
        maps_agents=not (options.no_agent_mapping or is_loaded),
        declined_agents=options.no_agent,
        project_agents=options.project_agents,
        loads_user_config=is_loaded,
    )


def _first_cycle(
    text: str, options: GoalOptions, cwd: str, settings: Settings, flags: r.Json
) -> r.RunCreated:
    runtime, budget = options.runtime or DEFAULT_RUNTIME, options.max_goal_budget_usd
    is_checked = options.verify_cmd is not None
    require_none(
        {
            "the goal is blank": not text.strip(),
            "--max-cycles must be 1 or more": options.max_cycles < 1,
            "--max-goal-budget-usd needs --max-cycles; for one cycle, use --budget-usd": (
                budget and options.max_cycles == 1
            ),
            f"{runtime} reports no cost; use --max-calls in place of a budget": (
                budget and not capabilities_of(runtime).reports_cost
            ),
            f"{WAIVER} cannot go with --verify-cmd": is_checked
            and options.accept_no_build_evidence,
            "--verify-timeout needs --verify-cmd": options.verify_timeout and not is_checked,
        }
    )
    choices = plan_options(options, cwd, settings)
    choices = replace(choices, isolate=choices.isolate or "temporal" in flags)
    if (builds := build_files(cwd)) and not (is_checked or options.accept_no_build_evidence):
        raise NoBuildEvidence(builds)
    evidence = build_evidence(cwd, choices.verify_cmd, "declared", WAIVER)
    goal = r.Goal(text, choices, evidence, options.max_cycles, dollars(budget) if budget else None)
    return first_cycle(
        goal, options.inputs, cwd, runtime, flags, continue_on_fail=options.continue_on_fail
    )
