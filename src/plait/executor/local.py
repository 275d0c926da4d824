"""The executor for this machine."""

import asyncio
import json
import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from plait.capabilities import capabilities_of
from plait.errors import PlaitError
from plait.executor.interface import SANDBOX_FILE, GitTask, Job, Outcome, Shell, WorkAt
from plait.executor.outcomes import no_room, read_outcome
from plait.files import make_folder, write_file
from plait.lanes.environment import variables
from plait.process.environment import child_environment, is_key_of, python_module
from plait.process.git import repository_root
from plait.process.jobs import Jobs, Order
from plait.process.sandboxed_lanes import guard_around
from plait.process.status import Status, is_disk_full, note_ending, read_status
from plait.proof.orders import Experiment
from plait.runtimes import RUNTIMES
from plait.runtimes.stream import read_events
from plait.text import encode

if TYPE_CHECKING:
    from plait.executor.sandbox.jobs import SandboxedJobs

LINGER_GRACE = 5.0
# For a command that it left in the background, which it may be waiting for.
BACKGROUND_GRACE = 20.0
# Of one core. A build or a test suite takes more, and a server that nobody calls takes less.
_BUSY_SHARE = 0.05

_MAY_LEAVE_SERVICES = ("command", "setup")
_TICK_SECONDS = 0.25
_QUICK_READ_BYTES = 1 << 18


class _Follower:
    """Reads a running agent's output, to show its tool and to see when it should be ended."""

    def __init__(self, job: Job) -> None:
        self.transcript = RUNTIMES[job.runtime].transcript()
        self._job = job
        self._offset = 0
        self._settled_since = time.monotonic()
        self._cpu_seconds: float | None = None

    def reason_to_end(self) -> str:
        now, path, transcript = time.monotonic(), f"{self._job.folder}/stdout", self.transcript
        for self._offset, event in read_events(path, self._offset, final=False):  # noqa: B020
            if not transcript.is_settled:
                self._settled_since, self._cpu_seconds = now, None
            transcript.feed(event)
        if not transcript.is_settled:
            is_costly = transcript.is_running_up_extra_usage and not self._job.allows_extra_usage
            return "stop" if is_costly else ""
        if transcript.has_background_commands:
            return "linger" if self._has_idled(now) else ""
        return "linger" if now - self._settled_since > LINGER_GRACE else ""

    def _has_idled(self, now: float) -> bool:
        from plait.process.tree import cpu_seconds

        if (
            before := self._cpu_seconds
        ) is not None and now - self._settled_since < BACKGROUND_GRACE:
            return False
        self._settled_since, self._cpu_seconds = now, cpu_seconds(self._job.folder)
        # It falls when a process leaves the job's tree, which is a sign of work too.
        used = BACKGROUND_GRACE if before is None else abs(self._cpu_seconds - before)
        return used < _BUSY_SHARE * BACKGROUND_GRACE


class LocalExecutor:
    def __init__(self, *, keep_api_keys: bool = False) -> None:
        self._environment = child_environment(keep_api_keys=keep_api_keys)
        self._keeps_api_keys = keep_api_keys
        self._jobs = Jobs(self._environment)
        self._followers: dict[str, _Follower] = {}
        self._following: asyncio.Task[None] | None = None

    async def start(self, job: Job, work_at: WorkAt) -> Outcome:
        work = work_at(str)
        action, files, env = work.action, {}, work.env
        if work.worktree:
            env = variables(work.worktree, self._environment) | env
        if job.supersedes:
            await asyncio.to_thread(_end_superseded, job, work.cwd)
        if isinstance(action, Shell):
            argv, files = ["sh", "-c", action.command], {"command": encode(action.command)}
        elif isinstance(action, GitTask):
            argv = [*python_module("plait.executor.git_tasks"), action.name]
            files = {"stdin": json.dumps(action.arguments).encode()}
        elif isinstance(action, Experiment):
            argv = python_module("plait.executor.experiment")
            files = {"stdin": json.dumps(msgspec.to_builtins(action)).encode()}
        else:
            try:
                argv, files = RUNTIMES[job.runtime].launch(action, job.folder, work.cwd)
            except PlaitError as error:
                return Outcome("cannot_start", error=str(error))
        folder = job.folder
        if job.role == "check" and os.path.exists(folder) and not read_status(folder).void:
            shutil.rmtree(folder)  # A check's verdict is not taken from files that were there.
        make_folder(folder)
        if job.role == "agent" and is_disk_full(folder):
            raise no_room(folder)  # Its answer would be paid for and lost.
        for name, data in files.items():
            write_file(f"{folder}/{name}", data)
        order = Order(
            job.folder,
            argv,
            work.cwd,
            self._without_keys(job) | env,
            work.timeout,
            has_stdin="stdin" in files,
            merges_output=job.role in ("check", "setup"),
            may_leave_services=job.role in _MAY_LEAVE_SERVICES,
            records_exit=job.role != "agent",
        )
        if work.sandbox:
            try:
                order = await self._sandboxed.confine(job, work, order)
            except PlaitError as error:
                return await self._collect(job, Status(error=str(error)), was_watched=True)
        elif job.role in ("commit", "merge", "setup") and guard_around(work.cwd):
            await self._sandboxed.unguard(work.cwd)
        self._follow(job)
        return await self._collect(job, await self._jobs.start(order), was_watched=True)

    def _without_keys(self, job: Job) -> dict[str, str | None]:
        if self._keeps_api_keys or job.role != "agent" or not capabilities_of(job.runtime).api_keys:
            return {}
        return {name: None for name in self._environment if is_key_of(job.runtime, name)}

    @cached_property
    def _sandboxed(self) -> "SandboxedJobs":
        from plait.executor.sandbox.jobs import SandboxedJobs

        return SandboxedJobs(self._environment)

    async def adopt(self, job: Job, since: float) -> Outcome:
        from plait.process.tree import booted_after

        was_watched = is_running(job.folder)
        if was_watched and os.path.exists(f"{job.folder}/{SANDBOX_FILE}"):
            self._sandboxed.keep_logged_in(job)
        self._follow(job)
        status = await self._jobs.adopt(job.folder, job.role in _MAY_LEAVE_SERVICES)
        if status.void and booted_after(since):
            status = Status()  # A power cut may have taken the claim, and not the work.
        return await self._collect(job, status, was_watched)

    async def _collect(self, job: Job, status: Status, was_watched: bool) -> Outcome:
        self._followers.pop(job.folder, None)
        output = f"{job.folder}/stdout"
        if os.path.exists(output) and os.path.getsize(output) > _QUICK_READ_BYTES:
            outcome = await asyncio.to_thread(read_outcome, job, status, was_watched)
        else:
            outcome = read_outcome(job, status, was_watched)
        if os.path.exists(f"{job.folder}/{SANDBOX_FILE}"):
            is_in_use = job.role in _MAY_LEAVE_SERVICES and has_services(job.folder)
            await self._sandboxed.release(job, outcome, has_services=is_in_use)
        return outcome

    def _follow(self, job: Job) -> None:
        if job.role == "agent":
            self._followers[job.folder] = _Follower(job)
            self._following = self._following or asyncio.create_task(self._watch_agents())

    async def _watch_agents(self) -> None:
        while True:
            earlier = list(self._followers.items())
            await asyncio.sleep(_TICK_SECONDS)
            for folder, follower in earlier:
                if folder in self._followers and (
                    reason := await asyncio.to_thread(follower.reason_to_end)
                ):
                    await self._jobs.stop(folder, reason)

    async def stop(self, job: Job) -> None:
        await self._jobs.stop(job.folder)

    async def end_services(self, run_folder: str) -> None:
        end_services(run_folder)

    async def release(self, has_passed: bool) -> None:
        pass

    def slots(self) -> int:
        return 0

    def hurry(self) -> None:
        self._jobs.hurry()

    def current_tool(self, job: Job) -> str:
        follower = self._followers.get(job.folder)
        return follower.transcript.current_tool if follower else ""

    def close(self) -> None:
        if self._following:
            self._following.cancel()
        self._jobs.close()


def _end_superseded(job: Job, cwd: str) -> None:
    """Or a round would test the server that the round before it started."""
    from plait.process.tree import end_daemons, end_groups

    attempts = (Path(job.folder).with_name(name) for name in job.supersedes)
    folders = (str(path.parent) for attempt in attempts for path in attempt.rglob("status"))
    jobs = {folder: read_status(folder) for folder in folders}
    end_groups(jobs)
    end_daemons(jobs, os.path.realpath(repository_root(cwd) or cwd))


def is_running(folder: str) -> bool:
    from plait.process.tree import main_process

    return main_process(folder, read_status(folder)) is not None


def has_services(folder: str) -> bool:
    """Whether a job that has ended left processes behind."""
    with suppress(OSError):
        if pid := read_status(folder).pid:
            os.killpg(pid, 0)
            return True
    return False


def end_services(run_folder: str) -> None:
    from plait.process.tree import end_groups, jobs_under

    # A service that hides its variables is found only by its job's status.
    patterns = ("attempts/*/exit", "lanes/*/*/exit")
    commands = {str(path.parent) for pattern in patterns for path in Path(run_folder).glob(pattern)}
    end_groups({job: read_status(job) for job in commands | jobs_under(run_folder)})
    if os.path.isdir(f"{run_folder}/sandboxes"):
        from plait.executor.sandbox.confinement import clear_up

        clear_up(run_folder)


def end_everything(run_folder: str) -> None:
    """For when a stop cannot even be recorded. It needs no room on the disk."""
    from plait.process.tree import end_job, jobs_under

    def end(job: str) -> None:
        with suppress(OSError):
            note_ending(job, "stop")
        end_job(job, read_status(job))

    with ThreadPoolExecutor(256) as threads:
        threads.map(end, jobs_under(run_folder))
