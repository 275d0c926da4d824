"""Short commands that Plait waits for."""

import os
import signal
import subprocess
from contextlib import suppress
from tempfile import TemporaryFile
from typing import NamedTuple

from plait.process.environment import child_environment


class Finished(NamedTuple):
    exit_code: int
    stdout: str
    stderr: str


def run_command(
    argv: list[str],
    *,
    cwd: str | None = None,
    env: dict[str, str] | None = None,
    stdin: bytes = b"",
    timeout: float | None = 60,
) -> Finished:
    """A program that cannot start or takes too long is reported like any other failure."""
    # Files, since a pipe would stay open for as long as any daemon that the command starts.
    with TemporaryFile() as given, TemporaryFile() as stdout, TemporaryFile() as stderr:
        given.write(stdin)
        given.seek(0)
        try:
            process = subprocess.Popen(
                argv,
                stdin=given,
                stdout=stdout,
                stderr=stderr,
                cwd=cwd,
                env=child_environment() | (env or {}),
                start_new_session=timeout is not None,
            )
        except OSError as error:
            return Finished(127, "", f"cannot start {argv[0]}: {error.strerror}")
        exit_code = _wait(process, timeout)
        if exit_code is None:
            return Finished(124, "", f"{argv[0]} gave no answer in {timeout:g} s")
        stdout.seek(0)
        stderr.seek(0)
        return Finished(exit_code, os.fsdecode(stdout.read()), os.fsdecode(stderr.read()))


def run_attached(argv: list[str], *, cwd: str, env: dict[str, str]) -> int:
    """For use inside a job, whose output and environment it shares. Gives a shell's exit code."""
    code = subprocess.call(argv, stdin=subprocess.DEVNULL, cwd=cwd, env=os.environ | env)
    return code if code >= 0 else 128 - code


def run_logged(argv: list[str], cwd: str, env: dict[str, str], timeout: float) -> int | None:
    """For use inside a job: all that it prints goes to the job's stdout. None if it timed out."""
    process = subprocess.Popen(argv, stdin=subprocess.DEVNULL, stderr=1, cwd=cwd, env=env)
    try:
        return process.wait(timeout)
    except subprocess.TimeoutExpired:
        process.kill()  # The keeper ends what it started, along with the job.
        process.wait()
        return None


def run_in_terminal(argv: list[str], cwd: str, env: dict[str, str]) -> int:
    """The program has the keyboard until it ends, Ctrl-C included."""
    process = subprocess.Popen(argv, cwd=cwd, env=env | {"PWD": cwd})
    while process.poll() is None:
        with suppress(KeyboardInterrupt):
            process.wait()
    return process.returncode if process.returncode >= 0 else 128 - process.returncode


def _wait(process: "subprocess.Popen[bytes]", timeout: float | None) -> int | None:
    if timeout is None:
        return process.wait()
    import threading

    # `wait(timeout)` polls, which would add to the time of every git call.
    def kill() -> None:
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)

    timer = threading.Timer(timeout, kill)
    timer.daemon = True
    timer.start()
    exit_code = process.wait()
    timer.cancel()
    return None if exit_code == -signal.SIGKILL else exit_code
