"""The routes through which scripts read one run. The answers are in oh-my-graph's format."""

import json
from pathlib import Path
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import Route

from plait.engine.nodes import NodeState, Phase
from plait.errors import PlaitError
from plait.runs.catalog import Run
from plait.runs.feed import SCHEMA
from plait.runs.folder import RunFolder
from plait.text import MIB, encode
from plait.web import evidence
from plait.web.pages import json_answer, number_in
from plait.web.site import folder_of, node_of, run_of
from plait.web.streams import event, stream

Json = dict[str, Any]

_POLL_SECONDS = 0.2
_ENTRIES, _ENTRY_LENGTH = 30, 400


def node_shape(run: Run, node: NodeState) -> Json:
    parents = [parent.id for parent in run.state.parents(node)]
    kind = "gate" if node.node.kind == "gate" else "claude-run"
    return {"id": node.id, "type": kind} | ({"depends_on": parents} if parents else {})


def run_shape(run: Run) -> Json:
    """The keys that a graph and a card share."""
    state, goal = run.state, run.state.created.goal
    optional = {
        "name": state.graph.name,
        "goal": goal
        and {
            "text": goal.text,
            "cycle": len(goal.earlier) + 1,
            "max_cycles": goal.max_cycles,
            "first_run_id": goal.earlier[0].run_id if goal.earlier else state.id,
        },
        "hint": run.status == "ABANDONED" and f"its driver is gone; run `plait resume {state.id}`",
    }
    given = {key: value for key, value in optional.items() if value}
    return {"run_id": run.folder.id, "available": bool(state.graph.nodes), **given}


def graph(request: Request) -> Response:
    with run_of(request) as watched:
        run = watched.run
        nodes = [node_shape(run, node) for node in run.state.in_order() if not node.is_retired]
        optional = {"nodes": nodes, "abandoned": run.status == "ABANDONED"}
        return json_answer(
            run_shape(run) | {key: value for key, value in optional.items() if value}
        )


def events(request: Request) -> Response:
    """An event's id is where it ends in the feed, so a client that returns goes on from there."""
    folder, last = folder_of(request), request.headers.get("last-event-id", "")
    position = int(last) if last.isdecimal() and len(last) < 16 else 0

    def news() -> str:
        nonlocal position
        if not folder.path.exists():
            raise PlaitError(f"run {folder.id} has been removed")
        if not evidence.is_inside(folder, folder.events):
            return ""
        with folder.events.open("rb") as feed:
            feed.seek(position)
            lines = [line for line in feed.readlines(MIB) if line.endswith(b"\n")]
        told = []
        for line in lines:
            position += len(line)
            told.append(_feed_event(line.decode(errors="replace").strip(), position))
        return "".join(told)

    return stream(request, news, _POLL_SECONDS)


def _feed_event(line: str, position: int) -> str:
    try:
        is_known = json.loads(line)["schema"] <= SCHEMA
    except (ValueError, LookupError, TypeError, RecursionError):
        is_known = False
    if is_known:
        return event(line, position=position)
    warning = json.dumps({"error": "a line of the feed is damaged or too new, and is left out"})
    return event(warning, name="stream_warning", position=position)


def _text_file(folder: RunFolder, path: Path) -> Response:
    if not evidence.is_inside(folder, path):
        return Response(status_code=204)
    return FileResponse(path, media_type="text/plain; charset=utf-8")


def result(request: Request) -> Response:
    with run_of(request) as watched:
        node, folder = node_of(request, watched.run), watched.run.folder
        if node.phase is not Phase.PASSED:  # A file from an earlier round is no result.
            return Response(status_code=204)
        return _text_file(folder, folder.artifact(node.id))


def transcript(request: Request) -> Response:
    with run_of(request) as watched:
        node = node_of(request, watched.run)
        if node.id not in watched.run.state.running or node.node.kind != "agent":
            return Response(status_code=204)
        entries = [
            {"type": "tool_use", "name": action.tool}
            if action.kind == "tool"
            else {"type": "text", "text": action.text[:_ENTRY_LENGTH]}
            for action in evidence.actions_of(watched, node.attempts[-1])[-_ENTRIES:]
        ]
        return json_answer({"node": node.id, "entries": entries})


def attempt_file(request: Request) -> Response:
    """The whole of something that the page may have cut."""
    with run_of(request) as watched:
        node, folder = node_of(request, watched.run), watched.run.folder
        number = number_in(request, "attempt", len(node.attempts))
        if not 1 <= number <= len(node.attempts):
            raise HTTPException(404, f"node '{node.id}' has no attempt {number}")
        attempt, name = node.attempts[number - 1], request.query_params.get("name", "")
        if name == "prompt":
            return PlainTextResponse(encode(evidence.prompt_of(folder, attempt)))
        if not (path := evidence.files_of(folder, attempt).get(name)):
            raise HTTPException(404, f"that attempt has no file '{name}'")
        return _text_file(folder, path)


ROUTES = [
    Route("/api/graph", graph),
    Route("/api/events", events),
    Route("/api/result", result),
    Route("/api/transcript", transcript),
    Route("/api/file", attempt_file),
]
