"""Starts a process that outlives this one. It avoids `subprocess`, which is slow to import."""

import os
import time


def start_in_background(argv: list[str], *, wait: float = 0) -> None:
    """Returns when it ends, or after `wait` seconds. It holds none of this process's streams."""
    silence = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_RDWR, 0) for stream in range(3)]
    pid = os.posix_spawn(argv[0], argv, os.environ, file_actions=silence, setsid=True)
    deadline = time.monotonic() + wait
    while not os.waitpid(pid, os.WNOHANG)[0] and time.monotonic() < deadline:
        time.sleep(0.005)
