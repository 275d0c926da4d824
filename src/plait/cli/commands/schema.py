from argparse import Namespace

from plait.cli.arguments import Parser
from plait.cli.output import out_json
from plait.errors import EXIT_DONE
from plait.graph.keys import json_schema

EXAMPLES = "plait schema > graphs/plait.schema.json"


def configure(parser: Parser) -> None:
    parser.switch("--json", help="the schema is JSON with or without this")


def execute(arguments: Namespace) -> int:
    out_json(json_schema())
    return EXIT_DONE
