"""What a driver and a worker say to each other. Paths are relative to a run's folder."""

import json
import zlib
from typing import Annotated, TypeVar

import msgspec
from msgspec import Meta, Struct

from plait.executor.interface import Job, Outcome

# Raise it with any change that an older worker would misread.
PROTOCOL = 2
SHARED_QUEUE = "plait-workers"
# Temporal warns of a payload over 512 KiB, and refuses one over 2 MiB.
CHUNK_BYTES = 384 * 1024
OUTPUTS = ("stdin", "command", "stdout", "stderr", "reply")

Message = TypeVar("Message")
Hash = Annotated[str, Meta(pattern=r"\A[0-9a-f]*\Z")]


def queue_of(worker: str) -> str:
    return f"plait-worker-{worker}"


def pack(message: object) -> bytes:
    # msgspec's own encoders refuse the half characters that a prompt can hold.
    return zlib.compress(json.dumps(msgspec.to_builtins(message)).encode(), 1)


def unpack(data: bytes, shape: type[Message]) -> Message:
    return msgspec.convert(json.loads(zlib.decompress(data)), shape)


class Project(Struct, frozen=True):
    run_id: str
    base: Hash
    remote: str  # A name and never an address, which could hold a password.
    protocol: int = PROTOCOL

    def ref(self, name: str) -> str:
        return f"refs/plait/{self.run_id}/{name}"


class WorkerInfo(Struct):
    slots: int
    offers: list[str]  # Its labels, and the agent CLIs that it has.
    folder: str  # Its own for this run.
    problem: str = ""  # Why it cannot serve this run.


class Copy(Struct):
    """The state of a lane at one moment, or of the checkout of a node that has no lane."""

    name: str
    branch: str = ""
    tenure: int = 0  # Goes up when it changes hands, which voids what the last holder does.
    first_tenure: int = 0  # A copy from before this one is of a lane that has since begun anew.
    number: int = 0  # Goes up with each change.
    checkpoint: Hash = ""  # As pushed. Empty for the base commit, or if there is no remote.
    head: Hash = ""
    files: Hash = ""
    is_dirty: bool = False


class File(Struct):
    digest: Hash
    size: int
    is_program: bool = False


class Order(Struct):
    """Asks a worker to do a job. Without `work`, it asks for the result of an earlier order."""

    project: Project
    job: Job
    since: float
    copies: list[Copy]
    setup: str = ""  # For a lane that is new to this worker.
    work: Hash = ""
    files: dict[str, File] = {}
    folders: list[str] = []  # They must hold no other files.
    blobs: dict[Hash, bytes] = {}
    is_stopped: bool = False
    copy: list[str] = []  # What such a lane gets from the worker's own clone.


class Progress(Struct):
    at: float
    tool: str
    sizes: dict[str, int]


class Result(Struct):
    outcome: Outcome
    copies: list[Copy] = []
    outputs: dict[str, File] = {}
    blobs: dict[Hash, bytes] = {}
    refusal: str = ""  # Why the worker did not start it.


class Chunk(Struct):
    """One piece of a file that is being sent to a worker, or fetched from one."""

    run_id: str
    name: str
    offset: int = 0
    data: bytes = b""


class Release(Struct):
    project: Project
    has_passed: bool
