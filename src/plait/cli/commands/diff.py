import os
import sys
from argparse import Namespace
from contextlib import suppress

from plait.app.work import changes_in, work_of
from plait.cli.arguments import Parser
from plait.cli.changes import describe_changes
from plait.cli.output import err, out, out_json
from plait.errors import EXIT_DONE
from plait.lanes.applying import patch_between
from plait.runs.catalog import find_run, read_run
from plait.text import well_formed

EXAMPLES = """
plait diff last
plait diff last each/2 --stat
"""


def configure(parser: Parser) -> None:
    parser.run_id()
    parser.add_argument("node", metavar="NODE", nargs="?", help="a node or an item, such as each/2")
    parser.switch("--stat", help="only list the files")
    parser.json_switch()


def execute(arguments: Namespace) -> int:
    state = read_run(find_run(arguments.run)).state
    found, repository = work_of(state, arguments.node), state.created.repository
    described = []
    for work in found:
        patch = "" if arguments.stat else patch_between(repository, work.before, work.after)
        if arguments.json:
            files = [change._asdict() for change in changes_in(state, work)]
            trees = {"before": work.before, "after": work.after}
            described.append(
                {"name": work.name, **trees, "changes": files, "patch": well_formed(patch)}
            )
            continue
        err(*[f"{work.name}:"] * (len(found) > 1))
        if arguments.stat:
            out(*describe_changes(changes_in(state, work)))
        elif not patch:
            err("No file changed.")
        elif sys.stdout.isatty():
            out(patch.removesuffix("\n"))
        else:
            with suppress(BrokenPipeError), open(1, "wb", closefd=False) as exact:
                exact.write(os.fsencode(patch))  # Byte for byte, for `git apply`.
    if arguments.json:
        out_json({"run_id": state.id, "diffs": described})
    return EXIT_DONE
