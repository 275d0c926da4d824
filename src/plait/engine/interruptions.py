"""Work that was cut short through no fault of its own. It is no verdict, and spends no retry."""

import zlib

from msgspec.structs import replace

from plait.engine import records as r
from plait.engine.fallbacks import can_fall_back
from plait.engine.holds import hold_on, narrowed
from plait.engine.nodes import Attempt, NodeState
from plait.engine.state import RunState
from plait.money import dollars
from plait.text import format_duration

CUT_SHORT = ("lost", "stopped", "unstarted", "reopened")
MAX_LOSSES = 3
# One node's waits between tries, before all the agents of its runtime are held.
BACKOFF = (1, 2, 4, 8)
# A call that uses a tool earns the node those tries again, up to this many in all.
MAX_QUICK_TRIES = 20
# How often an agent that has worked until its timeout is given all that time again.
MAX_OVERRUNS = 2
FIRST_HOLD, LONGEST_HOLD = 15, 300
# How long a run waits in all when it is given no time. A usage window lasts five hours.
PATIENCE = {"rate_limit": 3600, "usage_limit": 6 * 3600, "outage": 12 * 3600}

_WORTH_ANOTHER_TRY = ("overload", "outage", "rate_limit", "program_missing")
_HOLDS: dict[str, r.HoldReason] = {
    "overload": "outage",
    "outage": "outage",
    "rate_limit": "rate_limit",
    "usage_limit": "usage_limit",
    "billing": "billing",
    "logged_out": "logged_out",
    "program_missing": "program_missing",
}


def after_interruption(
    state: RunState, node: NodeState, attempt: Attempt, now: float
) -> r.Record | None:
    """What to do about it, or None if the attempt is to be judged."""
    work, started = attempt.work, attempt.started
    assert work
    reason = work.problem if work.end == "exited" else work.end
    count = node.interruptions.get(reason, 0)
    was_continuing = bool(started.resumes) and not started.forks
    own_budget = dollars(node.node.budget_usd)
    has_budget_left = not own_budget or node.carried_usd + work.cost.usd < own_budget

    def again(
        wait: float = 0, continues: bool = work.used_tools or was_continuing
    ) -> r.Interrupted:
        not_before = now + wait if wait else 0
        return r.Interrupted(
            node.id, reason, work.message, not_before, continues and has_budget_left
        )

    if reason in CUT_SHORT and started.kind == "command":
        detail = "it was cut off and may have done its work; --retry-failed runs it again"
        return r.NodeFailed(node.id, "outcome_unknown", detail)
    if reason in ("stopped", "no_room"):
        return again()
    if reason == "lost" and count < MAX_LOSSES:
        return again(continues=False)
    if reason == "no_session" and was_continuing:
        return again(continues=False)
    if reason == "budget" and started.is_runs_budget and has_budget_left and work.cost.usd:
        return again(continues=True)
    if reason not in _HOLDS:
        return None
    if work.is_overdue and work.used_tools and node.overruns >= MAX_OVERRUNS:
        return None
    has_reset_since = work.resets_at and work.ended < work.resets_at <= now
    if has_reset_since or hold_on(state.demand(node), state.holds.values()):
        return again()
    if reason in _WORTH_ANOTHER_TRY and can_fall_back(state, node):
        # It places no hold, which would cost the nodes without a fallback their quick tries.
        return replace(again(), falls_back=True)
    stalls = 0 if work.used_tools else node.stalls
    if reason in _WORTH_ANOTHER_TRY and stalls < len(BACKOFF) and count < MAX_QUICK_TRIES:
        return again(BACKOFF[stalls] * _jitter(state, started))
    hold = r.HoldPlaced(started.runtime, _HOLDS[reason], work.message)
    if hold.reason in PATIENCE:
        _set_time(hold, state, attempt, count, now)
    return narrowed(hold, work.limited_model, state.demand(node), state.holds)


def _set_time(
    hold: r.HoldPlaced, state: RunState, attempt: Attempt, count: int, now: float
) -> None:
    assert attempt.work
    resets_at, waited = attempt.work.resets_at, state.waited.get((hold.runtime, hold.reason), 0)
    # A reset time that turns out to be early must not become a busy loop.
    soonest = now + min(2**count, LONGEST_HOLD)
    if resets_at and resets_at > now:
        hold.until = max(soonest, resets_at + 0.5)
    elif waited >= PATIENCE[hold.reason]:
        hold.message = (
            f"{hold.message.removesuffix('.')} (still so after {format_duration(waited)})"
        )
    elif hold.reason == "usage_limit":
        hold.until, hold.is_guess = soonest if resets_at else now + LONGEST_HOLD, True
    else:
        wait = min(max(waited, FIRST_HOLD), LONGEST_HOLD)
        hold.until, hold.is_guess = now + wait * _jitter(state, attempt.started), True


def _jitter(state: RunState, started: r.AttemptStarted) -> float:
    """From 1 to 1.5, by the run's random seed, so that agents and runs do not return together."""
    return 1 + zlib.crc32(f"{started.number}/{state.created.seed}".encode()) % 500 / 1000
