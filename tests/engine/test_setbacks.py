"""Waiting is bounded. The world's clock jumps, so none of this takes time."""

import pytest

from plait.engine import records as r
from plait.engine.judging import BACKOFF, MAX_LOSSES
from plait.graph.load import parse_graph
from plait.graph.problems import Source
from tests.engine.world import World


def run_where_every_attempt(**ends):
    graph = parse_graph(Source("g", "nodes: [{id: a, prompt: p}]")).graph
    world = World.new(0, graph, r.Limits())
    world.finish = lambda node, _: r.WorkFinished(
        node.id, **{"end": "exited", "exit_code": 1} | ends
    )
    return world.leg(), world.state.nodes["a"], world.now - 1


@pytest.mark.parametrize(
    ("ends", "outcome", "cause"),
    [
        ({"problem": "overload"}, "failed", "nonzero_exit"),
        ({"end": "program_missing"}, "failed", "run_error"),
        ({"problem": "rate_limit"}, "paused", ""),
    ],
)
def test_backoff_is_bounded(ends, outcome, cause):
    ended, node, waited = run_where_every_attempt(**ends)
    assert (ended, node.cause, waited) == (outcome, cause, sum(BACKOFF))
    assert (len(node.attempts), node.retries) == (len(BACKOFF) + 1, 0)


def test_an_agent_that_always_dies_fails_in_the_end():
    ended, node, _ = run_where_every_attempt(end="lost")
    assert (ended, len(node.attempts)) == ("failed", MAX_LOSSES + 1)
