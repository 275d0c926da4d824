"""A run as JSON, and the words that every view of a run shares."""

import math
import time
from typing import Any

import msgspec

from plait.app.tasks import left_out
from plait.driver.changes import changes_by_node
from plait.engine.decide import bound_reached
from plait.engine.holds import scope
from plait.engine.items import why_dropped
from plait.engine.nodes import Attempt, NodeState, Phase
from plait.engine.records import Definition, HoldPlaced, Outfit
from plait.engine.state import RunState
from plait.graph.model import Graph, display_id
from plait.lanes.checkpoints import Change
from plait.money import Cost
from plait.runs import proof_report
from plait.runs.accounts import agent_of, outcome_of, real
from plait.runs.catalog import Run
from plait.runs.feed import timestamp

Json = dict[str, Any]


def clock(moment: float) -> str:
    is_near = abs(moment - time.time()) < 12 * 3600
    return time.strftime("%H:%M:%S" if is_near else "%a %d %b %H:%M", time.localtime(moment))


def describe_hold(hold: HoldPlaced) -> str:
    if hold.reason == "logged_out":
        return f"{hold.runtime} is not logged in ({hold.message})"
    again = f"; it can be tried again at {clock(hold.until)}" if hold.until else ""
    return f"{scope(hold)}: {hold.message.removesuffix('.')}{again}"


def living_agents(run: Run) -> int:
    if run.status != "ABANDONED" or not (run.state.running or run.state.open_planner_call):
        return 0
    from plait.driver.pruning import living_jobs

    return living_jobs(run.folder, run.state)


def status_text(run: Run) -> str:
    if run.status == "ABANDONED":
        count = living_agents(run)
        return f"ABANDONED ({count} agent{'s' * (count != 1)} alive)"
    return run.status + " (rehearsal)" * run.state.is_rehearsal


def _cost(state: RunState, cost: Cost) -> Json:
    cost = real(state, cost)
    usage = msgspec.structs.asdict(cost.usage)
    return {"cost_usd": cost.as_number(), "cost_unknown": bool(cost.unknown), "usage": usage}


def summary(run: Run) -> Json:
    state = run.state
    return {
        "run_id": state.id,
        "name": state.graph.name,
        "status": run.status,
        **_cost(state, state.cost),
        "rehearsal": state.is_rehearsal,
        "started_at": timestamp(state.created.at),
        "updated_at": timestamp(state.updated_at),
        "node_count": state.live_nodes,
        "waiting_gates": list(state.waiting_gates),
        "agents_alive": living_agents(run) if run.status == "ABANDONED" else None,
    }


def details(run: Run) -> Json:
    state, changes = run.state, changes_by_node(run.state)
    return summary(run) | {
        "detail": state.finished.detail if state.finished else "",
        "pause": pause_of(run),
        "questions": questions_of(state),
        "left_out": left_out(state),
        "folder": str(run.folder.path),
        "cwd": state.created.cwd,
        "planning_cost_usd": state.planner_cost("plan").as_number(),
        "assessment_cost_usd": state.planner_cost("assess").as_number(),
        "goal": _goal(state),
        "skill_folders": state.definition.skill_folders,
        "nodes": {node.id: _node(run, node, changes[node.id]) for node in state.in_order()},
    }


def pause_of(run: Run) -> Json | None:
    """Why the run cannot go on, also while a leg waits. A person's part is named first."""
    state = run.state
    is_waiting = run.status == "RUNNING" and state.limits.wait and not state.running
    if not (run.status == "PAUSED" or is_waiting):
        return None
    hold = min(state.holds.values(), key=lambda hold: hold.until or 0, default=None)
    reasons = {
        "question": state.questions,
        "gate": state.waiting_gates,
        hold.reason if hold else "": hold,
        "budget" if "--budget-usd" in higher_bounds(state) else "max_calls": bound_reached(state),
        "no_worker": not state.limits.concurrency,
        "other": not is_waiting,
    }
    if not (reason := next((name for name, applies in reasons.items() if applies), None)):
        return None
    until = hold.until if hold and reason == hold.reason else None
    return {"reason": reason, "until": until and timestamp(until)}


def higher_bounds(state: RunState) -> list[str]:
    """The flags that allow as much again, for each bound that the run has reached."""
    limits, flags = state.limits, []
    if limits.budget_usd is not None and state.spent_usd >= limits.budget_usd:
        cents = math.ceil((state.spent_usd + limits.budget_usd) * 100)
        flags += ["--budget-usd", f"{cents / 100:.2f}"]
    if limits.max_calls is not None and state.calls >= limits.max_calls:
        flags += ["--max-calls", str(state.calls + limits.max_calls)]
    return flags


def questions_of(state: RunState) -> list[Json]:
    return [
        {"node": node.id, "text": node.question, "times_asked": node.times_asked}
        for node in state.questions.values()
    ]


def outline(graph: Graph, definition: Definition) -> Json:
    """A graph that has not run."""
    nodes = {
        display_id(node.id): {
            "kind": node.kind,
            "runtime": node.runtime if node.calls_agent else None,
            "depends_on": [display_id(parent) for parent in node.depends_on],
            "lane": node.worktree or None,
            "skills": [skill.name for skill in definition.outfits.get(node.id, Outfit()).skills],
        }
        for node in graph.by_id.values()
    }
    return {"name": graph.name, "nodes": nodes, "skill_folders": definition.skill_folders}


def _goal(state: RunState) -> Json | None:
    if not (goal := state.created.goal):
        return None
    verdict = state.assessment
    return {
        "text": goal.text,
        "cycle": len(goal.earlier) + 1,
        "max_cycles": goal.max_cycles,
        "earlier_runs": [cycle.run_id for cycle in goal.earlier],
        "met": verdict and verdict.goal_met,
        "remaining": verdict and verdict.remaining,
        "next_run": (verdict and verdict.next_run_id) or None,
    }


def _node(run: Run, node: NodeState, changes: list[Change] | None) -> Json:
    outfit = run.state.outfit(node)
    seen = node.decision.git if node.decision else [node.current and node.current.git]
    return {
        "verdict": node.verdict,
        "provenance": node.provenance or None,
        **proof_report.as_json(run.state, run.folder, node),
        **_cost(run.state, node.cost),
        "attempts": len(node.attempts),
        "state": "retired" if node.is_retired else node.phase.value,
        "kind": node.node.kind,
        "cause": node.cause if node.phase is Phase.FAILED else None,
        "detail": node.detail,
        "left_out": node.left_out or why_dropped(node) or None,
        "runtime": node.choice.runtime if node.node.calls_agent else None,
        "model": node.choice.model or None,
        "denied": node.denials,
        "round": node.round,
        "agent": outfit.agent or node.node.agent or None,
        "skills": [skill.name for skill in outfit.skills],
        "skill_choices": [msgspec.structs.asdict(skill) for skill in outfit.skills],
        "skill_note": outfit.skill_note or None,
        "seconds": round(node.seconds, 3),
        "session_id": node.session_id or None,
        "lane": node.node.worktree or None,
        "sandbox": sandbox_of(node) or None,
        "artifact": run.folder.artifact_path(node.id) if node.phase is Phase.PASSED else None,
        "git": [msgspec.structs.asdict(state) for state in seen if state],
        "changes": None if changes is None else [change._asdict() for change in changes],
        "history": [_attempt(run, node, attempt) for attempt in node.attempts],
    }


def sandbox_of(node: NodeState) -> str:
    """What confined the last work that it finished."""
    works = (attempt.work for attempt in reversed(node.attempts) if attempt.work)
    return next((work.sandbox for work in works if work.end != "unstarted"), "")


def sandbox_notes_of(attempt: Attempt) -> list[str]:
    records = (attempt.work, *(step.finished for step in attempt.steps))
    return list(dict.fromkeys(note for one in records if one for note in one.sandbox_notes))


def _attempt(run: Run, node: NodeState, attempt: Attempt) -> Json:
    runtime, model = agent_of(node, attempt)
    return {
        "runtime": runtime or None,
        "model": model or None,
        "round": attempt.round,
        "started_at": timestamp(attempt.started.at),
        "seconds": round(attempt.seconds, 3),
        "outcome": outcome_of(attempt),
        **_cost(run.state, attempt.cost),
        "folder": run.folder.attempt(attempt),
        "tree_before": attempt.before and attempt.before.files,
        "tree_after": attempt.after and attempt.after.files,
        "worker": (attempt.work and attempt.work.worker) or None,
        "sandbox": (attempt.work and attempt.work.sandbox) or None,
        "sandbox_notes": sandbox_notes_of(attempt),
    }
