"""A run whose driver was killed may still have a job at work that is no node's."""

import pytest

from tests.support.sandbox import wait_until

NODE = (
    "nodes: [{id: a, worktree: w, prompt: p, prove: true, success_check: {verify: {command: %s}}}]"
)


@pytest.mark.parametrize(
    "graph", ["worktree_setup: %s\n" + NODE % "ls", NODE], ids=["lane", "proof"]
)
def test_prune_keeps_a_run_with_a_job_at_work(box, graph):
    box.init_git()
    box.give("slow", f"touch {box.root}/begun; until test -e {box.root}/go; do sleep .1; done")
    box.graph(graph % f"sh {box.root}/slow")
    driver = box.start("run g.yaml")
    wait_until((box.root / "begun").exists)
    driver.kill()
    driver.wait()
    folder = box.folder
    assert "still at work" in box.plait("runs prune --older-than 0s").stdout
    box.give("go")
    wait_until(lambda: box.plait("runs prune --older-than 0s") and not folder.exists())
