"""Keeps the machine from going to sleep by itself while a run is at work."""

import shutil
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from plait.process.environment import child_environment

_MACOS = ["caffeinate", "-i"]
_LINUX = ["systemd-inhibit", "--what=idle:sleep", "--who=Plait", "--why=A run is at work"]


@contextmanager
def staying_awake() -> Iterator[None]:
    """Each program holds sleep off while its `cat` lives, and that ends with this process."""
    env = child_environment()
    # On Linux only a desktop suspends when it is idle.
    choices = [_MACOS, _LINUX] if env.get("XDG_CURRENT_DESKTOP") else [_MACOS]
    with ExitStack() as stack:
        if argv := next((c for c in choices if shutil.which(c[0], path=env.get("PATH"))), None):
            with suppress(OSError):
                process = subprocess.Popen(
                    [*argv, "cat"],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    env=env,
                    start_new_session=True,
                )
                stack.enter_context(process)
                stack.callback(process.terminate)
        yield
