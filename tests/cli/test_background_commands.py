"""An agent that has answered, and still has a command running in the background."""

import json

from plait.executor import local
from plait.executor.interface import Job
from plait.process import tree
from tests.support.sandbox import wait_until

TASK = {"type": "system", "subtype": "task_started", "task_id": "t", "task_type": "local_bash"}
RESULT = {"type": "result", "result": "Started", "num_turns": 1}


def test_it_is_waited_for_while_its_processes_are_busy(tmp_path, monkeypatch):
    (tmp_path / "stdout").write_text(f"{json.dumps(TASK)}\n{json.dumps(RESULT)}\n")
    follower, reasons = local._Follower(Job(str(tmp_path), "agent", runtime="claude")), []
    for now, cpu_seconds in ((0, 1), (19, 1), (21, 15), (42, 30), (63, 30.2)):
        monkeypatch.setattr(local.time, "monotonic", lambda now=now: now)
        monkeypatch.setattr(tree, "cpu_seconds", lambda _, used=cpu_seconds: used)
        reasons.append(follower.reason_to_end())
    assert reasons == ["", "", "", "", "linger"]


def test_a_stop_does_not_take_its_first_words_for_its_answer(box):
    box.give("events", TASK)
    box.graph(
        "nodes: [{id: a, prompt: \"[[a events=events, then='touch said; exec sleep 60',]]\"}]"
    )
    driver = box.start("run g.yaml")
    wait_until((box.work / "said").exists)
    box.plait("stop last")
    box.finish(driver, expect=1)
    assert box.nodes("cause") == {"a": "cancelled"}
