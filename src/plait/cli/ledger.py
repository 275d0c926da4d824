"""The ledger: each node's verdict, evidence and cost."""

import itertools
import re
from collections.abc import Iterator

from plait.app.tasks import item_text
from plait.cli.output import out, out_table
from plait.engine.items import why_dropped
from plait.engine.nodes import Attempt, NodeState, Phase
from plait.engine.state import RunState
from plait.money import dollars, total
from plait.runs import proof_report
from plait.runs.accounts import outcome_of, real, who_worked
from plait.text import counted, format_duration, listed, one_line

_LEFT_OUT = {"skipped": "left out", "not_needed": "not needed"}
_UNJUDGED = {Phase.WAITING: "WAITING", Phase.ASKING: "ASKING", Phase.SKIPPED: "SKIPPED"}


def verdict_text(node: NodeState) -> str:
    if node.phase is Phase.PASSED:
        return f"PASS ({node.provenance})"
    return node.verdict or _UNJUDGED.get(node.phase, "-")


def _by_id(node: NodeState) -> list[str]:
    return [part.zfill(12) if part.isdigit() else part for part in re.split(r"(\d+)", node.id)]


def print_ledger(state: RunState, *, in_full: bool = False) -> None:
    """In full, it has whole session ids and durations."""
    rows = [["NODE", "VERDICT", "SESSION", "COST(USD)", "TIME", "DETAIL"]]
    for node in sorted(state.in_order(), key=_by_id):
        rows += _rows(state, node, in_full)
    if rows[1:]:
        out_table([row if in_full else row[:4] + row[5:] for row in rows], coloured=1)
    for purpose, label in (("plan", "PLANNING"), ("assess", "ASSESSMENT")):
        if (spent := state.planner_cost(purpose)).usd or spent.unknown:
            out(f"{label} COST: {spent.describe()}")
    cost = real(state, state.cost)
    notes = [f"{counted(cost.unknown, 'call')} of unknown cost"] if cost.unknown else []
    if state.is_rehearsal:
        notes.append("a rehearsal: no agent was called")
        notes += [f"its script pretends {state.cost.describe()}"] if state.cost.usd else []
    elif state.limits.budget_usd:
        notes.append(f"budget ${state.limits.budget_usd:.4f}")
    out(f"TOTAL COST: {cost.describe()}" + (f" ({'; '.join(notes)})" if notes else ""))
    if usage := cost.usage:
        out(
            f"TOKEN USAGE: {usage.input_tokens:,} in ({usage.cached_input_tokens:,} cached), "
            f"{usage.output_tokens:,} out"
        )


def _rows(state: RunState, node: NodeState, in_full: bool) -> Iterator[list[str]]:
    """One for each feedback round."""
    rounds = [list(group) for _, group in itertools.groupby(node.attempts, lambda a: a.round)]
    if not rounds or (rounds[-1][-1].round != node.round and not node.is_retired):
        rounds.append([])
    for attempts in rounds:
        last = attempts[-1] if attempts else None
        if attempts is rounds[-1] or not last:
            verdict = "RUNNING" if node.id in state.running else verdict_text(node)
            detail = "no longer in the graph" if node.is_retired else node.detail
            if reason := node.left_out or why_dropped(node):
                detail = f"{_LEFT_OUT[reason]}: {detail}".removesuffix(": ")
        else:
            verdict = (
                f"PASS ({last.provenance})" if last.provenance else "FAIL" if last.failure else "-"
            )
            detail = last.failure.detail if last.failure else ""
        notes = (
            [f"round {last.round if last else node.round}"] if len(rounds) > 1 or node.round else []
        )
        width = 400 if in_full else 160
        if last and last.provenance:
            notes[:0] = (one_line(remark, width) for remark in proof_report.remarks(last))
        is_first_of_item = attempts is rounds[0] and node.order[-1] == 0
        if node.group and (is_first_of_item or (verdict == "FAIL" and attempts is rounds[-1])):
            notes.append(f'"{one_line(item_text(node.item), 60)}"')
        notes += filter(None, [who_worked(node, attempts)])
        notes += _attempt_notes(attempts)
        notes += [one_line(detail, width)] if detail else []
        session = last.session_id if last else ""
        yield [
            node.id,
            verdict,
            (session if in_full else _short(session)) or "-",
            _cost_text(state, node, attempts),
            format_duration(sum(attempt.seconds for attempt in attempts)) if last else "-",
            "; ".join(notes),
        ]


def _short(session: str) -> str:
    """Some ids begin with the time, which is the same for all of a run's sessions."""
    return session[-8:] if session[14:15] == "7" or "_" in session else session[:8]


def _attempt_notes(attempts: list[Attempt]) -> Iterator[str]:
    if len(attempts) > 1:
        earlier = dict.fromkeys(outcome_of(attempt) for attempt in attempts[:-1])
        yield f"{len(attempts)} attempts (after {', '.join(earlier)})"
    if denials := [call for attempt in attempts if attempt.work for call in attempt.work.denials]:
        yield f"{counted(len(denials), 'tool call')} denied: {listed(dict.fromkeys(denials), 3)}"
    yield from dict.fromkeys(n for attempt in attempts if attempt.work for n in attempt.work.notes)


def _cost_text(state: RunState, node: NodeState, attempts: list[Attempt]) -> str:
    if not any(attempt.started.kind == "agent" for attempt in attempts):
        return "-"
    text = real(state, total(attempt.cost for attempt in attempts)).describe(sign="")
    last, budget = real(state, attempts[-1].cost), dollars(node.node.budget_usd)
    return f"{text} ({last.usd / budget:.0%})" if budget and not last.unknown else text
