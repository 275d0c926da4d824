"""A killed driver loses nothing, and nothing is paid for twice."""

import json
import os
import random
import resource
import shutil
import signal
import time
from collections import Counter
from pathlib import Path

import psutil
import pytest

import plait
from tests.support.sandbox import is_alive, wait_until

TWO = """
nodes:
  - {id: a, prompt: "[[a until=go cost=0.1]]"}
  - {id: b, depends_on: [a], prompt: "[[b]] «{{ artifacts.a | inline }}»"}
"""


def kill_driver(box, graph, once, number=signal.SIGKILL):
    box.graph(graph)
    driver = box.start("run g.yaml")
    wait_until(once)
    driver.send_signal(number)
    driver.communicate(timeout=60)


def kill_everything(box):
    # The keeper goes first, so that it cannot write how its jobs ended.
    for process in sorted(box.processes(), key=lambda p: "plait.process.keeper" not in p.cmdline()):
        process.kill()
    wait_until(lambda: not box.processes())


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGHUP])
def test_a_living_agent_is_adopted(box, number):
    kill_driver(box, TWO, box.calls, number)
    assert "ABANDONED (1 agent alive)" in box.plait("runs list").stdout
    assert box.show()["cost_usd"] is None
    box.plait("watch last", expect=1)
    resume = box.start("resume last")
    wait_until(lambda: box.show()["status"] == "RUNNING")
    box.give("go")
    box.finish(resume)
    assert box.tags() == ["a", "b"]
    assert box.show()["cost_usd"] == 0.11


def test_an_agent_that_finished_alone_is_collected(box):
    kill_driver(box, TWO, box.calls)
    box.give("go")
    wait_until(lambda: not box.processes())
    assert "ABANDONED (0 agents alive)" in box.plait("runs list").stdout
    box.plait("resume last")
    assert [(call["tag"], call["saw"]) for call in box.calls()] == [("a", []), ("b", ["DONE"])]


@pytest.mark.parametrize("with_keeper", [True, False])
def test_an_agent_that_died_starts_again_at_unknown_cost(box, with_keeper):
    kill_driver(box, TWO, box.calls)
    kill_everything(box) if with_keeper else os.kill(box.calls()[0]["pid"], signal.SIGKILL)
    wait_until(lambda: not box.processes())
    box.give("go")
    assert "$0.1100 + unknown" in box.plait("resume last").stdout
    assert box.tags() == ["a", "a", "b"]


def test_an_agent_that_outlived_its_keeper_is_adopted(box):
    kill_driver(box, TWO, box.calls)
    psutil.Process(box.calls()[0]["pid"]).parent().kill()
    resume = box.start("resume last")
    wait_until(lambda: box.show()["status"] == "RUNNING")
    box.give("go")
    box.finish(resume)
    assert box.tags() == ["a", "b"]


def test_a_run_goes_on_when_only_its_keeper_is_killed(box):
    box.graph(TWO)
    driver = box.start("run g.yaml")
    psutil.Process(wait_until(box.calls)[0]["pid"]).parent().kill()
    box.give("go")
    box.finish(driver)
    assert box.tags() == ["a", "b"]


@pytest.mark.parametrize("with_driver", [False, True])
def test_commands_and_checks_outlive_their_keeper(box, with_driver):
    wait = "echo >> began; until test -f ../go; do sleep 0.05; done"
    box.graph(f"""
        on_fail: continue
        nodes:
          - {{id: good, run: "{wait}; sleep 60 & echo $! > service; echo out"}}
          - {{id: bad, run: "{wait}; exit 137"}}
          - {{id: killed, run: "{wait}; kill -9 $$"}}
          - {{id: checked, run: "true", success_check: {{verify: {{command: "{wait}"}}}}}}
          - {{id: user, depends_on: [good], run: "kill -0 $(cat service)"}}
    """)
    driver, began = box.start("run g.yaml"), box.work / "began"
    wait_until(lambda: began.exists() and began.read_text() == "\n" * 4)
    (keeper,) = psutil.Process(driver.pid).children()
    keeper.kill()
    if with_driver:
        driver.kill()
        driver.wait()
    box.give("go")
    box.finish(box.start("resume last") if with_driver else driver, expect=1)
    causes = {name: cause for name, cause in box.nodes("cause").items() if cause}
    assert causes == {"bad": "nonzero_exit", "killed": "outcome_unknown"}
    assert (box.artifact("good"), began.read_text()) == ("out\n", "\n" * 4)
    assert not box.processes()


def test_a_service_that_hides_its_variables_ends_with_the_run(box):
    box.run("nodes: [{id: a, run: 'env -i sleep 60 & echo $!'}]")
    assert not is_alive(int(box.artifact("a")))


@pytest.mark.parametrize("after", [0, 1])
def test_a_timeout_holds_after_plait_is_uninstalled(box, after):
    installed = box.root / "site/plait"
    shutil.copytree(Path(plait.__file__).parent, installed)
    box.env["PYTHONPATH"] = str(installed.parent)
    box.graph(
        f"nodes: [{{id: a, run: 'sleep {after}; mv {installed} gone; sleep 100', timeout: 5s}}]"
    )
    box.start("run g.yaml").communicate(timeout=60)
    assert not installed.exists() and not box.processes()
    box.plait("resume last", expect=1)
    assert box.nodes("cause") == {"a": "timeout"}


def test_a_reused_pid_is_not_taken_for_the_agent(box):
    kill_driver(box, TWO, box.calls)
    kill_everything(box)
    status = box.folder / "attempts/1-a/status"
    status.write_text(
        status.read_text().replace(f": {box.calls()[0]['pid']}}}", f": {os.getpid()}}}")
    )
    assert f'"pid": {os.getpid()}' in status.read_text()
    box.give("go")
    box.plait("resume last")
    assert box.tags() == ["a", "a", "b"]


def test_a_timeout_holds_while_no_driver_lives(box):
    kill_driver(box, "nodes: [{id: a, prompt: '[[a sh=\"sleep 60\"]]', timeout: 2s}]", box.calls)
    wait_until(lambda: not box.processes())
    box.plait("resume last", expect=1)
    assert (box.nodes("cause"), box.tags()) == ({"a": "timeout"}, ["a"])


def test_a_check_that_died_is_run_again_without_its_agent(box):
    verify = "{command: 'test -f seen || { touch seen; sleep 60; }'}"
    graph = f"nodes: [{{id: a, prompt: '[[a]]', success_check: {{verify: {verify}}}}}]"
    kill_driver(box, graph, (box.work / "seen").exists)
    kill_everything(box)
    box.plait("resume last")
    assert (box.tags(), box.nodes("provenance")) == (["a"], {"a": "verified"})


def test_a_command_that_died_is_not_repeated_unasked(box):
    graph = "nodes: [{id: push, run: 'echo x >> pushes; test -f ../go || sleep 60'}]"
    kill_driver(box, graph, (box.work / "pushes").exists)
    kill_everything(box)
    box.give("go")
    assert "--retry-failed" in box.plait("resume last", expect=1).stdout
    box.plait("resume last", expect=1)
    assert (box.work / "pushes").read_text() == "x\n"
    box.plait("resume last --retry-failed")
    assert (box.work / "pushes").read_text() == "x\nx\n"


def test_a_lane_that_was_being_set_up_is_set_up_once(box):
    box.init_git()
    graph = f"""
        worktree_setup: echo x >> {box.root}/setups; until test -f {box.root}/go; do sleep 0.05; done
        nodes: [{{id: a, worktree: w, prompt: "[[a]]"}}]
    """
    kill_driver(box, graph, (box.root / "setups").exists)
    resume = box.start("resume last")
    wait_until(lambda: box.show()["status"] == "RUNNING")
    box.give("go")
    box.finish(resume)
    assert ((box.root / "setups").read_text(), box.nodes("attempts")) == ("x\n", {"a": 1})


def test_a_torn_journal_and_feed_are_mended(box):
    box.run("nodes: [{id: a, prompt: '[[a]]'}, {id: g, type: gate, depends_on: [a]}]", expect=2)
    before = box.events()
    with (box.folder / "journal.jsonl").open("a") as journal:
        journal.write('{"record":"NodePas')
    os.truncate(box.folder / "events.jsonl", 200)
    assert box.show()["status"] == "PAUSED"
    box.plait("resume last --approve g")
    assert box.events()[: len(before)] == before
    assert (box.show()["status"], box.tags()) == ("PASS", ["a"])


def test_a_journal_that_lost_its_end_repeats_no_call(box):
    box.give("go")
    box.run(TWO)
    journal = box.folder / "journal.jsonl"
    lines = journal.read_bytes().splitlines(keepends=True)
    for kept in range(1, len(lines)):
        journal.write_bytes(b"".join(lines[:kept]))
        box.plait("resume last")
        assert (box.tags(), box.show()["cost_usd"]) == (["a", "b"], 0.11)


def test_an_artifact_that_a_power_cut_emptied_is_restored(box):
    box.give("go")
    box.run(
        TWO.replace("depends_on: [a]", "depends_on: [a, g]") + "  - {id: g, type: gate}", expect=2
    )
    os.truncate(box.folder / "a.out", 0)
    box.plait("resume last --approve g")
    assert box.calls("b")[0]["saw"] == ["DONE"]


def test_only_one_of_two_resumes_runs(box):
    kill_driver(box, TWO, box.calls)
    resumes = [box.start("resume last") for _ in range(2)]
    loser = wait_until(lambda: next((r for r in resumes if r.poll() is not None), None))
    assert "is running" in box.finish(loser, expect=1).stderr
    box.give("go")
    box.finish(next(resume for resume in resumes if resume is not loser))
    assert box.tags() == ["a", "b"]


def test_a_full_disk_gives_a_clear_error_and_resume_works(box):
    nodes = ", ".join(f"{{id: n{i}, run: 'echo x >> ran-{i}'}}" for i in range(30))
    box.graph(f"nodes: [{nodes}]")

    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (6000, 6000))

    done = box.plait("run g.yaml", expect=1, preexec_fn=little_room)
    assert "make room on the disk" in done.stderr
    box.sh(done.stderr.splitlines()[-1])
    assert [path.read_text() for path in box.work.glob("ran-*")] == ["x\n"] * 30


def test_an_agent_can_be_stopped_when_nothing_can_be_written(box):
    kill_driver(box, TWO, box.calls)
    done = box.plait(
        "stop last", expect=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
    )
    assert "make room on the disk" in done.stderr
    wait_until(lambda: not box.processes())


def test_an_agent_that_ran_out_of_disk_is_started_again(box):
    box.graph("nodes: [{id: a, prompt: \"[[a sh='kill -XFSZ $PPID',true]]\"}]")
    sitecustomize = box.root / "site/sitecustomize.py"
    sitecustomize.parent.mkdir()
    # Python ignores this signal, and the real CLI does not.
    sitecustomize.write_text("import signal; signal.signal(signal.SIGXFSZ, signal.SIG_DFL)")
    box.env["PYTHONPATH"] = str(sitecustomize.parent)
    assert "make room on the disk" in box.plait("run g.yaml", expect=1).stderr
    box.plait("resume last")


def test_a_service_outlives_a_killed_driver_until_the_next_leg_ends(box):
    graph = """
        nodes:
          - {id: serve, run: "sleep 60 & echo $! > pid"}
          - {id: a, depends_on: [serve], prompt: "[[a until=go]]"}
          - {id: use, depends_on: [a], run: "ps -o stat= -p $(cat pid) | grep -v Z"}
    """
    kill_driver(box, graph, box.calls)
    box.give("go")
    wait_until(lambda: len(box.processes()) <= 1)
    box.plait("resume last")
    assert not box.processes()


def test_a_run_from_a_newer_plait_is_refused_and_left_alone(box):
    box.run("nodes: [{id: g, type: gate}]", expect=2)
    journal = box.folder / "journal.jsonl"
    journal.write_text(journal.read_text().replace('"format":1', '"format":2', 1))
    before = {path: path.read_bytes() for path in box.folder.iterdir()}
    for line in ("show last", "resume last --approve g", "stop last", "watch last", "logs last g"):
        assert f"{box.folder.name} was written by a newer Plait" in box.plait(line, expect=1).stderr
    assert "1 unreadable run skipped" in box.plait("runs list").stderr
    assert json.loads(box.plait("runs prune --older-than 0s --json").stdout)["removed"] == []
    assert {path: path.read_bytes() for path in box.folder.iterdir()} == before


@pytest.mark.parametrize("seed", range(4))
def test_kills_at_random_moments_repeat_no_call(box, seed):
    box.init_git()
    box.graph("""
        nodes:
          - {id: plan, prompt: "[[plan]]"}
          - {id: retry, depends_on: [plan], prompt: "[[retry exit=1,0]]", retry: {max: 1, on: [nonzero_exit]}}
          - {id: child, depends_on: [plan], handoff: session, prompt: "[[child sleep=0.2]]"}
          - id: impl
            depends_on: [plan]
            worktree: lane
            commit: true
            prompt: "[[impl write=f]] {{ feedback.review }}"
            success_check: {verify: {command: test -f f}}
          - id: review
            depends_on: [impl]
            prompt: "[[review reply=no,yes]]"
            success_check: {exit_zero: true, result_matches: yes}
            feedback: {rerun: impl, max: 1}
          - {id: end, depends_on: [retry, child, review], prompt: "[[end]]"}
    """)
    rng, driver = random.Random(seed), box.start("run g.yaml")
    wait_until(lambda: box.has_record("RunCreated"))
    for _ in range(4):
        time.sleep(rng.uniform(0, 0.7))
        driver.kill()
        driver.communicate(timeout=60)
        driver = box.start("resume last")
    box.finish(driver)
    assert Counter(box.tags()) == {
        "plan": 1,
        "retry": 2,
        "child": 1,
        "impl": 2,
        "review": 2,
        "end": 1,
    }
    assert (box.show()["cost_usd"], box.show()["cost_unknown"]) == (0.09, False)
    assert not any(is_alive(call["pid"]) for call in box.calls())
    wait_until(lambda: not box.processes())
