from argparse import Namespace

from plait.app.attach import attach
from plait.cli.arguments import Parser
from plait.cli.graphs import Notes
from plait.runs.catalog import find_run

EXAMPLES = "plait attach last each/2/impl"


def configure(parser: Parser) -> None:
    parser.run_id()
    parser.add_argument("node", metavar="NODE", help="an agent's node")


def execute(arguments: Namespace) -> int:
    return attach(find_run(arguments.run), arguments.node, Notes())
