from argparse import Namespace

from plait.cli.arguments import Parser
from plait.cli.output import err, out, out_json
from plait.cli.skills import existing_folder, root_flag, wants_json
from plait.errors import EXIT_DONE
from plait.skills.registry import REGISTRY, Root
from plait.text import counted

EXAMPLES = """
plait skills discover
plait skills discover --root ~/team-skills
"""


def configure(parser: Parser) -> None:
    root_flag(parser)
    parser.json_switch()


def execute(arguments: Namespace) -> int:
    root = Root(existing_folder("--root", arguments.root))
    changed, count = root.write_registry(), root.registry()["skill_count"]
    if wants_json(arguments):
        out_json({"registry": REGISTRY, "skill_count": count, "changed": changed})
    else:
        state = "written" if changed else "already up to date"
        out(f"{root.path / REGISTRY}: {counted(count, 'skill')}, {state}")
    err(*(f"note: {note}" for note in root.skipped))
    return EXIT_DONE
