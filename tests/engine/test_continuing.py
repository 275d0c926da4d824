"""A node that goes on after a question or a reload is held to the same rules."""

from decimal import Decimal

import pytest

from plait.engine import records as r
from plait.money import Cost
from tests.engine.test_interruptions import world_of


def asking_once(node, **facts):
    def ending(_, node):
        return len(node.attempts) == 1 and {"question": "So?", "used_tools": True, **facts}

    world = world_of([{"id": "a", "may_ask": True} | node], ending, wait=True)
    world.leg()
    return world.state.nodes["a"]


def test_a_denial_before_a_question_counts():
    node = asking_once({"success_check": {"no_denials": True}}, denials=["Bash"])
    assert (node.verdict, node.cause, node.denials) == ("FAIL", "tool_denied", ["Bash"])


@pytest.mark.parametrize(("usd", "left"), [("0.75", ["0.25"]), ("1", []), ("1.25", [])])
def test_an_answer_starts_no_call_once_the_nodes_budget_is_spent(usd, left):
    node = asking_once({"budget_usd": 1}, cost=Cost(Decimal(usd)))
    assert [a.started.budget_usd for a in node.attempts[1:]] == list(map(Decimal, left))
    assert node.cause == ("" if left else "budget_exceeded")


def test_a_merge_does_not_pass_on_its_resolvers_word_after_a_reload():
    def ending(world, node):
        if node.id == "m" and len(node.attempts) == 1:
            return {"exit_code": 1, "conflicts": [r.Conflict("a", "tip", ["f"])]}
        return node.id == "m" and world.state.legs == 1 and {"problem": "logged_out"}

    merge = {"id": "m", "type": "merge", "depends_on": ["a"], "worktree": "m", "runtime": "claude"}
    world = world_of([{"id": "a", "worktree": "a"}, merge | {"on_conflict": "resolve"}], ending)
    assert world.leg() == "paused"
    edited = world_of([{"id": "a", "worktree": "a"}, merge], ending)
    assert world.leg(definition=edited.state.definition) == "passed"
    kinds = [attempt.started.kind for attempt in world.state.nodes["m"].attempts]
    assert kinds == ["merge", "agent", "agent", "merge"]


@pytest.mark.parametrize("edit", [{}, {"feedback": {"rerun": "a", "max": 1}}])
def test_an_objection_fails_once_a_reload_leaves_it_no_round(edit):
    def ending(_, node):
        return node.id == "b" and {"exit_code": 1}

    def stop_at_the_second_objection(state, record):
        state.is_stopping |= isinstance(record, r.FeedbackRaised) and state.nodes["b"].round == 1

    nodes = [{"id": "a"}, {"id": "b", "depends_on": ["a"]}]
    world = world_of([nodes[0], nodes[1] | {"feedback": {"rerun": "a", "max": 3}}], ending)
    world.watch = stop_at_the_second_objection
    world.leg()
    assert world.verdicts() == {"a": "PASS", "b": None}
    world.leg(definition=world_of([nodes[0], nodes[1] | edit], ending).state.definition)
    assert (world.verdicts(), world.state.calls) == ({"a": "PASS", "b": "FAIL"}, 4)
