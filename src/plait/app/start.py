"""Starting a run of a graph file."""

from typing import NamedTuple

from plait.app.events import Listener
from plait.app.execute import open_new, run_to_end
from plait.app.options import RunOptions
from plait.app.prepare import (
    MOST_WARNINGS,
    accept,
    load,
    prepare,
    require_valid,
    warn_of_unused,
)
from plait.app.results import Result
from plait.capabilities import DEFAULT_RUNTIME
from plait.driver.clusters import require_fit
from plait.driver.staging import Snapshot
from plait.driver.starting import describe_run
from plait.engine import records as r
from plait.graph.model import Graph
from plait.graph.problems import Report
from plait.settings import load_settings


class Prepared(NamedTuple):
    graph: Graph
    definition: r.Definition
    snapshot: Snapshot
    flags: r.Json
    script: r.Json | None  # A rehearsal's replies.


def prepare_run(
    path: str, options: RunOptions, cwd: str, listener: Listener, most_warnings: int | None = None
) -> Prepared:
    """All that a run needs. Nothing is written, so this alone is a dry run."""
    loaded = load(path, options.runtime or DEFAULT_RUNTIME, options.inputs, cwd)
    listener.spliced(loaded.splices)
    graph = accept(loaded, path, listener, most_warnings)
    warn_of_unused(graph, options.inputs, listener)
    script = None if options.rehearse is None else _script(options.rehearse, graph, listener)
    flags, settings = options.remembered(), load_settings()
    flags |= options.cluster_flags(settings) if script is None else {}
    definition, snapshot = prepare(graph, path, options.inputs, cwd)
    graph = Graph(definition.graph) if graph.is_planned else graph
    return Prepared(graph, definition, snapshot, flags, script)


def start_run(path: str, options: RunOptions, cwd: str, listener: Listener) -> Result:
    # What was prepared can be large, and is let go before the leg, which has its own copy.
    created = _describe(prepare_run(path, options, cwd, listener, MOST_WARNINGS), options, cwd)
    settings = load_settings()
    opened = open_new(created, settings, wait=options.waiting)
    return run_to_end(opened, settings, listener, detach=options.detach)


def _describe(prepared: Prepared, options: RunOptions, cwd: str) -> r.RunCreated:
    created = describe_run(
        prepared.graph,
        prepared.definition,
        cwd,
        runtime=options.runtime or DEFAULT_RUNTIME,
        continue_on_fail=options.continue_on_fail,
        flags=prepared.flags,
        rehearsal=prepared.script,
    )
    require_fit(created, prepared.graph, prepared.flags)
    prepared.snapshot.keep(created.run_id)
    return created


def _script(path: str, graph: Graph, listener: Listener) -> r.Json:
    from plait.driver.replies import load_replies

    script = load_replies(path, graph, report := Report())
    require_valid(report, path, listener)
    return script
