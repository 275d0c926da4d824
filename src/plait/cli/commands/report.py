from argparse import Namespace

from plait.app.report import report_of
from plait.app.report_page import page_of
from plait.cli.arguments import Parser
from plait.cli.output import out, out_json
from plait.errors import EXIT_DONE
from plait.runs.catalog import find_run, read_run

EXAMPLES = """
plait report last
plait report last --json
"""


def configure(parser: Parser) -> None:
    parser.run_id()
    parser.json_switch()


def execute(arguments: Namespace) -> int:
    run = read_run(find_run(arguments.run))
    out_json(report_of(run)) if arguments.json else out(page_of(run))
    return EXIT_DONE
