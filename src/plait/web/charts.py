"""Turns figures into bar charts, which the macros in `templates/charts.html` draw."""

from collections.abc import Iterable
from typing import NamedTuple


class Bar(NamedTuple):
    label: str
    value: float
    text: str  # The value as a person reads it.
    is_partial: bool = False  # The true value is larger, by an unknown amount.
    href: str = ""

    @property
    def is_shown(self) -> bool:
        return bool(self.value or self.is_partial)


class Chart(NamedTuple):
    title: str
    bars: list[Bar]
    top: Bar | None  # The largest, unless all are zero.

    def share(self, bar: Bar) -> float:
        """In percent of the largest. A value above zero is never too small to see."""
        return round(max(100 * bar.value / self.top.value, 2), 2) if self.top and bar.value else 0


def chart(title: str, bars: Iterable[Bar]) -> Chart:
    bars = list(bars)
    top = max(bars, key=lambda bar: bar.value, default=None)
    return Chart(title, bars, top if top and top.value else None)
