"""Retells a run that oh-my-graph wrote (schema 2 or 3) as journal records."""

import json
import os
from collections.abc import Iterator
from datetime import datetime
from typing import Any

import msgspec

from plait.engine import records as r
from plait.errors import PlaitError
from plait.graph.model import Graph, Node
from plait.money import UNKNOWN, Cost, Usage, dollars
from plait.runs.folder import RunFolder

Json = dict[str, Any]

_SCHEMAS = (2, 3)
_KEPT = ("goal", "build_evidence")
_NODE_KEYS = (
    *("id", "type", "depends_on", "prompt", "cwd", "allowed_tools", "permission_mode", "agent"),
    *("budget_usd", "timeout", "handoff", "worktree", "success_check", "retry", "feedback"),
)


def read_feed(folder: RunFolder, start: int = 0) -> tuple[list[Json], int]:
    """The whole events after `start`, and where they end. A malformed line is skipped."""
    try:
        with folder.events.open("rb") as file:
            file.seek(start)
            lines = file.read().split(b"\n")[:-1]
    except FileNotFoundError:
        return [], start
    events = []
    for line in lines:
        start += len(line) + 1
        try:
            event = json.loads(line)
        except ValueError:
            continue
        if isinstance(event, dict) and isinstance(event.get("event"), str):
            events.append(event)
    return events, start


def retell(folder: RunFolder) -> list[r.Record]:
    events, feed_bytes = read_feed(folder)
    try:
        if folder.snapshot.exists():
            saved = json.loads(folder.snapshot.read_bytes())
        elif events:
            saved = {"schema": _SCHEMAS[-1], "graph": {}}  # It never got past planning.
        else:
            raise PlaitError(f"{folder.path} holds no run")
        if saved["schema"] not in _SCHEMAS:
            raise PlaitError(
                f"run {folder.id} has schema {saved['schema']}, and this Plait reads "
                f"{' and '.join(map(str, _SCHEMAS))}; if it is newer, upgrade Plait"
            )
        told = msgspec.json.encode(list(_records(folder, saved, events)))
        # A round trip checks the type of everything that came from the files.
        records: list[r.Record] = msgspec.json.decode(told, type=list[r.AnyRecord])
    except (ValueError, LookupError, TypeError, AttributeError, msgspec.MsgspecError) as error:
        raise PlaitError(f"{folder.snapshot} is damaged: {error!r}") from None
    created = records[0]
    assert isinstance(created, r.RunCreated)
    kept = {key: saved[key] for key in _KEPT if saved.get(key)}
    created.imported = r.Import(kept, _planning_cost(saved, events), feed_bytes, len(records))
    return records


def _moment(event: Json, otherwise: float) -> float:
    try:
        return datetime.fromisoformat(event["ts"]).timestamp()
    except (KeyError, ValueError, TypeError):
        return otherwise


def _cost(fields: Json, prefix: str = "") -> Cost:
    usage = msgspec.convert(fields.get(f"{prefix}usage") or {}, Usage)
    unknown = bool(fields.get(f"{prefix}cost_unknown"))
    return Cost(dollars(fields.get(f"{prefix}cost_usd") or 0), int(unknown), usage)


def _planning_cost(saved: Json, events: list[Json]) -> Cost:
    return _cost(saved, "planning_") if saved["graph"] else _cost(events[-1] if events else {})


def _graph(saved: Json) -> Json:
    """Only the keys that oh-my-graph acted on. It stored a JSON graph with any others left in."""
    runtime = saved.get("runtime") or "claude"

    def spelled(value: Any) -> str:
        return value if isinstance(value, str) else json.dumps(value)

    def node(entry: Json) -> Json:
        data = {key: entry[key] for key in _NODE_KEYS if entry.get(key)}
        data["id"] = spelled(entry["id"])
        data["depends_on"] = [spelled(parent) for parent in data.get("depends_on", ())]
        return data if data.get("type") == "gate" else data | {"runtime": runtime}

    graph = saved["graph"]
    labels = {key: graph[key] for key in ("inputs", "concurrency", "on_fail") if graph.get(key)}
    nodes = [node(entry) for entry in graph.get("nodes") or () if entry]
    labels |= {"planned": True} if saved.get("tool_policies") else {}
    return {"name": spelled(graph.get("name") or ""), **labels, "nodes": nodes}


def _outfits(saved: Json, graph: Json) -> dict[str, r.Outfit]:
    """A plan keeps the tool limits that it was started with, and every node must have some."""
    if not (policies := saved.get("tool_policies")):
        return {}
    return {
        node["id"]: r.Outfit({k: v for k, v in policies[node["id"]].items() if v is not None})
        for node in graph["nodes"]
    }


def _records(folder: RunFolder, saved: Json, events: list[Json]) -> Iterator[r.Record]:
    modified = os.path.getmtime(folder.snapshot if saved["graph"] else folder.events)
    began, ended = (_moment(events[i], modified) if events else modified for i in (0, -1))
    graph = _graph(saved)
    source = (saved.get("graph_source_path") or "", saved.get("graph_sha256") or "")
    yield r.RunCreated(
        r.FORMAT,
        folder.id,
        r.Definition(graph, *source, saved.get("inputs") or {}, outfits=_outfits(saved, graph)),
        cwd="",
        seed=os.urandom(16).hex(),
        runtime=saved.get("runtime") or "claude",
        continue_on_fail=bool(saved.get("continue_on_fail")),
        at=began,
    )
    yield r.LegStarted(r.Limits(), at=began)
    nodes = Graph(graph).nodes
    known = {node.id for node in nodes}
    if unknown := [parent for node in nodes for parent in node.depends_on if parent not in known]:
        raise LookupError(unknown[0])
    starts = [i for i, event in enumerate(events) if event["event"] == "run_started"]
    leg = events[starts[-1] :] if starts else []
    finish = next((event for event in leg if event["event"] == "run_finished"), None)
    is_open = bool(leg) and not finish
    last_events = {event.get("node_id"): event for event in leg} if is_open else {}
    rounds = {
        node.loop: entry.get("round", 0)
        for node in nodes
        if node.feedback and (entry := (saved.get("nodes") or {}).get(node.id))
    }
    for number, node in enumerate(nodes):
        last = last_events.get(node.id, {})
        for record in _node_records(node, 2 * number + 1, saved, rounds.get(node.loop, 0), last):
            record.at = ended
            yield record
    if not is_open:
        verdicts = [(saved.get("nodes") or {}).get(node.id, {}).get("verdict") for node in nodes]
        passed = bool(verdicts) and all(verdict == "PASS" for verdict in verdicts)
        is_paused = finish["outcome"] == "paused" if finish else bool(_gate(saved).get("paused_at"))
        detail = finish.get("detail", "") if finish else ""
        yield r.LegFinished(
            "paused" if is_paused else "passed" if passed else "failed", detail, at=ended
        )


def _gate(saved: Json) -> Json:
    return saved.get("gate") or {}


def _node_records(
    node: Node, number: int, saved: Json, loop_round: int, last_event: Json
) -> Iterator[r.Record]:
    entry = (saved.get("nodes") or {}).get(node.id) or {}
    verdict, detail = entry.get("verdict"), entry.get("detail", "")
    if entry.get("round", 0) < loop_round:
        verdict = None  # From an earlier round of a loop that was cut off.
    if loop_round:
        yield r.RoundsImported(node.id, loop_round, bool(node.feedback) and verdict != "PASS")
    if node.kind == "gate":
        decision = (_gate(saved).get("decisions") or {}).get(node.id)
        if verdict or decision in ("approve", "reject"):
            yield r.GateDecided(node.id, verdict == "PASS" or decision == "approve")
        elif decision == "pause" or _gate(saved).get("paused_at") == node.id:
            yield r.GateReached(node.id)
    elif entry:
        cost, session_id = _cost(entry), entry.get("session_id") or ""
        yield r.AttemptStarted(node.id, number, "agent", node.runtime, session_id)
        session = r.Session(session_id, cost) if session_id else None
        seconds = entry.get("duration", 0) / 1e9
        yield r.WorkFinished(node.id, "exited", seconds=seconds, cost=cost, session=session)
        if not verdict:
            yield r.RoundsImported(node.id, loop_round, bool(node.feedback))
    if verdict == "PASS":
        yield r.NodePassed(node.id, entry.get("provenance") or _qualifier(node), detail)
    elif verdict:
        cause = "rejected" if node.kind == "gate" else "imported"
        yield r.NodeFailed(node.id, cause, detail, bool(entry.get("judged")))
    elif node.kind == "agent" and last_event.get("session_id") and "verdict" not in last_event:
        yield r.AttemptStarted(node.id, number + 1, "agent", node.runtime, last_event["session_id"])
        yield r.WorkFinished(node.id, "lost", cost=UNKNOWN)
        yield r.RoundsImported(node.id, loop_round, bool(node.feedback and loop_round))


def _qualifier(node: Node) -> str:
    if node.kind == "gate":
        return "approved"
    if node.check.verify:
        return "verified"
    return "self-reported" if node.check.result_matches else "exit-only"
