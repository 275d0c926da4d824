import json
from argparse import Namespace
from pathlib import Path

from plait.cli.arguments import Parser
from plait.cli.output import out, out_json
from plait.errors import EXIT_DONE
from plait.files import create_file
from plait.graph.keys import json_schema
from plait.invocation import command
from plait.resources import resource_files

EXAMPLES = """
plait init
plait init path/to/project
"""

_NOTES = {"written": "wrote", "same": "kept", "differs": "kept (it differs from Plait's own)"}


def configure(parser: Parser) -> None:
    help = "the project; the files go in its graphs/ (default: here)"
    parser.add_argument("folder", metavar="DIR", nargs="?", default=".", help=help)
    parser.json_switch()


def execute(arguments: Namespace) -> int:
    graphs = Path(arguments.folder, "graphs")
    files = resource_files("graphs")
    files["plait.schema.json"] = json.dumps(json_schema(), indent=2).encode() + b"\n"
    results = {str(graphs / name): _add(graphs / name, content) for name, content in files.items()}
    if arguments.json:
        out_json({"files": results})
        return EXIT_DONE
    out(*(f"{_NOTES[result]} {path}" for path, result in results.items()))
    graph, replies = graphs / "review-loop.yaml", graphs / "rehearsals/review-loop.yaml"
    inputs = ("--input", "repo=.", "--input", "task=Fix the failing test")
    out(
        "",
        "To try one for free:",
        f"  {command('run', str(graph), *inputs, '--rehearse', str(replies))}",
    )
    return EXIT_DONE


def _add(path: Path, content: bytes) -> str:
    if create_file(path, content):
        return "written"
    return "same" if path.is_file() and path.read_bytes() == content else "differs"
