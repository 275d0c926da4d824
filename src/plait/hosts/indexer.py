"""Brings the index for suggestions up to date, in a process that no prompt waits for."""

import sys
import zlib

from plait.hosts.disk import library_for
from plait.hosts.log import log
from plait.hosts.sessions import sessions_folder
from plait.locks import locked
from plait.skills import Router
from plait.skills.index import existing_places

# Libraries share these locks, which bounds both the files and the indexers at work.
_LOCKS = 16


def build_index(host: str, cwd: str) -> None:
    """Does nothing if another process is at it."""
    library = library_for(host, cwd)
    number = zlib.crc32(ascii(existing_places(library)).encode()) % _LOCKS
    try:
        lock = locked(f"{sessions_folder()}/indexer{number}.lock", wait=False)
        with lock, Router(library) as router:
            router.refresh()
    except BlockingIOError:
        pass


if __name__ == "__main__":
    try:
        build_index(*sys.argv[1:])
    except Exception as error:
        log("indexer", error)
