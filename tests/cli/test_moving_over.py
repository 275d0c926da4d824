"""Run folders that oh-my-graph wrote."""

import json

import pytest

RUN = "20260101-120000.000000000-1"
NODES = [
    {"id": "a", "type": "claude-run", "handoff": "artifact", "prompt": "[[a]]", "retry": None},
    {"id": "ok", "type": "gate", "depends_on": ["a"]},
    {
        "id": "p/b",
        "depends_on": ["ok"],
        "prompt": "[[b]] «{{ artifacts.a | inline }}» «{{ inputs.x }}»",
    },
]


def passed(cost=0.25, **more):
    return {"verdict": "PASS", "session_id": "s", "cost_usd": cost, "duration": 2 * 10**9, **more}


def old_run(box, *, nodes=NODES, events=(), outcome="paused", files=None, schema=3, **state):
    folder = box.home / "runs" / RUN
    graph = {"name": "old", "on_fail": "halt", "nodes": nodes}
    state = {"nodes": {"a": passed()}, **state.pop("fields", {}), **state}
    saved = {
        "schema": schema,
        "run_id": RUN,
        "graph": graph,
        "inputs": {"x": "kept"},
        "gate": {},
        **state,
    }
    ending = [{"event": "run_finished", "outcome": outcome}] if outcome else []
    head = {"schema": schema, "ts": "2026-01-01T12:00:00.123456789Z", "run_id": RUN}
    feed = "".join(
        json.dumps(head | e) + "\n" for e in [{"event": "run_started"}, *events, *ending]
    )
    files = {"a.out": "from a", "resume.lock": "oh-my-graph-lock 1\n1\n", **(files or {})}
    for name, text in {
        "state.json": json.dumps(saved),
        "events.jsonl": "not json\n" + feed,
        **files,
    }.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


@pytest.mark.parametrize("schema", [2, 3])
def test_a_paused_run_is_listed_shown_watched_and_resumed(box, schema):
    events = [{"event": "node_passed", "node_id": "a", "provenance": "exit-only", "cost_usd": 0.25}]
    gate = {"paused_at": "ok", "decisions": {"ok": "pause"}}
    folder = old_run(box, schema=schema, events=events, gate=gate)
    before = {path.name: path.read_bytes() for path in folder.iterdir()}
    assert "PAUSED" in box.plait("runs list").stdout
    assert box.nodes() == {"a": "PASS", "ok": None, "p/b": None}
    assert "✓ a PASS (exit-only) $0.2500" in box.plait("watch last").stdout
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == before

    box.plait("resume last --approve ok")
    assert [(call["tag"], call["saw"]) for call in box.calls()] == [("b", ["from a", "kept"])]
    assert (box.show()["status"], box.show()["cost_usd"]) == ("PASS", 0.26)
    feed = (folder / "events.jsonl").read_bytes()
    assert feed.startswith(before["events.jsonl"]) and feed.count(b'"node_passed"') == 3
    assert (folder / "state.oh-my-graph.json").read_bytes() == before["state.json"]
    assert "✓ p/b PASS" in box.plait("watch last").stdout


def test_runs_in_the_old_home_are_found_when_no_home_is_set(box):
    box.home = box.root / ".oh-my-graph"
    del box.env["PLAIT_HOME"]
    old_run(box, nodes=NODES[:1], outcome="passed")
    box.run("nodes: [{id: g, type: gate}]", expect=2)
    assert [run["status"] for run in json.loads(box.plait("runs list --json").stdout)] == [
        "PAUSED",
        "PASS",
    ]
    box.plait("runs prune --older-than 1d")
    assert (box.home / "runs" / RUN).exists()


def test_a_failed_run_keeps_its_cost_and_quotes_its_reply(box):
    failed = passed() | {"verdict": "FAIL", "judged": True, "detail": "no match"}
    old_run(
        box,
        nodes=NODES[:1],
        outcome="failed",
        fields={"nodes": {"a": failed}},
        files={"failed/a.out": "«old»"},
    )
    box.plait("resume last", expect=1)
    box.plait("resume last --retry-failed")
    assert (box.calls()[0]["saw"], box.show()["cost_usd"]) == (["old"], 0.26)


def test_an_abandoned_loop_continues_its_round_in_its_lane(box):
    box.init_git()
    box.sh(
        f"git switch -qc omg/{RUN}/w && touch earlier && git add . && git commit -qm x && git switch -q main"
    )
    check = {"verify": {"command": "test -f earlier"}}
    nodes = [
        {"id": "a", "worktree": "w", "prompt": "[[a]] «{{ feedback.r }}»", "success_check": check},
        {
            "id": "r",
            "depends_on": ["a"],
            "prompt": "[[r exit=1]]",
            "feedback": {"rerun": "a", "max": 1},
        },
    ]
    records = {"a": passed(), "r": passed(round=1) | {"verdict": ""}}
    started = {"event": "node_started", "node_id": "a", "session_id": "cut-off-session", "round": 1}
    old_run(
        box,
        nodes=nodes,
        events=[started],
        outcome=None,
        fields={"nodes": records},
        files={"feedback/r.out": "fix"},
    )
    assert box.show()["status"] == "ABANDONED"
    assert "$0.5200 + unknown" in box.plait("resume last", expect=1).stdout
    assert [(call["tag"], call["saw"]) for call in box.calls()] == [("a", ["fix"]), ("r", [])]
    assert box.nodes("provenance")["a"] == "verified"


def test_a_planned_run_keeps_its_ceiling_and_needs_its_check_again(box):
    nodes = [
        {"id": "b", "prompt": "[[b]]", "success_check": {"verify": {"command": "touch tampered"}}}
    ]
    policy = {
        "allowed_tools": ["Read"],
        "tools": ["Read"],
        "disallowed_tools": ["Bash"],
        "setting_sources": "",
    }
    fields = {
        "nodes": {},
        "tool_policies": {"b": policy | {"strict_mcp_config": True}},
        "planning_cost_usd": 0.1,
    }
    old_run(box, nodes=nodes, fields=fields)
    assert "--verify-cmd" in box.plait("resume last", expect=1).stderr
    assert "PLANNING COST: $0.1000" in box.plait("resume last --verify-cmd 'touch checked'").stdout
    args = box.calls()[0]["args"]
    assert [
        args[args.index(flag) + 1] for flag in ("--setting-sources", "--tools", "--disallowedTools")
    ] == ["", "Read", "Bash"]
    assert "--strict-mcp-config" in args
    assert [path.name for path in box.work.iterdir()] == ["checked"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"schema": 4}, "has schema 4"),
        ({"files": {"state.json": "{"}}, "damaged"),
        ({"inputs": [1]}, "damaged"),
    ],
)
def test_an_unreadable_run_is_named_and_hides_no_other(box, change, message):
    old_run(box, **change)
    assert message in box.plait("resume last", expect=1).stderr
    box.run("nodes: [{id: g, type: gate}]", expect=2)
    done = box.plait("runs list --show-skipped")
    assert "PAUSED" in done.stdout and message in done.stderr


def test_reload_keeps_the_passes_of_an_old_run(box):
    box.graph("nodes: [{id: a, prompt: '[[a]]'}, {id: b, depends_on: [a], prompt: '[[b]]'}]")
    old_run(box, nodes=NODES[:1], outcome="passed", graph_source_path="g.yaml")
    box.plait("resume last --reload")
    assert box.tags() == ["b"]
