"""Locks between processes. The system frees one when its holder dies."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager

from plait.files import make_folder


@contextmanager
def locked(path: str, *, wait: bool = True) -> Iterator[None]:
    """Without `wait`, a lock that is held raises `BlockingIOError`."""
    make_folder(os.path.dirname(path))
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield
    finally:
        os.close(descriptor)
