"""A trial's figures, worked out from its run each time, so that a resumed one reports too.

`msgspec.to_builtins` gives any of these as JSON.
"""

from collections import defaultdict
from contextlib import suppress
from statistics import fmean
from typing import Literal

from msgspec import Struct

from plait.errors import PlaitError
from plait.runs.catalog import Run, newest_runs, read_run
from plait.runs.feed import timestamp
from plait.trials import intervals
from plait.trials.design import KEY, Arm, Design, Kind, Routed, design_of
from plait.trials.outcomes import Basis, Outcome, outcomes_of

Status = Literal["done", "incomplete", "unfinished"]
Verdict = Literal["gain", "loss", "no_evidence", "measured", "not_measured", "unfinished"]


class Interval(Struct):
    """Shares from 0 to 1, or differences of them. The limits are those of a 95% interval."""

    value: float
    low: float
    high: float


class ArmResult(Struct):
    arm: str
    passed: int
    attempts: int
    rate: Interval | None
    mean_cost_usd: float | None
    mean_tokens: float | None
    mean_seconds: float | None


class CaseResult(Struct):
    id: str
    prompt: str
    attempts: int
    """In each arm."""
    passed: dict[str, int]


class Measure(Struct):
    """A pass is a task that was done, or a session that rightly did or did not load the skill."""

    kind: Kind
    verdict: Verdict
    """Of the first arm against the second; `measured` if there is no second."""
    arms: list[ArmResult]
    difference: Interval | None
    cases: list[CaseResult]
    basis: Basis = "verified"
    """What decided each pass: a program, or a model's reading of written expectations."""


class TrialResult(Struct):
    skill: str
    arms: list[Arm]
    routed: list[Routed]
    run_id: str | None = None
    """None if only the router was asked."""
    started_at: str | None = None
    status: Status = "done"
    """`incomplete` if it has ended with attempts that are not counted."""
    calls: int = 0
    cost_usd: float | None = 0
    cost_unknown: bool = False
    measures: list[Measure] = []
    attempts: list[Outcome] = []


def result_of(run: Run) -> TrialResult:
    state, design = run.state, design_of(run.state)
    outcomes = [one for slot in design.slots() for one in outcomes_of(run, design, slot)]
    states = {outcome.state for outcome in outcomes}
    if_ended: Status = "incomplete" if "not_counted" in states else "done"
    kinds: list[tuple[Kind, Basis]] = [(c.kind, "verified") for c in design.cases if c.is_verified]
    kinds += ((case.kind, "model-judged") for case in design.cases if case.expectations)
    return TrialResult(
        design.skill,
        design.arms,
        design.routed,
        state.id,
        timestamp(state.created.at),
        "unfinished" if "pending" in states else if_ended,
        state.calls,
        state.cost.as_number(),
        bool(state.cost.unknown),
        [measure(design, kind, outcomes, basis) for kind, basis in dict.fromkeys(kinds)],
        outcomes,
    )


def past_trials(skill: str | None = None) -> list[TrialResult]:
    """Of one skill or of all, newest first. A run that cannot be read is left out."""
    results = []
    for folder in newest_runs()[0]:
        with suppress(OSError, PlaitError):
            with folder.journal.open("rb") as journal:
                if f'"{KEY}"'.encode() not in journal.readline():
                    continue
            run = read_run(folder)
            if run.state.graph.is_trial and skill in (None, design_of(run.state).skill):
                results.append(result_of(run))
    return results


def measure(
    design: Design, kind: Kind, outcomes: list[Outcome], basis: Basis = "verified"
) -> Measure:
    """Each case weighs the same in both arms, or losing attempts at a hard one would be a gain."""
    cases = {
        case.id: case
        for case in design.cases
        if case.kind == kind and (case.is_verified if basis == "verified" else case.expectations)
    }
    outcomes = [outcome for outcome in outcomes if outcome.basis == basis]
    counted = defaultdict[tuple[str, str], list[Outcome]](list)
    for outcome in outcomes:
        if outcome.is_counted:
            counted[outcome.case, outcome.arm].append(outcome)
    kept: dict[str, list[Outcome]] = {arm.name: [] for arm in design.arms_of(kind)}
    rows = []
    for case in cases.values():
        row = CaseResult(case.id, case.prompt, min(len(counted[case.id, arm]) for arm in kept), {})
        for arm, gathered in kept.items():
            gathered += (paired := counted[case.id, arm][: row.attempts])
            row.passed[arm] = _passes(paired)
        rows.append(row)
    rates = {arm: intervals.rate(_passes(some), len(some)) for arm, some in kept.items() if some}
    gap = intervals.difference(*rates.values()) if len(rates) == 2 else None
    # No verdict before the end: stopping when the figures look good would make any look true.
    is_open = any(outcome.state == "pending" and outcome.case in cases for outcome in outcomes)
    verdict: Verdict = "unfinished" if is_open else _verdict(gap) if rates else "not_measured"
    arms = [_arm(arm, some, rates.get(arm)) for arm, some in kept.items()]
    return Measure(kind, verdict, arms, _interval(gap), rows, basis)


def _verdict(gap: intervals.Estimate | None) -> Verdict:
    if gap is None:
        return "measured"
    return "gain" if gap.low > 0 else "loss" if gap.high < 0 else "no_evidence"


def _passes(outcomes: list[Outcome]) -> int:
    return sum(outcome.state == "passed" for outcome in outcomes)


def _interval(estimate: intervals.Estimate | None) -> Interval | None:
    return Interval(*(round(number, 4) for number in estimate)) if estimate else None


def _arm(name: str, outcomes: list[Outcome], rate: intervals.Estimate | None) -> ArmResult:
    def mean(field: str) -> float | None:
        known = [value for outcome in outcomes if (value := getattr(outcome, field)) is not None]
        return round(fmean(known), 6) if known else None

    means = map(mean, ("cost_usd", "tokens", "seconds"))
    return ArmResult(name, _passes(outcomes), len(outcomes), _interval(rate), *means)
