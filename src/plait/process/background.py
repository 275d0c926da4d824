"""Starts a process that outlives this one."""

from contextlib import suppress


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
