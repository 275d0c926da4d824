"""A run as the tasks that a person gave it: a fan-out's items, or the lanes that agents work in."""

from collections.abc import Iterator
from typing import NamedTuple

from plait.app.skipping import is_stuck
from plait.driver.changes import span_of
from plait.engine.items import items_of, why_dropped
from plait.engine.nodes import NodeState, Phase
from plait.engine.records import Conflict, GitState
from plait.engine.state import RunState
from plait.graph.outputs import as_text
from plait.graph.placeholders import Piece, fill, tokens
from plait.text import listed

STOCK_ANSWER = "Use your own judgement."

# The keys under which an item that is a map most likely has its own words.
_TEXT_KEYS = ("title", "task", "name", "description", "text")


class Task(NamedTuple):
    id: str  # As `diff`, `apply` and `--skip` take it.
    text: str
    nodes: list[NodeState]
    dropped: str = ""  # Why the whole item is left out.
    conflict: Conflict | None = None  # If a merge left its lane out.
    is_item: bool = False

    @property
    def outcome(self) -> str:
        phases = {node.phase for node in self.nodes}
        if self.dropped == "not_needed":
            return "not_needed"
        if self.dropped or any(node.left_out for node in self.nodes):
            return "left_out"
        if Phase.ASKING in phases:
            return "question"
        if any(map(is_stuck, self.nodes)):
            return "failed"
        if self.conflict:
            return "conflict"
        if Phase.WAITING in phases:
            return "waiting"
        if phases <= {Phase.PASSED, Phase.SKIPPED}:
            return "passed" if Phase.PASSED in phases else "skipped"
        return "unfinished"

    @property
    def culprit(self) -> NodeState | None:
        """The node that failed or asked, even if it has been given up since."""
        return next((node for node in self.nodes if is_stuck(node) or node.failed_with), None)


def span_over(nodes: list[NodeState]) -> tuple[GitState, GitState] | None:
    """The checkpoints from before the first of them began, and after the last ended."""
    spans = [(node, span) for node in nodes if (span := span_of(node))]
    if not spans:
        return None
    last = max(spans, key=lambda pair: pair[0].attempts[-1].started.number)[1][1]
    there = [pair for pair in spans if pair[1][0].root == last.root]
    return min(there, key=lambda pair: pair[0].attempts[0].started.number)[1][0], last


def conflicts_of(state: RunState) -> dict[str, Conflict]:
    """By lane: those that a merge has left out."""
    merges = (n for n in state.nodes.values() if n.node.kind == "merge" and n.phase is Phase.PASSED)
    works = (node.current.work for node in merges if node.current and node.current.work)
    return {conflict.lane: conflict for work in works for conflict in work.conflicts}


def tasks_of(state: RunState) -> list[Task]:
    conflicts = conflicts_of(state)

    def with_conflict(task: Task) -> Task:
        lanes = (node.node.worktree for node in task.nodes)
        return task._replace(conflict=next(filter(None, map(conflicts.get, lanes)), None))

    tasks = list(_tasks(state))
    return list(map(with_conflict, tasks)) if conflicts else tasks


def _tasks(state: RunState) -> Iterator[Task]:
    tops = [state.nodes[node.id] for node in state.graph.nodes]
    lanes: dict[str, list[NodeState]] = {}
    for node in tops:
        for item in items_of(node):
            dropped = node.dropped.get(item.number, "")
            yield Task(item.id, item_text(item.members[0].item), item.nodes, dropped, is_item=True)
        if not node.node.fan_out and node.node.kind != "gate":
            lanes.setdefault(node.node.worktree, []).append(node)
    # Beside such tasks, what runs in the checkout prepares them or finishes them off.
    if any(node.members or (node.node.worktree and node.node.kind == "agent") for node in tops):
        lanes.pop("", None)
    for nodes in lanes.values():
        if agent := next((node for node in nodes if node.node.kind == "agent"), None):
            yield Task(agent.id, _prompt_text(state, agent), nodes)


def item_text(item: object) -> str:
    texts = (item.get(key) for key in _TEXT_KEYS) if isinstance(item, dict) else ()
    return next((text for text in texts if text and isinstance(text, str)), as_text(item))


def _prompt_text(state: RunState, agent: NodeState) -> str:
    """What the user typed for it, or else the prompt itself."""
    if state.created.goal:
        return state.created.goal.text
    names = [token.name for token in tokens(agent.node.prompt) if token.kind == "inputs"]
    if typed := [
        state.definition.inputs[name] for name in names if name in state.definition.inputs
    ]:
        return max(typed, key=len)
    pieces = fill(
        agent.node.prompt, lambda t: Piece(state.inputs.get(t.name, "") * (t.kind == "inputs"))
    )
    return "".join(piece.text for piece in pieces).strip()


def skippable(failed: list[Task]) -> list[str]:
    """What to give `--skip` for these. A fan-out's own id stands for all its failed items."""
    items = [task.id for task in failed if task.is_item]
    return items if len(items) <= 8 else list(dict.fromkeys(i.rpartition("/")[0] for i in items))


def left_out(state: RunState) -> list[dict[str, str]]:
    """All that the result is without, other than by a condition."""
    found = []
    for node in state.in_order():
        if node.left_out and not why_dropped(node):
            found.append({"id": node.id, "text": "", "reason": "skipped", "detail": node.detail})
        found += (
            {
                "id": item.id,
                "text": item_text(item.members[0].item),
                "reason": reason,
                "detail": next((n.detail for n in item.nodes if n.failed_with), ""),
            }
            for item in (items_of(node) if node.dropped else ())
            if (reason := node.dropped.get(item.number))
        )
    if conflicts := conflicts_of(state):
        owners = {task.conflict.lane: task for task in tasks_of(state) if task.conflict}
        found += (
            {
                "id": owners[lane].id if lane in owners else lane,
                "text": owners[lane].text if lane in owners else "",
                "reason": "conflict",
                "detail": f"lane {lane} conflicts in {listed(conflict.files, 8)}",
            }
            for lane, conflict in conflicts.items()
        )
    return found
