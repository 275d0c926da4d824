import os
import sys
from argparse import Namespace
from contextlib import suppress

from plait.capabilities import (
    DEFAULT_RUNTIME,
)
from plait.cli.arguments import Parser
from plait.cli.goals import add_plan_flags, describe_plan, how_to_run, plan_options
from plait.cli.output import err, out
from plait.cli.pursuing import plan_apart, run_plan
from plait.cli.terminal import Terminal
from plait.driver.leg import Driver
from plait.driver.starting import require_program
from plait.engine import records as r
from plait.errors import EXIT_DONE, PlaitError
from plait.planner.chatting import Conversation
from plait.planner.goals import first_cycle
from plait.planner.project import build_evidence, check_verify_command
from plait.runs.catalog import find_run, read_run
from plait.runs.trust import forget
from plait.runs.writer import RunWriter
from plait.settings import Settings, load_settings
from plait.text import encode

EXAMPLES = """
plait chat
plait chat --verify-cmd "pytest -q" --isolate
"""


def configure(parser: Parser) -> None:
    parser.add_argument(
        "--verify-cmd", metavar="COMMAND", help="a check for each plan's last nodes"
    )
    parser.switch("--use-api-key", help="keep API keys in the agents' environment")
    add_plan_flags(parser)


def execute(arguments: Namespace) -> int:
    cwd, settings, runtime = os.getcwd(), load_settings(), arguments.runtime or DEFAULT_RUNTIME
    require_program(runtime)
    if arguments.verify_cmd is not None:
        check_verify_command(arguments.verify_cmd, cwd)
    options = plan_options(arguments, settings, verify_cmd=arguments.verify_cmd or "")
    flags = {"use_api_key": True} if arguments.use_api_key else {}
    said: set[str] = set()

    def driver_for(writer: RunWriter) -> Driver:
        terminal = Terminal(writer, settings, is_quiet=True, said=said)
        return Driver(writer, terminal, keep_api_keys=settings.use_api_key or bool(flags))

    conversation = Conversation(runtime, cwd, driver_for)
    if sys.stdin.isatty():
        with suppress(ImportError):
            import readline  # noqa: F401 (importing it gives `input` its line editing)
        out("Ask about this project, or say what you want done. `exit` or Ctrl-D ends the chat.")
    while (line := _read("> ")) is not None and line.lower() not in ("exit", "quit"):
        try:
            turn = conversation.say(line) if line else None
            if turn and turn.goal:
                goal = r.Goal(
                    turn.goal,
                    options,
                    build_evidence(cwd, options.verify_cmd, "disclosed", "chat-confirm"),
                )
                _offer_plan(first_cycle(goal, {}, cwd, runtime, flags), conversation, settings)
            elif turn:
                out(turn.reply)
        except PlaitError as error:
            err(f"plait: {error}")
    err(f"This chat cost {conversation.cost.describe()}, with its plans and runs.")
    return EXIT_DONE


def _read(prompt: str) -> str | None:
    try:
        return encode(input(prompt)).decode().strip()
    except KeyboardInterrupt:
        out("")
        return ""
    except EOFError:
        out("")
        return None


def _offer_plan(created: r.RunCreated, conversation: Conversation, settings: Settings) -> None:
    assert created.goal
    out(f"Goal: {created.goal.text}")
    writer, planned = plan_apart(created, settings, wait=False)
    state = writer.state
    if isinstance(planned, r.LegFinished):
        outcome = f"No plan was made: {planned.detail}."
        err(outcome)
    else:
        out(*describe_plan(state, planned, in_full=True))
        if (_read("Run this plan? [y/N] ") or "").lower() in ("y", "yes"):
            run_plan(writer, planned, settings)
            run = read_run(find_run(created.run_id))
            verdicts = ", ".join(f"{node.id} {node.verdict}" for node in run.state.in_order())
            state, outcome = (
                run.state,
                f"The plan ran in {run.folder.path}: {run.status} ({verdicts}).",
            )
        else:
            outcome = "The user declined the plan."
            out(*how_to_run(state, planned))
    if not state.nodes:
        forget(created.run_id)
    conversation.cost += state.cost
    conversation.remember("Plait", outcome)
