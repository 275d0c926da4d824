"""Which version of an agent CLI is installed, and whether Plait's promises hold on it."""

import os
import re
import shutil
import time

from plait.errors import PlaitError
from plait.file_cache import cached
from plait.process.commands import run_command
from plait.runtimes.interface import Runtime, version_numbers
from plait.variables import current_environment, using_environment

# All that a program, or a version manager's shim, needs in order to name its version.
_VARIABLES = r"PATH|HOME|TMPDIR|(ASDF|MISE|VOLTA|NVM|FNM|NODENV|PNPM|BUN|XDG)_.*"
# A shim's own file does not change when the program behind it does.
_REMEMBERED_SECONDS = 86400


def version_in(runtime: Runtime, output: str) -> str:
    """Empty if the output names none. A wrapper script may print lines of its own."""
    found = re.search(runtime.version_pattern, output)
    return found[1] if found else ""


def too_old(runtime: Runtime, version: str) -> str:
    """Why this version is refused, if it is. One built from source calls itself 0.0.0."""
    numbers, oldest = version_numbers(version), runtime.oldest
    if not any(numbers) or numbers >= version_numbers(oldest.version):
        return ""
    return (
        f"{runtime.program} {version} is too old: before {oldest.version} it {oldest.fault}. "
        f"Update it with `{runtime.program} update`"
    )


def require_recent(runtime: Runtime) -> None:
    """Asks the program once a day, or when its file changes. A refusal is never from memory."""
    path = shutil.which(runtime.program, path=current_environment().get("PATH"))
    if not (path and runtime.version_pattern):
        return
    file, day = os.stat(path), int(time.time() // _REMEMBERED_SECONDS)
    identity = f"{os.path.realpath(path)} {file.st_size} {file.st_mtime_ns} {day}"

    def ask() -> str:
        shell = current_environment()
        with using_environment({n: shell[n] for n in shell if re.fullmatch(_VARIABLES, n)}):
            version = version_in(runtime, run_command([path, "--version"], timeout=10).stdout)
        if reason := too_old(runtime, version):
            raise PlaitError(reason)
        return version

    cached(f"version of {path}", os.fsencode(identity), ask)
