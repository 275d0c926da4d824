"""The flags that `run`, `auto`, `resume` and `skills eval` share."""

import argparse
from typing import Any

from plait.cli.arguments import Parser, at_least_zero, whole_number
from plait.engine import records as r
from plait.errors import PlaitError
from plait.settings import Settings

_REMEMBERED = ("concurrency", "budget_usd", "max_calls", "reserve", "use_api_key")


def _percent(text: str) -> float:
    if (number := at_least_zero(text.removesuffix("%"))) >= 100:
        raise argparse.ArgumentTypeError(f"'{text}' is not a percentage under 100")
    return number


def add_leg_flags(parser: Parser) -> None:
    add = parser.add_argument
    add("--concurrency", metavar="N", type=int, help="how many nodes run at once")
    add("--budget-usd", metavar="USD", type=at_least_zero, help="pause at this cost; 0 for none")
    add(
        "--max-calls",
        metavar="N",
        type=whole_number(0),
        help="pause after N agent calls; 0 for no limit",
    )
    add("--reserve", metavar="PERCENT", type=_percent, help="leave this much of the usage window")
    parser.switch("--wait", help="wait out usage limits and gates, and go on")
    parser.switch("--detach", help="run in the background, and print the run's id")
    parser.switch("--use-api-key", help="keep API keys in the agents' environment")
    parser.switch("--no-web", help="open no web view")
    parser.switch("--json", help="print the finished run as JSON, in place of the ledger")


def add_cluster_flags(parser: Parser) -> None:
    add = parser.add_argument
    add("--temporal", metavar="HOST:PORT", help="send the work to workers; 'off' keeps it here")
    add("--git-remote", metavar="NAME", help="the remote through which workers' commits travel")


def cluster_flags(
    arguments: argparse.Namespace, settings: Settings, was: r.Json | None = None
) -> r.Json:
    """The setting is for new runs. One that has begun stays where it `was`, flags aside."""
    before = {"temporal": settings.temporal} if was is None else was
    address = before.get("temporal") if arguments.temporal is None else arguments.temporal
    if not address or address == "off":
        if arguments.git_remote:
            raise PlaitError("--git-remote goes with --temporal")
        return {"temporal": ""} if was and was.get("temporal") else {}
    remote = arguments.git_remote or before.get("git_remote") or settings.git_remote
    return {"temporal": address, "git_remote": remote}


def leg_flags(arguments: argparse.Namespace) -> dict[str, Any]:
    """The flags that were given, of those that later legs remember."""
    given = {name: getattr(arguments, name) for name in _REMEMBERED}
    return {
        name: value for name, value in given.items() if value is not None and value is not False
    }
