"""What `lint` says of checks, and of the keys that ask for proof."""

import json

import pytest

from plait.graph.load import load_graph

AGENT = {"id": "a", "prompt": "Do it.", "allowed_tools": []}


def load(tmp_path, *nodes, **top):
    (tmp_path / "g.yaml").write_text(json.dumps({**top, "nodes": nodes}))
    return load_graph(str(tmp_path / "g.yaml"))


def said(tmp_path, *nodes):
    return " ".join(problem.message for problem in load(tmp_path, *nodes).report.problems)


def verified(command):
    return AGENT | {"success_check": {"verify": {"command": command}}}


@pytest.mark.parametrize(
    "command",
    [
        "pytest 2>&1 | tail -20",
        "pytest || true",
        "cd app && npm test | tee log",
        "make test; exit 0",
        "pytest || echo 'it failed'  # Never mind.",
    ],
)
def test_a_check_that_cannot_fail(tmp_path, command):
    assert "cannot fail" in said(tmp_path, verified(command))
    assert "cannot fail" in said(tmp_path, {"id": "t", "run": command})


@pytest.mark.parametrize(
    "command",
    [
        "set -o pipefail; pytest | tail",
        "pytest | grep passed",
        "rm -f log || true; pytest",
        "pytest -k 'a | tail'",
        "pytest || { echo failed; exit 1; }",
        "pytest && cat log | tail",
    ],
)
def test_a_check_that_can(tmp_path, command):
    assert not said(tmp_path, verified(command))


def test_a_command_that_is_no_check_may_always_pass(tmp_path):
    assert not said(tmp_path, {"id": "log", "run": "git log | head"})


def test_a_check_outside_the_lane_that_it_should_judge(tmp_path):
    work, check = AGENT | {"worktree": "w"}, {"id": "t", "depends_on": ["a"], "run": "pytest"}
    assert "cannot see the work in lane 'w'" in said(tmp_path, work, check)
    assert not said(tmp_path, work, check | {"worktree": "w"})
    assert not said(tmp_path, work, check | {"cwd": "{{ lanes.w.path }}"})


@pytest.mark.parametrize(
    "node, words",
    [
        (AGENT | {"prove": True}, "needs a check"),
        (verified("x") | {"prove": "stict"}, "true, false or strict"),
        (AGENT | {"protect": ["../tests"]}, "matches no path"),
        (AGENT | {"success_check": {"prove": True}}, "wrong place"),
        (verified("x") | {"hidden_tests": {"from": "h", "to": "../x"}}, "leads out"),
        ({"id": "p", "run": "git push", "prove": True}, "several times"),
    ],
)
def test_keys_that_would_not_do_what_they_seem_to(tmp_path, node, words):
    assert words in said(tmp_path, node)


def test_defaults_reach_only_what_can_be_proved(tmp_path):
    commands = {"test": "pytest tests/deploy.py", "push": "git push", "pr": "gh pr create"}
    nodes = [AGENT, *({"id": name, "run": command} for name, command in commands.items())]
    graph = load(tmp_path, *nodes, defaults={"prove": "strict", "protect": ["tests/"]}).graph
    assert [node.id for node in graph.nodes if node.is_proved] == ["test"]
    assert [node.id for node in graph.nodes if node.proving.protect] == ["a"]
