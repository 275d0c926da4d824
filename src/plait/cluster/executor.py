"""A cluster's executor. It sends agents and commands to workers, and merges lanes locally."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from plait.cluster import checkpoints
from plait.cluster.job_files import JobFiles, checkout_of
from plait.cluster.lane_locations import LANES, LaneLocations
from plait.cluster.messages import Order, Project, Release, Result
from plait.cluster.remote_job import RemoteJob
from plait.cluster.rpc import Rpc, Unanswered, WorkerError
from plait.cluster.scheduler import Scheduler
from plait.cluster.worker_pool import WorkerPool
from plait.errors import PlaitError
from plait.executor.interface import Job, NoWorker, Outcome, OutOfReach, WorkAt, is_sent
from plait.executor.local import LocalExecutor
from plait.process.git import GitError, Snapshot
from plait.runtimes.interface import Answer

_RELEASE_SECONDS = 5


class Cluster(NamedTuple):
    address: str
    project: Project
    folder: Path
    repository: str
    branch_of: Callable[[str], str]
    setup: Callable[[], str]
    worker_timeout: float
    waits: bool  # For a server or a worker that is not there.
    copy: Callable[[], list[str]]


def _travels(job: Job) -> bool:
    # A node's commit goes too, since its hooks may need what `worktree_setup` made.
    return job.role in ("agent", "command", "check", "setup", "experiment") or (
        job.role == "commit" and bool(job.node)
    )


class ClusterExecutor:
    def __init__(self, cluster: Cluster, local: LocalExecutor, say: Callable[[str], None]) -> None:
        self._cluster, self._local, self._say = cluster, local, say
        self._rpc = Rpc(cluster.address, cluster.worker_timeout, cluster.waits, say)
        self._pool = WorkerPool(self._rpc, cluster.project, say)
        self._locations = LaneLocations(
            cluster.folder, cluster.repository, cluster.project, cluster.branch_of
        )
        self._scheduler = Scheduler(self._pool, self._locations, cluster.waits, say)
        self._stops: dict[str, asyncio.Event] = defaultdict(asyncio.Event)
        self._remote_jobs: dict[str, RemoteJob] = {}
        self._used: set[str] = set()

    @cached_property
    def _base_pushed(self) -> "asyncio.Future[None]":
        def push() -> None:
            if (project := self._cluster.project).remote:
                checkpoints.push(self._cluster.repository, project, {"base": project.base})

        return asyncio.ensure_future(asyncio.to_thread(push))

    def _job_files(self, job: Job, destination: str = "") -> JobFiles:
        folder, repository = self._cluster.folder, self._cluster.repository
        job_files = JobFiles(folder, repository, checkout_of(job.checkout), destination)
        if job.lane:
            job_files.places[f"{LANES}/{job.lane}"] = None
        return job_files

    async def start(self, job: Job, work_at: WorkAt) -> Outcome:
        # A trial build shows which lanes the job names, and they decide where it can go.
        work_at((job_files := self._job_files(job)).locate)
        names, stop = list(job_files.places), self._stops[job.folder]
        if not _travels(job):
            async with self._scheduler.reserve_here(names):
                if job.role == "set-aside":
                    self._locations.forget(names[0])
                return await self._local.start(job, work_at)
        try:
            await self._base_pushed
            while worker := await self._scheduler.choose(job, names, stop):
                with self._scheduler.reserve(names, worker):
                    if outcome := await self._start_on(worker, job, work_at, names):
                        return outcome
        except PlaitError as error:
            if is_sent(job.folder) or not isinstance(error, OutOfReach | GitError):
                raise
            raise NoWorker(str(error)) from None
        return Outcome("unstarted")

    async def _start_on(
        self, worker: str, job: Job, work_at: WorkAt, names: list[str]
    ) -> Outcome | None:
        """None if the worker was lost before it had the order."""
        job_files = self._job_files(job, self._pool.workers[worker].folder)
        work, copies = work_at(job_files.locate), []
        for name in names:
            place = self._locations[name]
            if job.role == "check" and place.is_stranded and place.worker != worker:
                lost = f"the files to check were on worker {place.worker}, which is gone"
                return Outcome("cannot_start", error=f"{lost}; resume --from {job.node}")
            held = (
                copy.name for other in self._remote_jobs.values() for copy in other.order.copies
            )
            is_idle = name not in held
            copies.append(
                await asyncio.to_thread(self._locations.hand_to, name, worker, is_idle=is_idle)
            )
        inner = replace(job, folder=str(Path(job.folder).relative_to(self._cluster.folder)))
        setup = self._cluster.setup() if job.role != "setup" else ""
        order = Order(self._cluster.project, inner, time.time(), copies, setup)
        order.copy = self._cluster.copy()
        remote_job = RemoteJob(self._rpc, self._cluster.folder, worker, order)
        try:
            order = await remote_job.pack(
                work, await asyncio.to_thread(job_files.files), job_files.folders
            )
        except Unanswered:
            self._pool.drop(worker, "is lost")
            return None
        if self._stops[job.folder].is_set():
            return Outcome("unstarted")
        await remote_job.send(order)
        return await self._finish(job, remote_job)

    async def adopt(self, job: Job, since: float) -> Outcome:
        if not is_sent(job.folder):
            async with self._scheduler.reserve_here(list(self._job_files(job).places)):
                return await self._local.adopt(job, since)
        remote_job = RemoteJob.recall(self._rpc, self._cluster.folder, job.folder)
        names = [copy.name for copy in remote_job.order.copies]
        with self._scheduler.reserve(names, remote_job.worker):
            return await self._finish(job, remote_job)

    async def _finish(self, job: Job, remote_job: RemoteJob) -> Outcome:
        self._remote_jobs[job.folder] = remote_job
        self._used.add(remote_job.worker)
        try:
            result = await remote_job.finish(self._stops[job.folder])
            return await self._take_in(job, remote_job, result)
        except Unanswered as silence:
            await self._write_off(remote_job)
            return (
                _lost(job, remote_job)
                if silence.was_delivered
                else Outcome("unstarted", worker=remote_job.worker)
            )
        except WorkerError:
            if all(map(self._locations.is_current, remote_job.order.copies)):
                raise
            return _lost(job, remote_job)
        except GitError as error:
            raise OutOfReach(str(error)) from None
        finally:
            del self._remote_jobs[job.folder], self._stops[job.folder]

    async def _write_off(self, remote_job: RemoteJob) -> None:
        self._pool.drop(remote_job.worker, "is lost")
        for copy in remote_job.order.copies:
            # If this fails, the lane's next holder breaks the lease instead.
            if self._cluster.project.remote:
                with suppress(PlaitError):
                    await asyncio.to_thread(self._locations.take_from, copy.name, remote_job.worker)
        await remote_job.call_off()

    async def _take_in(self, job: Job, remote_job: RemoteJob, result: Result) -> Outcome:
        outcome = replace(result.outcome, worker=remote_job.worker, git=None)
        if result.refusal:
            self._pool.drop(remote_job.worker, result.refusal)
        if outcome.end == "unstarted":
            return outcome
        if not all(map(self._locations.is_current, remote_job.order.copies)):
            return replace(outcome, end="lost", error="its lane had gone on without it")
        for copy in result.copies:
            try:
                note = await asyncio.to_thread(self._locations.take_in, copy)
            except LookupError:
                # A later job in the lane has pushed over it, so ask for what is there now.
                if (later := await remote_job.ask_again()).copies == result.copies:
                    raise GitError(f"the remote lacks what {remote_job.worker} pushed") from None
                return await self._take_in(job, remote_job, replace(result, copies=later.copies))
            if note:
                self._say(f"{job.node} {note}")
        if seen := next(iter(result.copies), None):
            root = f"{self._cluster.folder}/" if seen.branch else f"{remote_job.worker}:"
            outcome.git = Snapshot(root + seen.name, seen.head, seen.files, seen.is_dirty)
        return outcome

    async def stop(self, job: Job) -> None:
        self._rpc.is_leaving = True
        self._stops[job.folder].set()
        if not is_sent(job.folder):
            await self._local.stop(job)

    async def end_services(self, run_folder: str) -> None:
        await self._local.end_services(run_folder)

    async def release(self, has_passed: bool) -> None:
        """The run's verdict is in, so a failure here changes nothing."""
        holders = {place.worker for place in self._locations if has_passed and place.worker}
        message = Release(self._cluster.project, has_passed)

        async def tell(worker: str) -> None:
            with suppress(PlaitError, Unanswered, TimeoutError):
                async with asyncio.timeout(_RELEASE_SECONDS):
                    sent = await self._rpc.send(worker, "release", message, expires=86400)
                    if worker in self._pool.workers:
                        await self._rpc.answer(worker, sent, bool)

        await asyncio.gather(*map(tell, self._used | holders))
        if has_passed:
            with suppress(PlaitError):
                await asyncio.to_thread(self._locations.clear_remote)

    def slots(self) -> int:
        return sum(worker.slots for worker in self._pool.workers.values())

    def hurry(self) -> None:
        self._local.hurry()
        self._rpc.worker_timeout = min(self._rpc.worker_timeout, 3)

    def current_tool(self, job: Job) -> str:
        remote_job = self._remote_jobs.get(job.folder)
        return f"{remote_job.tool} on {remote_job.worker}".strip() if remote_job else ""

    def close(self) -> None:
        self._pool.close()
        self._local.close()


def _lost(job: Job, remote_job: RemoteJob) -> Outcome:
    answer = Answer() if job.role == "agent" else None
    why = f"worker {remote_job.worker} was lost"
    return Outcome("lost", error=why, ended=time.time(), answer=answer, worker=remote_job.worker)
