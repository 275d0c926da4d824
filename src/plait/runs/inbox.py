"""Messages for a running leg. They wait outside the run folder, whose path every node knows."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from plait.engine.records import Json, Limits
from plait.files import make_folder, replacing
from plait.home import home


class Decision(msgspec.Struct, tag=True):
    gate: str
    approved: bool
    note: str
    # Which asking it answers, so that an old approval cannot pass new work.
    times_asked: int
    # By lane: the files that the person was shown, if their client says.
    trees: dict[str, str] | None = None


class Answer(msgspec.Struct, tag=True):
    node: str
    note: str
    times_asked: int


class NewLimits(msgspec.Struct, tag=True):
    limits: Limits
    flags: Json


class Stop(msgspec.Struct, tag=True):
    pass


Message = Decision | Answer | NewLimits | Stop


def _inbox(run_id: str) -> Path:
    return home() / "inbox" / run_id


def post(run_id: str, message: Message) -> Path:
    """The file is gone once a leg has dealt with it."""
    path = _inbox(run_id) / f"{time.time_ns()}-{os.getpid()}.json"
    make_folder(path.parent)
    with replacing(path) as file:
        file.write(msgspec.json.encode(message))
    return path


class Inbox:
    def __init__(self, run_id: str) -> None:
        self._folder = _inbox(run_id)

    def take(self) -> Iterator[Message]:
        """Each message is removed when the next one is asked for."""
        for path in sorted(self._folder.glob("*.json")) if self._folder.exists() else ():
            try:
                message = msgspec.json.decode(path.read_bytes(), type=Message)
            except (FileNotFoundError, msgspec.MsgspecError):
                pass
            else:
                yield message
            path.unlink(missing_ok=True)

    def clear(self) -> None:
        """For whoever has just taken the lock: these were meant for a leg that is gone."""
        shutil.rmtree(self._folder, ignore_errors=True)

    def remove_if_empty(self) -> None:
        with suppress(OSError):
            self._folder.rmdir()
