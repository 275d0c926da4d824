"""Commands, conditions, fan-out and loops with several judges."""

import json
from collections import Counter

from tests.support.sandbox import wait_until


def test_a_commands_stdout_is_its_artifact_and_its_output_is_feedback(box):
    box.run("""
        nodes:
          - {id: impl, prompt: "[[impl write=f]] «{{ feedback.test }}»"}
          - id: test
            depends_on: [impl]
            run: echo out; echo err >&2; test $(wc -l < f) = 2
            feedback: {rerun: impl, max: 1}
    """)
    assert box.calls()[1]["saw"][0].endswith("= 2\nout\nerr\n")
    assert (box.artifact("test"), box.nodes("provenance")["test"]) == ("out\n", "verified")


def test_a_retried_command_is_given_its_last_output(box):
    run = 'echo "<$PLAIT_LAST_OUTPUT>"; test -n "$PLAIT_LAST_OUTPUT"'
    box.run(f"nodes:\n- id: a\n  run: {run}\n  retry: {{max: 1, on: [nonzero_exit]}}")
    assert box.artifact("a") == "<<>\n>\n"


def test_when_skips_a_node_and_what_needs_it(box):
    graph = """
        inputs: {mode: {default: quick}}
        nodes:
          - {id: count-it, run: "echo '{\\"n\\": 2}'", output_schema: {type: object}}
          - {id: big, depends_on: [count-it], when: outputs.count-it.n > 2.5, prompt: "[[big]]"}
          - {id: after, depends_on: [big], prompt: "[[after]]"}
          - id: small
            depends_on: [count-it]
            when: inputs.mode == "quick" && verdicts["count-it"] == "PASS"
            prompt: "[[small]]"
          - id: join
            depends_on: [after, small]
            trigger_rule: none_failed
            when: verdicts.after == "SKIPPED"
            prompt: "[[join]] «{{ artifacts.after | inline }}» «{{ outputs.after }}» «{{ artifacts.after }}»"
    """
    box.run(graph)
    assert [name for name, verdict in box.nodes().items() if verdict == "SKIPPED"] == [
        "big",
        "after",
    ]
    assert box.calls("join")[0]["saw"] == ["", "null", "/dev/null"]
    assert not any(event.get("node_id") == "big" for event in box.events())


def test_a_condition_that_cannot_be_decided_fails_its_node(box):
    graph = """
        nodes:
          - {id: a, run: "echo {}", output_schema: {type: object}}
          - {id: b, depends_on: [a], when: outputs.a.flag, run: "true"}
    """
    box.run(graph, expect=1)
    assert "flag" in box.nodes("detail")["b"]


def test_all_done_runs_after_a_halt_and_again_after_the_mend(box):
    graph = """
        nodes:
          - {id: a, prompt: "[[a exit=1,0]]"}
          - {id: b, depends_on: [a], prompt: "[[b]]"}
          - {id: lenient, depends_on: [a], trigger_rule: none_failed, prompt: "[[lenient]]"}
          - id: report
            depends_on: [b, lenient]
            trigger_rule: all_done
            prompt: "[[report]] «{{ artifacts.b | inline }}»"
    """
    box.run(graph, expect=1)
    assert box.tags() == ["a", "report"]
    box.plait("resume last", expect=1)
    box.plait("resume last --retry-failed")
    assert [call["saw"] for call in box.calls("report")] == [[""], ["DONE"]]


def test_fan_out_gives_its_results_in_item_order(box):
    box.run("""
        nodes:
          - id: each
            for_each: [{name: slow, wait: 0.3}, {name: skip, wait: 0}, {name: 3.10, wait: 0}]
            when: item.name != "skip"
            run: sleep {{ item.wait }}; printf %s {{ index }}:{{ item.name }}
          - {id: none, for_each: [], prompt: "[[never]]"}
          - {id: end, depends_on: [each, none], prompt: "[[end]] «{{ outputs.each }}» «{{ outputs.none }}»"}
    """)
    assert box.calls()[0]["saw"] == ['["0:slow", null, "2:3.10"]', "[]"]
    assert list(box.nodes()) == ["each", "each/0", "each/1", "each/2", "none", "end"]


def test_fan_out_over_fragments_and_within_a_fan_out(box):
    box.write(
        "fragments/pair.yaml",
        """
        fragment: pair
        description: say it, then shout it
        substitutions: [word]
        exit: shout
        nodes:
          - {id: say, run: "printf %s {{ with.word }}"}
          - {id: shout, depends_on: [say], when: outputs.say != "", run: "tr a-z A-Z < {{ artifacts.say }}"}
        """,
    )
    box.run("""
        nodes:
          - {id: say, run: printf outer}
          - id: rows
            depends_on: [say]
            for_each: [[a, b], [c]]
            nodes:
              - {id: cells, for_each: "{{ item }}", use: pair, with: {word: "{{ item }}-{{ outputs.say }}"}}
    """)
    assert json.loads(box.artifact("rows")) == [["A-OUTER", "B-OUTER"], ["C-OUTER"]]
    assert box.nodes()["rows/1/cells/0/shout"] == "PASS"


def test_max_items_stops_a_long_list_until_it_is_raised(box):
    graph = """
        nodes:
          - {id: plan, prompt: "[[plan from=list]]", output_schema: {type: array}}
          - {id: each, depends_on: [plan], for_each: "{{ outputs.plan }}", run: "true"}
    """
    box.give("list", list(range(51)))
    assert "more than max_items (50)" in box.run(graph, expect=1).stdout
    box.graph(graph.replace('run: "true"', 'run: "true", max_items: 51'))
    box.plait("resume last --reload")
    assert (box.tags(), len(box.nodes())) == (["plan"], 53)


def test_only_the_failed_item_is_tried_again(box):
    graph = """
        on_fail: continue
        nodes:
          - {id: each, for_each: ["a", "b exit=1,0", "c"], prompt: "[[{{ item }}]]"}
          - {id: end, depends_on: [each], prompt: "[[end]]"}
    """
    box.run(graph, expect=1)
    assert box.nodes()["each"] == "FAIL"
    box.plait("resume last --retry-failed")
    assert box.tags()[3:] == ["b", "end"]


def test_a_kill_in_mid_fan_out_repeats_no_item(box):
    box.graph("""
        concurrency: 2
        nodes: [{id: each, for_each: [a, b until=go, c until=go, d], prompt: "[[{{ item }}]]"}]
    """)
    driver = box.start("run g.yaml")
    wait_until(lambda: len(box.calls()) == 3)
    driver.kill()
    driver.communicate(timeout=60)
    assert box.show()["status"] == "ABANDONED"
    box.give("go")
    box.plait("resume last")
    assert sorted(box.tags()) == ["a", "b", "c", "d"]


def judge(name, parent, replies, rounds, extra=""):
    return f"""
  - id: {name}
    depends_on: [{parent}]
    prompt: "[[{name} reply={replies} {extra}]]"
    success_check: {{exit_zero: true, result_matches: ^ok}}
    feedback: {{rerun: impl, max: {rounds}}}"""


IMPL = 'nodes:\n  - {id: impl, prompt: "[[impl]] «{{ feedback.one }}» «{{ feedback.two }}»"}'


def test_parallel_reviewers_cause_one_rerun_with_all_their_feedback(box):
    ship = "\n  - {id: ship, depends_on: [one], prompt: '[[ship]]'}"
    box.run(
        IMPL
        + judge("one", "impl", "x,ok", 2)
        + judge("two", "impl", "y,z,ok", 2, "sleep=0.3")
        + ship
    )
    assert [call["saw"] for call in box.calls("impl")] == [["", ""], ["x", "y"], ["", "z"]]
    assert Counter(box.tags()) == {"impl": 3, "one": 3, "two": 3, "ship": 1}
    assert box.tags()[-1] == "ship"


def test_each_bound_is_counted_over_the_whole_run(box):
    box.run(IMPL + judge("one", "impl", "x,ok,y", 1) + judge("two", "one", "z", 5), expect=1)
    assert [call["saw"] for call in box.calls("impl")] == [["", ""], ["x", ""], ["", "z"]]
    assert box.nodes() == {"impl": "PASS", "one": "FAIL", "two": None}


def test_a_groups_condition_and_rule_hold_for_all_its_nodes(box):
    graph = """
        nodes:
          - id: off
            when: "false"
            nodes: [{id: a, run: "true"}, {id: b, depends_on: [a], trigger_rule: none_failed, run: "true"}]
          - {id: bad, depends_on: [off], trigger_rule: none_failed, run: "false"}
          - id: clean
            depends_on: [bad]
            trigger_rule: all_done
            nodes: [{id: a, run: "true"}, {id: b, depends_on: [a], run: "true"}]
    """
    box.run(graph, expect=1)
    assert list(box.nodes().values()) == ["SKIPPED", "SKIPPED", "FAIL", "PASS", "PASS"]


def test_a_clean_up_that_died_is_not_repeated_by_a_bare_resume(box):
    graph = """
        nodes:
          - {id: a, run: "until test -s ../calls.jsonl; do sleep 0.05; done; false"}
          - {id: b, prompt: "[[b sleep=60,0]]"}
          - {id: pub, depends_on: [b], trigger_rule: all_done, run: "echo x >> log; kill -9 $$"}
    """
    box.run(graph, expect=1)
    box.plait("resume last", expect=1)
    assert (box.work / "log").read_text() == "x\n"
