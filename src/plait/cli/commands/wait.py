from argparse import Namespace

from plait.app.wait import wait_for
from plait.cli.arguments import Parser
from plait.cli.results import present
from plait.runs.catalog import find_run

EXAMPLES = """
plait wait last
plait wait last --json
"""


def configure(parser: Parser) -> None:
    parser.run_id()
    parser.json_switch()


def execute(arguments: Namespace) -> int:
    return present(wait_for(find_run(arguments.run)), arguments.json)
