"""What a new leg takes up again."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

from plait.engine import records as r
from plait.engine.items import Item
from plait.engine.nodes import NodeState, Phase
from plait.engine.state import RunState
from plait.graph import conditions
from plait.graph.model import FanOut, Proving, Retry, with_indices
from plait.graph.placeholders import NODE_KINDS, split_reference, tokens


def next_leg(
    state: RunState,
    limits: r.Limits,
    *,
    retry_failed: bool = False,
    final: Collection[str] = (),
    rerun: Iterable[str] = (),
    skip: Sequence[NodeState | Item] = (),
    definition: r.Definition | None = None,
) -> r.LegStarted:
    """With a new definition, this also moves the state on to it.

    `retry_failed` leaves out the nodes in `final`.
    """
    fresh, reshaped = _use_definition(state, definition) if definition else ([], [])
    fresh += (state.nodes[node_id] for node_id in rerun if not state.nodes[node_id].is_retired)
    # A leg that died while it halted must finish halting, as it would have.
    lifts_halt = bool(state.finished or retry_failed or fresh or skip or not state.halted_by)
    nodes = [node for node in state.nodes.values() if not node.is_retired]
    cut_off = [node for node in nodes if lifts_halt and node.cause in ("cancelled", "halt")]
    failed = [
        node for node in nodes if retry_failed and is_retriable(node) and node.id not in final
    ]
    rechecked = [node for node in failed if _failed_after_sound_work(node)]
    failed = [node for node in failed if node not in rechecked]
    fresh += (state.nodes[node.node.loop] for node in failed if node.rounds_used and node.node.loop)
    cut_off += [*rechecked, *(group for group in reshaped if group.is_settled)]

    items = [target for target in skip if isinstance(target, Item)]
    given_up = [target for target in skip if isinstance(target, NodeState)]
    # What was blocked by them is admitted again, and their fan-outs are gathered again.
    failed += (
        child for node in given_up for child in node.children if child.phase is Phase.BLOCKED
    )
    cut_off += [*(item.group for item in items), *(node.group for node in given_up if node.group)]
    readers = _readers(state) if definition else {}
    restarted = {node.id: node for node in [*fresh, *_downstream(fresh, readers)]}
    retried = {
        node.id: node
        for node in [*failed, *_downstream([*failed, *cut_off], {})]
        if retry_failed or node.cause != "outcome_unknown"
    }
    reset = restarted | retried
    groups = [group for node in [*reset.values(), *cut_off] for group in _groups_around(node)]
    continued = {node.id: None for node in [*cut_off, *groups] if node.id not in reset}

    def is_replaced(node: NodeState) -> bool:
        return any(group.id in reset for group in _groups_around(node))

    return r.LegStarted(
        limits,
        definition=definition,
        lifts_halt=lifts_halt,
        continued=list(continued),
        rechecked=[node.id for node in rechecked if node.id in continued],
        retried=[node_id for node_id in retried if node_id not in restarted],
        restarted=list(restarted),
        skipped=[node.id for node in given_up if not is_replaced(node)],
        skipped_items=[(i.group.id, i.number) for i in items if not is_replaced(i.members[0])],
    )


def superseded(state: RunState, leg: r.LegStarted) -> list[NodeState]:
    """The running nodes that must be stopped before this leg can begin."""
    reset = {
        n.id for top in [*leg.retried, *leg.restarted] for n in state.nodes[top].with_members()
    }
    return [node for node in state.running.values() if node.id in reset or node.is_retired]


def is_retriable(node: NodeState) -> bool:
    return node.phase is Phase.FAILED and node.cause not in ("rejected", "cancelled", "items")


def _failed_after_sound_work(node: NodeState) -> bool:
    """Its check or commit broke without judging the work. If that recurs, the work is suspect."""
    steps = node.current.steps if node.current else []
    is_first_time = not any(step.finished and step.finished.end == "reopened" for step in steps)
    if steps and (last := steps[-1].finished) and (last.missing_program or last.proof):
        return node.cause == "unprepared"
    return bool(steps) and is_first_time and not node.judged and node.cause != "budget_exceeded"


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
    templates = [text for keys, text in node.node.templates() if keys != ("commit",)]
    names = [token.name for text in templates for token in tokens(text) if token.kind == "inputs"]
    names += (ref.name for ref in conditions.references(node.node.when) if ref.root == "inputs")
    spec, check = node.node, node.node.check
    is_only_graded = not (spec.proving.is_strict or spec.proving.protect or spec.proving.hidden)
    spec = spec._replace(
        data={},
        fan_out=spec.fan_out and FanOut(spec.fan_out.source, 0, (), ""),
        # These bound the effort, and cannot change a result that is already there.
        check=check._replace(verify=check.verify and check.verify._replace(timeout=0)),
        # A grade alone is not worth paying an agent again.
        proving=Proving() if spec.kind == "agent" and is_only_graded else spec.proving,
        timeout=0,
        retry=Retry(),
        fallback=(),
        budget_usd=0,
        sandbox=None,
        feedback=None,
        may_ask=False,
        on_conflict="",
        runs_on="",
        commit_message="",
        loop="",
        waits_for=(),
    )
    skills = [skill.sha256 for skill in state.outfit(node).skills]
    return spec, skills, [state.inputs.get(name) for name in names]


def _shape(group: NodeState) -> Any:
    return group.node.fan_out and (
        group.node.fan_out.exit,
        group.need,
        [m.id for m in group.members],
    )


def _use_definition(
    state: RunState, definition: r.Definition
) -> tuple[list[NodeState], list[NodeState]]:
    """The nodes that are new or changed, and the fan-outs that gained or lost a node."""
    before = {
        i: (_essence(state, n), _shape(n)) for i, n in state.nodes.items() if not n.is_retired
    }
    state.use_definition(definition)
    nodes = [node for node in state.nodes.values() if not node.is_retired]
    return (
        [n for n in nodes if n.id not in before or before[n.id][0] != _essence(state, n)],
        [n for n in nodes if n.id in before and before[n.id][1] != _shape(n)],
    )
