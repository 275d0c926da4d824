import os
from argparse import Namespace

import msgspec

from plait.capabilities import (
    DEFAULT_RUNTIME,
)
from plait.cli.arguments import Parser, at_least_zero
from plait.cli.goals import add_plan_flags, describe_plan, how_to_run, plan_options
from plait.cli.graphs import add_inputs, argument_text
from plait.cli.leg_flags import add_cluster_flags, add_leg_flags, cluster_flags, leg_flags
from plait.cli.output import command, err, out, out_json
from plait.cli.pursuing import first_leg, plan_apart, run_cycles
from plait.cli.viewing import open_view
from plait.driver.clusters import require_fit
from plait.engine import records as r
from plait.errors import EXIT_DONE, EXIT_FAILED, EXIT_NO_EVIDENCE, EXIT_PAUSED, PlaitError
from plait.graph.model import Graph
from plait.money import dollars
from plait.planner.goals import first_cycle
from plait.planner.plans import check_timeout
from plait.planner.project import build_evidence, build_files, check_verify_command
from plait.runs.trust import forget
from plait.runs.writer import create_run
from plait.settings import Settings, load_settings
from plait.text import listed

EXAMPLES = """
plait auto "Add a --json flag to the report command" --verify-cmd "pytest -q"
plait auto "Make the tests pass" --verify-cmd "npm test" --max-cycles 3 --isolate
plait auto "Proofread the docs" --accept-no-build-evidence --plan-only
"""

_WAIVER = "--accept-no-build-evidence"


def configure(parser: Parser) -> None:
    add = parser.add_argument
    add("goal", metavar="GOAL", type=argument_text, help="what you want done")
    add_inputs(parser)
    add("--verify-cmd", metavar="COMMAND", help="a check that Plait runs after each last node")
    add("--verify-timeout", metavar="DURATION", help="for that check; 10m, which is the most")
    parser.switch(_WAIVER, help="run in a project with a build, and no such check")
    parser.switch("--plan-only", help="save the plan, and do not run it")
    add("--max-cycles", metavar="N", type=int, default=1, help="plan, run and assess up to N times")
    add("--max-goal-budget-usd", metavar="USD", type=at_least_zero, help="start no cycle past this")
    parser.switch("--continue-on-fail", help="let other branches go on after a failure")
    parser.switch("--accept-loaded-user-config", help="let settings and hooks reach the nodes")
    add_plan_flags(parser)
    add_leg_flags(parser)
    add_cluster_flags(parser)


def execute(arguments: Namespace) -> int:
    cwd, settings = os.getcwd(), load_settings()
    _check_flags(arguments, cwd)
    flags = leg_flags(arguments) | (
        {} if arguments.plan_only else cluster_flags(arguments, settings)
    )
    arguments.isolate |= "temporal" in flags
    options = plan_options(
        arguments,
        settings,
        verify_cmd=arguments.verify_cmd or "",
        verify_timeout=check_timeout(arguments.verify_timeout),
        loads_user_config=arguments.accept_loaded_user_config,
    )
    builds = build_files(cwd)
    if builds and not (options.verify_cmd or arguments.accept_no_build_evidence):
        return _ask_for_evidence(arguments, builds)
    budget = dollars(arguments.max_goal_budget_usd) if arguments.max_goal_budget_usd else None
    goal = r.Goal(
        arguments.goal,
        options,
        build_evidence(cwd, options.verify_cmd, "declared", _WAIVER),
        arguments.max_cycles,
        budget,
    )
    created = first_cycle(
        goal,
        dict(arguments.inputs),
        cwd,
        arguments.runtime or DEFAULT_RUNTIME,
        flags,
        continue_on_fail=arguments.continue_on_fail,
    )
    require_fit(created, Graph({}), flags)
    if arguments.plan_only:
        return _plan_only(created, settings, arguments)
    start = first_leg(created, settings, arguments.wait)
    writer, lock = create_run(created)
    open_view(created.run_id, arguments)
    return run_cycles(
        writer, lock, start, settings, detached=arguments.detach, as_json=arguments.json
    )


def _check_flags(arguments: Namespace, cwd: str) -> None:
    is_checked, has_budget = arguments.verify_cmd is not None, bool(arguments.max_goal_budget_usd)
    faults = {
        "the goal is blank": not arguments.goal.strip(),
        "--max-cycles must be 1 or more": arguments.max_cycles < 1,
        "--max-goal-budget-usd needs --max-cycles; for one cycle, use --budget-usd": has_budget
        and arguments.max_cycles == 1,
        "codex reports no cost; use --max-calls in place of a budget": has_budget
        and arguments.runtime == "codex",
        "--plan-only makes one plan and no run, so it has no cycles": arguments.plan_only
        and arguments.max_cycles > 1,
        "--plan-only makes no run to detach": arguments.plan_only and arguments.detach,
        f"{_WAIVER} cannot go with --verify-cmd": is_checked and arguments.accept_no_build_evidence,
        "--verify-timeout needs --verify-cmd": arguments.verify_timeout and not is_checked,
    }
    if fault := next((message for message, applies in faults.items() if applies), None):
        raise PlaitError(fault)
    if is_checked:
        check_verify_command(arguments.verify_cmd, cwd)


def _ask_for_evidence(arguments: Namespace, builds: dict[str, str]) -> int:
    suggestion = next(iter(builds.values()))
    if arguments.json:
        out_json({"status": "NO_BUILD_EVIDENCE", "signals": list(builds), "verify_cmd": suggestion})
        return EXIT_NO_EVIDENCE
    out(
        f"This project has a build ({listed(builds)}), and nothing here would run it:",
        "a PASS would be the agents' own word. Nothing was spent. Give Plait a check to run:",
        f"  {command('auto', '--verify-cmd', suggestion, *arguments.words)}",
        "Or, if the goal needs no such check:",
        f"  {command('auto', _WAIVER, *arguments.words)}",
    )
    return EXIT_NO_EVIDENCE


def _plan_only(created: r.RunCreated, settings: Settings, arguments: Namespace) -> int:
    writer, planned = plan_apart(created, settings, arguments.wait)
    forget(created.run_id)
    cost = writer.state.cost
    if isinstance(planned, r.LegFinished):
        err(f"plait: {planned.detail}. It cost {cost.describe()}; see {writer.folder.path}")
        return EXIT_PAUSED if planned.outcome == "paused" else EXIT_FAILED
    if arguments.json:
        plan = {"path": planned.path, "cost_usd": cost.as_number(), "graph": planned.graph}
        choices = {"outfits": planned.outfits, "skill_folders": planned.skill_folders}
        out_json(plan | msgspec.to_builtins(choices))
    else:
        out(*describe_plan(writer.state, planned, in_full=True), *how_to_run(writer.state, planned))
    return EXIT_DONE
