"""Running a leg in the terminal: what `run`, `resume`, `stop` and `demo` share."""

import argparse
import asyncio
import os
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from typing import TYPE_CHECKING, Any

from plait.cli import progress
from plait.cli.arguments import Parser, at_least_zero
from plait.cli.boundary import describe
from plait.cli.ledger import print_ledger
from plait.cli.next_steps import describe_hold, gate_briefings, next_steps
from plait.cli.output import command, err, out, out_json
from plait.cli.reports import details
from plait.driver.leg import Leg
from plait.driver.notifying import notify
from plait.driver.starting import executor_for
from plait.engine import records as r
from plait.engine.nodes import NodeState
from plait.engine.state import RunState
from plait.errors import EXIT_DONE, EXIT_FAILED, EXIT_PAUSED, PlaitError
from plait.graph.model import display_id
from plait.process.commands import detach
from plait.process.environment import api_keys
from plait.runs.catalog import Run, status_of
from plait.runs.inbox import Message
from plait.runs.lock import Lock
from plait.runs.writer import RunWriter
from plait.settings import Settings
from plait.text import listed

if TYPE_CHECKING:
    from plait.cli.live import LiveTable

EXIT_CODES = {"PASS": EXIT_DONE, "FAIL": EXIT_FAILED, "PAUSED": EXIT_PAUSED}

_REMEMBERED = ("concurrency", "budget_usd", "max_calls", "reserve", "use_api_key")


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number from 0 up")
    return int(text)


def _percent(text: str) -> float:
    if (number := at_least_zero(text.removesuffix("%"))) >= 100:
        raise argparse.ArgumentTypeError(f"'{text}' is not a percentage under 100")
    return number


def add_leg_flags(parser: Parser) -> None:
    add = parser.add_argument
    add("--concurrency", metavar="N", type=int, help="how many nodes run at once")
    add("--budget-usd", metavar="USD", type=at_least_zero, help="pause at this cost; 0 for none")
    add("--max-calls", metavar="N", type=_count, help="pause after N agent calls; 0 for no limit")
    add("--reserve", metavar="PERCENT", type=_percent, help="leave this much of the usage window")
    parser.switch("--wait", help="wait out usage limits and gates, and go on")
    parser.switch("--detach", help="run in the background, and print the run's id")
    parser.switch("--use-api-key", help="keep API keys in the agents' environment")
    parser.switch("--no-web", help="open no web view")
    parser.switch("--json", help="print the finished run as JSON, in place of the ledger")


def leg_flags(arguments: argparse.Namespace) -> dict[str, Any]:
    """The flags that were given, of those that later legs remember."""
    given = {name: getattr(arguments, name) for name in _REMEMBERED}
    return {
        name: value for name, value in given.items() if value is not None and value is not False
    }


class _Terminal:
    def __init__(self, writer: RunWriter, settings: Settings) -> None:
        self._state = writer.state
        self._folder = writer.folder
        self._settings = settings
        self._table: LiveTable | None = None
        self._lines: list[str] = []
        self._said: set[str] = set()

    def open_table(self) -> None:
        if sys.stderr.isatty() and os.environ.get("TERM") != "dumb":
            from plait.cli.live import LiveTable

            self._table = LiveTable(self._state)

    def recorded(self, record: r.Record, events: list[dict[str, Any]]) -> None:
        lines = progress.describe(self._state, record, events)
        if isinstance(record, r.WorkFinished) and record.api_key_source and "key" not in self._said:
            self._said.add("key")
            lines.append(f"! claude bills an API key ({record.api_key_source}), not a subscription")
        self._lines += lines
        if self._lines and not self._table:
            self._print()

    def tick(self, tool_of: Callable[[NodeState], str]) -> None:
        if self._table:
            self._print()
            with suppress(OSError):
                self._table.refresh(tool_of)

    def waiting(self) -> None:
        self._lines += gate_briefings(self._state, self._folder)
        self._print()
        reasons = [f"gate {gate} is waiting" for gate in self._state.waiting_gates]
        reasons += map(describe_hold, self._state.holds.values())
        arguments = (self._settings, self._state, "PAUSED", "; ".join(reasons))
        threading.Thread(target=_notify, args=arguments).start()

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


def _notify(settings: Settings, state: RunState, status: str, message: str) -> None:
    if failure := notify(settings, state, status, message):
        err(f"warning: the notify command failed: {failure}")


def _warn_before(writer: RunWriter, start: r.LegStarted, keeps_keys: bool) -> None:
    state, limits = writer.state, start.limits
    wished = start.flags.get("concurrency", 0) or state.graph.concurrency
    if wished > limits.concurrency:
        err(f"note: concurrency is {limits.concurrency}; the max_concurrency setting raises that")
    if state.is_rehearsal:
        return
    agents = [node for node in state.graph.by_id.values() if node.kind == "agent"]
    for node in agents:
        if node.permission_mode == "bypassPermissions":
            err(f"warning: node '{display_id(node.id)}' runs with bypassPermissions")
    if agents and not keeps_keys and (keys := api_keys()):
        err(f"note: {listed(keys)} removed from the agents' environment; --use-api-key keeps it")
    if limits.budget_usd and not limits.max_calls and not all(node.is_priced for node in agents):
        err("warning: codex reports no cost, so the budget cannot count it; set max_calls too")


def run_leg(
    writer: RunWriter,
    lock: Lock,
    start: r.LegStarted,
    settings: Settings,
    *,
    messages: Sequence[Message] = (),
    detached: bool = False,
    as_json: bool = False,
) -> int:
    state, terminal = writer.state, _Terminal(writer, settings)
    keeps_keys = settings.use_api_key or bool(start.flags.get("use_api_key"))
    _warn_before(writer, start, keeps_keys)

    def leg() -> Leg:
        return Leg(writer, executor_for(state, keep_api_keys=keeps_keys), terminal)

    try:
        with lock, closing(writer), closing(terminal):
            asyncio.run(leg().begin(start))
            if detached and not detach(writer.folder.path / "driver.log"):
                out_json({"run_id": state.id}) if as_json else out(state.id)
                err(f"Running in the background. To follow it: {command('watch', state.id)}")
                return EXIT_DONE
            lock.sign()
            verb = "Rehearsing" if state.is_rehearsal else "Running"
            (err if as_json else out)(f'{verb} graph "{state.graph.name}" (run {state.id})')
            terminal.open_table()
            finished = asyncio.run(leg().drive(messages))
    except OSError as error:
        again = command("resume", state.id)
        raise PlaitError(
            f"{describe(error)}. Nothing is lost; once that is mended:\n  {again}"
        ) from None
    run = Run(writer.folder, state, status_of(finished))
    report(run, as_json)
    gates = [f"gate {gate} is waiting" for gate in state.waiting_gates]
    _notify(settings, state, run.status, "; ".join(filter(None, [finished.detail, *gates])))
    if run.status == "FAIL":
        err(f"plait: run {state.id} {'was stopped' if state.is_stopping else 'failed'}")
    return EXIT_CODES[run.status]


def report(run: Run, as_json: bool) -> None:
    if as_json:
        out_json(details(run))
    else:
        out("")
        print_ledger(run.state)
    (err if as_json else out)(*next_steps(run))
