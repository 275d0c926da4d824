"""Errors in single nodes and in the edges between them."""

import posixpath
from collections import Counter

from plait.capabilities import (
    capabilities_of,
    runtimes_where,
)
from plait.graph import topology
from plait.graph.draft import Draft
from plait.graph.keys import AGENT_KEYS_AND_BUDGET
from plait.graph.model import (
    MAX_NODES,
    MAX_PROMPT_BYTES,
    Node,
    display_id,
    enclosing_fan_out,
    parents_of,
)
from plait.text import MIB, did_you_mean, listed

_MAX_ID_LENGTH = 220
_AGENT_ONLY = (*AGENT_KEYS_AND_BUDGET, "handoff")
_IGNORED = {
    "agent": (),
    "fan-out": (),
    "command": _AGENT_ONLY,
    "merge": (*_AGENT_ONLY, "prompt", "output_schema"),
    "gate": (*_AGENT_ONLY, "success_check", "retry", "timeout", "output_schema", "commit"),
}


def check_nodes(draft: Draft, broken: set[str]) -> None:
    for siblings in draft.graph.siblings():
        _check_edges(draft, siblings)
    for node in draft.graph.by_id.values():
        if node.id not in broken:
            _check_work(draft, node)
            _check_lane(draft, node)
            for choice in node.choices if node.calls_agent else ():
                _check_runtime(draft, choice)
            _check_fallback(draft, node)
            _check_session(draft, node)
            _check_fan_out(draft, node)
    _check_size(draft)
    _check_case(draft)


def leaves_lane(cwd: str) -> bool:
    return posixpath.isabs(cwd) or posixpath.normpath(cwd).split("/")[0] == ".."


def _check_edges(draft: Draft, siblings: tuple[Node, ...]) -> None:
    by_id = {node.id: node for node in siblings}
    for node in siblings:
        written: list[str] = node.data.get("depends_on", [])
        for parent, count in Counter(written).items():
            if parent not in by_id:
                hint = did_you_mean(parent, (i.rpartition("/")[2] for i in by_id), "check the id")
                message = f"depends on '{display_id(parent)}', which is not a node"
                if parent in draft.graph.by_id:
                    message = f"depends on '{display_id(parent)}', outside its for_each"
                    hint = "put that in the for_each node's own 'depends_on'"
                draft.error(node, draft.edge(node, parent), message, hint)
            elif count > 1:
                message = f"depends on '{display_id(parent)}' more than once"
                draft.warn(node, draft.edge(node, parent), message, "it counts once")
    hint = "remove an edge; to go back after a failure, use 'feedback'"
    report_cycles(draft, parents_of(siblings), hint)


def report_cycles(draft: Draft, edges: topology.Parents, hint: str) -> None:
    for cycle in topology.sort(edges)[1]:
        trail = listed(map(display_id, [*cycle, cycle[0]])).replace(", ", " -> ")
        place = draft.edge(draft.graph.by_id[cycle[-1]], cycle[0])
        draft.report.error(place, f"these nodes wait for each other in a cycle: {trail}", hint)


def _check_work(draft: Draft, node: Node) -> None:
    written, place = draft.written[node.id], draft.place
    if len(node.id) > _MAX_ID_LENGTH:
        draft.error(node, place(node, "id"), "its full id is too long to be a file's name")
    if node.kind == "agent" and not node.prompt.strip() and "run" not in written:
        if "prompt" in node.data or ("prompt" not in written and node.id not in draft.misread):
            hint = "give it a 'prompt', a 'run' command or a 'type'"
            draft.error(node, place(node, "prompt"), "has no prompt", hint)
    elif node.kind == "command" and "prompt" in written:
        draft.error(node, place(node, "run"), "has both 'run' and 'prompt'", "make it two nodes")
    elif node.kind == "command" and not node.run.strip():
        draft.error(node, place(node, "run"), "'run' is blank", "write the command")
    elif node.kind in ("gate", "merge") and "run" in written:
        draft.error(node, place(node, "run"), f"a {node.kind} cannot 'run'", "make it two nodes")
    if len(node.prompt.encode()) > MAX_PROMPT_BYTES:
        message = f"the prompt is larger than the limit of {MAX_PROMPT_BYTES // MIB} MiB"
        draft.error(node, place(node, "prompt"), message, "put the text in a file")
    if node.check.verify and not node.check.verify.command.strip():
        where = place(node, "success_check", "verify", "command")
        draft.error(node, where, "the verify command is blank", "write the command")
    ignored = ("handoff", "output_schema") if node.on_conflict == "resolve" else _IGNORED[node.kind]
    for key in ignored:
        if node.data.get(key) not in (None, "artifact"):
            draft.warn(
                node, written.keys[key], f"'{key}' has no effect on a {node.kind}", "remove it"
            )
    for key, needs in (("max_items", "for_each"), ("need", "for_each"), ("exit", "nodes")):
        if key in written and node.kind != "fan-out":
            draft.warn(node, written.keys[key], f"'{key}' has no effect without '{needs}'")
    if "on_conflict" in written and node.kind != "merge":
        draft.warn(node, written.keys["on_conflict"], "'on_conflict' has no effect but on a merge")
    if node.output_schema is not None:
        from plait.graph.outputs import schema_error

        if fault := schema_error(node.output_schema):
            where = place(node, "output_schema", *fault[0])
            draft.error(node, where, f"'output_schema' is not a valid JSON Schema: {fault[1]}")
        elif node.kind == "agent":
            strict = {one.runtime: one for one in node.choices if one.can.needs_strict_schema}
            for choice in strict.values():
                _check_strict_schema(draft, choice)


def _check_runtime(draft: Draft, node: Node) -> None:
    if node.agent and not node.can.has_agents:
        hint = f"use 'runtime: {runtimes_where(lambda can: can.has_agents)}'"
        draft.error(node, draft.place(node, "agent"), f"{node.runtime} has no agents", hint)
    if draft.graph.is_planned and not node.can.holds_ceiling:
        message = f"{node.runtime} cannot be held to a planned node's tools"
        hint = f"use {runtimes_where(lambda can: can.holds_ceiling)}"
        draft.error(node, draft.place(node, "runtime"), message, hint)
    if node.permission_mode == "plan" and node.can.never_asks:
        message = f"{node.runtime} never asks for permission, so 'plan' cannot keep it from writing"
        draft.error(node, draft.place(node, "permission_mode"), message, "use another runtime")


def _check_fallback(draft: Draft, node: Node) -> None:
    if node.id in draft.misread:
        return
    for entry in node.data.get("fallback") or ():
        if not (entry.get("runtime") or entry.get("model")):
            message = "an entry of 'fallback' names no runtime and no model"
            draft.error(node, draft.place(node, "fallback"), message, "write {runtime: codex}, say")
        elif "{{" in entry.get("model", ""):
            message = "nothing expands in 'fallback'"
            draft.error(node, draft.place(node, "fallback"), message, "write the model's name")


def _check_strict_schema(draft: Draft, node: Node) -> None:
    from plait.schemas import unfit_place

    if fault := unfit_place(node.output_schema):
        path, key = fault
        part = ".".join(map(str, ("output_schema", *path)))
        message = f"'{part}' has no '{key}', and {node.runtime} refuses such a schema"
        example = "items: {type: string}" if key == "items" else "type: string"
        draft.error(
            node, draft.place(node, "output_schema", *path), message, f"add '{example}', say"
        )


def _check_lane(draft: Draft, node: Node) -> None:
    if node.worktree and leaves_lane(node.cwd):
        hint = "with 'worktree', give a relative path inside it"
        draft.error(node, draft.place(node, "cwd"), "'cwd' leads out of the lane", hint)
    if ".." in node.worktree or node.worktree.endswith((".", ".lock")):
        message = f"git cannot name a branch '{node.worktree}'"
        draft.error(node, draft.place(node, "worktree"), message, "choose another name")
    if "worktree" not in draft.written[node.id] and not node.worktree:
        hint = "add 'worktree: NAME'; Plait never changes your own checkout"
        if node.kind == "merge":
            draft.error(node, draft.place(node, "type"), "a merge needs a lane of its own", hint)
        if node.commit and node.kind != "gate":
            draft.error(node, draft.place(node, "commit"), "'commit' needs a lane", hint)
    if node.kind == "merge" and not _lanes_above(draft, node) - {node.worktree}:
        hint = "depend on nodes that have another 'worktree'"
        draft.error(node, draft.place(node, "depends_on"), "there is no lane to merge", hint)


def _lanes_above(draft: Draft, node: Node) -> set[str]:
    lanes: set[str] = set()
    seen, stack = set(), draft.parents(node)
    while stack:
        if (parent := stack.pop()).id in seen:
            continue
        seen.add(parent.id)
        if parent.worktree:
            is_own = enclosing_fan_out(parent.id) == enclosing_fan_out(node.id)
            lanes.add(parent.worktree if is_own else f"{parent.worktree}-*")
        else:
            stack += parent.fan_out.nodes if parent.fan_out else draft.parents(parent)
    return lanes


def _check_session(draft: Draft, node: Node) -> None:
    if not node.forks_session:
        return
    place, parents = draft.place(node, "handoff"), draft.parents(node)
    if node.kind == "agent" and not node.can.forks_sessions:
        draft.error(node, place, f"{node.runtime} cannot fork a session", "hand over an artifact")
    elif len(parents) != 1:
        if len(node.depends_on) != 1:
            message = f"'handoff: session' needs exactly one parent, not {len(parents)}"
            draft.error(node, place, message, "a session has one history")
    elif parents[0].kind != "agent":
        message = f"its parent is a {parents[0].kind}, which has no session to hand over"
        draft.error(node, place, message, "depend on an agent")
    elif node.kind == "agent" and parents[0].runtime != node.runtime:
        message = f"{node.runtime} cannot take over a {parents[0].runtime} session"
        draft.error(node, place, message, "hand over an artifact instead")
    elif node.kind == "agent":
        able = {choice.runtime for choice in node.choices if choice.can.forks_sessions}
        if other := next((e.runtime for e in parents[0].fallback if e.runtime not in able), None):
            message = f"its parent may fall back on {other}, whose session it could not fork"
            hint = "give the parent 'fallback: []'"
            if capabilities_of(other).forks_sessions:
                hint += ", or both the same 'fallback'"
            draft.error(node, place, message, hint)


def _check_fan_out(draft: Draft, node: Node) -> None:
    if not node.fan_out or not isinstance(items := node.fan_out.source, list):
        return
    place = draft.place(node, "for_each")
    if node.fan_out.need > len(items):
        message = f"needs {node.fan_out.need} items, and has {len(items)}"
        draft.error(node, draft.place(node, "need"), message, "lower 'need'")
    if len(items) > node.fan_out.max_items:
        message = f"has {len(items):,} items, more than max_items ({node.fan_out.max_items})"
        draft.error(node, place, message, "raise 'max_items'")


def _size(node: Node) -> int:
    """How many nodes it becomes, as far as the file shows."""
    if not node.fan_out:
        return 1
    items = len(node.fan_out.source) if isinstance(node.fan_out.source, list) else 1
    return 1 + items * sum(map(_size, node.fan_out.nodes))


def _check_size(draft: Draft) -> None:
    if sum(map(_size, draft.graph.nodes)) > MAX_NODES:
        node = max(draft.graph.nodes, key=_size)
        message = f"expands the graph to more than the limit of {MAX_NODES:,} nodes"
        draft.error(node, draft.place(node, "for_each"), message, "split the list")


def _check_case(draft: Draft) -> None:
    seen: dict[str, str] = {}
    for node in draft.graph.by_id.values():
        if (other := seen.setdefault(node.id.lower(), node.id)) != node.id:
            message = f"differs from '{other}' only by case, so on macOS they share one artifact"
            draft.warn(node, draft.place(node, "id"), message, "rename one")
