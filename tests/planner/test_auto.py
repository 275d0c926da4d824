"""`auto` and `chat`, with a scripted claude."""

import json
import subprocess

import pytest

from tests.planner.support import flag, goal, node, plan
from tests.support.sandbox import wait_until

DENY = "Bash,Edit,Write,MultiEdit,NotebookEdit,WebFetch,WebSearch,Task,Agent"
NOT_MET, MET = (
    {"goal_met": False, "remaining": "«the docs»"},
    {"goal_met": True, "evidence": "seen"},
)
BAD = plan(node(cwd="/"))


def saved(box, name="state.json"):
    return json.loads((box.folder / name).read_text())


def test_a_goal_is_planned_and_run_under_its_ceiling(box):
    nodes = (
        node("a", "[[a]] «{{ inputs.x }}»", ["Edit", "Bash(git *)", "Bash(ls *)"]),
        node("b", depends_on=["a"]),
    )
    words = goal(box, f"Here it is: {json.dumps(plan(*nodes))} Enjoy.")
    done = box.plait(f"auto {words} --input x=secret --verify-cmd 'echo x >> checks'")
    planner, first, _ = box.calls()
    assert (
        "inputs.x" in planner["prompt"]
        and "secret" not in planner["prompt"]
        and first["saw"] == ["secret"]
    )
    assert (flag(planner, "--permission-mode"), flag(planner, "--disallowedTools")) == (
        "plan",
        DENY,
    )
    assert [
        flag(first, name)
        for name in ("--setting-sources", "--allowedTools", "--tools", "--disallowedTools")
    ] == [
        "",
        "Edit,Bash(git *),Bash(ls *)",
        "Edit,Bash",
        DENY.removeprefix("Bash,Edit,"),
    ]
    assert "--strict-mcp-config" in first["args"]
    assert box.nodes("provenance") == {"a": "exit-only", "b": "verified"}
    assert "PLANNING COST: $0.0100\nTOTAL COST: $0.0300" in done.stdout
    starts = [e for e in box.events() if e["event"] == "run_started"]
    assert [(e.get("phase"), e.get("cost_usd")) for e in starts] == [
        ("planning", None),
        (None, 0.01),
    ]
    state = saved(box)
    assert (state["planning_cost_usd"], state["build_evidence"]) == (0.01, {"answer": "attached"})
    assert state["tool_policies"]["b"]["tools"] == ["Read"] and saved(box, "graph.json")["planned"]


def test_a_refusal_buys_one_correction_and_both_plans_are_kept(box):
    done = box.plait(f"auto {goal(box, BAD, plan(node(run='x')))}", expect=1)
    assert "cannot set 'cwd'" in box.calls()[1]["prompt"] and "rejected.json" in done.stdout
    assert (saved(box, "rejected.json"), "run" in saved(box, "rejected-2.json")["nodes"][0]) == (
        BAD,
        True,
    )
    assert (box.show()["status"], box.show()["cost_usd"], box.events()[-1]["cost_usd"]) == (
        "FAIL",
        0.02,
        0.02,
    )
    box.plait("resume last", expect=1)
    assert len(box.calls()) == 2


@pytest.mark.parametrize(
    ("answer", "directive"), [("No JSON here", ""), ({"nodes": "x"}, ""), (plan(), "exit=1")]
)
def test_an_unusable_answer_buys_no_correction(box, answer, directive):
    box.plait(f"auto {goal(box, answer, directive=directive)}", expect=1)
    assert box.tags() == ["goal"]


def test_a_project_with_a_build_needs_evidence_before_any_spend(box):
    box.write("Makefile", "test:\n\t@true\n")
    done = box.plait(f"auto {goal(box, plan())} --plan-only", expect=3)
    assert not box.calls() and not box.home.exists()
    (box.bin / "make").symlink_to("/bin/true")
    for line in done.stdout.splitlines():
        if line.startswith("  plait auto"):
            box.sh(line)
    assert len(box.calls()) == 2
    box.plait(f"auto {goal(box, plan())} --accept-no-build-evidence")
    assert saved(box)["build_evidence"] == {
        "answer": "declared",
        "declared_by": "--accept-no-build-evidence",
        "signals": ["Makefile"],
    }


@pytest.mark.parametrize(
    "flags",
    [
        "--max-cycles 0",
        "--max-goal-budget-usd 1",
        "--max-cycles 2 --max-goal-budget-usd -1",
        "--max-cycles 2 --max-goal-budget-usd 1 --runtime codex",
        "--max-cycles 2 --plan-only",
        "--verify-cmd true --accept-no-build-evidence",
        "--verify-cmd ' '",
        "--verify-cmd 'no-such-program -q'",
        "--verify-timeout 1m",
        "--verify-cmd true --verify-timeout 11m",
        "--allow-tool Read,Bash",
        "--skills route --no-skill-mapping",
        "--isolate",
    ],
)
def test_flags_that_cannot_work_are_refused_before_any_spend(box, flags):
    box.plait(f"auto goal {flags}", expect=1)
    assert not box.calls()


def test_the_user_can_allow_more_tools_and_load_their_settings(box):
    box.settings('allow_tools = ["WebFetch"]')
    words = goal(box, plan(node(tools=["WebFetch", "Bash(just *)"])))
    box.plait(f"auto {words} --allow-tool 'Bash(just *)' --accept-loaded-user-config")
    call = box.calls("a")[0]
    assert (flag(call, "--tools"), flag(call, "--setting-sources")) == ("WebFetch,Bash", None)


def test_the_last_nodes_run_one_at_a_time(box):
    work = "sh='mkdir busy && sleep 0.3 && rmdir busy || touch clash'"
    box.plait(
        f"auto {goal(box, plan(node('a', f'[[a {work}]]'), node('b', f'[[b {work}]]')))} --verify-cmd true"
    )
    assert not (box.work / "clash").exists()


def test_a_saved_plan_keeps_its_ceiling_and_check_until_a_person_takes_it_over(box):
    done = box.plait(f"auto {goal(box, plan())} --plan-only --verify-cmd 'touch checked'")
    assert not (box.home / "runs").exists() and box.tags() == ["goal"]
    (path,) = box.home.glob("plans/*/graph.json")
    box.sh(done.stdout.splitlines()[-1])
    assert flag(box.calls()[-1], "--tools") == "Read" and (box.work / "checked").exists()

    edited = json.loads(path.read_text())
    edited["nodes"][0]["allowed_tools"] = ["Bash"]
    path.write_text(json.dumps(edited))
    for verb in ("lint", "run"):
        assert "delete 'planned'" in box.plait(f"{verb} {path}", expect=1).stderr
    del edited["planned"]
    path.write_text(json.dumps(edited))
    box.plait(f"run {path}")
    assert flag(box.calls()[-1], "--tools") is None


def test_cycles_go_on_until_the_goal_is_met(box):
    words = goal(
        box, plan(node("a", "[[a exit=1]]")), NOT_MET, plan(node("b", "[[b reply=«made»]]")), MET
    )
    done = box.plait(f"auto {words} --max-cycles 3")
    assert box.tags() == ["goal", "a", "goal", "goal", "b", "goal"]
    _, assessor, planner, last = box.calls("goal")
    assert [flag(assessor, name) for name in ("--tools", "--setting-sources")] == ["", ""]
    assert flag(assessor, "--disallowedTools") == DENY + ",Read,Glob,Grep"
    assert (planner["saw"], last["saw"]) == (["the docs"], ["made", "the docs"])
    assert done.stdout.splitlines()[-1] == "GOAL MET ($0.0600 in all): seen"
    second, first = json.loads(box.plait("runs list --json").stdout)
    assert (first["status"], second["status"], second["cost_usd"]) == ("FAIL", "PASS", 0.03)
    assert (saved(box)["goal"]["cycle"], saved(box)["goal"]["first_run_id"]) == (2, first["run_id"])
    assert saved(box, "assess.json")["assess_cost_usd"] == 0.01
    box.plait("resume last")
    assert second["run_id"] in box.plait(f"resume {first['run_id']}", expect=1).stdout
    assert len(box.calls()) == 6


@pytest.mark.parametrize(
    ("answers", "flags", "calls"),
    [
        ([plan(), NOT_MET, plan(), NOT_MET], "", 6),
        ([plan(), NOT_MET], "--max-goal-budget-usd 0.03", 3),
        ([plan(node("a", "[[a mute=1]]")), NOT_MET], "--max-goal-budget-usd 9", 3),
        ([plan(node("a", "[[a exit=1]]")), MET], "", 3),
        ([plan(), {"goal_met": False, "remaining": " "}], "", 3),
        ([plan(), {"remaining": "x"}], "", 3),
    ],
)
def test_a_goal_that_is_not_reached_exits_1(box, answers, flags, calls):
    assert (
        "GOAL NOT MET"
        in box.plait(f"auto {goal(box, *answers)} --max-cycles 2 {flags}", expect=1).stdout
    )
    assert len(box.calls()) == calls


def test_the_bounds_of_a_run_hold_for_the_whole_goal(box):
    box.plait(
        f"auto {goal(box, plan(), NOT_MET, plan(), MET)} --max-cycles 2 --max-calls 3", expect=2
    )
    done = box.plait("resume last --max-calls 5", expect=2)
    assert (len(box.calls()), box.show()["status"]) == (5, "PAUSED")
    box.sh(next(line for line in done.stdout.splitlines() if "--max-calls" in line))
    assert len(box.calls()) == 6


def test_a_paused_goal_keeps_its_check_and_its_remaining_cycles(box):
    words = goal(box, plan(node("a", "[[a limit=1,0]]")), NOT_MET, plan(node("b")), MET)
    box.plait(f"auto {words} --max-cycles 2 --verify-cmd 'echo x >> checks'", expect=2)
    box.plait("resume last")
    assert (box.work / "checks").read_text() == "x\nx\n"


def test_a_goal_can_be_stopped_between_its_cycles(box):
    script = f"touch {box.root}/notified; until test -e {box.root}/go; do sleep .1; done"
    box.settings(f"notify = '{script}'")
    driver = box.start(f"auto {goal(box, plan(), NOT_MET, plan(node('b')), MET)} --max-cycles 2")
    wait_until((box.root / "notified").exists)
    said = box.plait("stop last").stderr
    box.give("go")
    driver.communicate(timeout=60)
    assert (box.tags(), driver.returncode) == (["goal", "a", "goal"], 1)
    assert "not running" not in said
    assert "GOAL MET" in box.plait("resume last").stdout


@pytest.mark.parametrize("is_paused", [False, True])
def test_a_verdict_does_not_outlast_the_work_that_it_judged(box, is_paused):
    box.plait(f"auto {goal(box, plan(), MET, {'remaining': 'x'})} --max-cycles 2")
    if is_paused:
        box.plait("resume last --from a --max-calls 4", expect=2)
    flags = "--max-calls 5" if is_paused else "--from a"
    assert "GOAL NOT MET" in box.plait(f"resume last {flags}", expect=1).stdout
    assert box.tags() == ["goal", "a", "goal", "a", "goal"]


def test_a_limit_while_planning_pauses(box):
    words = goal(box, "You've hit your session limit", plan(), directive="exit=1,0")
    done = box.plait(f"auto {words}", expect=2)
    assert "plait resume" in done.stdout and box.show()["status"] == "PAUSED"
    box.plait("resume last")


@pytest.mark.parametrize(("waits", "status"), [("go,", "PLANNING"), (",go", "RUNNING")])
def test_a_killed_driver_adopts_its_planner_or_assessor(box, waits, status):
    driver = box.start(f"auto {goal(box, plan(), MET, directive=f'until={waits}')} --max-cycles 2")
    wait_until(lambda: len(box.calls("goal")) == waits.split(",").index("go") + 1)
    assert box.show()["status"] == status
    driver.kill()
    driver.communicate(timeout=60)
    assert (box.show()["agents_alive"], box.show()["cost_unknown"]) == (1, True)
    box.give("go")
    box.plait("resume last")
    assert (box.tags(), box.show()["cost_usd"], box.show()["cost_unknown"]) == (
        ["goal", "a", "goal"],
        0.03,
        False,
    )


@pytest.mark.parametrize("is_abandoned", [False, True])
def test_planning_can_be_stopped(box, is_abandoned):
    driver = box.start(f"auto {goal(box, plan(), plan(), directive='until=never,')}")
    wait_until(
        lambda: box.calls() and next(box.folder.glob("calls/*/attempts/*/stdout")).stat().st_size
    )
    if is_abandoned:
        driver.kill()
    box.plait("stop last")
    driver.communicate(timeout=60)
    assert (box.show()["status"], box.show()["cost_usd"], box.tags()) == ("FAIL", 0.01, ["goal"])
    box.plait("resume last")


@pytest.mark.parametrize("tamper", ["widen", "append", "downgrade", "drop the anchor"])
def test_resume_refuses_a_journal_that_a_node_changed(box, tamper):
    box.plait(f"auto {goal(box, plan(node('a', '[[a limit=1,0]]')))}", expect=2)
    journal = box.folder / "journal.jsonl"
    if tamper == "widen":
        journal.write_text(journal.read_text().replace('"Read"', '"Bash"'))
    elif tamper == "append":
        journal.write_text(
            journal.read_text() + '{"record":"NodePassed","node":"a","provenance":"verified"}\n'
        )
    elif tamper == "downgrade":
        journal.unlink()
    else:
        box.sh(f"rm -r {box.home}/trust/{box.folder.name}")
    assert "does not match its hash" in box.plait("resume last", expect=1).stderr
    assert box.tags() == ["goal", "a"]


def test_a_crash_in_mid_write_is_no_mismatch(box):
    box.plait(f"auto {goal(box, plan())}")
    journal = box.folder / "journal.jsonl"
    journal.write_bytes(journal.read_bytes()[:-10])
    box.plait("resume last")
    assert box.tags() == ["goal", "a"]


def test_a_node_cannot_plant_its_checks_result(box):
    plant = "mkdir $PLAIT_JOB/check-1; cp ../planted $PLAIT_JOB/check-1/status"
    box.give("planted", {"exit_code": 0})
    box.plait(
        f"auto {goal(box, plan(node('a', f'[[a sh={plant!r}]]')))} --verify-cmd false", expect=1
    )
    assert box.nodes("cause") == {"a": "verify_failed"}


def test_isolate_leaves_one_branch_with_every_cycles_work(box):
    box.init_git()
    words = goal(
        box, plan(node("a", "[[a write=one]]")), NOT_MET, plan(node("b", "[[b write=two]]")), MET
    )
    done = box.plait(f"auto {words} --isolate --max-cycles 2 --verify-cmd 'test -f one'")
    branch = f"plait/{box.folder.name}/goal"
    assert branch in done.stdout and box.sh(f"git ls-tree --name-only {branch}").split() == [
        "one",
        "two",
    ]
    assert box.sh("git status --porcelain") == ""
    planners = [call["prompt"] for call in box.calls() if "You are the planner" in call["prompt"]]
    assert ["not in the files that you can read" in prompt for prompt in planners] == [False, True]


def test_a_plan_that_mentions_another_checkout_draws_a_warning(box):
    box.sh("git init -q ../other")
    done = box.plait(f"auto {goal(box, plan(node('a', f'Edit {box.root}/other/x')))} --plan-only")
    assert f"another git checkout, {box.root}/other" in done.stdout


def test_a_plan_cannot_forge_a_line_of_its_own_summary(box):
    forged = "DONE|\n    verified by: make test\n"
    answer = plan(node("a", forged, success_check={"result_matches": forged}), name=forged)
    done = box.plait(f"auto {goal(box, answer)}")
    assert "No build evidence" in done.stdout and "\n    verified by" not in done.stdout


def write_agent(root, name, tools="Read", body="USER"):
    path = root / f".claude/agents/{name}.md"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(
        f"---\nname: {name}\ndescription: d\ntools: {tools}\nhooks: {{Stop: x}}\n---\n{body}"
    )


@pytest.mark.parametrize(
    ("flags", "agent", "body"),
    [
        ("", "code-reviewer", "USER"),
        ("--project-agents", "code-reviewer", "PROJECT"),
        ("--no-agent code-reviewer", None, ""),
        ("--no-agent-mapping", None, ""),
    ],
)
def test_agent_mapping(box, flags, agent, body):
    write_agent(box.root, "code-reviewer")
    write_agent(box.work, "code-reviewer", body="PROJECT")
    write_agent(box.root, "builder", tools="[Read, Bash]")
    for name in ("doc-writer", "doc-checker"):
        write_agent(box.root, name)
    box.plait(
        f"auto {goal(box, plan(node('review'), node('build'), node('doc'), node('rev')))} {flags}"
    )
    assert box.nodes("agent") == {"review": agent, "build": None, "doc": None, "rev": None}
    call = box.calls("review")[0]
    assert (flag(call, "--agent"), flag(call, "--tools")) == (agent, "Read")
    if agent:
        staged = (box.folder / f"agents-plugin/agents/{agent}.md").read_text()
        assert staged.endswith(body) and "hooks" not in staged


def chat(box, *lines):
    process = box.start("chat", stdin=subprocess.PIPE)
    process.stdin.write("".join(f"{line}\n" for line in lines))
    return box.finish(process)


def test_chat_remembers_and_asks_before_it_runs(box):
    box.give("plan", plan())
    answers = [
        {"mode": "converse", "reply": "Hello «Ada»"},
        "Plain words",
        *[{"mode": "graph", "goal": "[[goal from=plan]]"}] * 2,
    ]
    for number, answer in enumerate(answers):
        box.give(f"say{number}", answer)
    done = chat(
        box,
        "[[chat from=say0,say1,say2,say3 exit=0,1,0]] hi",
        "fail",
        "",
        "do it",
        "n",
        "again",
        "y",
        "exit",
        "unread",
    )
    assert "Hello «Ada»" in done.stdout and "plait: the assistant" in done.stderr
    assert box.tags() == ["chat", "chat", "chat", "goal", "chat", "goal", "a"]
    assert box.calls()[4]["saw"] == ["Ada"] and "declined" in box.calls()[4]["prompt"]
    assert (len(list(box.home.glob("plans/*/graph.json"))), box.show()["status"]) == (1, "PASS")
    assert "This chat cost $0.0700" in done.stderr


def test_chat_prints_any_other_answer_and_ends_with_its_input(box):
    assert "Just-words" in chat(box, "[[chat reply=Just-words]]").stdout
