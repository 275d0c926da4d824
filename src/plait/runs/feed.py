"""oh-my-graph's `events.jsonl` and `state.json`, derived from the journal here and nowhere else."""

from datetime import UTC, datetime
from typing import Any

import msgspec

from plait.capabilities import (
    capabilities_of,
)
from plait.engine import records as r
from plait.engine.nodes import NodeState, Phase
from plait.engine.state import RunState
from plait.money import FREE, Cost
from plait.runs.folder import RunFolder

Json = dict[str, Any]

SCHEMA = 3
_DETAIL_LENGTH = 240


def timestamp(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="microseconds")[:-6] + "Z"


def _without_zeros(fields: Json) -> Json:
    return {key: value for key, value in fields.items() if value}


def _cost_fields(cost: Cost, prefix: str = "") -> Json:
    usage = msgspec.to_builtins(cost.usage)
    fields = {"cost_usd": float(cost.usd), "cost_unknown": bool(cost.unknown), "usage": usage}
    return {prefix + key: value for key, value in fields.items() if value}


def _session(node: NodeState) -> str:
    attempt = node.attempts[-1] if node.attempts else None
    is_named = attempt and (
        attempt.work or capabilities_of(attempt.started.runtime).takes_session_id
    )
    return node.session_id if is_named else ""


class Events:
    """Give it every record, just after the state has applied it."""

    def __init__(self, state: RunState) -> None:
        self._state = state
        # What each node has cost since its last event with a cost, so the events add up.
        self._untold: dict[str, Cost] = {}

    def of(self, record: r.Record) -> list[Json]:
        if not (found := self._fields(record)):
            return []
        head = {"schema": SCHEMA, "ts": timestamp(record.at), "run_id": self._state.id}
        mark = {"rehearsal": self._state.is_rehearsal}
        return [head | _without_zeros(fields | mark) for fields in found]

    def _fields(self, record: r.Record) -> list[Json]:
        if isinstance(record, r.LegStarted | r.LegFinished):
            return [self._leg(record)]
        if not isinstance(record, r.NodeRecord):
            return []
        node = self._state.nodes[record.node]
        match record:
            case r.WorkFinished() if not self._state.is_rehearsal:
                self._untold[node.id] = self._untold.get(node.id, FREE) + record.cost
            case r.AttemptStarted():
                return [self._about(node, "node_retried" if node.retries else "node_started")]
            case r.NodePassed():
                verdict = {"verdict": "PASS", "provenance": record.provenance}
                return [self._about(node, "node_passed") | verdict | self._result(node)]
            case r.NodeFailed():
                return [self._about(node, "node_failed") | {"verdict": "FAIL"} | self._result(node)]
            case r.RoundStarted():
                return [self._round(self._state.nodes[name]) for name in record.declarers]
            case r.GateReached():
                paused = {"event": "gate_paused", "node_id": node.id}
                return [self._about(node, "node_started"), paused]
            case r.GateDecided():
                event = "gate_approved" if record.approved else "gate_rejected"
                return [{"event": event, "node_id": node.id}]
        return []

    def _leg(self, record: r.LegStarted | r.LegFinished) -> Json:
        state = self._state
        planning = _cost_fields(state.planner_cost("plan")) if state.created.goal else {}
        if isinstance(record, r.LegStarted):
            phase = {"phase": "" if state.graph.nodes else "planning"}
            return {"event": "run_started", **phase, **(planning if record.definition else {})}
        ending = {"event": "run_finished", "outcome": record.outcome, "detail": record.detail}
        return ending | (planning if record.outcome == "failed" and not state.nodes else {})

    def _about(self, node: NodeState, event: str) -> Json:
        where = {"session_id": _session(node), "retries": node.retries, "round": node.round}
        return {"event": event, "node_id": node.id, **where}

    def _result(self, node: NodeState) -> Json:
        cost = _cost_fields(self._untold.pop(node.id, FREE))
        return {"detail": node.detail[-_DETAIL_LENGTH:], **cost}

    def _round(self, node: NodeState) -> Json:
        most = node.node.feedback.max if node.node.feedback else 0
        detail = f"feedback round {node.rounds_used}/{most}: back to {node.node.loop}"
        event = {"event": "node_retried", "node_id": node.id, "round": node.round}
        return event | self._result(node) | {"detail": detail}


def snapshot(state: RunState, folder: RunFolder) -> Json:
    created, definition = state.created, state.definition
    nodes = [node for node in state.nodes.values() if not node.is_retired]
    decisions = dict.fromkeys(state.waiting_gates, "pause")
    for node in nodes:
        if node.decision:
            decisions[node.id] = "approve" if node.decision.approved else "reject"
    gate = {"paused_at": next(iter(state.waiting_gates), ""), "decisions": decisions}
    optional = {
        "graph_source_path": definition.path,
        "graph_sha256": definition.sha256,
        "inputs": state.inputs,
        "continue_on_fail": created.continue_on_fail,
        "rehearsal": state.is_rehearsal,
        "tool_policies": {i: o.ceiling for i, o in definition.outfits.items() if o.ceiling},
        **(_goal(state.id, created.goal) if created.goal else {}),
        "nodes": {
            node.id: _node_record(state, node, folder)
            for node in nodes
            if node.phase in (Phase.PASSED, Phase.FAILED) or (node.rounds_used and not node.verdict)
        },
    }
    return {
        "schema": SCHEMA,
        "run_id": state.id,
        "runtime": created.runtime,
        "graph": _graph(state),
        **(created.imported.snapshot if created.imported else {}),
        **_cost_fields(state.planner_cost("plan"), "planning_"),
        **_without_zeros(optional),
        "gate": _without_zeros(gate),
    }


def _goal(run_id: str, goal: r.Goal) -> Json:
    cycles = {
        "text": goal.text,
        "cycle": len(goal.earlier) + 1,
        "max_cycles": goal.max_cycles,
        "first_run_id": goal.earlier[0].run_id if goal.earlier else run_id,
    }
    return {"goal": cycles if goal.max_cycles > 1 else None, "build_evidence": goal.build_evidence}


def _graph(state: RunState) -> Json:
    graph = state.graph
    filled = {"type": "claude-run", "handoff": "artifact"}
    return {
        "on_fail": "halt",
        **graph.data,
        "name": f"{graph.name} (rehearsal)".strip() if state.is_rehearsal else graph.name,
        "inputs": list(graph.inputs),
        "nodes": [filled | node.data for node in graph.nodes],
    }


def _node_record(state: RunState, node: NodeState, folder: RunFolder) -> Json:
    has_artifact = node.phase is Phase.PASSED and node.node.kind != "gate"
    optional = {
        "budget_usd": node.node.budget_usd,
        "detail": node.detail[-_DETAIL_LENGTH:],
        "round": node.round,
        "judged": node.judged and node.phase is Phase.FAILED,
        "provenance": node.provenance,
    }
    return {
        "verdict": node.verdict or "",
        "session_id": _session(node),
        "cost_usd": 0,
        **_cost_fields(FREE if state.is_rehearsal else node.cost),
        "duration": round(node.seconds * 1e9),
        "artifact_path": folder.artifact_path(node.id) if has_artifact else "",
        **_without_zeros(optional),
    }
