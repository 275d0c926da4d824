"""Tracks the workers that can serve a run, and how many of the run's jobs each one has."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable

from plait.cluster.messages import Project, WorkerInfo
from plait.cluster.rpc import Rpc, Unanswered, WorkerError
from plait.executor.interface import OutOfReach
from plait.text import counted, listed

_LOOK_SECONDS = 1
_ANSWER_SECONDS = 4
_ASK_AGAIN_SECONDS = 10


class WorkerPool:
    def __init__(self, rpc: Rpc, project: Project, say: Callable[[str], None]) -> None:
        self.workers: dict[str, WorkerInfo] = {}
        self.load: Counter[str] = Counter()
        self._rpc, self._project, self._say = rpc, project, say
        self._problems: dict[str, str] = {}
        self._dropped: set[str] = set()
        self._asked: dict[str, float] = {}
        self._asking: dict[str, asyncio.Task[None]] = {}
        self._looking: asyncio.Task[None] | None = None
        self._began: float | None = None

    def look(self) -> None:
        """Keeps looking from now on. Raises what has gone wrong with that."""
        self._looking = self._looking or asyncio.create_task(self._keep_looking())
        if self._looking.done():
            self._looking.result()

    async def _keep_looking(self) -> None:
        while True:
            for name in await self._rpc.workers() - self.workers.keys() - self._asking.keys():
                if time.monotonic() >= self._asked.get(name, 0):
                    self._asking[name] = asyncio.create_task(self._greet(name))
            self._began = self._began or time.monotonic()
            await asyncio.sleep(_LOOK_SECONDS)

    async def _greet(self, name: str) -> None:
        try:
            sent = await self._rpc.send(name, "hello", self._project, expires=_ANSWER_SECONDS)
            info = await self._rpc.answer(name, sent, WorkerInfo)
            if info.problem:
                raise WorkerError(f"worker {name} {info.problem}")
            self.workers[name] = info
            self._dropped.discard(name)
            self._problems.pop(name, None)
            self._say(f"worker {name} joins with {counted(info.slots, 'slot')}")
        except Unanswered:
            pass
        except OutOfReach as error:
            self._problems[name] = str(error)
        finally:
            del self._asking[name]
            self._asked[name] = time.monotonic() + _ASK_AGAIN_SECONDS

    def drop(self, name: str, why: str) -> None:
        if name not in self._dropped:
            self._say(f"worker {name} {why}")
        self.workers.pop(name, None)
        self._dropped.add(name)
        self._problems[name] = f"worker {name} {why}"
        self._asked[name] = time.monotonic() + _ASK_AGAIN_SECONDS

    def may_return(self, name: str) -> bool:
        """A worker from an earlier leg has as long to answer as one that falls silent."""
        is_known = name in self.workers or name in self._dropped or name in self._problems
        return not is_known and not self._rpc.is_lost(name, self._began or time.monotonic())

    @property
    def is_complete(self) -> bool:
        """Every worker that the server knew of has had its chance to answer."""
        is_early = not self._began or time.monotonic() < self._began + _ANSWER_SECONDS
        return not is_early and not self._asking.keys() - self._asked.keys()

    def fit_for(self, needs: tuple[str, ...]) -> list[str]:
        return [name for name, worker in self.workers.items() if set(needs) <= set(worker.offers)]

    def explain_lack(self, needs: tuple[str, ...]) -> str:
        lack = f"no worker has {' and '.join(needs)}" if self.workers else "no worker is running"
        if self._problems:
            return (
                f"{lack.replace('is running', 'can serve')}: {listed(self._problems.values(), 3)}"
            )
        return f"{lack}; start one with `plait worker` in a clone of this project"

    def close(self) -> None:
        for task in filter(None, [self._looking, *self._asking.values()]):
            if not task.cancel() and not task.cancelled():
                task.exception()
