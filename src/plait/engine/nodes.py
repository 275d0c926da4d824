"""What is known of each node instance, attempt and lane."""

from collections.abc import Iterator
from decimal import Decimal
from enum import Enum
from typing import Any, Literal, NamedTuple

from msgspec import Struct

from plait.engine.records import (
    AttemptStarted,
    Conflict,
    Doubt,
    ExperimentFinished,
    ExperimentStarted,
    Failure,
    GateDecided,
    GitState,
    LaneJobFinished,
    LaneJobStarted,
    Proof,
    Session,
    StepFinished,
    StepStarted,
    WorkFinished,
)
from plait.graph.model import Node
from plait.money import FREE, UNKNOWN, ZERO, Cost, total


class Phase(Enum):
    PENDING = "pending"
    ACTIVE = "running"
    WAITING = "waiting"  # A gate, for a person.
    ASKING = "asking"  # An agent, for an answer.
    FANNED = "fanned-out"
    OBJECTING = "objecting"  # It has failed, and its loop is about to go round.
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"
    BLOCKED = "blocked"


SETTLED = (Phase.PASSED, Phase.FAILED, Phase.SKIPPED, Phase.BLOCKED)
_VERDICTS = {Phase.PASSED: "PASS", Phase.FAILED: "FAIL", Phase.SKIPPED: "SKIPPED"}


class Lane(Struct):
    job: LaneJobStarted | None = None  # The one that is running.
    jobs: int = 0
    exists: bool = False
    is_set_up: bool = False
    checkpoint: GitState | None = None  # Its latest, from which it is restored if it goes.
    kept_branch: str = ""
    kept_because: str = ""  # Why its folder could not be removed.
    # What its files are about: the item of each fan-out, and the lanes of each merge, that used it.
    subjects: dict[str, frozenset[str]] = {}
    is_stale: bool = False  # It holds work on a subject that the run has dropped.
    renewals: int = 0
    set_aside: list[str] = []  # Where such work went.

    def finish(self, record: LaneJobFinished) -> None:
        assert self.job
        role, self.job = self.job.role, None
        if role == "close":
            self.exists = not record.ok
            self.kept_branch = record.report if record.ok else ""
            self.kept_because = "" if record.ok else record.report
        elif role == "set-aside":
            self.is_stale = self.exists = not record.ok
            self.checkpoint = None if record.ok else self.checkpoint
            self.renewals += record.ok
            self.set_aside += [record.report] if record.ok and record.report else []
        elif role == "setup":
            self.is_set_up = record.ok
        elif role == "open" and record.ok:
            self.exists, self.kept_because = True, ""
            self.is_set_up &= record.report != "made"


class Experiment(Struct):
    started: ExperimentStarted
    finished: ExperimentFinished | None = None


class Step(Struct):
    started: StepStarted
    finished: StepFinished | None = None


class Attempt(Struct):
    started: AttemptStarted
    round: int
    retry: int
    before: GitState | None = None  # The checkpoint that its work started from.
    work: WorkFinished | None = None
    steps: list[Step] = []
    failure: Failure | None = None
    provenance: str = ""  # If it passed.
    answer: str | None = None  # To the question that it ended with.

    @property
    def cost(self) -> Cost:
        if self.work:
            return self.work.cost
        return UNKNOWN if self.started.kind == "agent" else FREE

    @property
    def seconds(self) -> float:
        parts = [self.work, *(step.finished for step in self.steps)]
        return sum(part.seconds for part in parts if part)

    @property
    def session_id(self) -> str:
        return self.work.session.id if self.work and self.work.session else self.started.session_id

    @property
    def git(self) -> GitState | None:
        """The files that its check, or its command, saw."""
        evidence = self.result("check") or self.work
        return evidence.git if evidence else None

    @property
    def after_work(self) -> GitState | None:
        """The checkpoint that its work left, and so the files that its check is given."""
        return self.work.after if self.work else None

    @property
    def after(self) -> GitState | None:
        """Its latest checkpoint, since a check or a commit's hook can change files too."""
        parts = [self.work, *(step.finished for step in self.steps)]
        return next((part.after for part in reversed(parts) if part and part.after), None)

    @property
    def proof(self) -> Proof | None:
        step = self.result("prove")
        return step.proof if step and step.end == "exited" else None

    @property
    def doubts(self) -> list[Doubt]:
        parts = (self.proof, self.work, self.result("check"))
        return [doubt for part in parts if part for doubt in part.doubts]

    @property
    def grade(self) -> str | None:
        if not (self.proof and (self.proof.grade or self.proof.reason)):
            return None
        return "doubtful" if self.doubts else self.proof.grade

    def tries(self, step: str) -> list[Step]:
        return [entry for entry in self.steps if entry.started.step == step]

    def result(self, step: str) -> StepFinished | None:
        tries = self.tries(step)
        return tries[-1].finished if tries else None


class Displaced(NamedTuple):
    """An unfinished session, while another runtime tries to take over from it."""

    session: Session
    usd: Decimal
    worked_by: AttemptStarted | None


class NodeState(Struct, eq=False, repr_omit_defaults=True):
    node: Node
    # Where it stands in the graph.
    order: tuple[int, ...] = ()
    indices: tuple[int, ...] = ()
    item: Any = None
    group: "NodeState | None" = None
    children: list["NodeState"] = []
    open_parents: int = 0
    is_retired: bool = False  # No longer in the graph. What it cost still counts.

    phase: Phase = Phase.PENDING
    attempts: list[Attempt] = []
    round: int = 0
    rounds_used: int = 0
    has_feedback: bool = False
    times_asked: int = 0
    conflict: Conflict | None = None  # The one whose markers a merge has left in its lane.

    # From here on, `reset` clears it.
    is_admitted: bool = False
    current: Attempt | None = None
    retries: int = 0
    not_before: float = 0
    interruptions: dict[str, int] = {}
    stalls: int = 0  # Attempts in a row that were interrupted, since it last used a tool.
    overruns: int = 0  # Interrupted attempts that used a tool, and all of their time.
    rejected: Attempt | None = None  # The attempt that the next one is told about.
    unfinished: Session | None = None  # The session that the next attempt takes up.
    worked_by: AttemptStarted | None = None  # The latest attempt in that session.
    displaced: Displaced | None = None
    earlier_denials: list[str] = []  # Of the interrupted attempts whose work this one finishes.
    has_begun: bool = False  # An interrupted attempt has done part of the work.
    passed_over: tuple[int, ...] = ()  # Its choices that failed to answer, and so come last.
    carried_usd: Decimal = ZERO  # What that session's earlier attempts cost.
    is_asking: bool = False
    decision: GateDecided | None = None
    items: list[Any] | None = None
    members: list["NodeState"] = []
    open_members: int = 0
    dropped: dict[int, str] = {}  # The items that are left out: "skipped" or "not_needed".
    has_chosen: bool = False
    left_out: str = ""  # Why it was given up, in the same two words.
    failed_with: str = ""  # The cause, if it had failed by then.
    resolver: Literal["", "due", "done"] = ""
    provenance: str = ""
    cause: str = ""
    detail: str = ""
    judged: bool = False

    def __repr__(self) -> str:
        return f"<{self.id} {self.phase.value}>"

    @property
    def id(self) -> str:
        return self.node.id

    @property
    def is_settled(self) -> bool:
        return self.phase in SETTLED

    @property
    def work_kind(self) -> str:
        """Of its next attempt."""
        return "agent" if self.resolver == "due" else self.node.kind

    @property
    def choice(self) -> Node:
        """The node with the runtime and model of its latest attempt."""
        if not (self.attempts and (started := self.attempts[-1].started).fallback):
            return self.node
        # A graph that was read again may list other fallbacks.
        used = self.node._replace(runtime=started.runtime, model=started.model)
        same = (c for c in self.node.choices if (c.runtime, c.model) == (used.runtime, used.model))
        return next(same, used)

    @property
    def need(self) -> int:
        return self.node.fan_out.need if self.node.fan_out else 0

    @property
    def question(self) -> str:
        work = self.current and self.current.work
        return work.question if work else ""

    @property
    def verdict(self) -> str | None:
        return _VERDICTS.get(self.phase)

    @property
    def cost(self) -> Cost:
        return total(attempt.cost for attempt in self.attempts)

    @property
    def seconds(self) -> float:
        return sum(attempt.seconds for attempt in self.attempts)

    @property
    def session_id(self) -> str:
        return self.attempts[-1].session_id if self.attempts else ""

    @property
    def denials(self) -> list[str]:
        work = self.attempts[-1].work if self.attempts else None
        # Between attempts, the last one's are among the earlier ones.
        is_counted = self.earlier_denials and not self.current
        return self.earlier_denials + (work.denials if work and not is_counted else [])

    @property
    def proof(self) -> Proof | None:
        """None unless it was asked for, and the check passed."""
        return self.current.proof if self.current and self.node.is_proved else None

    @property
    def grade(self) -> str | None:
        return self.current.grade if self.current else None

    @property
    def doubts(self) -> list[Doubt]:
        return self.current.doubts if self.current else []

    @property
    def items_around(self) -> list[Any]:
        return [*self.group.items_around, self.item] if self.group else []

    @property
    def survives_halt(self) -> bool:
        return self.node.survives_halt or bool(self.group and self.group.survives_halt)

    def with_members(self) -> Iterator["NodeState"]:
        yield self
        for member in self.members:
            yield from member.with_members()

    def start_afresh(self) -> None:
        """Its next attempt finishes no earlier one's work."""
        self.current = self.unfinished = self.worked_by = self.displaced = None
        self.carried_usd, self.has_begun, self.earlier_denials = ZERO, False, []

    def restore_displaced(self) -> None:
        """The runtime that was to take over did nothing, so the session is still up to date."""
        if self.displaced:
            self.unfinished, self.carried_usd, self.worked_by = self.displaced
            self.displaced = None

    def reset(self) -> None:
        self.start_afresh()
        self.is_admitted = self.is_asking = self.judged = False
        self.rejected = self.decision = self.items = None
        self.retries = self.not_before = self.open_members = self.stalls = self.overruns = 0
        self.interruptions, self.members, self.passed_over = {}, [], ()
        self.provenance = self.cause = self.detail = self.left_out = self.failed_with = ""
        self.dropped, self.has_chosen, self.resolver = {}, False, ""
