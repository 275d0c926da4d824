"""A change as a person reviews it: what vouches for it, then its files."""

import time
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from starlette.datastructures import QueryParams
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from plait.app.tasks import item_text, left_out
from plait.app.work import nodes_behind, with_ancestors, work_of
from plait.driver import gates
from plait.driver.diffs import Comparison, Diff, diff_of, patch_of
from plait.engine.items import why_dropped
from plait.engine.nodes import NodeState, Phase
from plait.engine.records import GateDecided
from plait.errors import PlaitError
from plait.lanes.checkpoints import snapshot, uncommitted_work
from plait.text import encode
from plait.web import comparisons, evidence
from plait.web.pages import Context
from plait.web.site import run_of
from plait.web.watching import Watched

_ROOM = 4000  # The changed lines that a page shows unasked.
_MOST_PARENTS, _PARENT_BYTES = 10, 6000
_LOOK_SECONDS = 2  # For each worktree.


class Subject(NamedTuple):
    """What is reviewed."""

    address: dict[str, str]  # The parts of an address that name it.
    comparisons: list[Comparison]
    nodes: Sequence[NodeState] = ()  # Those whose proof and doubts bear on it.
    gate: NodeState | None = None
    rejection: GateDecided | None = None  # The gate's last, before this asking.
    can_apply: bool = False
    problem: str = ""


def subject_of(request: Request, watched: Watched, node: NodeState | None) -> Subject | None:
    """None if the page shows no diff."""
    asked = (watched.version, node and node.id, str(query := request.query_params))
    return watched.keep("subject", asked, lambda: _subject(query, watched, node))


def _subject(query: QueryParams, watched: Watched, node: NodeState | None) -> Subject | None:
    is_gate = node and node.node.kind == "gate" and watched.askings.get(node.id)
    if query.get("view") == "review" and (query.get("of") or not is_gate):
        return _of_work(watched, query.get("of") or None)
    if node and is_gate:
        return _of_gate(watched, node, bool(query.get("since")))
    if node and query.get("tab") == "changes":
        return Subject({"node": node.id, "tab": "changes"}, comparisons.of_node(watched.run, node))
    return None


def _of_gate(watched: Watched, gate: NodeState, is_since: bool) -> Subject:
    run, askings = watched.run, watched.askings[gate.id]
    if gates.can_decide(gate):
        found = comparisons.of_open_gate(run, gate)
    else:
        found = comparisons.of_decision(run, last) if (last := askings[-1].decision) else []
    earlier = (asking.decision for asking in reversed(askings[:-1]))
    rejection = next((made for made in earlier if made and made.git and not made.approved), None)
    address, lanes = {"node": gate.id}, gates.lanes_of(run.state, gate) or [""]
    if rejection and is_since:
        found, address["since"] = comparisons.since(run, found, rejection), "note"
    above = with_ancestors(run.state, [gate])
    nodes = [n for n in run.state.in_order() if n.id in above or _works_in(n, lanes)]
    return Subject(address, found, nodes, gate, rejection)


def _works_in(node: NodeState, lanes: list[str]) -> bool:
    return bool(node.attempts) and node.node.worktree in lanes


def _of_work(watched: Watched, name: str | None) -> Subject:
    state, address = watched.run.state, {"view": "review", "of": name or ""}
    try:
        works = work_of(state, name)
    except PlaitError as error:
        if name:
            return Subject(address, [], problem=str(error))
        # There is no result yet, or the run has no checkpoints.
        lanes = comparisons.of_lanes(watched.run, list(state.lanes) or [""])
        return Subject(address, lanes, state.in_order())
    nodes = nodes_behind(state, works)
    found = [Comparison(work.name, work.before, work.after) for work in works]
    is_sound = name or any(not work.unsound for work in works)
    return Subject(address, found, nodes, can_apply=bool(state.graph.lanes and is_sound))


def version(request: Request, watched: Watched, subject: Subject) -> list[str]:
    """Nothing tells of a change in a worktree, so a page that polls has it hashed now and then."""
    paths = tuple(one.worktree for one in subject.comparisons if one.worktree)
    if not paths:
        return []
    if "if-none-match" not in request.headers:
        watched.kept.pop(paths, None)
    beat = time.time() // (_LOOK_SECONDS * len(paths))
    return watched.keep(paths, beat, lambda: [str(snapshot(path)) for path in paths])


def build(request: Request, watched: Watched, subject: Subject, trees: list[str]) -> Context:
    """`trees` is its version."""
    state, found = watched.run.state, subject.comparisons
    opened = frozenset(filter(None, request.query_params.get("open", "").split(",")))

    def read() -> list[Diff]:
        room = _ROOM // max(1, len(found))
        return [diff_of(state.created.repository, one, opened, room) for one in found]

    diffs = list(zip(found, watched.keep("diffs", (found, opened, trees), read), strict=True))
    # An item that is left out is no part of the whole, but can be read by itself.
    is_named = bool(subject.address.get("of"))
    nodes = [n for n in subject.nodes if not n.is_retired and (is_named or not why_dropped(n))]
    passed = [node for node in nodes if node.phase is Phase.PASSED]
    first = subject.gate or (nodes[0] if is_named and nodes else None)
    is_merged = any(node.node.kind == "merge" for node in nodes)
    checks = [n for n in passed if n.provenance == "verified" and not n.members]
    return {
        "subject": subject,
        "item": item_text(first.item) if first and first.group else "",
        "diffs": diffs,
        "files": [file for _, diff in diffs for file in diff.files],
        "opened": sorted(opened),
        "trees": _shown_trees(watched, subject.gate, diffs),
        "doubts": [(node, doubt) for node in passed for doubt in node.doubts],
        "failed": [n for n in nodes if n.attempts and (n.phase is Phase.FAILED or n.failed_with)],
        "left_out": [gap for gap in left_out(state) if is_merged and gap["reason"] != "not_needed"],
        "gate": subject.gate and _gate(watched, subject.gate),
        "checks": sorted(
            checks, key=lambda n: (bool(n.doubts), bool(n.proof), n.order), reverse=True
        ),
        "committed": watched.keep(
            "committed", (subject.address, trees), lambda: _committed(watched, subject)
        ),
        "unchecked": [
            (one.name, checker)
            for one, diff in diffs
            if one.worktree and diff.tree
            for checker, files in [gates.last_check(state, one.worktree)]
            if files != diff.tree and (checker or (checks and diff.files))
        ],
    }


def _committed(watched: Watched, subject: Subject) -> list[tuple[str, list[str]]]:
    """What an approval would let through in a commit, though the diff does not show it."""
    found = []
    for one in (one for one in subject.comparisons if subject.gate and one.worktree):
        with suppress(PlaitError, OSError):  # Its diff names the problem.
            uncommitted = uncommitted_work(one.worktree)
            if paths := gates.committed_otherwise(watched.run.state, one.worktree, uncommitted):
                found.append((one.name, paths))
    return found


def _gate(watched: Watched, gate: NodeState) -> Context:
    state, folder, feedback = watched.run.state, watched.run.folder, gate.node.feedback
    is_open = gates.can_decide(gate)
    parents = state.parents(gate) if is_open else []
    return {
        "is_open": is_open,
        "prompt": gates.prompt_of(state, folder, gate) if is_open else "",
        "decisions": [asking.decision for asking in watched.askings[gate.id] if asking.decision],
        "parents": [
            (
                parent,
                evidence.text_in(folder, folder.artifact(parent.id), _PARENT_BYTES)
                if parent.phase is Phase.PASSED and parent.node.kind not in ("command", "merge")
                else "",
                evidence.commands_of(folder, tried, _PARENT_BYTES) if tried else [],
            )
            for parent in parents[:_MOST_PARENTS]
            for tried in [parent.current]
        ],
        "more_parents": len(parents[_MOST_PARENTS:]),
        "goes_back": bool(feedback and gate.rounds_used < feedback.max),
    }


def _shown_trees(
    watched: Watched, gate: NodeState | None, diffs: list[tuple[Comparison, Diff]]
) -> dict[str, str]:
    """What a decision carries. It comes from the diffs, so it cannot be newer than they are."""
    paths = gates.working_trees(watched.run.state, watched.run.folder, gate) if gate else {}
    trees = {one.worktree: diff.tree for one, diff in diffs if diff.tree}
    return {lane: trees[path] for lane, path in paths.items() if path in trees}


def patch(request: Request) -> Response:
    """The whole patch of a file that the page has cut."""
    with run_of(request) as watched:
        state, query = watched.run.state, request.query_params
        subject = subject_of(request, watched, state.nodes.get(query.get("node", "")))
    for comparison in subject.comparisons if subject else ():
        with suppress(PlaitError):
            if text := patch_of(state.created.repository, comparison, query.get("file", "")):
                return PlainTextResponse(encode(text))
    raise HTTPException(404, "that file is not part of this change")
