"""Resuming with changes: --from and --reload."""

import json

from tests.support.sandbox import is_alive, wait_until

DIAMOND = """
inputs: {word: {default: one}}
nodes:
  - {id: a, prompt: "[[a]]", timeout: 1m}
  - {id: b, depends_on: [a], prompt: "[[b]] first"}
  - {id: c, depends_on: [a], prompt: "[[c]] «{{ inputs.word }}»"}
  - {id: d, depends_on: [b, c], prompt: "[[d]]"}
"""


def calls_of(box, line, expect=0):
    before = len(box.calls())
    done = box.plait(line, expect)
    return sorted(box.tags()[before:]), done


def test_from_reruns_a_node_and_its_descendants(box):
    box.run(DIAMOND)
    assert calls_of(box, "resume last --from b")[0] == ["b", "d"]
    assert box.show()["cost_usd"] == 0.06
    assert calls_of(box, "resume last")[0] == []
    assert "no node 'x'" in box.plait("resume last --from x", expect=1).stderr


def test_reload_reruns_what_changed_and_says_so_first(box):
    box.run(DIAMOND)
    box.graph(
        DIAMOND.replace("first", "second").replace("1m", "2m") + "  - {id: e, prompt: '[[e]]'}"
    )
    tags, done = calls_of(box, "resume last")
    assert not tags and "--reload" in done.stderr
    tags, done = calls_of(box, "resume last --reload --dry-run --json")
    assert not tags
    assert json.loads(done.stdout) == {"keep": ["a", "c"], "rerun": ["b", "d"], "run": ["e"]}
    tags, done = calls_of(box, "resume last --reload")
    assert tags == ["b", "d", "e"]
    assert done.stdout.index("Will rerun: b, d") < done.stdout.index("Running graph")
    assert calls_of(box, "resume last --reload --input word=two")[0] == ["c", "d"]
    assert box.calls("c")[-1]["saw"] == ["two"]


def test_reload_mends_a_failure_and_keeps_the_cost_of_a_removed_node(box):
    box.run(
        "nodes: [{id: old, prompt: '[[old cost=0.5]]'}, {id: x, depends_on: [old], run: 'false'}]",
        expect=1,
    )
    box.graph("nodes: [{id: x, run: 'true', depends_on: [nope]}]")
    box.plait("resume last --reload", expect=1)
    box.graph("nodes: [{id: x, run: 'true'}]")
    box.plait("resume last --reload")
    assert (box.show()["cost_usd"], box.nodes("state")) == (0.5, {"x": "passed", "old": "retired"})


def test_reload_keeps_the_unchanged_nodes_of_a_fan_out(box):
    graph = """
        nodes:
          - id: each
            for_each: [x, y]
            nodes:
              - {id: a, prompt: "[[a-{{ item }}]]"}
              - {id: b, depends_on: [a], prompt: "[[b-{{ item }}]] first"}
          - {id: end, depends_on: [each], prompt: "[[end]]"}
    """
    box.run(graph)
    box.graph(graph.replace("first", "second"))
    assert calls_of(box, "resume last --reload")[0] == ["b-x", "b-y", "end"]
    assert calls_of(box, "resume last --from each/1/a")[0] == ["a-y", "b-y", "end"]


def test_from_first_ends_an_agent_that_it_makes_pointless(box):
    box.graph(
        "nodes: [{id: a, prompt: '[[a]]'}, {id: b, depends_on: [a], prompt: '[[b sh=\"sleep 60\",]]'}]"
    )
    driver = box.start("run g.yaml")
    wait_until(lambda: len(box.processes()) >= 4 and box.calls("b"))
    driver.kill()
    driver.communicate(timeout=60)
    assert calls_of(box, "resume last --from a")[0] == ["a", "b"]
    assert not is_alive(box.calls("b")[0]["pid"])
    assert box.show()["cost_usd"] == 0.04


def test_resume_works_in_the_runs_own_directory(box):
    box.run("nodes: [{id: g, type: gate}, {id: a, depends_on: [g], prompt: '[[a]]'}]", expect=2)
    box.plait("resume last --approve g", cwd=box.root)
    assert box.calls()[0]["cwd"] == str(box.work)


def test_retry_failed_restarts_a_spent_loop_from_round_zero(box):
    graph = """
        nodes:
          - {id: a, prompt: "[[a]] «{{ feedback.b }}»"}
          - id: b
            depends_on: [a]
            prompt: "[[b reply=n1,n2,n3,yes]]"
            success_check: {exit_zero: true, result_matches: ^yes}
            feedback: {rerun: a, max: 1}
    """
    box.run(graph, expect=1)
    box.plait("resume last --retry-failed")
    assert [call["saw"] for call in box.calls("a")] == [[""], ["n1"], [""], ["n3"]]


def test_a_loop_that_failed_in_mid_round_continues_that_round(box):
    graph = """
        nodes:
          - {id: a, prompt: "[[a mute=0,1,0]] «{{ feedback.b }}»"}
          - {id: b, depends_on: [a], prompt: "[[b exit=1,0 reply=fix]]", feedback: {rerun: a, max: 1}}
    """
    box.run(graph, expect=1)
    box.plait("resume last --retry-failed")
    assert [call["saw"] for call in box.calls("a")] == [[""], ["fix"], ["fix"]]


def test_a_fan_out_that_gains_or_loses_a_node_keeps_the_others(box):
    graph = "nodes:\n- id: each\n  for_each: [x]\n  nodes:\n  - {id: a, prompt: '[[a reply=A]]'}"
    box.run(graph)
    box.graph(graph + "\n  - {id: b, depends_on: [a], prompt: '[[b reply=B]]'}")
    assert (calls_of(box, "resume last --reload")[0], box.artifact("each")) == (["b"], '["B"]')
    box.graph(graph)
    assert (calls_of(box, "resume last --reload")[0], box.artifact("each")) == ([], '["A"]')


def test_reload_keeps_a_rejections_note_and_survives_the_loop_being_removed(box):
    graph = """
        nodes:
          - {id: a, prompt: "[[a mute=0,1,0]] first «{{ feedback.ok }}»"}
          - {id: ok, type: gate, depends_on: [a], feedback: {rerun: a, max: 1}}
    """
    box.run(graph, expect=2)
    box.plait("resume last --reject ok --note shorter", expect=1)
    box.graph(graph.replace("first", "second"))
    box.plait("resume last --reload", expect=2)
    assert box.calls()[-1]["saw"] == ["shorter"]

    loop = "nodes: [{id: a, run: 'true'}, {id: b, depends_on: [a], run: %s}]"
    box.run(loop % "'false', feedback: {rerun: a, max: 1}", expect=1)
    box.graph(loop % "'true'")
    box.plait("resume last --reload")


def test_more_time_for_a_check_does_not_pay_for_the_agent_again(box):
    graph = "nodes: [{id: a, prompt: '[[a]]', success_check: {verify: {command: sleep 0.5, timeout: %s}}}]"
    box.run(graph % "100ms", expect=1)
    box.graph(graph % "1m")
    assert calls_of(box, "resume last --reload")[0] == []
