from argparse import Namespace

from plait.app.work import apply_work
from plait.cli.arguments import Parser
from plait.cli.changes import describe_changes
from plait.cli.graphs import Notes
from plait.cli.output import out, out_json
from plait.errors import EXIT_DONE
from plait.runs.catalog import find_run, read_run
from plait.text import counted

EXAMPLES = """
plait apply last
plait apply last each/0
"""


def configure(parser: Parser) -> None:
    parser.run_id()
    parser.add_argument("node", metavar="NODE", nargs="?", help="a node or an item, such as each/0")
    parser.json_switch()


def execute(arguments: Namespace) -> int:
    state = read_run(find_run(arguments.run)).state
    repository, changes, warnings = apply_work(state, arguments.node, Notes())
    if arguments.json:
        files = [change._asdict() for change in changes]
        out_json({"repository": repository, "changes": files, "warnings": warnings})
    elif changes:
        done = f"Changed {counted(len(changes), 'file')} in {repository}. Nothing is committed."
        out(*describe_changes(changes), done)
    else:
        out(f"{repository} has all of it already.")
    return EXIT_DONE
