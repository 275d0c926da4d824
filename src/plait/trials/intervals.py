"""95% intervals that hold for the few attempts that a trial can afford."""

import bisect
import math
from typing import NamedTuple

_TAIL = 0.025


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def rate(passed: int, attempts: int) -> Estimate:
    """Clopper and Pearson's exact interval."""
    return Estimate(
        passed / attempts, _least(passed, attempts), 1 - _least(attempts - passed, attempts)
    )


def difference(first: Estimate, second: Estimate) -> Estimate:
    """Newcombe's square-and-add, here of exact limits.

    With Wilson's, as he has it, three passes against three failures would be evidence.
    """
    value = first.value - second.value
    return Estimate(
        value,
        value - math.hypot(first.value - first.low, second.high - second.value),
        value + math.hypot(first.high - first.value, second.value - second.low),
    )


def least_visible_gain(attempts: int) -> float | None:
    """The smallest difference around a rate of one half that is evidence; None if none is."""

    def is_evidence(gap: int) -> bool:
        worse = (attempts - gap) // 2
        return difference(rate(worse + gap, attempts), rate(worse, attempts)).low > 0

    gaps = range(1, attempts + 1)
    index = bisect.bisect_left(gaps, True, key=is_evidence)
    return gaps[index] / attempts if index < attempts else None


def _least(passed: int, attempts: int) -> float:
    """The lowest rate at which this many passes, or more, are no surprise."""
    if not passed:
        return 0.0
    counts = range(passed, attempts + 1)
    ways = [
        _log_factorial(attempts) - _log_factorial(k) - _log_factorial(attempts - k) for k in counts
    ]
    low, high = 0.0, passed / attempts
    for _ in range(40):
        middle = (low + high) / 2
        hit, miss = math.log(middle), math.log1p(-middle)
        chance = sum(
            math.exp(way + k * hit + (attempts - k) * miss)
            for k, way in zip(counts, ways, strict=True)
        )
        low, high = (middle, high) if chance < _TAIL else (low, middle)
    return low


def _log_factorial(number: int) -> float:
    return math.lgamma(number + 1)
