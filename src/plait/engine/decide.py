"""Decides what a run does next. Each record costs its neighbours, not the graph."""

import hashlib
import heapq
from collections.abc import Iterator
from copy import copy
from typing import Literal, NamedTuple

from plait.engine import records as r
from plait.engine.fallbacks import choices_of
from plait.engine.holds import TRANSIENT, Demand, covers, hold_on
from plait.engine.items import choose, items_of, why_dropped
from plait.engine.judging import Fault, Move, judge, respond
from plait.engine.nodes import NodeState, Phase
from plait.engine.shares import share_of
from plait.engine.state import RunState
from plait.money import dollars
from plait.text import counted, listed

_WEAKEST_FIRST = ("exit-only", "self-reported", "approved", "verified")

# What a waiting job could be given to, best first, each with its number among the node's choices.
Choices = tuple[tuple[int, Demand], ...]
_NO_AGENT: Choices = ((0, Demand()),)


class Question(NamedTuple):
    """It takes files to answer. The answer is a record, applied before the next decision."""

    about: Literal["when", "for_each"]
    node: NodeState


class Engine:
    def __init__(self, state: RunState) -> None:
        self.state = state
        # What waits for a slot: a heap for each model, so that a held one costs nothing.
        self._queues: dict[Choices, list[tuple[bool, tuple[int, ...], str]]] = {}
        self._queued: dict[str, Move] = {}
        self._sleeping: dict[str, NodeState] = {}
        self._objections: dict[str, None] = {}

    def decide(self, now: float) -> Iterator[r.Record | Question]:
        """Apply each record to the state before asking for the next."""
        state = self.state
        for hold in list(state.holds.values()):
            if self._has_ended(hold, now):
                yield r.HoldLifted(hold.runtime, hold.model)
        state.touched |= {i: n for i, n in self._sleeping.items() if n.not_before <= now}
        while True:
            while state.touched:
                batch, state.touched = state.touched, {}
                for node in batch.values():
                    if decision := self._consider(node, now):
                        state.touched[node.id] = node
                        yield decision
            if not (decision := self._next_round() or self._next_start(now)):
                return
            yield decision

    def to_cancel(self) -> list[NodeState]:
        state = self.state
        return [
            node for node in state.running.values() if self._is_cut_off(node) or why_dropped(node)
        ]

    def wakes_at(self) -> float | None:
        """When time alone will let something start."""
        times = [node.not_before for node in self._sleeping.values()]
        if self.state.limits.wait:
            times += (hold.until for hold in self.holds() if hold.until)
        return min(times, default=None)

    def is_over(self) -> bool:
        """Whether the leg has nothing more to do or to wait for. Ask after `decide`."""
        state = self.state
        if state.running or self.wakes_at() is not None:
            return False
        waits_for_people = state.limits.wait and not state.limits.pauses_for_people
        return state.is_stopping or not (waits_for_people and self._needs_a_person())

    def holds(self) -> list[r.HoldPlaced]:
        """The holds that keep a node from starting."""
        held = (queue for queue in self._queues if self._head(queue) and not self._free(queue))
        waiting = [demand for choices in held for _, demand in choices]
        holds = self.state.holds.values()
        return [hold for hold in holds if any(covers(hold, demand) for demand in waiting)]

    def conclusion(self) -> r.LegFinished:
        state = self.state
        phases = {node.phase for node in state.nodes.values() if not node.is_retired}
        if phases <= {Phase.PASSED, Phase.SKIPPED}:
            return r.LegFinished("passed")
        if state.is_stopping:
            return r.LegFinished("failed", "stopped")
        if state.halted_by or not (self._needs_a_person() or self._queued):
            return r.LegFinished("failed")
        reasons = [hold.message for hold in self.holds()]
        if any(self._head(choices) for choices in self._queues if self._free(choices)):
            reasons.append(bound_reached(state))
        return r.LegFinished("paused", "; ".join(reasons))

    def _needs_a_person(self) -> bool:
        """A question outlasts a halt, so that its answer is not lost, but holds no leg open."""
        state = self.state
        return bool(state.waiting_gates or (state.questions and not state.halted_by))

    def _has_ended(self, hold: r.HoldPlaced, now: float) -> bool:
        state = self.state
        if hold.reason == "extra_usage" and state.limits.allows_extra_usage:
            return True
        # While other work keeps the leg open, another try costs no waiting.
        is_tried_again = state.limits.wait or (hold.reason in TRANSIENT and state.running)
        # Fallbacks can keep it open too, and later nodes are to return to their first choice.
        is_tried_again = is_tried_again or (state.has_fallbacks and state.answered_at > hold.at)
        return bool(is_tried_again and hold.until and hold.until <= now)

    def _queue_of(self, node: NodeState, move: Move) -> Choices:
        is_agent = move == "work" and node.work_kind == "agent"
        return tuple(choices_of(self.state, node).items()) if is_agent else _NO_AGENT

    def _free(self, choices: Choices) -> tuple[int, Demand] | None:
        holds = self.state.holds.values()
        return next((choice for choice in choices if not hold_on(choice[1], holds)), None)

    def _is_cut_off(self, node: NodeState) -> bool:
        return self.state.is_stopping or bool(self.state.halted_by and not node.survives_halt)

    def _consider(self, node: NodeState, now: float) -> r.Record | Question | None:
        self._queued.pop(node.id, None)
        self._sleeping.pop(node.id, None)
        if node.is_retired or node.id in self.state.running:
            return None
        if node.node.loop:
            self._objections[node.node.loop] = None
        if node.group and node.phase not in (Phase.PASSED, Phase.SKIPPED) and why_dropped(node):
            return None if node.open_members else r.NodeLeftOut(node.id)
        move = self._move(node, now)
        if not isinstance(move, str):
            return move
        if self._is_cut_off(node):
            return self._cancel(node)
        if move == "work" and node.not_before > now:
            self._sleeping[node.id] = node
        else:
            # A node that has begun keeps its turn through retries and checks.
            entry = (node.phase is Phase.PENDING, node.order, node.id)
            heapq.heappush(self._queues.setdefault(self._queue_of(node, move), []), entry)
            self._queued[node.id] = move
        return None

    def _cancel(self, node: NodeState) -> r.NodeFailed:
        cause = "it was stopped" if self.state.is_stopping else f"{self.state.halted_by} failed"
        return r.NodeFailed(node.id, "cancelled", f"cancelled: {cause}")

    def _move(self, node: NodeState, now: float) -> r.Record | Question | Move | None:
        if node.phase is Phase.ACTIVE:
            return _decided(node, now) if node.decision else judge(self.state, node, now)
        if node.is_settled or self.state.is_stopping or node.phase is Phase.ASKING:
            return None
        if node.phase is Phase.PENDING:
            return None if node.open_parents else self._admit(node)
        if node.phase is Phase.FANNED:
            if node.need and not node.has_chosen and (chosen := choose(node)):
                return r.ItemsChosen(node.id, chosen)
            return None if node.open_members else self._gather(node)
        if not self._is_cut_off(node):
            # A graph that was read again may have taken away the round that it waits for.
            rounds = node.node.feedback.max if node.node.feedback else 0
            if node.phase is Phase.OBJECTING and node.rounds_used >= rounds:
                return r.NodeFailed(node.id, node.cause, node.detail, node.judged)
            return None
        return r.NodeBlocked(node.id) if node.phase is Phase.WAITING else self._cancel(node)

    def _admit(self, node: NodeState) -> r.Record | Question | Move:
        rule = node.node.trigger_rule
        parents = [self.state.nodes[parent] for parent in node.node.depends_on]
        broken = next((p for p in parents if p.phase in (Phase.FAILED, Phase.BLOCKED)), None)
        skipped = next((p for p in parents if p.phase is Phase.SKIPPED and not p.left_out), None)
        if broken and rule != "all_done":
            return r.NodeBlocked(node.id, broken.id)
        if skipped and rule == "all_success":
            return r.NodeSkipped(node.id, f"{skipped.id} was skipped")
        if self._is_cut_off(node):
            return r.NodeBlocked(node.id)
        if node.node.when and not node.is_admitted:
            return Question("when", node)
        if node.node.kind == "fan-out":
            return Question("for_each", node)
        return r.GateReached(node.id) if node.node.kind == "gate" else "work"

    def _gather(self, group: NodeState) -> r.Record:
        unfinished = [m for m in group.members if m.phase in (Phase.FAILED, Phase.BLOCKED)]
        failed = [member.id for member in unfinished if member.phase is Phase.FAILED]
        if group.need and not group.has_chosen and (failed or not unfinished):
            count = sum(item.has_passed for item in items_of(group))
            detail = f"{count} of {counted(len(group.items or ()), 'item')} passed"
            return r.NodeFailed(group.id, "items", f"{detail}, and it needs {group.need}")
        if failed:
            return r.NodeFailed(group.id, "items", f"{listed(failed, 3)} failed")
        if unfinished:
            return r.NodeBlocked(group.id)
        ends = enumerate(self.state.exits(group))
        qualifiers = {end.provenance for number, end in ends if number not in group.dropped}
        weakest = next((word for word in _WEAKEST_FIRST if word in qualifiers), "exit-only")
        return r.NodePassed(group.id, weakest, _describe_items(group))

    def _next_round(self) -> r.Record | None:
        """A loop goes round once all that can still judge this round has done so."""
        while self._objections and not self.state.is_stopping:
            target, _ = self._objections.popitem()
            members = self.state.loops.get(target, [])
            if not (objectors := [m for m in members if m.phase is Phase.OBJECTING]):
                continue
            if any(member.phase is Phase.FAILED for member in members):
                first = objectors[0]
                return r.NodeFailed(first.id, first.cause, first.detail, first.judged)
            if not any(
                m.phase in (Phase.ACTIVE, Phase.FANNED, Phase.ASKING) or m.id in self._queued
                for m in members
            ):
                return r.RoundStarted(target, [objector.id for objector in objectors])
        return None

    def _head(self, choices: Choices) -> tuple[bool, tuple[int, ...], str] | None:
        queue = self._queues.get(choices, [])
        while queue:
            node = self.state.nodes[queue[0][2]]
            if (move := self._queued.get(node.id)) and self._queue_of(node, move) == choices:
                return queue[0]
            heapq.heappop(queue)
        return None

    def _next_start(self, now: float) -> r.Record | None:
        state = self.state
        if len(state.running) >= state.limits.concurrency:
            return None
        heads = [(head, choices) for choices in self._queues if (head := self._head(choices))]
        for (_, _, node_id), choices in sorted(heads):
            if not (free := self._free(choices)):
                continue
            choice, demand = free
            if hold := self._extra_usage_hold(demand, now) or self._reserve_hold(
                demand.runtime, now
            ):
                return hold
            if start := self._start(state.nodes[node_id], self._queued[node_id], choice):
                heapq.heappop(self._queues[choices])
                del self._queued[node_id]
                return start
        return None

    def _extra_usage_hold(self, demand: Demand, now: float) -> r.HoldPlaced | None:
        if self.state.limits.allows_extra_usage:
            return None
        holds = self.state.extra_usage.values()
        hold = hold_on(demand, (hold for hold in holds if not hold.until or hold.until > now))
        return copy(hold)

    def _reserve_hold(self, runtime: str, now: float) -> r.HoldPlaced | None:
        used, resets_at = self.state.windows.get(runtime, (0, None))
        left, reserve = max(0, round(100 - used * 100, 6)), self.state.limits.reserve
        if left >= reserve or (resets_at and resets_at <= now):
            return None
        message = f"{left:g}% of the usage window is left, under the reserve of {reserve:g}%"
        return r.HoldPlaced(runtime, "reserve", message, resets_at and resets_at + 0.5)

    def _start(self, node: NodeState, move: Move, choice: int) -> r.Record | None:
        state, number = self.state, self.state.attempts_numbered + 1
        # A plan's last nodes share one check, and must not change files under each other's.
        is_exclusive = state.graph.is_planned and node.node.check.verify
        if is_exclusive and any(other.node.check.verify for other in state.running.values()):
            return None
        if move != "work":
            return r.StepStarted(node.id, move)
        if node.work_kind != "agent":
            return r.AttemptStarted(
                node.id, number, "merge" if node.node.kind == "merge" else "command"
            )
        if bound_reached(state):
            return None
        spec = node.node.choices[choice]
        start = r.AttemptStarted(node.id, number, "agent", spec.runtime)
        start.fallback, start.model = choice, spec.model if choice else ""
        is_same_runtime = not node.worked_by or node.worked_by.runtime == spec.runtime
        if spec.can.holds_budget:
            carried = node.carried_usd * is_same_runtime
            own = dollars(spec.budget_usd) - carried if spec.budget_usd else None
            if own is not None and own <= 0:  # As when its last reply was a question.
                detail = f"it has spent ${carried:.4f} of its ${spec.budget_usd:.4f} budget"
                return r.NodeFailed(node.id, "budget_exceeded", detail)
            start.budget_usd = own
            if state.limits.budget_usd is not None:
                has_company = len(self._queued) > 1 or bool(
                    state.running or self._sleeping or state.waiting_gates
                )
                if (share := share_of(state, node, own, has_company)) is None:
                    return None
                start.budget_usd, start.is_runs_budget = share, share != own
        start.session_id = _session_id(state.created.seed, number)
        if node.unfinished and is_same_runtime:
            start.resumes, start.session_id = node.unfinished, node.unfinished.id
        elif node.node.forks_session and not node.retries and not node.rejected:
            parent = state.parents(node)[0]
            work = parent.current and parent.current.work
            if not (work and work.session and parent.attempts[-1].started.runtime == spec.runtime):
                return r.NodeFailed(node.id, "unprepared", f"{parent.id} left no session to fork")
            start.resumes, start.forks = work.session, True
        return start


def bound_reached(state: RunState) -> str:
    limits = state.limits
    if limits.budget_usd is not None and state.spent_usd >= limits.budget_usd:
        return f"the run has spent ${state.spent_usd:.4f} of its ${limits.budget_usd:.4f} budget"
    if limits.max_calls is not None and state.calls >= limits.max_calls:
        return f"the run has made {counted(state.calls, 'agent call')}, its limit"
    return ""


def _describe_items(group: NodeState) -> str:
    detail = counted(len(group.items or ()), "item")
    if group.need:
        chosen = (item.id for item in items_of(group) if item.number not in group.dropped)
        return f"{detail}; chose {listed(chosen)}"
    dropped = listed(f"{group.id}/{number}" for number in group.dropped)
    return f"{detail}; left out {dropped}" if group.dropped else detail


def _decided(gate: NodeState, now: float) -> r.Record:
    assert gate.decision
    note = gate.decision.note
    if gate.decision.approved:
        return r.NodePassed(gate.id, "approved", note)
    return respond(gate, Fault("rejected", f"rejected: {note}" if note else "rejected", True), now)


def _session_id(seed: str, number: int) -> str:
    """A version 4 UUID that follows from the run's random seed."""
    digits = hashlib.sha256(f"{seed}/{number}".encode()).hexdigest()
    return f"{digits[:8]}-{digits[8:12]}-4{digits[12:15]}-8{digits[15:18]}-{digits[18:30]}"
