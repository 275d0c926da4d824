"""Running a leg in the terminal: what `run`, `resume`, `stop` and `demo` share."""

from collections.abc import Callable, Sequence
from contextlib import closing

from plait.cli.boundary import describe
from plait.cli.ledger import print_ledger
from plait.cli.next_steps import next_steps
from plait.cli.output import command, err, out, out_json
from plait.cli.reports import details
from plait.cli.terminal import Terminal, tell
from plait.driver.leg import Driver
from plait.engine import records as r
from plait.engine.state import RunState
from plait.errors import EXIT_DONE, EXIT_FAILED, EXIT_PAUSED, PlaitError
from plait.executor.interface import OutOfReach
from plait.graph.model import Graph, display_id
from plait.process.commands import detach
from plait.process.environment import api_keys
from plait.process.git import uncommitted
from plait.runs.catalog import Run, status_of
from plait.runs.inbox import Message
from plait.runs.lock import Lock
from plait.runs.writer import RunWriter
from plait.settings import Settings
from plait.text import listed

EXIT_CODES = {"PASS": EXIT_DONE, "FAIL": EXIT_FAILED, "PAUSED": EXIT_PAUSED}


def _warn_before(writer: RunWriter, start: r.LegStarted, keeps_keys: bool) -> None:
    state, limits = writer.state, start.limits
    wished = start.flags.get("concurrency", 0) or state.graph.concurrency
    if wished > limits.concurrency:
        err(f"note: concurrency is {limits.concurrency}; the max_concurrency setting raises that")
    if state.is_rehearsal:
        return
    if start.flags.get("temporal"):
        if not state.legs and any(uncommitted(state.created.repository)):
            err("note: workers check out HEAD, so they do not see your uncommitted changes")
        if start.flags.get("use_api_key"):
            err("note: no key is sent to a worker; `plait worker --use-api-key` keeps its own")
    agents = [node for node in state.graph.by_id.values() if node.kind == "agent"]
    for node in agents:
        if node.permission_mode == "bypassPermissions":
            err(f"warning: node '{display_id(node.id)}' runs with bypassPermissions")
    if (agents or state.created.goal) and not keeps_keys and (keys := api_keys()):
        err(f"note: {listed(keys)} removed from the agents' environment; --use-api-key keeps it")
    if (
        limits.budget_usd
        and not limits.max_calls
        and not all(node.can.reports_cost for node in agents)
    ):
        err("warning: codex reports no cost, so the budget cannot count it; set max_calls too")


def driver_for(writer: RunWriter, start: r.LegStarted, settings: Settings) -> Driver:
    keeps_keys = settings.use_api_key or bool(start.flags.get("use_api_key"))
    _warn_before(writer, start, keeps_keys)
    return Driver(writer, Terminal(writer, settings), keep_api_keys=keeps_keys)


def heading(state: RunState, graph: Graph) -> str:
    if not graph.nodes:
        return f"Planning (run {state.id})"
    verb = "Rehearsing" if state.is_rehearsal else "Running"
    name = f' "{graph.name}"' if graph.name else ""
    return f"{verb} graph{name} (run {state.id})"


def run_leg(
    writer: RunWriter,
    lock: Lock,
    start: r.LegStarted,
    settings: Settings,
    conduct: Callable[[Driver], r.LegFinished],
    *,
    detached: bool,
    as_json: bool,
) -> Run | None:
    """None if the leg goes on in the background."""
    state, driver = writer.state, driver_for(writer, start, settings)
    try:
        with lock, closing(writer):
            driver.begin(start)
            if detached and not detach(writer.folder.path / "driver.log"):
                out_json({"run_id": state.id}) if as_json else out(state.id)
                err(f"Running in the background. To follow it: {command('watch', state.id)}")
                return None
            lock.sign()
            (err if as_json else out)(heading(state, state.graph))
            driver.record(finished := conduct(driver))
    except (OSError, OutOfReach) as error:
        again = f"Nothing is lost; once that is mended:\n  {command('resume', state.id)}"
        problem = describe(error) if isinstance(error, OSError) else str(error).removesuffix(".")
        raise PlaitError(f"{problem}. {again}") from None
    run = Run(writer.folder, state, status_of(finished))
    gates = [f"gate {gate} is waiting" for gate in state.waiting_gates]
    tell(settings, state, run.status, "; ".join(filter(None, [finished.detail, *gates])))
    return run


def run_to_end(
    writer: RunWriter,
    lock: Lock,
    start: r.LegStarted,
    settings: Settings,
    *,
    messages: Sequence[Message] = (),
    detached: bool = False,
    as_json: bool = False,
) -> int:
    """Runs a leg, and any cycles that follow it, reports, and gives the exit code."""
    how = {"detached": detached, "as_json": as_json}
    if writer.state.created.goal:
        from plait.cli.pursuing import run_cycles

        return run_cycles(writer, lock, start, settings, messages=messages, **how)
    if not (run := run_leg(writer, lock, start, settings, lambda d: d.drive(messages), **how)):
        return EXIT_DONE
    report(run, as_json)
    return EXIT_CODES[run.status]


def report(run: Run, as_json: bool) -> None:
    if as_json:
        out_json(details(run))
    else:
        out("")
        print_ledger(run.state)
    (err if as_json else out)(*next_steps(run))
    if run.status == "FAIL" and (finished := run.state.finished):
        reason = "was stopped" if run.state.is_stopping else f"failed: {finished.detail}"
        err(f"plait: run {run.state.id} {reason.removesuffix(': ')}")
