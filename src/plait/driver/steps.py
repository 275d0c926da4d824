"""Carries out the job that a running node is at, and says what came of it."""

import os
from contextlib import suppress
from functools import partial
from pathlib import Path

from plait.driver.lanes import CutOff, Lanes
from plait.driver.matching import file_matches
from plait.driver.needs import Needs
from plait.driver.requests import Requests
from plait.driver.values import Values
from plait.engine import records as r
from plait.engine.nodes import Attempt, NodeState
from plait.engine.state import RunState
from plait.executor.interface import Executor, Job, Locate, Outcome, Work
from plait.files import read_tail
from plait.graph.outputs import answer_error
from plait.graph.placeholders import Unresolved
from plait.money import FREE, ZERO, Cost, Usage
from plait.runs.folder import RunFolder
from plait.text import encode, one_line

_SHORT_REPLY_BYTES = 2048


class Steps:
    def __init__(
        self, state: RunState, folder: RunFolder, executor: Executor, lanes: Lanes
    ) -> None:
        self._state = state
        self._folder = folder
        self._needs = Needs(state)
        self._executor = executor
        self._lanes = lanes
        self._values = Values(state, folder)
        self._requests = Requests(state, folder)

    def job(self, node: NodeState) -> Job:
        attempt = node.attempts[-1]
        started = attempt.started
        return Job(
            self._folder.current_job(attempt),
            attempt.steps[-1].started.step if attempt.steps else started.kind,
            node.id,
            len(node.attempts) - 1,
            started.runtime,
            node.node.output_schema,
            node.node.worktree,
            self._state.limits.allows_extra_usage,
            self._needs.first_in_session(node).id,
            self._needs.of(node),
            self._needs.session_worker(node),
            bool(node.node.check.verify and not attempt.steps),
        )

    async def start(self, node: NodeState) -> r.Record:
        job = self.job(node)
        try:
            for lane in self._values.lanes_needed(node):
                await self._lanes.open(lane)
            outcome = await self._executor.start(job, partial(self._work, node, job))
        except Unresolved as error:
            return not_begun(node, "unprepared", _clean(str(error)))
        except CutOff:
            return not_begun(node, "unstarted")
        return await self._report(node, job, outcome)

    async def adopt(self, node: NodeState) -> r.Record:
        job, attempt = self.job(node), node.attempts[-1]
        since = attempt.steps[-1].started.at if attempt.steps else attempt.started.at
        return await self._report(node, job, await self._executor.adopt(job, since))

    def _work(self, node: NodeState, job: Job, locate: Locate) -> Work:
        requests = Requests(self._state, self._folder, locate)
        if job.role == "check":
            return requests.check(node)
        if job.role == "commit":
            return requests.commit(node)
        return requests.work(node, node.attempts[-1])

    async def _files_seen(self, node: NodeState, job: Job, outcome: Outcome) -> r.GitState | None:
        snapshot = outcome.git
        if not outcome.worker:
            with suppress(Unresolved):
                where = self._requests.check_cwd if job.role == "check" else self._requests.cwd
                snapshot = await self._executor.git_state(where(node))
        return r.GitState(*snapshot) if snapshot else None

    async def _report(self, node: NodeState, job: Job, outcome: Outcome) -> r.Record:
        attempt = node.attempts[-1]
        record: r.StepFinished | r.WorkFinished
        if attempt.steps:
            record = _step_record(node, job, outcome)
        else:
            record = _work_record(node, job, outcome, self._folder.reply(attempt))
        verify = node.node.check.verify
        wanted = verify.expect_exit if verify and job.role == "check" else 0
        is_evidence = job.role == "check" or (job.role == "command" and not verify)
        # After a job that ended unwatched, the files may no longer be those that it saw.
        is_fresh = outcome.was_watched and not outcome.is_scripted
        if is_evidence and is_fresh and record.exit_code == wanted:
            record.git = await self._files_seen(node, job, outcome)
        return record


def not_begun(node: NodeState, end: str, message: str = "") -> r.Record:
    finished = r.StepFinished if node.attempts[-1].steps else r.WorkFinished
    return finished(node.id, end, message=message)


def _clean(text: str) -> str:
    return encode(text).decode()


def _last_words(job: Job) -> str:
    lines = read_tail(Path(job.folder, "stdout"), 2000).strip().splitlines()
    return one_line(" | ".join(filter(str.strip, lines[-3:]))[-200:], 200)


def _step_record(node: NodeState, job: Job, outcome: Outcome) -> r.StepFinished:
    message = _clean(outcome.error) or _last_words(job)
    record = r.StepFinished(node.id, outcome.end, outcome.exit_code, message, outcome.seconds)
    verify = node.node.check.verify
    if job.role == "check" and verify and outcome.end == "exited":
        if outcome.is_scripted:
            record.is_scripted = True
            record.exit_code = verify.expect_exit + bool(outcome.exit_code)
        elif verify.output_matches:
            output = Path(job.folder, "stdout")
            record.mismatch = not file_matches(verify.output_matches, output, is_from_terminal=True)
    return record


def _work_record(node: NodeState, job: Job, outcome: Outcome, reply: Path) -> r.WorkFinished:
    record = r.WorkFinished(
        node.id,
        outcome.end,
        outcome.exit_code,
        message=_clean(outcome.error),
        seconds=outcome.seconds,
        ended=outcome.ended,
        is_scripted=outcome.is_scripted,
        worker=outcome.worker,
    )
    if answer := outcome.answer:
        record.problem, record.used_tools = answer.problem, answer.used_tools
        record.message = (
            one_line(answer.message, 1000) if answer.problem or outcome.exit_code else ""
        )
        record.denials, record.api_key_source = answer.denials[:50], answer.api_key_source
        record.resets_at, record.limited_model = answer.resets_at, answer.limited_model
        record.provider, record.is_extra_usage = answer.provider, answer.is_extra_usage
        record.ended_tasks = answer.ended_tasks[:5]
        record.window_used, record.window_resets_at = answer.window_used, answer.window_resets_at
        record.cost, record.session = _book(node.attempts[-1], outcome)
    elif job.role == "merge" and not outcome.exit_code:
        record.message = one_line(read_tail(reply, 2000).replace("\n", "; "), 500)
    elif outcome.exit_code:
        record.message = record.message or _last_words(job)
    record.reply = _secure(reply)
    pattern, schema = node.node.check.result_matches, node.node.output_schema
    if outcome.end == "exited" and not record.problem and (pattern or schema is not None):
        if pattern:
            record.mismatch = not file_matches(pattern, reply, is_from_terminal=not answer)
        if schema is not None and job.role != "merge":
            record.output_error = _clean(answer_error(schema, reply.read_bytes()))
        if record.output_error and answer and answer.is_salvaged:
            record.problem, record.output_error = "budget", ""  # The CLI would have asked again.
    return record


def _secure(reply: Path) -> str | None:
    """Makes a reply last through a power cut: gives a short one back, and syncs any other."""
    with suppress(FileNotFoundError), reply.open("rb") as file:
        with suppress(UnicodeDecodeError):
            if len(data := file.read(_SHORT_REPLY_BYTES + 1)) <= _SHORT_REPLY_BYTES:
                return data.decode()
        os.fsync(file.fileno())
    return None


def _book(attempt: Attempt, outcome: Outcome) -> tuple[Cost, r.Session | None]:
    """The attempt's own cost, from a CLI that reports its session's whole history."""
    answer, resumes = outcome.answer, attempt.started.resumes
    assert answer
    before = resumes.spent if resumes and not outcome.is_scripted else FREE
    usage, history = answer.usage or Usage(), before.usage
    if answer.usage_is_cumulative and answer.usage:
        usage, history = answer.usage - before.usage, answer.usage
    if answer.session_usd is None:
        cost, spent = Cost(ZERO, 1, usage), Cost(before.usd, before.unknown, history)
    else:
        # A total under the last one comes from a CLI that counted this run alone.
        usd = answer.session_usd - (before.usd if answer.session_usd >= before.usd else ZERO)
        cost = Cost(usd, int(answer.spent_more), usage)
        spent = Cost(answer.session_usd, 0, history)
    return cost, r.Session(answer.session_id, spent) if answer.session_id else None
