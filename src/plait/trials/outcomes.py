"""What one attempt of a trial showed. One that did not really run shows nothing."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from plait.engine.nodes import Attempt, NodeState
from plait.money import dollars, total
from plait.runs.catalog import Run
from plait.runtimes import RUNTIMES
from plait.runtimes.interface import Step
from plait.runtimes.stream import list_of
from plait.trials.design import Design, Slot, design_of
from plait.trials.grading import State, by_graders, by_judge
from plait.trials.sessions import events_of, has_answered, is_pending, sessions_of

Basis = Literal["verified", "model-judged"]


class Outcome(Struct):
    node: str
    case: str
    arm: str
    state: State
    detail: str = ""
    cost_usd: float | None = None
    tokens: int = 0
    seconds: float = 0
    denials: int = 0
    basis: Basis = "verified"

    @property
    def is_counted(self) -> bool:
        return self.state in ("passed", "failed")


def outcomes_of(run: Run, design: Design, slot: Slot) -> Iterator[Outcome]:
    """One for what a program could tell, and one for what a model made of it, as the case has."""
    outcome, attempt = _first_verdict(run, design, slot)
    if slot.case.is_verified:
        if attempt and outcome.state == "passed" and slot.case.graders:
            yield replace(outcome, **by_graders(run, slot, attempt)._asdict())
        else:
            yield outcome
    if slot.case.expectations:
        grade = by_judge(run, slot, attempt)._asdict() if attempt and has_answered(attempt) else {}
        yield replace(outcome, basis="model-judged", **grade)


def with_verdicts(run: Run) -> set[str]:
    """The nodes of the attempts that are counted, for which another call would change nothing."""
    design = design_of(run.state)
    return {slot.node for slot in design.slots() if _first_verdict(run, design, slot)[1]}


def _first_verdict(run: Run, design: Design, slot: Slot) -> tuple[Outcome, Attempt | None]:
    """It stands, so that trying failures again cannot improve a rate."""
    node = run.state.nodes[slot.node]
    outcome = Outcome(slot.node, slot.case.id, slot.arm.name, "not_counted", node.detail)
    for session, is_fresh in _sessions(run, slot, node):
        last = session[-1]
        if not (last.provenance or last.failure):
            continue
        if not is_fresh:
            outcome.detail = "it began on files that an earlier attempt had changed"
            continue
        if slot.case.kind == "helping":
            passed, outcome.detail = _helped(run, node, session)
        else:
            passed, outcome.detail = _chose_well(run, design, slot, session)
        if passed is not None:
            cost = total(attempt.cost for attempt in session)
            works = [attempt.work for attempt in session if attempt.work]
            outcome.state = "passed" if passed else "failed"
            outcome.cost_usd = None if cost.unknown else float(cost.usd)
            outcome.tokens = cost.usage.input_tokens + cost.usage.output_tokens
            outcome.seconds = round(sum(work.seconds for work in works), 3)
            outcome.denials = sum(len(work.denials) for work in works)
            return outcome, last
    if is_pending(node):
        outcome.state, outcome.detail = "pending", ""
    return outcome, None


def _sessions(run: Run, slot: Slot, node: NodeState) -> Iterator[tuple[list[Attempt], bool]]:
    """Each session with the attempts that continued it, and whether its files were untouched."""
    diff = run.state.nodes.get(slot.diff_node)
    cleared = (
        [attempt.started.number for attempt in diff.attempts if attempt.provenance] if diff else []
    )
    touched = [a.started.number for a in node.attempts if a.work and (a.work.used_tools or a.steps)]
    for session in sessions_of(node):
        start = session[0].started.number
        since = max((number for number in cleared if number < start), default=0)
        yield session, not (diff and any(since < number < start for number in touched))


def _helped(run: Run, node: NodeState, session: list[Attempt]) -> tuple[bool | None, str]:
    last = session[-1]
    checks = [step.finished for step in last.tries("check") if step.finished]
    verify = node.node.check.verify
    if reopened := next((check for check in checks if check.end == "reopened"), None):
        # `--retry-failed` ran the check again, after the worktree was gone. Only the first counts.
        has_timed_out = verify and reopened.seconds >= verify.timeout
        return (
            (False, "the check timed out") if has_timed_out else (None, "the check could not run")
        )
    if not (failure := last.failure):
        return True, ""
    budget = dollars(node.node.budget_usd)
    is_verdict = {
        "result_mismatch": True,
        "verify_failed": bool(checks) and checks[-1].end in ("exited", "timeout"),
        "budget_exceeded": bool(budget) and total(a.cost for a in session).usd >= budget,
        "timeout": failure.cause == "timeout" and _was_at_work(run, session),
    }
    return False if is_verdict.get(failure.cause) else None, failure.detail


def _was_at_work(run: Run, session: list[Attempt]) -> bool:
    """Its time went on the task, and not on waiting for the service."""
    is_waiting = False
    for event in events_of(run, session[-1:]):
        if event.get("subtype") == "api_retry" or event.get("type") == "error":
            is_waiting = True
        elif event.get("type") in ("assistant", "item.started", "item.completed"):
            is_waiting = False
    return not is_waiting and any(attempt.work and attempt.work.used_tools for attempt in session)


def _chose_well(
    run: Run, design: Design, slot: Slot, session: list[Attempt]
) -> tuple[bool | None, str]:
    if failure := session[-1].failure:
        return None, failure.detail
    name, was_listed, loaded = design.listed_as, False, list[str]()
    for event in events_of(run, session):
        was_listed |= event.get("subtype") == "init" and name in list_of(event.get("skills"))
        loaded += filter(
            None, map(_skill_called, RUNTIMES[session[-1].started.runtime].steps(event))
        )
    if not was_listed:
        return None, "nothing shows that the session was offered the skill"
    is_right = (name in loaded) == (slot.case.kind == "should_fire")
    return is_right, f"loaded {', '.join(dict.fromkeys(loaded)) or 'no skill'}"


def _skill_called(step: Step) -> str:
    is_call = step.kind == "tool" and step.text.startswith("Skill(")
    return step.text[len("Skill(") : -1].removeprefix("/") if is_call else ""
