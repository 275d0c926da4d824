"""From a graph file to what a run stores, with its skills and, for a plan, its ceiling."""

import os
from typing import TYPE_CHECKING

from plait.app.events import Listener
from plait.errors import InvalidFile
from plait.graph.load import Loaded, load_graph
from plait.graph.model import Graph
from plait.graph.placeholders import tokens
from plait.graph.problems import Report
from plait.text import counted, did_you_mean

if TYPE_CHECKING:
    from plait.driver.staging import Snapshot
    from plait.engine.records import Definition

MOST_WARNINGS = 10


def load(path: str, runtime: str, inputs: dict[str, str] | None = None, cwd: str = "") -> Loaded:
    """A plan that is not exactly as Plait saved it is checked as a planner's answer would be."""
    loaded = load_graph(path, runtime, inputs)
    if not (loaded.draft and loaded.draft.graph.is_planned):
        return loaded
    from plait.driver.starting import file_hash
    from plait.planner import plans

    if plans.is_as_saved(digest := file_hash(path)):
        return loaded
    message = "this plan is not as Plait saved it, so the flags that it was made with are gone"
    hint = "once you have reviewed it, delete 'planned' to lift a plan's limits"
    loaded.report.warn(loaded.draft.tree.keys["planned"], message, hint)
    return plans.vetted(loaded, plans.options_for(digest), cwd or os.getcwd(), runtime)


def require_valid(
    report: Report, path: str, listener: Listener, most_warnings: int | None = None
) -> None:
    warnings = report.warnings
    for problem in warnings[:most_warnings]:
        listener.warn(str(problem))
    if hidden := len(warnings) - len(warnings[:most_warnings]):
        listener.warn(f"and {hidden:,} more, which `plait lint` lists")
    if errors := report.errors:
        raise InvalidFile(f"{path} has {counted(len(errors), 'error')}", list(map(str, errors)))


def accept(
    loaded: Loaded, path: str, listener: Listener, most_warnings: int | None = None
) -> Graph:
    require_valid(loaded.report, path, listener, most_warnings)
    assert loaded.graph
    return loaded.graph


def warn_of_unused(graph: Graph, inputs: dict[str, str], listener: Listener) -> None:
    """A mistyped name would otherwise leave a default silently in force."""
    if unknown := [name for name in inputs if name not in graph.inputs]:
        texts = [text for node in graph.by_id.values() for _, text in node.templates()]
        used = {token.name for text in texts for token in tokens(text) if token.kind == "inputs"}
        for name in unknown:
            if name not in used:
                hint = did_you_mean(name, graph.inputs, "the graph does not declare it")
                listener.warn(f"no placeholder uses input '{name}'; {hint}")


def prepare(
    graph: Graph, path: str, inputs: dict[str, str], cwd: str
) -> "tuple[Definition, Snapshot]":
    # `plait lint` loads graphs too, and must not wait for the driver's imports.
    from plait.driver.node_skills import with_skills
    from plait.driver.staging import Snapshot
    from plait.driver.starting import define

    definition, snapshot = define(graph, path, inputs, cwd), Snapshot()
    if not graph.is_planned:
        return with_skills(definition, graph, cwd, snapshot), snapshot
    from plait.planner import plans

    return plans.equip(definition, plans.options_for(definition.sha256), cwd, snapshot), snapshot
