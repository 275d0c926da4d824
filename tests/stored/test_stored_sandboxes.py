"""Lanes, goals, plans and trials that a release left unfinished. `make_samples.py` made them."""

import json

import pytest

from tests.planner.support import flag
from tests.stored.test_stored import contents, every_format, known_then
from tests.support.stored_sandbox import restore_sandbox

pytestmark = every_format


def new_calls(box, line, expect=0):
    """Runs `plait`, and gives the calls that it made. A sample holds the log of earlier ones."""
    before = len(box.calls())
    box.plait(line, expect)
    return box.calls()[before:]


def tags(calls):
    return [call["tag"] for call in calls]


def ending(box):
    run = box.show()
    return run["status"], run["cost_usd"], run["cost_unknown"]


def files_on(box, lane):
    """The text of each file that the run added to that lane's branch."""
    branch = f"plait/{box.folder.name}/{lane}"
    names = box.sh(f"git diff --name-only main {branch}").splitlines()
    return {name: box.sh(f"git show {branch}:{name}") for name in names}


def assert_checkout_is_untouched(box):
    assert box.sh("git status --porcelain; git log --format=%s") == "start"
    assert len(box.sh("git worktree list").splitlines()) == 1


@pytest.mark.parametrize(
    ("name", "status", "node"),
    [
        ("paused-lanes", "PAUSED", "polish"),
        ("abandoned-lane", "ABANDONED", "draft"),
        ("abandoned-lane-lost-agent", "ABANDONED", "draft"),
        ("between-cycles", "PASS", "a"),
    ],
)
def test_a_run_reads_as_it_did_and_reading_changes_nothing(box, version, name, status, node):
    shown = restore_sandbox(box, version, name)
    before = contents(box.folder)
    assert known_then(box.show(), shown) == shown
    assert [run["status"] for run in json.loads(box.plait("runs list --json").stdout)] == [status]
    assert f"[[{node} " in box.plait(f"logs last {node}").stdout
    assert contents(box.folder) == before


def test_lanes_paused_at_a_gate_are_merged_with_their_uncommitted_work(box, version):
    restore_sandbox(box, version, "paused-lanes")
    lane = box.folder / "worktrees/code"
    status = "git status --porcelain --ignored"
    unsaved = ["A  added.txt", " M code.txt", "?? new.txt", "!! ignored.txt"]
    assert box.sh(status, lane).splitlines() == unsaved
    assert new_calls(box, "resume last", expect=2) == []
    assert box.sh(status, lane).splitlines() == unsaved

    calls = new_calls(box, "resume last --approve ok --note Fine")
    assert [(call["tag"], call["saw"]) for call in calls] == [("finish", ["Fine"])]
    assert ending(box) == ("PASS", 0.28, False)
    assert files_on(box, "result") == {
        "added.txt": "1",
        "code.txt": "code\npolish\nfinish",
        "docs.txt": "docs",
        "new.txt": "Café",
    }
    assert (box.root / "set-up").read_text().split() == ["code", "docs", "result"]
    assert_checkout_is_untouched(box)


def test_an_agent_that_outlived_its_driver_is_collected_checked_and_committed(box, version):
    restore_sandbox(box, version, "abandoned-lane")
    calls = new_calls(box, "resume last")
    assert [(call["tag"], call["saw"]) for call in calls] == [("ship", ["Café"])]
    assert ending(box) == ("PASS", 0.76, False)
    assert box.nodes("provenance")["build"] == "verified"
    assert files_on(box, "code") == {"code.txt": "draft\nbuild", "half.txt": "begun"}
    assert_checkout_is_untouched(box)


def test_only_an_agent_that_died_with_its_driver_starts_again(box, version):
    restore_sandbox(box, version, "abandoned-lane-lost-agent")
    assert tags(new_calls(box, "resume last")) == ["build", "ship"]
    assert ending(box) == ("PASS", 0.76, True)
    assert files_on(box, "code") == {"code.txt": "draft\nbuild", "half.txt": "begun\nbegun"}
    assert_checkout_is_untouched(box)


def test_a_goal_between_cycles_goes_on_from_its_assessment(box, version):
    shown = restore_sandbox(box, version, "between-cycles")
    calls = new_calls(box, "resume last")
    assert tags(calls) == ["goal", "b", "goal"]
    assert calls[0]["saw"] == ["the docs"]
    run = box.show()
    assert (run["run_id"], run["goal"]["met"]) == (shown["goal"]["next_run"], True)
    assert run["goal"]["earlier_runs"] == [shown["run_id"]]
    assert ending(box) == ("PASS", 0.52, False)
    assert files_on(box, "goal") == {"one": "a", "two": "b"}
    assert box.nodes("provenance")["b"] == "verified"
    assert (box.root / "checks").read_text().startswith("checked\nchecked\n")
    assert_checkout_is_untouched(box)


def test_a_goals_journal_is_still_held_to_its_hash(box, version):
    restore_sandbox(box, version, "between-cycles")
    journal = box.folder / "journal.jsonl"
    journal.write_bytes(journal.read_bytes().replace(b"test -f one", b"test -f two"))
    assert "does not match its hash" in box.plait("resume last", expect=1).stderr
    assert box.tags() == ["goal", "a", "goal"]


def test_a_saved_plan_runs_with_the_flags_that_it_was_made_with(box, version):
    shown = restore_sandbox(box, version, "saved-plan")
    (path,) = box.home.glob("plans/*/graph.json")
    assert known_then(json.loads(box.plait(f"run {path} --dry-run --json").stdout), shown) == shown

    (call,) = new_calls(box, f"run {path}")
    assert (flag(call, "--tools"), flag(call, "--setting-sources")) == ("Write,WebFetch", "")
    assert ending(box) == ("PASS", 0.01, False)
    assert box.nodes("provenance")["a"] == "verified"
    assert files_on(box, "goal") == {"one": "a"}
    assert_checkout_is_untouched(box)


def past_trials(box):
    return json.loads(box.plait("skills eval notes --past --json").stdout)


def test_a_stopped_trial_reads_as_it_did(box, version):
    shown = restore_sandbox(box, version, "stopped-trial")
    before = contents(box.folder)
    assert known_then({"run": box.show(), "past": past_trials(box)}, shown) == shown
    assert contents(box.folder) == before


def test_a_stopped_trial_ends_with_the_commands_in_its_journal(box, version):
    restore_sandbox(box, version, "stopped-trial")
    assert "-m plait.context.trials.worktrees" in (box.folder / "journal.jsonl").read_text()
    stopped = box.calls()[-1]
    continued, *others = new_calls(box, "resume last", expect=None)
    assert flag(continued, "--resume") == stopped["session"]
    assert [(call["tag"], call["saw"]) for call in others] == [
        ("t", []),
        ("t", ["Short sentences."]),
    ]
    assert ending(box) == ("PASS", 0.05, False)
    (trial,) = past_trials(box)
    arms = trial["measures"][0]["arms"]
    assert [(arm["arm"], arm["passed"], arm["attempts"]) for arm in arms] == [
        ("with", 2, 2),
        ("without", 2, 2),
    ]
    # `hide` kept the skill out of each lane, and `collect` kept each patch and removed the lane.
    assert set((box.root / "seen").read_text().split()) == {".git", ".gitignore", "done"}
    patches = [box.artifact(f"{attempt['node']}.diff") for attempt in trial["attempts"]]
    # The attempt that was stopped has its work from before the stop, as well as from after it.
    assert [patch.count("\n+work") for patch in patches] == [1, 2, 1, 1]
    assert box.sh("git branch") == "* main"
    assert_checkout_is_untouched(box)
