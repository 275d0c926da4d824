"""A trial in words: what it will spend, and what it found."""

from collections import Counter
from collections.abc import Iterator

from plait.invocation import command
from plait.text import counted, format_duration, listed, one_line
from plait.trials.design import Routed
from plait.trials.intervals import least_visible_gain
from plait.trials.results import ArmResult, Interval, Measure, TrialResult

_TITLES = {
    "helping": "Helping: tasks that were done",
    "should_fire": "Live firing: sessions that loaded it, as they should",
    "should_not_fire": "Live firing: sessions that left it alone, as they should",
}
_JUDGED = "Helping, model-judged: tasks that a model found to meet every written expectation"
_MOST = 10


def describe_trial(result: TrialResult) -> Iterator[str]:
    yield f"Trial of {result.skill}"
    for arm in result.arms:
        if arm.version:
            yield f"  {arm.name}: {arm.version}, sha256 {arm.sha256[:12]}"
    yield from describe_routing(result.routed)
    for measure in result.measures:
        title = _JUDGED if measure.basis == "model-judged" else _TITLES[measure.kind]
        yield from ("", title, *_measure(measure))
    if result.run_id:
        cost = "an unknown cost" if result.cost_usd is None else f"${result.cost_usd:.4f}"
        more = " + unknown" * (result.cost_unknown and result.cost_usd is not None)
        yield from ("", f"In all: {counted(result.calls, 'agent call')}, {cost}{more}")
        yield from _caveats(result, result.run_id)


def describe_routing(routed: list[Routed]) -> Iterator[str]:
    arms = dict.fromkeys(answer.arm for answer in routed)
    for arm in arms:
        yield from ("", "Firing through the router" + f" ({arm})" * (len(arms) > 1))
        for should_fire, words in ((True, "should"), (False, "should not")):
            if some := [a for a in routed if (a.arm, a.should_fire) == (arm, should_fire)]:
                fired = sum(answer.fired for answer in some)
                yield f"  fired on {fired} of {counted(len(some), 'prompt')} where it {words}"
                wrong = [answer for answer in some if answer.fired != should_fire]
                yield from (f"    ✗ {one_line(a.prompt, 60)} -> {a.answer}" for a in wrong[:_MOST])
                yield from [f"    and {len(wrong) - _MOST:,} more"] * (len(wrong) > _MOST)


def _measure(measure: Measure) -> Iterator[str]:
    if measure.arms[0].attempts:
        heading = ["ARM", "PASSED", "RATE", "95% INTERVAL", "MEAN COST", "TOKENS", "TIME"]
        yield from _aligned([heading, *map(_arm, measure.arms)])
        if len(measure.cases) > 1:
            rows = [
                [case.id, *(f"{n}/{case.attempts}" for n in case.passed.values()), case.prompt]
                for case in measure.cases
            ]
            heading = ["CASE", *(arm.arm.upper() for arm in measure.arms), "PROMPT"]
            yield from ("", *_aligned([heading, *rows]))
    if verdict := _verdict(measure):
        yield from ("", *(f"  {line}" for line in verdict))


def _aligned(rows: list[list[str]]) -> Iterator[str]:
    cells = [[one_line(cell, 64) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def _arm(arm: ArmResult) -> list[str]:
    assert arm.rate
    return [
        arm.arm,
        f"{arm.passed}/{arm.attempts}",
        f"{arm.rate.value:.0%}",
        f"{arm.rate.low:.0%} to {arm.rate.high:.0%}",
        "unknown" if arm.mean_cost_usd is None else f"${arm.mean_cost_usd:.4f}",
        f"{arm.mean_tokens:,.0f}",
        format_duration(arm.mean_seconds or 0),
    ]


def points(gap: Interval) -> str:
    value, low, high = (f"{100 * number:+.0f}" for number in (gap.value, gap.low, gap.high))
    return f"{value} points (95% interval {low} to {high})"


def _verdict(measure: Measure) -> list[str]:
    if measure.verdict == "unfinished":
        return ["UNFINISHED: there is no verdict until every attempt has run."]
    if measure.verdict == "not_measured":
        return ["NOT MEASURED: too few attempts really ran."]
    if not measure.difference:
        return []
    first, second = measure.arms
    other = "no skill" if second.arm == "without" else "the other version"
    found = f"{points(measure.difference)}, compared with {other}."
    if measure.verdict != "no_evidence":
        return [f"{measure.verdict.upper()}: {found}"]
    if first.passed == second.passed == first.attempts:
        why = "Every attempt passed, so these cases may be too easy to show one."
    elif first.passed == second.passed == 0:
        why = "No attempt passed: see whether these cases can be passed at all."
    else:
        why = sensitivity(first.attempts)
    return [f"NO EVIDENCE of a difference: {found}", why]


def sensitivity(attempts: int) -> str:
    each = f"With {counted(attempts, 'attempt')} in each arm,"
    if (least := least_visible_gain(attempts)) is None:
        return f"{each} no result can be evidence; raise --runs."
    return f"{each} it takes a difference of about {100 * least:.0f} points to be evidence."


def _caveats(result: TrialResult, run_id: str) -> Iterator[str]:
    # A task with a check and expectations has two outcomes for each attempt.
    bases = {attempt.case: attempt.basis for attempt in result.attempts}
    if denied := Counter(a.arm for a in result.attempts if a.denials and a.basis == bases[a.case]):
        arms = listed(f"{count} {arm}" for arm, count in denied.items())
        yield f"Attempts that were denied a tool: {arms}. 'allowed_tools' may be too narrow."
    if failed := next((a.node for a in result.attempts if a.state == "failed"), None):
        yield from ("To see a failed attempt:", f"  {command('logs', run_id, failed)}")
    if lost := list({a.node: a for a in result.attempts if a.state == "not_counted"}.values()):
        yield from ("", f"Not counted, for or against: {counted(len(lost), 'attempt')}.")
        yield from (f"  {a.node}: {one_line(a.detail, 160)}" for a in lost[:_MOST])
        yield from [f"  and {len(lost) - _MOST:,} more"] * (len(lost) > _MOST)
        if any(len(measure.arms) > 1 for measure in result.measures):
            yield "As many are left out of the other arm, so that each case weighs the same."
        flags = (word for attempt in lost for word in ("--from", attempt.node))
        yield from ("To run just these again:", f"  {command('resume', run_id, *flags)}")
