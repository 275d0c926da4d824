"""One job on one worker: sending it, following it, and fetching what it wrote."""

import asyncio
import time
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from plait.cluster import blobs
from plait.cluster.messages import OUTPUTS, Chunk, File, Order, Progress, Result, pack, unpack
from plait.cluster.rpc import Rpc, Unanswered, WorkerError
from plait.executor.interface import ORDER_FILE, Work
from plait.files import make_folder, private, replacing, write_file

_LATE_STOP_SECONDS = 7 * 86400


class RemoteJob:
    def __init__(self, rpc: Rpc, run_folder: Path, worker: str, order: Order) -> None:
        self.worker, self.order = worker, order
        self.tool = ""
        self._rpc, self._run_folder = rpc, run_folder
        self._folder = run_folder / order.job.folder
        self._activity = self._id = f"{order.project.run_id}/{order.job.folder}"
        self._fetching: asyncio.Task[None] | None = None

    @classmethod
    def recall(cls, rpc: Rpc, run_folder: Path, job_folder: str) -> "RemoteJob":
        stored = Path(job_folder, ORDER_FILE).read_bytes()
        return cls(rpc, run_folder, *unpack(stored, tuple[str, Order]))

    async def pack(self, work: Work, files: dict[str, File], folders: list[str]) -> Order:
        """Sends ahead what is too large to go with the order. Nothing starts yet."""
        make_folder(self._folder)
        write_file(own := self._folder / "work", pack(work))
        every = {self._run_folder / name: file for name, file in files.items()}
        every[own] = blobs.describe(own)
        small = blobs.smallest(every.items())
        for path, file in every.items():
            if file.digest not in small:
                await self._upload(path, file)
        own.unlink()
        return replace(
            self.order, work=every[own].digest, files=files, folders=folders, blobs=small
        )

    async def _upload(self, path: Path, file: File) -> None:
        """The worker answers each chunk with how much of the blob it has."""
        chunk = Chunk(self.order.project.run_id, file.digest)
        while (offset := await self._rpc.call(self.worker, "put", chunk, int)) < file.size:
            if not (data := blobs.read_chunk(path, offset)):
                raise WorkerError(f"{path} changed while it was being sent")
            chunk = replace(chunk, offset=offset, data=data)

    async def send(self, order: Order) -> None:
        """From here on the job may be running, so a later driver must be able to find it."""
        with replacing(self._folder / ORDER_FILE, sync=True) as file:
            file.write(pack((self.worker, self.order)))
        await self._rpc.send(self.worker, "job", order, name=self._id)

    async def finish(self, stop: asyncio.Event) -> Result:
        """Raises `Unanswered` if the worker is lost."""
        stopping = asyncio.create_task(self._pass_on(stop))
        try:
            result = await self._outlast(stop)
            await self._collect_all(result)
            return result
        finally:
            for task in filter(None, (stopping, self._fetching)):
                task.cancel()

    async def _collect_all(self, result: Result) -> None:
        """An answer that was paid for stands, even if its log is lost with its worker."""
        if self._fetching:
            self._fetching.cancel()
            await asyncio.wait([self._fetching])
        answer = "reply" if self.order.job.role == "agent" else "stdout"
        is_gone = False
        for name in sorted(OUTPUTS, key=lambda name: name != answer):
            if (file := result.outputs.get(name)) and (file.digest in result.blobs or not is_gone):
                try:
                    await self._collect(name, file, result.blobs.get(file.digest))
                except Unanswered:
                    if name == answer:
                        raise
                    is_gone = True

    async def _pass_on(self, stop: asyncio.Event) -> None:
        await stop.wait()
        await self._rpc.cancel(self._activity)

    async def _outlast(self, stop: asyncio.Event) -> Result:
        """An activity dies with its worker's process, or with a server. The job need not."""
        began, was_delivered = time.monotonic(), True
        while True:
            try:
                return await self._rpc.answer(self.worker, self._activity, Result, self._watch)
            except Unanswered as silence:
                was_delivered &= silence.was_delivered or self._activity != self._id
                if self._rpc.is_lost(self.worker, began):
                    raise Unanswered(was_delivered=was_delivered) from None
            except WorkerError:
                if self._activity != self._id:
                    raise
            asking = replace(self.order, is_stopped=stop.is_set())
            self._activity = await self._rpc.send(self.worker, "job", asking)
            if stop.is_set() and not asking.is_stopped:
                await self._rpc.cancel(self._activity)

    async def ask_again(self) -> Result:
        return await self._rpc.call(self.worker, "job", self.order, Result)

    async def call_off(self) -> None:
        """This waits in a lost worker's queue, and ends the job if the worker returns."""
        order = replace(self.order, copies=[], is_stopped=True)
        await self._rpc.send(self.worker, "job", order, expires=_LATE_STOP_SECONDS)

    async def _watch(self, progress: Progress) -> None:
        self.tool = progress.tool
        if not self._fetching or self._fetching.done():
            self._fetching = asyncio.create_task(self._keep_up(progress.sizes))

    async def _keep_up(self, sizes: dict[str, int]) -> None:
        """For live views only. What counts is checked when the job has ended."""
        with suppress(Exception):
            for name in OUTPUTS:
                if name in sizes:
                    await self._download(name, sizes[name])

    async def _download(self, name: str, size: int) -> None:
        source = f"{self.order.job.folder}/{name}"
        with open(self._folder / name, "ab", buffering=0, opener=private) as file:
            while (offset := file.tell()) < size:
                chunk = Chunk(self.order.project.run_id, source, offset)
                if not (data := await self._rpc.call(self.worker, "get", chunk, bytes)):
                    return
                file.write(data[: size - offset])

    async def _collect(self, name: str, file: File, data: bytes | None) -> None:
        path = self._folder / name
        if data is not None:
            with replacing(path) as whole:
                whole.write(data)
            return
        for _ in range(2):
            await self._download(name, file.size)
            if await asyncio.to_thread(blobs.holds, path, file):
                return
            path.unlink()
        raise WorkerError(f"worker {self.worker} sent a damaged copy of {path}")
