"""Whatever ends an attempt ends all of its processes."""

import signal

import pytest

from tests.support.sandbox import read_lines, wait_until

# The tool ignores polite signals, and one of its children has left its session and environment.
STUBBORN = """
nodes:
  - id: a
    prompt: "[[a cost=0.2 sh='sh stubborn.sh',true]]"
    timeout: %s
  - {id: b, depends_on: [a], prompt: "[[b]]"}
"""
SCRIPT = """
trap '' INT TERM
env -i SCRIPTED_LOG="$SCRIPTED_LOG" python3 -c 'import os, time; os.setsid(); time.sleep(60)' &
(sleep 60 &)
touch started
sleep 60
"""


def start_stubborn(box, timeout="1m", flags=""):
    box.write("stubborn.sh", SCRIPT)
    box.graph(STUBBORN % timeout)
    driver = box.start(f"run g.yaml {flags}")
    wait_until((box.work / "started").exists)
    return driver


@pytest.mark.parametrize("how", ["SIGINT", "SIGTERM", "stop", "stop abandoned"])
def test_a_stop_ends_the_tree_books_the_cost_and_can_be_resumed(box, how):
    driver = start_stubborn(box)
    if how == "stop abandoned":
        driver.kill()
        driver.wait()
    if how.startswith("stop"):
        box.plait("stop last")
    else:
        driver.send_signal(getattr(signal, how))
    box.finish(driver, expect=-9 if how == "stop abandoned" else 1)
    wait_until(lambda: not box.processes(), 2)
    shown = box.show()
    assert (shown["status"], shown["cost_usd"], shown["cost_unknown"]) == ("FAIL", 0.2, False)
    assert box.nodes() == {"a": "FAIL", "b": None}
    box.plait("resume last")
    assert [(call["tag"], call["resumes"]) for call in box.calls()][1:] == [("a", "a"), ("b", None)]


def test_a_timeout_ends_the_tree(box):
    box.finish(start_stubborn(box, "3s"), expect=1)
    assert not box.processes()
    assert (box.nodes("cause")["a"], box.show()["cost_usd"]) == ("timeout", 0.2)


def test_a_stop_during_the_check_keeps_the_agents_work(box):
    verify = "{command: 'test -f seen || { touch seen; sleep 60; }'}"
    box.graph(f"nodes: [{{id: a, prompt: '[[a]]', success_check: {{verify: {verify}}}}}]")
    driver = box.start("run g.yaml")
    wait_until((box.work / "seen").exists)
    driver.send_signal(signal.SIGINT)
    box.finish(driver, expect=1)
    box.plait("resume last --retry-failed")
    assert box.tags() == ["a"]


def test_a_stop_ends_a_lanes_setup(box):
    box.init_git()
    box.graph(f"""
        worktree_setup: test -f {box.root}/seen || {{ touch {box.root}/seen; sleep 60; }}
        nodes: [{{id: a, worktree: w, prompt: "[[a]]"}}]
    """)
    driver = box.start("run g.yaml")
    wait_until((box.root / "seen").exists)
    driver.send_signal(signal.SIGTERM)
    box.finish(driver, expect=1)
    assert not box.processes() and not box.calls()
    box.plait("resume last")


@pytest.mark.parametrize("then", ["sleep 60", "sleep 60 &"])
def test_a_result_is_kept_when_something_hangs_after_it(box, then):
    box.run(f"nodes: [{{id: a, prompt: '[[a then=\"{then}\"]]', timeout: 50s}}]")
    assert (box.artifact("a"), box.show()["cost_usd"]) == ("DONE", 0.01)
    assert not box.processes()


def test_a_result_with_a_background_task_open_is_not_the_answer(box):
    box.give("events", {"type": "system", "subtype": "task_started", "task_id": "t"})
    box.run(
        "nodes: [{id: a, prompt: '[[a events=events then=\"sleep 60\"]]', timeout: 7s}]", expect=1
    )
    assert box.nodes("cause") == {"a": "timeout"}


def test_one_silent_agent_times_out_and_the_others_finish(box):
    nodes = ", ".join(f"{{id: n{i}, prompt: '[[n{i}]]'}}" for i in range(5))
    stalled = "{id: stall, prompt: '[[stall sleep=60]]', timeout: 3s}"
    box.run(f"nodes: [{stalled}, {nodes}]", "--continue-on-fail --concurrency 6", expect=1)
    assert list(box.nodes().values()) == ["FAIL"] + ["PASS"] * 5
    assert read_lines(box.folder / "attempts/1-stall/stdout")[0]["subtype"] == "init"


def test_a_service_that_a_command_started_lives_until_the_leg_ends(box):
    box.run("""
        nodes:
          - {id: serve, run: "sleep 60 & echo $! > pid"}
          - {id: use, depends_on: [serve], run: "sleep 0.3; ps -o stat= -p $(cat pid) | grep -v Z"}
    """)
    assert not box.processes()


def test_detach_gives_the_id_at_once(box):
    box.graph("nodes: [{id: a, prompt: '[[a until=go]]'}]")
    run_id = box.plait("run g.yaml --detach").stdout.strip()
    assert box.show(run_id)["status"] == "RUNNING"
    watch = box.start(f"watch {run_id}")
    box.give("go")
    assert "✓ a PASS" in box.finish(watch).stdout
    wait_until(lambda: "TOTAL COST" in (box.folder / "driver.log").read_text())


def test_stopping_a_settled_run_changes_nothing(box):
    box.run("nodes: [{id: g, type: gate}]", expect=2)
    assert "not running" in box.plait("stop last").stderr
    assert box.show()["status"] == "PAUSED"
