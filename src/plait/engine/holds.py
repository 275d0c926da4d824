"""Holds: which agents may not start for now, and why. A hold covers a runtime or one model."""

from collections.abc import Iterable
from typing import NamedTuple

from plait.capabilities import capabilities_of
from plait.engine import records as r

# The service is not answering, and may be again at any moment.
TRANSIENT = ("outage", "rate_limit")

# An hour's window is no less over because two clocks disagree by this much.
_CLOCK_SKEW = 600
_SKEW_WAIT = 60


class Demand(NamedTuple):
    """What an agent asks of a service. Other jobs ask nothing."""

    runtime: str = ""
    model: str = ""  # As the node names it; empty for the CLI's default.


def scope(hold: r.HoldPlaced | r.HoldLifted) -> str:
    return f"{hold.runtime}/{hold.model}" if hold.model else hold.runtime


def covers(hold: r.HoldPlaced, demand: Demand) -> bool:
    is_model = _is_named(hold, demand) or demand.model in hold.aliases
    return hold.runtime == demand.runtime and is_model


def _is_named(hold: r.HoldPlaced, demand: Demand) -> bool:
    """A native CLI names a family, such as `opus`. Over ACP the name is the node's own."""
    if capabilities_of(hold.runtime).speaks_acp:
        return hold.model in ("", demand.model)
    return hold.model in demand.model


def hold_on(demand: Demand, holds: Iterable[r.HoldPlaced]) -> r.HoldPlaced | None:
    return next((hold for hold in holds if covers(hold, demand)), None)


def narrowed(
    hold: r.HoldPlaced, model: str, demand: Demand, holds: dict[str, r.HoldPlaced]
) -> r.HoldPlaced:
    """Only the CLI knows which model a default or an alias means, so the hold learns them."""
    hold.model = model
    known = earlier.aliases if (earlier := holds.get(scope(hold))) else []
    hold.aliases = known if _is_named(hold, demand) else [*known, demand.model]
    return hold


def extra_usage_hold(started: r.AttemptStarted, work: r.WorkFinished) -> r.HoldPlaced:
    """Each try is paid for, so with no reset to go by, a person must decide."""
    until = None
    if work.resets_at and work.resets_at > started.at:
        until = work.resets_at + 0.5
    elif work.resets_at and work.resets_at > started.at - _CLOCK_SKEW:
        until = work.at + _SKEW_WAIT
    message = "the plan's usage is used up, and further calls are charged as extra usage"
    return r.HoldPlaced(started.runtime, "extra_usage", message, until)
