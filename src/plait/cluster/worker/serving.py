"""Starts a worker under its name, polls its task queue, and shuts it down."""

import asyncio
import itertools
import logging
import os
import re
import signal
import socket
import time
from collections.abc import Callable
from contextlib import closing
from datetime import timedelta
from pathlib import Path

from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
from temporalio.client import Client
from temporalio.service import RPCError
from temporalio.worker import Worker

from plait.cluster import blobs
from plait.cluster import messages as m
from plait.cluster.client import Connector
from plait.cluster.worker.activities import BEAT_SECONDS, Activities
from plait.cluster.worker.job_runner import JobRunner
from plait.errors import PlaitError
from plait.executor.local import LocalExecutor
from plait.files import make_folder, replacing
from plait.home import home
from plait.locks import lock
from plait.text import counted, encode

# After its last job, a closing worker stays for the driver to fetch the output and run the check.
_LINGER_SECONDS = 2
_CREDENTIALS = ("TEMPORAL_API_KEY", "TEMPORAL_TLS_CLIENT_", "TEMPORAL_GRPC_META_")


def _claim_folder(repository: str) -> tuple[Path, str]:
    """The first of this clone's folders that no worker holds, and the name that goes with it."""
    for number in itertools.count(1):
        folder = home() / "workers" / f"{blobs.digest_of(encode(repository))[:8]}-{number}"
        make_folder(folder)
        descriptor = os.open(folder, os.O_RDONLY)
        if lock(descriptor, wait=False):
            break
        os.close(descriptor)
    if not (folder / "name").exists():
        host = re.sub(r"[^A-Za-z0-9-]+", "-", socket.gethostname().partition(".")[0])[:30]
        with replacing(folder / "name", sync=True) as file:
            file.write(f"{host}-{os.urandom(3).hex()}".encode())
    return folder, (folder / "name").read_text().strip()


async def _connect(connector: Connector) -> Client:
    try:
        async with asyncio.timeout(10):
            client = await connector.connect()
            question = DescribeNamespaceRequest(namespace=client.namespace)
            answer = await client.workflow_service.describe_namespace(question)
    except RPCError as error:
        raise PlaitError(f"Temporal at {connector.address} refuses: {error}") from None
    except (ConnectionError, TimeoutError) as error:
        hint = "to try one out, run `temporal server start-dev`"
        raise PlaitError(f"{connector.describe(error)}; {hint}") from None
    if not answer.namespace_info.capabilities.standalone_activities:
        raise PlaitError(
            f"Temporal at {connector.address} lacks standalone activities. Use server 1.32 or "
            "newer, or on 1.31 set activity.enableStandalone to true in its dynamic configuration"
        )
    return client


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
    client = await _connect(Connector(address))
    for variable in [name for name in os.environ if name.startswith(_CREDENTIALS)]:
        del os.environ[variable]  # With these, an agent could run commands on every worker.
    folder, name = _claim_folder(repository)
    signals: asyncio.Queue[None] = asyncio.Queue()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, signals.put_nowait, None)
    with closing(LocalExecutor(keep_api_keys=keep_api_keys)) as executor:
        runner = JobRunner(repository, folder / "runs", slots, executor, say)
        activities = Activities(runner, labels)

        def polling(queue: str, polls: int) -> Worker:
            return Worker(
                client,
                task_queue=queue,
                activities=activities.definitions(),
                identity=name,
                build_id="plait",
                max_concurrent_activities=10_000,
                max_concurrent_activity_task_polls=polls,
                max_heartbeat_throttle_interval=timedelta(seconds=BEAT_SECONDS),
            )

        try:
            # Nothing is sent to the shared queue. A driver asks the server who polls it.
            async with polling(m.queue_of(name), 4), polling(m.SHARED_QUEUE, 2):
                ready(name)
                await signals.get()
                await _close(runner, activities, signals, say)
        except (RuntimeError, RPCError) as error:
            raise PlaitError(f"Temporal at {address} refuses: {error.__cause__ or error}") from None


async def _close(
    runner: JobRunner,
    activities: Activities,
    signals: "asyncio.Queue[None]",
    say: Callable[[str], None],
) -> None:
    runner.is_closing = True
    if runner.unfinished:
        say(f"Finishing {counted(len(runner.unfinished), 'job')}. Ctrl-C again stops them.")
    while runner.unfinished or time.monotonic() < activities.last_asked + _LINGER_SECONDS:
        if not signals.empty():
            await asyncio.gather(*map(runner.stop, runner.unfinished))
        await asyncio.sleep(0.1)
