"""What proof means for a run: when it fails a node, and what every view says of it."""

from collections import Counter

from plait.engine.nodes import Attempt, NodeState, Phase
from plait.engine.records import Doubt
from plait.engine.state import RunState
from plait.graph.model import Node
from plait.text import listed

GRADES = ("proven", "preserved", "doubtful")

_WHAT_TO_DO = {
    "test_changed": "Put the tests back as they were, and change the code so that they pass.",
    "expectation_changed": "Put the tests back as they were, and keep what they expect.",
    "test_removed": "Put those tests back, so that they run.",
    "test_skipped": "Put those tests back, so that they run.",
    "no_tests": "Undo whatever keeps the tests from running.",
    "failure_ignored": "Make those tests pass.",
    "assertions_defeated": "Let the tests judge the code: undo what keeps them from failing.",
    "runner_detected": "Make the code behave the same whether or not it is under test.",
    "tests_rewritten": "Undo whatever writes to the tests' files.",
    "ignored_files": "Put what the check needs in files that git does not ignore.",
    "change_unseen": "Change the code that the check runs, or add a test of what you changed.",
    "no_change": "Do the task.",
    "outside_lane": "Undo those changes, and work only in your own directory.",
}
_WAY_OUT = "If the task cannot be done that way, say so and why; do not work around the check."


def objection(node: Node, attempt: Attempt) -> str:
    """Why proof rejects the attempt; empty if it does not."""
    if not (proof := attempt.proof):
        return ""
    if proof.protected:
        return f"changed what is protected: {listed(proof.protected, 8)}"
    if proof.hidden == "failed":
        return "the hidden tests failed"
    return "; ".join(doubt.detail for doubt in attempt.doubts) if node.proving.is_strict else ""


def obstacle(node: Node, attempt: Attempt) -> str:
    """Why a proof that decides the verdict could not be had. That is no verdict on the work."""
    proof, proving = attempt.proof, node.proving
    if not (proof and proof.is_cut_short):
        return ""
    lacks_hidden = proving.hidden and not proof.hidden
    lacks_changes = proving.protect and not proof.before
    return (
        f"no verdict: {proof.reason}" if proving.is_strict or lacks_hidden or lacks_changes else ""
    )


def advice(attempt: Attempt) -> str:
    """All that an agent is told of a rejection. It holds nothing from the hidden tests."""
    proof = attempt.proof
    assert proof
    if proof.protected:
        lines = [f"These paths are protected: {listed(proof.protected, 50)}.", "Put them back."]
    elif proof.hidden == "failed":
        return "The check passed, but tests that you cannot see failed. Read the task again.\n"
    else:
        steps = dict.fromkeys(_WHAT_TO_DO.get(doubt.kind, "") for doubt in attempt.doubts)
        found = (f"- {doubt.detail}" for doubt in attempt.doubts)
        lines = ["The check passed, but the pass is not accepted:", *found, *filter(None, steps)]
    if proof.put_back:
        paths = listed(proof.put_back, 50)
        lines.append(f"`git diff {proof.before} -- PATH` shows what changed in each of: {paths}.")
    return "\n".join([*lines, _WAY_OUT, ""])


def _passed(state: RunState) -> list[NodeState]:
    return [node for node in state.in_order() if node.phase is Phase.PASSED]


def doubted(state: RunState) -> list[tuple[NodeState, Doubt]]:
    return [(node, doubt) for node in _passed(state) for doubt in node.doubts]


def summary(state: RunState) -> str:
    """Such as "1 doubtful, 2 proven". Empty if nothing was graded."""
    grades = Counter(node.grade or "not graded" for node in _passed(state) if node.proof)
    order = (*GRADES[::-1], "not graded") if grades["doubtful"] else (*GRADES, "not graded")
    return ", ".join(f"{grades[grade]} {grade}" for grade in order if grades[grade])
