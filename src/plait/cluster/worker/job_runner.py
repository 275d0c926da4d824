"""Runs a worker's jobs with the local executor. A job that is ordered twice runs only once."""

import asyncio
import shutil
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from plait.cluster import blobs
from plait.cluster.messages import Copy, Order, Progress, Project, Result
from plait.cluster.worker.copies import WorkingCopy
from plait.cluster.worker.store import Store
from plait.errors import PlaitError
from plait.executor.interface import (
    SANDBOX_NEED,
    SETUP_TIMEOUT,
    GitTask,
    Job,
    Outcome,
    Sandbox,
    Work,
)
from plait.executor.local import LocalExecutor, has_services
from plait.files import make_folder, read_tail
from plait.lanes.preparation import Preparation
from plait.process.sandboxed_lanes import sandbox_folder
from plait.proof.orders import Experiment

_POLL_SECONDS = 0.02
_PUSH_WAITS = (1, 4, 15)


class _Unready(Exception):
    """The job cannot start here or anywhere else."""


class Task:
    def __init__(self, order: Order, store: Store) -> None:
        self.order, self.store = order, store
        self.job = replace(order.job, folder=str(store.path(order.job.folder)))
        self.current = self.job  # Or the set-up of its lane, which comes first.
        self.is_stopped = False
        self.result: asyncio.Task[Result]


class JobRunner:
    def __init__(
        self,
        repository: str,
        runs: Path,
        slots: int,
        executor: LocalExecutor,
        say: Callable[[str], None],
    ) -> None:
        self.repository, self.runs, self.slots = repository, runs, slots
        self.is_closing = False
        self._executor, self._say = executor, say
        self._tasks: dict[str, Task] = {}
        self._at_work = 0
        self._locks: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._chores: set[asyncio.Task[None]] = set()

    @property
    def unfinished(self) -> list[Task]:
        return list(self._tasks.values())

    def take(self, order: Order) -> Task:
        task = Task(order, Store(self.runs, order.project.run_id))
        if task.job.folder not in self._tasks:
            self._tasks[task.job.folder] = task
            task.result = asyncio.create_task(self._do(task))
            task.result.add_done_callback(lambda _: self._after(task))
        return self._tasks[task.job.folder]

    async def stop(self, task: Task) -> None:
        task.is_stopped = True
        await self._executor.stop(task.current)

    def progress(self, task: Task) -> Progress:
        outputs = task.store.outputs(task.order.job.folder)
        sizes = {name: path.stat().st_size for name, path in outputs.items() if name != "reply"}
        return Progress(time.time(), self._executor.current_tool(task.job), sizes)

    def _copy(self, project: Project, name: str) -> WorkingCopy:
        return WorkingCopy(self.repository, Store(self.runs, project.run_id).folder, project, name)

    async def _do(self, task: Task) -> Result:
        order, job = task.order, task.job
        if order.work and self.is_closing and job.role not in ("check", "commit"):
            return Result(Outcome("unstarted"), refusal="is shutting down")
        while order.work and self._at_work >= self.slots and not task.is_stopped:
            await asyncio.sleep(_POLL_SECONDS)
        self._at_work += 1
        try:
            if order.work:
                try:
                    work = await self._prepare(task)
                except _Unready as error:
                    return Result(Outcome("cannot_start", error=str(error)))
                except (PlaitError, OSError) as error:
                    refusal = "" if task.is_stopped else f"cannot prepare a job: {error}"
                    return Result(Outcome("unstarted"), refusal=refusal)
                if task.is_stopped:
                    await self._executor.stop(job)
                self._say(f"▶ {order.project.run_id} {job.node or job.lane} {job.role}")
                outcome = await self._executor.start(job, lambda _: work)
            else:
                outcome = await self._executor.adopt(job, order.since)
        finally:
            self._at_work -= 1
        return Result(outcome) if outcome.end == "unstarted" else await self._report(task, outcome)

    async def _prepare(self, task: Task) -> Work:
        work = await asyncio.to_thread(task.store.unpack, task.order)
        for copy in task.order.copies:
            own = self._copy(task.order.project, copy.name)
            async with self._locks[own.path]:
                if (tenure := own.tenure) == copy.tenure:
                    continue
                if tenure is not None and tenure > copy.tenure:
                    raise PlaitError(f"{copy.name} has changed hands")
                for other in self._users(task.order.project, copy.name):
                    if other.order.copies and all(
                        c.tenure < copy.tenure for c in other.order.copies
                    ):
                        await self.stop(other)
                if is_new := tenure is None or tenure < copy.first_tenure:
                    if SANDBOX_NEED in task.job.needs:
                        make_folder(sandbox_folder(own.path))  # So that it is made guarded.
                    await asyncio.to_thread(own.create, copy.branch)
                    if copy.branch and task.job.role != "setup":
                        await self._set_up(task, own, task.order.setup, work.sandbox)
                await asyncio.to_thread(own.become, copy, is_new=is_new)
        if isinstance(work.action, GitTask) and task.job.role == "setup":
            work.action.arguments.update(repository=self.repository, path=work.cwd)
        elif isinstance(work.action, Experiment):
            work = replace(work, action=replace(work.action, repository=self.repository))
        elif task.job.role == "check" and not work.worktree and task.order.copies:
            # A node without a lane has a checkout here, whose code its check must see too.
            own = self._copy(task.order.project, task.order.copies[0].name)
            if not Preparation.of(own.path).repository:
                await self._set_up(task, own, "", work.sandbox)
            work = replace(work, worktree=own.path)
        return work

    async def _set_up(
        self, task: Task, copy: WorkingCopy, setup: str, sandbox: Sandbox | None
    ) -> None:
        lane = Path(copy.path).name
        task.current = Job(f"{task.job.folder}.setup-{lane}", "setup")
        arguments = {"repository": self.repository, "path": copy.path, "setup": setup}
        action = GitTask("prepare_worktree", arguments | {"copy": task.order.copy})
        work = Work(action, copy.path, SETUP_TIMEOUT, {"PLAIT_LANE": lane})
        work = replace(work, sandbox=sandbox and replace(sandbox, lane=copy.path))
        if task.is_stopped:
            await self.stop(task)
        outcome = await self._executor.start(task.current, lambda _: work)
        output, task.current = read_tail(Path(task.current.folder, "stdout"), 500), task.job
        if task.is_stopped:
            raise PlaitError("it was stopped")
        if outcome.end != "exited" or outcome.exit_code:
            raise _Unready(f"lane '{lane}' failed its worktree_setup: {output.strip()}")

    async def _report(self, task: Task, outcome: Outcome) -> Result:
        order = task.order
        if answer := outcome.answer:
            answer.message, answer.denials = answer.message[:8000], answer.denials[:50]
        copies = [await self._save(order.project, copy) for copy in order.copies]
        paths = task.store.outputs(order.job.folder)
        files = await asyncio.to_thread(lambda: {n: blobs.describe(p) for n, p in paths.items()})
        ending = f"exit {outcome.exit_code}" if outcome.end == "exited" else outcome.end
        self._say(f"■ {order.project.run_id} {task.job.node or task.job.lane} {ending}")
        return Result(outcome, copies, files, blobs.smallest((paths[n], files[n]) for n in files))

    async def _save(self, project: Project, copy: Copy) -> Copy:
        own, waits = self._copy(project, copy.name), iter(_PUSH_WAITS)
        async with self._locks[own.path]:
            if own.tenure is None and not copy.branch:
                return copy  # It was removed, and so it had not changed.
            if own.tenure != copy.tenure:
                raise PlaitError(f"{copy.name} has changed hands")
            while True:
                try:
                    return await asyncio.to_thread(own.save)
                except PlaitError as error:
                    if "stale info" in str(error):
                        raise PlaitError(f"the push of {copy.name} is refused: too late") from None
                    if (wait := next(waits, None)) is None:
                        raise
                    await asyncio.sleep(wait)

    def _users(self, project: Project, name: str) -> list[Task]:
        of_run = (task for task in self.unfinished if task.order.project.run_id == project.run_id)
        return [task for task in of_run if any(copy.name == name for copy in task.order.copies)]

    def _after(self, task: Task) -> None:
        del self._tasks[task.job.folder]
        if task.result.cancelled():
            return
        if error := task.result.exception():
            self._say(f"! {task.order.project.run_id} {task.job.node}: {error}")
        elif not task.job.has_check and not has_services(task.job.folder):
            for copy in task.result.result().copies:
                if not (copy.branch or copy.number):
                    self._chores.add(chore := asyncio.create_task(self._discard(task, copy)))
                    chore.add_done_callback(self._chores.discard)

    async def _discard(self, task: Task, copy: Copy) -> None:
        """An unchanged checkout goes at once, or a large graph would fill the disk."""
        own = self._copy(task.order.project, copy.name)
        async with self._locks[own.path]:
            if not self._users(task.order.project, copy.name):
                await asyncio.to_thread(own.remove_if_saved)

    async def release(self, project: Project, has_passed: bool) -> None:
        """Ends a run's services. Once it has passed, removes all that is safe elsewhere."""
        folder = Store(self.runs, project.run_id).folder
        if any(task.order.project.run_id == project.run_id for task in self.unfinished):
            return
        await self._executor.end_services(str(folder))
        if not has_passed:
            return
        is_empty = True
        for path in [*folder.glob("worktrees/*"), *folder.glob("checkouts/*")]:
            own = self._copy(project, str(path.relative_to(folder)))
            async with self._locks[own.path]:
                with suppress(PlaitError):
                    await asyncio.to_thread(own.remove_if_saved)
            is_empty &= not path.exists()
        if is_empty and not any(task.store.folder == folder for task in self.unfinished):
            shutil.rmtree(folder, ignore_errors=True)
