"""A worker's identity, and its end of the task queue."""

import asyncio
import fcntl
import itertools
import logging
import os
import re
import shutil
import signal
import socket
import time
from collections.abc import Awaitable, Callable
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from typing import Any

from temporalio import activity
from temporalio.client import Client
from temporalio.exceptions import ApplicationError
from temporalio.service import RPCError
from temporalio.worker import Worker

from plait.cluster import blobs, checkpoints
from plait.cluster import messages as m
from plait.cluster.client import Dialer
from plait.cluster.worker.store import Store
from plait.cluster.worker.workshop import Workshop
from plait.errors import PlaitError
from plait.executor.local import LocalExecutor
from plait.files import make_folder, replacing
from plait.home import home
from plait.runtimes import RUNTIMES
from plait.text import counted, encode

_BEAT_SECONDS = 0.5
# After its last job, a closing worker stays for the driver to fetch the output and run the check.
_LINGER_SECONDS = 2
_CREDENTIALS = ("TEMPORAL_API_KEY", "TEMPORAL_TLS_CLIENT_", "TEMPORAL_GRPC_META_")


def _claim_folder(repository: str) -> tuple[Path, str]:
    """The first of this clone's folders that no worker holds, and the name that goes with it."""
    for number in itertools.count(1):
        folder = home() / "workers" / f"{blobs.digest_of(encode(repository))[:8]}-{number}"
        make_folder(folder)
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            break
        except BlockingIOError:
            os.close(descriptor)
    if not (folder / "name").exists():
        host = re.sub(r"[^A-Za-z0-9-]+", "-", socket.gethostname().partition(".")[0])[:30]
        with replacing(folder / "name", sync=True) as file:
            file.write(f"{host}-{os.urandom(3).hex()}".encode())
    return folder, (folder / "name").read_text().strip()


class Desk:
    """Answers a driver's messages."""

    def __init__(self, workshop: Workshop, labels: list[str]) -> None:
        self.last_asked = 0.0
        self._workshop, self._labels = workshop, labels

    def activities(self) -> list[Callable[..., Any]]:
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
                raise ApplicationError(encode(str(error)).decode(), non_retryable=True) from None
            finally:
                self.last_asked = time.monotonic() if verb != "hello" else self.last_asked

        return serve

    async def _hello(self, project: m.Project) -> m.Greeting:
        shop = self._workshop
        offers = [f"label {label}" for label in self._labels]
        offers += (name for name, runtime in RUNTIMES.items() if shutil.which(runtime.program))
        problem = await _beating(asyncio.to_thread(self._problem_with, project))
        return m.Greeting(shop.slots, offers, str(Store(shop.runs, project.run_id).folder), problem)

    def _problem_with(self, project: m.Project) -> str:
        if project.protocol != m.PROTOCOL:
            return "has another version of Plait"
        if self._workshop.is_closing:
            return "is shutting down"
        lack = f"lacks commit {project.base[:10]}"
        try:
            is_here = checkpoints.fetch(self._workshop.repository, project, "base", project.base)
        except PlaitError as error:
            return f"{lack} ({error})"
        return "" if is_here else f"{lack}; push it, or give --git-remote"

    async def _job(self, order: m.Order) -> m.Result:
        """Only a request to cancel stops the job. It outlives any other end of this activity."""
        task = self._workshop.take(order)
        if order.is_stopped:
            await self._workshop.stop(task)
        while not task.result.done():
            try:
                await asyncio.wait([task.result], timeout=_BEAT_SECONDS)
                activity.heartbeat(m.pack(self._workshop.progress(task)))
            except asyncio.CancelledError:
                if not ((why := activity.cancellation_details()) and why.cancel_requested):
                    raise
                await self._workshop.stop(task)
        return task.result.result()

    async def _put(self, chunk: m.Chunk) -> int:
        return Store(self._workshop.runs, chunk.run_id).put(chunk)

    async def _get(self, chunk: m.Chunk) -> bytes:
        store = Store(self._workshop.runs, chunk.run_id)
        return blobs.read_chunk(store.path(chunk.name), chunk.offset)

    async def _release(self, release: m.Release) -> bool:
        await _beating(self._workshop.release(release.project, release.has_passed))
        return True


async def _beating(work: Awaitable[m.Message]) -> m.Message:
    task = asyncio.ensure_future(work)
    while not (await asyncio.wait([task], timeout=_BEAT_SECONDS))[0]:
        activity.heartbeat()
    return task.result()


async def _connect(dialer: Dialer) -> Client:
    try:
        return await asyncio.wait_for(dialer.connect(), 10)
    except (ConnectionError, TimeoutError) as error:
        hint = "to try one out, run `temporal server start-dev`"
        raise PlaitError(f"{dialer.describe(error)}; {hint}") from None


async def serve(
    address: str,
    repository: str,
    slots: int,
    labels: list[str],
    *,
    keep_api_keys: bool,
    ready: Callable[[str], None],
    say: Callable[[str], None],
) -> None:
    logging.getLogger("temporalio").setLevel(logging.CRITICAL)
    client = await _connect(Dialer(address))
    for variable in [name for name in os.environ if name.startswith(_CREDENTIALS)]:
        del os.environ[variable]  # With these, an agent could run commands on every worker.
    folder, name = _claim_folder(repository)
    signals: asyncio.Queue[None] = asyncio.Queue()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, signals.put_nowait, None)
    with closing(LocalExecutor(keep_api_keys=keep_api_keys)) as executor:
        workshop = Workshop(repository, folder / "runs", slots, executor, say)
        desk = Desk(workshop, labels)

        def polling(queue: str, polls: int) -> Worker:
            return Worker(
                client,
                task_queue=queue,
                activities=desk.activities(),
                identity=name,
                build_id="plait",
                max_concurrent_activities=10_000,
                max_concurrent_activity_task_polls=polls,
                max_heartbeat_throttle_interval=timedelta(seconds=_BEAT_SECONDS),
            )

        try:
            # Nothing is sent to the roster's queue. A driver asks the server who polls it.
            async with polling(m.queue_of(name), 4), polling(m.ROSTER_QUEUE, 2):
                ready(name)
                await signals.get()
                await _close(workshop, desk, signals, say)
        except (RuntimeError, RPCError) as error:
            raise PlaitError(f"Temporal at {address} refuses: {error.__cause__ or error}") from None


async def _close(
    workshop: Workshop, desk: Desk, signals: "asyncio.Queue[None]", say: Callable[[str], None]
) -> None:
    workshop.is_closing = True
    if workshop.unfinished:
        say(f"Finishing {counted(len(workshop.unfinished), 'job')}. Ctrl-C again stops them.")
    while workshop.unfinished or time.monotonic() < desk.last_asked + _LINGER_SECONDS:
        if not signals.empty():
            await asyncio.gather(*map(workshop.stop, workshop.unfinished))
        await asyncio.sleep(0.1)
