"""The morning's report of a run, as data. `report_page` puts it into Markdown."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from plait.app import reports
from plait.app.skipping import is_stuck
from plait.app.tasks import STOCK_ANSWER, Task, left_out, skippable, span_over, tasks_of
from plait.app.work import with_descendants, work_of
from plait.driver.changes import Between, read_ahead, stray_files
from plait.driver.prompts import failure_output
from plait.engine.nodes import NodeState, Phase
from plait.engine.proofs import GRADES, doubted
from plait.engine.reopening import is_retriable
from plait.errors import PlaitError
from plait.files import read_tail
from plait.invocation import command
from plait.money import total
from plait.runs.accounts import real
from plait.runs.catalog import Run
from plait.text import without_escapes

Json = dict[str, Any]
# In the order in which they should be read.
OUTCOMES = (
    *("question", "waiting", "failed", "conflict", "left_out"),
    *("unfinished", "passed", "skipped", "not_needed"),
)
_OUTPUT_LINES, _LINE_LENGTH = 8, 300
_MOST_COMMANDS = 5


def report_of(run: Run, most_tasks: int | None = None, caller: str = "") -> Json:
    """With `most_tasks`, only the tasks that most need a reader are described; all are counted.

    `caller` is a node of this run that wants the report, as for a pull request. It and what follows
    it are left out, or the work that it delivers would always read as unfinished.
    """
    state = run.state
    later = with_descendants([state.nodes[caller]] if caller in state.running else [])
    tasks = [
        task._replace(nodes=nodes)
        for task in tasks_of(state)
        if (nodes := [node for node in task.nodes if node.id not in later])
    ]
    ranks = {task.id: (OUTCOMES.index(task.outcome), not _doubts(task.nodes)) for task in tasks}
    shown = set(sorted(ranks, key=ranks.__getitem__)[:most_tasks])
    owned = {node.id for task in tasks for node in task.nodes}
    live = [node for node in state.in_order() if not node.is_retired and node.id not in later]
    steps = [node for node in live if node.id not in owned and not node.members]
    counts = Counter(OUTCOMES[rank] for rank, _ in sorted(ranks.values()))
    described = [task for task in tasks if task.id in shown]
    between = read_ahead(state.created.repository, (span_over(task.nodes) for task in described))
    return reports.summary(run) | {
        "detail": state.finished.detail if state.finished else "",
        "pause": reports.pause_of(run),
        "questions": reports.questions_of(state),
        "doubts": [{"node": n.id, "kind": d.kind, "detail": d.detail} for n, d in doubted(state)],
        "left_out": left_out(state),
        "outcomes": dict(counts),
        "tasks": [_task(run, task, between) for task in described],
        "steps": [_step(run, node) for node in steps],
        "commands": [
            {"purpose": purpose, "command": command(*words)}
            for purpose, words in _commands(run, tasks, steps)
        ],
    }


def _doubts(nodes: list[NodeState]) -> list[Json]:
    passed = (node for node in nodes if node.phase is Phase.PASSED)
    return [{"node": n.id, "kind": d.kind, "detail": d.detail} for n in passed for d in n.doubts]


def _task(run: Run, task: Task, between: Between) -> Json:
    cost = real(run.state, total(node.cost for node in task.nodes))
    passed = [node for node in task.nodes if node.phase is Phase.PASSED]
    grades = {node.grade for node in passed}
    return {
        "id": task.id,
        "text": task.text,
        "outcome": task.outcome,
        "verified": any(node.provenance == "verified" for node in passed),
        "proof": next((grade for grade in (GRADES[-1], *GRADES) if grade in grades), None),
        "doubts": _doubts(task.nodes),
        "changes": _changes(run, task.nodes, between),
        "cost_usd": cost.as_number(),
        "cost_unknown": bool(cost.unknown),
        "failure": failure_of(run, task.culprit),
        "conflicts": task.conflict.files if task.conflict else [],
    }


def _step(run: Run, node: NodeState) -> Json:
    return {
        "id": node.id,
        "state": node.phase.value,
        "provenance": node.provenance or None,
        "proof": node.grade,
        "left_out": bool(node.left_out),
        "failure": failure_of(run, node if is_stuck(node) or node.failed_with else None),
    }


def _changes(run: Run, nodes: list[NodeState], between: Between) -> list[Json] | None:
    if not (span := span_over(nodes)):
        return None
    try:
        found = between(span[0].files, span[1].files)
        strays = set(stray_files(run.state, nodes, *span))
    except PlaitError:
        return None
    return [change._asdict() for change in found if change.path not in strays]


def failure_of(run: Run, node: NodeState | None) -> Json | None:
    if not node or node.phase is Phase.ASKING:
        return None
    output = ""
    if attempt := node.current:
        output = failure_output(run.folder, attempt) or read_tail(run.folder.reply(attempt), 4000)
    said = filter(str.strip, without_escapes(output).splitlines())
    lines = [line[:_LINE_LENGTH] for line in said][-_OUTPUT_LINES:]
    cause = node.failed_with or node.cause
    return {"node": node.id, "cause": cause, "detail": node.detail, "output": "\n".join(lines)}


def _commands(
    run: Run, tasks: list[Task], steps: list[NodeState]
) -> Iterator[tuple[str, list[str]]]:
    state, run_id = run.state, run.state.id
    for node_id in list(state.questions)[:_MOST_COMMANDS]:
        words = ["resume", run_id, "--answer", node_id, "--note", STOCK_ANSWER]
        yield f"Answer {node_id}, with your own words as the note", words
    for gate in list(state.waiting_gates)[:_MOST_COMMANDS]:
        yield f"Approve {gate}", ["resume", run_id, "--approve", gate]
    if run.status not in ("RUNNING", "PLANNING"):
        yield from _after_failure(run, tasks, steps)
        pause = reports.pause_of(run)
        is_held = pause and pause["reason"] not in ("question", "gate")
        if run.status == "ABANDONED" or state.is_stopping or is_held:
            yield "Go on", ["resume", run_id, *reports.higher_bounds(state)]
    for task in [task for task in tasks if task.outcome == "conflict"][:_MOST_COMMANDS]:
        yield f"Read {task.id}, which was left out for a conflict", ["diff", run_id, task.id]
    try:
        found = work_of(state, None)
    except PlaitError:
        return
    yield "Read the change", ["diff", run_id]
    if state.graph.lanes and any(not work.unsound for work in found):
        yield "Bring it into your checkout", ["apply", run_id]


def _after_failure(
    run: Run, tasks: list[Task], steps: list[NodeState]
) -> Iterator[tuple[str, list[str]]]:
    run_id, failed = run.state.id, [task for task in tasks if task.outcome == "failed"]
    nodes = [*(task.culprit for task in failed), *steps]
    broken = [node for node in nodes if node and is_retriable(node)]
    for node in [node for node in broken if node.attempts][:_MOST_COMMANDS]:
        yield f"See why {node.id} failed", ["logs", run_id, node.id]
    if run.state.graph.is_trial:  # Its failures are its findings.
        return
    if names := skippable(failed):
        flags = (word for name in names for word in ("--skip", name))
        yield "Give up what failed, and go on with the rest", ["resume", run_id, *flags]
    if broken:
        yield "Or try what failed again", ["resume", run_id, "--retry-failed"]
