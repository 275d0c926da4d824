import os
from argparse import Namespace
from contextlib import nullcontext

from plait.app.options import RunOptions
from plait.app.reports import outline
from plait.app.start import prepare_run, start_run
from plait.cli.arguments import Parser
from plait.cli.definitions import describe_skills
from plait.cli.graphs import add_inputs, errors_as_results
from plait.cli.leg_flags import add_cluster_flags, add_leg_flags, options_from
from plait.cli.output import out, out_json, out_table
from plait.cli.results import present
from plait.cli.terminal import Terminal
from plait.engine.records import Definition
from plait.errors import EXIT_DONE
from plait.graph.model import Graph, display_id

EXAMPLES = """
plait run graph.yaml --input task="Fix the failing test"
plait run graph.yaml --dry-run
plait run graph.yaml --rehearse replies.yaml
plait run graph.yaml --budget-usd 20 --wait --detach
"""


def configure(parser: Parser) -> None:
    parser.add_argument("file", metavar="FILE", help="the graph")
    add_inputs(parser)
    parser.runtime()
    parser.switch("--continue-on-fail", help="let other branches go on after a failure")
    parser.switch("--dry-run", help="check the graph and its inputs, list its nodes, and stop")
    parser.add_argument("--rehearse", metavar="REPLIES", help="use scripted replies, for free")
    add_leg_flags(parser)
    add_cluster_flags(parser)


def execute(arguments: Namespace) -> int:
    options, cwd = options_from(arguments, RunOptions), os.getcwd()
    terminal = Terminal.for_leg(arguments)
    if not arguments.dry_run:
        return present(start_run(arguments.file, options, cwd, terminal), arguments.json)
    with nullcontext() if arguments.json else errors_as_results():
        prepared = prepare_run(arguments.file, options, cwd, terminal)
    if arguments.json:
        out_json(outline(prepared.graph, prepared.definition))
    else:
        _list_nodes(prepared.graph, prepared.definition)
    return EXIT_DONE


def _list_nodes(graph: Graph, definition: Definition) -> None:
    rows = [["NODE", "KIND", "LANE", "AFTER"]]
    for node in graph.by_id.values():
        kind = f"{node.runtime} {node.model}" if node.kind == "agent" else node.kind
        parents = ", ".join(map(display_id, node.depends_on))
        rows.append([display_id(node.id), kind, node.worktree or "-", parents or "-"])
    out_table(rows, coloured=1)
    out(*describe_skills(definition), f"{definition.path}: valid")
