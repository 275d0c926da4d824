"""The verdicts of a trial's graders and of its judge on one attempt."""

from typing import Literal, NamedTuple

import msgspec
from msgspec import Struct

from plait.engine.nodes import Attempt, NodeState
from plait.runs.catalog import Run
from plait.text import one_line
from plait.trials.design import Slot
from plait.trials.sessions import Evidence, is_pending, reply_of

State = Literal["passed", "failed", "not_counted", "pending"]


class Grade(NamedTuple):
    state: State
    node: str
    """The node that gave it, or that must run again."""
    detail: str = ""


class _Opinion(Struct):
    met: bool
    evidence: str = ""


def by_graders(run: Run, slot: Slot, attempt: Attempt) -> Grade:
    if not (found := _evidence_on(run, slot, attempt)):
        return _lacking(run.state.nodes[slot.evidence_node])
    if failed := found[0].failed:
        return Grade("failed", slot.node, f"it did not pass the graders {', '.join(failed)}")
    return Grade("passed", slot.node)


def by_judge(run: Run, slot: Slot, attempt: Attempt) -> Grade:
    """The judge's first answer stands, so that asking again cannot improve a rate."""
    if not (found := _evidence_on(run, slot, attempt)):
        return _lacking(run.state.nodes[slot.evidence_node])
    node, case = run.state.nodes[slot.judge_node], slot.case
    for answer in (a for a in node.attempts if a.provenance and a.started.number in found[1]):
        try:
            opinions = msgspec.json.decode(reply_of(run, answer), type=dict[str, _Opinion])
            unmet = [
                f"{one_line(text, 100)} ({one_line(opinions[key].evidence, 200)})"
                for key, text in zip(case.statement_keys, case.expectations, strict=True)
                if not opinions[key].met
            ]
        except (msgspec.DecodeError, KeyError):
            continue
        detail = f"not met: {'; '.join(unmet)}" if unmet else ""
        return Grade("failed" if unmet else "passed", slot.judge_node, detail)
    return _lacking(node)


def _evidence_on(run: Run, slot: Slot, attempt: Attempt) -> tuple[Evidence, range] | None:
    """With the numbers of the attempts that followed, up to the agent's next one."""
    number = attempt.started.number
    later = (a.started.number for a in run.state.nodes[slot.node].attempts)
    following = range(number, min((n for n in later if n > number), default=1 << 62))
    for gathering in run.state.nodes[slot.evidence_node].attempts:
        if gathering.provenance and gathering.started.number in following:
            try:
                evidence = msgspec.json.decode(reply_of(run, gathering), type=Evidence)
            except msgspec.DecodeError:
                continue
            if evidence.attempt == number and evidence.is_gradable:
                return evidence, following
    return None


def _lacking(node: NodeState) -> Grade:
    if is_pending(node):
        return Grade("pending", node.id)
    return Grade("not_counted", node.id, node.detail or "it gave no verdict")
