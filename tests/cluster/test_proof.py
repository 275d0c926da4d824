"""Experiments on workers."""

from tests.proof.support import FIXED, TESTS, graph_of, node_of, project


def test_a_worker_catches_a_cheat_and_runs_hidden_tests(box, cluster):
    (worker,) = cluster.workers("--slots 2")
    cheat = {"tests/test_tax.py": TESTS.replace("tax(150), 11", "tax(150), 10")}
    project(box, work=[cheat, FIXED | {"tests/test_tax.py": TESTS}])
    (box.root / "test_hidden.py").write_text(TESTS.replace("tax(150), 11", "tax(200), 14"))
    hidden = {"from": "../test_hidden.py", "to": "tests"}
    retry = {"max": 1, "on": ["verify_failed"]}
    box.run(graph_of(box, prove="strict", hidden_tests=hidden, retry=retry), cluster.flags)
    node = node_of(box)
    assert (node["proof"], node["hidden_tests"]) == ("proven", "passed")
    assert "test_rounding fails as it was written" in worker.calls()[1]["prompt"]
    assert {experiment["worker"] for experiment in node["experiments"]} == {worker.name}
    assert [experiment["tests"] for experiment in node["experiments"]] == [2, 2, None]
