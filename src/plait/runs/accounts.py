"""What a run cost and how its attempts ended, as every view tells it."""

import time
from itertools import groupby

from plait.engine.nodes import Attempt, NodeState
from plait.engine.state import RunState
from plait.money import FREE, Cost


def real(state: RunState, cost: Cost) -> Cost:
    """A rehearsal's dollars are pretended, and count in no total."""
    return FREE if state.is_rehearsal else cost


def cost_by_day(state: RunState) -> dict[str, Cost]:
    """Each call that has ended, under the local date on which it did."""
    works = (attempt.work for node in state.nodes.values() for attempt in node.attempts)
    calls = [(work.at, work.cost) for work in works if work]
    calls += ((call.at, call.cost) for call in state.planner_calls.values())
    if imported := state.created.imported:
        calls.append((state.created.at, imported.planning_cost))
    days: dict[str, Cost] = {}
    for moment, cost in calls:
        if real(state, cost) != FREE:
            day = time.strftime("%Y-%m-%d", time.localtime(moment))
            days[day] = days.get(day, FREE) + cost
    return days


def agent_of(node: NodeState, attempt: Attempt) -> tuple[str, str]:
    """The runtime and the model that did an attempt. Either may be empty."""
    started = attempt.started
    is_own = started.kind == "agent" and not started.fallback
    return started.runtime, node.node.model if is_own else started.model


def who_worked(node: NodeState, attempts: list[Attempt]) -> str:
    """Such as "claude (usage_limit), then codex". Empty unless a fallback was used."""
    if not any(attempt.started.fallback for attempt in attempts):
        return ""
    turns = []
    calls = [attempt for attempt in attempts if attempt.started.kind == "agent"]
    for agent, run in groupby(calls, lambda attempt: " ".join(agent_of(node, attempt)).strip()):
        *_, last = run
        turns.append(agent if last is calls[-1] else f"{agent} ({outcome_of(last)})")
    if len(turns) == 1:
        return f"by its fallback, {turns[0]}"
    return "by " + ", then ".join(turns if len(turns) < 6 else [turns[0], "others", *turns[-3:]])


def outcome_of(attempt: Attempt) -> str:
    work = attempt.work
    if attempt.provenance or attempt.failure:
        return attempt.failure.cause if attempt.failure else "passed"
    if not work or (attempt.steps and not attempt.steps[-1].finished):
        return "running"
    if work.question or (work.conflicts and work.exit_code):
        return "question" if work.question else "conflict"
    return (work.problem or "unjudged") if work.end == "exited" else work.end
