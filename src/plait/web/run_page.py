"""A run's page: its status, its nodes in the chosen view, and the panel for one node."""

import math
import time
from collections.abc import Callable

from starlette.requests import Request
from starlette.responses import Response

from plait.app.reports import higher_bounds, living_agents
from plait.driver.gates import open_gates
from plait.engine.decide import bound_reached
from plait.engine.nodes import NodeState, Phase
from plait.engine.reopening import is_retriable
from plait.graph.outputs import as_text
from plait.money import FREE, Cost, total
from plait.runs.accounts import real
from plait.runs.catalog import Run
from plait.text import listed
from plait.web import node_panel, report_view, review
from plait.web.captions import Captions
from plait.web.diagram import draw, top_nodes
from plait.web.needs import failures, needs_of
from plait.web.pages import Context, page, paged
from plait.web.run_summary import summary_of
from plait.web.site import run_of
from plait.web.timeline import Scale, spans_of
from plait.web.watching import Watched
from plait.web.words import QUALIFIERS, kind_of, node_look

_ROWS = 100
_OPEN_UP_TO = 24
_MOST_GATE_LINKS = 12
_WITHOUT_PANEL = ("report", "review")


def show(request: Request) -> Response:
    view = request.query_params.get("view", "")
    view = view if view in _VIEWS else "graph"
    with run_of(request) as watched:
        run = watched.run
        node = run.state.nodes.get(request.query_params.get("node", ""))
        has_panel = view not in _WITHOUT_PANEL
        node = node or (_most_urgent(run) if has_panel else None)
        subject = None if view == "report" else review.subject_of(request, watched, node)
        trees = review.version(request, watched, subject) if subject else []
        # A timeline's open bars grow by themselves.
        beat = 2 if watched.is_live else 60 if run.state.waiting_gates else math.inf
        facts: list[object] = [watched.version, time.time() // beat if view == "timeline" else 0]
        facts += [
            living_agents(run),
            trees,
            has_panel and node and node_panel.version(watched, node),
        ]

        def build() -> Context:
            panel = has_panel and node and node_panel.build(request, watched, node)
            shared = _heading(watched) | {"view": view, "selected": node, "panel": panel}
            shared["review"] = subject and review.build(request, watched, subject, trees)
            return shared | _VIEWS[view](request, watched, node)

        return page(request, "run.html", facts, build)


def _most_urgent(run: Run) -> NodeState | None:
    """What the panel follows until a node is chosen."""
    state = run.state
    asking = [*state.questions.values(), *state.waiting_gates.values()] * (run.status != "FAIL")
    if first := asking or list(state.running.values()) or failures(state) or open_gates(state):
        return first[0]
    tried = (node for node in state.nodes.values() if node.attempts or node.verdict)
    doubted = (node for node in state.in_order() if node.phase is Phase.PASSED and node.doubts)
    last = max(tried, key=lambda n: n.attempts[-1].started.at if n.attempts else 0, default=None)
    return next(doubted, last) or next(iter(top_nodes(run)), None)


def _heading(watched: Watched) -> Context:
    run, state = watched.run, watched.run.state
    summary, needs, higher = summary_of(run), needs_of(state), higher_bounds(state)
    is_cut_off = any(not n.is_settled or n.cause == "cancelled" for n in summary.nodes)
    is_held = run.status == "PAUSED" and (state.holds or bound_reached(state))
    is_only_asking = (
        run.status == "PAUSED" and (state.waiting_gates or state.questions) and not is_held
    )
    may_resume = is_cut_off or run.status != "FAIL" or not state.nodes
    return {
        "watched": watched,
        "run": run,
        "state": state,
        "summary": summary,
        "living": living_agents(run),
        "need_count": len(needs),
        "asking": [need for need in needs if need.kind in ("question", "gate")][:_MOST_GATE_LINKS],
        "restarts": "" if watched.is_live else _restarts(run, summary.nodes),
        "higher": dict(zip(higher[::2], higher[1::2], strict=True)),
        "caption_of": Captions(36),
        "is_bound": not state.running and run.status != "PASS" and bool(bound_reached(state)),
        "can_resume": may_resume
        and not (watched.is_live or is_only_asking or run.status == "PASS"),
        "can_retry": not (watched.is_live or state.graph.is_trial)
        and any(map(is_retriable, summary.failed)),
        "look_of": lambda node: node_look(run, node),
        "cost_of": lambda node: _booked(run, node),
        "kind_of": kind_of,
        "qualifiers": QUALIFIERS,
    }


def _restarts(run: Run, nodes: list[NodeState]) -> str:
    """A warning, if to decide, answer or skip would also take up other work that was cut off."""
    cut_off = [n.id for n in nodes if n.cause in ("cancelled", "halt") and not n.is_asking]
    if not (run.state.is_stopping or cut_off):
        return ""
    ending = "was stopped" if run.state.is_stopping else "halted"
    more = f" What was cut off may then run, and be paid for: {listed(cut_off, 8)}." * bool(cut_off)
    return f"This run {ending}, and this resumes it.{more}"


def _booked(run: Run, node: NodeState) -> Cost:
    """An agent that is still at work has no cost yet, which is not the same as an unknown one."""
    is_live = run.status == "RUNNING"
    return real(run.state, total(a.cost for a in node.attempts if a.work or not is_live))


def _graph(request: Request, watched: Watched, selected: NodeState | None) -> Context:
    flipped = set(filter(None, request.query_params.get("flip", "").split(",")))
    chosen = selected.id if selected and "node" in request.query_params else ""

    def is_open(group: NodeState) -> bool:
        starts_open = len(group.members) <= _OPEN_UP_TO
        if group.id in flipped:
            return not starts_open
        return starts_open or chosen.startswith(f"{group.id}/")

    def flip(group: NodeState) -> Context:
        """The parts of the address that open or shut it."""
        wanted = not is_open(group)
        is_flipped = wanted != (len(group.members) <= _OPEN_UP_TO)
        names = flipped - {group.id} | ({group.id} if is_flipped else set())
        is_hidden = not wanted and chosen.startswith(f"{group.id}/")
        return {"flip": ",".join(sorted(names)), **({"node": group.id} if is_hidden else {})}

    return {"drawing": draw(watched.run, top_nodes(watched.run), is_open), "flip": flip}


def _nodes(request: Request, watched: Watched, _: NodeState | None) -> Context:
    run, nodes = watched.run, watched.run.state.in_order()

    def words_of(node: NodeState) -> str:
        item = as_text(node.item) if node.group else ""
        return f"{node.id} {node_look(run, node).label} {item}".casefold()

    for word in request.query_params.get("find", "").casefold().split():
        nodes = [node for node in nodes if word in words_of(node)]
    return {"shown": paged(request, nodes, _ROWS)}


def _timeline(request: Request, watched: Watched, _: NodeState | None) -> Context:
    rows = list(spans_of(watched, time.time()).values())
    spans = [span for row in rows for span in row]
    critical = [span for span in spans if span.is_critical]
    if request.query_params.get("only") == "critical":
        rows = [row for row in rows if any(span.is_critical for span in row)]
    return {
        "shown": paged(request, rows, _ROWS),
        "scale": Scale(spans) if spans else None,
        "working": sum(span.end - span.start for span in critical if span.number),
        "queued": sum(span.was_queued for span in critical),
        "at_gates": sum(span.end - span.start for span in critical if not span.number),
    }


def _cost(request: Request, watched: Watched, _: NodeState | None) -> Context:
    state = watched.run.state
    agents = [node for node in state.in_order() if node.node.kind == "agent" and node.attempts]
    rows: list[tuple[str, NodeState | None, Cost]]
    rows = [(node.id, node, _booked(watched.run, node)) for node in agents]
    for label, purpose in (("Planning", "plan"), ("Assessment", "assess")):
        rows += [(label, None, cost)] if (cost := state.planner_cost(purpose)) != FREE else []
    rows.sort(key=lambda row: (row[2].usd, row[2].usage.output_tokens), reverse=True)
    return {"shown": paged(request, rows, _ROWS), "dearest": rows[0][2].usd if rows else 0}


_VIEWS: dict[str, Callable[[Request, Watched, NodeState | None], Context]] = {
    "report": report_view.build,
    "graph": _graph,
    "nodes": _nodes,
    "timeline": _timeline,
    "cost": _cost,
    "review": lambda *_: {},
}
