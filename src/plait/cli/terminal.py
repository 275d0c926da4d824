"""Shows a leg as it runs: a live table on a terminal, and plain lines anywhere else."""

import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from plait.cli import progress
from plait.cli.next_steps import describe_hold, gate_briefings, raising_bounds
from plait.cli.output import err
from plait.driver.notifying import notify
from plait.engine import records as r
from plait.engine.decide import bound_reached
from plait.engine.nodes import NodeState
from plait.engine.state import RunState
from plait.runs.writer import RunWriter
from plait.settings import Settings
from plait.text import one_line

if TYPE_CHECKING:
    from plait.cli.live import LiveTable


class Terminal:
    def __init__(
        self,
        writer: RunWriter,
        settings: Settings,
        *,
        is_quiet: bool = False,
        said: set[str] | None = None,
    ) -> None:
        """A quiet one is for a single call: it tells only of what holds that call up."""
        self._is_quiet = is_quiet
        self._state = writer.state
        self._folder = writer.folder
        self._settings = settings
        self._table: LiveTable | None = None
        self._lines: list[str] = []
        self._said = set() if said is None else said

    def for_call(self, writer: RunWriter) -> "Terminal":
        return Terminal(writer, self._settings, is_quiet=True, said=self._said)

    def recorded(self, record: r.Record, events: list[dict[str, Any]]) -> None:
        is_told = not self._is_quiet or isinstance(record, r.Interrupted | r.HoldPlaced)
        lines = progress.describe(self._state, record, events) if is_told else []
        if isinstance(record, r.WorkFinished) and record.api_key_source and "key" not in self._said:
            self._said.add("key")
            lines.append(f"! claude bills an API key ({record.api_key_source}), not a subscription")
        self._lines += lines
        if self._lines and not self._table:
            self._print()

    def tick(self, tool_of: Callable[[NodeState], str]) -> None:
        if not self._table and sys.stderr.isatty() and os.environ.get("TERM") != "dumb":
            from plait.cli.live import LiveTable

            self._table = LiveTable(self._state)
        if self._table:
            self._print()
            with suppress(OSError):
                self._table.refresh(tool_of)

    def note(self, line: str) -> None:
        self._lines.append(f"… {one_line(line, 600)}")
        self._print()

    def waiting(self) -> None:
        self._lines += gate_briefings(self._state, self._folder)
        self._lines += raising_bounds(self._state)
        self._print()
        reasons = [f"gate {gate} is waiting" for gate in self._state.waiting_gates]
        reasons += map(describe_hold, self._state.holds.values())
        detail = "; ".join(filter(None, [*reasons, bound_reached(self._state)]))
        arguments = (self._settings, self._state, "PAUSED", detail)
        threading.Thread(target=tell, args=arguments).start()

    def _print(self) -> None:
        lines, self._lines = self._lines, []
        if not self._table:
            err(*lines)
        elif lines:
            with suppress(OSError):  # The terminal may be gone, and the run need not be.
                self._table.print(lines)

    def close(self) -> None:
        self._print()
        if self._table:
            with suppress(OSError):
                self._table.close()
        self._table = None


def tell(settings: Settings, state: RunState, status: str, message: str) -> None:
    if failure := notify(settings, state, status, message):
        err(f"warning: the notify command failed: {failure}")
