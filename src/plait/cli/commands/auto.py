import os
from argparse import Namespace

import msgspec

from plait.app.goals import WAIVER, NoBuildEvidence, Plan, plan_goal, start_goal
from plait.app.options import GoalOptions
from plait.cli.arguments import Parser, at_least_zero
from plait.cli.boundary import fail
from plait.cli.goals import add_plan_flags, describe_plan, how_to_run
from plait.cli.graphs import add_inputs, argument_text
from plait.cli.leg_flags import add_cluster_flags, add_leg_flags, options_from
from plait.cli.output import out, out_json
from plait.cli.results import present
from plait.cli.terminal import Terminal
from plait.engine import records as r
from plait.errors import EXIT_DONE, EXIT_FAILED, EXIT_NO_EVIDENCE, EXIT_PAUSED
from plait.invocation import command
from plait.text import listed

EXAMPLES = """
plait auto "Add a --json flag to the report command" --verify-cmd "pytest -q"
plait auto "Make the tests pass" --verify-cmd "npm test" --max-cycles 3 --isolate
plait auto "Proofread the docs" --accept-no-build-evidence --plan-only
"""


def configure(parser: Parser) -> None:
    add = parser.add_argument
    add("goal", metavar="GOAL", type=argument_text, help="what you want done")
    add_inputs(parser)
    add("--verify-cmd", metavar="COMMAND", help="a check that Plait runs after each last node")
    add("--verify-timeout", metavar="DURATION", help="for that check; 10m, which is the most")
    parser.switch(WAIVER, help="run in a project with a build, and no such check")
    parser.switch("--plan-only", help="save the plan, and do not run it")
    add("--max-cycles", metavar="N", type=int, default=1, help="plan, run and assess up to N times")
    add("--max-goal-budget-usd", metavar="USD", type=at_least_zero, help="start no cycle past this")
    parser.switch("--continue-on-fail", help="let other branches go on after a failure")
    parser.switch("--accept-loaded-user-config", help="let settings and hooks reach the nodes")
    add_plan_flags(parser)
    add_leg_flags(parser)
    add_cluster_flags(parser)


def execute(arguments: Namespace) -> int:
    options, cwd = options_from(arguments, GoalOptions), os.getcwd()
    terminal = Terminal.for_leg(arguments)
    try:
        if arguments.plan_only:
            return _print_plan(plan_goal(arguments.goal, options, cwd, terminal), arguments.json)
        return present(start_goal(arguments.goal, options, cwd, terminal), arguments.json)
    except NoBuildEvidence as error:
        return _ask_for_evidence(arguments, error.builds)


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
        f"  {command('auto', WAIVER, *arguments.words)}",
    )
    return EXIT_NO_EVIDENCE


def _print_plan(made: Plan, as_json: bool) -> int:
    folder, state, planned = made
    cost = state.cost
    if isinstance(planned, r.LegFinished):
        code = EXIT_PAUSED if planned.outcome == "paused" else EXIT_FAILED
        return fail(
            f"{planned.detail}. It cost {cost.describe()}; see {folder.path}", as_json, code
        )
    if as_json:
        plan = {"path": planned.path, "cost_usd": cost.as_number(), "graph": planned.graph}
        choices = {"outfits": planned.outfits, "skill_folders": planned.skill_folders}
        out_json(plan | msgspec.to_builtins(choices))
    else:
        out(*describe_plan(state, planned, in_full=True), *how_to_run(state, planned))
    return EXIT_DONE
