"""Answers a driver's messages, each as a Temporal activity."""

import asyncio
import shutil
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import cache
from typing import Any

from temporalio import activity
from temporalio.exceptions import ApplicationError

from plait.cluster import blobs, checkpoints
from plait.cluster import messages as m
from plait.cluster.worker.job_runner import JobRunner
from plait.cluster.worker.store import Store
from plait.errors import PlaitError
from plait.executor.interface import SANDBOX_NEED
from plait.executor.versions import require_recent
from plait.own_runtimes import runtime_names
from plait.process.confining import require_support
from plait.runtimes import RUNTIMES
from plait.text import well_formed

BEAT_SECONDS = 0.5


class Activities:
    def __init__(self, runner: JobRunner, labels: list[str]) -> None:
        self.last_asked = 0.0
        self._runner, self._labels = runner, labels

    def definitions(self) -> list[Callable[..., Any]]:
        return [
            self._activity("hello", m.Project, self._hello),
            self._activity("job", m.Order, self._job),
            self._activity("put", m.Chunk, self._put),
            self._activity("get", m.Chunk, self._get),
            self._activity("release", m.Release, self._release),
        ]

    def _activity(
        self, verb: str, shape: type, answer: Callable[[Any], Awaitable[object]]
    ) -> Callable[..., Any]:
        @activity.defn(name=f"plait.{verb}")
        async def serve(data: bytes) -> bytes:
            try:
                return m.pack(await answer(m.unpack(data, shape)))
            except (PlaitError, OSError) as error:
                raise ApplicationError(well_formed(str(error)), non_retryable=True) from None
            finally:
                self.last_asked = time.monotonic() if verb != "hello" else self.last_asked

        return serve

    async def _hello(self, project: m.Project) -> m.WorkerInfo:
        offers = [f"label {label}" for label in self._labels]
        offers += await _beating(asyncio.to_thread(_usable_runtimes))
        offers += await _beating(asyncio.to_thread(_sandbox_offer))
        problem = await _beating(asyncio.to_thread(self._problem_with, project))
        folder = Store(self._runner.runs, project.run_id).folder
        return m.WorkerInfo(self._runner.slots, offers, str(folder), problem)

    def _problem_with(self, project: m.Project) -> str:
        if project.protocol != m.PROTOCOL:
            return "has another version of Plait"
        if self._runner.is_closing:
            return "is shutting down"
        lack = f"lacks commit {project.base[:10]}"
        try:
            is_here = checkpoints.fetch(self._runner.repository, project, "base", project.base)
        except PlaitError as error:
            return f"{lack} ({error})"
        return "" if is_here else f"{lack}; push it, or give --git-remote"

    async def _job(self, order: m.Order) -> m.Result:
        """Only a request to cancel stops the job. It outlives any other end of this activity."""
        task = self._runner.take(order)
        if order.is_stopped:
            await self._runner.stop(task)
        while not task.result.done():
            try:
                await asyncio.wait([task.result], timeout=BEAT_SECONDS)
                activity.heartbeat(m.pack(self._runner.progress(task)))
            except asyncio.CancelledError:
                if not ((why := activity.cancellation_details()) and why.cancel_requested):
                    raise
                await self._runner.stop(task)
        return task.result.result()

    async def _put(self, chunk: m.Chunk) -> int:
        return Store(self._runner.runs, chunk.run_id).put(chunk)

    async def _get(self, chunk: m.Chunk) -> bytes:
        store = Store(self._runner.runs, chunk.run_id)
        return blobs.read_chunk(store.path(chunk.name), chunk.offset)

    async def _release(self, release: m.Release) -> bool:
        await _beating(self._runner.release(release.project, release.has_passed))
        return True


def _usable_runtimes() -> list[str]:
    usable = []
    for name in runtime_names():
        with suppress(PlaitError):
            require_recent(runtime := RUNTIMES[name])
            usable += [name] if shutil.which(runtime.program) else []
    return usable


@cache
def _sandbox_offer() -> list[str]:
    with suppress(PlaitError):
        require_support()
        return [SANDBOX_NEED]
    return []


async def _beating(work: Awaitable[m.Message]) -> m.Message:
    task = asyncio.ensure_future(work)
    while not (await asyncio.wait([task], timeout=BEAT_SECONDS))[0]:
        activity.heartbeat()
    return task.result()
