"""The flags that `run`, `auto`, `resume` and `skills eval` share."""

import argparse

from plait.app.options import Options
from plait.cli.arguments import Parser, at_least_zero, whole_number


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
    parser.switch("--wait", help="wait out limits, outages and gates, and go on")
    parser.switch("--wait-limits", help="wait out limits and outages, but pause for a person")
    parser.switch("--detach", help="run in the background, and print the run's id")
    parser.switch("--use-api-key", help="keep API keys in the agents' environment")
    parser.switch("--allow-extra-usage", help="go on, at a charge, once the plan is used up")
    parser.switch("--sandbox", help="let every node write only in its lane")
    parser.switch("--no-web", help="open no web view")
    parser.switch("--json", help="print the finished run as JSON, in place of the ledger")


def add_cluster_flags(parser: Parser) -> None:
    add = parser.add_argument
    add("--temporal", metavar="HOST:PORT", help="send the work to workers; 'off' keeps it here")
    add("--git-remote", metavar="NAME", help="the remote through which workers' commits travel")


def options_from(arguments: argparse.Namespace, kind: type[Options]) -> Options:
    given = {
        name: value for name, value in vars(arguments).items() if name in kind.__struct_fields__
    }
    if "inputs" in given:
        given["inputs"] = dict(given["inputs"])
    return kind(**given)
