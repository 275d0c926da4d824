import time
from argparse import Namespace

from plait.cli.arguments import Parser
from plait.cli.output import out, out_json
from plait.driver.pruning import prune
from plait.errors import EXIT_DONE, PlaitError
from plait.home import run_roots
from plait.runs.catalog import newest_runs
from plait.text import counted, parse_duration

EXAMPLES = """
plait runs prune --older-than 30d --dry-run
plait runs prune --older-than 30d
"""


def configure(parser: Parser) -> None:
    help = "the time since a run's last activity, such as 30d or 12h"
    parser.add_argument("--older-than", metavar="AGE", required=True, help=help)
    parser.switch("--dry-run", help="only say what would be removed")
    parser.json_switch()


def execute(arguments: Namespace) -> int:
    age = parse_duration(arguments.older_than, days=True)
    if age is None or age < 0:
        raise PlaitError(f"'{arguments.older_than}' is not an age; write one such as 30d or 12h")
    before, root = time.time() - age, run_roots()[0]
    own = (folder for folder in newest_runs()[0] if folder.path.parent == root)
    results = [found for f in own if (found := prune(f, before, dry_run=arguments.dry_run))]
    removed = [result.run_id for result in results if not result.kept_because]
    kept = {result.run_id: result.kept_because for result in results if result.kept_because}
    branches = [branch for result in results for branch in result.kept_branches]
    if arguments.json:
        out_json(
            {"dry_run": arguments.dry_run, "removed": removed, "kept": kept, "branches": branches}
        )
        return EXIT_DONE
    verb = "Would remove" if arguments.dry_run else "Removed"
    out(*(f"{verb} {run_id}" for run_id in removed))
    out(*(f"Kept {run_id}: {reason}" for run_id, reason in kept.items()))
    out(*(f"Kept branch {branch}, which has commits" for branch in branches))
    out(f"{verb} {counted(len(removed), 'run')}.")
    return EXIT_DONE
