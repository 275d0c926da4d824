"""Passes what a driver reports on to the caller's listener, and to the user's `notify` command."""

import threading
from collections.abc import Callable
from contextvars import copy_context
from typing import Any

from plait.app.events import Listener
from plait.app.reports import describe_hold
from plait.app.tasks import left_out
from plait.driver.leg import Driver
from plait.driver.notifying import notify
from plait.engine import records as r
from plait.engine.decide import bound_reached
from plait.engine.nodes import NodeState
from plait.engine.state import RunState
from plait.runs.catalog import Run
from plait.runs.writer import RunWriter
from plait.settings import Settings


class _Relay:
    def __init__(
        self, writer: RunWriter, settings: Settings, listener: Listener, is_call: bool
    ) -> None:
        self._run = Run(writer.folder, writer.state, "RUNNING")
        self._settings = settings
        self._listener = listener
        self._is_call = is_call
        self._warned: set[str] = set()

    def for_call(self, writer: RunWriter) -> "_Relay":
        return _Relay(writer, self._settings, self._listener, is_call=True)

    def recorded(self, record: r.Record, events: list[dict[str, Any]]) -> None:
        self._listener.recorded(self._run.state, record, events, self._is_call)
        # Every lane, and every checkpoint, would say the same.
        for warning in _warnings(record):
            if warning not in self._warned:
                self._warned.add(warning)
                self._listener.warn(warning)

    def tick(self, tool_of: Callable[[NodeState], str]) -> None:
        self._listener.tick(self._run.state, tool_of)

    def note(self, line: str) -> None:
        self._listener.progress(line)

    def waiting(self) -> None:
        state = self._run.state
        self._listener.waiting(self._run)
        reasons = [*_gates(state), *map(describe_hold, state.holds.values()), bound_reached(state)]
        arguments = (_notify, state, "PAUSED", reasons, self._settings, self._listener)
        threading.Thread(target=copy_context().run, args=arguments).start()

    def close(self) -> None:
        self._listener.idle()


def _warnings(record: r.Record) -> list[str]:
    if isinstance(record, r.Checkpointed) and record.problem:
        return [f"what nodes change is not recorded: {record.problem}"]
    if isinstance(record, r.WorkFinished | r.StepFinished):
        return [f"{record.node}: {note}" for note in record.sandbox_notes]
    if isinstance(record, r.ExperimentFinished):
        return [f"proof: {note}" for note in record.notes]
    return record.notes if isinstance(record, r.LaneJobFinished) else []


def driver_for(
    writer: RunWriter,
    settings: Settings,
    listener: Listener,
    *,
    keeps_keys: bool,
    is_call: bool = False,
) -> Driver:
    return Driver(writer, _Relay(writer, settings, listener, is_call), keep_api_keys=keeps_keys)


def notify_of_end(run: Run, settings: Settings, listener: Listener) -> None:
    state = run.state
    assert state.finished
    gaps = [f"without {gap['id']}" for gap in left_out(state) if gap["reason"] != "not_needed"]
    _notify(state, run.status, [state.finished.detail, *_gates(state), *gaps], settings, listener)


def _gates(state: RunState) -> list[str]:
    asked = [f"{node.id} asks {node.question}" for node in state.questions.values()]
    return [*asked, *(f"gate {gate} is waiting" for gate in state.waiting_gates)]


def _notify(
    state: RunState, status: str, reasons: list[str], settings: Settings, listener: Listener
) -> None:
    if failure := notify(settings, state, status, "; ".join(filter(None, reasons))):
        listener.warn(f"the notify command failed: {failure}")
