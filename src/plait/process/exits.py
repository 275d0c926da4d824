"""How a command ended, in a file that does not depend on its keeper.

Only a parent learns a process's exit status. So a command runs under a small shell, which writes
the status down. An agent needs none: its own output says how it went.
"""

import os
from contextlib import suppress

# A shell gives 137 for `exit 137` and for SIGKILL alike, but only remarks on the signal, on its
# stderr. The trap makes it outlive a signal to the job's group; the command does not inherit that.
_RECORDER = (
    'trap : INT TERM HUP QUIT; exec 3>&2 2>>"$0"; echo began >&2; '
    '(exec "$@" 2>&3 3>&-); code=$?; echo "exit $code" >&2; exit $code'
)


def _path(folder: str) -> str:
    return f"{folder}/exit"


def recording(folder: str, argv: list[str]) -> list[str]:
    """Makes the file, so that a shell that cannot is never taken for a command that failed."""
    os.close(os.open(_path(folder), os.O_WRONLY | os.O_CREAT, 0o600))
    return ["/bin/sh", "-c", _RECORDER, _path(folder), *argv]


def has_not_begun(folder: str) -> bool:
    return os.path.exists(_path(folder)) and not os.path.getsize(_path(folder))


def recorded_exit(folder: str) -> tuple[int, float] | None:
    """The exit code, negative for a signal, and when it was written."""
    with suppress(OSError, ValueError), open(_path(folder), "rb") as file:
        _, *remarks, last, rest = file.read(4096).split(b"\n")
        if last.startswith(b"exit ") and not rest:
            code = int(last[5:])
            return 128 - code if remarks and code > 128 else code, os.fstat(file.fileno()).st_mtime
    return None
