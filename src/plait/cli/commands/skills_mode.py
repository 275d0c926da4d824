from argparse import Namespace

from plait.cli.arguments import Parser
from plait.cli.pins import save_and_report
from plait.hosts.selection import MODES

EXAMPLES = "plait skills mode start-only"


def configure(parser: Parser) -> None:
    help = "each-prompt keeps pinned skills current; start-only gives each once in a session"
    parser.add_argument("mode", choices=MODES, help=help)
    parser.json_switch()


def execute(arguments: Namespace) -> int:
    return save_and_report(arguments, lambda now: now._replace(mode=arguments.mode))
