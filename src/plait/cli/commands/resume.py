import os
from argparse import SUPPRESS, Namespace

from msgspec.structs import replace

from plait.capabilities import (
    CAPABILITIES,
)
from plait.cli.arguments import Parser
from plait.cli.definitions import prepare
from plait.cli.graphs import accept, add_inputs, load
from plait.cli.leg_flags import add_cluster_flags, add_leg_flags, cluster_flags, leg_flags
from plait.cli.legs import EXIT_CODES, report, run_to_end
from plait.cli.output import command, err, out, out_json
from plait.cli.pursuing import go_on
from plait.cli.reports import details
from plait.cli.viewing import open_view
from plait.driver import gates
from plait.driver.clusters import require_fit
from plait.driver.delivery import deliver
from plait.driver.starting import file_hash, limits_of, require_repository, take_over
from plait.engine import records as r
from plait.engine.nodes import Phase
from plait.engine.reopening import next_leg
from plait.engine.state import RunState, fold
from plait.errors import EXIT_DONE, PlaitError
from plait.graph.model import Graph
from plait.planner.goals import is_unfinished
from plait.planner.plans import check_timeout, with_check
from plait.runs.catalog import Run, announce, find_run, read_run, status_of, trusted_records
from plait.runs.inbox import Decision, Inbox, Message, NewLimits
from plait.runs.lock import try_lock
from plait.runs.writer import RunWriter
from plait.settings import Settings, load_settings
from plait.text import did_you_mean, listed

EXAMPLES = """
plait resume last
plait resume last --approve ship --note "Looks right"
plait resume last --retry-failed
plait resume last --from review
plait resume last --reload --dry-run
"""


def configure(parser: Parser) -> None:
    add = parser.add_argument
    parser.run_id()
    what = parser.add_mutually_exclusive_group().add_argument
    what("--approve", metavar="GATE", action="append", help="pass a waiting gate")
    what("--reject", metavar="GATE", action="append", help="fail it, or send it back")
    what("--retry-failed", action="store_true", help="run failed nodes again")
    add("--note", metavar="TEXT", help="with a decision; it becomes the gate's artifact")
    add("--from", metavar="NODE", dest="rerun", action="append", default=[], help="rerun from here")
    parser.switch("--reload", help="read the graph again, and rerun what changed or failed")
    add_inputs(parser)
    parser.switch("--dry-run", help="only print what would run")
    add_leg_flags(parser)
    add_cluster_flags(parser)
    add("--runtime", choices=CAPABILITIES, help="must be the run's own")
    add("--verify-cmd", metavar="COMMAND", help="a plan's check; oh-my-graph's runs need it again")
    add("--verify-timeout", metavar="DURATION", help="for that check; 10m at most")
    parser.switch("--no-skill-activation", help=SUPPRESS)
    # Which asking of the gate a page showed, so that its decision cannot pass later work.
    add("--times-asked", type=int, help=SUPPRESS)


def execute(arguments: Namespace) -> int:
    _check_flags(arguments)
    folder, settings = find_run(arguments.run), load_settings()
    state = read_run(folder).state
    if arguments.runtime not in (None, state.created.runtime):
        raise PlaitError(f"run {folder.id} is a {state.created.runtime} run; leave --runtime out")
    decisions = [
        gates.decision(state, gate, bool(arguments.approve), arguments.note or "")
        for gate in arguments.approve or arguments.reject or ()
    ]
    if any(arguments.times_asked not in (None, made.times_asked) for made in decisions):
        raise PlaitError("the gate has asked again since then; look at the new work first")
    if arguments.dry_run:
        _plan(state, arguments, settings)
        return EXIT_DONE
    lock = try_lock(folder.lock) or deliver(folder, _for_leg(state, decisions, arguments, settings))
    if not lock:
        if arguments.json:
            out_json(details(read_run(folder)))
        else:
            out(f"The running leg has taken that in. To follow it: {command('watch', folder.id)}")
        return EXIT_DONE

    Inbox(folder.id).clear()
    records, length = trusted_records(folder)
    state = fold(records)
    _require_open(state, decisions)
    start = _plan(state, arguments, settings)
    if state.finished and _has_nothing_to_do(state, start):
        run = Run(folder, state, status_of(state.finished))
        err(f"Run {folder.id} has nothing left to do.")
        if state.created.goal:
            with lock:
                return go_on(run, settings, arguments.wait, arguments.json)
        report(run, arguments.json)
        return EXIT_CODES[run.status]
    writer = RunWriter(folder, records, length or take_over(folder, records, os.getcwd()))
    if start.definition:
        writer.state.use_definition(start.definition)
    open_view(folder.id, arguments)
    announce(folder)
    return run_to_end(
        writer,
        lock,
        start,
        settings,
        messages=decisions,
        detached=arguments.detach,
        as_json=arguments.json,
    )


def _has_nothing_to_do(state: RunState, start: r.LegStarted) -> bool:
    is_reopened = start.continued or start.retried or start.restarted or start.definition
    is_settled = all(node.is_settled for node in state.in_order() if not node.is_retired)
    return is_settled and not is_reopened and not is_unfinished(state)


def _check_flags(arguments: Namespace) -> None:
    is_deciding = arguments.approve or arguments.reject
    if arguments.note is not None and not is_deciding:
        raise PlaitError("--note goes with --approve or --reject")
    if is_deciding and (arguments.rerun or arguments.reload):
        raise PlaitError("a gate cannot be decided while --from or --reload changes what it saw")
    if arguments.inputs and not arguments.reload:
        raise PlaitError("a run keeps its inputs; to change one, add --reload")


def _require_open(state: RunState, decisions: list[Decision]) -> None:
    for decision in decisions:
        gate = state.nodes[decision.gate]
        if not gates.can_decide(gate) or gate.times_asked != decision.times_asked:
            raise PlaitError(f"gate '{gate.id}' was decided meanwhile; see `plait show {state.id}`")


def _for_leg(
    state: RunState, decisions: list[Decision], arguments: Namespace, settings: Settings
) -> list[Message]:
    """What of this command a leg that is already running can take."""
    given = leg_flags(arguments)
    needs_own_leg = arguments.retry_failed or arguments.rerun or arguments.reload
    if arguments.temporal or arguments.git_remote:
        moved = state.flags | cluster_flags(arguments, settings, state.flags)
        needs_own_leg = needs_own_leg or moved != state.flags
    if needs_own_leg or "use_api_key" in given or not (decisions or given) or not state.legs:
        raise PlaitError(f"run {state.id} is running; to follow it: {command('watch', state.id)}")
    flags = state.flags | given
    limits = limits_of(state.graph, flags, settings, state.limits.wait or arguments.wait)
    return [*([NewLimits(limits, flags)] if limits != state.limits else []), *decisions]


def _plan(state: RunState, arguments: Namespace, settings: Settings) -> r.LegStarted:
    cwd = state.created.cwd or os.getcwd()
    if not os.path.isdir(cwd) and not state.is_rehearsal:
        raise PlaitError(f"run {state.id} works in {cwd}, which is gone; put it back to resume")
    for node_id in arguments.rerun:
        if node_id not in state.nodes or state.nodes[node_id].is_retired:
            known = [node.id for node in state.in_order()]
            hint = did_you_mean(node_id, known, f"it has {listed(known)}")
            raise PlaitError(f"run {state.id} has no node '{node_id}'; {hint}")
    definition = _with_check_again(state, arguments)
    source = os.path.join(cwd, state.definition.path)
    if arguments.reload:
        definition = _reloaded(state, source, cwd, arguments)
    elif (found := file_hash(source)) and state.definition.sha256 not in ("", found):
        hint = "the change is ignored" if _is_from_auto(state) else "--reload would use the change"
        err(f"warning: {source} has changed since the run began; {hint}")
    flags = state.flags | leg_flags(arguments)
    flags |= {} if state.is_rehearsal else cluster_flags(arguments, settings, state.flags)
    graph = Graph(definition.graph) if definition else state.graph
    require_fit(state.created, graph, flags)
    if state.running and state.flags.get("temporal") and not flags["temporal"]:
        raise PlaitError(
            f"workers may still be at work on {listed(state.running, 3)}; "
            f"end that first with: {command('stop', state.id)}"
        )
    start = next_leg(
        state,
        limits_of(graph, flags, settings, arguments.wait),
        retry_failed=arguments.retry_failed or arguments.reload,
        rerun=arguments.rerun,
        definition=definition,
    )
    start.flags = flags
    if arguments.reload or arguments.rerun or arguments.dry_run:
        _print_plan(state, start, arguments)
    return start


def _is_from_auto(state: RunState) -> bool:
    return bool(state.created.goal or (state.created.imported and state.graph.is_planned))


def _reloaded(state: RunState, source: str, cwd: str, arguments: Namespace) -> r.Definition:
    if _is_from_auto(state) or not os.path.isfile(source):
        raise PlaitError(f"run {state.id} has no graph file of yours to read again")
    inputs = state.definition.inputs | dict(arguments.inputs)
    graph = accept(load(source, state.created.runtime, inputs, cwd), source, err, 10)
    if graph.is_planned != state.graph.is_planned:
        raise PlaitError(f"'planned' has changed in {source}; start a new run of it")
    definition, snapshot = prepare(graph, state.definition.path, inputs, cwd)
    if state.created.cwd and not state.is_rehearsal:
        require_repository(Graph(definition.graph), cwd, state.created.base_commit)
    if not arguments.dry_run:
        snapshot.keep(state.id)
    return definition


def _with_check_again(state: RunState, arguments: Namespace) -> r.Definition | None:
    """Nothing vouches for the check in a plan that oh-my-graph stored, so that one is not run."""
    given, timeout = arguments.verify_cmd, check_timeout(arguments.verify_timeout)
    is_checked = state.graph.is_planned and any(node.check.verify for node in state.graph.nodes)
    if (
        given is None
        and not arguments.verify_timeout
        and not (is_checked and state.created.imported)
    ):
        return None
    if not is_checked:
        raise PlaitError("--verify-cmd is for a plan that was started with it")
    if not (given or "").strip():
        raise PlaitError(f"run {state.id} was planned with --verify-cmd; give that flag again")
    options = r.PlanOptions(verify_cmd=given, verify_timeout=timeout)
    definition = replace(state.definition, graph=with_check(state.definition.graph, options))
    if state.created.imported:
        state.use_definition(definition)  # So that it counts as no change, and reruns nothing.
    return definition


def _print_plan(state: RunState, start: r.LegStarted, arguments: Namespace) -> None:
    reset = {
        n.id for top in [*start.retried, *start.restarted] for n in state.nodes[top].with_members()
    }
    nodes = [node for node in state.in_order() if not node.is_retired]
    reopened = reset.union(start.continued)
    plan = {
        "keep": [n.id for n in nodes if n.phase is Phase.PASSED and n.id not in reopened],
        "rerun": [n.id for n in nodes if n.id in reopened and (n.attempts or n.verdict)],
        "run": [n.id for n in nodes if not (n.verdict or (n.id in reopened and n.attempts))],
    }
    if arguments.json and arguments.dry_run:
        return out_json(plan)
    show = err if arguments.json or arguments.detach else out
    return show(*(f"Will {what}: {listed(ids, 100)}" for what, ids in plan.items() if ids))
