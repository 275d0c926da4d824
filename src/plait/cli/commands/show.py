from argparse import Namespace

from plait.app.reports import details, status_text
from plait.cli.arguments import Parser
from plait.cli.definitions import describe_skills
from plait.cli.ledger import print_ledger
from plait.cli.next_steps import next_steps
from plait.cli.output import out, out_json
from plait.errors import EXIT_DONE
from plait.runs.catalog import find_run, read_run

EXAMPLES = """
plait show last
plait show 20261225-0912 --json
"""


def configure(parser: Parser) -> None:
    parser.run_id()
    parser.json_switch()


def execute(arguments: Namespace) -> int:
    run = read_run(find_run(arguments.run))
    if arguments.json:
        out_json(details(run))
        return EXIT_DONE
    graph = f' of graph "{name}"' if (name := run.state.graph.name) else ""
    out(f"Run {run.state.id}{graph}: {status_text(run)}", "")
    print_ledger(run.state, in_full=True)
    out(*describe_skills(run.state.definition), *next_steps(run))
    return EXIT_DONE
