"""One leg: one process's stretch of a run."""

import asyncio
import signal
import threading
import time
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from contextlib import closing, suppress
from typing import Any, Protocol, TypeVar

from msgspec.structs import replace

from plait.driver.gates import FilesChanged, can_decide, require_shown, working_trees
from plait.driver.lanes import Lanes
from plait.driver.results import restore_files, save_files
from plait.driver.sandboxing import uses_sandbox
from plait.driver.shared_limits import SharedLimits
from plait.driver.starting import executor_for
from plait.driver.steps import Steps, not_begun
from plait.driver.values import Values
from plait.engine import records as r
from plait.engine.decide import Engine, Question, bound_reached
from plait.engine.nodes import NodeState
from plait.engine.reopening import superseded
from plait.executor.interface import Executor, NoWorker
from plait.executor.local import end_everything
from plait.runs.feed import Json
from plait.runs.inbox import Answer, Decision, Inbox, Message, NewLimits, Stop
from plait.runs.writer import RunWriter
from plait.text import one_line

# Short, and measured against the wall clock each time, so that a suspended laptop wakes on time.
_TICK_SECONDS = 0.2

Result = TypeVar("Result")


class Observer(Protocol):
    def recorded(self, record: r.Record, events: list[Json]) -> None: ...

    def tick(self, tool_of: Callable[[NodeState], str]) -> None: ...

    def note(self, line: str) -> None: ...

    def waiting(self) -> None:
        """The leg has begun to wait for a person or for a limit."""

    def close(self) -> None:
        """Nothing will run for a while."""

    def for_call(self, writer: RunWriter) -> "Observer":
        """One for a call to the planner or the assessor."""


class Leg:
    def __init__(
        self, writer: RunWriter, executor: Executor, observer: Observer, shared: SharedLimits
    ) -> None:
        self._writer = writer
        self._state = writer.state
        self._executor = executor
        self._observer = observer
        self._shared = shared
        self._engine = Engine(self._state)
        self._values = Values(self._state, writer.folder)
        self._lanes = Lanes(self._state, writer.folder, executor, self._commit_now)
        self._steps = Steps(self._state, writer.folder, executor, self._lanes, self._commit_now)
        self._inbox = Inbox(self._state.id)
        self._wake = asyncio.Event()
        self._tasks: set[asyncio.Task[Any]] = set()
        self._crash: BaseException | None = None
        self._cancelled: set[str] = set()
        self._signals = 0
        self._waited_for: object = None
        self._stalled_by = ""

    async def begin(self, start: r.LegStarted, messages: Sequence[Message]) -> None:
        """First ends, and books, the attempts that this leg would make pointless."""
        restore_files(self._state, self._writer.folder)
        await self._steps.checkpoints.pin_base()
        for node in superseded(self._state, start):
            await self._executor.stop(self._steps.job(node))
            self._commit(await self._steps.adopt(node))
        self._commit_now(start)
        for message in messages:
            await self._receive(message)

    async def drive(self) -> r.LegFinished:
        """Runs all that can run. The caller records the ending that this gives."""
        loop, folder = asyncio.get_running_loop(), str(self._writer.folder.path)
        # In any other thread, signals are the business of the program that called us.
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                loop.add_signal_handler(number, self._on_signal)
        try:
            for node in self._state.running.values():
                self._spawn(self._finish(self._steps.adopt, node))
            await self._work()
            finished, graph = self._engine.conclusion(), self._state.graph
            if self._stalled_by and finished.outcome == "paused":
                finished.detail = self._stalled_by
            has_commands = graph.worktree_setup or any(node.run for node in graph.by_id.values())
            if has_commands or uses_sandbox(graph, self._state.flags):
                await self._executor.end_services(folder)
            await self._steps.finish_experiments()
            await self._lanes.finish(finished.outcome)
            await self._executor.release(finished.outcome == "passed")
            self._inbox.remove_if_empty()
            return finished
        except OSError:
            if self._signals or self._state.is_stopping:
                end_everything(folder)
            raise
        finally:
            for task in self._tasks:
                task.cancel()

    async def _work(self) -> None:
        loop, next_tick = asyncio.get_running_loop(), 0.0
        while True:
            self._wake.clear()
            if self._crash:
                raise self._crash
            if self._signals and not self._state.is_stopping:
                self._commit(r.StopRequested())
            if is_tick := loop.time() >= next_tick:
                next_tick = loop.time() + _TICK_SECONDS
                loop.call_at(next_tick + 0.001, self._wake.set)
                for message in self._inbox.take():
                    with suppress(FilesChanged):  # Its sender finds no decision in the journal.
                        await self._receive(message)
                for hold in self._shared.news():
                    self._commit(hold)
            if self._state.limits.follows_slots and not self._stalled_by:
                self._allow(max(1, self._executor.slots()))
            self._advance()
            if self._engine.is_over():
                return
            if is_tick:
                self._observer.tick(lambda n: self._executor.current_tool(self._steps.job(n)))
                self._announce_waiting()
            await self._wake.wait()

    def _allow(self, concurrency: int) -> None:
        if concurrency != (limits := self._state.limits).concurrency:
            self._commit(
                r.LimitsChanged(replace(limits, concurrency=concurrency), self._state.flags)
            )

    def _advance(self) -> None:
        started = []
        for decision in self._engine.decide(time.time()):
            record = self._values.answer(decision) if isinstance(decision, Question) else decision
            self._commit(save_files(record, self._state, self._writer.folder))
            if isinstance(record, r.AttemptStarted | r.StepStarted):
                started.append(self._state.nodes[record.node])
        # No process starts before its record is on disk.
        self._writer.flush(sync=bool(started))
        for node in started:
            self._spawn(self._finish(self._steps.start, node))
        if unwanted := self._engine.to_cancel():
            self._cancel(unwanted)

    def _cancel(self, nodes: list[NodeState]) -> None:
        needed = {n.node.worktree for n in self._state.running.values() if n not in nodes}
        for node in nodes:
            job, lane = self._steps.job(node), node.node.worktree
            if job.folder not in self._cancelled:
                self._cancelled.add(job.folder)
                self._spawn(self._executor.stop(job))
                self._spawn(self._steps.abandon_experiments(node))
                if lane and lane not in needed:
                    self._spawn(self._lanes.abandon(lane))

    def _announce_waiting(self) -> None:
        state = self._state
        gates = [
            (gate.id, gate.times_asked) for gate in (state.waiting_gates | state.questions).values()
        ]
        # A hold that is lifted only to try again is still the same wait.
        holds = {(hold.runtime, hold.reason) for hold in self._engine.holds()}
        subject = (gates, holds.union(state.waited), bound_reached(state))
        if state.limits.wait and subject != self._waited_for:
            self._waited_for = subject
            if gates or holds:
                self._observer.waiting()

    async def _receive(self, message: Message) -> None:
        state = self._state
        if isinstance(message, Stop):
            if not state.is_stopping:
                self._commit_now(r.StopRequested())
        elif isinstance(message, NewLimits):
            self._commit_now(r.LimitsChanged(message.limits, message.flags))
        elif isinstance(message, Answer):
            node = state.questions.get(message.node)
            if node and node.times_asked == message.times_asked:
                self._commit_now(r.QuestionAnswered(node.id, message.note))
        elif gate := self._asking(message):
            trees = working_trees(state, self._writer.folder, gate)
            found = {lane: await self._steps.checkpoints.now(path) for lane, path in trees.items()}
            # The sender has compared them, but only these checkpoints go on record as decided.
            if shown := message.trees:
                require_shown(message, shown | {k: git.files for k, git in found.items() if git})
            seen = list(filter(None, found.values()))
            self._commit_now(
                r.GateDecided(gate.id, message.approved, message.note, seen, bool(seen))
            )

    def _asking(self, decision: Decision) -> NodeState | None:
        gate = self._state.nodes.get(decision.gate)
        is_open = gate and can_decide(gate) and gate.times_asked == decision.times_asked
        return gate if is_open else None

    def _on_signal(self) -> None:
        self._signals += 1
        if self._signals > 1:
            self._executor.hurry()
        self._wake.set()

    async def _finish(
        self, job: Callable[[NodeState], Awaitable[r.Record]], node: NodeState
    ) -> None:
        try:
            self._commit(await job(node))
        except NoWorker as error:
            self._stalled_by = one_line(str(error), 600).removesuffix(".")
            self._commit(not_begun(node, "unstarted"))
            self._allow(0)  # What is running ends, and then the leg pauses.

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._on_done)

    def _on_done(self, task: "asyncio.Task[None]") -> None:
        self._tasks.discard(task)
        if not task.cancelled():
            self._crash = task.exception() or self._crash
        self._wake.set()

    def _commit(self, record: r.Record) -> None:
        self._observer.recorded(record, self._writer.append(record))
        self._shared.publish(record)

    def _commit_now(self, record: r.Record) -> None:
        self._commit(record)
        self._writer.flush(sync=True)


class Driver:
    """Runs the parts of a leg, each to its end, for a caller that is not asynchronous."""

    def __init__(self, writer: RunWriter, observer: Observer, *, keep_api_keys: bool) -> None:
        self.writer = writer
        self.observer = observer
        self.keep_api_keys = keep_api_keys

    def begin(self, start: r.LegStarted, messages: Sequence[Message] = ()) -> None:
        self._run(lambda leg: leg.begin(start, messages))

    def drive(self) -> r.LegFinished:
        return self._run(Leg.drive)

    def for_call(self, writer: RunWriter) -> "Driver":
        return Driver(writer, self.observer.for_call(writer), keep_api_keys=self.keep_api_keys)

    def record(self, record: r.Record) -> None:
        self.observer.recorded(record, self.writer.append(record))
        self.writer.flush(sync=True)
        self.observer.close()

    def _run(self, part: Callable[[Leg], Awaitable[Result]]) -> Result:
        async def run() -> Result:
            executor = executor_for(
                self.writer, self.observer.note, keep_api_keys=self.keep_api_keys
            )
            shared = SharedLimits(self.writer, keeps_keys=self.keep_api_keys)
            with closing(executor), closing(self.observer):
                return await part(Leg(self.writer, executor, self.observer, shared))

        return asyncio.run(run())
