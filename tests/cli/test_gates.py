"""Gates: what they hold back, what they show, and who decides them."""

import pytest

from tests.support.sandbox import wait_until

TWO_GATES = """
nodes:
  - {id: one, type: gate}
  - {id: two, type: gate}
  - {id: after-one, depends_on: [one], prompt: "[[after-one]] «{{ artifacts.one | inline }}»"}
  - {id: after-two, depends_on: [two], prompt: "[[after-two]] «{{ artifacts.two | inline }}»"}
  - {id: free, prompt: "[[free]]"}
  - {id: freer, depends_on: [free], prompt: "[[freer %s]]"}
"""
REWORK = """
nodes:
  - {id: impl, worktree: w, commit: true, prompt: "[[impl write=work.txt]] «{{ feedback.ok }}»"}
  - {id: check, depends_on: [impl], worktree: w, run: "echo lines: $(wc -l < work.txt)"}
  - id: ok
    type: gate
    depends_on: [check]
    prompt: "Ship {{ lanes.w.branch }}?"
    feedback: {rerun: impl, max: 1}
  - {id: ship, depends_on: [ok], prompt: "[[ship]]"}
"""


def test_a_gate_holds_only_its_descendants_and_any_can_be_decided(box):
    box.run(TWO_GATES % "", expect=2)
    assert box.tags() == ["free", "freer"]
    box.plait("resume last --approve two --note 'for two'", expect=2)
    box.plait("resume last --approve two", expect=1)
    box.plait("resume last --retry-failed", expect=2)
    box.plait("resume last --approve one")
    assert [(c["tag"], c["saw"]) for c in box.calls()[2:]] == [
        ("after-two", ["for two"]),
        ("after-one", [""]),
    ]


def test_a_rejection_is_final_until_from_names_the_gate(box):
    box.run(TWO_GATES % "", expect=2)
    box.plait("resume last --reject one --note no", expect=2)
    done = box.plait("resume last --approve two", expect=1)
    box.plait("resume last --retry-failed", expect=1)
    assert box.tags()[2:] == ["after-two"]
    box.sh(next(line for line in done.stdout.splitlines() if "--from" in line) + "; test $? = 2")
    box.plait("resume last --approve one")


def test_a_gate_can_be_decided_after_a_halt(box):
    box.run(TWO_GATES % "exit=1", expect=1)
    box.plait("resume last --approve one", expect=2)
    assert box.nodes()["after-one"] == "PASS"


def test_a_rejection_with_feedback_reruns_the_checks_and_asks_again(box):
    box.init_git()
    first = box.run(REWORK, expect=2).stdout
    assert f"Ship plait/{box.folder.name}/w?" in first
    assert "lines: 1" in first and "work.txt | 1 +" in first and "that check checked" in first
    second = box.plait("resume last --reject ok --note 'More, please'", expect=2).stdout
    assert "lines: 2" in second and "lines: 1" not in second
    box.plait("resume last", expect=2)
    assert [(call["tag"], call["saw"]) for call in box.calls()] == [
        ("impl", [""]),
        ("impl", ["More, please"]),
    ]
    box.plait("resume last --reject ok", expect=1)
    assert not box.calls("ship")


def test_a_gate_says_when_the_lane_changed_after_its_check(box):
    box.init_git()
    assert "has changed since" not in box.run(REWORK, expect=2).stdout
    (box.folder / "worktrees/w/work.txt").write_text("edited by hand")
    assert "lane w has changed since its last check (check)" in box.plait("show last").stdout
    assert "has changed since check checked it" in box.plait("resume last --approve ok").stderr
    (checked,), (approved,) = box.nodes("git")["check"], box.nodes("git")["ok"]
    assert checked["head"] == approved["head"] == box.sh(f"git rev-parse plait/{box.folder.name}/w")
    assert (checked["is_dirty"], approved["is_dirty"]) == (False, True)
    assert checked["files"] != approved["files"]


def test_a_decision_reaches_a_running_leg(box):
    box.graph(TWO_GATES % "until=go")
    driver = box.start("run g.yaml")
    wait_until(lambda: box.calls("freer"))
    box.plait("resume last --approve one --approve two --note fine")
    wait_until(lambda: box.calls("after-one") and box.calls("after-two"))
    box.give("go")
    box.finish(driver)


def test_wait_waits_for_a_gate_and_notifies(box):
    box.settings(f"notify = 'echo \"$PLAIT_STATUS $PLAIT_MESSAGE\" >> {box.root}/told'")
    box.graph("name: $(touch pwned)\nnodes: [{id: ok, type: gate, prompt: Sure?}]")
    driver = box.start("run g.yaml --wait")
    wait_until((box.root / "told").exists)
    box.plait("resume last --approve ok")
    assert "Sure?" in box.finish(driver).stderr
    paused, passed = (box.root / "told").read_text().splitlines()
    assert (
        paused.startswith("PAUSED") and "gate ok is waiting" in paused and passed.startswith("PASS")
    )
    assert not (box.work / "pwned").exists()


@pytest.mark.parametrize("disguise", ["", "env -u PLAIT_JOB"])
def test_a_node_cannot_decide_a_gate(box, disguise):
    graph = f"""
        nodes:
          - {{id: ok, type: gate}}
          - {{id: sly, run: "{disguise} plait resume $PLAIT_RUN_ID --approve ok 2>&1; true"}}
    """
    box.run(graph, expect=2)
    assert "cannot be decided from inside a node" in box.artifact("sly")
