"""What a run needs of a person, in the order in which to deal with it."""

from typing import Literal, NamedTuple

from plait.app.skipping import is_stuck
from plait.app.tasks import item_text
from plait.driver.gates import open_gates, prompt_of
from plait.engine.items import may_fail, why_dropped
from plait.engine.nodes import NodeState, Phase
from plait.engine.proofs import doubted
from plait.engine.state import RunState
from plait.runs.catalog import Run
from plait.web.words import Look, question_of

_LOOKS = {
    "question": Look("wait", "waiting", "Question"),
    "gate": Look("wait", "waiting", "Gate"),
    "doubt": Look("wait", "alert", "Doubt"),
    "failure": Look("fail", "failed", "Failed"),
}


class Need(NamedTuple):
    kind: Literal["question", "gate", "doubt", "failure"]
    node: NodeState
    text: str = ""

    def words(self, run: Run) -> str:
        """A gate's are in its prompt, which takes files to fill in."""
        is_gate = self.kind == "gate"
        return (prompt_of(run.state, run.folder, self.node) or "Go on?") if is_gate else self.text

    @property
    def query(self) -> dict[str, str]:
        """Of the page on which to deal with it."""
        return ({"view": "review"} if self.kind == "gate" else {}) | {"node": self.node.id}

    @property
    def look(self) -> Look:
        return _LOOKS[self.kind]

    @property
    def item(self) -> str:
        return item_text(self.node.item) if self.node.group else ""

    @property
    def task(self) -> str:
        """The name by which to give it up: its item's, if it is part of one."""
        group = self.node.group
        return f"{group.id}/{self.node.indices[-1]}" if group else self.node.id


def failures(state: RunState) -> list[NodeState]:
    """The nodes that failed through their own work, or were rejected. The weightiest is first."""
    nodes = (node for node in state.in_order() if node.phase is Phase.FAILED)
    found = (node for node in nodes if is_stuck(node) and not node.is_retired)
    return sorted(
        found, key=lambda n: (n.id != state.halted_by, may_fail(n), n.cause == "rejected")
    )


def needs_of(state: RunState) -> list[Need]:
    """A gate that a person rejected, and an item that others make up for, need nobody."""
    failed = [node for node in failures(state) if node.cause != "rejected"]
    is_lost = state.finished and state.finished.outcome == "failed"
    return [
        *(Need("question", node, question_of(node)) for node in state.questions.values()),
        *(Need("gate", gate) for gate in open_gates(state)),
        *(Need("doubt", n, doubt.detail) for n, doubt in doubted(state) if not why_dropped(n)),
        *(Need("failure", n, n.detail) for n in failed if is_lost or not may_fail(n)),
    ]
