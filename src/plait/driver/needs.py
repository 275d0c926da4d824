"""What a job needs of the worker that does it."""

from plait.driver.sandboxing import is_sandboxed, uses_sandbox
from plait.engine.nodes import NodeState
from plait.engine.state import RunState
from plait.executor.interface import SANDBOX_NEED
from plait.graph.model import Node


class Needs:
    """A lane stays on one worker, and so does a session. That worker must suit all their nodes."""

    def __init__(self, state: RunState) -> None:
        self._state = state
        self._shared: dict[str, set[str]] = {}
        self._placements = 0

    def _own(self, node: Node) -> set[str]:
        label = {f"label {node.runs_on}"} if node.runs_on else set()
        graph, flags = self._state.graph, self._state.flags
        if is_sandboxed(node, flags) or (node.worktree and uses_sandbox(graph, flags)):
            label.add(SANDBOX_NEED)
        return label | {choice.runtime for choice in node.choices if node.calls_agent}

    def first_in_session(self, node: NodeState) -> NodeState:
        while node.node.forks_session and (parents := self._state.parents(node)):
            node = parents[0]
        return node

    def _key(self, node: NodeState) -> str:
        return node.node.worktree or f"/{self.first_in_session(node).id}"

    def of(self, subject: NodeState | str) -> tuple[str, ...]:
        """Of a node, or of a lane by its name."""
        if not self._state.flags.get("temporal"):
            return ()
        if self._placements != self._state.placements:
            self._placements, self._shared = self._state.placements, {}
            for node in (node for node in self._state.nodes.values() if not node.is_retired):
                self._shared.setdefault(self._key(node), set()).update(self._own(node.node))
        key = subject if isinstance(subject, str) else self._key(subject)
        return tuple(sorted(self._shared.get(key, ())))

    def session_worker(self, node: NodeState) -> str:
        """Where the session is that the node's attempt takes up."""
        if not (session := node.attempts[-1].started.resumes):
            return ""
        works = (a.work for n in (node, *self._state.parents(node)[:1]) for a in n.attempts)
        held = (w.worker for w in works if w and w.session and w.session.id == session.id)
        return next(held, "")
