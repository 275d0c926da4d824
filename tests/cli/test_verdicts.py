"""No false PASS, and an exit code that always agrees with the status."""

import pytest

CHECKED = """
nodes:
  - id: a
    prompt: "[[a reply=PASS result=result %s]]"
    success_check: {result_matches: PASS, verify: {command: "true"}}
"""


@pytest.mark.parametrize(
    ("directive", "result", "cause"),
    [
        ("", {"is_error": True}, "nonzero_exit"),
        ("", {"is_error": True, "api_error_status": 403}, "nonzero_exit"),
        ("", {"subtype": "error_max_turns"}, "nonzero_exit"),
        ("exit=4", {"is_error": False}, "nonzero_exit"),
        ("", {"num_turns": 0}, "output_error"),
        ("mute=1", {}, "output_error"),
    ],
)
def test_an_agent_that_failed_fails_whatever_its_checks_say(box, directive, result, cause):
    box.give("result", result)
    box.run(CHECKED % directive, expect=1)
    assert box.nodes("cause") == {"a": cause}
    assert not (box.folder / "a.out").exists()


def test_result_matches_alone_leaves_the_exit_code_unchecked(box):
    box.give("result", {"is_error": False})
    box.run(
        "nodes: [{id: a, prompt: '[[a exit=3 result=result]]', success_check: {result_matches: DONE}}]"
    )
    assert box.nodes("provenance") == {"a": "self-reported"}


@pytest.mark.parametrize(
    "result",
    [
        {"api_error_status": 400},
        {"terminal_reason": "other"},
        {"subtype": "error_during_execution"},
    ],
)
def test_an_error_of_the_api_or_the_cli_fires_no_feedback(box, result):
    box.give("result", result)
    graph = """
        nodes:
          - {id: a, prompt: "[[a]] {{ feedback.b }}"}
          - {id: b, depends_on: [a], prompt: "[[b exit=1 result=result]]", feedback: {rerun: a, max: 2}}
    """
    box.run(graph, expect=1)
    assert box.tags() == ["a", "b"]


def test_denials_show_in_the_ledger_and_can_fail_a_node(box):
    denial = {"tool_name": "Bash", "tool_use_id": "1", "tool_input": {"command": "touch x"}}
    box.give("result", {"permission_denials": [denial]})
    graph = """
        on_fail: continue
        nodes:
          - {id: lax, prompt: "[[lax result=result]]"}
          - {id: strict, prompt: "[[strict result=result]]", success_check: {no_denials: true}}
    """
    rows = box.run(graph, expect=1).stdout.splitlines()
    assert any(row.startswith("lax") and "denied: Bash(touch x)" in row for row in rows)
    assert box.nodes() == {"lax": "PASS", "strict": "FAIL"}


def test_the_last_result_is_the_answer(box):
    box.give(
        "events", {"type": "result", "result": "early", "total_cost_usd": 0.001, "num_turns": 1}
    )
    box.run("nodes: [{id: a, prompt: '[[a events=events reply=late]]'}]")
    assert (box.artifact("a"), box.show()["cost_usd"]) == ("late", 0.01)


def test_a_repeated_parent_counts_once(box):
    done = box.run(
        "nodes: [{id: a, prompt: '[[a]]'}, {id: b, depends_on: [a, a], prompt: '[[b]]'}]"
    )
    assert box.tags() == ["a", "b"]
    assert "more than once" in done.stderr


@pytest.mark.parametrize(
    "graph",
    [
        "",
        "nodes: [{id: a, prompt: '[[a]]', sucess_check: {exit_zero: true}}]",
        "nodes: [{id: a, prompt: '[[a]]'}, {id: b, depends_on: [a], prompt: '{{ inputs.x }}'}]",
        "nodes: [{id: a, prompt: '[[a]]'}, {id: b, depends_on: [a], prompt: '{{ artifacts.old }}'}]",
        "nodes: [{id: a, prompt: '[[a]]'}, {id: b, worktree: x, prompt: 'not in a repository'}]",
    ],
)
def test_a_run_that_cannot_work_spawns_nothing(box, graph):
    box.run(graph, expect=1)
    assert not box.calls()
    assert not box.home.exists()


def test_a_failure_survives_the_approval_of_another_branch(box):
    graph = """
        on_fail: continue
        nodes:
          - {id: bad, prompt: "[[bad exit=1,0]]"}
          - {id: ok, type: gate}
          - {id: after, depends_on: [ok], prompt: "[[after]]"}
    """
    box.run(graph, expect=2)
    assert box.show()["status"] == "PAUSED"
    box.plait("resume last --approve ok", expect=1)
    assert (box.show()["status"], box.events()[-1]["outcome"]) == ("FAIL", "failed")
    box.plait("resume last", expect=1)
    box.plait("resume last --retry-failed")
    assert box.tags() == ["bad", "after", "bad"]
    assert not (box.folder / "failed/bad.out").exists()


def test_a_halt_cancels_what_runs_and_books_its_cost(box):
    graph = """
        nodes:
          - {id: slow, prompt: "[[slow sh='touch ../go; sleep 60',true cost=0.25]]"}
          - {id: bad, prompt: "[[bad until=go exit=1,0]]"}
          - {id: later, depends_on: [slow], prompt: "[[later]]"}
    """
    box.run(graph, expect=1)
    assert box.nodes() == {"slow": "FAIL", "bad": "FAIL", "later": None}
    assert box.show()["cost_usd"] == 0.26
    assert not box.processes()
    box.plait("resume last --retry-failed")
    assert box.calls("slow")[1]["resumes"] == "slow"
    assert box.show()["cost_usd"] == 0.53


def test_a_retry_sees_its_reply_and_the_checks_output_but_no_pattern(box):
    box.give("long", "start " + "x" * 20_000 + " end")
    graph = """
        nodes:
          - id: a
            prompt: "[[a from=long,, reply=,secret-word write=tries]]"
            success_check:
              exit_zero: true
              result_matches: 'secret-w[o]rd'
              verify: {command: 'echo "seen $(wc -l < tries)"; test $(wc -l < tries) = 3'}
            retry: {max: 2, on: [result_mismatch, verify_failed]}
    """
    box.run(graph)
    first, second, third = (call["prompt"] for call in box.calls())
    assert second.startswith(first)
    assert "start xx" in second and "xx end" in second and len(second) < 8700
    assert "seen 2" in third and "start xx" not in third
    assert "secret-w[o]rd" not in second + third
    assert len({call["session"] for call in box.calls()}) == 3


def test_retry_failed_quotes_a_judged_reply(box):
    check = "success_check: {exit_zero: true, result_matches: yes}"
    box.run(f"nodes: [{{id: a, prompt: '[[a reply=«never»,yes]]', {check}}}]", expect=1)
    assert (box.folder / "failed/a.out").read_text() == "«never»"
    box.plait("resume last --retry-failed")
    assert [call["saw"] for call in box.calls()] == [["never"], ["never", "never"]]


def test_run_error_covers_a_timeout(box):
    box.run(
        "nodes: [{id: a, prompt: '[[a sleep=60,0]]', timeout: 2s, retry: {max: 1, on: [run_error]}}]"
    )
    assert [attempt["outcome"] for attempt in box.nodes("history")["a"]] == ["timeout", "passed"]


def test_backoff_waits_between_retries(box):
    retry = "retry: {max: 2, on: [nonzero_exit], backoff: 300ms}"
    box.run(f"nodes: [{{id: a, prompt: '[[a exit=1,1,0]]', {retry}}}]")
    first, second, third = (call["time"] for call in box.calls())
    assert second - first >= 0.3 and third - second >= 0.6


def test_the_cap_on_concurrency_is_kept(box):
    count = "touch $PLAIT_NODE_ID.on; sleep 0.2; ls *.on | wc -l; rm $PLAIT_NODE_ID.on"
    nodes = ", ".join(f"{{id: n{i}, run: '{count}'}}" for i in range(6))
    box.run(f"nodes: [{nodes}]", "--concurrency 2")
    assert max(int(box.artifact(f"n{i}")) for i in range(6)) <= 2
