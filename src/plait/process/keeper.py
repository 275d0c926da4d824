"""The keeper: a small process that starts jobs, holds their deadlines and writes how they end.

It takes one JSON order a line on stdin, and names each finished job's folder on stdout. It has
a session of its own and stays until its last job is over, so a killed driver loses nothing.
One keeper serves a whole leg, because an interpreter for each job would cost more than the job.
"""

import errno
import importlib
import json
import os
import select
import signal
import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

from plait.process import status
from plait.process.environment import JOB_VARIABLE
from plait.process.exits import recorded_exit, recording

# What starting a program gives while an update is replacing it.
_PROGRAM_MISSING = (errno.ENOENT, errno.ETXTBSY, errno.ENOEXEC, errno.EACCES)
_LOAD_DELAY = 0.1


class _Job:
    def __init__(self, order: dict[str, Any], claim: int, process: "subprocess.Popen[bytes]"):
        self.folder: str = order["folder"]
        self.may_leave_services: bool = order["may_leave_services"]
        self.deadline: float = time.monotonic() + order["timeout"]
        self.claim = claim
        self.claim_size = os.fstat(claim).st_size
        self.process = process
        self.started = time.time()
        self.exit_code = 0
        self.exited = 0.0
        self.ending: threading.Thread | None = None


class Keeper:
    def __init__(self) -> None:
        self._jobs: list[_Job] = []
        self._environment = dict(os.environb)
        self._news = b""

    def serve(self) -> None:
        wakeups, wake = os.pipe()
        os.set_blocking(wake, False)
        os.set_blocking(1, False)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        # A driver started with `&` or `nohup` ignores these, and jobs would inherit that.
        for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
            signal.signal(number, signal.SIG_DFL)
        _load_tree_soon()
        sources, unread = [wakeups, 0], b""
        while 0 in sources or self._jobs:
            ready = select.select(sources, [1] if self._news else [], [], self._patience())[0]
            if wakeups in ready:
                os.read(wakeups, 4096)
            if 0 in ready:
                if not (data := os.read(0, 1 << 16)):
                    sources.remove(0)
                *orders, unread = (unread + data).split(b"\n")
                for order in orders:
                    self._start(json.loads(order))
            self._jobs = [job for job in self._jobs if not self._is_finished(job)]
            self._send_news()

    def _patience(self) -> float:
        if any(job.ending for job in self._jobs):
            return 0.02
        now = time.monotonic()
        return max(0, min([60, *(job.deadline - now for job in self._jobs)]))

    def _tell(self, folder: str, **facts: Any) -> None:
        self._news += json.dumps({"folder": folder, **facts}).encode() + b"\n"

    def _send_news(self) -> None:
        try:
            self._news = self._news[os.write(1, self._news) :] if self._news else b""
        except BlockingIOError:
            pass
        except OSError:
            self._news = b""  # The driver is gone. The folders say it all.

    def _start(self, order: dict[str, Any]) -> None:
        folder = order["folder"]
        with ExitStack() as files:
            try:
                if order["records_exit"]:
                    order["argv"] = recording(folder, order["argv"])
                claim = status.claim(folder, started=time.time(), timeout=order["timeout"])
                if claim is None:
                    return self._tell(folder)
                streams = _open_streams(order, files)
            except OSError as error:
                return self._tell(folder, errno=error.errno)
            try:
                process = self._spawn(order, streams)
            except (OSError, ValueError) as error:
                with suppress(OSError):
                    status.append(claim, **_explain(error, order))
                os.close(claim)
                return self._tell(folder)
        with suppress(OSError):
            status.append(claim, pid=process.pid)
        return self._jobs.append(_Job(order, claim, process))

    def _spawn(self, order: dict[str, Any], streams: list[int]) -> "subprocess.Popen[bytes]":
        added = {**order["env"], JOB_VARIABLE: order["folder"], "PWD": order["cwd"]}
        env = self._environment | {_to_bytes(k): _to_bytes(v or "") for k, v in added.items()}
        for name in (name for name, value in added.items() if value is None):
            del env[_to_bytes(name)]
        return subprocess.Popen(
            [_to_bytes(argument) for argument in order["argv"]],
            stdin=streams[0],
            stdout=streams[1],
            stderr=streams[2],
            cwd=_to_bytes(order["cwd"]),
            env=env,
            start_new_session=True,
        )

    def _is_finished(self, job: _Job) -> bool:
        if job.process.poll() is None:
            if not job.ending and time.monotonic() >= job.deadline:
                job.ending = _in_thread(_time_out, job)
            return False
        if not job.exited:
            job.exited, job.exit_code = time.time(), job.process.returncode
            if job.exit_code > 128 and (recorded := recorded_exit(job.folder)):
                job.exit_code = recorded[0]
            job.ending = job.ending or self._clear_up(job)
        if job.ending and job.ending.is_alive():
            return False
        with suppress(OSError):
            code = job.exit_code
            lacked_room = code == -signal.SIGXFSZ or status.is_disk_full(job.folder)
            status.append(job.claim, exit_code=code, ended=job.exited, lacked_room=lacked_room)
        os.close(job.claim)
        self._tell(job.folder)
        return True

    def _clear_up(self, job: _Job) -> threading.Thread | None:
        was_signalled = not 0 <= job.exit_code <= 128
        if was_signalled or os.fstat(job.claim).st_size > job.claim_size:
            return _in_thread(_end_strays, job)
        if job.may_leave_services:
            return None
        try:
            os.killpg(job.process.pid, 0)
        except OSError:
            return None
        return _in_thread(_end_group, job)


def _load_tree_soon() -> None:
    """What ends jobs is slow to import, but a reinstall may have removed it when it is needed."""

    def load() -> None:
        with suppress(ImportError):
            importlib.import_module("plait.process.tree")

    timer = threading.Timer(_LOAD_DELAY, load)
    timer.daemon = True
    timer.start()


def _to_bytes(text: str) -> bytes:
    try:
        return os.fsencode(text)
    except UnicodeEncodeError:
        return text.encode(errors="replace")


def _open_streams(order: dict[str, Any], files: ExitStack) -> list[int]:
    def opened(path: str, flags: int) -> int:
        descriptor = os.open(path, flags, 0o600)
        files.callback(os.close, descriptor)
        return descriptor

    folder, writing = order["folder"], os.O_WRONLY | os.O_CREAT | os.O_APPEND
    stdin = opened(f"{folder}/stdin" if order["has_stdin"] else os.devnull, os.O_RDONLY)
    stdout = opened(f"{folder}/stdout", writing)
    return [
        stdin,
        stdout,
        stdout if order["merges_output"] else opened(f"{folder}/stderr", writing),
    ]


def _explain(error: OSError | ValueError, order: dict[str, Any]) -> dict[str, Any]:
    program = order["argv"][0]
    if not isinstance(error, OSError):
        return {"error": f"cannot start {program}: {error}"}
    if not os.path.isdir(order["cwd"]):
        return {"error": f"the working directory {order['cwd']} does not exist"}
    missing = error.errno in _PROGRAM_MISSING and os.access(order["cwd"], os.X_OK)
    return {"error": f"cannot start {program}: {error.strerror}", "program_missing": missing}


def _in_thread(work: Callable[[_Job], None], job: _Job) -> threading.Thread:
    thread = threading.Thread(target=work, args=(job,))
    thread.start()
    return thread


def _time_out(job: _Job) -> None:
    with suppress(OSError):
        status.note_ending(job.folder, "timeout")
    _end(job, status.Status(is_kept=True, started=1, pid=job.process.pid))


def _end_strays(job: _Job) -> None:
    _end(job, status.Status())


def _end(job: _Job, known: status.Status) -> None:
    try:
        from plait.process.tree import end_job
    except ImportError:
        _kill_group(job)
    else:
        end_job(job.folder, known)


def _end_group(job: _Job) -> None:
    try:
        from plait.process.tree import end_groups
    except ImportError:
        _kill_group(job)
    else:
        known = status.Status(pid=job.process.pid, started=job.started, ended=job.exited)
        end_groups({job.folder: known})


def _kill_group(job: _Job) -> None:
    with suppress(OSError):
        os.killpg(job.process.pid, signal.SIGKILL)


if __name__ == "__main__":
    Keeper().serve()
    os._exit(0)  # The driver waits for this, and nothing is left to flush.
