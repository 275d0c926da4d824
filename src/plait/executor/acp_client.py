"""A job's main process for an ACP agent: an order on stdin, and events on stdout.

It holds the agent's pipes, so that the attempt needs no driver.
"""

import asyncio
import json
import os
import random
import signal
import sys
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import msgspec

from plait.process.piped import Piped
from plait.process.status import KILLS
from plait.runtimes.acp.events import Order
from plait.runtimes.acp.presets import preset_of
from plait.runtimes.interface import Json, Problem
from plait.text import without_escapes

if TYPE_CHECKING:
    from plait.runtimes.acp.session import Session

# An agent that is starting gets this long while it is idle, and the longer time while it is busy.
_IDLE_SECONDS, _START_SECONDS = 20, 300
_BUSY_CPU_SECONDS = 0.2
# Agents that start together can trip over their shared files. Before the prompt, a try is free.
_MOST_STARTS = 3
_CANCEL_SECONDS = 2.0
_TICK_SECONDS = 0.25


def emit(kind: str, **facts: Any) -> None:
    print(json.dumps({"type": kind, **facts}), flush=True)


class Lines:
    """A transport for the SDK that passes over lines which are not the protocol's."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.WriteTransport) -> None:
        self.has_strayed = False
        self.fault = ""  # Why an answer may never come.
        self.heard = 0
        self._reader, self._writer = reader, writer

    async def send(self, message: Json) -> None:
        self._writer.write(json.dumps(message).encode() + b"\n")

    async def receive(self) -> Json | None:
        while line := await self._reader.readline():
            text = without_escapes(line.decode(errors="replace")).strip()
            with suppress(ValueError, RecursionError):
                if isinstance(message := json.loads(text), dict) and "jsonrpc" in message:
                    self.heard += 1
                    if message.get("error") and message.get("id") is None:
                        self.fault = f"it could not read a message: {json.dumps(message['error'])}"
                    return message
            # Banners and logs are common. A message that is cut may have been part of the answer.
            if '"jsonrpc"' in text:
                self.fault = "one of its messages is not JSON"
            self.has_strayed = True
            print(text, file=sys.stderr, flush=True)
        return None

    async def close(self) -> None:
        self._writer.close()


class Client:
    def __init__(self, order: Order, agent: Piped, lines: Lines, session: "Session") -> None:
        self._order, self._agent, self._lines, self._session = order, agent, lines, session
        self._is_interrupted = False

    async def run(self, is_last: bool) -> Problem | None:
        """None if the agent failed as it started, and is worth starting again."""
        asyncio.get_running_loop().add_signal_handler(signal.SIGINT, self._interrupt)
        talk = asyncio.create_task(self._talk())
        silence = await self._watch(talk)
        if self._is_interrupted and self._session.updates and not talk.done():
            with suppress(ConnectionError):
                await self._session.cancel()
                await asyncio.wait([talk], timeout=_CANCEL_SECONDS)
        if self._session.updates:
            self._session.updates.end_message()
        if self._is_interrupted:
            return "malformed"
        ending = talk.result() if talk.done() else None
        if self._session.updates and self._lines.fault and not (ending and ending[0]):
            ending = "malformed", self._lines.fault
        problem, message = ending or await self._failure(silence)
        is_crash = problem == "api_error" if ending else not silence
        if is_crash and not (self._session.updates or is_last):
            return None
        usage = msgspec.to_builtins(self._session.usage)
        emit("end", problem=problem, message=message, usage=usage, see_stderr=not ending)
        return problem

    def _interrupt(self) -> None:
        self._is_interrupted = True

    async def _talk(self) -> tuple[Problem, str] | None:
        """None if the agent hung up."""
        from plait.runtimes.acp.session import Ended

        try:
            await self._session.open()
            if self._order.request:
                self._lines.fault = ""
                await self._session.prompt(self._order.request)
        except Ended as ended:
            return ended.problem, ended.message
        except ConnectionError:
            return None
        return "", ""

    async def _watch(self, talk: "asyncio.Task[Any]") -> float:
        """Until the talk is over, or cannot end. Gives how long a silent agent was waited for."""
        began = active = time.monotonic()
        cpu, heard = 0.0, 0
        while not ((await asyncio.wait([talk], timeout=_TICK_SECONDS))[0] or self._is_interrupted):
            if self._agent.exit_code is not None:  # A child of its may keep the pipe open.
                await asyncio.wait([talk], timeout=_CANCEL_SECONDS)
                break
            if self._session.updates and self._lines.fault:
                break
            if not self._session.updates:
                now, used = time.monotonic(), self._agent.cpu_seconds()
                if abs(used - cpu) > _BUSY_CPU_SECONDS or self._lines.heard > heard:
                    active, cpu, heard = now, used, self._lines.heard
                if now - active > _IDLE_SECONDS or now - began > _START_SECONDS:
                    return now - began
        return 0

    async def _failure(self, silence: float) -> tuple[Problem, str]:
        deadline = time.monotonic() + _CANCEL_SECONDS * (not silence)
        while (code := self._agent.exit_code) is None and time.monotonic() < deadline:
            await asyncio.sleep(0.02)
        if code and -code in KILLS:  # The job ends as its agent did.
            self._agent.end()
            signal.raise_signal(-code)
        what = "closed its output" if code is None else f"exited with code {code}"
        what = f"gave no answer in {silence:.0f} s" if silence else what
        lead = f"`{' '.join(self._order.command).strip()}` {what}"
        if self._session.updates:
            return "malformed", f"{lead} in the middle of its turn"
        if self._lines.has_strayed and not self._lines.heard:
            return "never_ran", f"{lead}, and what it printed is not ACP"
        hint = " (does it wait for a login, or need a flag for ACP?)" if silence else ""
        return "never_ran", lead + hint


def _start(order: Order) -> Piped:
    preset, request, argv = preset_of(order.runtime), order.request, list(order.command)
    if not request:
        return Piped(argv, dict(os.environ))
    if preset.prepare:
        preset.prepare(os.environ)
    if request.model and preset.model_flag:
        argv += (preset.model_flag, request.model)
    for folder in request.readable_folders if preset.folder_flag else ():
        argv += (preset.folder_flag, folder)
    return Piped(argv, dict(os.environ) | preset.variables(request, os.environ))


async def _serve(order: Order, agent: Piped, is_last: bool) -> Problem | None:
    from plait.runtimes.acp.session import Session  # Slow, so the agent starts meanwhile.

    lines = Lines(*await agent.connect())
    client = Client(order, agent, lines, Session(order, lines, os.getcwd(), emit))
    try:
        return await client.run(is_last)
    finally:
        await lines.close()


def _try(order: Order, is_last: bool) -> Problem | None:
    try:
        agent = _start(order)
    except OSError as error:
        message = f"cannot start {order.command[0]}: {error.strerror}"
        emit("end", problem="program_missing", message=message)
        return "program_missing"
    try:
        return asyncio.run(_serve(order, agent, is_last))
    finally:
        agent.end()


def main() -> int:
    order, starts = msgspec.json.decode(sys.stdin.buffer.read(), type=Order), 1
    with suppress(KeyboardInterrupt):
        while (problem := _try(order, starts == _MOST_STARTS)) is None:
            time.sleep(random.uniform(0.5, 1.5) * starts)
            starts += 1
        return 1 if problem else 0
    return 1


if __name__ == "__main__":
    sys.exit(main())
