import os
from argparse import Namespace
from typing import Any

from plait.capabilities import (
    DEFAULT_RUNTIME,
)
from plait.cli.arguments import Parser
from plait.cli.definitions import describe_skills, prepare
from plait.cli.graphs import accept, add_inputs, describe_splice, load, show_problems
from plait.cli.leg_flags import add_cluster_flags, add_leg_flags, cluster_flags, leg_flags
from plait.cli.legs import run_to_end
from plait.cli.output import err, out, out_json, out_table
from plait.cli.viewing import open_view
from plait.driver.clusters import require_fit
from plait.driver.starting import describe_run, limits_of
from plait.engine.records import Definition, LegStarted, Outfit
from plait.errors import EXIT_DONE, PlaitError
from plait.graph.model import Graph, display_id
from plait.graph.placeholders import tokens
from plait.graph.problems import Report
from plait.runs.writer import create_run
from plait.settings import load_settings
from plait.text import counted, did_you_mean

EXAMPLES = """
plait run graph.yaml --input task="Fix the failing test"
plait run graph.yaml --dry-run
plait run graph.yaml --rehearse replies.yaml
plait run graph.yaml --budget-usd 20 --wait --detach
"""

_MOST_WARNINGS = 10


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
    path, inputs, runtime = (
        arguments.file,
        dict(arguments.inputs),
        arguments.runtime or DEFAULT_RUNTIME,
    )
    loaded = load(path, runtime, inputs)
    (err if arguments.json or arguments.detach else out)(*map(describe_splice, loaded.splices))
    if arguments.dry_run:
        graph = accept(loaded, path, err if arguments.json else out)
    else:
        graph = accept(loaded, path, err, _MOST_WARNINGS)
    _warn_of_unused(graph, inputs)
    script = None if arguments.rehearse is None else _script(arguments.rehearse, graph)
    settings, flags, cwd = load_settings(), leg_flags(arguments), os.getcwd()
    flags |= cluster_flags(arguments, settings) if script is None else {}
    definition, snapshot = prepare(graph, path, inputs, cwd)
    graph = Graph(definition.graph) if graph.is_planned else graph
    if arguments.dry_run:
        return _list_nodes(graph, definition, arguments.json)
    created = describe_run(
        graph,
        definition,
        cwd,
        runtime=runtime,
        continue_on_fail=arguments.continue_on_fail,
        flags=flags,
        rehearsal=script,
    )
    require_fit(created, graph, flags)
    start = LegStarted(limits_of(graph, flags, settings, arguments.wait), flags)
    snapshot.keep(created.run_id)
    del loaded, graph, snapshot  # The run has its own copies, and these can be large.
    how = {"detached": arguments.detach, "as_json": arguments.json}
    writer, lock = create_run(created)
    open_view(created.run_id, arguments)
    return run_to_end(writer, lock, start, settings, **how)


def _warn_of_unused(graph: Graph, inputs: dict[str, str]) -> None:
    """A mistyped name would otherwise leave a default silently in force."""
    if unknown := [name for name in inputs if name not in graph.inputs]:
        texts = [text for node in graph.by_id.values() for _, text in node.templates()]
        used = {token.name for text in texts for token in tokens(text) if token.kind == "inputs"}
        for name in unknown:
            if name not in used:
                hint = did_you_mean(name, graph.inputs, "the graph does not declare it")
                err(f"warning: no placeholder uses input '{name}'; {hint}")


def _script(path: str, graph: Graph) -> dict[str, Any]:
    from plait.driver.replies import load_replies

    script = load_replies(path, graph, report := Report())
    show_problems(report, err)
    if report.errors:
        raise PlaitError(f"{path} has {counted(len(report.errors), 'error')}")
    return script


def _list_nodes(graph: Graph, definition: Definition, as_json: bool) -> int:
    nodes = {
        display_id(node.id): {
            "kind": node.kind,
            "runtime": node.runtime if node.kind == "agent" else None,
            "depends_on": [display_id(parent) for parent in node.depends_on],
            "lane": node.worktree or None,
            "skills": [skill.name for skill in definition.outfits.get(node.id, Outfit()).skills],
        }
        for node in graph.by_id.values()
    }
    if as_json:
        out_json({"name": graph.name, "nodes": nodes, "skill_folders": definition.skill_folders})
        return EXIT_DONE
    rows = [["NODE", "KIND", "LANE", "AFTER"]]
    for node in graph.by_id.values():
        kind = f"{node.runtime} {node.model}" if node.kind == "agent" else node.kind
        parents = ", ".join(map(display_id, node.depends_on))
        rows.append([display_id(node.id), kind, node.worktree or "-", parents or "-"])
    out_table(rows, coloured=1)
    out(*describe_skills(definition), f"{definition.path}: valid")
    return EXIT_DONE
