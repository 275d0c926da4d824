"""Questions, skips, conflicts and `need`, with the work done on workers."""

import json


def test_a_backlog_is_answered_cut_down_and_applied(box, cluster):
    cluster.workers("--slots 2", "--slots 2")
    graph = """
        on_fail: continue
        nodes:
          - id: each
            worktree: task
            for_each:
              - {name: asks, file: one, reply: "QUESTION: Which?,DONE"}
              - {name: hopeless, file: broken, reply: DONE}
              - {name: first, file: shared, reply: DONE}
              - {name: second, file: shared, reply: DONE}
            prompt: "[[{{ item.name }} write={{ item.file }} reply='{{ item.reply }}']]"
            may_ask: true
            commit: true
            success_check: {verify: {command: "! ls broken"}}
          - {id: all, type: merge, depends_on: [each], worktree: result, on_conflict: skip}
    """
    assert "QUESTION: Which?" in box.run(graph, cluster.flags, expect=2).stdout
    box.plait("resume last --answer each/0 --note '«this»' --skip each/1")
    asked, answered = [call for call in cluster.calls() if call["tag"] == "asks"]
    assert (answered["session"], answered["saw"]) == (asked["session"], ["this"])
    tasks = json.loads(box.plait("report last --json").stdout)["tasks"]
    assert [task["outcome"] for task in tasks] == ["passed", "left_out", "passed", "conflict"]
    box.plait("apply last")
    assert box.sh("cat shared; ls one broken || true").split() == ["first", "one"]
    assert len(cluster.calls()) == 5


def test_an_item_that_is_not_needed_is_ended_on_its_worker(box, cluster):
    cluster.workers("--slots 1", "--slots 1")
    graph = """
        nodes:
          - id: try
            for_each: [slow until=never, quick]
            need: 1
            worktree: try
            prompt: "[[{{ item }} write=file{{ index }}]]"
            commit: true
          - {id: pick, type: merge, depends_on: [try], worktree: result}
    """
    box.run(graph, cluster.flags)
    assert box.nodes("left_out")["try/0"] == "not_needed"
    assert box.plait("diff last --stat").stdout.split()[:2] == ["added", "file1"]
    assert "file0" not in box.plait("diff last").stdout
