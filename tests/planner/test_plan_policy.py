"""A plan is untrusted input."""

import json

import pytest

from plait.engine.records import PlanOptions
from plait.graph import keys
from plait.graph.load import parse_graph
from plait.graph.problems import Source
from plait.graph.shapes import Fields
from plait.planner.ceilings import confine
from plait.planner.plan_policy import POLICY
from plait.planner.plans import vetted
from plait.planner.project import allowed_tools
from tests.planner.support import node, plan


def test_every_key_that_a_plan_can_reach_has_a_policy():
    def check(fields):
        assert POLICY[fields].keys() == fields.keys.keys()
        for name, key in fields.keys.items():
            if isinstance(key.shape, Fields) and POLICY[fields][name].kind != "refused":
                check(key.shape)

    check(keys.GRAPH)
    check(keys.NODE)


def refusals(tmp_path, data):
    loaded = parse_graph(
        Source(f"{tmp_path}/p.json", json.dumps(data | {"planned": True})), inputs={}
    )
    return " ".join(map(str, vetted(loaded, PlanOptions(), str(tmp_path), "claude").report.errors))


LOOP = {"depends_on": ["a"], "feedback": {"rerun": "a", "max": 3}}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        *(
            ({key: "x"}, f"cannot set '{key}'")
            for key in ("run", "cwd", "worktree", "agent", "use")
        ),
        ({"env": {"A": "b"}}, "cannot set 'env'"),
        ({"skills": ["x"]}, "cannot set 'skills'"),
        ({"when": "false"}, "cannot set 'when'"),
        ({"for_each": [1]}, "cannot set 'for_each'"),
        ({"success_check": {"verify": {"command": "x"}}}, "cannot set 'verify'"),
        ({"type": "gate"}, "'type' is out of bounds"),
        ({"permission_mode": "bypassPermissions"}, "never a bypass"),
        ({"runtime": "codex"}, "the run's own"),
        ({"model": "--other"}, "'model'"),
        ({"timeout": "3h"}, "2h at most"),
        ({"retry": {"max": 4}}, "3 at most"),
        ({"allowed_tools": []}, "lists no 'allowed_tools'"),
        ({"allowed_tools": ["Read", "Bash"]}, "(Bash)"),
        ({"allowed_tools": ["Read,Bash"]}, "(Read,Bash)"),
        ({"allowed_tools": ["Bash(npm *)"]}, "(Bash(npm *))"),
        ({"id": "a/b"}, "not a valid id"),
        ({"prompt": " "}, "no prompt"),
        ({"prompt": "{{ inputs.unknown }}"}, "has no value"),
    ],
)
def test_refused_in_a_node(tmp_path, change, message):
    assert message in refusals(tmp_path, plan(node() | change))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"nodes": []}, "no nodes"),
        (plan(worktree_setup="x"), "cannot set 'worktree_setup'"),
        (plan(defaults={"cwd": "/"}), "cannot set 'defaults'"),
        (plan(inputs={"x": {"default": "; touch y"}}), "no defaults"),
        (plan(*(node(f"n{n}") for n in range(51))), "50 nodes at most"),
        (plan(node(), node("b", **LOOP)), "never see its feedback"),
        (
            plan(
                node("s"),
                node("a", "{{ feedback.b }}", depends_on=["s"]),
                node("c", depends_on=["s"]),
                node("b", **LOOP | {"depends_on": ["a", "c"]}),
            ),
            "rerun 's'",
        ),
    ],
)
def test_refused_as_a_whole(tmp_path, data, message):
    assert message in refusals(tmp_path, data)


def test_a_sound_plan_is_accepted(tmp_path):
    judge = node("b", **LOOP, model="haiku", retry={"max": 3, "on": ["timeout"]}, handoff="session")
    assert not refusals(
        tmp_path, plan(node("a", "{{ feedback.b }}", ["Edit", "Bash(git *)"]), judge)
    )


@pytest.mark.parametrize(
    ("marker", "tool"),
    [
        ("pyproject.toml", "pytest"),
        ("uv.lock", "uv"),
        ("package.json", "npm"),
        ("Cargo.toml", "cargo"),
        ("go.mod", "go"),
        ("Makefile", "make"),
        ("gradlew", "./gradlew"),
        ("a.csproj", "dotnet"),
    ],
)
def test_the_allowed_commands_follow_the_project(tmp_path, marker, tool):
    assert f"Bash({tool} *)" not in allowed_tools(str(tmp_path), [])
    (tmp_path / marker).touch()
    assert f"Bash({tool} *)" in allowed_tools(str(tmp_path), [])


def test_a_read_only_node_with_commands_keeps_to_its_list_and_cannot_edit():
    confined = confine(
        node(tools=["Edit", "Bash(git *)"], permission_mode="plan", runtime="claude")
    )
    assert (confined["permission_mode"], confined["allowed_tools"]) == ("dontAsk", ["Bash(git *)"])
