"""`may_ask`, `need`, and the commands for coming back to a run."""

import json

import pytest

from plait.driver.questions import question_in
from tests.app.test_api import python
from tests.support.sandbox import is_alive, wait_until
from tests.web.support import View

ASKING = """
    defaults: {may_ask: true, allowed_tools: []}
    nodes:
      - id: a
        prompt: "[[a reply='Hm.\\\\nQUESTION: Which port?,DONE']]"
        success_check: {verify: {command: echo x >>checks}}
      - {id: after, depends_on: [a], prompt: "[[after]]"}
      - {id: beside, prompt: "[[beside]]"}
"""


@pytest.mark.parametrize(
    ("reply", "question"),
    [
        ("Done.\r\nBLOCKED: no key\r\n\r\n", "BLOCKED: no key"),
        ("**QUESTION:** `a` or b?", "QUESTION: `a` or b?"),
        ("QUESTION: Which?\n\n1. this\n2. that", "QUESTION: Which?\n\n1. this\n2. that"),
        ("QUESTION: Which?\nNever mind, it is done.", ""),
        ("I had no QUESTION: all is well", ""),
        ("```\nBLOCKED: a quoted log\n```", ""),
        ("QUESTION:", ""),
    ],
)
def test_only_the_end_of_a_reply_asks(tmp_path, reply, question):
    (tmp_path / "reply").write_bytes(reply.encode())
    assert question_in(tmp_path / "reply") == question


def test_a_question_holds_back_only_its_descendants(box):
    done = box.run(ASKING, expect=2)
    assert "> QUESTION: Which port?" in done.stdout and not (box.work / "checks").exists()
    assert box.nodes() == {"a": None, "after": None, "beside": "PASS"}
    assert box.show()["pause"] == {"reason": "question", "until": None}
    box.plait("resume last", expect=2)
    assert "--note" in box.plait("resume last --answer a", expect=1).stderr
    assert "asking: a" in box.plait("resume last --answer beside --note x", expect=1).stderr
    assert "both" in box.plait("resume last --answer a --note x --skip a", expect=1).stderr

    box.plait("resume last --answer a --note '«8080»'")
    first, second = box.calls("a")
    assert "QUESTION: " in first["prompt"] and second["saw"] == ["8080"]
    assert (second["session"], second["resumes"]) == (first["session"], "a")
    assert (box.show()["pause"], box.show()["cost_usd"], len(box.calls())) == (None, 0.04, 4)


def test_without_may_ask_the_line_is_only_text(box):
    box.run(ASKING.replace("may_ask: true", "may_ask: false"))
    assert "BLOCKED" not in box.calls("a")[0]["prompt"]


def test_a_waiting_leg_takes_an_answer_from_the_page(box):
    box.run(ASKING, "--wait --detach")
    waiter = box.start("wait last --json")
    wait_until(lambda: box.show()["pause"])
    view, path = View(box), f"/run/{box.folder.name}/"
    assert "Which port?" in view.get(path).text
    body = {"node": "a", "note": "8080", "times_asked": 2}
    assert view.ask("POST", f"{path}api/answer", body).status == 409
    assert view.ask("POST", f"{path}api/answer", body | {"times_asked": 1}).status == 202
    assert json.loads(box.finish(waiter).stdout)["status"] == "PASS"


def test_the_api_answers_and_skips(box):
    box.graph(ASKING.replace("[[after]]", "[[after exit=1]]"))
    program = """
        run = api.resume(api.run("g.yaml").run_id, answer="a", note="8080")
        assert run.status == "FAIL"
        run = api.resume(run.run_id, skip="after")
        assert (run.status, run.nodes["after"].left_out) == ("PASS", "skipped")
    """
    python(box, program)


def test_a_scheduled_run_waits_out_a_limit_but_not_a_gate(box):
    box.write("replies.yaml", "a: [{limit: true}, fine]")
    graph = "nodes: [{id: a, prompt: p}, {id: ok, type: gate, depends_on: [a]}]"
    box.run(graph, "--rehearse replies.yaml", expect=2)
    assert box.show()["pause"]["reason"] == "usage_limit" and box.show()["pause"]["until"]
    box.run(graph, "--rehearse replies.yaml --wait-limits", expect=2)
    assert json.loads(box.plait("wait last --json", expect=2).stdout)["pause"]["reason"] == "gate"


BEST = """
    nodes:
      - id: try
        for_each: [haiku, sonnet, opus]
        need: %d
        worktree: try
        model: "{{ item }}"
        prompt: "[[{{ item }} sh='sh ~/{{ item }}']]"
        allowed_tools: []
        commit: true
        success_check: {verify: {command: "! ls wrong"}}
      - {id: pick, type: merge, depends_on: [try], worktree: result}
"""


def test_the_first_item_to_pass_is_taken_and_the_others_are_ended(box):
    box.init_git()
    box.give("haiku", "touch wrong ~/haiku-ran")
    box.give("sonnet", "until ls ~/haiku-ran ~/opus-ran; do sleep 0.1; done; touch right")
    box.give("opus", "touch half ~/opus-ran; sleep 100")
    box.run(BEST % 1)
    assert all(
        call["args"][call["args"].index("--model") + 1] == call["tag"] for call in box.calls()
    )
    assert not is_alive(box.calls("opus")[0]["pid"])
    assert box.nodes("left_out") == {"try": None, "try/1": None, "pick": None} | dict.fromkeys(
        ("try/0", "try/2"), "not_needed"
    )
    assert box.sh(f"git ls-tree --name-only plait/{box.folder.name}/result") == "right"
    assert json.loads(box.artifact("try")) == [None, "DONE", None]
    assert box.show()["cost_usd"] == 0.03


def test_too_few_items_fail_the_fan_out_and_a_retry_keeps_those_that_passed(box):
    box.init_git()
    for name, script in {
        "haiku": "touch wrong",
        "sonnet": "touch s",
        "opus": "touch wrong",
    }.items():
        box.give(name, script)
    box.run(BEST % 2, expect=1)
    assert box.nodes("detail")["try"] == "1 of 3 items passed, and it needs 2"
    box.give("opus", "mv wrong o")
    box.plait("resume last --retry-failed")
    assert len(box.calls("sonnet")) == 1


@pytest.mark.parametrize("item", ["--dangerously-skip-permissions", "a b", '{{ "{{" }} index }}'])
def test_an_item_cannot_pass_for_a_flag(box, item):
    box.run(
        f"nodes: [{{id: a, for_each: ['{item}'], model: '{{{{ item }}}}', prompt: p}}]", expect=1
    )
    assert "not a model's name" in box.nodes("detail")["a/0"] and not box.calls()


def test_attach_opens_the_session_in_its_lane_even_after_that_is_closed(box):
    box.init_git()
    setup = "worktree_setup: echo set-up > made\n"
    box.run(setup + "nodes: [{id: a, worktree: w, prompt: '[[a write=f]]', commit: true}]")
    (call,) = box.calls()
    (box.bin / "claude").unlink()
    box.write("../bin/claude", '#!/bin/sh\necho "$PWD $* $(cat f made)"; exit 3').chmod(0o755)
    said = box.plait("attach last a", expect=3).stdout
    assert said == f"{call['cwd']} --resume {call['session']} a\nset-up\n"
    assert "worktrees/w" not in box.sh("git worktree list")


@pytest.mark.parametrize(
    ("node", "said"),
    [
        ("prompt: p, allowed_tools: ['Bash(a, b)', read]", "no tool 'read'; did you mean 'Read'?"),
        ("prompt: p, allowed_tools: [], model: '{{ feedback.a }}'", "expand in 'model'"),
        ("run: x, for_each: [1], need: 2", "needs 2 items, and has 1"),
        ("run: x, on_conflict: skip", "no effect but on a merge"),
        ("prompt: p, may_ask: true, output_schema: {}", "'may_ask' has no effect"),
    ],
)
def test_lint_names_what_cannot_work(box, node, said):
    box.graph(f"nodes: [{{id: a, {node}}}]")
    done = box.plait("lint g.yaml", expect=None)
    assert said in done.stdout + done.stderr and "'Bash'" not in done.stderr


def test_the_api_runs_a_fan_out_with_need(box):
    box.graph("nodes: [{id: a, for_each: [1, 0], need: 1, run: 'exit {{ item }}'}]")
    program = """
        run = api.run("g.yaml")
        assert (run.status, run.nodes["a/1"].verdict) == ("PASS", "PASS")
        assert run.nodes["a/0"].left_out == "not_needed"
    """
    python(box, program)
