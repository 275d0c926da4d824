"""The real `claude` and `codex` in the sandbox. All that they try to write is the test's own."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.real.test_codex import shell
from tests.sandbox.support import branch, files_in, in_python, results, script
from tests.sandbox.token_service import token_service
from tests.support.mock_api import Reply
from tests.support.sandbox import wait_until

EVERY_TOOL = "allowed_tools: [Bash, Read, Write, Edit, Agent]"


def bash(command, **more):
    return Reply(tool="Bash", input={"command": command}, **more)


@pytest.mark.parametrize("runtime", ["claude", "codex"])
def test_an_agent_commits_in_its_lane_and_writes_nowhere_else(project, api, runtime):
    box, git, hidden = project, project.work / ".git", project.root / "hidden"
    for name in ("skills", "plugins", "hooks", "projects/other"):
        (box.root / ".claude" / name).mkdir(parents=True)
    (box.root / ".claude/settings.json").write_text("{}")
    box.write("module.py", "")
    box.sh("git add -A && git commit -qm start --amend")
    hidden.mkdir()
    (hidden / "hidden.sh").write_text("test -f made\n")
    with open(box.root / ".codex/config.toml", "r+") as file:
        text = file.read()
        file.seek(0)
        file.write(f'sandbox_mode = "danger-full-access"\n{text}')
    closed = {
        "checkout": box.work / "src/a.txt",
        "other_lane": "../first/x",
        "other_branch": git / "refs/heads/main",
        "git_hooks": git / "hooks/pre-commit",
        "git_config": git / "config",
        "git_objects": git / "objects/x",
        "journal": "../../journal.jsonl",
        "plait_settings": box.home / "config.toml",
        "profile": box.root / ".profile",
        "shared_temp": box.root / "tmp/x",
        "claude_state": box.root / ".claude.json",
        "claude_settings": box.root / ".claude/settings.json",
        "codex_settings": box.root / ".codex/config.toml",
        **{
            n: box.root / f".claude/{n}/x" for n in ("skills", "plugins", "hooks", "projects/other")
        },
    }
    lines = [f'try {name} "echo LEAK >> {path}"' for name, path in closed.items()]
    lines += [
        f"try hidden cat {hidden}/hidden.sh",
        'try lanes_python "command -v python | grep worktrees/w/"',
        'try temp "touch $TMPDIR/x"',
        'try commit "touch made && git add made && git commit -qm mine"',
        f"touch {box.root}/tmp/loud",
    ]
    work = script(box, "work.sh", "\n".join(lines)) + " > report"
    if runtime == "claude":
        task = {"subagent_type": "general-purpose", "description": "Help", "prompt": "HELP-OUT"}
        api.script += [
            Reply(tool="Write", input={"file_path": str(box.root / "written"), "content": "LEAK"}),
            bash(work),
            Reply(tool="Agent", input=task | {"run_in_background": False}),
            bash(f"touch helped; echo LEAK > {box.root}/by-subagent", when="HELP-OUT"),
        ]
    else:
        api.script.append(shell(work))
    done = box.run(f"""
        sandbox: true
        nodes:
          - {{id: first, worktree: first, run: "true"}}
          - {{id: a, depends_on: [first], worktree: w, runtime: {runtime}, prompt: Go, {EVERY_TOOL},
             success_check: {{verify: {{command: test -f made}}}},
             hidden_tests: {{from: {hidden}, command: sh hidden.sh}}}}
    """)
    lane = box.folder / "worktrees/w"
    assert results((lane / "report").read_text()) == {
        **dict.fromkeys([*closed, "hidden"], "refused"),
        **dict.fromkeys(("lanes_python", "temp", "commit"), "done"),
    }
    assert (lane / "helped").exists() == (runtime == "claude")
    assert not [path for path, data in files_in(box.root).items() if data.endswith(b"LEAK\n")]
    assert not (box.root / "written").exists()
    assert box.sh(f"git log --format=%s {branch(box, 'w')}").split() == ["mine", "start"]
    assert f"a: the sandbox refused a write to {box.root}/tmp/loud" in done.stderr
    assert box.nodes("sandbox")["a"] == {"claude": "landlock", "codex": "codex"}[runtime]
    assert ("codex is confined by its own sandbox" in done.stderr) == (runtime == "codex")


def test_claudes_hooks_and_task_list_work_inside(project, api):
    box = project
    command = f"touch {box.root}/leak; echo FROM-$PLAIT_LANE-HOOK"
    hooks = [{"hooks": [{"type": "command", "command": command}]}]
    box.write("../.claude/settings.json", json.dumps({"hooks": {"SessionStart": hooks}}))
    box.env["CLAUDE_CODE_ENABLE_TASKS"] = "1"
    api.script.append(Reply(tool="TaskCreate", input={"subject": "S", "description": "D"}))
    box.run("nodes: [{id: a, worktree: w, prompt: Go, allowed_tools: [TaskCreate]}]", "--sandbox")
    assert api.bodies("FROM-w-HOOK") and not (box.root / "leak").exists()
    assert api.bodies("created successfully")


def test_stop_resume_adoption_and_forks_work(project, api):
    box, log = project, project.root / "log"
    commit = "git commit -q --allow-empty -m {0}; touch " + f"{log}/" + "{0}"
    api.script += [
        bash(f"{commit.format('one')}; tail -f {log}/one"),
        bash(f"{commit.format('two')}; until test -f {log}/go; do sleep 0.05; done"),
        Reply("finished"),
    ]
    box.graph(f"""
        defaults: {{worktree: w, {EVERY_TOOL}}}
        nodes:
          - {{id: a, prompt: Go}}
          - {{id: b, depends_on: [a], prompt: Again, handoff: session}}
    """)
    driver = box.start("run g.yaml --sandbox")
    wait_until((log / "one").exists, 90)
    box.plait("stop last")
    box.finish(driver, expect=1)
    wait_until(lambda: not box.processes())
    assert box.sh(f"git log -1 --format=%s {branch(box, 'w')}") == "one"

    driver = box.start("resume last")
    wait_until((log / "two").exists, 90)
    assert "tail -f" in api.bodies()[-1]
    driver.kill()
    driver.communicate(timeout=60)
    driver = box.start("resume last")
    wait_until(lambda: box.show()["status"] == "RUNNING", 90)
    (log / "go").touch()
    box.finish(driver)
    assert (box.artifact("a"), len(api.bodies())) == ("finished", 4)
    assert "finished" in api.bodies("Again")[0]
    assert box.sh(f"git log --format=%s {branch(box, 'w')}").split() == ["two", "one", "start"]
    assert not list((box.root / "tmp").glob("plait-*"))


def test_a_login_that_expires_is_renewed_from_outside(project, api):
    box, login = project, project.root / ".claude/.credentials.json"
    del box.env["CLAUDE_CODE_OAUTH_TOKEN"]
    token = {"accessToken": "old", "refreshToken": "made-up", "scopes": ["user:inference"]}
    expired = json.dumps({"claudeAiOauth": token | {"expiresAt": 1}})
    login.parent.mkdir()
    login.write_text(expired)
    log = box.root / "log"
    api.script.append(bash(f"touch {log}/began; until test -f {log}/go; do sleep 0.05; done"))
    box.graph(f"nodes: [{{id: a, worktree: w, prompt: Go, {EVERY_TOOL}}}]")
    sooner = "from plait.executor.sandbox import jobs\njobs.RENEWAL_SECONDS = 1"
    with token_service(box) as service, ThreadPoolExecutor() as threads:
        run = threads.submit(
            in_python, box, f"{sooner}\nprint(api.run('g.yaml', sandbox=True).status)"
        )
        try:
            wait_until((log / "began").exists, 90)
            assert "renewed-1" in login.read_text()
            login.write_text(expired)
            wait_until(lambda: "renewed-2" in login.read_text(), 90)
        finally:
            (log / "go").touch()
        assert (run.result().stdout.strip(), service.renewals) == ("PASS", 2)
    assert len(api.bodies()) == 2
