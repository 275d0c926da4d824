"""Running a goal in the terminal: its plan, its cycles, and its exit code."""

import os
from collections.abc import Sequence
from contextlib import closing

from msgspec.structs import replace

from plait.cli.goals import describe_cycles, describe_plan
from plait.cli.ledger import print_ledger
from plait.cli.legs import EXIT_CODES, driver_for, heading, report, run_leg
from plait.cli.output import command, err, out
from plait.driver.leg import Driver
from plait.driver.starting import limits_of
from plait.engine import records as r
from plait.errors import EXIT_DONE, EXIT_FAILED, EXIT_PAUSED
from plait.files import make_folder
from plait.graph.model import Graph
from plait.home import home, run_roots
from plait.planner.goals import is_reached, next_cycle, pursue
from plait.planner.planning import make_plan
from plait.runs.catalog import Run, trusted_records
from plait.runs.folder import RunFolder
from plait.runs.inbox import Message
from plait.runs.lock import Lock, try_lock
from plait.runs.writer import RunWriter, create_run
from plait.settings import Settings


def first_leg(created: r.RunCreated, settings: Settings, wait: bool) -> r.LegStarted:
    graph = Graph(created.definition.graph)
    return r.LegStarted(limits_of(graph, created.flags, settings, wait), created.flags)


def run_cycles(
    writer: RunWriter,
    lock: Lock,
    start: r.LegStarted,
    settings: Settings,
    *,
    messages: Sequence[Message] = (),
    detached: bool = False,
    as_json: bool = False,
) -> int:
    show = err if as_json else out

    def conduct(driver: Driver) -> r.LegFinished:
        state = driver.writer.state

        def show_plan(definition: r.Definition) -> None:
            show(*describe_plan(state, definition), "", heading(state, Graph(definition.graph)))

        return pursue(driver, settings, messages, show_plan)

    run = run_leg(writer, lock, start, settings, conduct, detached=detached, as_json=as_json)
    return EXIT_DONE if run is None else go_on(run, settings, start.limits.wait, as_json)


def go_on(run: Run, settings: Settings, wait: bool, as_json: bool) -> int:
    """Reports a cycle that has ended, then starts the next one if there is to be one."""
    state, goal, show = run.state, run.state.created.goal, err if as_json else out
    assert goal
    successor = state.assessment.next_run_id if state.assessment and run.status != "PAUSED" else ""
    if successor and not (run_roots()[0] / successor).exists():
        assert state.assessment
        if not as_json:
            print_ledger(state)
        show("", f"The goal is not met yet. What remains: {state.assessment.remaining}", "")
        created = next_cycle(state)
        return run_cycles(
            *create_run(created), first_leg(created, settings, wait), settings, as_json=as_json
        )
    report(run, as_json)
    if successor:
        show(
            "",
            "The goal went on in a later run. To continue that:",
            f"  {command('resume', successor)}",
        )
        return EXIT_CODES[run.status]
    if goal.max_cycles > 1:
        show(*describe_cycles(state))
    if run.status == "PAUSED":
        return EXIT_PAUSED
    return EXIT_DONE if is_reached(state) else EXIT_FAILED


def plan_apart(
    created: r.RunCreated, settings: Settings, wait: bool
) -> tuple[RunWriter, r.Definition | r.LegFinished]:
    """Plans in `plans/`, which makes no run."""
    writer, lock = create_run(created, RunFolder(home() / "plans" / created.run_id))
    start = first_leg(created, settings, wait)
    with lock, closing(writer):
        driver = driver_for(writer, start, settings)
        driver.begin(start)
        return writer, make_plan(driver)


def run_plan(planned: RunWriter, definition: r.Definition, settings: Settings) -> int:
    """Makes a run of a plan that was made apart."""
    folder = RunFolder(run_roots()[0] / planned.folder.id)
    make_folder(folder.path.parent)
    lock = try_lock(planned.folder.lock)
    assert lock
    os.rename(planned.folder.path, folder.path)
    definition = replace(definition, path=str(folder.path / "graph.json"))
    flags = planned.state.flags
    start = r.LegStarted(
        limits_of(Graph(definition.graph), flags, settings, False), flags, definition
    )
    return run_cycles(RunWriter(folder, *trusted_records(folder)), lock, start, settings)
