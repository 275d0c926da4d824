"""Works out what a resume would run, from its options and the run as it stands."""

import os
from typing import NamedTuple

from msgspec.structs import replace

from plait.app.events import Listener
from plait.app.options import ResumeOptions
from plait.app.prepare import MOST_WARNINGS, accept, load, prepare
from plait.app.skipping import to_skip
from plait.driver.clusters import require_fit
from plait.driver.sandboxing import require_sandbox
from plait.driver.staging import Snapshot
from plait.driver.starting import file_hash, limits_of, require_repository
from plait.engine import records as r
from plait.engine.items import why_dropped
from plait.engine.nodes import NodeState, Phase
from plait.engine.reopening import next_leg
from plait.engine.state import RunState
from plait.errors import PlaitError
from plait.graph.model import Graph
from plait.invocation import command
from plait.planner.plans import check_timeout, with_check
from plait.runs.catalog import Run
from plait.settings import Settings
from plait.text import did_you_mean, listed


class NextLeg(NamedTuple):
    start: r.LegStarted
    snapshot: Snapshot  # The skills of a graph that was read again.


def plan_leg(run: Run, options: ResumeOptions, settings: Settings, listener: Listener) -> NextLeg:
    """Nothing is written. With a new definition, the state moves on to it."""
    state = run.state
    cwd = state.created.cwd or os.getcwd()
    if not os.path.isdir(cwd) and not state.is_rehearsal:
        raise PlaitError(f"run {state.id} works in {cwd}, which is gone; put it back to resume")
    for node_id in options.rerun:
        require_node(state, node_id)

    definition, snapshot = _with_check_again(state, options), Snapshot()
    source = os.path.join(cwd, state.definition.path)
    if options.reload:
        definition, snapshot = _reloaded(state, source, cwd, options, listener)
    elif (found := file_hash(source)) and state.definition.sha256 not in ("", found):
        hint = "the change is ignored" if _is_from_auto(state) else "--reload would use the change"
        listener.warn(f"{source} has changed since the run began; {hint}")

    flags = state.flags | options.remembered()
    flags |= {} if state.is_rehearsal else options.cluster_flags(settings, state.flags)
    graph = Graph(definition.graph) if definition else state.graph
    flags |= {"sandbox": True} if settings.sandbox else {}
    require_fit(state.created, graph, flags)
    require_sandbox(graph.data, state.created, flags)
    if state.running and state.flags.get("temporal") and not flags["temporal"]:
        raise PlaitError(
            f"workers may still be at work on {listed(state.running, 3)}; "
            f"end that first with: {command('stop', state.id)}"
        )
    start = next_leg(
        state,
        limits_of(graph, flags, settings, options.waiting),
        retry_failed=options.retry_failed or options.reload,
        final=_findings(run) if options.retry_failed else (),
        rerun=options.rerun,
        skip=to_skip(state, options.skip),
        definition=definition,
    )
    start.flags = flags
    return NextLeg(start, snapshot)


def _findings(run: Run) -> set[str]:
    """In a trial, an attempt's first verdict stands."""
    if not run.state.graph.is_trial:
        return set()
    from plait.trials.outcomes import with_verdicts

    return with_verdicts(run)


def require_node(state: RunState, node_id: str) -> None:
    if node_id not in state.nodes or state.nodes[node_id].is_retired:
        known = [node.id for node in state.in_order()]
        hint = did_you_mean(node_id, known, f"it has {listed(known)}")
        raise PlaitError(f"run {state.id} has no node '{node_id}'; {hint}")


def nodes_by_fate(state: RunState, start: r.LegStarted) -> dict[str, list[str]]:
    reset = {
        n.id for top in [*start.retried, *start.restarted] for n in state.nodes[top].with_members()
    }
    items = tuple(f"{group}/{number}/" for group, number in start.skipped_items)
    nodes = [node for node in state.in_order() if not (node.is_retired or node.id in start.skipped)]
    nodes = [node for node in nodes if not f"{node.id}/".startswith(items)]
    reopened = reset.union(start.continued)
    blocked = _still_blocked([node for node in nodes if node.id not in reopened])
    nodes = [node for node in nodes if node.id not in blocked]
    return {
        "keep": [n.id for n in nodes if n.phase is Phase.PASSED and n.id not in reopened],
        "rerun": [n.id for n in nodes if n.id in reopened and (n.attempts or n.verdict)],
        "run": [n.id for n in nodes if not (n.verdict or (n.id in reopened and n.attempts))],
    }


def _still_blocked(untouched: list[NodeState]) -> set[str]:
    """The nodes that cannot run, since a failure before them stays as it is."""
    queue = [node for node in untouched if node.phase in (Phase.FAILED, Phase.BLOCKED)]
    found = {node.id for node in queue}
    for node in queue:
        after = [child for child in node.children if child.node.trigger_rule != "all_done"]
        found.update(m.id for child in after if child.id not in found for m in child.members)
        if node.group and not (node.group.need or why_dropped(node)):
            after.append(node.group)
        queue += (other for other in after if other.id not in found)
        found.update(other.id for other in after)
    return found


def _is_from_auto(state: RunState) -> bool:
    return bool(state.created.goal or (state.created.imported and state.graph.is_planned))


def _reloaded(
    state: RunState, source: str, cwd: str, options: ResumeOptions, listener: Listener
) -> tuple[r.Definition, Snapshot]:
    if _is_from_auto(state) or not os.path.isfile(source):
        raise PlaitError(f"run {state.id} has no graph file of yours to read again")
    inputs = state.definition.inputs | options.inputs
    loaded = load(source, state.created.runtime, inputs, cwd)
    graph = accept(loaded, source, listener, MOST_WARNINGS)
    if graph.is_planned != state.graph.is_planned:
        raise PlaitError(f"'planned' has changed in {source}; start a new run of it")
    definition, snapshot = prepare(graph, state.definition.path, inputs, cwd)
    if state.created.cwd and not state.is_rehearsal:
        require_repository(Graph(definition.graph), cwd, state.created.base_commit)
    return definition, snapshot


def _with_check_again(state: RunState, options: ResumeOptions) -> r.Definition | None:
    """Nothing vouches for the check in a plan that oh-my-graph stored, so that one is not run."""
    given, timeout = options.verify_cmd, check_timeout(options.verify_timeout)
    is_checked = state.graph.is_planned and any(node.check.verify for node in state.graph.nodes)
    if given is None and not options.verify_timeout and not (is_checked and state.created.imported):
        return None
    if not is_checked:
        raise PlaitError("--verify-cmd is for a plan that was started with it")
    if not (given and given.strip()):
        raise PlaitError(f"run {state.id} was planned with --verify-cmd; give that flag again")
    check = r.PlanOptions(verify_cmd=given, verify_timeout=timeout)
    definition = replace(state.definition, graph=with_check(state.definition.graph, check))
    if state.created.imported:
        state.use_definition(definition)  # So that it counts as no change, and reruns nothing.
    return definition
