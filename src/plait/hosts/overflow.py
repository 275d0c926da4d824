"""Keeps the extra hooks for large pinned skills from starting Python when they have no work.

A shell test guards each of them. `resources/hook-guard.sh` skips it while a session is marked as
complete. Older installs skip it unless a flag says that the pins need more than one hook.
"""

import os
from contextlib import suppress

from plait.files import make_folder, remove_file, write_file
from plait.hosts.packing import hooks_needed
from plait.hosts.pins import Copy
from plait.hosts.selection import selection_path
from plait.hosts.sessions import complete_mark_of, session_path, sessions_folder


def overflow_flag() -> str:
    return f"{sessions_folder()}/overflow"


def flag_overflow(copies: list[Copy]) -> bool:
    """Raises the flag if these might need more than one hook, and says whether it did."""
    if hooks_needed("codex", copies) == 1:  # Codex counts bytes, so it never needs fewer.
        return False
    try:
        make_folder(sessions_folder())
        write_file(overflow_flag(), b"")
    except OSError:
        return False
    return True


def mark_complete(host: str, session_id: str, copies: list[Copy] | None) -> None:
    """The session holds these, until one of the listed files changes. None takes the mark away."""
    mark = complete_mark_of(session_path(host, session_id))
    with suppress(OSError):
        if copies is None:
            remove_file(mark)
        else:
            paths = (selection_path(), *(copy.path for copy in copies))
            write_file(mark, b"".join(os.fsencode(path) + b"\n" for path in paths))


def are_extra_hooks_skipped(host: str, session_id: str) -> bool:
    """By either guard. If that is wrongly presumed, a large skill arrives one prompt later."""
    return not os.path.exists(overflow_flag()) or is_marked_complete(host, session_id)


def is_marked_complete(host: str, session_id: str) -> bool:
    try:
        with open(complete_mark_of(session_path(host, session_id)), "rb") as mark:
            marked = os.fstat(mark.fileno()).st_mtime_ns
            return all(os.stat(path).st_mtime_ns <= marked for path in mark.read().splitlines())
    except OSError:
        return False
