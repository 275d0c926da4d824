import os
from argparse import Namespace

from plait.app.prepare import accept, load
from plait.capabilities import DEFAULT_RUNTIME
from plait.cli.arguments import Parser
from plait.cli.graphs import Notes, describe_splice, errors_as_results
from plait.cli.output import out, out_json
from plait.errors import EXIT_DONE, EXIT_FAILED

EXAMPLES = """
plait lint graph.yaml
plait lint graph.yaml --json
"""


def configure(parser: Parser) -> None:
    parser.add_argument("file", metavar="FILE", help="the graph")
    parser.runtime()
    parser.json_switch()


def execute(arguments: Namespace) -> int:
    loaded = load(arguments.file, arguments.runtime or DEFAULT_RUNTIME)
    if loaded.draft and any(
        node.agent or node.skills for node in loaded.draft.graph.by_id.values()
    ):
        from plait.context.graphs import warn_of_missing

        warn_of_missing(loaded.draft, os.getcwd())
    if arguments.json:
        findings = [
            {
                "path": problem.place.source.path,
                "line": problem.place.line,
                "column": problem.place.column,
                "severity": "error" if problem.is_error else "warning",
                "message": problem.message,
                "remedy": problem.suggestion,
            }
            for problem in loaded.report.problems
        ]
        out_json({"valid": loaded.graph is not None, "findings": findings})
        return EXIT_DONE if loaded.graph else EXIT_FAILED
    out(*map(describe_splice, loaded.splices))
    with errors_as_results():
        accept(loaded, arguments.file, Notes())
    out(f"{arguments.file}: valid")
    return EXIT_DONE
