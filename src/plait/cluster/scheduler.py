"""Chooses a worker for each job, so that no two machines work in one lane at the same time."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager

from plait.cluster.lane_locations import LaneLocations
from plait.cluster.worker_pool import WorkerPool
from plait.executor.interface import Job, NoWorker

_POLL_SECONDS = 0.02
_HERE = ""


class Scheduler:
    def __init__(
        self, pool: WorkerPool, locations: LaneLocations, waits: bool, say: Callable[[str], None]
    ) -> None:
        self._pool, self._locations = pool, locations
        self._waits, self._say = waits, say
        self._users: dict[str, list[str]] = {}  # For each place, the worker of each job in it.
        self._given: Counter[str] = Counter()
        self._said: set[str] = set()

    async def choose(self, job: Job, names: list[str], stop: asyncio.Event) -> str | None:
        """None if it was stopped first. Call `reserve` before awaiting anything else."""
        while not stop.is_set():
            self._pool.look()
            if fit := self._pool.fit_for(job.needs):
                if (worker := self._best(job, names, fit)) and self._is_free(names, worker):
                    return worker
            elif self._pool.is_complete:
                self._report_lack(self._pool.explain_lack(job.needs))
            await asyncio.sleep(_POLL_SECONDS)
        return None

    def _report_lack(self, problem: str) -> None:
        if not self._waits:
            raise NoWorker(problem)
        if problem not in self._said:
            self._said.add(problem)
            self._say(f"{problem}; waiting for one")

    def _best(self, job: Job, names: list[str], fit: list[str]) -> str | None:
        holders = (next(iter(self._users.get(n, ())), self._locations[n].worker) for n in names)
        for holder in filter(None, [job.session_worker, *holders]):
            if holder in fit:
                return holder
            if self._pool.may_return(holder):
                return None

        def share(name: str) -> tuple[float, float]:
            slots = self._pool.workers[name].slots
            return self._pool.load[name] / slots, self._given[name] / slots

        if share(idlest := min(fit, key=share))[0] >= 1:
            return None
        self._given[idlest] += 1
        return idlest

    def _is_free(self, names: list[str], worker: str) -> bool:
        return all(user == worker for name in names for user in self._users.get(name, ()))

    @contextmanager
    def reserve(self, names: list[str], worker: str) -> Iterator[None]:
        self._pool.load[worker] += 1
        for name in names:
            self._users.setdefault(name, []).append(worker)
        try:
            yield
        finally:
            self._pool.load[worker] -= 1
            for name in names:
                self._users[name].remove(worker)

    @asynccontextmanager
    async def reserve_here(self, names: list[str]) -> AsyncIterator[None]:
        """For git's work on the driver's own copies."""
        while not self._is_free(names, _HERE):
            await asyncio.sleep(_POLL_SECONDS)
        with self.reserve(names, _HERE):
            yield
