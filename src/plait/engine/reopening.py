"""What a new leg takes up again."""

from collections.abc import Iterable, Iterator
from typing import Any

from plait.engine import records as r
from plait.engine.nodes import NodeState, Phase
from plait.engine.state import RunState
from plait.graph import conditions
from plait.graph.model import with_indices
from plait.graph.placeholders import NODE_KINDS, split_reference, tokens

# These bound the effort. Changing them cannot change a result that is already there.
_BOUNDS = ("timeout", "retry", "budget_usd", "max_items", "feedback", "nodes")


def next_leg(
    state: RunState,
    limits: r.Limits,
    *,
    retry_failed: bool = False,
    rerun: Iterable[str] = (),
    definition: r.Definition | None = None,
) -> r.LegStarted:
    """With a new definition, this also moves the state on to it."""
    fresh = [state.nodes[node_id] for node_id in rerun]
    if definition:
        fresh += _use_definition(state, definition)
    # A leg that died while it halted must finish halting, as it would have.
    lifts_halt = bool(state.finished or retry_failed or fresh or not state.halted_by)
    nodes = [node for node in state.nodes.values() if not node.is_retired]
    cut_off = [node for node in nodes if lifts_halt and node.cause in ("cancelled", "halt")]
    failed = [node for node in nodes if retry_failed and _is_retriable(node)]
    fresh += (state.nodes[node.node.loop] for node in failed if node.rounds_used)
    if definition:
        cut_off += (node for node in nodes if node.is_settled and node.open_members)
        cut_off += (node for node in nodes if node.cause == "items")

    readers = _readers(state) if definition else {}
    restarted = {node.id: node for node in [*fresh, *_downstream(fresh, readers)]}
    retried = {node.id: node for node in [*failed, *_downstream([*failed, *cut_off], {})]}
    reset = restarted | retried
    groups = [group for node in [*reset.values(), *cut_off] for group in _groups_around(node)]
    continued = {node.id: None for node in [*cut_off, *groups] if node.id not in reset}
    return r.LegStarted(
        limits,
        definition=definition,
        lifts_halt=lifts_halt,
        continued=list(continued),
        retried=[node_id for node_id in retried if node_id not in restarted],
        restarted=list(restarted),
    )


def superseded(state: RunState, leg: r.LegStarted) -> list[NodeState]:
    """The running nodes that must be stopped before this leg can begin."""
    reset = {
        n.id for top in [*leg.retried, *leg.restarted] for n in state.nodes[top].with_members()
    }
    return [node for node in state.running.values() if node.id in reset or node.is_retired]


def _is_retriable(node: NodeState) -> bool:
    return node.phase is Phase.FAILED and node.cause not in ("rejected", "cancelled", "items")


def _groups_around(node: NodeState) -> Iterator[NodeState]:
    while node.group:
        node = node.group
        yield node


def _downstream(starts: list[NodeState], readers: dict[str, list[NodeState]]) -> list[NodeState]:
    found: dict[str, NodeState] = {}
    stack, left = list(starts), set()
    while stack:
        if (node := stack.pop()).id in left:
            continue
        left.add(node.id)
        for child in [*node.children, *readers.get(node.id, ())]:
            found[child.id] = child
            stack.append(child)
        if node.group:
            stack.append(node.group)
    return list(found.values())


def _readers(state: RunState) -> dict[str, list[NodeState]]:
    """Who quotes each node's result. A placeholder need not follow an edge."""
    readers: dict[str, list[NodeState]] = {}
    for node in state.nodes.values():
        for token in (token for _, text in node.node.templates() for token in tokens(text)):
            is_result = token.kind in NODE_KINDS and token.kind != "feedback"
            if is_result and (found := split_reference(token, state.graph.by_id)):
                readers.setdefault(with_indices(found[0], node.indices), []).append(node)
    return readers


def _essence(state: RunState, node: NodeState) -> Any:
    templates = [text for _, text in node.node.templates()]
    names = [token.name for text in templates for token in tokens(text) if token.kind == "inputs"]
    names += (ref.name for ref in conditions.references(node.node.when) if ref.root == "inputs")
    data = {key: value for key, value in node.node.data.items() if key not in _BOUNDS}
    return data, [state.inputs.get(name) for name in names]


def _use_definition(state: RunState, definition: r.Definition) -> list[NodeState]:
    """The nodes whose own definition changed, or that are new."""
    before = {i: _essence(state, n) for i, n in state.nodes.items() if not n.is_retired}
    state.use_definition(definition)
    nodes = (node for node in state.nodes.values() if not node.is_retired)
    return [node for node in nodes if before.get(node.id) != _essence(state, node)]
