"""The executor of a rehearsal. It calls no agent, and runs only what the replies file asks for."""

import asyncio
import time
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from plait.driver.replies import EVERY_NODE, Json, names_for
from plait.executor.interface import Executor, Job, Outcome, Shell, Work, WorkAt
from plait.files import make_folder, read_tail, write_file
from plait.money import dollars
from plait.runtimes.interface import Answer, Request
from plait.text import encode, parse_duration


class RehearsalExecutor:
    def __init__(self, script: Json, real: Executor) -> None:
        self._replies: dict[str, list[Json]] = script["replies"]
        self._touches_files: bool = script["touches_files"]
        self._real = real
        self._stops: dict[str, asyncio.Event] = {}

    def _reply(self, job: Job) -> Json:
        own: list[Json] = next(
            (self._replies[name] for name in names_for(job.node) if name in self._replies), [{}]
        )
        shared = self._replies.get(EVERY_NODE, [{}])
        return shared[min(job.turn, len(shared) - 1)] | own[min(job.turn, len(own) - 1)]

    def _is_real(self, job: Job) -> bool:
        reply = self._reply(job)
        if job.role == "experiment":
            return True  # Only a check that really ran is proved.
        if job.role in ("command", "check", "setup"):
            return bool(reply.get("shell")) and not (job.role == "check" and "check" in reply)
        return job.role != "agent" and self._touches_files and "exit" not in reply

    async def start(self, job: Job, work_at: WorkAt) -> Outcome:
        if self._is_real(job):
            return await self._real.start(job, work_at)
        work, folder, reply = work_at(str), Path(job.folder), self._reply(job)
        make_folder(folder)
        if isinstance(work.action, Shell):
            write_file(folder / "command", encode(work.action.command))
        if job.role == "check":
            write_file(folder / "stdout", encode(reply.get("check_output", "")))
            return Outcome("exited", int(reply.get("check") == "fail"), is_scripted=True)
        if job.role not in ("agent", "command", "merge"):
            return Outcome("exited", 0, is_scripted=True)
        return await self._act(job, work, reply)

    async def _act(self, job: Job, work: Work, reply: Json) -> Outcome:
        folder, began = Path(job.folder), time.time()
        outcome = Outcome("timeout" if reply.get("timeout") else "exited", reply.get("exit", 0))
        stop = self._stops.setdefault(job.folder, asyncio.Event())
        if "do" in reply and not stop.is_set():
            action = Work(Shell(reply["do"]), work.cwd, work.timeout, work.env, work.worktree)
            done = await self._real.start(_doing(job), lambda _: action)
            if done.end != "exited" or done.exit_code:
                output = done.error or read_tail(folder / "do/stdout", 500)
                outcome.end, outcome.error = "cannot_start", f"the script's 'do' failed: {output}"
        with suppress(TimeoutError):
            await asyncio.wait_for(stop.wait(), parse_duration(reply.get("delay", "0")))
        if self._stops.pop(job.folder).is_set():
            outcome.end = "stopped"
        outcome.ended = time.time()
        outcome.seconds, outcome.is_scripted = outcome.ended - began, True
        text = encode(reply.get("reply", ""))
        if isinstance(work.action, Request):
            write_file(folder / "prompt", encode("".join(span.text for span in work.action.prompt)))
            write_file(folder / "reply", text)
            outcome.answer = _answer(reply, work.action, outcome)
        else:
            write_file(folder / "stdout", text)
        return outcome

    async def adopt(self, job: Job, since: float) -> Outcome:
        if self._is_real(job):
            return await self._real.adopt(job, since)
        if "do" in self._reply(job) and job.role != "check":
            await self._real.adopt(_doing(job), since)
        return Outcome("unstarted")

    async def stop(self, job: Job) -> None:
        self._stops.setdefault(job.folder, asyncio.Event()).set()
        await self._real.stop(job if self._is_real(job) else _doing(job))

    async def end_services(self, run_folder: str) -> None:
        await self._real.end_services(run_folder)

    async def release(self, has_passed: bool) -> None:
        pass

    def slots(self) -> int:
        return 0

    def hurry(self) -> None:
        self._real.hurry()

    def current_tool(self, job: Job) -> str:
        return "scripted" if job.role == "agent" else ""

    def close(self) -> None:
        self._real.close()


def _doing(job: Job) -> Job:
    return replace(job, folder=f"{job.folder}/do", role="setup")


def _answer(reply: Json, request: Request, outcome: Outcome) -> Answer:
    answer = Answer("error" if outcome.exit_code else "", outcome.error, request.session_id)
    answer.session_usd, answer.denials = dollars(reply.get("cost", 0)), reply.get("denied", [])
    if outcome.end == "cannot_start":
        answer.problem = "error"
    elif reply.get("limit"):
        answer.problem, answer.message = "usage_limit", "a scripted usage limit"
        answer.resets_at = outcome.ended + 1
    return answer
