"""A node goes to its fallback when a service cannot answer, and for no other reason."""

from decimal import Decimal

import pytest

from plait.engine import records as r
from plait.money import Cost
from tests.engine.test_interruptions import world_of

CODEX = {"fallback": [{"runtime": "codex"}]}


def agents(world):
    starts = (x for x in world.records if isinstance(x, r.AttemptStarted))
    return [f"{x.node}:{x.model or x.runtime}" for x in starts]


def on_claude(facts):
    return lambda world, node: facts if node.attempts[-1].started.runtime == "claude" else None


@pytest.mark.parametrize(
    "problem", ["usage_limit", "outage", "overload", "rate_limit", "logged_out", "billing"]
)
def test_it_goes_on_at_once_and_spends_no_retry(problem):
    world = world_of([{"id": "a"} | CODEX], on_claude({"problem": problem, "used_tools": True}))
    assert (world.leg(), world.now, agents(world)) == ("passed", 1, ["a:claude", "a:codex"])
    node = world.state.nodes["a"]
    assert node.has_begun and not (node.retries or node.attempts[1].started.resumes)


@pytest.mark.parametrize(
    "facts", [{"mismatch": True}, {"problem": "error"}, {"end": "timeout"}, {"end": "lost"}]
)
def test_a_failure_of_the_work_stays_with_the_first_choice(facts):
    retry = {"max": 1, "on": ["result_mismatch", "nonzero_exit", "timeout"]}
    world = world_of([{"id": "a", "retry": retry} | CODEX], on_claude(facts))
    assert world.leg() == "failed" and set(agents(world)) == {"a:claude"}


def test_later_nodes_return_after_the_reset_without_waiting():
    def ending(world, node):
        if node.choice.runtime == "codex":
            world.now += 40
        return {"problem": "usage_limit", "resets_at": 60} if world.now == 1 else None

    world = world_of([{"id": name} | CODEX for name in "abc"], ending, concurrency=1)
    assert world.leg() == "passed"
    assert agents(world) == ["a:claude", "a:codex", "b:codex", "c:claude"]


def test_another_model_keeps_the_session_unless_the_limit_covers_it_too():
    node = {"id": "a", "model": "opus", "fallback": [{"model": "sonnet"}, {"runtime": "codex"}]}
    for limited, then in (("opus", "a:sonnet"), ("", "a:codex")):
        facts = {"problem": "usage_limit", "limited_model": limited, "used_tools": True}
        world = world_of([node], lambda _, n, facts=facts: len(n.attempts) == 1 and facts)
        assert (world.leg(), agents(world)) == ("passed", ["a:claude", then])
        assert bool(world.state.nodes["a"].current.started.resumes) == bool(limited)


@pytest.mark.parametrize("wait", [False, True])
def test_when_every_choice_is_down_the_run_pauses_however_slow_they_are(wait):
    def ending(world, node):
        world.now += 200
        return {"problem": "rate_limit"}

    world = world_of([{"id": "a"} | CODEX], ending, wait=wait)
    assert world.leg() == "paused" and set(world.state.holds) == {"claude", "codex"}
    assert len(agents(world)) < (60 if wait else 10)


def test_an_outage_costs_other_nodes_nothing():
    nodes = [{"id": "a"} | CODEX, {"id": "b", "depends_on": ["a"]}]
    world = world_of(nodes, lambda w, _: w.state.attempts_numbered == 1 and {"problem": "outage"})
    assert (world.leg(), agents(world)) == ("passed", ["a:claude", "a:codex", "b:claude"])


def test_a_fork_follows_its_parents_runtime():
    nodes = [{"id": "a"} | CODEX, {"id": "b", "depends_on": ["a"], "handoff": "session"} | CODEX]
    world = world_of(nodes, on_claude({"problem": "outage"}))
    assert (world.leg(), agents(world)) == ("passed", ["a:claude", "a:codex", "b:codex"])
    assert world.state.nodes["b"].current.started.forks


def test_a_session_and_its_budget_outlast_a_fallback_that_is_dry_too():
    endings = {
        1: {"resets_at": 60, "used_tools": True, "cost": Cost(Decimal(3))},
        2: {"resets_at": 600},
    }

    def ending(world, node):
        facts = endings.get(len(node.attempts))
        return facts and facts | {"problem": "usage_limit"}

    world = world_of([{"id": "a", "budget_usd": 5} | CODEX], ending, wait=True)
    assert (world.leg(), agents(world)) == ("passed", ["a:claude", "a:codex", "a:claude"])
    first, _, last = (attempt.started for attempt in world.state.nodes["a"].attempts)
    assert (last.resumes.id, last.budget_usd) == (first.session_id, 2) and 60 < world.now < 600


def test_a_denial_before_the_interruption_still_counts():
    facts = {"problem": "outage", "used_tools": True, "denials": ["Bash(make)"]}
    world = world_of([{"id": "a", "success_check": {"no_denials": True}} | CODEX], on_claude(facts))
    assert world.leg() == "failed"
    node = world.state.nodes["a"]
    assert (node.cause, node.denials) == ("tool_denied", ["Bash(make)"])


def test_an_answer_goes_to_the_fallback_that_asked():
    endings = {1: {"problem": "outage"}, 2: {"question": "QUESTION: Which?"}}
    world = world_of([{"id": "a"} | CODEX], lambda _, n: endings.get(len(n.attempts)), wait=True)
    assert (world.leg(), agents(world)) == ("passed", ["a:claude", "a:codex", "a:codex"])
    assert world.state.nodes["a"].current.started.resumes
