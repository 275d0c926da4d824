"""Waiting is bounded. The world's clock jumps, so none of this takes time."""

import json
from decimal import Decimal

import pytest

from plait.engine import records as r
from plait.engine.interruptions import BACKOFF, MAX_LOSSES, MAX_QUICK_TRIES, PATIENCE
from plait.graph.load import parse_graph
from plait.graph.problems import Source
from plait.money import Cost
from tests.engine.world import World

HOUR = 3600


def world_of(nodes, ending, **limits):
    """`ending` gives the facts of a node's attempt, or nothing if it goes well."""
    graph = parse_graph(Source("g", json.dumps({"nodes": [{"prompt": "p"} | n for n in nodes]})))
    world = World.new(0, graph.graph, r.Limits(**limits))

    def finish(node, _):
        facts = ending(world, node) or {}
        usual = {"end": "exited", "exit_code": int("problem" in facts), "ended": world.now}
        return r.WorkFinished(node.id, session=r.Session(node.session_id), **usual | facts)

    world.finish = finish
    return world


def always(facts, **limits):
    world = world_of([{"id": "a"}], lambda *_: facts, **limits)
    return world.leg(), world


@pytest.mark.parametrize(
    ("facts", "reason"),
    [
        ({"problem": "overload"}, "outage"),
        ({"problem": "outage"}, "outage"),
        ({"problem": "rate_limit"}, "rate_limit"),
        ({"end": "program_missing"}, "program_missing"),
    ],
)
def test_a_few_quick_tries_end_in_a_pause(facts, reason):
    outcome, world = always(facts)
    node = world.state.nodes["a"]
    assert (outcome, world.state.holds["claude"].reason) == ("paused", reason)
    assert sum(BACKOFF) < world.now - 1 < 1.5 * sum(BACKOFF)
    assert (len(node.attempts), node.retries, world.state.calls) == (len(BACKOFF) + 1, 0, 0)


@pytest.mark.parametrize("reason", PATIENCE)
def test_waiting_without_a_reset_time_ends_in_a_pause_that_says_so(reason):
    outcome, world = always({"problem": reason, "message": "No."}, wait=True)
    hold = world.state.holds["claude"]
    assert (outcome, hold.reason, hold.until) == ("paused", reason, None)
    assert PATIENCE[reason] < world.now < PATIENCE[reason] + 600
    assert hold.message.startswith("No (still so after ")
    assert len(world.state.nodes["a"].attempts) < 10 + PATIENCE[reason] / 300
    world.leg()
    assert world.now > 2 * PATIENCE[reason]


def test_an_outage_of_hours_is_waited_out_in_one_session():
    def ending(world, node):
        return world.now < 5 * HOUR and {"problem": "outage", "used_tools": world.now == 1}

    world = world_of([{"id": "a"}], ending, wait=True, max_calls=2)
    assert world.leg() == "passed" and world.now < 5 * HOUR + 450
    assert len({attempt.session_id for attempt in world.state.nodes["a"].attempts}) == 1


def test_agents_that_fail_together_do_not_return_together():
    nodes = [{"id": f"n{number}"} for number in range(4)]
    world = world_of(nodes, lambda world, _: world.now == 1 and {"problem": "outage"})
    world.leg()
    assert len({x.not_before for x in world.records if isinstance(x, r.Interrupted)}) == 4


def test_an_agent_that_gets_on_between_outages_has_more_tries_but_not_endless_ones():
    outcome, world = always({"problem": "outage", "used_tools": True})
    assert (outcome, len(world.state.nodes["a"].attempts)) == ("paused", MAX_QUICK_TRIES + 1)


@pytest.mark.parametrize("problem", ["billing", "logged_out"])
def test_what_only_a_person_can_mend_is_not_waited_for(problem):
    outcome, world = always({"problem": problem}, wait=True)
    assert (outcome, world.now, world.state.holds["claude"].reason) == ("paused", 1, problem)


def test_a_limit_on_one_model_holds_only_those_that_turn_out_to_use_it():
    models = ["opus", "claude-opus-5", "", "", "sonnet", "haiku"]
    nodes = [
        {"id": f"n{i}"} | ({"model": model} if model else {}) for i, model in enumerate(models)
    ]

    def ending(world, node):
        limit = {"problem": "usage_limit", "limited_model": "opus", "resets_at": HOUR}
        return world.now < HOUR and node.node.model not in ("sonnet", "haiku") and limit

    world = world_of(nodes, ending, concurrency=1)
    assert world.leg() == "paused"
    assert list(world.verdicts().values()) == [None] * 4 + ["PASS"] * 2
    assert [len(node.attempts) for node in world.state.in_order()] == [1, 0, 1, 0, 1, 1]
    world.limits = r.Limits(wait=True)
    assert world.leg() == "passed"


@pytest.mark.parametrize(
    ("resets_at", "limits", "outcome", "ends"),
    [
        (HOUR, {}, "paused", 1),
        (HOUR, {"wait": True}, "passed", HOUR + 0.5),
        (None, {"wait": True}, "paused", 1),
        (HOUR, {"allows_extra_usage": True}, "passed", 1),
    ],
)
def test_extra_usage_holds_like_a_limit_unless_it_is_allowed(resets_at, limits, outcome, ends):
    def ending(world, _):
        return world.now < HOUR and {"is_extra_usage": True, "resets_at": resets_at}

    world = world_of([{"id": "a"}, {"id": "b", "depends_on": ["a"]}], ending, **limits)
    assert (world.leg(), world.now, world.verdicts()["a"]) == (outcome, ends, "PASS")


@pytest.mark.parametrize(
    ("nodes", "shares"),
    [
        ([{"id": "a"}, {"id": "b", "depends_on": ["a"]}], ["1", "0.9"]),
        ([{"id": "a"}, {"id": "b"}], ["0.5", "0.5"]),
        ([{"id": "a", "budget_usd": 0.2}, {"id": "b"}, {"id": "c"}], ["0.2", "0.4", "0.4"]),
    ],
)
def test_a_budget_is_shared_among_those_that_can_work_at_once(nodes, shares):
    world = world_of(nodes, lambda *_: {"cost": Cost(Decimal("0.1"))}, budget_usd=Decimal(1))
    world.leg()
    assert [str(x.budget_usd) for x in world.records if isinstance(x, r.AttemptStarted)] == shares


def test_an_agent_that_always_dies_fails_in_the_end():
    outcome, world = always({"end": "lost"})
    assert (outcome, len(world.state.nodes["a"].attempts)) == ("failed", MAX_LOSSES + 1)


@pytest.mark.parametrize("wait", [False, True])
def test_an_agent_that_works_until_its_timeout_again_and_again_has_timed_out(wait):
    outcome, world = always(
        {"problem": "outage", "used_tools": True, "is_overdue": True}, wait=wait
    )
    node = world.state.nodes["a"]
    assert (outcome, node.cause, len(node.attempts)) == ("failed", "timeout", 3)


def test_timeouts_in_which_no_work_was_done_are_waited_out():
    def ending(world, _):
        return world.now < HOUR and {"problem": "outage", "is_overdue": True}

    assert world_of([{"id": "a"}], ending, wait=True).leg() == "passed"
