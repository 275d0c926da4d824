"""The driver's calls to workers. Each is a standalone activity, which Temporal never retries."""

import asyncio
import math
import os
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import timedelta
from itertools import chain
from typing import Any, TypeVar

from temporalio import exceptions
from temporalio.api.enums.v1 import DescribeTaskQueueMode, TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest
from temporalio.client import ActivityFailureError, ActivityHandle, Client
from temporalio.common import ActivityIDReusePolicy, RetryPolicy
from temporalio.service import RPCError, RPCStatusCode

from plait.cluster.client import Connector
from plait.cluster.messages import SHARED_QUEUE, Progress, pack, queue_of, unpack
from plait.executor.interface import OutOfReach
from plait.text import format_duration

Answer = TypeVar("Answer")
Watcher = Callable[[Progress], Awaitable[None]]

_RPC_SECONDS = 5
_FIRST_PATIENCE = 3
_PATIENCE = 600
_LOOK_SECONDS = 1
_WORTH_SAYING = 3
_LONGEST = timedelta(days=365)
_PASSING = (
    RPCStatusCode.UNAVAILABLE,
    RPCStatusCode.DEADLINE_EXCEEDED,
    RPCStatusCode.CANCELLED,
    RPCStatusCode.RESOURCE_EXHAUSTED,
    RPCStatusCode.UNKNOWN,
    RPCStatusCode.INTERNAL,
    RPCStatusCode.ABORTED,
)


class Unanswered(Exception):
    def __init__(self, *, was_delivered: bool = True) -> None:
        """`was_delivered` is false only if the server knows that the worker never got it."""
        self.was_delivered = was_delivered


class WorkerError(OutOfReach):
    pass


class Rpc:
    def __init__(
        self, address: str, worker_timeout: float, waits: bool, say: Callable[[str], None]
    ) -> None:
        self.worker_timeout = worker_timeout
        self.is_leaving = False
        self._connector = Connector(address)
        self._waits, self._say = waits, say
        self._client: Client | None = None
        self._connecting = asyncio.Lock()
        self._heard: dict[str, float] = {}
        self._missed: dict[str, float] = {}
        self._down_since: float | None = None
        self._last_down = 0.0

    def is_lost(self, worker: str, since: float) -> bool:
        """Time in which the server was away does not count against a worker."""
        heard = self._heard.get(worker, 0)
        if self._down_since is not None:
            return False
        silence = time.monotonic() - max(since, heard, self._last_down)
        if _WORTH_SAYING < silence < self.worker_timeout and self._missed.get(worker) != heard:
            self._missed[worker] = heard
            left = format_duration(round(self.worker_timeout - silence))
            self._say(f"worker {worker} is silent; its work moves on unless it answers in {left}")
        return silence > self.worker_timeout

    async def _rpc(self, call: Callable[[Client], Awaitable[Answer]]) -> Answer:
        """Lasts through an outage. Raises `LookupError` for what the server does not know."""
        while True:
            try:
                async with asyncio.timeout(_RPC_SECONDS):
                    async with self._connecting:
                        self._client = self._client or await self._connector.connect()
                    answer = await call(self._client)
            except (RPCError, ConnectionError, TimeoutError) as error:
                if isinstance(error, RPCError) and error.status not in _PASSING:
                    raise self._refusal(error) from None
                self._note_outage(self._connector.describe(error))
                await asyncio.sleep(0.5)
            else:
                if self._down_since is not None and self._client:
                    self._last_down, self._down_since = time.monotonic(), None
                return answer

    def _refusal(self, error: RPCError) -> Exception:
        if error.status == RPCStatusCode.NOT_FOUND and "namespace" not in str(error).lower():
            return LookupError()
        is_old = error.status == RPCStatusCode.UNIMPLEMENTED
        hint = "; Plait needs a server with standalone activities" * is_old
        return OutOfReach(f"Temporal at {self._connector.address} refuses: {error}{hint}")

    def _note_outage(self, problem: str) -> None:
        patience = math.inf if self._waits else _PATIENCE if self._client else _FIRST_PATIENCE
        patience = _FIRST_PATIENCE if self.is_leaving else patience
        if self._down_since is None:
            self._down_since = time.monotonic()
            if patience > _FIRST_PATIENCE:
                self._say(f"{problem}; waiting for it")
        if time.monotonic() > self._down_since + patience:
            raise OutOfReach(problem)

    async def workers(self) -> set[str]:
        """Those that the server has seen in the last few minutes."""

        async def ask(client: Client) -> set[str]:
            request = DescribeTaskQueueRequest(
                namespace=client.namespace,
                task_queue=TaskQueue(name=SHARED_QUEUE),
                task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_ACTIVITY,
                # The plain mode sees only one of the queue's partitions, and so misses workers.
                # This one is deprecated, so docs/cluster.md names the servers that it is tested on.
                api_mode=DescribeTaskQueueMode.DESCRIBE_TASK_QUEUE_MODE_ENHANCED,
                task_queue_types=[TaskQueueType.TASK_QUEUE_TYPE_ACTIVITY],
                report_pollers=True,
            )
            answer = await client.workflow_service.describe_task_queue(request)
            kinds = (k for info in answer.versions_info.values() for k in info.types_info.values())
            return {p.identity for p in chain(answer.pollers, *(kind.pollers for kind in kinds))}

        return await self._rpc(ask)

    async def send(
        self, worker: str, verb: str, message: object, *, name: str = "", expires: float = 0
    ) -> str:
        """Gives the activity's id. One name is never sent twice."""
        name, beat = name or f"plait-{verb}-{os.urandom(8).hex()}", self.worker_timeout / 3

        async def start(client: Client) -> None:
            with suppress(exceptions.ActivityAlreadyStartedError):
                await client.start_activity(
                    f"plait.{verb}",
                    pack(message),
                    id=name,
                    task_queue=queue_of(worker),
                    schedule_to_start_timeout=timedelta(seconds=expires or beat),
                    start_to_close_timeout=_LONGEST,
                    heartbeat_timeout=timedelta(seconds=min(beat, 10)),
                    id_reuse_policy=ActivityIDReusePolicy.REJECT_DUPLICATE,
                    retry_policy=RetryPolicy(maximum_attempts=1),
                )

        await self._rpc(start)
        return name

    async def cancel(self, name: str) -> None:
        with suppress(LookupError, OutOfReach):  # It has ended, or whoever awaits it will say.
            await self._rpc(lambda client: client.get_activity_handle(name).cancel())

    async def answer(
        self, worker: str, name: str, shape: type[Answer], watch: Watcher | None = None
    ) -> Answer:
        """Raises `Unanswered` if the activity ended without one."""
        try:
            data = await self._result(worker, name, watch)
        except LookupError:
            raise Unanswered from None
        except ActivityFailureError as failure:
            if isinstance(cause := failure.cause, exceptions.ApplicationError):
                raise WorkerError(f"worker {worker}: {cause.message}") from None
            is_unsent = getattr(cause, "type", None) == exceptions.TimeoutType.SCHEDULE_TO_START
            raise Unanswered(was_delivered=not is_unsent) from None
        self._heard[worker] = time.monotonic()
        return unpack(data, shape)

    async def _result(self, worker: str, name: str, watch: Watcher | None) -> bytes:
        async def handle_of(client: Client) -> ActivityHandle[Any]:
            return client.get_activity_handle(name, result_type=bytes)

        handle: ActivityHandle[Any] = await (
            handle_of(self._client) if self._client else self._rpc(handle_of)
        )
        last = None
        while True:
            waiting = asyncio.ensure_future(handle.result())
            try:
                while not (await asyncio.wait([waiting], timeout=_LOOK_SECONDS))[0]:
                    if (progress := await self._progress(handle)) and progress != last:
                        last, self._heard[worker] = progress, time.monotonic()
                        if watch:
                            await watch(progress)
                return bytes(waiting.result())
            except RPCError:
                await self._progress(handle)  # It waits for the server, or says what is wrong.
                await asyncio.sleep(0.1)
            finally:
                if not waiting.cancel():
                    waiting.exception()

    async def _progress(self, handle: ActivityHandle[Any]) -> Progress | None:
        found = await self._rpc(lambda _: handle.describe(include_heartbeat_details=True))
        details = found.raw_info.heartbeat_details.payloads
        return unpack(details[0].data, Progress) if details else None

    async def call(self, worker: str, verb: str, message: object, shape: type[Answer]) -> Answer:
        """For what is safe to ask twice. Raises `Unanswered` once the worker counts as lost."""
        began = time.monotonic()
        while True:
            try:
                return await self.answer(worker, await self.send(worker, verb, message), shape)
            except Unanswered:
                if self.is_lost(worker, began):
                    raise
