"""Taking a run up again, and deciding its gates."""

import os
from contextlib import ExitStack

from plait.app.environment import Differs, Restored, restore
from plait.app.events import Listener
from plait.app.execute import OpenRun, lacks_next_cycle, open_next_cycle, run_to_end
from plait.app.options import ResumeOptions
from plait.app.reopening import nodes_by_fate, plan_leg
from plait.app.results import Result
from plait.app.skipping import is_among, to_skip
from plait.driver import gates
from plait.driver.delivery import deliver
from plait.driver.starting import limits_of, take_over, waiting_of
from plait.engine import records as r
from plait.engine.state import RunState, fold
from plait.errors import PlaitError
from plait.invocation import command
from plait.planner.goals import is_unfinished
from plait.process.environment import api_keys
from plait.runs.catalog import Run, announce, read_run, status_of, trusted_records
from plait.runs.folder import RunFolder
from plait.runs.inbox import Answer, Decision, Inbox, Message, NewLimits
from plait.runs.lock import try_lock
from plait.runs.writer import RunWriter
from plait.settings import Settings, load_settings
from plait.text import listed, well_formed
from plait.variables import current_environment, using_environment


def preview_resume(
    folder: RunFolder, options: ResumeOptions, listener: Listener
) -> dict[str, list[str]]:
    """The nodes that a resume would `keep`, `rerun` and `run`."""
    _, state, _ = run = read_run(folder)
    _decisions(state, folder, options)
    with using_environment(_environment(state, options, listener).variables):
        return nodes_by_fate(state, plan_leg(run, options, load_settings(), listener).start)


def resume_run(folder: RunFolder, options: ResumeOptions, listener: Listener) -> Result:
    settings, state = load_settings(), read_run(folder).state
    decisions = _decisions(state, folder, options)
    lock = try_lock(folder.lock) or deliver(folder, _for_leg(state, decisions, options, settings))
    if not lock:
        return Result(read_run(folder), "delivered")

    with ExitStack() as held:
        held.enter_context(lock)
        Inbox(folder.id).clear()
        records, length = trusted_records(folder)
        state = fold(records)
        _require_open(state, decisions)
        # A graph that is read again must find the run's own skills.
        restored = _environment(state, options, listener) if options.reload else None
        with using_environment(restored.variables if restored else current_environment()):
            start, snapshot = plan_leg(Run(folder, state, "RUNNING"), options, settings, listener)
        if options.reload or options.rerun:
            listener.reopening(nodes_by_fate(state, start))

        ended = _ended(folder, state, start)
        if ended and not lacks_next_cycle(ended):
            return Result(ended, "idle")
        variables, _, start.environment = restored or _environment(state, options, listener)
        if ended:
            listener.cycle_ended(ended)
            opened = open_next_cycle(ended, settings, start)
        else:
            snapshot.keep(state.id)
            writer = RunWriter(folder, records, length or take_over(folder, records, os.getcwd()))
            if start.definition:
                writer.state.use_definition(start.definition)
            announce(folder)
            opened = OpenRun(writer, lock, start)
            held.pop_all()
    with using_environment(variables):
        return run_to_end(opened, settings, listener, messages=decisions, detach=options.detach)


def _decisions(
    state: RunState, folder: RunFolder, options: ResumeOptions
) -> list[Decision | Answer]:
    if options.runtime not in (None, state.created.runtime):
        raise PlaitError(f"run {state.id} is a {state.created.runtime} run; leave --runtime out")
    decisions: list[Decision | Answer] = [
        gates.decision(state, gate, bool(options.approve), options.note or "", options.trees)
        for gate in options.approve or options.reject
    ]
    decisions += [_answer(state, options.answer, options.note or "")] if options.answer else []
    if options.skip:
        gates.require_person(state, "only a person can give work up, so --skip cannot be used")
        if options.answer and is_among(options.answer, to_skip(state, options.skip)):
            raise PlaitError(f"{options.answer} cannot be both answered and given up")
    if any(options.times_asked not in (None, made.times_asked) for made in decisions):
        asker = options.answer or "the gate"
        raise PlaitError(f"{asker} has asked again since then; look at the new work first")
    for made in decisions:
        if isinstance(made, Decision) and made.trees is not None:
            gates.require_shown(made, gates.trees_now(state, folder, state.nodes[made.gate]))
    return decisions


def _answer(state: RunState, node_id: str, note: str) -> Answer:
    gates.require_person(state, "a question is for a person, and cannot be answered")
    if not (node := state.questions.get(node_id)):
        hint = f"asking: {listed(state.questions)}" if state.questions else "no node is asking"
        raise PlaitError(f"'{node_id}' has no open question in run {state.id}; {hint}")
    return Answer(node_id, well_formed(note), node.times_asked)


def _require_open(state: RunState, decisions: list[Decision | Answer]) -> None:
    for decision in decisions:
        if isinstance(decision, Answer):
            if _answer(state, decision.node, decision.note) != decision:
                raise PlaitError(f"'{decision.node}' has asked something else meanwhile")
            continue
        gate = state.nodes[decision.gate]
        if not gates.can_decide(gate) or gate.times_asked != decision.times_asked:
            raise PlaitError(f"gate '{gate.id}' was decided meanwhile; see `plait show {state.id}`")


def _for_leg(
    state: RunState, decisions: list[Decision | Answer], options: ResumeOptions, settings: Settings
) -> list[Message]:
    """What of this request a leg that is already running can take."""
    given = options.remembered()
    needs_own_leg = options.reopens_work or options.use_api_key or bool(options.take_env)
    needs_own_leg |= options.sandbox and not state.flags.get("sandbox")
    if options.temporal or options.git_remote:
        needs_own_leg |= state.flags | options.cluster_flags(settings, state.flags) != state.flags
    if needs_own_leg or not (decisions or given) or not state.legs:
        raise PlaitError(f"run {state.id} is running; to follow it: {command('watch', state.id)}")
    flags = state.flags | given
    limits = limits_of(state.graph, flags, settings, options.waiting or waiting_of(state.limits))
    return [*([NewLimits(limits, flags)] if limits != state.limits else []), *decisions]


def _ended(folder: RunFolder, state: RunState, start: r.LegStarted) -> Run | None:
    """The run, if a new leg would have nothing to do in it."""
    is_reopened = start.continued or start.retried or start.restarted or start.definition
    is_reopened = is_reopened or start.skipped
    is_settled = all(node.is_settled for node in state.in_order() if not node.is_retired)
    if state.finished and is_settled and not is_reopened and not is_unfinished(state):
        return Run(folder, state, status_of(state.finished))
    return None


def _environment(state: RunState, options: ResumeOptions, listener: Listener) -> Restored:
    try:
        restored = restore(
            state.created,
            state.environment,
            current_environment(),
            taken=[
                *options.take_env,
                *(api_keys(state.graph.runtimes) if options.use_api_key else ()),
            ],
            keeps_keys=bool(state.flags.get("use_api_key")),
            takes_new=options.reopens_work and not options.is_from_server,
        )
    except Differs as error:
        flags = (word for name in error.names for word in ("--take-env", name))
        raise PlaitError(
            f"{error}. Or, to go on with this one's:\n  "
            + command("resume", state.id, *options.as_flags(), *flags)
        ) from None
    for note in restored.notes:
        listener.note(note)
    return restored
