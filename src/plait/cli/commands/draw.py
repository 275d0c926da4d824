from argparse import Namespace

from plait.app.prepare import accept
from plait.cli.arguments import Parser
from plait.cli.graphs import Notes
from plait.cli.output import out
from plait.errors import EXIT_DONE
from plait.graph.load import load_graph
from plait.graph.mermaid import flowchart

EXAMPLES = "plait draw graph.yaml > graph.mmd"


def configure(parser: Parser) -> None:
    parser.add_argument("file", metavar="FILE", help="the graph")


def execute(arguments: Namespace) -> int:
    out(flowchart(accept(load_graph(arguments.file), arguments.file, Notes())))
    return EXIT_DONE
