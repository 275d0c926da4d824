from argparse import Namespace

from plait.app.stop import stop_run
from plait.cli.arguments import Parser
from plait.cli.output import err
from plait.cli.results import print_run
from plait.cli.terminal import Terminal
from plait.errors import EXIT_DONE
from plait.runs.catalog import find_run

EXAMPLES = "plait stop last"


def configure(parser: Parser) -> None:
    parser.run_id()
    parser.json_switch()


def execute(arguments: Namespace) -> int:
    run, how = stop_run(find_run(arguments.run), Terminal(spares_stdout=arguments.json))
    if how == "idle":
        err(f"Run {run.state.id} is not running; it is {run.status}.")
    print_run(run, arguments.json)
    return EXIT_DONE
