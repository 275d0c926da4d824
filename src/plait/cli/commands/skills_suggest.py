from argparse import Namespace

from plait.cli.arguments import Parser
from plait.cli.pins import save_and_report

EXAMPLES = "plait skills suggest on"


def configure(parser: Parser) -> None:
    parser.add_argument("state", choices=("on", "off"), help="whether each prompt is routed")
    parser.json_switch()


def execute(arguments: Namespace) -> int:
    return save_and_report(arguments, lambda now: now._replace(suggest=arguments.state == "on"))
