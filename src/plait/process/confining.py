"""Starting a command inside the kernel's sandbox, and whether this machine has one."""

import sys
from collections.abc import Iterable
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from plait.errors import PlaitError
from plait.process import launcher
from plait.process.commands import run_command

MECHANISM = "landlock" if sys.platform == "linux" else "seatbelt"


@cache
def _library() -> str:
    package = find_spec("nono_py")
    for folder in (package and package.submodule_search_locations) or ():
        for path in Path(folder).glob("_nono_py*.so"):
            return str(path)
    from plait.extras import missing_extra

    raise missing_extra("the sandbox", "sandbox")


def confining(
    write: Iterable[str] = (),
    read: Iterable[str] = (),
    unreadable: Iterable[str] = (),
    status_file: str = "",
) -> list[str]:
    """The words to put before a command. `read` is for paths below an unreadable one."""
    kinds = {
        "r": ["/", *read],
        "w": ["/dev/null", *write],
        "x": unreadable,
        "s": filter(None, [status_file]),
    }
    grants = [f"{kind}:{path}" for kind, paths in kinds.items() for path in paths]
    return [sys.executable, "-I", "-S", launcher.__file__, _library(), *grants, "--"]


def require_support() -> str:
    """Confines a process to find out, and gives the name of what did it."""
    done = run_command(confining())
    if done.exit_code:
        raise PlaitError(done.stderr.strip() or "the sandbox cannot be set up")
    return done.stdout.strip()
