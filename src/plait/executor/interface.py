"""Jobs, how they end, and the three things that an executor does with one."""

import os
from collections.abc import Callable
from typing import Any, Literal, Protocol

from msgspec import Struct

from plait.errors import PlaitError
from plait.process.git import Snapshot
from plait.proof.orders import Experiment
from plait.runtimes.interface import Answer, Request

GIT_TIMEOUT = 30 * 60
SETUP_TIMEOUT = 60 * 60
# In the folder of a job that went to a worker.
ORDER_FILE = "order"
# In the folder of a job that was put in the sandbox.
SANDBOX_FILE = "sandbox.json"
# Among what a job needs of a worker, and what a worker offers.
SANDBOX_NEED = "a sandbox"

End = Literal[
    "exited",
    "timeout",
    "stopped",
    "lost",  # It died, and how far it got is not known.
    "unstarted",  # It was never started, and now never will be.
    "cannot_start",
    "program_missing",
    "no_room",  # The disk was full, so its output may be cut.
]
Role = Literal[
    "agent",
    "command",
    "merge",
    "check",
    "prove",
    "experiment",
    "commit",
    "open",
    "setup",
    "set-aside",
    "close",
]


class Job(Struct, frozen=True):
    """Enough to find a job again and read its outcome. Its folder is its identity."""

    folder: str
    role: Role
    node: str = ""
    turn: int = 0  # How many attempts the node made before this one.
    runtime: str = ""
    output_schema: dict[str, Any] | None = None
    lane: str = ""
    allows_extra_usage: bool = False
    # The rest is for choosing a worker.
    checkout: str = ""  # The node whose checkout it shares, if it has no lane.
    needs: tuple[str, ...] = ()
    session_worker: str = ""
    has_check: bool = False  # A check of its files is still to come.
    # The folder names of attempts beside its own, whose processes must end before it starts.
    supersedes: tuple[str, ...] = ()


class Shell(Struct, frozen=True, tag=True):
    command: str


class GitTask(Struct, frozen=True, tag=True):
    """A call of a function in `git_tasks`."""

    name: str
    arguments: dict[str, Any]


class Sandbox(Struct, frozen=True):
    """What the run says of a job's sandbox. The executor adds what its machine needs."""

    run_id: str
    lane: str  # The worktree that it may write to. Without one, it has its working directory.
    start: str  # Where the run began.
    write: tuple[str, ...] = ()  # As the graph has them.
    hidden: tuple[str, ...] = ()  # Tests that it must not read.


class Work(Struct, frozen=True):
    action: Request | Shell | GitTask | Experiment
    cwd: str
    timeout: float
    env: dict[str, str] = {}
    worktree: str = ""  # The prepared worktree whose code it is to use.
    sandbox: Sandbox | None = None


# Gives what a path on the driver's machine is called where the job runs.
Locate = Callable[[str], str]
WorkAt = Callable[[Locate], Work]


class OutOfReach(PlaitError):
    """The leg cannot go on. Its jobs may still be running, and the next leg adopts them."""


class NoWorker(OutOfReach):
    """The job was not started, and nothing can start it for now."""


def is_sent(job_folder: str) -> bool:
    return os.path.exists(f"{job_folder}/{ORDER_FILE}")


class Outcome(Struct):
    """An agent's reply is in the folder's `reply`; anything else's output is in its `stdout`."""

    end: End
    exit_code: int | None = None
    error: str = ""
    seconds: float = 0
    ended: float = 0
    answer: Answer | None = None
    was_watched: bool = True  # False if it ended while no driver lived.
    is_scripted: bool = False
    worker: str = ""
    git: Snapshot | None = None  # The files that it left on that worker.
    sandbox: str = ""  # What confined it.
    notes: list[str] = []  # For the user, from the sandbox.
    is_overdue: bool = False  # Its time ran out while its CLI was retrying a request.


class Executor(Protocol):
    async def start(self, job: Job, work_at: WorkAt) -> Outcome: ...

    async def adopt(self, job: Job, since: float) -> Outcome:
        """For a job that was ordered at `since`, perhaps by a driver that is gone."""

    async def stop(self, job: Job) -> None:
        """Makes `start` or `adopt` return soon."""

    async def end_services(self, run_folder: str) -> None:
        """Ends what the run's commands left running in the background."""

    async def release(self, has_passed: bool) -> None:
        """The leg is over, and its lanes have been seen to."""

    def slots(self) -> int:
        """How many jobs its workers can do at once; 0 if it knows of none."""

    def hurry(self) -> None:
        """Whatever is being stopped gets no more grace."""

    def current_tool(self, job: Job) -> str: ...

    def close(self) -> None: ...
