import os
import signal
import time
from argparse import Namespace

from msgspec.structs import replace

from plait.cli.arguments import Parser
from plait.cli.legs import report, run_to_end
from plait.cli.output import err
from plait.engine.records import LegStarted
from plait.engine.state import fold
from plait.errors import EXIT_DONE, PlaitError
from plait.executor.local import end_everything
from plait.runs.catalog import find_run, read_run, trusted_records
from plait.runs.folder import RunFolder
from plait.runs.inbox import Inbox, Stop, post
from plait.runs.lock import Lock, holder, try_lock
from plait.runs.writer import RunWriter
from plait.settings import load_settings

EXAMPLES = "plait stop last"

_PATIENCE_SECONDS = 60


def configure(parser: Parser) -> None:
    parser.run_id()
    parser.json_switch()


def execute(arguments: Namespace) -> int:
    folder = find_run(arguments.run)
    run = read_run(folder)
    if run.state.finished:
        err(f"Run {folder.id} is not running; it is {run.status}.")
    elif not folder.journal.exists():
        raise PlaitError(f"oh-my-graph started run {folder.id}, so Plait cannot find its processes")
    else:
        try:
            lock = try_lock(folder.lock) or _wait_for_leg(folder)
            records, length = trusted_records(folder)
            if not (state := fold(records)).finished:
                # Nobody drives it, so a short leg of our own ends its jobs and books their cost.
                start = LegStarted(replace(state.limits, wait=False), state.flags)
                writer, settings = RunWriter(folder, records, length), load_settings()
                run_to_end(writer, lock, start, settings, messages=[Stop()], as_json=arguments.json)
                return EXIT_DONE
        except (PlaitError, OSError):
            end_everything(str(folder.path))
            raise
        run = read_run(folder)
    report(run, arguments.json)
    return EXIT_DONE


def _wait_for_leg(folder: RunFolder) -> Lock:
    try:
        post(folder.id, Stop())
    except OSError:
        os.kill(holder(folder.lock), signal.SIGTERM)
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        if lock := try_lock(folder.lock):
            Inbox(folder.id).clear()
            return lock
    raise PlaitError(
        f"the driver of run {folder.id} does not answer; "
        f"kill the pid in {folder.lock}, then stop the run again"
    )
