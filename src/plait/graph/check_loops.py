"""Errors in feedback loops. All the arcs to one target make one loop."""

from plait.graph.check_nodes import report_cycles
from plait.graph.draft import Draft
from plait.graph.model import Node, display_id
from plait.graph.topology import sort
from plait.text import did_you_mean


def check_loops(draft: Draft, exits: dict[str, str]) -> None:
    by_id = draft.graph.by_id
    owner: dict[str, Node] = {}
    declarers = [node for node in by_id.values() if node.feedback]
    overlaps = [_check_arc(draft, node, owner, exits) for node in declarers]
    if any(overlaps):
        return  # Until that is mended, it is not clear which loop a node is in.
    if declarers and not sort(draft.edges)[1]:
        hint = "two feedback loops wait for each other; let one end before the other begins"
        report_cycles(draft, {node.id: node.waits_for for node in by_id.values()}, hint)
    for node in by_id.values():
        if node.loop:
            _check_member(draft, node)
        for parent in (by_id[p] for p in node.depends_on if p in by_id):
            if parent.loop not in ("", node.loop) and not parent.feedback:
                message = f"depends on '{display_id(parent.id)}' in the middle of a feedback loop"
                hint = "depend on the node that has the 'feedback'"
                draft.error(node, draft.edge(node, parent.id), message, hint)
    for group, exit_id in exits.items():
        node = by_id[exit_id]
        if node.loop.startswith(f"{group}/") and not node.feedback:
            message = f"is the exit of '{display_id(group)}' but in the middle of a feedback loop"
            draft.error(
                node, draft.place(node, "id"), message, "make the loop's last node the exit"
            )


def _check_arc(draft: Draft, node: Node, owner: dict[str, Node], exits: dict[str, str]) -> bool:
    """Whether it overlaps another loop."""
    assert node.feedback
    target, place = node.feedback.rerun, draft.place(node, "feedback", "rerun")
    if target in exits:
        message = f"reruns '{display_id(target)}', which is several nodes"
        draft.error(node, place, message, "a loop joins single nodes: put it inside the group")
    elif target not in draft.graph.by_id:
        hint = did_you_mean(target, draft.graph.by_id, "name one of its ancestors")
        draft.error(node, place, f"reruns '{display_id(target)}', which is not a node", hint)
    elif node.id not in draft.bodies:
        message = f"reruns '{display_id(target)}', which is not an ancestor in the same group"
        draft.error(node, place, message, "to try a node itself again, use 'retry'")
    for member in draft.bodies.get(node.id, ()):
        other = owner.setdefault(member, node)
        if other.feedback and other.feedback.rerun != target:
            message = (
                f"its loop overlaps that of '{display_id(other.id)}' at '{display_id(member)}'"
            )
            draft.error(node, place, message, "loops can share nodes only if they share a target")
            return True
    return False


def _check_member(draft: Draft, node: Node) -> None:
    if node.kind == "gate" and not node.feedback:
        hint = "move it after the loop, or give the gate its own 'feedback'"
        draft.error(node, draft.place(node, "type"), "a gate is inside a feedback loop", hint)
    if node.forks_session and any(parent.loop != node.loop for parent in draft.parents(node)):
        message = "takes over a session from outside its feedback loop"
        draft.error(node, draft.place(node, "handoff"), message, "rerun the parent too")
