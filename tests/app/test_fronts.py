"""The terminal, the page, goals, chat and trials all start and resume a run in the same way."""

import json
import shlex
import shutil
import sys

import pytest

from tests.planner.support import goal, node, plan
from tests.support.sandbox import wait_until
from tests.trials.support import passes, write_skill
from tests.web.support import View

NOT_MET, MET = {"goal_met": False, "remaining": "more"}, {"goal_met": True}


@pytest.fixture
def between_cycles(box):
    """As if the driver had died after the first cycle's assessment, at $0.03 and 3 calls."""
    words = goal(box, plan(node("a")), NOT_MET, plan(node("b")), MET)
    box.plait(f"auto {words} --max-cycles 2 --max-calls 3", expect=2)
    shutil.rmtree(box.home / "trust" / box.folder.name)
    shutil.rmtree(box.folder)
    return box


@pytest.mark.parametrize(
    ("flags", "calls"), [("--max-calls 0 --budget-usd 0.02", 3), ("--max-calls 4", 4)]
)
def test_a_resume_between_cycles_keeps_to_its_limits(between_cycles, flags, calls):
    between_cycles.plait(f"resume last {flags}", expect=2)
    assert len(between_cycles.calls()) == calls


def test_a_resume_between_cycles_can_detach(between_cycles):
    box, first = between_cycles, between_cycles.folder.name
    run_id = box.plait("resume last --detach --max-calls 0").stdout.strip()
    assert run_id == box.folder.name != first
    wait_until(lambda: box.show(run_id)["status"] == "PASS")
    assert box.show(run_id)["goal"]["met"]


def test_waiting_on_a_goal_that_lost_its_driver_between_cycles_is_no_pass(between_cycles):
    box = between_cycles
    impatient = "from plait.app import wait; wait._NEXT_CYCLE_SECONDS = 0"
    program = f"{impatient}; from plait.cli import main; raise SystemExit(main())"
    said = box.sh(f"{shlex.join([sys.executable, '-c', program])} wait last; echo $?")
    assert "GOAL NOT MET" in said
    assert said.splitlines()[-2:] == [f"  plait resume {box.folder.name}", "1"]


@pytest.fixture
def in_second_cycle(box):
    """The driver, and the id of the first cycle, which is all that `--detach` prints."""
    words = goal(box, plan(node("a")), NOT_MET, plan(node("b", "[[b until=never]]")))
    driver = box.start(f"auto {words} --max-cycles 2")
    wait_until(lambda: box.calls("b"))
    return driver, min(box.home.glob("runs/[0-9]*")).name


def test_a_goal_is_stopped_by_the_id_that_it_began_with(box, in_second_cycle):
    driver, first = in_second_cycle
    stopped = json.loads(box.plait(f"stop {first} --json").stdout)
    assert (stopped["run_id"], stopped["detail"]) == (box.folder.name, "stopped")
    box.finish(driver, expect=1)
    assert "is not running" in box.plait(f"stop {first}").stderr


def test_waiting_on_a_goal_that_lost_its_driver_says_how_to_go_on(box, in_second_cycle):
    driver, first = in_second_cycle
    driver.kill()
    driver.wait()
    assert "Its driver is gone" in box.plait(f"wait {first}", expect=1).stdout
    box.plait("stop last")
    box.finish(driver, expect=None)


def test_a_resumed_trial_ends_as_a_trial(box):
    write_skill(box)
    box.init_git()
    task = "--task '[[t]]' --check 'test -f done'"
    box.plait(f"skills eval notes --runs 1 {task} --max-calls 1", expect=2)
    for _ in ("resumed", "with nothing left to do"):
        result = json.loads(box.plait("resume last --max-calls 0 --json").stdout)
        assert (result["status"], passes(result)) == ("done", {"with": (0, 1), "without": (0, 1)})


def test_chat_says_at_once_that_it_removes_a_key(box):
    box.env["ANTHROPIC_API_KEY"] = "made-up"
    assert box.plait("chat").stderr.count("ANTHROPIC_API_KEY removed") == 1


@pytest.mark.parametrize("action", ["resume", "retry"])
def test_the_page_cannot_resume_a_run_that_passed(box, action):
    box.run("nodes: [{id: a, run: 'true'}]")
    answer = View(box).ask("POST", f"/run/{box.folder.name}/api/{action}")
    assert answer.status == 409 and "nothing left to do" in answer.text


def test_a_decision_is_on_record_before_a_detached_resume_returns(box):
    box.run("nodes: [{id: ok, type: gate}, {id: a, depends_on: [ok], run: 'true'}]", expect=2)
    box.plait("resume last --approve ok --detach")
    assert box.has_record("GateDecided")
    wait_until(lambda: "TOTAL COST" in (box.folder / "driver.log").read_text())


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("show nothing --json", "there is no run 'nothing'"),
        ("run -json --no-such-flag", "unknown flag"),
        ("run g.yaml --json=true", "g.yaml:1:"),
        ("run g.yaml --json --dry-run", "g.yaml has 1 error"),
        ("runs prune --older-than soon --json", "is not an age"),
        ("skills route x --skills-dir nowhere --json", "does not exist"),
        ("auto '[[goal reply=no]]' --plan-only --json", "the plan was refused"),
    ],
)
def test_with_json_an_error_is_json(box, line, said):
    box.graph("nodes: [{id: a, run: 'true', depends_on: [b]}]")
    done = box.plait(line, expect=1)
    assert said in json.loads(done.stdout)["error"] and said in done.stderr


def test_without_json_an_error_leaves_stdout_empty(box):
    assert box.plait("show nothing --json=false", expect=1).stdout == ""
