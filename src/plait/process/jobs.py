"""Runs processes that outlive this one, each in a folder: start, adopt and stop."""

import asyncio
import json
import os
import subprocess
import threading
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib import import_module
from typing import NamedTuple

from plait.process.environment import python_module
from plait.process.exits import has_not_begun, recorded_exit
from plait.process.status import Status, is_disk_full, note_ending, read_status, void_if_unclaimed

_POLL_SECONDS = 0.05
_KEEPERS_TRIED = 3


class Order(NamedTuple):
    folder: str
    argv: list[str]
    cwd: str
    env: Mapping[str, str | None]  # None removes a variable.
    timeout: float
    has_stdin: bool = False
    merges_output: bool = False
    # What it leaves running in the background lives until the leg ends.
    may_leave_services: bool = False
    records_exit: bool = False


class _Link:
    """One keeper, and the jobs that it has not reported yet."""

    def __init__(self, environment: dict[str, str]) -> None:
        self.process = subprocess.Popen(
            python_module("plait.process.keeper"),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            cwd="/",
            env=environment,
            start_new_session=True,
        )
        assert self.process.stdin and self.process.stdout
        self._orders, self._news = self.process.stdin, self.process.stdout
        self._waiting: dict[str, asyncio.Future[int | None]] = {}
        self._unread = b""
        self._loop = asyncio.get_running_loop()
        self._loop.add_reader(self._news, self._read)

    @property
    def is_open(self) -> bool:
        return not self._news.closed

    @property
    def is_busy(self) -> bool:
        return bool(self._waiting)

    def send(self, order: Order) -> "asyncio.Future[int | None]":
        """Resolves when the job or the keeper is gone: to an errno if the folder failed."""
        future = self._waiting[order.folder] = self._loop.create_future()
        line = json.dumps(order._asdict()).encode() + b"\n"
        with suppress(BrokenPipeError):
            while line:
                line = line[os.write(self._orders.fileno(), line) :]
        return future

    def _read(self) -> None:
        if not (data := os.read(self._news.fileno(), 1 << 16)):
            self.close()
            self.process.wait()
        *lines, self._unread = (self._unread + data).split(b"\n")
        for news in map(json.loads, lines):
            if not (future := self._waiting.pop(news["folder"])).done():
                future.set_result(news.get("errno"))

    def close(self) -> None:
        self._loop.remove_reader(self._news)
        self._orders.close()
        self._news.close()
        for future in self._waiting.values():
            if not future.done():
                future.set_result(None)


class Jobs:
    def __init__(self, environment: dict[str, str]) -> None:
        self._environment = environment
        self._link: _Link | None = None
        self._hurry = threading.Event()
        self._endings: dict[str, asyncio.Future[None]] = {}
        # Each ending mostly waits, and none should wait for another.
        self._threads = ThreadPoolExecutor(256)

    async def start(self, order: Order) -> Status:
        for _ in range(_KEEPERS_TRIED):  # One may die before it has read the order.
            if not (self._link and self._link.is_open):
                self._link = _Link(self._environment)
                # It loads while the keeper starts. A reinstall may remove it before it is needed.
                import_module("plait.process.tree")
            if failure := await self._link.send(order):
                raise OSError(failure, os.strerror(failure), order.folder)
            if (status := read_status(order.folder)).started or status.is_over:
                break
        return await self._wait(order.folder, status, order.may_leave_services)

    async def adopt(self, folder: str, may_leave_services: bool) -> Status:
        """Waits for a job that anyone started. One that nobody started never will be."""
        return await self._wait(folder, read_status(folder), may_leave_services)

    async def _wait(self, folder: str, status: Status, may_leave_services: bool) -> Status:
        if not status.is_over:
            void_if_unclaimed(folder)
            status = await self._outlast(folder, may_leave_services)
        if ending := self._endings.pop(folder, None):
            await ending
        return status

    async def _outlast(self, folder: str, may_leave_services: bool) -> Status:
        from plait.process.tree import main_process

        while not (status := read_status(folder)).is_over:
            if not status.is_kept:
                if recorded_exit(folder) or not main_process(folder, status):
                    return self._close_for_keeper(folder, may_leave_services)
                if time.time() > status.started + status.timeout:
                    await self.stop(folder, "timeout")
            await asyncio.sleep(_POLL_SECONDS)
        return status

    def _close_for_keeper(self, folder: str, may_leave_services: bool) -> Status:
        status = read_status(folder)
        if recorded := recorded_exit(folder):
            code, ended = recorded
            status = status._replace(exit_code=code, ended=ended, lacked_room=is_disk_full(folder))
            if may_leave_services and 0 <= code <= 128 and not status.ended_by:
                return status
        elif not status.pid and has_not_begun(folder):
            return status._replace(void=True)
        self._end(folder, status)
        return status

    async def stop(self, folder: str, reason: str = "stop") -> None:
        void_if_unclaimed(folder)
        while (status := read_status(folder)).is_kept and not (status.pid or status.is_over):
            await asyncio.sleep(0.005)
        if not status.is_over and folder not in self._endings:
            from plait.process.tree import main_process

            if main_process(folder, status):
                with suppress(OSError):
                    note_ending(folder, reason)
                self._end(folder, status)

    def _end(self, folder: str, status: Status) -> None:
        from plait.process.tree import end_job

        if folder not in self._endings:
            loop = asyncio.get_running_loop()
            ending = loop.run_in_executor(self._threads, end_job, folder, status, self._hurry)
            self._endings[folder] = ending

    def hurry(self) -> None:
        """Cuts the graces of every ending short."""
        self._hurry.set()

    def close(self) -> None:
        """Jobs that still run go on, and their keeper with them."""
        self._threads.shutdown(wait=False)
        if self._link and self._link.is_open:
            self._link.close()
            if self._link.is_busy:  # A server or a library's caller must be left no zombie.
                threading.Thread(target=self._link.process.wait, daemon=True).start()
            else:
                self._link.process.wait()
