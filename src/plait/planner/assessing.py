"""Asks a model without tools whether a run reached its goal, and decides if another follows."""

import json
from contextlib import suppress
from tempfile import TemporaryDirectory

import msgspec

from plait.driver.calls import Question, Reply, ask, prompt_from
from plait.driver.leg import Driver
from plait.driver.prompts import fenced
from plait.engine import records as r
from plait.engine.nodes import Phase
from plait.engine.state import RunState
from plait.files import read_excerpt, write_file
from plait.money import Cost, total
from plait.planner import ceilings
from plait.process.git import GitError, git
from plait.runs import proof_report
from plait.runs.folder import RunFolder
from plait.runs.writer import new_run_id
from plait.text import counted, encode, one_line

_EXCERPT_BYTES, _ALL_EXCERPTS_BYTES, _REMAINING_BYTES = 2000, 12_000, 2000
_CHANGES_BYTES = 16_000

_TEXT = {"type": "string"}
VERDICT_SCHEMA = {
    "type": "object",
    "required": ["goal_met"],
    "properties": {"goal_met": {"type": "boolean"}, "remaining": _TEXT, "evidence": _TEXT},
}


def goal_cost(state: RunState) -> Cost:
    earlier = state.created.goal.earlier if state.created.goal else []
    return total([*(cycle.cost for cycle in earlier), state.cost])


def assess(driver: Driver, finished: r.LegFinished) -> r.LegFinished:
    state, folder = driver.writer.state, driver.writer.folder
    goal = state.created.goal
    assert goal
    # Named for the work that it judges, so that only new work is assessed anew.
    steps = sum(1 + len(a.steps) for node in state.nodes.values() for a in node.attempts)
    reply = ask(driver, f"assess-{steps}", _question(state, folder, goal, finished))
    if reply.text is None and reply.ending.outcome == "paused":
        return reply.ending
    if verdict := _verdict(reply):
        _decide_next(state, goal, finished, verdict)
        _save(folder, verdict, reply.state.cost)
        driver.record(verdict)
        return finished
    unusable = "the assessor's answer has no verdict, or does not say what remains"
    return r.LegFinished(finished.outcome, reply.ending.detail if reply.text is None else unusable)


def _question(
    state: RunState, folder: RunFolder, goal: r.Goal, finished: r.LegFinished
) -> Question:
    nodes = state.in_order()
    ledger = [
        f"{node.id}: {node.verdict or 'not run'} {node.provenance}, {node.cost.describe()} "
        + one_line(node.detail, 400)
        for node in nodes
    ]
    proved = ((node, proof_report.remarks(node.current)) for node in nodes if node.current)
    quotes = {
        "verdicts": "\n".join(ledger),
        "proof": "\n".join(f"{n.id}: {one_line(r, 600)}" for n, found in proved for r in found),
        "changes": _changes(state),
    }
    size = min(_EXCERPT_BYTES, _ALL_EXCERPTS_BYTES // len(nodes))
    for node in nodes:
        path = folder.artifact if node.phase is Phase.PASSED else folder.failed_reply
        quotes[f"reply of {node.id}"] = read_excerpt(path(node.id), size)
    quotes["what remained before this run"] = goal.earlier[-1].remaining if goal.earlier else ""
    prompt = prompt_from(
        "assessor", goal=goal.text, outcome=finished.outcome, evidence=fenced(quotes)
    )
    return Question(
        "assessor", prompt, VERDICT_SCHEMA, ceilings.for_assessor(state.created.runtime)
    )


def _changes(state: RunState) -> str:
    """Between the run's checkpoints, so without what the user had changed before it."""
    attempts = [attempt for node in state.nodes.values() for attempt in node.attempts]
    befores = [(a.started.at, a.before.files) for a in attempts if a.before]
    afters = [(a.work.at, a.after_work.files) for a in attempts if a.work and a.after_work]
    if not (befores and afters):
        return ""
    options = ("-r", "--stat=100,70,50", "--patch", "--no-ext-diff", "--no-textconv")
    with suppress(GitError), TemporaryDirectory() as scratch:
        trees = (min(befores)[1], max(afters)[1])
        git(state.created.repository, "diff-tree", *options, f"--output={scratch}/patch", *trees)
        return read_excerpt(f"{scratch}/patch", _CHANGES_BYTES) or "No file changed."
    return ""


def _verdict(reply: Reply) -> r.Assessed | None:
    answer = reply.value or {}
    is_met, remaining, evidence = (
        answer.get(key, "") for key in ("goal_met", "remaining", "evidence")
    )
    if not (
        isinstance(is_met, bool) and isinstance(remaining, str) and (is_met or remaining.strip())
    ):
        return None
    cut = encode(remaining.strip())[:_REMAINING_BYTES].decode(errors="ignore")
    return r.Assessed(is_met, cut, one_line(str(evidence), 2000))


def _decide_next(
    state: RunState, goal: r.Goal, finished: r.LegFinished, verdict: r.Assessed
) -> None:
    spent, budget = goal_cost(state), goal.max_budget_usd
    if verdict.goal_met:
        is_sound = finished.outcome == "passed"
        verdict.why_last = "" if is_sound else "the assessor calls it met, but the run failed"
    elif len(goal.earlier) + 1 >= goal.max_cycles:
        verdict.why_last = f"all {counted(goal.max_cycles, 'cycle')} are used"
    elif budget and spent.unknown:
        verdict.why_last = "some of its cost is unknown, so its budget cannot be kept"
    elif budget and spent.usd >= budget:
        verdict.why_last = f"it has spent {spent.describe()} of its ${budget:.4f} budget"
    else:
        verdict.next_run_id = new_run_id()


def _save(folder: RunFolder, verdict: r.Assessed, cost: Cost) -> None:
    optional = {
        "remaining": verdict.remaining,
        "evidence": verdict.evidence,
        "assess_cost_unknown": bool(cost.unknown),
        "usage": msgspec.to_builtins(cost.usage),
    }
    fields = {"goal_met": verdict.goal_met, "assess_cost_usd": float(cost.usd)}
    fields_given = fields | {key: value for key, value in optional.items() if value}
    write_file(folder.path / "assess.json", json.dumps(fields_given, indent=2).encode() + b"\n")
