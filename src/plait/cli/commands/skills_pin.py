from argparse import Namespace

from plait.cli.arguments import Parser
from plait.cli.pins import names_argument, save_and_report

EXAMPLES = """
plait skills pin house-style
plait skills pin test-first my-plugin:review
"""


def configure(parser: Parser) -> None:
    names_argument(parser)


def execute(arguments: Namespace) -> int:
    names = arguments.names
    return save_and_report(
        arguments, lambda now: now._replace(selected=(*now.selected, *names)), names
    )
