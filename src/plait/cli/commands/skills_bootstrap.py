from argparse import Namespace

from plait.cli.arguments import Parser
from plait.cli.skills import existing_folder, report, root_flag
from plait.skills.bootstrapping import bootstrap
from plait.skills.registry import Root
from plait.skills.validating import validate

EXAMPLES = """
plait skills bootstrap
plait skills bootstrap --root ~/team-skills --force
"""


def configure(parser: Parser) -> None:
    root_flag(parser)
    parser.switch("--force", help="draft again each manifest that is still marked for review")
    parser.json_switch()


def execute(arguments: Namespace) -> int:
    path = existing_folder("--root", arguments.root)
    changed = bootstrap(path, force=arguments.force)
    done = [f"wrote {name}" for name in changed] or ["nothing to change"]
    return report(arguments, validate(Root(path)), done, changed=changed)
