"""The summary of a run, which both the dashboard and the top of the run's page show."""

import os
from collections import Counter
from typing import NamedTuple

from plait.app.tasks import left_out
from plait.driver.gates import open_gates
from plait.engine.decide import bound_reached
from plait.engine.holds import scope
from plait.engine.nodes import NodeState, Phase
from plait.engine.proofs import doubted
from plait.engine.records import HoldPlaced
from plait.engine.state import RunState
from plait.money import Cost
from plait.runs.accounts import real
from plait.runs.catalog import Run
from plait.runtimes import RUNTIMES
from plait.text import counted, listed
from plait.web.needs import failures
from plait.web.words import QUALIFIERS, Look, node_look, question_of, run_look


class RunSummary(NamedTuple):
    name: str
    subject: str  # Its goal, or else its inputs.
    project: str
    look: Look
    cost: Cost  # Of the calls that have ended.
    nodes: list[NodeState]  # Without the fan-outs that their items stand for.
    done: int
    tally: list[tuple[Look, int]]
    failed: list[NodeState]
    reason: str  # What it is doing, or why it is not.
    until: float | None  # When a usage limit ends.


def summary_of(run: Run) -> RunSummary:
    state = run.state
    nodes = [node for node in state.in_order() if not (node.is_retired or node.members)]
    failed = failures(state)
    goal, labels = state.created.goal, [*QUALIFIERS]
    tally = sorted(
        Counter(node_look(run, node) for node in nodes).items(),
        key=lambda pair: labels.index(pair[0].label) if pair[0].label in labels else len(labels),
    )
    inputs = state.definition.inputs
    named = " · ".join(f"{name}: {value[:300]}" for name, value in inputs.items())
    return RunSummary(
        name=state.graph.name or os.path.basename(state.definition.path) or "Unnamed run",
        subject=goal.text if goal else named,
        project=os.path.basename(state.created.cwd),
        look=run_look(run),
        cost=real(state, state.booked if run.status in ("RUNNING", "PLANNING") else state.cost),
        nodes=nodes,
        done=sum(node.phase in (Phase.PASSED, Phase.SKIPPED) for node in nodes),
        tally=tally,
        failed=failed,
        reason=_reason(run, failed),
        until=max((hold.until for hold in state.holds.values() if hold.until), default=None),
    )


def _reason(run: Run, failed: list[NodeState]) -> str:
    state = run.state
    if run.status == "ABANDONED":
        return "Its driver is gone. A resume repeats no finished work."
    gaps = [gap["id"] for gap in left_out(state) if gap["reason"] != "not_needed"]
    without = [f"Left out: {listed(gaps, 5)}."] * bool(gaps)
    if run.status == "PASS":
        doubts = [f"Doubt about {node.id}: {doubt.detail}" for node, doubt in doubted(state)]
        return " ".join(doubts[:1] + without)
    gates = [gate.id for gate in open_gates(state)]
    reasons = [f"Gate {listed(gates)} waits for your decision."] * bool(gates)
    if gates[1:]:
        reasons = [f"{counted(len(gates), 'gate')} wait for you: {listed(gates, 3)}."]
    if run.status == "FAIL":
        return " ".join([*reasons, _why_failed(state, failed)])
    reasons += map(_hold, state.holds.values())
    if not state.running and (bound := bound_reached(state)):
        reasons.append(f"No agent can start: {bound}.")
    reasons[:0] = [f"{n.id} asks: {question_of(n)}" for n in state.questions.values()][:1]
    reasons += without if reasons else []
    if reasons or state.finished:
        return " ".join(reasons) or (state.finished.detail if state.finished else "")
    if state.open_planner_call:
        return "Assessing the result." if state.nodes else "Making a plan."
    return f"Working on {listed(state.running, 3)}" if state.running else ""


def _why_failed(state: RunState, failed: list[NodeState]) -> str:
    if failed:
        return f"{failed[0].id}: {failed[0].detail}"
    detail = state.finished.detail if state.finished else ""
    return "It was stopped. A resume keeps all that is done." if state.is_stopping else detail


def _hold(hold: HoldPlaced) -> str:
    if hold.reason == "logged_out":
        return f"{hold.runtime} is not logged in; run `{RUNTIMES[hold.runtime].login_hint}`."
    return f"{scope(hold)}: {hold.message.removesuffix('.')}."
