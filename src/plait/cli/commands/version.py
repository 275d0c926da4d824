from argparse import Namespace

from plait import __version__
from plait.cli.arguments import Parser
from plait.cli.output import out, out_json
from plait.errors import EXIT_DONE

EXAMPLES = "plait version"


def configure(parser: Parser) -> None:
    parser.json_switch()


def execute(arguments: Namespace) -> int:
    if arguments.json:
        out_json({"version": __version__})
    else:
        out(f"plait {__version__}")
    return EXIT_DONE
