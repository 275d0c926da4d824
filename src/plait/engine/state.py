"""A run's state: the one fold over its records that every view and the engine share."""

from collections.abc import Iterable, Iterator
from decimal import Decimal
from itertools import groupby

from msgspec.structs import replace

from plait.engine import records as r
from plait.engine.holds import Demand, extra_usage_hold, narrowed, scope
from plait.engine.items import may_fail, why_dropped
from plait.engine.node_table import NodeTable
from plait.engine.nodes import Attempt, Displaced, Experiment, Lane, NodeState, Phase, Step
from plait.errors import PlaitError
from plait.graph.model import Graph, Node
from plait.money import FREE, ZERO, Cost, total

# These fail a node without the node being at fault, so they halt nothing.
NOT_HALTING = ("rejected", "cancelled", "items")
_NO_OUTFIT = r.Outfit()
_NEVER_BEGAN = ("unstarted", "unprepared", "cannot_start", "program_missing")
_REFUSALS = (
    *("usage_limit", "rate_limit", "overload", "outage"),
    *("billing", "logged_out", "program_missing"),
)


class RunState(NodeTable):
    def __init__(self, created: r.RunCreated) -> None:
        super().__init__()
        self.created = created
        self.id = created.run_id

        self.limits = r.Limits()
        self.flags = created.flags
        self.environment = created.environment
        self.legs = 0
        self.finished: r.LegFinished | None = None  # None while a leg is open.
        self.halted_by = ""
        self.is_stopping = False
        self.holds: dict[str, r.HoldPlaced] = {}  # By scope.
        # Holds that are placed when an agent would next start, unless extra usage is allowed.
        self.extra_usage: dict[str, r.HoldPlaced] = {}
        # By runtime and reason: seconds waited with no time given, since a call last worked.
        self.waited: dict[tuple[str, str], float] = {}
        self.answered_at = 0.0  # When a call last worked.
        self.windows: dict[str, tuple[float, float | None]] = {}
        self.lanes: dict[str, Lane] = {}
        self.experiments: dict[int, Experiment] = {}
        self.experiment_numbers: dict[str, int] = {}  # The latest for each key.

        self.planner_calls: dict[str, r.CallFinished] = {}  # The assessor's too.
        self.open_planner_call = ""
        self.assessment: r.Assessed | None = None

        earlier = created.goal.earlier if created.goal else []
        self._earlier_usd = sum((cycle.cost.usd for cycle in earlier), ZERO)
        self._node_cost = FREE
        self.attempts_numbered = 0
        self.calls = sum(cycle.calls for cycle in earlier)
        self.dearest_call = ZERO
        self.updated_at = created.at
        self.definition = created.definition
        self.use_definition(created.definition)

    @property
    def is_rehearsal(self) -> bool:
        return self.created.rehearsal is not None

    def planner_cost(self, purpose: str = "") -> Cost:
        """Of the calls whose name starts with `plan` or `assess`, or of all."""
        imported = self.created.imported if "plan".startswith(purpose) else None
        costs = [call.cost for name, call in self.planner_calls.items() if name.startswith(purpose)]
        return total([imported.planning_cost, *costs] if imported else costs)

    @property
    def booked(self) -> Cost:
        return self._node_cost + self.planner_cost()

    @property
    def cost(self) -> Cost:
        """An agent that is still at work has not said what it costs."""
        at_work = len(list(self.working_agents())) + bool(self.open_planner_call)
        return self.booked + Cost(unknown=at_work)

    @property
    def spent_usd(self) -> Decimal:
        """What counts against the budget, which is one for all the cycles of a goal."""
        return self.booked.usd + self._earlier_usd

    def outfit(self, node: NodeState) -> r.Outfit:
        return self.definition.outfits.get(node.node.data["id"], _NO_OUTFIT)

    def demand(self, node: NodeState, choice: Node | None = None) -> Demand:
        """Of one of the node's choices; by default, of the one that it last used."""
        # An agent's file can name a model, so each agent counts as a default of its own.
        choice = choice or node.choice
        agent = self.outfit(node).agent or node.node.agent
        # In capitals, its name cannot be taken for a model's.
        return Demand(choice.runtime, choice.model.lower() or agent.upper())

    def working_agents(self) -> Iterator[Attempt]:
        attempts = (node.attempts[-1] for node in self.running.values())
        return (a for a in attempts if a.started.kind == "agent" and not a.work)

    def use_definition(self, definition: r.Definition) -> None:
        recipe = ("worktree_setup", "worktree_copy")
        if any(definition.graph.get(key) != self.definition.graph.get(key) for key in recipe):
            for lane in self.lanes.values():
                lane.is_set_up = False
        self.definition = definition
        self.graph = Graph(definition.graph)
        if not all(isinstance(node_id, str) for node_id in self.graph.by_id):
            raise TypeError("a node's id is not text")
        self.has_fallbacks = any(node.fallback for node in self.graph.by_id.values())
        self.inputs = self.graph.bind(definition.inputs)
        self._lay_out(self.graph)

    def apply(self, record: r.Record) -> None:
        self.updated_at = record.at
        if isinstance(record, r.NodeRecord):
            node = self.nodes[record.node]
            self.touched[node.id] = node
            self._apply_to_node(record, node)
            return
        match record:
            case r.LegStarted():
                self._start_leg(record)
            case r.LimitsChanged():
                self.limits, self.flags = record.limits, record.flags
            case r.StopRequested():
                self.is_stopping = True
                self.touched |= self.nodes
            case r.LegFinished():
                self.finished = record
            case r.HoldPlaced():
                self._place_hold(record)
            case r.HoldLifted():
                self.holds.pop(scope(record), None)
                self.windows.pop(record.runtime, None)
            case r.CallStarted():
                self.open_planner_call = record.name
            case r.CallFinished():
                before = self.planner_calls.get(record.name)
                self.calls += record.calls - (before.calls if before else 0)
                self.planner_calls[record.name], self.open_planner_call = record, ""
            case r.Assessed():
                self.assessment = record
            case r.LaneJobStarted():
                lane = self.lanes.setdefault(record.lane, Lane())
                lane.job, lane.jobs = record, record.number
            case r.LaneJobFinished():
                self.lanes[record.lane].finish(record)
            case r.ExperimentStarted():
                self.experiments[record.number] = Experiment(record)
                self.experiment_numbers[record.key] = record.number
            case r.ExperimentFinished():
                self.experiments[record.number].finished = record

    def _place_hold(self, hold: r.HoldPlaced) -> None:
        self.holds[scope(hold)] = hold
        if hold.is_guess and hold.until:
            key = (hold.runtime, hold.reason)
            self.waited[key] = self.waited.get(key, 0) + hold.until - hold.at

    def _start_leg(self, record: r.LegStarted) -> None:
        self.waited = {} if self.finished else self.waited
        self.extra_usage = {name: hold for name, hold in self.extra_usage.items() if hold.until}
        for node in self.nodes.values():
            node.stalls, node.overruns = (0, 0) if self.finished else (node.stalls, node.overruns)
            node.passed_over = () if self.finished else node.passed_over
            node.interruptions = {} if self.finished else node.interruptions | {"lost": 0}
        if self.flags.get("temporal") and not record.flags.get("temporal"):
            for lane in self.lanes.values():
                lane.is_set_up = False  # That was done on a worker.
        self.limits, self.flags = record.limits, record.flags
        self.environment = record.environment or self.environment
        self.legs, self.finished, self.is_stopping = self.legs + 1, None, False
        self.holds = {}
        self.windows = {name: window for name, window in self.windows.items() if window[1]}
        if record.restarted or any(self.nodes[i].judged for i in record.retried if i in self.nodes):
            self._forget_failed_experiments()
        is_reopened = record.restarted or record.retried or record.continued
        if is_reopened and self.assessment and not self.assessment.next_run_id:
            self.assessment = None  # It says nothing of the work to come.
        if record.lifts_halt:
            self.halted_by = ""
        if record.definition:
            self.use_definition(record.definition)
        for node in map(self.nodes.__getitem__, record.continued):
            self._continue(node)
        for node in map(self.nodes.__getitem__, record.rechecked):
            step = node.attempts[-1].steps[-1]
            step.finished = step.finished and replace(step.finished, end="reopened")
            node.attempts[-1].failure = None
        for node_id in record.restarted:
            for node in self.nodes[node_id].with_members():
                # An objection that has not been answered yet still stands.
                if not node.has_feedback or node.phase is Phase.FAILED or not node.node.feedback:
                    node.round, node.rounds_used, node.has_feedback = 0, 0, False
        for node_id in record.restarted:
            if not self.nodes[node_id].is_retired:
                self._reset(self.nodes[node_id])
                _take_back(self.nodes[node_id])
        for node in map(self.nodes.__getitem__, record.retried):
            if not node.is_retired:
                rejected = node.current if node.phase is Phase.FAILED and node.judged else None
                self._reset(node)
                node.rejected = rejected
        for node_id in record.skipped:
            self._leave_out(self.nodes[node_id], "skipped")
        for group_id, numbers in groupby(record.skipped_items, lambda pair: pair[0]):
            self._drop(self.nodes[group_id], {number for _, number in numbers}, "skipped")
        self.touched |= self.nodes

    def _forget_failed_experiments(self) -> None:
        """A person who asks for another try may have mended what lies outside the tree."""
        for job in self.experiments.values():
            is_latest = self.experiment_numbers.get(job.started.key) == job.started.number
            if is_latest and job.finished and not job.finished.passed:
                del self.experiment_numbers[job.started.key]

    def _continue(self, node: NodeState) -> None:
        if node.items is not None:
            node.has_chosen, node.left_out = False, ""
            self._move(node, Phase.FANNED)
        else:
            self._move(node, Phase.PENDING if node.phase is Phase.BLOCKED else Phase.ACTIVE)
        node.provenance = node.cause = node.detail = ""

    def _apply_to_node(self, record: r.NodeRecord, node: NodeState) -> None:
        match record:
            case r.AttemptStarted():
                node.current = Attempt(record, node.round, node.retries)
                node.attempts.append(node.current)
                node.detail, node.displaced = "", None
                if node.unfinished and not record.resumes:  # Another runtime takes over.
                    node.displaced = Displaced(node.unfinished, node.carried_usd, node.worked_by)
                    node.unfinished, node.carried_usd, node.has_begun = None, ZERO, True
                node.worked_by = record
                self.attempts_numbered = record.number
                self.calls += record.kind == "agent"
                self.running[node.id] = node
                self._move(node, Phase.ACTIVE)
                if node.node.worktree:
                    self._use_lane(node)
            case r.Checkpointed():
                node.attempts[-1].before = record.git
                self._see_lane(record.git)
            case r.WorkFinished():
                self._finish_work(record, node)
                self._see_lane(record.after)
            case r.NodePassed():
                node.provenance, node.detail = record.provenance, record.detail
                node.cause, node.has_feedback = "", False
                if node.current:
                    node.current.provenance = record.provenance
                self._move(node, Phase.PASSED)
            case r.StepStarted():
                node.attempts[-1].steps.append(Step(record))
                self.running[node.id] = node
            case r.StepFinished():
                node.attempts[-1].steps[-1].finished = record
                del self.running[node.id]
                self._see_lane(record.after)
            case r.Failure():
                self._fail(record, node)
            case r.Interrupted():
                self._interrupt(record, node)
            case r.RoundStarted():
                for declarer in record.declarers:
                    self.nodes[declarer].rounds_used += 1
                for member in self.loops[node.id]:
                    member.round += 1
                    self._reset(member)
            case r.RoundsImported():
                self._reset(node)
                node.round, node.has_feedback = record.round, record.has_feedback
                node.rounds_used = record.round if node.node.feedback else 0
            case r.ConditionMet():
                node.is_admitted = True
            case r.FannedOut():
                self._place_members(node, record.items)
                self._move(node, Phase.FANNED)
            case r.QuestionAsked():
                node.times_asked, node.detail = node.times_asked + 1, node.question
                self._move(node, Phase.ASKING)
            case r.QuestionAnswered():
                assert node.current and node.current.work
                work = node.current.work
                node.current.answer, node.current, node.detail = record.note, None, ""
                node.unfinished, node.carried_usd = work.session, node.carried_usd + work.cost.usd
                node.has_begun |= work.used_tools
                node.earlier_denials += work.denials
                self._move(node, Phase.ACTIVE)
            case r.ResolverCalled() | r.ResolverFinished():
                node.resolver = "due" if isinstance(record, r.ResolverCalled) else "done"
                node.start_afresh()
            case r.ItemsChosen():
                node.has_chosen = True
                others = set(range(len(node.items or ()))) - {*record.items, *node.dropped}
                self._drop(node, others, "not_needed")
            case r.NodeLeftOut():
                self._leave_out(node, why_dropped(node))
            case r.GateReached():
                node.times_asked += not node.is_asking
                node.is_asking = True
                self._move(node, Phase.WAITING)
            case r.GateDecided():
                node.decision, node.is_asking = record, False
                for seen in record.git if record.is_kept else ():
                    self._see_lane(seen)
                self._move(node, Phase.ACTIVE)
            case r.NodeSkipped():
                node.detail, node.has_feedback = record.detail, False
                self._move(node, Phase.SKIPPED)
            case r.NodeBlocked():
                node.cause = "parent" if record.by else "halt"
                node.detail = f"needs {record.by}" if record.by else "the run halted"
                self._move(node, Phase.BLOCKED)

    def _see_lane(self, seen: r.GitState | None) -> None:
        if seen and seen.head:  # It has none if its branch was deleted from under it.
            above, _, name = seen.root.rpartition("/")
            if above.endswith(f"/{self.id}/worktrees") and name in self.lanes:
                self.lanes[name].checkpoint = seen

    def _use_lane(self, node: NodeState) -> None:
        """Notes when a rerun would build on the files of an item that is no longer in its list."""
        name = node.node.worktree
        lane = self.lanes.setdefault(name, Lane())
        subjects = {node.group.id: frozenset([repr(node.items_around)])} if node.group else {}
        if node.node.kind == "merge":
            sources = {n: self.lanes.get(n, Lane()) for n in self.lanes_above(node) if n != name}
            subjects[node.id] = frozenset(f"{n} {s.renewals}" for n, s in sources.items())
        if any(not lane.subjects.get(user, now) <= now for user, now in subjects.items()):
            users = (other for other in self.nodes.values() if other.node.worktree == name)
            lane.is_stale = not any(user.phase is Phase.PASSED for user in users)
        lane.subjects |= subjects

    def _finish_work(self, record: r.WorkFinished, node: NodeState) -> None:
        attempt = node.attempts[-1]
        attempt.work = record
        del self.running[node.id]
        self._node_cost += record.cost
        if attempt.started.kind == "merge" and record.end == "exited":
            node.resolver = ""
            if record.conflicts or not record.exit_code:
                is_marked = record.exit_code and node.node.on_conflict == "resolve"
                node.conflict = record.conflicts[0] if is_marked else None
        if record.window_used is not None:
            self.windows[attempt.started.runtime] = (record.window_used, record.window_resets_at)
        self.dearest_call = max(self.dearest_call, record.cost.usd)
        if record.is_extra_usage:
            hold = extra_usage_hold(attempt.started, record)
            hold = narrowed(hold, record.limited_model, self.demand(node), self.extra_usage)
            self.extra_usage[scope(hold)] = hold
        is_refused = record.problem in _REFUSALS
        if attempt.started.kind == "agent" and record.end == "exited" and not is_refused:
            self.answered_at = record.at
        if self.waited and record.end == "exited" and not is_refused:
            self.waited = {k: v for k, v in self.waited.items() if k[0] != attempt.started.runtime}
        if record.end in _NEVER_BEGAN or (
            is_refused and not (record.used_tools or record.cost.usd)
        ):
            self.calls -= attempt.started.kind == "agent"
        if record.end == "unstarted":
            node.attempts.pop()
            node.restore_displaced()
            node.current = None

    def _fail(self, record: r.Failure, node: NodeState) -> None:
        node.cause, node.detail, node.judged = record.cause, record.detail, record.judged
        attempt = node.current
        if attempt and record.cause != "cancelled":
            attempt.failure = record
        if isinstance(record, r.Retrying):
            is_told = record.judged or (attempt and attempt.work and attempt.work.output_error)
            node.rejected = attempt if is_told else None
            node.start_afresh()
            node.retries, node.not_before = node.retries + 1, record.not_before
            node.interruptions, node.stalls, node.overruns, node.passed_over = {}, 0, 0, ()
        elif isinstance(record, r.FeedbackRaised):
            node.has_feedback = True
            self._move(node, Phase.OBJECTING)
        else:
            self._move(node, Phase.FAILED)
            halts = self.graph.halts_on_failure and not self.created.continue_on_fail
            is_at_fault = record.cause not in NOT_HALTING or (record.cause == "items" and node.need)
            if halts and is_at_fault and not (self.halted_by or self.is_stopping or may_fail(node)):
                self.halted_by = node.id
                self.touched |= self.nodes

    def _interrupt(self, record: r.Interrupted, node: NodeState) -> None:
        work = node.attempts[-1].work
        assert work
        node.current, node.not_before, node.detail = None, record.not_before, record.message
        node.interruptions[record.reason] = node.interruptions.get(record.reason, 0) + 1
        node.stalls = 1 if work.used_tools else node.stalls + 1
        node.overruns += work.is_overdue and work.used_tools
        node.has_begun |= record.continues or bool(node.unfinished)
        node.unfinished = (work.session or node.unfinished) if record.continues else None
        node.carried_usd = node.carried_usd + work.cost.usd if record.continues else ZERO
        node.earlier_denials += work.denials if record.continues else ()
        if not (record.continues or work.used_tools):
            node.restore_displaced()
        if record.falls_back:
            node.passed_over += (node.attempts[-1].started.fallback,)
            node.stalls = 0


def _take_back(node: NodeState) -> None:
    """A node that is run again brings its item back in."""
    while group := node.group:
        group.dropped.pop(node.indices[-1], None)
        node = group


def fold(records: Iterable[r.Record]) -> RunState:
    created, *rest = records
    assert isinstance(created, r.RunCreated)
    applied = 0
    try:
        state = RunState(created)
        for applied, record in enumerate(rest, 1):  # noqa: B007
            state.apply(record)
    except (LookupError, AssertionError, AttributeError, TypeError, ValueError) as error:
        raise PlaitError(
            f"the journal of run {created.run_id} is damaged: line {applied + 1} does not fit "
            f"({error!r}); copy the file, then cut it off before that line"
        ) from None
    return state
