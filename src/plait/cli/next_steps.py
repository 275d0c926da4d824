"""What a run leaves for a person: gates to decide, lanes to look at, and the next command."""

from collections.abc import Iterator

from plait.app.reports import describe_hold, higher_bounds
from plait.app.tasks import STOCK_ANSWER, left_out, skippable, tasks_of
from plait.cli.ledger import verdict_text
from plait.cli.output import indented
from plait.driver.clusters import changes_outside_lanes
from plait.driver.gates import Tree, brief, open_gates
from plait.engine.decide import bound_reached
from plait.engine.nodes import NodeState, Phase
from plait.engine.records import HoldPlaced
from plait.engine.reopening import is_retriable
from plait.engine.state import RunState
from plait.invocation import command
from plait.runs import proof_report
from plait.runs.catalog import Run
from plait.runs.folder import RunFolder
from plait.runtimes import RUNTIMES
from plait.text import listed, one_line

_MOST = 10


def next_steps(run: Run) -> Iterator[str]:
    state = run.state
    if not open_gates(state) or run.status == "ABANDONED":  # A gate's briefing has them.
        yield from proof_report.run_lines(state)
    yield from _trial(run) if state.graph.is_trial else _lanes(state, run.folder)
    if places := changes_outside_lanes(state, run.folder):
        yield f"What nodes without a lane changed is {listed(places, 5)}"
    yield from _left_out(state)
    if run.status == "ABANDONED":
        yield from _offer("Its driver is gone. To go on, without repeating finished work:", state)
        yield from ("Or, to end it:", f"  {command('stop', state.id)}")
        return
    yield from gate_briefings(state, run.folder)
    if run.status == "PAUSED":
        for hold in state.holds.values():
            yield from _hold(state, hold)
        if state.finished and state.finished.detail and bound_reached(state):
            yield from raising_bounds(state)
        elif not state.limits.concurrency or not (
            state.holds or state.waiting_gates or state.questions
        ):
            why = f": {state.finished.detail}" if state.finished and state.finished.detail else ""
            yield from _offer(f"Paused{why}. To go on:", state)
    if (rejected := run.folder.path / "rejected.json").exists() and not state.nodes:
        yield f"The refused plan is kept in {rejected}"
    elif run.status == "FAIL" and state.created.goal and not state.nodes:
        yield from _offer("No plan was made. To try again:", state)
    elif run.status in ("FAIL", "PAUSED"):
        yield from _after_failure(run)
    elif run.status == "PASS" and any(lane.kept_branch for lane in state.lanes.values()):
        lead = "To read the result, and to bring it into your checkout:"
        yield from (lead, *(f"  {command(verb, state.id)}" for verb in ("report", "apply")))


def _left_out(state: RunState) -> Iterator[str]:
    gaps = [gap for gap in left_out(state) if gap["reason"] != "not_needed"]
    for gap in gaps[:_MOST]:
        text = f' "{one_line(gap["text"], 80)}"' if gap["text"] else ""
        yield f"Left out: {gap['id']}{text}: {one_line(gap['detail'], 160)}".removesuffix(": ")
    if gaps[_MOST:]:
        yield f"Also left out: {listed((gap['id'] for gap in gaps[_MOST:]), 50)}"


def _trial(run: Run) -> list[str]:
    from plait.cli.trial_report import describe_trial
    from plait.trials.design import design_of
    from plait.trials.results import result_of

    state, lines = run.state, ["", *describe_trial(result_of(run))]
    if left := [name for name in state.lanes if run.folder.lane(name).exists()]:
        lines += ["", f"Worktrees still in {run.folder.worktrees}: {listed(left, 3)}"]
    diffs = (state.nodes.get(slot.diff_node) for slot in design_of(state).slots())
    cut_off = [node.id for node in diffs if node and node.cause == "outcome_unknown"]
    if cut_off and run.status == "FAIL" and not state.is_stopping:
        flags = (word for node_id in cut_off for word in ("--from", node_id))
        lines += _offer("To clear away the worktrees that an interruption left:", state, *flags)
    return lines


def _offer(reason: str, state: RunState, *flags: str) -> list[str]:
    return ["", reason, f"  {command('resume', state.id, *flags)}"]


def _hold(state: RunState, hold: HoldPlaced) -> Iterator[str]:
    paused = f"Paused: {describe_hold(hold)}."
    if hold.reason == "logged_out":
        yield from _offer(
            f"{paused} Log in with `{RUNTIMES[hold.runtime].login_hint}`, then:", state
        )
    elif hold.until:
        yield from _offer(f"{paused} To go on then:", state)
        yield from _offer("Or, to wait for it and go on unattended:", state, "--wait")[1:]
    elif hold.reason == "reserve":
        yield from _offer(f"{paused} To go on anyway:", state, "--reserve", "0")
    elif hold.reason == "billing":
        yield from _offer(f"{paused} Waiting will not help. Once the account can pay:", state)
    else:
        yield from _offer(f"{paused} To try again:", state)
    if hold.reason == "extra_usage":
        yield from _offer("Or, to pay for extra usage:", state, "--allow-extra-usage")[1:]


def raising_bounds(state: RunState) -> list[str]:
    flags = higher_bounds(state)
    return flags and _offer(f"No agent can start: {bound_reached(state)}. To go on:", state, *flags)


def _after_failure(run: Run) -> Iterator[str]:
    state = run.state
    failed = [node for node in state.in_order() if node.phase is Phase.FAILED]
    broken = list(filter(is_retriable, failed))
    if broken and not state.graph.is_trial:  # A trial's failures are its findings.
        names = listed((node.id for node in broken), 5)
        if tried := next((node for node in broken if node.attempts), None):
            yield from (
                "",
                f"Failed: {names}. To see why:",
                f"  {command('logs', state.id, tried.id)}",
            )
        else:
            yield from ("", f"Failed: {names}.")
        if items := skippable([task for task in tasks_of(state) if task.outcome == "failed"]):
            flags = (word for item in items for word in ("--skip", item))
            yield from _offer("To go on without what failed:", state, *flags)[1:]
        yield from _offer("To try again, keeping all that passed:", state, "--retry-failed")[1:]
    elif state.finished and state.finished.detail == "stopped":
        yield from _offer("Stopped. To go on, keeping all that is done:", state)
    for gate in [node for node in failed if node.cause == "rejected"][:_MOST]:
        yield from _offer(f"Gate {gate.id} was rejected. To ask again:", state, "--from", gate.id)


def _lanes(state: RunState, folder: RunFolder) -> Iterator[str]:
    in_use = [name for name, lane in state.lanes.items() if lane.exists and not lane.kept_because]
    if len(in_use) == 1:
        yield f"Lane {in_use[0]} is at {folder.lane(in_use[0])}"
    elif in_use:
        yield f"Lanes {listed(in_use)} are in {folder.worktrees}"
    for name, lane in state.lanes.items():
        yield from (
            f"Lane {name} began anew; its earlier work is {where}" for where in lane.set_aside
        )
        if lane.kept_because:
            yield f"Lane {name} is kept at {folder.lane(name)}: {lane.kept_because}"
        elif lane.kept_branch:
            yield f"Lane {name} left its commits on branch {lane.kept_branch}"


def gate_briefings(state: RunState, folder: RunFolder) -> Iterator[str]:
    for node in list(state.questions.values())[:_MOST]:
        yield from ("", f"{node.id} has stopped to ask you.", *indented(node.question, "  > "))
        words = ("--answer", node.id, "--note", STOCK_ANSWER)
        yield from _offer("To answer, with your own words as the note:", state, *words)[1:]
    gates = open_gates(state)
    for gate in gates[:_MOST]:
        yield from _gate(state, folder, gate)
    if gates[_MOST:]:
        yield from ("", f"Also waiting: {listed((gate.id for gate in gates[_MOST:]), 50)}")
    if gates or state.questions:
        yield f"Or, in a browser: {command('serve', state.id)}"


def _gate(state: RunState, folder: RunFolder, gate: NodeState) -> Iterator[str]:
    briefing = brief(state, folder, gate)
    yield from ("", f"Gate {gate.id} is waiting for you.", *indented(briefing.prompt, "  > "))
    yield from (f"  {line}" for line in proof_report.run_lines(state))
    for parent, result in briefing.parents[:_MOST]:
        yield from (f"  {parent.id}: {verdict_text(parent)}", *indented(result, "    | "))
    for tree in briefing.trees:
        yield from _tree(tree)
    feedback = gate.node.feedback
    goes_back = feedback and gate.rounds_used < feedback.max
    reject = (
        f"sends your note back to {gate.node.loop}" if goes_back else "fails what depends on it"
    )
    yield f"To decide, with --note TEXT if you like (a rejection {reject}):"
    yield from (
        f"  {command('resume', state.id, flag, gate.id)}" for flag in ("--approve", "--reject")
    )


def _tree(tree: Tree) -> Iterator[str]:
    name = f"lane {tree.lane}" if tree.lane else tree.path
    is_changed = tree.diff or tree.untracked
    if tree.lane or is_changed:
        yield f"  {name}: " + ("changes since the run began" if is_changed else "no changes")
        yield from indented(tree.diff, "   ")
    if tree.untracked:
        yield f"    untracked: {listed(tree.untracked, 8)}"
    if paths := tree.committed_otherwise:
        yield f"  Warning: the commits in {name} hold another version of {listed(paths, 8)}."
    if tree.changed_since_check:
        yield f"  Warning: {name} has changed since its last check ({tree.checked_by})."
    elif tree.checked_by:
        yield f"    These are the files that {tree.checked_by} checked."
    elif is_changed:
        yield "    No check is known to have seen these files."
