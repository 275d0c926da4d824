"""The executor for a cluster. Agents and commands go to workers; lanes open and merge here."""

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
from plait.cluster.errand import Errand
from plait.cluster.link import Link, Unanswered, WorkerError
from plait.cluster.luggage import Luggage, checkout_of
from plait.cluster.messages import Order, Project, Release, Result
from plait.cluster.places import LANES, Places
from plait.cluster.roster import Roster
from plait.cluster.seating import Seating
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


def _travels(job: Job) -> bool:
    # A node's commit goes too, since its hooks may need what `worktree_setup` made.
    return job.role in ("agent", "command", "check", "setup") or (
        job.role == "commit" and bool(job.node)
    )


class ClusterExecutor:
    def __init__(self, cluster: Cluster, local: LocalExecutor, say: Callable[[str], None]) -> None:
        self._cluster, self._local, self._say = cluster, local, say
        self._link = Link(cluster.address, cluster.worker_timeout, cluster.waits, say)
        self._roster = Roster(self._link, cluster.project, say)
        self._places = Places(
            cluster.folder, cluster.repository, cluster.project, cluster.branch_of
        )
        self._seating = Seating(self._roster, self._places, cluster.waits, say)
        self._stops: dict[str, asyncio.Event] = defaultdict(asyncio.Event)
        self._errands: dict[str, Errand] = {}
        self._used: set[str] = set()

    @cached_property
    def _base_pushed(self) -> "asyncio.Future[None]":
        def push() -> None:
            if (project := self._cluster.project).remote:
                checkpoints.push(self._cluster.repository, project, {"base": project.base})

        return asyncio.ensure_future(asyncio.to_thread(push))

    def _luggage(self, job: Job, destination: str = "") -> Luggage:
        folder, repository = self._cluster.folder, self._cluster.repository
        luggage = Luggage(folder, repository, checkout_of(job.checkout), destination)
        if job.lane:
            luggage.places[f"{LANES}/{job.lane}"] = None
        return luggage

    async def start(self, job: Job, work_at: WorkAt) -> Outcome:
        # A trial build shows which lanes the job names, and they decide where it can go.
        work_at((luggage := self._luggage(job)).locate)
        names, stop = list(luggage.places), self._stops[job.folder]
        if not _travels(job):
            async with self._seating.seat_here(names):
                if job.role == "set-aside":
                    self._places.forget(names[0])
                return await self._local.start(job, work_at)
        try:
            await self._base_pushed
            while worker := await self._seating.choose(job, names, stop):
                with self._seating.seat(names, worker):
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
        luggage = self._luggage(job, self._roster.workers[worker].folder)
        work, copies = work_at(luggage.locate), []
        for name in names:
            place = self._places[name]
            if job.role == "check" and place.is_stranded and place.worker != worker:
                lost = f"the files to check were on worker {place.worker}, which is gone"
                return Outcome("cannot_start", error=f"{lost}; resume --from {job.node}")
            held = (copy.name for other in self._errands.values() for copy in other.order.copies)
            is_idle = name not in held
            copies.append(
                await asyncio.to_thread(self._places.hand_to, name, worker, is_idle=is_idle)
            )
        inner = replace(job, folder=str(Path(job.folder).relative_to(self._cluster.folder)))
        setup = self._cluster.setup() if job.role != "setup" else ""
        order = Order(self._cluster.project, inner, time.time(), copies, setup)
        errand = Errand(self._link, self._cluster.folder, worker, order)
        try:
            order = await errand.pack(work, await asyncio.to_thread(luggage.files), luggage.folders)
        except Unanswered:
            self._roster.drop(worker, "is lost")
            return None
        if self._stops[job.folder].is_set():
            return Outcome("unstarted")
        await errand.send(order)
        return await self._finish(job, errand)

    async def adopt(self, job: Job, since: float) -> Outcome:
        if not is_sent(job.folder):
            async with self._seating.seat_here(list(self._luggage(job).places)):
                return await self._local.adopt(job, since)
        errand = Errand.recall(self._link, self._cluster.folder, job.folder)
        with self._seating.seat([copy.name for copy in errand.order.copies], errand.worker):
            return await self._finish(job, errand)

    async def _finish(self, job: Job, errand: Errand) -> Outcome:
        self._errands[job.folder] = errand
        self._used.add(errand.worker)
        try:
            return await self._take_in(job, errand, await errand.finish(self._stops[job.folder]))
        except Unanswered as silence:
            await self._write_off(errand)
            return (
                _lost(job, errand)
                if silence.was_delivered
                else Outcome("unstarted", worker=errand.worker)
            )
        except WorkerError:
            if all(map(self._places.is_current, errand.order.copies)):
                raise
            return _lost(job, errand)
        except GitError as error:
            raise OutOfReach(str(error)) from None
        finally:
            del self._errands[job.folder], self._stops[job.folder]

    async def _write_off(self, errand: Errand) -> None:
        self._roster.drop(errand.worker, "is lost")
        for copy in errand.order.copies:
            # If this fails, the lane's next holder breaks the lease instead.
            if self._cluster.project.remote:
                with suppress(PlaitError):
                    await asyncio.to_thread(self._places.take_from, copy.name, errand.worker)
        await errand.call_off()

    async def _take_in(self, job: Job, errand: Errand, result: Result) -> Outcome:
        outcome = replace(result.outcome, worker=errand.worker, git=None)
        if result.refusal:
            self._roster.drop(errand.worker, result.refusal)
        if outcome.end == "unstarted":
            return outcome
        if not all(map(self._places.is_current, errand.order.copies)):
            return replace(outcome, end="lost", error="its lane had gone on without it")
        for copy in result.copies:
            try:
                note = await asyncio.to_thread(self._places.take_in, copy)
            except LookupError:
                # A later job in the lane has pushed over it, so ask for what is there now.
                if (later := await errand.ask_again()).copies == result.copies:
                    raise GitError(f"the remote lacks what {errand.worker} pushed") from None
                return await self._take_in(job, errand, replace(result, copies=later.copies))
            if note:
                self._say(f"{job.node} {note}")
        if seen := next(iter(result.copies), None):
            root = f"{self._cluster.folder}/" if seen.branch else f"{errand.worker}:"
            outcome.git = Snapshot(root + seen.name, seen.head, seen.files, seen.is_dirty)
        return outcome

    async def stop(self, job: Job) -> None:
        self._link.is_leaving = True
        self._stops[job.folder].set()
        if not is_sent(job.folder):
            await self._local.stop(job)

    async def end_services(self, run_folder: str) -> None:
        await self._local.end_services(run_folder)

    async def release(self, has_passed: bool) -> None:
        """The run's verdict is in, so a failure here changes nothing."""
        holders = {place.worker for place in self._places if has_passed and place.worker}
        message = Release(self._cluster.project, has_passed)

        async def tell(worker: str) -> None:
            with suppress(PlaitError, Unanswered, TimeoutError):
                async with asyncio.timeout(_RELEASE_SECONDS):
                    sent = await self._link.send(worker, "release", message, expires=86400)
                    if worker in self._roster.workers:
                        await self._link.answer(worker, sent, bool)

        await asyncio.gather(*map(tell, self._used | holders))
        if has_passed:
            with suppress(PlaitError):
                await asyncio.to_thread(self._places.clear_remote)

    def slots(self) -> int:
        return sum(worker.slots for worker in self._roster.workers.values())

    def hurry(self) -> None:
        self._local.hurry()
        self._link.worker_timeout = min(self._link.worker_timeout, 3)

    def current_tool(self, job: Job) -> str:
        errand = self._errands.get(job.folder)
        return f"{errand.tool} on {errand.worker}".strip() if errand else ""

    async def git_state(self, folder: str) -> Snapshot | None:
        return await self._local.git_state(folder)

    def close(self) -> None:
        self._roster.close()
        self._local.close()


def _lost(job: Job, errand: Errand) -> Outcome:
    answer = Answer() if job.role == "agent" else None
    why = f"worker {errand.worker} was lost"
    return Outcome("lost", error=why, ended=time.time(), answer=answer, worker=errand.worker)
