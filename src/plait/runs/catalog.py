"""Finding runs and reading them. Nothing here writes to one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from plait.engine import records as r
from plait.engine.state import RunState, fold
from plait.errors import PlaitError
from plait.home import run_roots
from plait.runs.folder import RunFolder
from plait.runs.journal import read_records
from plait.runs.lock import is_free
from plait.runs.trust import has_checksum, trusted_length
from plait.text import listed

_STATUS_OF = {"passed": "PASS", "failed": "FAIL", "paused": "PAUSED"}


class Run(NamedTuple):
    folder: RunFolder
    state: RunState
    status: str


def run_names() -> list[tuple[str, int]]:
    """Each run's id and the index of its root, newest first."""
    found: dict[str, int] = {}
    for index, root in reversed(list(enumerate(run_roots()))):
        if root.is_dir():
            found |= dict.fromkeys((name for name in os.listdir(root) if name[0] != "."), index)
    return sorted(found.items(), reverse=True)


def newest_runs(most: int | None = None) -> tuple[list[RunFolder], int]:
    """Their folders, and how many runs there are in all."""
    roots, names = run_roots(), run_names()
    return [RunFolder(roots[index] / name) for name, index in names[:most]], len(names)


def find_run(wanted: str) -> RunFolder:
    """By its id, any part that only one id has, or `last`."""
    roots, names = run_roots(), run_names()
    found = [entry for entry in names if entry[0] == wanted]
    if wanted == "last":
        found = [entry for entry in names if entry[0][0].isdigit()][:1]
    found = found or [entry for entry in names if wanted and wanted in entry[0]]
    if not found:
        raise PlaitError(f"there is no run '{wanted}' in {roots[0]}; see `plait runs list`")
    if len(found) > 1:
        raise PlaitError(
            f"'{wanted}' is part of several runs' ids: {listed((n for n, _ in found), 5)}"
        )
    name, index = found[0]
    return RunFolder(roots[index] / name)


def run_named(run_id: str) -> RunFolder | None:
    """By its whole id, which may be anyone's text. It lists no folder."""
    if not run_id or run_id[0] == "." or "/" in run_id:
        return None
    paths = (root / run_id for root in run_roots())
    return next((RunFolder(path) for path in paths if os.path.isdir(path)), None)


def announce(folder: RunFolder) -> None:
    """Says that an old run is about to change, so that a watcher need only watch its root."""
    with suppress(OSError):
        os.utime(folder.path.parent)


def stored_records(folder: RunFolder) -> tuple[list[r.Record], int]:
    """A run's records, and the length of the journal that holds them: 0 if it has none."""
    if not folder.journal.exists():
        from plait.runs.legacy import retell

        return retell(folder), 0
    records, length = read_records(folder.journal)
    if not records or not isinstance(records[0], r.RunCreated):
        raise PlaitError(f"{folder.journal} is damaged: it does not begin with a run")
    return records, length


def trusted_records(
    folder: RunFolder, *, needs_checksum: bool = False
) -> tuple[list[r.Record], int]:
    """For a caller that holds the lock and will act on them."""
    records, length = stored_records(folder)
    assert isinstance(records[0], r.RunCreated)
    trusted = trusted_length(folder, is_required=needs_checksum or has_checksum(records[0]))
    if trusted is None or trusted == length:
        return records, length
    os.truncate(folder.journal, trusted)
    return stored_records(folder)


def read_run(folder: RunFolder) -> Run:
    was_free = is_free(folder.lock)
    with reading(folder):
        state = fold(stored_records(folder)[0])
    return with_status(folder, state, was_free)


@contextmanager
def reading(folder: RunFolder) -> Iterator[None]:
    """Puts whatever goes wrong in reading and folding a run into words."""
    try:
        yield
    except (LookupError, AssertionError) as error:
        raise PlaitError(
            f"{folder.journal} is damaged: a record does not fit ({error!r})"
        ) from None
    except OSError as error:
        raise PlaitError(f"cannot read {error.filename}: {error.strerror}") from None


def with_status(folder: RunFolder, state: RunState, was_free: bool) -> Run:
    """`was_free` tells of the lock before the state was read."""
    if state.finished:
        return Run(folder, state, status_of(state.finished))
    # Asked on both sides of the read, since a leg may begin or end during it.
    if was_free and is_free(folder.lock):
        return Run(folder, state, "ABANDONED")
    return Run(folder, state, "RUNNING" if state.graph.nodes else "PLANNING")


def status_of(finished: r.LegFinished) -> str:
    return _STATUS_OF[finished.outcome]
