import time
from argparse import Namespace
from collections.abc import Iterator

from plait.app.reports import status_text
from plait.cli.arguments import Parser
from plait.cli.output import out, out_json
from plait.cli.progress import Json, describe, describe_event
from plait.engine import records as r
from plait.engine.state import RunState
from plait.errors import EXIT_DONE, PlaitError
from plait.invocation import command
from plait.runs.accounts import real
from plait.runs.catalog import find_run, read_run
from plait.runs.feed import Events
from plait.runs.folder import RunFolder
from plait.runs.journal import read_records
from plait.runs.legacy import read_feed
from plait.runs.lock import is_free

EXAMPLES = """
plait watch last
plait watch last --json
"""

_POLL_SECONDS = 0.2


def configure(parser: Parser) -> None:
    parser.run_id()
    parser.switch("--json", help="print each event of the feed as a line of JSON")


class _Follower:
    """Gives the progress lines and the feed events that are new since it was last asked."""

    def __init__(self, folder: RunFolder, created: r.RunCreated) -> None:
        self._folder = folder
        self._state = RunState(created)
        self._events = Events(self._state)
        self._offset = 0

    def news(self) -> Iterator[tuple[list[str], list[Json]]]:
        if self._state.created.imported:
            events, self._offset = read_feed(self._folder, self._offset)
            yield from (([describe_event(event)], [event]) for event in events)
            return
        records, self._offset = read_records(self._folder.journal, self._offset)
        for record in records:
            if not isinstance(record, r.RunCreated):
                self._state.apply(record)
                events = self._events.of(record)
                yield describe(self._state, record, events), events


def _leg_line(event: Json) -> str:
    mark = " (rehearsal)" if event.get("rehearsal") else ""
    if event["event"] == "run_started":
        return f"-- started {str(event.get('ts'))[:19].replace('T', ' ')} UTC{mark}"
    return f"-- {event.get('outcome')}{mark}" if event["event"] == "run_finished" else ""


def execute(arguments: Namespace) -> int:
    folder = find_run(arguments.run)
    follower = _Follower(folder, read_run(folder).state.created)
    is_open = False
    while True:
        was_free = is_free(folder.lock)
        for lines, events in follower.news():
            for event in events:
                is_open = {"run_started": True, "run_finished": False}.get(event["event"], is_open)
                if arguments.json:
                    out_json(event, indent=None)
            if not arguments.json:
                out(*filter(None, [*lines, *map(_leg_line, events)]))
        if was_free or not (is_open or folder.lock.exists()):
            break
        time.sleep(_POLL_SECONDS)
    run = read_run(folder)
    if run.status == "ABANDONED":
        again = command("resume", folder.id)
        raise PlaitError(f"run {folder.id} is {status_text(run)}; to go on: {again}")
    if not arguments.json:
        out(f"Run {folder.id}: {status_text(run)}, {real(run.state, run.state.cost).describe()}")
    return EXIT_DONE
