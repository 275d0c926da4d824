"""What Plait keeps outside a run's folder, because a planned node can write inside it."""

import hashlib
import json
import shutil
from pathlib import Path

from plait.engine.records import RunCreated
from plait.errors import PlaitError
from plait.files import make_folder, replacing
from plait.home import home
from plait.runs.folder import RunFolder


def trust_folder(run_id: str) -> Path:
    return home() / "trust" / run_id


def forget(run_id: str) -> None:
    shutil.rmtree(trust_folder(run_id), ignore_errors=True)


def has_checksum(created: RunCreated) -> bool:
    return bool(created.goal or created.definition.options)


def _checksum_path(folder: RunFolder) -> Path:
    return trust_folder(folder.id) / f"{folder.path.name}.json"


class Checksum:
    """The length and hash of a journal, before and after its latest write."""

    def __init__(self, folder: RunFolder, journal: bytes) -> None:
        self._path = _checksum_path(folder)
        self._length = len(journal)
        self._digest = hashlib.sha256(journal)
        make_folder(self._path.parent)

    def cover(self, lines: bytes) -> None:
        """Call it before the lines are written, so that a crash between the two is no mismatch."""
        before = [self._length, self._digest.hexdigest()]
        self._length += len(lines)
        self._digest.update(lines)
        with replacing(self._path, sync=True) as file:
            file.write(json.dumps([before, [self._length, self._digest.hexdigest()]]).encode())


def trusted_length(folder: RunFolder, *, is_required: bool) -> int | None:
    """How much of the journal Plait itself wrote; None for a run that has no checksum."""
    path = _checksum_path(folder)
    if not path.exists() and not is_required:
        return None
    try:
        journal = folder.journal.read_bytes()
        before, after = json.loads(path.read_bytes())
        length, digest = before if len(journal) < after[0] else after
        is_same = length and hashlib.sha256(journal[:length]).hexdigest() == digest
        if is_same and b"\n" not in journal[after[0] :]:
            return int(length)
    except (FileNotFoundError, ValueError, TypeError):
        pass
    raise PlaitError(
        f"{folder.journal} does not match its hash in {path}, so something other than Plait "
        "changed it; a planned run is not resumed from that. Start a new one"
    )
