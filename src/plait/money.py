"""Dollars and tokens. Dollars are decimals, and an unknown cost is never zero."""

from collections.abc import Iterable
from decimal import Decimal
from operator import add

import msgspec

ZERO = Decimal(0)


def dollars(amount: float) -> Decimal:
    """To the billionth, which drops the noise of another program's float sums."""
    return Decimal(f"{amount:.9f}".rstrip("0").rstrip("."))


class Usage(msgspec.Struct, frozen=True, omit_defaults=True):
    input_tokens: int = 0
    cached_input_tokens: int = 0
    output_tokens: int = 0
    reasoning_output_tokens: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*map(add, self.counts(), other.counts()))

    def __sub__(self, other: "Usage") -> "Usage":
        return Usage(*(max(0, a - b) for a, b in zip(self.counts(), other.counts(), strict=True)))

    def __bool__(self) -> bool:
        return any(self.counts())

    def counts(self) -> tuple[int, ...]:
        return msgspec.structs.astuple(self)


class Cost(msgspec.Struct, frozen=True, omit_defaults=True):
    """The known dollars of some calls, and how many of them have no known price."""

    usd: Decimal = ZERO
    unknown: int = 0
    usage: Usage = Usage()

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(self.usd + other.usd, self.unknown + other.unknown, self.usage + other.usage)

    def as_number(self) -> float | None:
        return None if self.unknown and not self.usd else float(self.usd)

    def describe(self, sign: str = "$") -> str:
        if self.unknown and not self.usd:
            return "unknown"
        return f"{sign}{self.usd:.4f}" + (" + unknown" if self.unknown else "")


FREE = Cost()
UNKNOWN = Cost(unknown=1)


def total(costs: Iterable[Cost]) -> Cost:
    result = FREE
    for cost in costs:
        result = cost if result is FREE else result + cost
    return result
