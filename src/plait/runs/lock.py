"""`resume.lock`: held with `flock` for as long as a leg runs, and never deleted."""

import os
import time
from pathlib import Path

from plait.locks import lock

_HEADER = b"oh-my-graph-lock 1\n"


class Lock:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    def fileno(self) -> int:
        return self._descriptor

    def sign(self, pid: int = 0) -> None:
        content = _HEADER + f"{pid or os.getpid()}\n".encode()
        os.pwrite(self._descriptor, content, 0)
        os.ftruncate(self._descriptor, len(content))

    def __enter__(self) -> "Lock":
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self._descriptor)


def try_lock(path: Path) -> Lock | None:
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    # A reader's probe holds the lock for an instant, and must not turn a leg away.
    for _ in range(20):
        if lock(descriptor, wait=False):
            if not _names_a_living_pid(os.pread(descriptor, 100, 0)):
                return Lock(descriptor)
            break
        time.sleep(0.005)
    os.close(descriptor)
    return None


def is_free(path: Path) -> bool:
    """When in doubt, no: a run must not be called abandoned while it may be alive."""
    try:
        with path.open("rb") as file:
            is_unlocked = lock(file.fileno(), wait=False, shared=True)
            return is_unlocked and not _names_a_living_pid(file.read(100))
    except OSError:
        return False


def _names_a_living_pid(content: bytes) -> bool:
    """An old oh-my-graph took no `flock`; its lock file holds just a pid."""
    if not content.strip().isdigit():
        return False
    try:
        os.kill(int(content), 0)
    except (ProcessLookupError, OverflowError):
        return False
    except PermissionError:
        pass
    return True


def holder(path: Path) -> int:
    """The pid that last signed the lock."""
    return int(path.read_bytes().split()[-1])
