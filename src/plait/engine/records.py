"""The records of a run's journal. Their names and fields are a stored format.

Facts come from the driver and decisions from the engine. Both are recorded, so an old run
reads the same under newer rules.
"""

from decimal import Decimal
from typing import Any, Literal

from msgspec import Struct

from plait.capabilities import (
    DEFAULT_RUNTIME,
)
from plait.money import FREE, Cost

FORMAT = 1

Json = dict[str, Any]
HoldReason = Literal[
    "usage_limit",
    "reserve",
    "extra_usage",
    "rate_limit",
    "outage",
    "billing",
    "logged_out",
    "program_missing",
]
LaneRole = Literal["open", "setup", "set-aside", "commit", "close"]


class Record(Struct, kw_only=True, omit_defaults=True, tag=True, tag_field="record"):
    at: float = 0


class NodeRecord(Record):
    node: str


class Part(Struct, frozen=True, omit_defaults=True):
    """Something inside a record."""


class GitState(Part, frozen=True):
    root: str
    head: str
    files: str  # A tree hash that counts uncommitted and untracked files too.
    is_dirty: bool = False


class SkillChoice(Part, frozen=True):
    name: str
    reason: str
    source: str
    path: str
    size: int
    sha256: str  # Of its instructions, as they were when the run began.
    tokens: int  # An estimate of what it adds to each call.
    folder: str = ""  # Where in the run's folder its bundled files are staged.


class Outfit(Part, frozen=True):
    """What trusted code gives one node, beyond what the graph says."""

    ceiling: Json | None = None
    agent: str = ""
    agent_path: str = ""
    skills: list[SkillChoice] = []
    skill_note: str = ""  # Why it has no skill, or not all that were found.
    has_library: bool = False  # The whole library is staged for it.


class PlanOptions(Part, frozen=True):
    """The user's choices for a graph that a model wrote."""

    verify_cmd: str = ""
    verify_timeout: str = "10m"
    allow_tools: list[str] = []
    isolate: bool = False
    skills: Literal["route", "activate", "off"] = "route"
    project_skills: bool = False
    maps_agents: bool = True
    declined_agents: list[str] = []
    project_agents: bool = False
    loads_user_config: bool = False


class Definition(Part, frozen=True):
    graph: Json
    path: str  # As it was typed.
    sha256: str
    inputs: dict[str, str] = {}  # Those that were given; the graph has the defaults.
    options: PlanOptions | None = None  # If it is a plan.
    outfits: dict[str, Outfit] = {}  # By the node's id in the graph.
    staged: dict[str, str] = {}  # The hash of each file that is staged in the run's folder.
    skill_folders: list[str] = []  # Where skills were looked for.


class Cycle(Part, frozen=True):
    run_id: str
    outcome: str
    cost: Cost
    calls: int
    remaining: str


class Goal(Part, frozen=True):
    text: str
    options: PlanOptions
    build_evidence: Json
    max_cycles: int = 1
    max_budget_usd: Decimal | None = None
    earlier: list[Cycle] = []


class Import(Part, frozen=True):
    """What a run that oh-my-graph began brings with it."""

    snapshot: Json  # The parts of its state.json that Plait does not rewrite.
    planning_cost: Cost = FREE
    feed_bytes: int = 0
    records: int = 0  # How many records retell what its feed already holds.


class Limits(Part, frozen=True):
    concurrency: int = 4
    budget_usd: Decimal | None = None
    max_calls: int | None = None
    reserve: float = 0
    wait: bool = False
    follows_slots: bool = False  # The concurrency is whatever a cluster's workers can take.
    allows_extra_usage: bool = False
    pauses_for_people: bool = False  # With `wait`: gates and questions are not waited for.


class Environment(Part, frozen=True):
    """The variables that a run began with."""

    values: dict[str, str] = {}  # Those that are plainly no secret.
    checksums: dict[str, str] = {}  # Of the others; empty where any value will do.


class Conflict(Part, frozen=True):
    """A lane that did not merge cleanly."""

    lane: str
    tip: str
    files: list[str]


class Session(Part, frozen=True):
    id: str
    spent: Cost = FREE  # Over its whole history, as the CLI counts it.


class Doubt(Part, frozen=True):
    kind: str
    detail: str


class ExperimentRef(Part, frozen=True):
    kind: str  # What it was asked for here. Another node may have run it first, as another kind.
    number: int


class Proof(Part, frozen=True):
    grade: Literal["proven", "preserved", "doubtful"] | None
    reason: str  # What the grade rests on, or why there is none.
    doubts: list[Doubt] = []
    notes: list[str] = []
    experiments: list[ExperimentRef] = []
    before: str = ""  # The tree that the work is compared with.
    touches_tests: bool = False
    protected: list[str] = []  # The protected paths that changed.
    put_back: list[str] = []
    hidden: Literal["", "passed", "failed"] = ""
    is_cut_short: bool = False  # Something that it needed was broken.


class RunCreated(Record):
    format: int
    run_id: str
    definition: Definition
    cwd: str
    seed: str
    runtime: str = DEFAULT_RUNTIME
    continue_on_fail: bool = False
    repository: str = ""
    base_commit: str = ""
    rehearsal: Json | None = None  # The scripted replies.
    imported: Import | None = None
    flags: Json = {}
    goal: Goal | None = None
    environment: Environment | None = None


class LegStarted(Record):
    limits: Limits
    # The limits that flags gave, in this leg or an earlier one.
    flags: Json = {}
    definition: Definition | None = None  # If the graph was read again.
    lifts_halt: bool = False
    continued: list[str] = []  # They go on from where they were cut off.
    rechecked: list[str] = []  # Only the step after their work is tried again.
    retried: list[str] = []  # They start again, in the round they were in.
    restarted: list[str] = []  # They start again, from round 0.
    environment: Environment | None = None  # If a person changed it.
    skipped: list[str] = []  # Nodes that a person gave up.
    skipped_items: list[tuple[str, int]] = []  # The same, by fan-out and index.


class LimitsChanged(Record):
    limits: Limits
    flags: Json


class StopRequested(Record):
    pass


class LegFinished(Record):
    outcome: Literal["passed", "failed", "paused"]
    detail: str = ""


class HoldPlaced(Record):
    """No agent of this runtime, or of one of its models, starts for now."""

    runtime: str
    reason: HoldReason
    message: str
    until: float | None = None  # None if a person must lift it, by resuming the run.
    is_guess: bool = False  # The service gave no time, so `until` is only when to try again.
    model: str = ""  # Part of the name of each model that it covers; empty for all.
    aliases: list[str] = []  # What else nodes ask for that has turned out to be that model.


class HoldLifted(Record):
    runtime: str
    model: str = ""


class CallStarted(Record):
    """A call to the planner or the assessor. It is a small run of its own, in `calls/`."""

    name: str


class CallFinished(Record):
    name: str
    cost: Cost  # In all, if it was taken up more than once.
    calls: int


class PlanRefused(Record):
    reasons: list[str]


class Assessed(Record):
    goal_met: bool
    remaining: str = ""
    evidence: str = ""
    next_run_id: str = ""
    why_last: str = ""  # Why no cycle follows, if the goal is not reached.


class LaneJobStarted(Record):
    lane: str
    number: int
    role: LaneRole


class LaneJobFinished(Record):
    lane: str
    ok: bool
    report: str = ""
    notes: list[str] = []  # For the user.


class ExperimentStarted(Record):
    number: int  # Unique in the run.
    key: str  # Equal for experiments that cannot differ.
    node: str  # The first whose check needed it.
    kind: str
    tree: str


class ExperimentFinished(Record):
    """Its list of tests is in its folder. That of hidden tests is nowhere else."""

    number: int
    end: str
    passed: bool = False
    exit_code: int | None = None
    seconds: float = 0  # Of the check, without set-up.
    tests: int | None = None
    failing: list[str] = []
    problem: str = ""  # Why it says nothing of the work.
    worker: str = ""
    notes: list[str] = []  # For the user.


class ConditionMet(NodeRecord):
    pass


class FannedOut(NodeRecord):
    items: list[Any]


class AttemptStarted(NodeRecord):
    number: int  # Unique in the run.
    kind: Literal["agent", "command", "merge"]
    runtime: str = ""
    session_id: str = ""
    resumes: Session | None = None
    forks: bool = False
    budget_usd: Decimal | None = None
    is_runs_budget: bool = False  # Its budget is a share of the run's, and not the node's own.
    fallback: int = 0  # Which of the node's fallbacks does the work, from 1.
    model: str = ""  # That fallback's.


class Checkpointed(NodeRecord):
    """The files that an attempt's work is about to start from."""

    git: GitState | None = None
    problem: str = ""  # Why there is no checkpoint.


class WorkFinished(NodeRecord):
    end: str  # As the executor says, or "unprepared".
    exit_code: int | None = None
    problem: str = ""  # As the runtime says.
    message: str = ""
    seconds: float = 0
    ended: float = 0
    cost: Cost = FREE
    # A short reply is kept here, so that its files need no sync of their own.
    reply: str | None = None
    session: Session | None = None
    used_tools: bool = False
    denials: list[str] = []
    mismatch: bool = False
    output_error: str = ""
    resets_at: float | None = None
    window_used: float | None = None
    window_resets_at: float | None = None
    api_key_source: str = ""
    provider: str = ""
    limited_model: str = ""
    is_extra_usage: bool = False
    ended_tasks: list[str] = []
    notes: list[str] = []  # What the node asked for and the agent did not honour.
    git: GitState | None = None  # What a command that passed has seen, if it is the evidence.
    after: GitState | None = None  # The checkpoint of the node's folder, however it ended.
    missing_program: str = ""
    other_worktrees: list[str] = []  # Where its subagents left work.
    doubts: list[Doubt] = []  # Those that cost no experiment.
    is_scripted: bool = False
    worker: str = ""
    question: str = ""  # What an agent that may ask ended with.
    conflicts: list[Conflict] = []  # A merge has left them out, or has stopped at one.
    sandbox: str = ""  # What confined it.
    sandbox_notes: list[str] = []  # For the user.
    is_overdue: bool = False  # Its time ran out while its CLI was retrying a request.


class StepStarted(NodeRecord):
    """A step that follows an attempt's work."""

    step: Literal["check", "prove", "commit"]


class StepFinished(NodeRecord):
    end: str
    exit_code: int | None = None
    message: str = ""
    seconds: float = 0
    mismatch: bool = False
    git: GitState | None = None  # What a check that passed has seen.
    after: GitState | None = None  # The checkpoint of the node's folder, however it ended.
    missing_program: str = ""
    is_scripted: bool = False
    doubts: list[Doubt] = []  # Those that cost no experiment.
    proof: Proof | None = None
    sandbox: str = ""
    sandbox_notes: list[str] = []


class Interrupted(NodeRecord):
    """The attempt was cut short through no fault of its own, so it spends no retry."""

    reason: str
    message: str = ""
    not_before: float = 0
    continues: bool = False  # The next attempt takes up this one's session.
    falls_back: bool = False  # The node tries its other choices before this one again.


class Failure(NodeRecord):
    cause: str
    detail: str
    judged: bool = False


class Retrying(Failure):
    not_before: float = 0


class FeedbackRaised(Failure):
    pass


class NodeFailed(Failure):
    pass


class RoundStarted(NodeRecord):
    """The node is the loop's target."""

    declarers: list[str]


class RoundsImported(NodeRecord):
    """Puts a node that oh-my-graph left unfinished at the start of its round."""

    round: int
    has_feedback: bool = False


class QuestionAsked(NodeRecord):
    pass


class QuestionAnswered(NodeRecord):
    note: str


class ResolverCalled(NodeRecord):
    """A merge's next attempt is an agent's, on the conflict that it stopped at."""


class ResolverFinished(NodeRecord):
    """The merge goes on."""


class ItemsChosen(NodeRecord):
    """They meet the fan-out's `need`, so the others are left out."""

    items: list[int]


class NodeLeftOut(NodeRecord):
    """It was still at work when its item was left out."""


class GateReached(NodeRecord):
    pass


class GateDecided(NodeRecord):
    approved: bool
    note: str = ""
    git: list[GitState] = []
    is_kept: bool = False  # Those trees are checkpoints, and not only hashes.


class NodePassed(NodeRecord):
    provenance: str
    detail: str = ""


class NodeSkipped(NodeRecord):
    detail: str


class NodeBlocked(NodeRecord):
    """It does not run, because of a failure before it or a halt."""

    by: str = ""  # Empty for a halt.


AnyRecord = (
    RunCreated
    | LegStarted
    | LimitsChanged
    | StopRequested
    | LegFinished
    | HoldPlaced
    | HoldLifted
    | CallStarted
    | CallFinished
    | PlanRefused
    | Assessed
    | LaneJobStarted
    | LaneJobFinished
    | ExperimentStarted
    | ExperimentFinished
    | ConditionMet
    | FannedOut
    | AttemptStarted
    | Checkpointed
    | WorkFinished
    | StepStarted
    | StepFinished
    | Interrupted
    | Retrying
    | FeedbackRaised
    | NodeFailed
    | RoundStarted
    | RoundsImported
    | QuestionAsked
    | QuestionAnswered
    | ResolverCalled
    | ResolverFinished
    | ItemsChosen
    | NodeLeftOut
    | GateReached
    | GateDecided
    | NodePassed
    | NodeSkipped
    | NodeBlocked
)
