"""Plan, one lane a task, test, review, merge, approve, publish: real git and both real CLIs."""

import pytest

from tests.support.mock_api import Reply
from tests.support.sandbox import wait_until

GRAPH = """
name: fix-tasks
inputs:
  test: {default: pytest -q, description: The command that must pass}
budget_usd: 20
nodes:
  - id: plan
    prompt: Split TODO.md into independent tasks.
    permission_mode: plan
    model: haiku
    output_schema:
      type: object
      required: [tasks]
      properties: {tasks: {type: array, items: {type: string}}}
  - id: lanes
    depends_on: [plan]
    for_each: "{{ outputs.plan.tasks }}"
    worktree: lane
    nodes:
      - id: impl
        prompt: "Do this and commit it: {{ item }} {{ feedback.test }} {{ feedback.review }}"
        allowed_tools: [Read, Edit, Write, "Bash(git *)"]
      - {id: test, depends_on: [impl], run: "{{ inputs.test }}", feedback: {rerun: impl, max: 3}}
      - id: review
        depends_on: [test]
        runtime: codex
        permission_mode: plan
        prompt: "Review this branch against: {{ item }}. Start with LGTM if it is sound."
        success_check: {exit_zero: true, result_matches: ^LGTM}
        feedback: {rerun: impl, max: 2}
  - {id: combine, type: merge, depends_on: [lanes], worktree: result}
  - {id: final, depends_on: [combine], worktree: result, run: "{{ inputs.test }}"}
  - {id: ok, type: gate, depends_on: [final], prompt: Open the pull request?}
  - {id: pr, depends_on: [ok], worktree: result, run: git push -u origin HEAD && gh pr create --fill}
"""
TEST = """
from pathlib import Path


def test_nothing_is_broken():
    assert not list(Path().glob("broken*")), "RED-TEST"
"""


@pytest.fixture
def project(box):
    box.write("test_project.py", TEST)
    box.write(".gitignore", "__pycache__\n.pytest_cache\n")
    box.graph(GRAPH)
    box.init_git()
    box.sh("git init -q --bare ../remote.git && git remote add origin ../remote.git")
    box.sh(f"git remote set-url origin {box.root}/remote.git")
    (box.bin / "gh").write_text("#!/bin/sh\necho https://example.com/pull/1\n")
    (box.bin / "gh").chmod(0o755)


def plan(*tasks):
    return [Reply(tool="StructuredOutput", input={"tasks": tasks}, when="Split TODO.md")]


def impl(task, *steps, delay=0):
    """One attempt: each step is a file to write or a git command."""
    when = f"commit it: {task}"
    tools = [
        Reply(tool="Bash", input={"command": step}, when=when)
        if step.startswith("git ")
        else Reply(tool="Write", input={"file_path": step, "content": task}, when=when)
        for step in steps
    ]
    return [*tools, Reply("Committed.", when=when, delay=delay)]


def review(task, verdict):
    return [Reply(verdict, when=f"against: {task}")]


def commit(message):
    return f"git add -A && git commit -m {message}"


def test_three_tasks_a_red_test_a_review_round_and_a_kill(box, api, project):
    script = [
        *plan("task-a", "task-b", "task-c"),
        *impl("task-a", "a.txt", commit("a"), delay=3),
        *review("task-a", "LGTM"),
        *impl("task-b", "broken.txt", commit("b")),
        *impl("task-b", "git mv broken.txt b.txt && git commit -m b-mended"),
        *review("task-b", "LGTM"),
        *impl("task-c", "c.txt", commit("c")),
        *review("task-c", "NEEDS-A-NOTE"),
        *impl("task-c", "c-note.txt", commit("c-reviewed")),
        *review("task-c", "LGTM now"),
    ]
    api.script += script
    driver = box.start("run g.yaml")
    wait_until(lambda: len(api.bodies("commit it: task-a")) == 3, 90)
    driver.kill()
    driver.communicate(timeout=60)
    assert box.show()["status"] == "ABANDONED"

    assert "Open the pull request?" in box.plait("resume last", expect=2).stdout
    box.plait("resume last --approve ok")

    assert not api.script and len(api.bodies()) == len(script)
    assert all("task-b" in body for body in api.bodies("RED-TEST")) and api.bodies("RED-TEST")
    assert all("task-c" in body for body in api.bodies("NEEDS-A-NOTE")) and api.bodies(
        "NEEDS-A-NOTE"
    )
    pushed = box.sh(
        f"git -C ../remote.git log --no-merges --format=%s plait/{box.folder.name}/result"
    )
    assert sorted(pushed.split()) == ["a", "b", "b-mended", "c", "c-reviewed", "start"]
    attempts = box.nodes("attempts")
    assert [attempts[f"lanes/{index}/impl"] for index in range(3)] == [1, 2, 2]
    assert box.nodes("cost_usd")["lanes/0/impl"] == 0.009
    assert box.artifact("pr").endswith("https://example.com/pull/1\n")
    assert (box.sh("git status --porcelain"), box.sh("git log --format=%s")) == ("", "start")
    assert not box.processes()


def test_a_conflict_fails_the_merge_and_loses_nothing(box, api, project):
    api.script += plan("task-a", "task-b")
    for task in ("task-a", "task-b"):
        api.script += [*impl(task, "same.txt", commit(task)), *review(task, "LGTM")]
    assert "conflicts in same.txt" in box.plait("run g.yaml", expect=1).stdout
    assert [box.nodes()[name] for name in ("lanes", "combine", "pr")] == ["PASS", "FAIL", None]
    for index, task in enumerate(("task-a", "task-b")):
        assert box.sh(f"git show plait/{box.folder.name}/lane-{index}:same.txt") == task
