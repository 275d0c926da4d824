import os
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
    is_inside = os.environ.get("PLAIT_RUN_ID") == run.state.id
    caller = os.environ.get("PLAIT_NODE_ID", "") if is_inside else ""
    out_json(report_of(run, caller=caller)) if arguments.json else out(page_of(run, caller))
    return EXIT_DONE
