from argparse import Namespace

from plait.cli.arguments import Parser
from plait.cli.skills import existing_folder, report, root_flag
from plait.skills.registry import Root
from plait.skills.validating import validate

EXAMPLES = """
plait skills validate
plait skills validate --root ~/team-skills --json
"""


def configure(parser: Parser) -> None:
    root_flag(parser)
    parser.json_switch()


def execute(arguments: Namespace) -> int:
    return report(arguments, validate(Root(existing_folder("--root", arguments.root))), [])
