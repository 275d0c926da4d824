"""A program that a job talks to in lines, over its stdin and stdout."""

import asyncio
import os
import signal
import subprocess
import sys
from contextlib import suppress

import psutil

_EXIT_GRACE = 1.0


class Piped:
    """It has a group of its own, so that a job's SIGINT can be passed on in words first."""

    def __init__(self, argv: list[str], env: dict[str, str]) -> None:
        self._process = subprocess.Popen(
            argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=env, process_group=0
        )

    async def connect(self) -> tuple[asyncio.StreamReader, asyncio.WriteTransport]:
        loop, reader = asyncio.get_running_loop(), asyncio.StreamReader(sys.maxsize)
        protocol = asyncio.StreamReaderProtocol(reader)
        await loop.connect_read_pipe(lambda: protocol, self._process.stdout)
        writer, _ = await loop.connect_write_pipe(asyncio.Protocol, self._process.stdin)
        return reader, writer

    @property
    def exit_code(self) -> int | None:
        return self._process.poll()

    def cpu_seconds(self) -> float:
        seconds = 0.0
        with suppress(psutil.Error):
            main = psutil.Process(self._process.pid)
            for process in (main, *main.children(recursive=True)):
                seconds += sum(process.cpu_times()[:4])
        return seconds

    def end(self) -> None:
        """Call it once its stdin is closed, on which most programs end by themselves."""
        for number in (signal.SIGTERM, signal.SIGKILL):
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_EXIT_GRACE)
            with suppress(OSError):
                os.killpg(self._process.pid, number)
