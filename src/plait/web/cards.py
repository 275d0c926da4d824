"""The routes that give a JSON summary of each run, called a card, in oh-my-graph's format."""

import json
from collections import Counter
from itertools import islice

import msgspec
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from plait.engine.nodes import NodeState, Phase
from plait.errors import PlaitError
from plait.runs.accounts import real
from plait.runs.catalog import Run, newest_runs, read_run
from plait.runs.feed import timestamp
from plait.runs.folder import RunFolder
from plait.web.index import Index
from plait.web.pages import json_answer, number_in
from plait.web.run_api import Json, node_shape, run_shape
from plait.web.site import site_of
from plait.web.streams import event, stream

_POLL_SECONDS = 0.5
_BATCH = 200
_COUNTED = ("passed", "failed", "running")
_STATES = {"PASS": "passed", "FAIL": "failed"}
_NODE_STATES = {Phase.PASSED: "passed", Phase.FAILED: "failed", Phase.WAITING: "gate-paused"}


def _node_state(run: Run, node: NodeState) -> str:
    if node.phase in (Phase.ACTIVE, Phase.FANNED, Phase.OBJECTING):
        return {"RUNNING": "running", "ABANDONED": "abandoned"}.get(run.status, "pending")
    return _NODE_STATES.get(node.phase, "pending")


def _counts(states: list[str]) -> Json:
    found = Counter(state if state in _COUNTED else "pending" for state in states)
    return {"total": len(states), **{name: found[name] for name in (*_COUNTED, "pending")}}


def card(folder: RunFolder) -> Json:
    try:
        run = read_run(folder)
    except PlaitError as error:
        unknown = {"state": "unknown", "cost_usd": 0, "counts": _counts([]), "error": str(error)}
        return {"run_id": folder.id, "available": False, **unknown}
    state, cost = run.state, real(run.state, run.state.cost)
    nodes = [
        node_shape(run, node) | {"state": _node_state(run, node)}
        for node in state.in_order()
        if not node.is_retired
    ]
    optional = {
        "ended_at": state.finished and timestamp(state.finished.at),
        "cost_unknown": bool(cost.unknown),
        "usage": msgspec.to_builtins(cost.usage),
        "nodes": nodes,
    }
    return run_shape(run) | {
        "state": _STATES.get(run.status, run.status.lower()),
        "started_at": timestamp(state.created.at),
        "cost_usd": float(cost.usd),
        "counts": _counts([node["state"] for node in nodes]),
        **{key: value for key, value in optional.items() if value},
    }


def cards(request: Request) -> Response:
    folders, _ = newest_runs(number_in(request, "limit", 0) or None)
    return json_answer([card(folder) for folder in folders])


class _Changes:
    """Yields each run's card once, and again whenever that run has changed."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._told: dict[str, object] = {}
        self._version: object = None
        self._is_ready = False

    def news(self) -> str:
        overview = self._index.overview()
        if overview.version == self._version:
            return ""
        now = {e.id: (e.stamp, e.status) for group in overview.groups.values() for e in group}
        told = []
        for run_id in self._told.keys() - now.keys():
            del self._told[run_id]
            told.append(event(json.dumps({"run_id": run_id}), name="card_removed"))
        changed = [run_id for run_id in now if self._told.get(run_id) != now[run_id]]
        for run_id in islice(changed, _BATCH):
            self._told[run_id] = now[run_id]
            told.append(event(json.dumps(card(self._index.folder(run_id))), name="card"))
        if len(changed) <= _BATCH:
            self._version = overview.version
            if not (self._is_ready or overview.unread):
                self._is_ready = True
                told.append(event("{}", name="cards_ready"))
        return "".join(told)


def card_events(request: Request) -> Response:
    return stream(request, _Changes(site_of(request).index).news, _POLL_SECONDS)


ROUTES = [Route("/api/cards", cards), Route("/api/cards/events", card_events)]
