"""What must hold for any graph, whatever its agents do."""

import random
from collections import Counter
from decimal import Decimal

import pytest

from plait.app.skipping import is_stuck, to_skip
from plait.engine import records as r
from plait.engine.holds import hold_on
from plait.engine.items import items_of, why_dropped
from plait.engine.nodes import Phase
from plait.engine.state import fold
from plait.money import total
from tests.engine.world import ONE_REPLY, REFUSALS, World

ALLOWED_PARENTS = {
    "all_success": {Phase.PASSED},
    "none_failed": {Phase.PASSED, Phase.SKIPPED},
    "all_done": {Phase.PASSED, Phase.SKIPPED, Phase.FAILED, Phase.BLOCKED},
}


def seeds(count):
    """In batches, which spread over test workers."""
    return pytest.mark.parametrize("batch", [range(start, count, 4) for start in range(4)], ids=str)


def check_before(state, record):
    if isinstance(record, r.AttemptStarted | r.GateReached | r.FannedOut):
        node = state.nodes[record.node]
        above = map(state.nodes.get, node.node.depends_on)
        parents = {parent.phase for parent in above if parent.left_out != "skipped"}
        assert not why_dropped(node)
        assert parents <= ALLOWED_PARENTS[node.node.trigger_rule]
        assert not state.is_stopping
        assert not state.halted_by or node.survives_halt
        assert not node.group or node.group.phase is Phase.FANNED
    if isinstance(record, r.AttemptStarted | r.StepStarted):
        assert record.node not in state.running
        assert len(state.running) < state.limits.concurrency
    if isinstance(record, r.AttemptStarted):
        model = record.model if record.fallback else node.node.model
        check_choice(state, node, record)
        assert {record.runtime, f"{record.runtime}/{model}"}.isdisjoint(state.holds)
        assert state.nodes[record.node].retries <= state.nodes[record.node].node.retry.max
    if isinstance(record, r.NodePassed) and (attempt := state.nodes[record.node].current):
        work, check = attempt.work, attempt.result("check")
        assert (work.end, work.exit_code, work.problem, work.mismatch) == ("exited", 0, "", False)
        assert not work.question
        if state.nodes[record.node].node.check.verify:
            assert (check.end, check.exit_code, record.provenance) == ("exited", 0, "verified")


def check_choice(state, node, start):
    """A fallback is used only for a reason, and a session never changes runtime."""
    if start.fallback:
        first = node.node
        is_held = hold_on(state.demand(node, first), state.holds.values())
        since = [a for a in node.attempts if (a.round, a.retry) == (node.round, node.retries)]
        was_refused = any(a.work.problem in REFUSALS for a in since if not a.started.fallback)
        is_own_session = start.resumes and node.attempts[-1].started.fallback == start.fallback
        assert is_held or was_refused or is_own_session
    if start.resumes:
        owners = (a for a in node.attempts if a.session_id == start.resumes.id)
        assert {a.started.runtime for a in owners} == {start.runtime}


def check_items(state):
    for group in (node for node in state.in_order() if node.phase is Phase.PASSED):
        kept = [item for item in items_of(group) if item.number not in group.dropped]
        assert all(node.verdict in ("PASS", "SKIPPED") for node in group.with_members())
        if group.need:
            assert len(kept) == group.need and all(item.has_passed for item in kept)


def check_after(world, outcome):
    state, records = world.state, world.records
    live = [node for node in state.nodes.values() if not node.is_retired]
    assert not state.running
    check_items(state)
    assert state.live_nodes == len(live)
    assert (outcome == "passed") == all(node.verdict in ("PASS", "SKIPPED") for node in live)
    paid = total(record.cost for record in records if isinstance(record, r.WorkFinished))
    assert state.cost == paid == total(node.cost for node in state.in_order())

    # No PASS rests on work that was done again afterwards.
    began, passed = {}, {}
    for position, record in enumerate(records):
        if isinstance(record, r.AttemptStarted | r.GateDecided | r.FannedOut):
            began[record.node] = position
        elif isinstance(record, r.NodePassed):
            passed[record.node] = position
    for node in (node for node in live if node.phase is Phase.PASSED):
        for parent in state.parents(node):
            assert began.get(parent.id, 0) < began[node.id]
            assert parent.phase is not Phase.PASSED or passed[parent.id] < began[node.id]
    assert {n.id: n.phase for n in fold(records).in_order()} == {
        n.id: n.phase for n in state.in_order()
    }


@seeds(1200)
def test_a_run_keeps_the_rules_and_ends(batch):
    seen = Counter()
    for seed in batch:
        world = World.new(seed, watch=check_before)
        outcome = world.leg()
        check_after(world, outcome)
        is_settled = all(n.is_settled for n in world.state.in_order() if not n.is_retired)
        assert is_settled or (world.state.halted_by and world.state.questions), seed
        rounds = Counter(
            d for x in world.records if isinstance(x, r.RoundStarted) for d in x.declarers
        )
        for declarer, count in rounds.items():
            assert count <= world.state.nodes[declarer].node.feedback.max
        seen.update(type(record).__name__ for record in world.records)
        seen[outcome] += 1
        seen["fallback"] += any(getattr(record, "fallback", 0) for record in world.records)
    # The graphs must really reach the rules that are being checked.
    reached = (
        "passed",
        "failed",
        "RoundStarted",
        "Retrying",
        "FannedOut",
        "NodeSkipped",
        "HoldLifted",
        "QuestionAnswered",
        "fallback",
    )
    assert all(seen[kind] >= 20 for kind in reached) and seen["ItemsChosen"] >= 10, seen


@seeds(160)
def test_a_journal_cut_at_any_record_resumes_to_the_same_end(batch):
    def attempts(world):
        return {node.id: len(node.attempts) for node in world.state.in_order()}

    for seed in batch:
        whole = World.new(seed, with_interruptions=False)
        outcome = whole.leg()
        for cut in range(1, len(whole.records)):
            resumed = World(
                seed,
                whole.records[:cut],
                whole.limits,
                with_interruptions=False,
                watch=check_before,
            )
            assert resumed.leg() == outcome, (seed, cut)
            assert resumed.verdicts() == whole.verdicts(), (seed, cut)
            assert attempts(resumed) == attempts(whole), (seed, cut)
            assert resumed.state.cost == whole.state.cost, (seed, cut)


def stuck_work(state, rng):
    """What a person might skip: each stuck node, or else the item around it."""
    stuck = [n for n in state.in_order() if is_stuck(n) and not n.is_retired]
    names = [
        f"{n.group.id}/{n.indices[-1]}" if n.group and rng.random() < 0.5 else n.id for n in stuck
    ]
    return [
        name for name in names if name not in state.nodes or state.nodes[name].node.kind != "gate"
    ]


@seeds(300)
def test_a_skip_repeats_no_work_and_survives_a_crash_at_any_record(batch):
    passed_after_skips = 0
    for seed in batch:
        world = World.new(seed, with_interruptions=False, watch=check_before)
        world.leg()
        if not (names := stuck_work(world.state, random.Random(seed))):
            continue
        before = len(world.records)
        outcome = world.leg(skip=to_skip(world.state, names))
        check_after(world, outcome)
        passed_after_skips += outcome == "passed"
        start, *rest = world.records[before:]
        again = {x.node for x in rest if isinstance(x, r.AttemptStarted)}
        assert not [n for n in start.skipped if n in again and not world.state.nodes[n].node.loop]
        for cut in range(before + 1, len(world.records)):
            resumed = World(
                seed,
                world.records[:cut],
                world.limits,
                with_interruptions=False,
                watch=check_before,
            )
            assert resumed.leg() == outcome, (seed, cut)
            assert resumed.verdicts() == world.verdicts(), (seed, cut)
            assert resumed.state.cost == world.state.cost, (seed, cut)
    assert passed_after_skips >= 5


@seeds(600)
def test_any_series_of_crashes_stops_and_resumes_keeps_the_rules(batch):
    for seed in batch:
        rng, world = random.Random(seed), World.new(seed, watch=check_before)
        for _ in range(4):
            before = len(world.records)
            kept = {n.id for n in world.state.in_order() if n.phase is Phase.PASSED}
            live = [node.id for node in world.state.in_order() if not node.is_retired]
            how = rng.choice([{}, {}, {"retry_failed": True}, {"rerun": [rng.choice(live)]}])
            outcome = world.leg(rng.choice([None, before + rng.randint(1, 20)]), **how)
            check_after(world, outcome)
            start, *rest = world.records[before:]
            for node in map(world.state.nodes.get, kept - {*start.retried, *start.restarted}):
                if not node.node.loop and not node.group:
                    assert not any(
                        isinstance(x, r.AttemptStarted) and x.node == node.id for x in rest
                    )
            if rng.random() < 0.3:
                cut = world.records[: rng.randint(before + 1, len(world.records))]
                world = World(seed, cut, world.limits, watch=check_before)
                check_after(world, world.leg())


@seeds(400)
def test_a_run_passes_its_budget_by_at_most_one_reply_for_each_agent_at_work(batch):
    def check(state, record):
        check_before(state, record)
        if isinstance(record, r.AttemptStarted) and record.runtime and state.limits.budget_usd:
            left = state.limits.budget_usd - state.booked.usd
            promised = sum(attempt.started.budget_usd or 0 for attempt in state.working_agents())
            assert left > 0
            assert record.runtime != "claude" or 0 < record.budget_usd <= left - promised

    pauses = 0
    for seed in batch:
        rng = random.Random(seed)
        limits = r.Limits(rng.randint(1, 4), Decimal(rng.randint(1, 60)) / 100, wait=True)
        world = World.new(seed, limits=limits, watch=check)
        outcome = world.leg()
        check_after(world, outcome)
        assert world.state.cost.usd <= limits.budget_usd + limits.concurrency * ONE_REPLY, seed
        if outcome == "paused":
            pauses += 1
            assert world.state.cost.usd >= limits.budget_usd
            world.limits = r.Limits(limits.concurrency, wait=True)
            assert world.leg() != "paused"
    assert pauses >= 10


@seeds(600)
def test_a_crash_as_a_node_falls_back_does_not_change_where_it_goes(batch):
    def next_start(records):
        starts = (x for x in records if isinstance(x, r.AttemptStarted))
        return next((x.node, x.runtime, x.fallback, x.resumes) for x in starts)

    cuts = 0
    for seed in batch:
        whole = World.new(seed, limits=r.Limits(1, wait=True))
        whole.leg()
        for cut, record in enumerate(whole.records, 1):
            if not getattr(record, "falls_back", False):
                continue
            resumed = World(seed, whole.records[:cut], whole.limits, watch=check_before)
            check_after(resumed, resumed.leg())
            # A new leg lifts holds, to try again.
            if not fold(whole.records[:cut]).holds:
                cuts += 1
                assert next_start(resumed.records[cut:]) == next_start(whole.records[cut:]), seed
    assert cuts


@seeds(200)
def test_max_calls_always_holds(batch):
    for seed in batch:
        world = World.new(
            seed, limits=r.Limits(3, max_calls=seed % 5 + 1, wait=True), with_interruptions=False
        )
        world.leg()
        world.leg(retry_failed=True)
        calls = [x for x in world.records if isinstance(x, r.AttemptStarted) and x.kind == "agent"]
        assert len(calls) <= seed % 5 + 1
