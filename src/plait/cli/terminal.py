"""Shows a leg as it runs: a live table on a terminal, and plain lines anywhere else."""

import os
import sys
from argparse import Namespace
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from plait.cli import progress
from plait.cli.graphs import Notes, describe_splice
from plait.cli.ledger import print_ledger
from plait.cli.next_steps import gate_briefings, raising_bounds
from plait.cli.output import err, out
from plait.cli.viewing import open_view
from plait.driver.providers import billing_note
from plait.engine import records as r
from plait.engine.nodes import NodeState
from plait.engine.state import RunState
from plait.graph.model import Graph
from plait.graph.splice import Splice
from plait.runs.catalog import Run
from plait.text import listed, one_line

if TYPE_CHECKING:
    from plait.cli.live import LiveTable


class Terminal(Notes):
    def __init__(self, *, spares_stdout: bool = False, opens_view: bool = False) -> None:
        """It spares stdout where a program will read that."""
        super().__init__()
        self._spares_stdout = spares_stdout
        self._show = err if spares_stdout else out
        self._opens_view = opens_view
        self._table: LiveTable | None = None
        self._lines: list[str] = []

    @classmethod
    def for_leg(cls, arguments: Namespace) -> "Terminal":
        opens_view = not arguments.no_web and sys.stdout.isatty()
        return cls(spares_stdout=arguments.json or arguments.detach, opens_view=opens_view)

    def spliced(self, splices: list[Splice]) -> None:
        self._show(*map(describe_splice, splices))

    def reopening(self, plan: dict[str, list[str]]) -> None:
        self._show(*(f"Will {what}: {listed(ids, 100)}" for what, ids in plan.items() if ids))

    def leg_began(self, state: RunState) -> None:
        if self._opens_view:
            self._opens_view = False
            open_view(state.id)
        self._show(_heading(state, state.graph))

    def planned(self, state: RunState, definition: r.Definition) -> None:
        from plait.cli.goals import describe_plan

        self._show(*describe_plan(state, definition), "", _heading(state, Graph(definition.graph)))

    def cycle_ended(self, run: Run) -> None:
        assert run.state.assessment
        if not self._spares_stdout:
            print_ledger(run.state)
        remaining = run.state.assessment.remaining
        self._show("", f"The goal is not met yet. What remains: {remaining}", "")

    def recorded(
        self, state: RunState, record: r.Record, events: list[dict[str, Any]], is_call: bool
    ) -> None:
        """Of a single call it tells only what holds that call up."""
        is_told = not is_call or isinstance(record, r.Interrupted | r.HoldPlaced)
        lines = progress.describe(state, record, events) if is_told else []
        if isinstance(record, r.WorkFinished):
            lines += self._remarks(state, record)
        self._lines += lines
        if self._lines and not self._table:
            self._print()

    def _remarks(self, state: RunState, work: r.WorkFinished) -> list[str]:
        """Each is said once, and a cloud provider may have been named before the leg began."""
        attempts = state.nodes[work.node].attempts
        runtime = attempts[-1].started.runtime if attempts else ""
        lines = [f"! {one_line(note, 300)}" for note in work.notes]
        if work.api_key_source:
            lines.append(
                f"! {runtime} bills an API key ({work.api_key_source}), not a subscription"
            )
        if work.provider:
            lines.append(f"warning: {billing_note(runtime, work.provider)}")
        if work.is_extra_usage and state.limits.allows_extra_usage:
            lines.append(f"! {runtime} has used up the plan's usage, and is charging extra usage")
        unsaid = [line for line in lines if line not in self._said]
        self._said.update(unsaid)
        return unsaid

    def tick(self, state: RunState, tool_of: Callable[[NodeState], str]) -> None:
        if not self._table and sys.stderr.isatty() and os.environ.get("TERM") != "dumb":
            from plait.cli.live import LiveTable

            self._table = LiveTable(state)
        if self._table:
            self._print()
            with suppress(OSError):
                self._table.refresh(tool_of)

    def progress(self, line: str) -> None:
        self._lines.append(f"… {one_line(line, 600)}")
        self._print()

    def waiting(self, run: Run) -> None:
        self._lines += gate_briefings(run.state, run.folder)
        self._lines += raising_bounds(run.state)
        self._print()

    def idle(self) -> None:
        self._print()
        if self._table:
            with suppress(OSError):
                self._table.close()
        self._table = None

    def _print(self) -> None:
        lines, self._lines = self._lines, []
        if not self._table:
            err(*lines)
        elif lines:
            with suppress(OSError):  # The terminal may be gone, and the run need not be.
                self._table.print(lines)


def _heading(state: RunState, graph: Graph) -> str:
    if not graph.nodes:
        return f"Planning (run {state.id})"
    verb = "Rehearsing" if state.is_rehearsal else "Running"
    name = f' "{graph.name}"' if graph.name else ""
    return f"{verb} graph{name} (run {state.id})"
