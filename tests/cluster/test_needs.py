"""What a job asks of a worker. It takes no server."""

from plait.driver.needs import Needs
from plait.engine import records as r
from tests.engine.test_interruptions import world_of


def test_items_that_are_run_again_keep_their_needs():
    each = {"id": "each", "depends_on": ["list"], "for_each": [1], "runs_on": "gpu"}
    world = world_of([{"id": "list"}, each], lambda *_: None)
    world.leg()
    state = world.state
    world.commit(r.LegStarted(r.Limits(), restarted=["list", "each"], flags={"temporal": "x:1"}))
    needs = Needs(state)
    assert needs.of(state.nodes["list"]) == ("claude",)
    world.commit(r.FannedOut("each", [1]))
    assert needs.of(state.nodes["each/0"]) == ("claude", "label gpu")
