"""A node's proof, in the words and the JSON that every view shares."""

from typing import Any, NamedTuple

import msgspec

from plait.engine import proofs
from plait.engine import records as r
from plait.engine.nodes import Attempt, NodeState, Phase
from plait.engine.state import RunState
from plait.runs.folder import RunFolder
from plait.text import counted, listed, one_line

_MOST_DOUBTS = 10
SUBJECTS = {
    "baseline": "old code, old tests",
    "clean": "new code, new tests",
    "old-tests": "new code, old tests",
    "old-code": "old code, new tests",
    "wrong-tests": "new code, old tests made wrong",
    "unaware": "new code that cannot tell it is under test",
    "handover": "an earlier agent's code and tests",
    "handover-tests": "new code, an earlier agent's tests",
    "canary": "changed files made unreadable",
    "hidden": "hidden tests",
}


class Row(NamedTuple):
    """One experiment, as a node used it."""

    kind: str
    started: r.ExperimentStarted
    finished: r.ExperimentFinished | None

    @property
    def subject(self) -> str:
        return SUBJECTS.get(self.kind, self.kind)

    @property
    def outcome(self) -> str:
        if not (finished := self.finished):
            return "running"
        if finished.problem:
            return "no verdict"
        if finished.exit_code is None:
            return "timed out"
        return "passed" if finished.passed else "failed"

    @property
    def remark(self) -> str:
        if not (finished := self.finished):
            return ""
        if finished.failing:
            return f"failing: {listed(finished.failing, 5)}"
        return finished.problem or (counted(finished.tests, "test") if finished.tests else "")


def rows(state: RunState, node: NodeState, attempt: Attempt | None) -> list[Row]:
    """Those that its proof rests on. Until it has one, the baselines that were run for it."""
    if attempt and attempt.proof:
        used = ((ref.kind, state.experiments[ref.number]) for ref in attempt.proof.experiments)
        return [Row(kind, job.started, job.finished) for kind, job in used]
    jobs = state.experiments.values() if node.node.is_proved else ()
    own = (job for job in jobs if job.started.node == node.id and job.started.kind == "baseline")
    return [Row("baseline", job.started, job.finished) for job in own]


def reason(node: NodeState) -> str:
    """What its grade rests on, or why it has none. Empty if none was asked for."""
    if node.grade == "doubtful":
        return node.doubts[0].detail
    if node.proof:
        return node.proof.reason or node.detail
    return "the check has not passed" if node.node.is_proved else ""


def remarks(attempt: Attempt) -> list[str]:
    """For a line about an attempt that passed: its doubts first."""
    proof = attempt.proof
    found = [doubt.detail for doubt in attempt.doubts]
    if proof and proof.reason and not found:
        found = [f"{attempt.grade or 'not graded'}: {proof.reason}"]
    elif found:
        found[0] = f"{attempt.grade or 'doubt'}: {found[0]}"
    return found + (proof.notes if proof else [])


def as_json(state: RunState, folder: RunFolder, node: NodeState) -> dict[str, Any]:
    proof, attempt = node.proof, node.current
    evidence = attempt and (attempt.result("check") or attempt.work)
    return {
        "proof": node.grade,
        "doubts": msgspec.to_builtins(node.doubts),
        "proof_reason": reason(node) or None,
        "proof_notes": proof.notes if proof else [],
        "touches_tests": proof.touches_tests if proof and proof.experiments else None,
        "hidden_tests": (proof and proof.hidden) or None,
        "check_seconds": round(evidence.seconds, 3) if proof and evidence else None,
        "experiments": [_row_as_json(folder, row) for row in rows(state, node, attempt)],
    }


def _row_as_json(folder: RunFolder, row: Row) -> dict[str, Any]:
    finished = row.finished or r.ExperimentFinished(row.started.number, "")
    return {
        "kind": row.kind,
        "tree": row.started.tree,
        "outcome": row.outcome,
        "exit_code": finished.exit_code,
        "seconds": round(finished.seconds, 3),
        "tests": finished.tests,
        "failing": finished.failing,
        "problem": finished.problem or None,
        "worker": finished.worker or None,
        "log": f"{folder.experiment(row.started.number)}/stdout",
    }


def run_lines(state: RunState) -> list[str]:
    """The doubts of a whole run, then its grades. Empty if it has neither."""
    doubted = proofs.doubted(state)
    lines = [f"Doubt: {n.id}: {one_line(d.detail, 500)}" for n, d in doubted[:_MOST_DOUBTS]]
    if rest := doubted[_MOST_DOUBTS:]:
        lines.append(f"And {counted(len(rest), 'more doubt')}.")
    ungraded = (n for n in state.in_order() if n.phase is Phase.PASSED and n.proof and not n.grade)
    why = "".join(f" ({node.id}: {one_line(reason(node), 300)})" for node in list(ungraded)[:1])
    return lines + ([f"Proof: {summary}{why}"] if (summary := proofs.summary(state)) else [])
