"""How the real `claude` meets outages, limits and budgets, and ends a turn badly."""

import time
from dataclasses import replace

import pytest

from tests.real.test_claude import PRICE, bash
from tests.real.test_codex import shell
from tests.support.mock_api import Reply, claude_limit_headers, claude_usage_limit

AGENT = "nodes: [{id: a, prompt: Go, allowed_tools: [Bash]}]"


def in_an_hour():
    return int(time.time()) + 3600


def test_a_dropped_connection_and_a_proxys_page_continue_the_session(box, api):
    pages = [Reply(page="<html>Sign in to this network</html>")] * 2  # The CLI asks twice.
    api.script += [bash("echo x >> steps"), Reply(drop="at once"), *pages, Reply("finished")]
    box.run(AGENT)
    assert "echo x >> steps" in api.bodies()[-1] and box.nodes("attempts") == {"a": 3}
    assert (box.artifact("a"), box.show()["cost_usd"]) == ("finished", 2 * PRICE)


def test_time_that_runs_out_in_the_clis_own_retries_is_no_timeout(box, api):
    box.env["CLAUDE_CODE_MAX_RETRIES"] = "10"
    api.script += [Reply("down", status=500, repeat=True)]
    box.graph("nodes: [{id: a, prompt: Go, timeout: 8s}]")
    driver = box.start("run g.yaml")
    assert any("trying again" in line for line in driver.stderr)
    api.script.clear()
    box.finish(driver)
    assert '"is_overdue":true' in (box.folder / "journal.jsonl").read_text()


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (Reply("Your credit balance is too low", status=400), "Credit balance is too low"),
        (Reply("You have reached your specified API usage limits.", status=400), "usage limits"),
        (Reply("No quota", status=429, error={"type": "insufficient_quota"}), "No quota"),
    ],
)
def test_a_lack_of_funds_pauses_at_once_with_the_true_reason(box, api, reply, reason):
    api.script += [reply] * 20
    done = box.run(AGENT, "--wait", expect=2)
    assert reason in done.stdout and "temporarily" not in done.stdout
    assert box.nodes("attempts") == {"a": 1}


def test_at_its_limit_a_node_is_finished_by_its_fallback_in_the_same_lane(box, api):
    box.init_git()
    api.script += [
        bash("echo begun > steps"),
        replace(claude_usage_limit(in_an_hour()), when="cache_control"),  # Only claude sends that.
        replace(shell("echo finished >> steps"), when="was begun"),
    ]
    done = box.run("""
        defaults: {worktree: w, fallback: [{runtime: codex}], allowed_tools: [Bash]}
        nodes:
          - {id: a, prompt: Go, success_check: {verify: {command: 'test "$(xargs < steps)" = "begun finished"'}}}
          - {id: b, prompt: Next, depends_on: [a]}
        """)
    assert "by claude (usage_limit), then codex" in done.stdout
    assert "↪ b falls back on codex" in done.stderr
    history = box.nodes("history")
    assert [attempt["runtime"] for attempt in history["a"]] == ["claude", "codex"]
    assert box.nodes("runtime") == {"a": "codex", "b": "codex"} and len(history["b"]) == 1


def test_a_limit_on_one_model_leaves_the_others_free(box, api):
    limit = claude_limit_headers("rejected", in_an_hour(), window="seven_day_opus")
    api.script += [Reply(status=429, headers=limit)]
    graph = """
        concurrency: 1
        nodes:
          - {id: a, prompt: Go, model: opus}
          - {id: b, prompt: Go, model: opus}
          - {id: c, prompt: Go}
    """
    box.run(graph, expect=2)
    assert (box.nodes(), len(api.bodies())) == ({"a": None, "b": None, "c": "PASS"}, 2)


def test_agents_in_parallel_pass_the_budget_by_one_reply_each_at_most(box, api):
    api.script += [Reply(tool="Bash", input={"command": "true"}, repeat=True)]
    graph = (
        "concurrency: 3\nnodes: [{id: a, for_each: [1, 2, 3], prompt: Go, allowed_tools: [Bash]}]"
    )
    box.run(graph, "--budget-usd 0.02", expect=2)
    assert 0.02 <= len(api.bodies()) * PRICE <= 0.02 + 3 * PRICE
    assert box.show()["cost_usd"] == pytest.approx(len(api.bodies()) * PRICE)


@pytest.mark.parametrize(
    ("reply", "schema", "answer"),
    [
        (Reply("finished"), "null", "finished"),
        (Reply(tool="StructuredOutput", input={"n": 1}), "{type: object}", '{"n": 1}'),
    ],
)
def test_an_answer_that_passes_the_budget_is_not_paid_for_again(box, api, reply, schema, answer):
    api.script += [reply]
    box.run(f"nodes: [{{id: a, prompt: Go, output_schema: {schema}}}]", "--budget-usd 0.001")
    assert (box.artifact("a"), len(api.bodies())) == (answer, 1)


@pytest.mark.parametrize(
    "last", [Reply(is_empty=True, repeat=True), Reply("Next I will", stop_reason="pause_turn")]
)
def test_a_turn_without_a_final_answer_fails(box, api, last):
    api.script += [bash("true"), last]
    assert "without a final answer" in box.run(AGENT, expect=1).stdout
    assert box.nodes("cause") == {"a": "output_error"}


def test_a_reply_that_was_continued_is_whole(box, api):
    cut = [Reply(text, stop_reason="max_tokens") for text in ("Let me look.", "one tw", "o thr")]
    api.script += [cut[0], bash("true"), *cut[1:], Reply("ee")]
    box.run(AGENT)
    assert box.artifact("a") == "one two three"


def test_a_server_left_in_the_background_does_not_fail_finished_work(box, api):
    api.script += [bash("sleep 1000", run_in_background=True), Reply("It is up.")]
    box.run(
        "nodes: [{id: a, prompt: Go, allowed_tools: [Bash], success_check: {verify: {command: 'true'}}}]"
    )
    assert (box.artifact("a"), box.nodes("provenance")) == ("It is up.", {"a": "verified"})
    assert "sleep 1000" in box.nodes("detail")["a"] and not box.processes()
    assert (box.show()["cost_usd"], box.show()["cost_unknown"]) == (2 * PRICE, False)


def test_a_nodes_effort_beats_the_environments_and_the_settings(box, api):
    box.env["CLAUDE_CODE_EFFORT_LEVEL"] = "max"
    (box.root / ".claude").mkdir()
    box.give(".claude/settings.json", {"env": {"CLAUDE_CODE_EFFORT_LEVEL": "high"}})
    box.run("nodes: [{id: a, prompt: Go, effort: low}]")
    assert api.requests[-1]["body"]["output_config"]["effort"] == "low"


def test_paid_extra_usage_stops_an_agent_until_it_is_allowed(box, api):
    extra = claude_limit_headers("rejected", in_an_hour(), overage_status="allowed")
    api.script += [replace(bash("sleep 60"), headers=extra), Reply("finished", headers=extra)]
    done = box.run(AGENT, expect=2)
    box.plait("resume last", expect=2)
    assert "charged as extra usage" in done.stdout and len(api.bodies()) == 1
    done = box.plait("resume last --allow-extra-usage")
    assert done.stderr.count("is charging extra usage") == 1 and "sleep 60" in api.bodies()[-1]
    assert (box.artifact("a"), box.show()["cost_usd"]) == ("finished", 2 * PRICE)
