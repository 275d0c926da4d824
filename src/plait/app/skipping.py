"""Which nodes and items `resume --skip` means."""

from plait.engine.items import Item, items_of
from plait.engine.nodes import NodeState, Phase
from plait.engine.state import RunState
from plait.errors import PlaitError
from plait.invocation import command
from plait.text import did_you_mean, listed


def find_item(state: RunState, name: str) -> Item | None:
    group_id, _, number = name.rpartition("/")
    items = items_of(group) if (group := state.nodes.get(group_id)) else ()
    return next((item for item in items if str(item.number) == number), None)


def is_stuck(node: NodeState) -> bool:
    """It cannot go on without a person, and its work is the reason."""
    is_at_fault = node.phase is Phase.FAILED and node.cause not in ("cancelled", "items")
    return is_at_fault or node.phase is Phase.ASKING


def to_skip(state: RunState, names: list[str]) -> list[NodeState | Item]:
    found = [target for name in names for target in _meant(state, name)]
    for target in found:
        nodes = target.nodes if isinstance(target, Item) else [target]
        if working := [node.id for node in nodes if node.id in state.running]:
            raise PlaitError(
                f"{listed(working, 3)} may still be at work; "
                f"end that first with: {command('stop', state.id)}"
            )
    return found


def is_among(node_id: str, targets: list[NodeState | Item]) -> bool:
    return any(f"{node_id}/".startswith(f"{target.id}/") for target in targets)


def _meant(state: RunState, name: str) -> list[NodeState] | list[Item]:
    if item := find_item(state, name):
        return [item]
    if not (node := state.nodes.get(name)) or node.is_retired:
        stuck = [node.id for node in state.in_order() if is_stuck(node)]
        hint = did_you_mean(name, stuck, f"what failed: {listed(stuck) or 'nothing'}")
        raise PlaitError(f"run {state.id} has no node or item '{name}'; {hint}")
    if node.node.kind == "gate":
        raise PlaitError(f"'{name}' is a gate, and what follows it needs an approval")
    if items := [item for item in items_of(node) if any(map(is_stuck, item.nodes))]:
        return items
    if not (is_stuck(node) or node.left_out):
        raise PlaitError(f"'{name}' has not failed, so there is nothing to give up")
    return [node]
