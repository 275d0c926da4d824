"""Rehearsals: the real engine, scripted replies, and nothing spent or touched."""

import json

LOOP = """
name: loop
worktree_setup: touch ../../../../../setup-ran
nodes:
  - id: impl
    worktree: w
    prompt: "Do it. {{ feedback.review }}"
    success_check: {verify: {command: touch verify-ran}}
    retry: {max: 1, on: [verify_failed]}
  - id: review
    depends_on: [impl]
    prompt: Review
    success_check: {exit_zero: true, result_matches: ^LGTM}
    feedback: {rerun: impl, max: 2}
  - {id: ok, type: gate, depends_on: [review]}
  - {id: push, depends_on: [ok], run: touch pushed}
"""


def rehearse(box, graph, replies, expect=0):
    box.write("replies.yaml", replies)
    return box.run(graph, "--rehearse replies.yaml", expect)


def test_loops_and_gates_run_and_nothing_else_does(box):
    (box.bin / "claude").unlink()
    replies = (
        "impl: [{check: fail, check_output: RED}, Done]\nreview: [Shorter., LGTM]\n'*': {cost: 0.5}"
    )
    done = rehearse(box, LOOP, replies, expect=2)
    (box.work / "replies.yaml").unlink()
    box.plait("resume last --approve ok")
    assert box.nodes("attempts") == {"impl": 3, "review": 2, "ok": 0, "push": 1}
    assert "RED" in box.plait("logs last impl --attempt 2").stdout
    assert "Do it. Shorter." in box.plait("logs last impl").stdout
    assert not [p for p in box.root.rglob("*") if p.name in ("setup-ran", "verify-ran", "pushed")]
    assert "verified" not in box.nodes("provenance").values()

    views = [
        done.stdout,
        *(
            box.plait(line).stdout
            for line in ("show last", "runs list", "watch last", "logs last impl")
        ),
    ]
    assert all("rehearsal" in view for view in views)
    assert "TOTAL COST: $0.0000" in views[2]
    assert (box.show()["rehearsal"], box.show()["cost_usd"]) == (True, 0)
    assert all(event["rehearsal"] and "cost_usd" not in event for event in box.events())
    state = json.loads((box.folder / "state.json").read_text())
    assert (state["graph"]["name"], state["nodes"]["impl"]["cost_usd"]) == ("loop (rehearsal)", 0)


def test_a_node_runs_its_commands_only_if_the_replies_say_so(box):
    graph = "nodes: [{id: a, run: touch a}, {id: b, run: touch b}]"
    rehearse(box, graph, "a: {shell: true}")
    assert ((box.work / "a").exists(), (box.work / "b").exists()) == (True, False)
    assert box.nodes("provenance") == {"a": "verified", "b": "exit-only"}


def test_replies_for_typed_output_and_for_the_items_of_a_fan_out(box):
    graph = """
        nodes:
          - {id: plan, prompt: Plan, output_schema: {type: object}}
          - {id: each, depends_on: [plan], for_each: "{{ outputs.plan.tasks }}", nodes: [{id: do, prompt: Do}]}
    """
    rehearse(box, graph, "plan: {tasks: [a, b]}\neach/do: usual\neach/1/do: special")
    assert json.loads(box.artifact("each")) == ["usual", "special"]


def test_budgets_and_limits_can_be_rehearsed(box):
    graph = "budget_usd: 1\nnodes: [{id: a, prompt: p}, {id: b, depends_on: [a], prompt: p}]"
    assert (
        "scripted usage limit"
        in rehearse(box, graph, "a: [{limit: true}, {cost: 1}]", expect=2).stdout
    )
    assert "--budget-usd" in box.plait("resume last", expect=2).stdout


def test_mistakes_in_the_replies_are_named(box):
    done = rehearse(box, LOOP, "reveiw: LGTM\nimpl: {repyl: x}", expect=1)
    assert "replies.yaml:1:1: 'reveiw'" in done.stderr and "did you mean 'reply'" in done.stderr
    assert not box.home.exists()
