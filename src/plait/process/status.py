"""The `status` file in a job's folder: JSON lines that are only ever appended.

Whoever first writes to it under its lock has claimed the job, so a job starts at most once.
The keeper holds that lock until it has written how the job ended.
"""

import json
import os
import signal
import time
from typing import Any, NamedTuple

from plait.locks import lock

# An end by one of these is no verdict on a job's work.
KILLS = (signal.SIGKILL, signal.SIGTERM, signal.SIGHUP)
_LEAST_ROOM = 1 << 16


class Status(NamedTuple):
    is_kept: bool = False  # A keeper still answers for the job.
    void: bool = False  # It was claimed so that it can never start.
    started: float = 0
    timeout: float = 0
    pid: int = 0
    error: str = ""  # Why it could not start.
    program_missing: bool = False
    ended_by: str = ""  # "timeout", "stop" or "linger"
    stdout_bytes: int = 0  # How much it had written by then.
    exit_code: int | None = None
    ended: float = 0
    lacked_room: bool = False  # The disk was full when it ended.

    @property
    def is_over(self) -> bool:
        return self.void or bool(self.error) or self.exit_code is not None


def is_disk_full(folder: str) -> bool:
    disk = os.statvfs(folder)
    return bool(disk.f_blocks) and disk.f_bavail * disk.f_frsize < _LEAST_ROOM


def _open(folder: str) -> int:
    return os.open(f"{folder}/status", os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o600)


def append(descriptor: int, **facts: Any) -> None:
    # The leading newline ends a line that a full disk tore.
    line = f"\n{json.dumps(facts)}".encode()
    while line:
        line = line[os.write(descriptor, line) :]


def claim(folder: str, **facts: Any) -> int | None:
    """The locked status file, with `facts` in it; None if the job is already claimed."""
    descriptor = _open(folder)
    try:
        while not os.fstat(descriptor).st_size:
            if not lock(descriptor, wait=False):
                time.sleep(0.002)
            elif not os.fstat(descriptor).st_size:
                append(descriptor, **facts)
                return descriptor
    except OSError:
        os.close(descriptor)
        raise
    os.close(descriptor)
    return None


def void_if_unclaimed(folder: str) -> None:
    os.makedirs(folder, 0o700, exist_ok=True)
    if (descriptor := claim(folder, void=True)) is not None:
        os.close(descriptor)


def note_ending(folder: str, reason: str) -> None:
    """Says why a job is about to be signalled, so that its last words are not taken as work."""
    descriptor = _open(folder)
    try:
        written = os.path.getsize(path) if os.path.exists(path := f"{folder}/stdout") else 0
        append(descriptor, ended_by=reason, stdout_bytes=written)
    finally:
        os.close(descriptor)


def read_status(folder: str) -> Status:
    facts: dict[str, Any] = {}
    try:
        with open(f"{folder}/status", "rb", buffering=0) as file:
            facts["is_kept"] = not lock(file.fileno(), wait=False, shared=True)
            lines = file.read().decode(errors="replace").split("\n")
    except FileNotFoundError:
        return Status()
    for line in filter(None, lines):
        try:
            entry = json.loads(line)
        except ValueError:
            continue
        # A signal that came after the end changed nothing.
        if isinstance(entry, dict) and "exit_code" not in facts:
            facts = entry | facts
    return Status(**{key: facts[key] for key in facts.keys() & Status._fields})
