import os
import sys
from argparse import Namespace
from contextlib import suppress

from plait.app.chat import Chat
from plait.app.options import GoalOptions
from plait.cli.arguments import Parser
from plait.cli.goals import add_plan_flags, describe_plan, how_to_run
from plait.cli.leg_flags import options_from
from plait.cli.output import err, out
from plait.cli.results import present
from plait.cli.terminal import Terminal
from plait.engine import records as r
from plait.errors import EXIT_DONE, PlaitError
from plait.text import well_formed

EXAMPLES = """
plait chat
plait chat --verify-cmd "pytest -q" --isolate
"""


def configure(parser: Parser) -> None:
    parser.add_argument(
        "--verify-cmd", metavar="COMMAND", help="a check for each plan's last nodes"
    )
    parser.switch("--use-api-key", help="keep API keys in the agents' environment")
    parser.switch("--sandbox", help="let every node write only in its lane")
    add_plan_flags(parser)


def execute(arguments: Namespace) -> int:
    chat = Chat(options_from(arguments, GoalOptions), os.getcwd(), Terminal())
    if sys.stdin.isatty():
        with suppress(ImportError):
            import readline  # noqa: F401 (importing it gives `input` its line editing)
        out("Ask about this project, or say what you want done. `exit` or Ctrl-D ends the chat.")
    while (line := _read("> ")) is not None and line.lower() not in ("exit", "quit"):
        try:
            turn = chat.say(line) if line else None
            if turn and turn.goal:
                _offer_plan(chat, turn.goal)
            elif turn:
                out(turn.reply)
        except PlaitError as error:
            err(f"plait: {error}")
    err(f"This chat cost {chat.cost.describe()}, with its plans and runs.")
    return EXIT_DONE


def _read(prompt: str) -> str | None:
    try:
        return well_formed(input(prompt)).strip()
    except KeyboardInterrupt:
        out("")
        return ""
    except EOFError:
        out("")
        return None


def _offer_plan(chat: Chat, goal: str) -> None:
    out(f"Goal: {goal}")
    _, state, planned = plan = chat.plan(goal)
    if isinstance(planned, r.LegFinished):
        err(reason := f"No plan was made: {planned.detail}.")
        chat.drop(plan, reason)
        return
    out(*describe_plan(state, planned, in_full=True))
    if (_read("Run this plan? [y/N] ") or "").lower() in ("y", "yes"):
        present(chat.run(plan), as_json=False)
    else:
        out(*how_to_run(state, planned))
        chat.drop(plan, "The user declined the plan.")
