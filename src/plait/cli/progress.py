"""A line for each thing that happens in a run."""

from typing import Any

from plait.app.reports import describe_hold
from plait.driver.gates import last_check
from plait.engine import records as r
from plait.engine.state import RunState
from plait.runs import proof_report
from plait.text import counted, format_duration, listed, one_line

Json = dict[str, Any]

_INTERRUPTIONS = {
    "lost": "its process died, at an unknown cost",
    "overload": "the service is overloaded",
    "outage": "the service failed to answer",
    "rate_limit": "the service is limiting requests",
    "program_missing": "the agent CLI cannot be started",
    "budget": "it used up its share of the run's budget",
    "no_session": "its session is gone",
}


def describe_event(event: Json) -> str:
    """An event of oh-my-graph's feed, whichever tool wrote it."""
    node, detail = event.get("node_id"), one_line(str(event.get("detail", "")), 200)
    cost = f" ${event['cost_usd']:.4f}" if isinstance(event.get("cost_usd"), int | float) else ""
    if event.get("cost_unknown"):
        cost += " + unknown" if cost else " cost unknown"
    turn = f" (round {event['round']})" if event.get("round") else ""
    lines = {
        "node_started": f"▶ {node}{turn}",
        "node_retried": f"↻ {node} {detail or 'retry ' + str(event.get('retries', ''))}{cost}",
        "node_passed": f"✓ {node} PASS ({event.get('provenance')}){cost}",
        "node_failed": f"✗ {node} FAIL{cost}: {detail}",
        "gate_paused": f"⏸ {node} waits for a decision",
    }
    return lines.get(event["event"], "")


def describe(state: RunState, record: r.Record, events: list[Json]) -> list[str]:
    lines = [*_before(state, record), *map(describe_event, events)]
    if isinstance(record, r.GateReached):
        del lines[0]  # The feed says that a gate starts; a person need only know that it waits.
    if isinstance(record, r.NodePassed) and (attempt := state.nodes[record.node].current):
        lines += (f"  {one_line(remark, 300)}" for remark in proof_report.remarks(attempt))
    return [line for line in lines if line]


def _baseline(state: RunState, finished: r.ExperimentFinished) -> list[str]:
    started = state.experiments[finished.number].started
    if started.kind != "baseline" or finished.end != "exited":
        return []
    if finished.problem:
        return [f"! {started.node} has no baseline: {finished.problem}"]
    if finished.failing:
        return [f"· {started.node} already fails {listed(finished.failing, 8)}"]
    return [] if finished.passed else [f"· {started.node} fails on the files as they were"]


def _before(state: RunState, record: r.Record) -> list[str]:
    """What the feed has no event for."""
    match record:
        case r.AttemptStarted() if record.fallback:
            before = state.nodes[record.node].attempts[-2:-1]
            is_new = not before or before[0].started.fallback != record.fallback
            return [
                f"↪ {record.node} falls back on {record.runtime} {record.model}".strip()
            ] * is_new
        case r.StepStarted(step="check"):
            return [f"… {record.node} verifying"]
        case r.ExperimentStarted():
            return [f"… {record.node} proving: {proof_report.SUBJECTS[record.kind]}"]
        case r.ExperimentFinished():
            return _baseline(state, record)
        case r.WorkFinished() if record.denials:
            return [f"! {record.node} was denied {one_line(', '.join(record.denials), 200)}"]
        case r.Retrying() | r.FeedbackRaised():
            wait = getattr(record, "not_before", 0) - record.at
            pause = f"; waiting {format_duration(wait)}" if wait > 0 else ""
            return [f"! {record.node} {one_line(record.detail, 200)}{pause}"]
        case r.Interrupted() if record.reason in _INTERRUPTIONS:
            wait = record.not_before - record.at
            pause = f"; trying again in {format_duration(wait)}" if wait > 0 else ""
            return [f"↻ {record.node} {_INTERRUPTIONS[record.reason]}{pause}"]
        case r.HoldPlaced():
            return [f"⏸ {describe_hold(record)}"]
        case r.NodeSkipped():
            return [f"↷ {record.node} SKIPPED: {record.detail}"]
        case r.QuestionAsked():
            return [f"⏸ {record.node} {one_line(state.nodes[record.node].question, 200)}"]
        case r.ResolverCalled() if conflict := state.nodes[record.node].conflict:
            files = listed(conflict.files, 5)
            return [f"! {record.node}: an agent resolves lane {conflict.lane} in {files}"]
        case r.WorkFinished() if record.conflicts and not record.exit_code:
            lanes = listed(conflict.lane for conflict in record.conflicts)
            return [f"! {record.node} leaves out {lanes}, for a conflict"]
        case r.ItemsChosen():
            chosen = listed(f"{record.node}/{number}" for number in record.items)
            return [f"↷ {record.node} takes {chosen}; the other items are not needed"]
        case r.LegStarted() if record.skipped or record.skipped_items:
            items = (f"{group}/{number}" for group, number in record.skipped_items)
            return [f"↷ left out: {listed([*record.skipped, *items])}"]
        case r.FannedOut():
            return [f"▶ {record.node} has {counted(len(record.items), 'item')}"]
        case r.LaneJobStarted(role="setup"):
            return [f"… setting up lane {record.lane}"]
        case r.CallStarted():
            return ["… planning" if record.name.startswith("plan") else "… assessing"]
        case r.PlanRefused():
            return [
                "! the plan is refused:",
                *(f"    {one_line(why, 300)}" for why in record.reasons[:20]),
            ]
        case r.StopRequested():
            return ["! stopping: agents get a moment to report their cost"]
        case r.GateDecided(approved=True):
            checks = ((seen, *last_check(state, seen.root)) for seen in record.git)
            return [
                f"! {record.node}: {seen.root} has changed since {checker} checked it"
                for seen, checker, files in checks
                if checker and files != seen.files
            ]
    return []
