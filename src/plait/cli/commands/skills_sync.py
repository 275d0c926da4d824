from argparse import Namespace

from plait.cli.arguments import Parser
from plait.cli.skills import existing_folder, report, root_flag
from plait.invocation import command
from plait.skills.registry import REGISTRY, Root
from plait.skills.validating import validate
from plait.text import listed

EXAMPLES = """
plait skills sync
plait skills sync --root ~/team-skills --json
"""


def configure(parser: Parser) -> None:
    root_flag(parser)
    parser.json_switch()


def execute(arguments: Namespace) -> int:
    root = Root(existing_folder("--root", arguments.root))
    changed = [REGISTRY] if root.write_registry() else []
    done = [f"wrote {path}" for path in changed]
    bare = [loaded.skill.name for loaded in root.skills if not loaded.found.manifest]
    if bare:
        drafting = command("skills", "bootstrap", "--root", arguments.root)
        done.append(f"no manifest: {listed(bare)}. They route without one; to draft: {drafting}")
    return report(arguments, validate(root), done, changed=changed, missing_manifests=bare)
