"""Every dollar is counted once, and the run's bounds hold."""

import json

import pytest


def test_every_attempt_stays_in_the_total(box):
    graph = """
        nodes:
          - {id: a, prompt: "[[a cost=0.1 exit=1,1,1,0]]", retry: {max: 1, on: [nonzero_exit]}}
    """
    assert "TOTAL COST: $0.2000" in box.run(graph, expect=1).stdout
    assert "TOTAL COST: $0.4000" in box.plait("resume last --retry-failed").stdout
    assert box.nodes("attempts") == {"a": 4}
    assert round(sum(event.get("cost_usd", 0) for event in box.events()), 9) == 0.4
    assert json.loads((box.folder / "state.json").read_text())["nodes"]["a"]["cost_usd"] == 0.4


def test_a_session_child_forks_and_pays_for_its_own_part(box):
    box.run("""
        nodes:
          - {id: a, prompt: "[[a cost=0.1]]"}
          - {id: b, depends_on: [a], handoff: session, prompt: "[[b cost=0.2]]"}
          - {id: c, depends_on: [a], handoff: session, prompt: "[[c cost=0.3]]"}
          - {id: d, depends_on: [b], handoff: session, prompt: "[[d cost=0.4]]"}
    """)
    assert box.nodes("cost_usd") == {"a": 0.1, "b": 0.2, "c": 0.3, "d": 0.4}
    assert all("--fork-session" in box.calls(tag)[0]["args"] for tag in "bcd")
    assert len({call["session"] for call in box.calls()}) == 4


@pytest.mark.parametrize(("version", "cost"), [("2.1.276", 0.3), ("2.1.277", 0.2)])
def test_an_older_claude_leaves_the_parents_cost_out_of_its_total(box, version, cost):
    box.give("init", {"type": "system", "subtype": "init", "claude_code_version": version})
    box.run("""
        nodes:
          - {id: a, prompt: "[[a cost=0.1]]"}
          - {id: b, depends_on: [a], handoff: session, prompt: "[[b cost=0.2 events=init]]"}
    """)
    assert box.nodes("cost_usd")["b"] == cost


def test_unknown_cost_is_never_shown_as_zero(box):
    done = box.run("nodes: [{id: a, prompt: '[[a mute=1]]'}]", expect=1)
    shown = box.show()
    assert (shown["cost_usd"], shown["cost_unknown"], shown["nodes"]["a"]["cost_usd"]) == (
        None,
        True,
        None,
    )
    for text in (done.stdout, box.plait("show last").stdout, box.plait("runs list").stdout):
        assert "unknown" in text and "0.0000" not in text


def test_the_ledger_has_a_row_for_each_round(box):
    done = box.run("""
        nodes:
          - {id: a, prompt: "[[a cost=0.1,0.2]] {{ feedback.b }}", budget_usd: 0.4}
          - id: b
            depends_on: [a]
            prompt: "[[b reply=no,yes]]"
            success_check: {exit_zero: true, result_matches: yes}
            feedback: {rerun: a, max: 1}
    """)
    rows = [" ".join(row.split()) for row in done.stdout.splitlines() if row[:2] in ("a ", "b ")]
    assert [row.split()[:2] for row in rows] == [
        ["a", "PASS"],
        ["a", "PASS"],
        ["b", "FAIL"],
        ["b", "PASS"],
    ]
    assert "0.1000 (25%) round 0" in rows[0] and "0.2000 (50%) round 1" in rows[1]


def test_a_budget_pauses_and_resume_raises_it(box):
    graph = """
        budget_usd: 0.2
        nodes:
          - {id: a, prompt: "[[a cost=0.1 exit=1,0]]", retry: {max: 1, on: [nonzero_exit]}}
          - {id: b, depends_on: [a], prompt: "[[b cost=0.1]]"}
    """
    done = box.run(graph, expect=2)
    assert box.tags() == ["a", "a"]
    box.plait("resume last", expect=2)
    assert box.tags() == ["a", "a"]
    box.sh(next(line for line in done.stdout.splitlines() if "--budget-usd" in line))
    assert (box.show()["status"], box.show()["cost_usd"]) == ("PASS", 0.3)


def test_an_agent_that_outgrows_its_share_goes_on_with_what_the_others_left(box):
    nodes = ", ".join(
        f"{{id: n{i}, prompt: '[[n{i} cost={c}]]'}}" for i, c in enumerate(["0.35,0.4", 0.1, 0.1])
    )
    box.run(f"nodes: [{nodes}]", "--budget-usd 1")
    assert [call["resumes"] for call in box.calls("n0")] == [None, "n0"]
    assert box.show()["cost_usd"] == 0.95


@pytest.mark.parametrize("evidence", ["defaults: {budget_usd: 0.25}", ""])
def test_fewer_agents_start_when_those_at_work_will_use_up_the_budget(box, evidence):
    graph = f"""
        {evidence}
        concurrency: 10
        nodes:
          - {{id: first, prompt: "[[first cost={0 if evidence else 0.25}]]"}}
          - {{id: each, depends_on: [first], for_each: {list(range(10))}, prompt: "[[n cost=0.25]]"}}
    """
    box.run(graph, "--budget-usd 1", expect=2)
    assert box.show()["cost_usd"] == 1


def test_limits_reach_a_running_leg(box):
    box.graph("nodes: [{id: g, type: gate}, {id: each, for_each: [1, 2, 3], prompt: '[[n]]'}]")
    driver = box.start("run g.yaml --wait --max-calls 1")
    while "--max-calls 2" not in driver.stderr.readline():
        pass
    box.plait("resume last --max-calls 2 --approve g")
    box.finish(driver, expect=2)
    assert len(box.calls()) == 2


def test_flags_survive_a_death_before_the_first_leg(box):
    box.run("nodes: [{id: each, for_each: [1, 2], prompt: '[[n]]'}]", "--max-calls 1", expect=2)
    journal = box.folder / "journal.jsonl"
    journal.write_bytes(journal.read_bytes().splitlines(keepends=True)[0])
    box.plait("resume last", expect=2)


def test_a_call_that_a_limit_refused_is_not_counted(box):
    box.run("nodes: [{id: a, prompt: '[[a limit=1,0]]'}]", "--max-calls 1", expect=2)
    box.plait("resume last")


def test_an_agent_that_the_runs_budget_stopped_continues_its_session(box):
    box.run("nodes: [{id: a, prompt: '[[a cost=0.3,0.05]]'}]", "--budget-usd 0.2", expect=2)
    box.plait("resume last --budget-usd 1")
    assert box.calls()[1]["resumes"] == "a"
    assert box.show()["cost_usd"] == 0.35


def test_max_calls_bounds_a_run_across_resumes(box):
    graph = "max_calls: 2\nnodes: [{id: a, prompt: '[[a exit=1,1,1,0]]', retry: {max: 5, on: [nonzero_exit]}}]"
    box.run(graph, expect=2)
    box.plait("resume last --max-calls 3", expect=2)
    box.plait("resume last", expect=2)
    assert len(box.calls()) == 3


def test_an_api_key_reaches_agents_only_when_asked_for(box):
    box.env["ANTHROPIC_API_KEY"] = "made-up"
    graph = "nodes: [{id: a, prompt: '[[a]]'}, {id: b, prompt: '[[b]]'}]"
    assert box.run(graph).stderr.count("ANTHROPIC_API_KEY removed") == 1
    assert "removed" not in box.run(graph, "--use-api-key").stderr
    box.settings("use_api_key = true")
    box.run(graph)
    assert [bool(call["keys"]) for call in box.calls()] == [False] * 2 + [True] * 4
    assert not any(
        b"made-up" in path.read_bytes() for path in box.home.rglob("*") if path.is_file()
    )


def test_a_run_says_once_that_the_cli_bills_a_key(box):
    box.give("events", {"type": "system", "subtype": "init", "apiKeySource": "apiKeyHelper"})
    done = box.run(
        "nodes: [{id: a, prompt: '[[a events=events]]'}, {id: b, prompt: '[[b events=events]]'}]"
    )
    assert done.stderr.count("bills an API key (apiKeyHelper)") == 1
