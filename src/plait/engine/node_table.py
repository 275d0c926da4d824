"""The node instances of a run: how they are joined, and which of them wait for which."""

from collections.abc import Container, Iterable
from typing import Any

from plait.engine.items import filled_model, items_of
from plait.engine.nodes import NodeState, Phase
from plait.graph.model import Graph, Node, with_indices


class NodeTable:
    def __init__(self) -> None:
        self.nodes: dict[str, NodeState] = {}
        self.loops: dict[str, list[NodeState]] = {}
        self.live_nodes = 0
        self.placements = 0  # It grows whenever nodes join the run, or come back to it.
        self.running: dict[str, NodeState] = {}
        self.waiting_gates: dict[str, NodeState] = {}
        self.questions: dict[str, NodeState] = {}
        self.inputs: dict[str, str] = {}
        # The nodes whose next move may have changed. The engine takes them out.
        self.touched: dict[str, NodeState] = {}

    def in_order(self) -> list[NodeState]:
        """The nodes in the graph's order, then the retired ones that made attempts."""
        kept = (node for node in self.nodes.values() if node.attempts or not node.is_retired)
        return sorted(kept, key=lambda node: (node.is_retired, node.order))

    def parents(self, node: NodeState) -> list[NodeState]:
        """The nodes that a fan-out starts with have the fan-out's parents."""
        while not node.node.depends_on and node.group:
            node = node.group
        return [self.nodes[parent] for parent in node.node.depends_on]

    def exits(self, group: NodeState) -> list[NodeState]:
        """The node that gives each item's result."""
        assert group.node.fan_out
        exit_id, count = group.node.fan_out.exit, len(group.items or ())
        return [self.nodes[with_indices(exit_id, (*group.indices, i))] for i in range(count)]

    def lanes_above(self, node: NodeState) -> list[str]:
        """The nearest lanes that hold its parents' work, in order."""
        lanes: dict[str, None] = {}
        given_up: set[str] = set()
        seen, stack = set(), self.parents(node)[::-1]
        while stack:
            parent = stack.pop()
            if parent.id in seen:
                continue
            seen.add(parent.id)
            if parent.members:
                kept = [item.members for item in items_of(parent) if not item.is_out]
                stack += (m for members in kept[::-1] for m in members[::-1] if not m.left_out)
            elif parent.left_out:
                given_up.add(parent.node.worktree)
            elif parent.phase is Phase.PASSED and parent.node.worktree:
                lanes[parent.node.worktree] = None
            elif parent.phase in (Phase.PASSED, Phase.SKIPPED) and parent.group is node.group:
                stack += self.parents(parent)[::-1]
        return [name for name in lanes if name not in given_up]

    def _lay_out(self, graph: Graph) -> None:
        """Nodes that were there before keep their state, and those that have left are retired."""
        for node in self.nodes.values():
            node.is_retired = True
        self.loops, self.live_nodes = {}, 0
        self._place(graph.nodes, None, (), None)
        for node in self.nodes.values():
            if node.is_retired:
                self._clear(node)

    def _place(
        self, nodes: Iterable[Node], group: NodeState | None, indices: tuple[int, ...], item: Any
    ) -> list[NodeState]:
        placed = []
        for position, node in enumerate(nodes):
            state = self.nodes.get(node.id) or self.nodes.setdefault(node.id, NodeState(node))
            if "{{" in node.model:
                node = node._replace(model=filled_model(node.model, self.inputs, item, indices))
            state.node, state.group, state.indices, state.item = node, group, indices, item
            state.order = (*group.order, indices[-1], position) if group else (position,)
            state.children, state.is_retired = [], False
            if node.loop:
                self.loops[node.loop] = []
            placed.append(state)
        self.live_nodes += len(placed)
        self.placements += 1
        for state in placed:
            parents = [self.nodes[parent] for parent in state.node.waits_for]
            for parent in parents:
                parent.children.append(state)
            state.open_parents = sum(not parent.is_settled for parent in parents)
            if state.node.loop:
                self.loops[state.node.loop].append(state)
            if state.items is not None:
                self._place_members(state, state.items)
            self.touched[state.id] = state
        return placed

    def _place_members(self, group: NodeState, items: list[Any]) -> None:
        group.items, group.members = items, []
        templates = group.node.fan_out.nodes if group.node.fan_out else ()
        for index, item in enumerate(items):
            indices = (*group.indices, index)
            instances = [template.instance(indices) for template in templates]
            group.members += self._place(instances, group, indices, item)
        group.open_members = sum(not member.is_settled for member in group.members)

    def _move(self, node: NodeState, phase: Phase) -> None:
        was_settled, node.phase = node.is_settled, phase
        self.touched[node.id] = node
        self.waiting_gates.pop(node.id, None)
        self.questions.pop(node.id, None)
        if phase is Phase.WAITING:
            self.waiting_gates[node.id] = node
        elif phase is Phase.ASKING:
            self.questions[node.id] = node
        if change := was_settled - node.is_settled:
            for child in node.children:
                child.open_parents += change
                if not child.open_parents:
                    self.touched[child.id] = child
            if node.group:
                node.group.open_members += change
                self.touched[node.group.id] = node.group

    def _clear(self, node: NodeState) -> None:
        node.reset()
        node.phase, node.has_feedback, node.is_retired = Phase.PENDING, False, True
        self.waiting_gates.pop(node.id, None)
        self.questions.pop(node.id, None)

    def _drop(self, group: NodeState, numbers: Container[int], reason: str) -> None:
        """What is still at work in those items is left out once it has been stopped."""
        for item in items_of(group):
            if item.number in numbers:
                group.dropped[item.number] = reason
                for node in reversed(item.nodes):
                    is_busy = node.id in self.running or node.open_members
                    if not (is_busy or node.phase in (Phase.PASSED, Phase.SKIPPED)):
                        self._leave_out(node, reason)
        self.touched[group.id] = group

    def _leave_out(self, node: NodeState, reason: str) -> None:
        if node.phase in (Phase.FAILED, Phase.OBJECTING) and node.cause not in (
            "cancelled",
            "items",
        ):
            node.failed_with = node.cause
        elif node.phase not in (Phase.ASKING, Phase.SKIPPED):
            node.detail = ""
        node.left_out, node.cause, node.is_asking, node.has_feedback = reason, "", False, False
        self._move(node, Phase.SKIPPED)

    def _reset(self, node: NodeState) -> None:
        for member in list(node.with_members())[1:]:
            self._clear(member)
            self.live_nodes -= 1
        node.reset()
        self._move(node, Phase.PENDING)
