"""Locks between processes, by `flock`. The system frees one when its holder dies."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager

from plait.files import make_folder


def lock(descriptor: int, *, wait: bool, shared: bool = False) -> bool:
    """Locks an open file until it is closed. False if, without `wait`, another holds it."""
    kind = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
    try:
        fcntl.flock(descriptor, kind if wait else kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextmanager
def locked(path: str, *, wait: bool = True) -> Iterator[None]:
    """Locks a folder, or a file that is made if need be.

    Without `wait`, a lock that is held raises `BlockingIOError`.
    """
    make_folder(os.path.dirname(os.path.abspath(path)))
    descriptor = os.open(
        path, os.O_RDONLY if os.path.isdir(path) else os.O_RDWR | os.O_CREAT, 0o600
    )
    try:
        if not lock(descriptor, wait=wait):
            raise BlockingIOError(f"{path} is locked")
        yield
    finally:
        os.close(descriptor)
