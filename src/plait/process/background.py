"""Starts a process that outlives this one."""

from collections.abc import Mapping
from contextlib import suppress

from plait.files import private


def start_in_background(
    argv: list[str], *, wait: float = 0, stdin: int | None = None, keep: tuple[int, ...] = ()
) -> None:
    """Returns when it ends, or after `wait` seconds. It holds none of this process's streams."""
    # Slow to import. But `posix_spawn` cannot start a session in conda's builds of Python.
    import subprocess

    process = subprocess.Popen(
        argv,
        stdin=subprocess.DEVNULL if stdin is None else stdin,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        pass_fds=keep,
        start_new_session=True,
    )
    with suppress(subprocess.TimeoutExpired):
        process.wait(wait)


def start_detached(argv: list[str], log: str, env: Mapping[str, str], keep: int) -> int:
    """It prints to `log`, and inherits the descriptor `keep`. Gives its pid."""
    import subprocess
    import threading

    with open(log, "ab", opener=private) as output:
        process = subprocess.Popen(
            argv,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env=env,
            pass_fds=(keep,),
            start_new_session=True,
        )
    threading.Thread(target=process.wait, daemon=True).start()  # A server must leave no zombie.
    return process.pid
