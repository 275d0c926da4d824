"""When each attempt ran, and which chain of them decided how long the run took."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator

from msgspec import Struct

from plait.engine.nodes import Attempt, NodeState
from plait.engine.state import RunState
from plait.runs.accounts import outcome_of
from plait.text import format_duration
from plait.web.watching import Watched

# A stretch in which nothing ran takes at most this share of the time in which something did.
_IDLE_SHARE = 0.15


class Span(Struct, eq=False):
    node: NodeState
    number: int  # Of the attempt, from 1. A gate's wait has none.
    start: float
    end: float
    outcome: str
    is_critical: bool = False
    was_queued: bool = False  # On the critical path, it waited for a slot and not for a parent.

    @property
    def tone(self) -> str:
        if not self.number or self.outcome == "question":
            return "wait"
        return {"passed": "pass", "running": "live", "unfinished": "idle"}.get(self.outcome, "fail")


class Scale:
    """Maps times to positions from 0 to 100, shortening idle periods such as a night at a gate."""

    def __init__(self, spans: list[Span]) -> None:
        first, last = min(span.start for span in spans), max(span.end for span in spans)
        idle, reached = [], first
        for start, end in [*sorted((s.start, s.end) for s in spans if s.number), (last, last)]:
            idle += [(reached, start)] if start > reached else []
            reached = max(reached, end)
        longest = max(1, (last - first - sum(b - a for a, b in idle)) * _IDLE_SHARE)
        self.cuts = [(start, end) for start, end in idle if end - start > longest]
        self._moments, self._lengths = [first], [0.0]
        for start, end in self.cuts:
            before = self._lengths[-1] + start - self._moments[-1]
            self._moments += [start, end]
            self._lengths += [before, before + longest]
        self._lengths.append(self._lengths[-1] + last - self._moments[-1] + 1e-3)
        self._moments.append(last + 1e-3)

    def place(self, moment: float) -> float:
        return round(100 * _between(moment, self._moments, self._lengths) / self._lengths[-1], 2)

    def label(self, place: float) -> str:
        moment = _between(place / 100 * self._lengths[-1], self._lengths, self._moments)
        return format_duration(moment - self._moments[0])


def _between(value: float, known: list[float], wanted: list[float]) -> float:
    upper = min(max(bisect_right(known, value), 1), len(known) - 1)
    share = (value - known[upper - 1]) / ((known[upper] - known[upper - 1]) or 1)
    return wanted[upper - 1] + share * (wanted[upper] - wanted[upper - 1])


def outcome_in(watched: Watched, attempt: Attempt) -> str:
    outcome = outcome_of(attempt)
    return "unfinished" if outcome == "running" and not watched.is_live else outcome


def spans_of(watched: Watched, now: float) -> dict[str, list[Span]]:
    """By node, in the order in which they began."""
    state = watched.run.state
    found = {node.id: list(_spans(watched, node, now)) for node in state.in_order()}
    found = {name: spans for name, spans in found.items() if spans}
    _mark_critical(state, found)
    return dict(sorted(found.items(), key=lambda entry: entry[1][0].start))


def _spans(watched: Watched, node: NodeState, now: float) -> Iterator[Span]:
    updated = watched.run.state.updated_at
    for number, attempt in enumerate(node.attempts, 1):
        start, outcome = attempt.started.at, outcome_in(watched, attempt)
        parts = [attempt.work, *(step.finished for step in attempt.steps)]
        end = max((part.at for part in parts if part), default=updated)
        if attempt.work and not attempt.steps:  # A resume may have collected it much later.
            end = attempt.work.ended or end
        if end == start:  # Of an imported attempt, only the length is known.
            start -= attempt.seconds
        yield Span(node, number, start, max(start, now if outcome == "running" else end), outcome)
    for asking in watched.askings.get(node.id, ()):
        if decision := asking.decision:
            outcome = "approved" if decision.approved else "rejected"
        else:
            outcome = "waiting" if node.is_asking and not asking.ended else "withdrawn"
        end = asking.ended or (now if outcome == "waiting" else updated)
        yield Span(node, 0, asking.at, max(end, asking.at), outcome)


def _mark_critical(state: RunState, spans: dict[str, list[Span]]) -> None:
    """From the span that ended last, back through whatever each one last had to wait for."""
    every = [span for own in spans.values() for span in own]
    span, slots = max(every, key=lambda span: span.end, default=None), _Slots(state, every)
    while span:
        span.is_critical = True
        earlier = [
            other
            for node in _awaited(state, span.node, spans)
            for other in spans.get(node.id, ())
            if other.end <= span.start and not other.is_critical
        ]
        last = max(earlier, key=lambda other: other.end, default=None)
        if (holder := slots.freed_for(span)) and (not last or holder.end > last.end):
            span.was_queued, last = True, holder
        span = last


class _Slots:
    def __init__(self, state: RunState, spans: list[Span]) -> None:
        self._count = state.limits.concurrency
        self._attempts = sorted((span for span in spans if span.number), key=lambda span: span.end)
        self._ends = [span.end for span in self._attempts]
        self._starts = sorted(span.start for span in self._attempts)

    def freed_for(self, span: Span) -> Span | None:
        """The last attempt to end before this one began, if no slot was free until then."""
        if not (span.number and (ended := bisect_right(self._ends, span.start))):
            return None
        holder = self._attempts[ended - 1]
        # Several may end before the driver starts the next.
        since = self._starts[max(0, bisect_left(self._starts, holder.end) - 1)]
        running = bisect_right(self._starts, since) - bisect_left(self._ends, since)
        return holder if running >= self._count > 0 and not holder.is_critical else None


def _awaited(state: RunState, node: NodeState, spans: dict[str, list[Span]]) -> Iterator[NodeState]:
    yield node
    yield from (member for member in state.loops.get(node.id, ()) if member.node.feedback)
    seen, stack = set(), [node]
    while stack:
        waiter = stack.pop()
        while not waiter.node.depends_on and waiter.group:
            waiter = waiter.group
        for parent in (state.nodes[name] for name in waiter.node.waits_for if name not in seen):
            seen.add(parent.id)
            yield from parent.with_members()
            stack += [] if parent.id in spans else [parent]
