"""A run's report: what needs a person, then each task by its own text."""

from starlette.requests import Request

from plait.app.report import OUTCOMES, failure_of, report_of
from plait.app.tasks import tasks_of
from plait.app.work import work_of
from plait.engine.nodes import NodeState
from plait.errors import PlaitError
from plait.web.needs import needs_of
from plait.web.pages import Context, number_in
from plait.web.watching import Watched
from plait.web.words import task_look

_STEP = 50


def build(request: Request, watched: Watched, _: NodeState | None) -> Context:
    """It describes only the needs and tasks that come first, since each task costs a diff."""
    run, state, most = watched.run, watched.run.state, number_in(request, "most", 0) or _STEP
    report = watched.keep("report", (watched.version, most), lambda: report_of(run, most))
    needs, tasks = needs_of(state), report["tasks"]
    try:
        can_apply = bool(state.graph.lanes) and any(not w.unsound for w in work_of(state, None))
    except PlaitError:
        can_apply = False
    return {
        "report": report,
        "needs": needs[:most],
        "tasks": sorted(tasks, key=lambda t: (OUTCOMES.index(t["outcome"]), not t["doubts"])),
        "task_named": {task.id: task for task in tasks_of(state)},
        "asked": [n for n in state.nodes.values() if n.times_asked and n.node.kind == "agent"],
        "task_look": task_look,
        "failure_of": lambda node: failure_of(run, node),
        "more": most * 4,
        "can_apply": can_apply,
    }
