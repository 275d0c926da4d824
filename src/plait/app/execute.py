"""Running a leg, here or in the background, and any cycles of a goal that follow it."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from typing import NamedTuple

from msgspec.structs import replace

from plait.app.environment import capture
from plait.app.events import Listener
from plait.app.observing import driver_for, notify_of_end
from plait.app.preflight import check_leg, keeps_api_keys
from plait.app.results import Result
from plait.driver.leg import Driver
from plait.driver.sandboxing import require_sandbox, sandbox_notes
from plait.driver.starting import Waiting, limits_of, waiting_of
from plait.engine import records as r
from plait.errors import PlaitError, describe_os_error
from plait.executor.interface import OutOfReach
from plait.home import run_roots
from plait.invocation import command
from plait.process.background import start_detached
from plait.process.environment import python_module
from plait.process.wakefulness import staying_awake
from plait.runs.catalog import Run, read_run, status_of, trusted_records
from plait.runs.folder import RunFolder
from plait.runs.inbox import Inbox, Message, Stop
from plait.runs.lock import Lock, try_lock
from plait.runs.writer import RunWriter, create_run
from plait.settings import Settings
from plait.variables import current_environment

# It calls `continue_detached`, and shows the leg's progress in `driver.log`.
_BACKGROUND_DRIVER = "plait.cli.detached"


class OpenRun(NamedTuple):
    """A run that is locked for its next leg. Running that leg releases it."""

    writer: RunWriter
    lock: Lock
    start: r.LegStarted


def open_new(
    created: r.RunCreated, settings: Settings, *, wait: Waiting, folder: RunFolder | None = None
) -> OpenRun:
    if settings.sandbox:
        created.flags = created.flags | {"sandbox": True}
    require_sandbox(created.definition.graph, created, created.flags)
    if created.environment is None:
        keeps_keys = keeps_api_keys(settings, created.flags)
        created.environment = capture(created, current_environment(), keeps_keys=keeps_keys)
    writer, lock = create_run(created, folder)
    limits = limits_of(writer.state.graph, created.flags, settings, wait)
    return OpenRun(writer, lock, r.LegStarted(limits, created.flags))


def begin(
    opened: OpenRun, settings: Settings, listener: Listener, messages: Sequence[Message] = ()
) -> Driver:
    writer, _, start = opened
    check_leg(writer.state, start, settings, listener)
    for note in sandbox_notes(writer.state, start.flags):
        listener.note(note)
    driver = driver_for(
        writer, settings, listener, keeps_keys=keeps_api_keys(settings, start.flags)
    )
    driver.begin(start, messages)
    return driver


def run_to_end(
    opened: OpenRun,
    settings: Settings,
    listener: Listener,
    *,
    messages: Sequence[Message] = (),
    detach: bool = False,
) -> Result:
    """The messages are in the journal before this returns, even for a detached leg."""
    writer, lock, _ = opened
    with _resumable(writer.state.id), lock, closing(writer):
        driver = begin(opened, settings, listener, messages)
        if detach:
            argv = [*python_module(_BACKGROUND_DRIVER), str(writer.folder.path), str(lock.fileno())]
            log = writer.folder.path / "driver.log"
            lock.sign(start_detached(argv, str(log), current_environment(), lock.fileno()))
            return Result(Run(writer.folder, writer.state, "RUNNING"), "detached")
        run = _drive(driver, lock, settings, listener)
    return _go_on(run, settings, listener)


def continue_detached(
    folder: RunFolder, lock: Lock, settings: Settings, listener: Listener
) -> Result:
    """In the process that was handed the lock of a leg that has begun."""
    with (
        _resumable(folder.id),
        lock,
        closing(RunWriter(folder, *trusted_records(folder))) as writer,
    ):
        keeps_keys = keeps_api_keys(settings, writer.state.flags)
        driver = driver_for(writer, settings, listener, keeps_keys=keeps_keys)
        run = _drive(driver, lock, settings, listener)
    return _go_on(run, settings, listener)


def lacks_next_cycle(run: Run) -> bool:
    successor = Result(run).next_run_id
    return bool(successor) and not (run_roots()[0] / successor).exists()


def open_next_cycle(run: Run, settings: Settings, start: r.LegStarted) -> OpenRun:
    """`start` has the flags and the environment that it is to run with."""
    from plait.planner.goals import next_cycle

    environment = start.environment or run.state.environment
    created = replace(next_cycle(run.state), flags=start.flags, environment=environment)
    return open_new(created, settings, wait=waiting_of(start.limits))


@contextmanager
def _resumable(run_id: str) -> Iterator[None]:
    try:
        yield
    except (OSError, OutOfReach) as error:
        problem = describe_os_error(error) if isinstance(error, OSError) else str(error)
        again = f"Nothing is lost; once that is mended:\n  {command('resume', run_id)}"
        raise PlaitError(f"{problem.removesuffix('.')}. {again}") from None


def _drive(driver: Driver, lock: Lock, settings: Settings, listener: Listener) -> Run:
    state = driver.writer.state
    lock.sign()
    listener.leg_began(state)
    with staying_awake() if settings.keep_awake else nullcontext():
        if state.created.goal:
            from plait.planner.goals import run_cycle

            finished = run_cycle(driver, settings, lambda plan: listener.planned(state, plan))
        else:
            finished = driver.drive()
    driver.record(finished)
    return Run(driver.writer.folder, state, status_of(finished))


def _go_on(run: Run, settings: Settings, listener: Listener) -> Result:
    notify_of_end(run, settings, listener)
    if run.state.is_stopping or not lacks_next_cycle(run):
        return Result(run)
    # A `stop` or a `resume` may have come since the lock was let go. One that keeps it takes over.
    if not (lock := next(filter(None, (try_lock(run.folder.lock) for _ in range(50))), None)):
        return Result(run)
    with lock:
        latest, messages = read_run(run.folder), list(Inbox(run.state.id).take())
        if latest.state.is_stopping or Stop() in messages or not lacks_next_cycle(latest):
            return Result(latest)
        listener.cycle_ended(run)
        opened = open_next_cycle(run, settings, r.LegStarted(run.state.limits, run.state.flags))
    return run_to_end(opened, settings, listener)
