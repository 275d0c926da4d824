"""The labels, icons and wording with which pages show states, qualifiers and figures."""

import re
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any, NamedTuple

from plait.engine.items import why_dropped
from plait.engine.nodes import NodeState, Phase
from plait.engine.proofs import doubted
from plait.money import Cost
from plait.runs.catalog import Run
from plait.text import without_escapes

# Controls, and the marks that would show text in another order than it has.
_CONTROLS = "\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069"
_UNSEEN = re.compile(f"[{_CONTROLS}]")
# Prose and emoji need some of these, but in a file they are a change that nobody could see.
_NO_WIDTH = "\xad\u200b-\u200f\u2028\u2029\u2060-\u2064\ufeff\U000e0000-\U000e01ef"
_UNSEEN_IN_FILE = re.compile(f"[{_CONTROLS}{_NO_WIDTH}\r\n]")


class Look(NamedTuple):
    """How a state is shown. It always has an icon and a label, so colour is never the only cue."""

    tone: str
    icon: str
    label: str


QUALIFIERS = {
    "doubtful": "It passed, but there is reason to doubt what that shows.",
    "proven": "Plait ran a command itself. It fails without the change, and passes with it.",
    "preserved": "Plait ran a command itself. It passed before the change, and still does.",
    "verified": "Plait ran a command itself, and it succeeded. Its output is the evidence.",
    "approved": "A person approved this gate.",
    "self-reported": "The agent's own reply matched a pattern. Nothing checked that it is true.",
    "exit-only": "It ended without an error. Nothing checked the work.",
}
_PHASES = {
    Phase.PENDING: Look("idle", "pending", "pending"),
    Phase.ACTIVE: Look("live", "running", "running"),
    Phase.FANNED: Look("live", "running", "running"),
    Phase.WAITING: Look("wait", "waiting", "needs you"),
    Phase.ASKING: Look("wait", "waiting", "asks you"),
    Phase.OBJECTING: Look("wait", "rework", "sends work back"),
    Phase.FAILED: Look("fail", "failed", "failed"),
    Phase.SKIPPED: Look("idle", "skipped", "skipped"),
    Phase.BLOCKED: Look("idle", "blocked", "blocked"),
}
_STATUSES = {
    "RUNNING": Look("live", "running", "Running"),
    "PLANNING": Look("live", "running", "Planning"),
    "PAUSED": Look("wait", "paused", "Paused"),
    "ABANDONED": Look("fail", "alert", "Abandoned"),
    "PASS": Look("pass", "passed", "Passed"),
    "FAIL": Look("fail", "failed", "Failed"),
}
_OUTCOMES = {
    "question": _PHASES[Phase.ASKING],
    "waiting": _PHASES[Phase.WAITING],
    "failed": _PHASES[Phase.FAILED],
    "conflict": Look("fail", "alert", "conflicts"),
    "left_out": Look("idle", "skipped", "left out"),
    "unfinished": Look("idle", "paused", "unfinished"),
    "skipped": _PHASES[Phase.SKIPPED],
    "not_needed": Look("idle", "skipped", "not needed"),
}
_DOUBTFUL = Look("wait", "alert", "doubtful")


def task_look(task: dict[str, Any]) -> Look:
    """Of a task of the report."""
    if task["outcome"] != "passed":
        return _OUTCOMES[task["outcome"]]
    if task["doubts"]:
        return _DOUBTFUL
    if task["verified"]:
        return Look("pass", "passed", task["proof"] or "verified")
    return Look("pass", "claimed", "unchecked")


def pass_look(node: NodeState) -> Look:
    if any(one.doubts and not why_dropped(one) for one in node.with_members()):
        return _DOUBTFUL
    icon = "passed" if node.provenance in ("verified", "approved") else "claimed"
    return Look("pass", icon, node.grade or node.provenance)


def node_look(run: Run, node: NodeState) -> Look:
    if node.is_retired:
        return Look("idle", "skipped", "left the graph")
    if reason := node.left_out or why_dropped(node):
        return Look("idle", "skipped", "left out" if reason == "skipped" else "not needed")
    if node.is_asking:  # Even if a halt has swept it aside.
        return _PHASES[Phase.WAITING]
    if node.phase is Phase.PASSED:
        return pass_look(node)
    if node.phase is Phase.FAILED and node.cause in ("cancelled", "rejected"):
        is_rejected = node.cause == "rejected"
        return (
            Look("fail", "failed", "rejected")
            if is_rejected
            else Look("idle", "blocked", "stopped")
        )
    if node.phase in (Phase.ACTIVE, Phase.FANNED):
        if run.status != "RUNNING":
            return Look("idle", "paused", "unfinished")
        if node.phase is Phase.ACTIVE and node.id not in run.state.running:
            return Look("idle", "paused", "queued")
    return _PHASES[node.phase]


def run_look(run: Run) -> Look:
    if (run.state.waiting_gates or run.state.questions) and run.status in ("RUNNING", "PAUSED"):
        return Look("wait", "waiting", "Needs you")
    if run.status == "FAIL" and run.state.is_stopping:
        return Look("idle", "blocked", "Stopped")
    if run.status == "PASS" and doubted(run.state):
        return Look("wait", "alert", "Passed, with doubts")
    return _STATUSES[run.status]


def question_of(node: NodeState) -> str:
    """The page says that it is a question. `BLOCKED:` stays, since that says more."""
    return node.question.removeprefix("QUESTION: ")


def kind_of(node: NodeState) -> str:
    spec = node.choice
    return f"{spec.runtime} {spec.model}".strip() if spec.kind == "agent" else spec.kind


def usd(amount: Decimal | float) -> str:
    """Small sums keep the digits that tell them apart."""
    text = f"${amount:,.4f}" if amount < 1 else f"${amount:,.2f}00"
    return text[:-2] + text[-2:].rstrip("0")


def money(cost: Cost) -> str:
    if cost.unknown and not cost.usd:
        return "unknown"
    return usd(cost.usd) + " + unknown" * bool(cost.unknown)


def compact(count: int) -> str:
    if count < 10_000:
        return f"{count:,}"
    return f"{count / 1e3:.0f}k" if count < 999_500 else f"{count / 1e6:.1f}M"


def iso(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="milliseconds")


def visible(text: str) -> str:
    """Without a terminal's colours, and with what could hide or reorder text spelt out."""
    return _UNSEEN.sub(lambda mark: ascii(mark[0])[1:-1], without_escapes(text))


def exact(line: str) -> str:
    """For a file's name or line, of which a reviewer must see every character."""
    return _UNSEEN_IN_FILE.sub(lambda mark: ascii(mark[0])[1:-1], line)
