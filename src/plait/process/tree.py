"""Finds and ends every process of a job.

The agent CLIs give each tool command a session of its own, so a process group is not enough.
A job's processes are those that carry its variable, and all their descendants.
"""

import os
import signal
import threading
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress

import psutil

from plait.process.environment import JOB_VARIABLE
from plait.process.status import Status

INTERRUPT_GRACE = 4.0
TERMINATE_GRACE = 2.0
# What reading a process's variables or arguments can raise. psutil 7.2 adds the last on macOS.
UNREADABLE = (psutil.Error, OSError, SystemError)

# A process's start time is known only to a second or so.
_START_SLACK = 2.0


def _job_of(process: psutil.Process) -> str | None:
    try:
        return process.environ().get(JOB_VARIABLE)
    except UNREADABLE:
        return None


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def _all_processes() -> list[psutil.Process]:
    found = []
    for pid in psutil.pids():
        with suppress(psutil.Error):
            found.append(psutil.Process(pid))
    return found


def _group_of(process: psutil.Process) -> int | None:
    try:
        return os.getpgid(process.pid)
    except OSError:
        return None


def _began_between(process: psutil.Process, start: float, end: float) -> bool:
    with suppress(psutil.Error):
        return start - _START_SLACK <= process.create_time() <= end + _START_SLACK
    return False


def _is_main(process: psutil.Process, folder: str, status: Status) -> bool:
    """macOS hides the variables of its own programs, and any program can drop them."""
    if job := _job_of(process):
        return job == folder
    is_leader = _group_of(process) == process.pid
    return is_leader and _began_between(process, status.started, status.started)


def main_process(folder: str, status: Status) -> psutil.Process | None:
    """The job's own process, if it lives. Without a keeper, its pid alone proves nothing."""
    if status.is_over or not status.started:
        return None
    if not status.pid:
        return next((p for p in _all_processes() if _job_of(p) == folder), None)
    try:
        process = psutil.Process(status.pid)
    except psutil.Error:
        return None
    is_ours = status.is_kept or _is_main(process, folder, status)
    return process if is_ours and _is_alive(process) else None


def enclosing_jobs() -> list[str]:
    """The folders of the jobs that this process runs inside, even if it dropped the variable."""
    found = [os.environ.get(JOB_VARIABLE), *map(_job_of, psutil.Process().parents())]
    return [folder for folder in found if folder]


def pids_with_argument(argument: str) -> list[int]:
    found = []
    for process in _all_processes():
        with suppress(*UNREADABLE):
            if argument in process.cmdline():
                found.append(process.pid)
    return found


def booted_after(moment: float) -> bool:
    return psutil.boot_time() > moment


def _with_descendants(
    belongs: Callable[[psutil.Process], bool], known: Iterable[psutil.Process]
) -> set[psutil.Process]:
    children: dict[int, list[psutil.Process]] = {}
    stack = [process for process in known if _is_alive(process)]
    for process in _all_processes():
        with suppress(psutil.Error):
            children.setdefault(process.ppid(), []).append(process)
            if belongs(process):
                stack.append(process)
    found = set()
    while stack:
        if (process := stack.pop()) not in found and process.pid != os.getpid():
            found.add(process)
            stack += children.get(process.pid, [])
    return {process for process in found if _is_alive(process)}


def cpu_seconds(folder: str) -> float:
    """What a job's processes, and the children that they have waited for, have used so far."""
    seconds = 0.0
    for process in _with_descendants(lambda process: _job_of(process) == folder, []):
        with suppress(psutil.Error):
            seconds += sum(process.cpu_times()[:4])
    return seconds


def _wait(processes: Iterable[psutil.Process], seconds: float, hurry: threading.Event) -> None:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline and any(map(_is_alive, processes)) and not hurry.wait(0.02):
        pass


def _terminate(
    belongs: Callable[[psutil.Process], bool], known: set[psutil.Process], hurry: threading.Event
) -> None:
    # SIGKILL is repeated for what was forked between a look and the signal.
    for number in (signal.SIGTERM, *[signal.SIGKILL] * 5):
        if not (known := _with_descendants(belongs, known)):
            return
        for process in known:
            with suppress(psutil.Error):
                process.send_signal(number)
        if number == signal.SIGTERM:
            _wait(known, TERMINATE_GRACE, hurry)
        else:
            _wait(known, 0.5, threading.Event())


def end_job(folder: str, status: Status, hurry: threading.Event | None = None) -> None:
    """SIGINT first, on which `claude` reports its cost; then SIGTERM; then SIGKILL."""
    hurry = hurry or threading.Event()
    main = main_process(folder, status)

    def belongs(process: psutil.Process) -> bool:
        return _job_of(process) == folder

    known: set[psutil.Process] = set()
    if main:
        known = _with_descendants(lambda p: belongs(p) or _group_of(p) == main.pid, [main])
        with suppress(OSError):
            os.killpg(main.pid, signal.SIGINT)
        _wait([main], INTERRUPT_GRACE, hurry)
    _terminate(belongs, known, hurry)


def end_groups(jobs: Mapping[str, Status]) -> None:
    """Ends what finished jobs left in their groups. A daemon that left its group may be shared.

    A group's number is given out again once it is empty. So it counts as the job's if a member
    has the job's variable, or began while the job ran.
    """
    leaders: dict[int | None, list[str]] = {}
    for folder, status in jobs.items():
        leaders.setdefault(status.pid or -1, []).append(folder)

    def vouches(process: psutil.Process, folder: str) -> bool:
        if job := _job_of(process):
            return job == folder
        status = jobs[folder]
        return _began_between(process, status.started, status.ended or status.started)

    members = ((process, _group_of(process)) for process in _all_processes())
    groups = {
        group
        for process, group in members
        if any(vouches(process, folder) for folder in leaders.get(group, ()))
    }
    if groups:
        _terminate(lambda process: _group_of(process) in groups, set(), threading.Event())


def end_daemons(jobs: Collection[str], folder: str) -> None:
    """Ends those of these jobs that work in this folder. One that is shared leaves it at once."""

    def belongs(process: psutil.Process) -> bool:
        return _job_of(process) in jobs and f"{process.cwd()}/".startswith(f"{folder}/")

    _terminate(belongs, set(), threading.Event())


def jobs_under(folder: str) -> set[str]:
    """The folders of the jobs, within this one, that still have a process."""
    jobs = map(_job_of, _all_processes())
    return {job for job in jobs if job and job.startswith(f"{folder}/")}
