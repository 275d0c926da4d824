"""`plait skills eval`, with a scripted `claude`."""

import json
import os
import pty
import signal

import pytest

from plait.graph.problems import Report
from plait.trials.cases import TASK, TRIAL, read_cases
from tests.support.sandbox import wait_until
from tests.test_docs import PAGES, ROOT
from tests.trials.support import evaluate, latest, passes, printed_resume, states, write_skill
from tests.web.support import View

CASES = "../.claude/skills/notes/evals/trial.yaml"


def task(directive, check="test -f done"):
    return f"notes --runs 1 --concurrency 1 --task '[[t {directive}]]' --check '{check}'"


@pytest.fixture
def project(box):
    write_skill(box)
    box.init_git()
    return box


def test_the_router_answers_for_free_for_each_version(box):
    write_skill(box, about="Plot charts from tables of data", under=".claude/skills")
    write_skill(box, "sql", about="Tune slow SQL queries with indexes")
    box.init_git()
    write_skill(box, under=".claude/skills")
    text = "should_fire: [write the release notes and changelog, résumé]\r\n"
    text += "should_not_fire: [tune my slow SQL queries]\r\ntasks: [{prompt: a, check: b}]\r\n"
    box.write(".claude/skills/notes/evals/trial.yaml", "").write_bytes(text.encode("utf-16"))
    result = evaluate(box, "notes --only firing --against HEAD")
    assert [(row["arm"], row["answer"], row["fired"]) for row in result["routed"]] == [
        ("with", "notes", True),
        ("with", "no match", False),
        ("with", "sql", False),
        ("against", "no match", False),
        ("against", "no match", False),
        ("against", "sql", False),
    ]
    text = box.plait("skills eval .claude/skills/notes --dry-run --live --runs 3").stdout
    assert "fired on 1 of 2 prompts where it should\n    ✗ résumé -> no match" in text
    assert "makes 15 calls" in text and "no result can be evidence" in text
    assert not box.calls() and not (box.home / "runs").exists()
    assert box.sh("git status --short").splitlines() == [
        "M .claude/skills/notes/SKILL.md",
        "?? .claude/skills/notes/evals/",
    ]


def test_an_installed_version_is_no_rival_of_the_other(box):
    write_skill(box, "first")
    write_skill(box, "second")
    result = evaluate(box, "first --against second --should 'write release notes and a changelog'")
    assert [row["fired"] for row in result["routed"]] == [True, True]


def test_two_versions_are_kept_as_they_were_through_a_pause(box):
    folder = "my app/.claude/skills"
    write_skill(box, body="«old»", under=folder)
    box.write(f"{folder}/notes/data.txt", "old")
    box.write(f"{folder}/notes/evals/secret.sh", 'test "$(cat ../one ../two done)" = "1\n2\nt"')
    cases = """
        runs: 2
        setup: echo 1 > one  # {{ inputs.a }}
        tasks:
          - id: a
            setup: echo 2 > two
            prompt: "«{{ item }}» [[t write=done sh='find .claude -type f >>$HOME/seen; git commit -qm x --allow-empty']]"
            check: sh "$PLAIT_TRIAL_DIR/secret.sh"
    """  # noqa: E501
    box.write(f"{folder}/notes/evals/trial.yaml", cases)
    box.write("my app/README", "")
    box.init_git()
    write_skill(box, body="«new»", under=folder)
    box.write(f"{folder}/notes/data.txt", "new")
    line = "skills eval notes --against HEAD --max-calls 1 --concurrency 1"
    paused = box.plait(line, expect=2, cwd=box.work / "my app")
    assert "UNFINISHED" in paused.stdout and "uncommitted" not in paused.stderr
    box.sh("rm -r 'my app/.claude/skills/notes/SKILL.md'")
    assert "NO EVIDENCE" in box.plait("resume last --max-calls 0", expect=None).stdout
    assert [call["saw"] for call in box.calls()] == [
        ["{{ item }}", version] for version in ("new", "old", "old", "new")
    ]
    assert passes(latest(box)) == {"with": (2, 2), "against": (2, 2)}
    staged = sorted(path for path in (box.folder / "skills").rglob("*") if path.is_file())
    assert [path.read_text() for path in staged] == ["new", "old"]
    assert (box.root / "seen").read_text() == ""
    assert box.sh("git worktree list | wc -l; git branch") == "1\n* main"


def test_trying_failures_again_raises_no_rate(project):
    hangs_once = "test -f ~/hung || { touch ~/hung; sleep 100; }"
    tasks = [{"prompt": "[[t reply=DONE,no,DONE]]", "reply_matches": "DONE"}]
    tasks[0] |= {"check": hangs_once, "check_timeout": "3s"}
    project.write(CASES, json.dumps({"runs": 1, "tasks": tasks}))
    failures = {"task-1.with.1": "failed", "task-1.without.1": "failed"}
    assert states(evaluate(project, "notes --concurrency 1")) == failures
    assert "nothing left to do" in project.plait("resume last --retry-failed").stderr
    assert len(project.calls()) == 2
    assert "--retry-failed" not in project.plait("report last").stdout
    assert "Retry failed" not in View(project).ask("GET", f"/run/{project.folder.name}/").text
    project.plait("resume last --from task-1.without.1", expect=None)
    assert project.nodes()["task-1.without.1"] == "PASS"
    assert states(latest(project)) == failures


def test_only_attempts_without_a_verdict_are_paid_for_again(project):
    evaluate(project, task("mute=0,1,0"), expect=1)
    project.plait("resume last --retry-failed")
    assert len(project.calls()) == 3
    assert passes(latest(project)) == {"with": (0, 1), "without": (0, 1)}


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        (
            {"timeout": "5s"},
            {
                "events=use until=never": "failed",
                "until=never": "not_counted",
            },
        ),
        ({"attempt_budget_usd": 1}, {"cost=2": "failed", "mute=1": "not_counted"}),
        ({"setup": "false"}, {"": "not_counted"}),
    ],
)
def test_only_a_verdict_on_the_work_counts(project, settings, expected):
    use = {"type": "assistant", "message": {"content": [{"type": "tool_use", "name": "Read"}]}}
    project.give("use", use)
    tasks = [{"prompt": f"[[t {directive}]]", "check": "true"} for directive in expected]
    project.write(CASES, json.dumps({"runs": 1, "tasks": tasks, **settings}))
    found = states(evaluate(project, "notes --concurrency 6", expect=1))
    assert [found[f"task-{n + 1}.with.1"] for n in range(len(tasks))] == list(expected.values())


def test_a_session_that_was_never_offered_the_skill_says_nothing_of_firing(project):
    result = evaluate(project, "notes --should-not hello --live --runs 1", expect=1)
    assert result["measures"][0]["verdict"] == "not_measured"


def test_a_worktree_that_lost_its_git_file_is_left_and_no_other_repository_is_reset(project):
    project.sh("git init -q -b main . && git commit -qm home --allow-empty", cwd=project.root)
    done = project.plait("skills eval " + task('sh="rm .git,"'))
    assert "/worktrees: task-1.with.1\n" in done.stdout
    assert project.sh("git ls-files; git branch", cwd=project.root) == "* main"


def test_an_attempt_that_inherits_a_killed_ones_files_is_run_again(project):
    line = task('sh="touch done," until=never,')
    process = project.start(f"skills eval {line}")
    wait_until(lambda: list(project.home.glob("runs/*/worktrees/*/done")))
    for doomed in project.processes():
        doomed.send_signal(signal.SIGSTOP)
    for doomed in project.processes():
        doomed.kill()
    project.finish(process, expect=None)
    done = project.plait("resume last", expect=1)
    assert "began on files that an earlier attempt had changed" in done.stdout
    project.plait(printed_resume(done.stdout), expect=None)
    assert passes(latest(project)) == {"with": (0, 1), "without": (0, 1)}


def test_a_terminal_is_asked_before_anything_is_spent(project):
    ours, theirs = pty.openpty()
    os.write(ours, b"\n")
    project.plait(f"skills eval {task('')}", expect=1, stdin=theirs, stderr=theirs)
    said = b""
    while b"Nothing was spent" not in said:
        said += os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    assert b"makes 2 calls" in said and not project.calls()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("note", "did you mean 'notes'?"),
        ("notes", "list cases in"),
        ("notes --task x", "each --task needs one --check"),
        ("notes --should x --against nowhere", "is in no repository"),
        ("notes --task x --check y", "not in a git repository"),
        ("notes --task x --check y --live", "--live needs prompts"),
        ("notes --should x --live --runtime codex", "--live needs claude"),
        ("notes --should x --live --runs 99999", "over the limit"),
        ("manual --should x", "manual-only"),
    ],
)
def test_what_cannot_be_measured_is_refused_for_free(box, flags, message):
    write_skill(box)
    write_skill(box, "manual", more="disable-model-invocation: true\n")
    assert message in box.plait(f"skills eval {flags}", expect=1).stderr
    assert not box.calls()


def test_a_check_that_sh_cannot_read_is_refused_for_free(project):
    done = project.plait(f"skills eval {task('', 'if true')}", expect=1)
    assert "not valid for sh" in done.stderr and not project.calls()


def test_codex_cannot_go_without_a_skill_in_the_users_home(project):
    write_skill(project, under="../.agents/skills")
    assert "both arms" in project.plait(f"skills eval {task('')} --runtime codex", expect=1).stderr


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("", "1:1: a trial's file must be a map"),
        ("tasks: [", "not valid YAML"),
        ("should_fier: [a]", "1:1: unknown key 'should_fier'; did you mean 'should_fire'?"),
        ("should_fire: a", "must be a list"),
        ("runs: 0", "must be 1 or more"),
        ("tasks: [{prompt: a}]", "1:9: nothing judges this task"),
        ("tasks: [{prompt: a, check: null}]", "nothing judges this task"),
        ("tasks: [{prompt: a, check: ' '}]", "'check' is empty"),
        ("tasks: [{prompt: a, reply_matches: ''}]", "nothing judges this task"),
        ("tasks: [{id: ../a, prompt: a, check: b}]", "not a valid id"),
        ("tasks: [{prompt: a, reply_matches: '('}]", "not a valid regular expression"),
    ],
)
def test_a_bad_file_is_refused_with_its_place(tmp_path, text, problem):
    (path := tmp_path / "trial.yaml").write_text(text)
    assert read_cases(str(path), report := Report()) is None
    assert problem in "\n".join(map(str, report.errors))


def test_the_manual_has_every_key_and_an_example_that_loads(tmp_path):
    page = PAGES[ROOT / "docs/trials.md"]
    assert not [key for key in (*TRIAL.keys, *TASK.keys) if f"`{key}`" not in page]
    (path := tmp_path / "trial.yaml").write_text(page.split("```yaml\n")[1].split("```")[0])
    assert read_cases(str(path), Report()).tasks[0].id == "merge"
