"""Carries out the job that a running node is at, and says what came of it."""

import asyncio
import json
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from plait.driver.changes import is_changed
from plait.driver.checkpointing import Checkpoints
from plait.driver.doubts import doubts_of
from plait.driver.lanes import CutOff, Lanes
from plait.driver.leftovers import subagent_worktrees, superseded_attempts
from plait.driver.matching import file_matches
from plait.driver.needs import Needs
from plait.driver.questions import question_in
from plait.driver.requests import CONFLICTS_FILE, Requests
from plait.engine import records as r
from plait.engine.nodes import Attempt, NodeState
from plait.engine.state import RunState
from plait.executor.interface import Executor, Job, Locate, Outcome, Work
from plait.files import read_tail, sync_file
from plait.graph.outputs import answer_error
from plait.graph.placeholders import Unresolved
from plait.lanes.checkpoints import snapshot
from plait.lanes.worktrees import git_folder
from plait.money import FREE, ZERO, Cost, Usage
from plait.process.git import repository_root
from plait.process.sandboxed_lanes import guard_around
from plait.runs.folder import RunFolder
from plait.text import one_line, well_formed, without_escapes

if TYPE_CHECKING:
    from plait.driver.experiments import Experiments
    from plait.driver.proving import Prover

_SHORT_REPLY_BYTES = 2048


class Steps:
    def __init__(
        self,
        state: RunState,
        folder: RunFolder,
        executor: Executor,
        lanes: Lanes,
        commit: Callable[[r.Record], None],
    ) -> None:
        """`commit` must have synced the record when it returns."""
        self.checkpoints = Checkpoints(state, folder)
        self._commit = commit
        self._state = state
        self._folder = folder
        self._needs = Needs(state)
        self._executor = executor
        self._lanes = lanes
        self._requests = Requests(state, folder)

    @cached_property
    def _has_proof(self) -> bool:
        return any(node.proving.is_asked for node in self._state.graph.by_id.values())

    @cached_property
    def _experiments(self) -> "Experiments":
        from plait.driver.experiments import Experiments

        return Experiments(self._state, self._folder, self._executor, self._commit)

    @cached_property
    def _prover(self) -> "Prover":
        from plait.driver.proving import Prover

        return Prover(self._state, self._folder, self._experiments)

    async def abandon_experiments(self, node: NodeState) -> None:
        if self._has_proof:
            await self._experiments.abandon(node.id)

    async def finish_experiments(self) -> None:
        if self._state.experiments:
            await self._experiments.finish()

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
        if self._has_proof:
            self._experiments.admit(node.id)
        try:
            if job.role == "prove":
                return await self._prover.prove(node)
            await self._lanes.open_for(node)
            if not node.attempts[-1].steps:
                if earlier := superseded_attempts(self._state, self._folder, node):
                    job = replace(job, supersedes=earlier)
                if root := self._root(node):
                    self._commit(await self.checkpoints.before(node, root))
                if job.role == "agent" and self._has_proof:
                    await self._prover.before_agent(node)
            outcome = await self._executor.start(job, partial(self._work, node, job))
        except Unresolved as error:
            return not_begun(node, "unprepared", well_formed(str(error)))
        except CutOff:
            return not_begun(node, "unstarted")
        return await self._report(node, job, outcome)

    async def adopt(self, node: NodeState) -> r.Record:
        job, attempt = self.job(node), node.attempts[-1]
        if job.role == "prove":
            return not_begun(node, "unstarted")  # The next try adopts its experiments.
        since = attempt.steps[-1].started.at if attempt.steps else attempt.started.at
        return await self._report(node, job, await self._executor.adopt(job, since))

    def _work(self, node: NodeState, job: Job, locate: Locate) -> Work:
        requests = Requests(self._state, self._folder, locate)
        if job.role == "check":
            return requests.check(node)
        if job.role == "commit":
            return requests.commit(node)
        return requests.work(node, node.attempts[-1])

    def _root(self, node: NodeState) -> str:
        with suppress(Unresolved):
            if self.checkpoints.is_on:
                return self.checkpoints.root_of(node, self._requests.cwd(node))
        return ""

    async def _files_seen(
        self, node: NodeState, job: Job, outcome: Outcome, after: r.GitState | None
    ) -> r.GitState | None:
        """Evidence can come from another folder than the node's, and from another repository."""
        found = outcome.git
        if not outcome.worker:
            with suppress(Unresolved):
                where = self._requests.check_cwd if job.role == "check" else self._requests.cwd
                root = repository_root(where(node))
                if after and after.root == root:
                    return after
                # Around a lane that has lost its `.git` may lie any repository.
                is_astray = job.lane and not git_folder(self._lanes.path(job.lane))
                # Git would obey the settings of a repository that a sandboxed job has made.
                if outcome.sandbox and root and root != self._state.created.repository:
                    is_astray = is_astray or not guard_around(root)
                found = await asyncio.to_thread(snapshot, root) if root and not is_astray else None
        return r.GitState(*found) if found else None

    async def _note_files(
        self, node: NodeState, job: Job, outcome: Outcome, record: r.StepFinished | r.WorkFinished
    ) -> None:
        if outcome.worker:
            record.after = await self.checkpoints.from_worker(outcome.git)
            return
        record.after = await self.checkpoints.now(root := self._root(node))
        if not (node.node.worktree and isinstance(record, r.WorkFinished)):
            return
        if not root and record.end == "exited" and not record.problem:
            record.end = "lane_lost"
            record.message = f"lane '{job.lane}' was no longer a git worktree when the work ended"
        elif job.role == "agent":
            since, repository = node.attempts[-1].started.at, self._state.created.repository
            record.other_worktrees = subagent_worktrees(repository, job.folder, since)

    def _missing_program(self, job: Job, outcome: Outcome, after: r.GitState | None) -> str:
        from plait.executor.missing_programs import missing_program

        output = f"{read_tail(Path(job.folder, 'stdout'), 2000)}\n{outcome.error}"
        return missing_program(outcome.exit_code, output, partial(is_changed, self._state, after))

    async def _report(self, node: NodeState, job: Job, outcome: Outcome) -> r.Record:
        attempt = node.attempts[-1]
        record: r.StepFinished | r.WorkFinished
        if attempt.steps:
            record = _step_record(node, job, outcome)
        else:
            record = _work_record(node, job, outcome, self._folder.reply(attempt))
        record.sandbox = outcome.sandbox
        record.sandbox_notes = list(map(well_formed, outcome.notes))
        if self.checkpoints.is_on and outcome.end != "unstarted":
            await self._note_files(node, job, outcome, record)
        if job.role in ("check", "command") and outcome.end == "exited" and outcome.exit_code:
            record.missing_program = self._missing_program(job, outcome, record.after)
        verify = node.node.check.verify
        wanted = verify.expect_exit if verify and job.role == "check" else 0
        is_evidence = job.role == "check" or (job.role == "command" and not verify)
        # After a job that ended unwatched, the files may no longer be those that it saw.
        is_fresh = outcome.was_watched and not outcome.is_scripted
        if is_evidence and is_fresh and record.exit_code == wanted:
            record.git = await self._files_seen(node, job, outcome, record.after)
        record.doubts = await doubts_of(self._state, self._folder, node, record)
        return record


def not_begun(node: NodeState, end: str, message: str = "") -> r.Record:
    finished = r.StepFinished if node.attempts[-1].steps else r.WorkFinished
    return finished(node.id, end, message=message)


def _last_words(job: Job) -> str:
    lines = without_escapes(read_tail(Path(job.folder, "stdout"), 4000)).strip().splitlines()
    return one_line(" | ".join(filter(str.strip, lines[-3:]))[-200:], 200)


def _step_record(node: NodeState, job: Job, outcome: Outcome) -> r.StepFinished:
    message = well_formed(outcome.error) or _last_words(job)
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
        message=well_formed(outcome.error),
        seconds=outcome.seconds,
        ended=outcome.ended,
        is_scripted=outcome.is_scripted,
        worker=outcome.worker,
        is_overdue=outcome.is_overdue,
    )
    if answer := outcome.answer:
        record.problem, record.used_tools = answer.problem, answer.used_tools
        record.message = (
            one_line(answer.message, 1000) if answer.problem or outcome.exit_code else ""
        )
        record.denials, record.api_key_source = answer.denials[:50], answer.api_key_source
        record.resets_at, record.limited_model = answer.resets_at, answer.limited_model
        record.provider, record.is_extra_usage = answer.provider, answer.is_extra_usage
        record.ended_tasks, record.notes = answer.ended_tasks[:5], answer.notes[:5]
        record.window_used, record.window_resets_at = answer.window_used, answer.window_resets_at
        record.cost, record.session = _book(node.attempts[-1], outcome)
    elif job.role == "merge" and not outcome.exit_code:
        record.message = one_line(read_tail(reply, 2000).replace("\n", "; "), 500)
    elif outcome.exit_code:
        record.message = record.message or _last_words(job)
    record.reply = _secure(reply)
    if answer and node.node.may_ask:
        record.question = question_in(reply)
    if job.role == "merge" and (listing := Path(job.folder, CONFLICTS_FILE)).exists():
        found = json.loads(listing.read_bytes())
        record.conflicts = [
            r.Conflict(c["lane"], c["tip"], list(map(well_formed, c["files"]))) for c in found
        ]
    pattern, schema = node.node.check.result_matches, node.node.output_schema
    if outcome.end == "exited" and not record.problem and (pattern or schema is not None):
        is_resolver = answer and node.node.kind == "merge"  # The pattern is for the merge itself.
        if pattern and not is_resolver:
            record.mismatch = not file_matches(pattern, reply, is_from_terminal=not answer)
        if schema is not None and job.role != "merge":
            record.output_error = well_formed(answer_error(schema, reply.read_bytes()))
        if record.output_error and answer and answer.is_salvaged:
            record.problem, record.output_error = "budget", ""  # The CLI would have asked again.
    return record


def _secure(reply: Path) -> str | None:
    """Makes a reply last through a power cut: gives a short one back, and syncs any other."""
    with suppress(FileNotFoundError), reply.open("rb") as file:
        with suppress(UnicodeDecodeError):
            if len(data := file.read(_SHORT_REPLY_BYTES + 1)) <= _SHORT_REPLY_BYTES:
                return data.decode()
        sync_file(file.fileno())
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
        has_history = answer.usd_is_cumulative and answer.session_usd >= before.usd
        usd = answer.session_usd - (before.usd if has_history else ZERO)
        cost = Cost(usd, int(answer.spent_more), usage)
        spent = Cost(answer.session_usd, 0, history)
    return cost, r.Session(answer.session_id, spent) if answer.session_id else None
