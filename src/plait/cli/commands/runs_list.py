from argparse import Namespace

from plait.app.reports import status_text, summary
from plait.cli.arguments import Parser
from plait.cli.output import err, out, out_json, out_table
from plait.errors import EXIT_DONE, PlaitError
from plait.invocation import command
from plait.money import FREE
from plait.runs.accounts import real
from plait.runs.catalog import newest_runs, read_run
from plait.text import counted, one_line

EXAMPLES = """
plait runs list
plait runs list --all --json
"""

_NEWEST = 20


def configure(parser: Parser) -> None:
    parser.switch("--all", help=f"every run, not just the newest {_NEWEST}")
    parser.switch("--show-skipped", help="say why each unreadable run is left out")
    parser.json_switch()


def execute(arguments: Namespace) -> int:
    folders, count = newest_runs(None if arguments.all else _NEWEST)
    rows = [["RUN", "GRAPH", "NODES", "COST(USD)", "TOKENS", "STATUS"]]
    summaries, skipped, spent = [], [], FREE
    for folder in folders:
        try:
            run = read_run(folder)
        except PlaitError as error:
            skipped.append(f"skipped {folder.id}: {error}")
            continue
        if arguments.json:
            summaries.append(summary(run))
            continue
        cost = real(run.state, run.state.cost)
        spent += cost
        tokens = cost.usage.input_tokens + cost.usage.output_tokens
        name, nodes = one_line(run.state.graph.name, 40) or "-", str(run.state.live_nodes)
        rows.append([folder.id, name, nodes, cost.describe(""), f"{tokens:,}", status_text(run)])
    if arguments.json:
        out_json(summaries)
    elif rows[1:]:
        out_table(rows, coloured=5)
        out(f"TOTAL COST: {spent.describe()} in {counted(len(rows) - 1, 'run')}")
    elif not count:
        out(f"No runs yet. To see one: {command('demo')}")
    if count > len(folders):
        err(f"These are the newest {len(folders)} of {count:,}; --all lists the rest.")
    if skipped and not arguments.show_skipped:
        skipped = [f"{counted(len(skipped), 'unreadable run')} skipped; --show-skipped says why."]
    err(*skipped)
    return EXIT_DONE
