import itertools
import math
from functools import cache

import pytest

from plait.trials.design import Arm, Case, Design
from plait.trials.intervals import difference, least_visible_gain, rate
from plait.trials.outcomes import Outcome
from plait.trials.results import measure

RATES = [n / 20 for n in range(21)]
STATES = {"+": "passed", "-": "failed", "?": "not_counted", ".": "pending"}


def chance(passed, attempts, truth):
    return math.comb(attempts, passed) * truth**passed * (1 - truth) ** (attempts - passed)


@pytest.mark.parametrize(
    ("passed", "attempts", "low", "high"),
    [(0, 10, 0, 0.3085), (5, 10, 0.1871, 0.8129), (1, 1, 0.025, 1), (81, 263, 0.2527, 0.3676)],
)
def test_a_rate_has_its_exact_interval(passed, attempts, low, high):
    assert rate(passed, attempts)[1:] == pytest.approx((low, high), abs=1e-4)


def chance_of(event, attempts, first, second):
    return sum(
        chance(a, attempts, first) * chance(b, attempts, second)
        for (a, b), gap in gaps(attempts).items()
        if event(gap, first - second)
    )


@cache
def gaps(attempts):
    rates = list(enumerate(rate(passed, attempts) for passed in range(attempts + 1)))
    return {(a, b): difference(x, y) for (a, x), (b, y) in itertools.product(rates, repeat=2)}


@pytest.mark.parametrize("attempts", [4, 5, 10, 20])
def test_the_interval_of_a_difference_holds_the_truth_as_often_as_the_manual_says(attempts):
    def holds(gap, truth):
        return gap.low - 1e-9 <= truth <= gap.high + 1e-9

    for first, second in itertools.product(RATES, repeat=2):
        least = 0.95 if abs(first - second) <= 0.6 else 0.92
        assert chance_of(holds, attempts, first, second) >= least, (first, second)


@pytest.mark.parametrize("attempts", [1, 3, 4, 5, 10, 20, 50])
def test_a_useless_skill_is_called_a_gain_once_in_40_trials_at_most(attempts):
    assert max(chance_of(lambda gap, _: gap.low > 0, attempts, p, p) for p in RATES) <= 1 / 40


def test_the_least_visible_gain_is_as_the_manual_says():
    assert [least_visible_gain(n) for n in (3, 4, 10, 20, 50)] == [None, 1, 0.6, 0.35, 0.22]


def measured(**tasks):
    """Each task is two words, one for each arm, with a sign for each attempt."""
    arms = [Arm("with", "v"), Arm("without")]
    design = Design("s", "s", arms, 0, [Case(name, "helping", "") for name in tasks], [])
    outcomes = [
        Outcome("", name, arm.name, STATES[sign])
        for name, words in tasks.items()
        for arm, word in zip(arms, words.split(), strict=True)
        for sign in word
    ]
    return measure(design, "helping", outcomes)


@pytest.mark.parametrize(
    ("attempts", "verdict"),
    [
        ("++++ ----", "gain"),
        ("---- ++++", "loss"),
        ("+++ ---", "no_evidence"),
        ("+++++ ++---", "no_evidence"),
        ("++++++++ ????????", "not_measured"),
        ("++++++++ --??????", "no_evidence"),
        ("+++++++. --------", "unfinished"),
    ],
)
def test_verdicts(attempts, verdict):
    assert measured(a=attempts).verdict == verdict


def test_losing_attempts_at_a_hard_task_is_no_gain():
    lopsided = measured(easy="++++++++++ +?????????", hard="-????????? ----------")
    assert (lopsided.verdict, lopsided.difference.value) == ("no_evidence", 0)
