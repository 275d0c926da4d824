"""Whatever happens to a lane, its work is in the result or the run says why not."""

import os
import signal

import pytest

from plait.executor.interface import Job
from plait.executor.missing_programs import missing_program
from plait.executor.outcomes import read_outcome
from plait.process.status import Status
from tests.support.sandbox import is_alive, wait_until

GATED = """
nodes:
  - {id: a, worktree: w, commit: %s, prompt: "[[a write=new.txt]]"}
  - {id: g, type: gate, depends_on: [a]}
"""
MERGE = "  - {id: m, type: merge, depends_on: [%s], worktree: result}\n"


def files_on(box, lane):
    return set(box.sh(f"git ls-tree -r --name-only plait/{box.folder.name}/{lane}").split())


def hook(box, name, script, folder=".git/hooks"):
    box.write(f"{folder}/{name}", f"#!/bin/sh\n{script}\n").chmod(0o755)


def test_what_set_up_and_copying_made_is_never_committed(repo):
    repo.sh("mkdir .venv; touch .venv/mine; echo A=1 > .env; touch untracked.cfg forgotten.py")
    done = repo.run("""
        worktree_copy: [.env, "*.cfg", absent]
        worktree_setup: ln -s $PLAIT_REPO/.venv .venv; echo lock >> shared.txt;
          mkdir deps; cd deps; touch $(seq 150)
        nodes:
          - {id: own, worktree: w, run: "touch a; git add a; git add -A -- ':!shared.txt'; git commit -qm a"}
          - {id: b, depends_on: [own], worktree: w, commit: true, run: "cp .env b; git add -f deps"}
    """)
    assert files_on(repo, "w") == {".gitignore", "shared.txt", "a", "b"}
    assert repo.sh(f"git show plait/{repo.folder.name}/w:shared.txt") == "start"
    assert not (repo.folder / "worktrees/w").exists() and (repo.work / ".venv/mine").exists()
    assert "matches 'absent'" in done.stderr and "changes: forgotten.py" in done.stderr


def test_a_lane_has_the_agents_ignored_files_and_a_port_of_its_own(repo):
    repo.write(".git/info/exclude", ".claude/\nCLAUDE.local.md\n")
    for name in (".claude/settings.local.json", ".claude/worktrees/x/f", "CLAUDE.local.md"):
        repo.write(name, "mine")
    look = "echo $PLAIT_REPO $PLAIT_PORT $(cat CLAUDE.local.md) $(ls .claude)"
    repo.run(f"nodes: [{{id: a, for_each: [1, 2], worktree: w, run: '{look}'}}]")
    first, second = (repo.artifact(f"a/{index}").split() for index in (0, 1))
    assert first.pop(1) != second.pop(1)
    assert first == second == [str(repo.work), "mine", "settings.local.json"]


@pytest.mark.parametrize("pattern", ["../x", "/etc/hosts", "~/.netrc", "''"])
def test_only_the_repositorys_files_can_be_copied(box, pattern):
    box.graph(f"worktree_copy: [{pattern}]\nnodes: [{{id: a, run: 'true'}}]")
    done = box.plait("lint g.yaml", expect=1)
    assert "inside the repository" in done.stdout + done.stderr


def test_hooks_in_an_ignored_folder_run_and_take_the_graphs_message(repo):
    repo.write(".husky/_/.gitignore", "*")
    hook(repo, "commit-msg", 'grep -q "^fix: " "$1" || { echo not ours; exit 1; }', ".husky/_")
    repo.sh("git config core.hooksPath .husky/_")
    graph = (
        "inputs: [task]\nnodes: [{id: a, worktree: w, commit: %s, run: git clean -xfd; touch f}]"
    )
    repo.run(graph % "true", "--input 'task=the `bug`'", expect=1)
    assert "not ours" in repo.nodes("detail")["a"]
    repo.run(graph % "'fix: {{ inputs.task }}'", "--input 'task=the `bug`'")
    assert repo.sh(f"git log -1 --format=%s plait/{repo.folder.name}/w") == "fix: the `bug`"


def test_a_new_commit_message_does_not_pay_for_the_work_again(repo):
    hook(repo, "commit-msg", 'grep -q "^fix: " "$1"')
    graph = "inputs: {t: {default: x}}\nnodes: [{id: a, worktree: w, commit: %s, prompt: '[[a write=f]]'}]"
    repo.run(graph % "true", expect=1)
    repo.graph(graph % "'fix: {{ inputs.t }}'")
    repo.plait("resume last --reload --retry-failed")
    assert repo.tags() == ["a"]


def test_hooks_that_a_lane_cannot_reach_are_named(repo):
    repo.sh("mkdir ../hooks; git config core.hooksPath ../hooks")
    assert "hooks cannot run" in repo.run("nodes: [{id: a, worktree: w, run: 'true'}]").stderr


@pytest.mark.parametrize(("check", "code"), [("test -f f", 0), ("grep -q a f", 1)])
@pytest.mark.parametrize("hook_exit", [1, 0])
def test_what_a_hook_reformats_is_committed_and_checked_again(repo, check, code, hook_exit):
    hook(repo, "pre-commit", f"grep -q A f || {{ echo A > f; exit {hook_exit}; }}")
    verify = f"{{verify: {{command: 'echo >> {repo.root}/checks; {check}'}}}}"
    node = f"id: a, worktree: w, commit: true, prompt: '[[a write=f]]', success_check: {verify}"
    repo.run(f"nodes: [{{{node}}}]", expect=code)
    assert repo.sh(f"git show plait/{repo.folder.name}/w:f") == "A"
    assert (repo.root / "checks").read_text() == "\n\n"


def test_a_checked_file_is_not_left_out_of_a_merge(repo):
    check = "success_check: {verify: {command: test -f new.txt && touch report}}"
    graph = f"nodes:\n  - {{id: a, worktree: w, prompt: '[[a write=new.txt]]', {check}}}\n"
    repo.run(graph + MERGE % "a", expect=1)
    assert "lane w has uncommitted changes in new.txt;" in repo.nodes("detail")["m"]


@pytest.mark.parametrize(
    "removal",
    [
        "git worktree remove --force {lane}; git branch -D {branch}",
        "rm -rf {lane}",
        "git update-ref -d refs/heads/{branch}",
    ],
)
def test_a_lane_that_goes_at_a_gate_is_merged_all_the_same(repo, removal):
    repo.run(GATED % "true" + MERGE % "g", expect=2)
    repo.sh(removal.format(lane=repo.folder / "worktrees/w", branch=f"plait/{repo.folder.name}/w"))
    repo.sh("git reflog expire --expire=now --all; git gc -q --prune=now")
    repo.plait("resume last --approve g")
    assert "new.txt" in files_on(repo, "result") and repo.tags() == ["a"]


def test_uncommitted_work_comes_back_even_if_no_node_follows(repo):
    repo.run(GATED % "false", expect=2)
    repo.sh(f"rm -rf {repo.folder}/worktrees/w")
    assert "is kept at" in repo.plait("resume last --approve g").stdout
    assert (repo.folder / "worktrees/w/new.txt").read_text() == "a\n"


def test_a_lane_whose_checkpoint_is_gone_too_fails_the_run(repo):
    repo.run(GATED % "false" + MERGE % "g", expect=2)
    repo.sh(f"rm -rf {repo.folder}/worktrees/w .git/refs/plait; git gc -q --prune=now")
    repo.plait("resume last --approve g", expect=1)
    assert "its work is lost" in repo.nodes("detail")["m"]


def test_an_emptied_lane_never_leads_git_to_the_repository_around_it(repo):
    repo.sh("git init -q; echo secret > private; git commit -qm home --allow-empty", repo.root)
    once = f"test -e {repo.root}/done || {{ touch {repo.root}/done; rm -rf .git *; git add -A ~; }}"
    repo.run(
        f"""
        nodes:
          - {{id: a, worktree: w, run: touch kept}}
          - {{id: b, depends_on: [a], worktree: w, commit: true, run: '{once}; true'}}
        """,
        expect=1,
    )
    assert "no longer a git worktree" in repo.nodes("detail")["b"]
    assert "w.broken1" in repo.plait("resume last --retry-failed").stderr
    assert "kept" in files_on(repo, "w")
    assert repo.sh("git ls-files; git log --all --format=%s", repo.root) == "home"


def test_the_starting_commit_outlives_an_amend(repo):
    base = repo.sh("git rev-parse HEAD")
    node = "{id: a, depends_on: [g], worktree: w, run: git rev-parse HEAD}"
    repo.run(f"nodes: [{{id: g, type: gate}}, {node}]", expect=2)
    repo.sh("git commit -q --amend -m other; git reflog expire --expire=now --all")
    repo.sh("git gc -q --prune=now")
    repo.plait("resume last --approve g")
    assert repo.artifact("a").strip() == base


def test_work_in_a_submodule_is_restored_merged_and_kept(repo):
    repo.sh("git init -q lib; cd lib; touch old; git add .; git commit -qm old", repo.root)
    repo.sh(f"git submodule add -q {repo.root}/lib lib; git commit -qm lib")
    repo.run(
        """
nodes:
  - {id: a, worktree: w, prompt: "[[a write=lib/new]]"}
  - {id: g, type: gate, depends_on: [a]}
  - {id: b, depends_on: [g], worktree: w, commit: true, run: test -f lib/old}
  - {id: m, type: merge, depends_on: [b], worktree: result, success_check: {verify: {command: test -f lib/new}}}
        """,
        expect=2,
    )
    repo.sh(f"rm -rf {repo.folder}/worktrees/w")
    repo.plait("resume last --approve g")
    assert not list((repo.folder / "worktrees").iterdir())
    repo.plait("runs prune --older-than 0s")
    repo.sh("git -C lib gc -q --prune=now; git merge -q $(git branch --list '*/result')")
    assert repo.sh("git submodule -q update --no-fetch; cat lib/new") == "a"


def test_a_repository_that_an_agent_made_keeps_its_lane(repo):
    work = "git init -q inner && git -C inner commit -qm x --allow-empty"
    done = repo.run(f"nodes: [{{id: a, worktree: w, commit: true, run: '{work}'}}]")
    assert "only copy of the commits in inner" in done.stdout


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_a_merge_that_is_cut_off_is_done_again(repo, ending):
    mark = repo.root / "merging"
    lock = "touch $(git rev-parse --git-path index.lock)"
    hook(repo, "pre-merge-commit", f"test -e {mark} || {{ {lock} {mark}; sleep 60; }}")
    each = (
        "{id: each, for_each: [a, b], worktree: w, commit: true, prompt: '[[a write={{ item }}]]'}"
    )
    repo.graph(f"nodes:\n  - {each}\n" + MERGE % "each")
    driver = repo.start("run g.yaml")
    wait_until(mark.exists, 90)
    if ending == "stop":
        repo.plait("stop last")
    else:
        for process in repo.processes():
            process.suspend()
        for process in repo.processes():
            process.kill()
    repo.finish(driver, expect=None)
    repo.plait("resume last")
    assert {"a", "b"} <= files_on(repo, "result") and repo.tags() == ["a", "a"]


def test_a_lock_that_a_killed_git_left_does_not_stop_the_commit(repo):
    work = "touch f $(git rev-parse --git-path index.lock)"
    repo.run(f"nodes: [{{id: a, worktree: w, commit: true, run: '{work}'}}]")
    assert "f" in files_on(repo, "w")


def test_a_missing_program_is_no_verdict_and_costs_no_round(repo):
    graph = """
        nodes:
          - {id: a, prompt: "[[a]]"}
          - id: b
            depends_on: [a]
            %s
            feedback: {rerun: a, max: 3}
    """
    repo.run(graph % "run: pytset -q", expect=1)
    assert "`pytset` is not installed" in repo.nodes("detail")["b"] and repo.tags() == ["a"]
    checked = "prompt: '[[b]]'\n            success_check: {verify: {command: pytset -q}}"
    repo.run(graph % checked, expect=1)
    repo.plait("resume last --retry-failed", expect=1)
    hook(repo, "pytset", "true", "../bin")
    repo.plait("resume last --retry-failed")
    assert repo.tags() == ["a", "a", "b"]


def test_a_missing_program_can_be_expected_or_be_the_works_fault(repo):
    repo.run("""
        nodes:
          - {id: gone, run: "true", success_check: {verify: {command: pytset, expect_exit: 127}}}
          - id: script
            prompt: "[[a sh='echo ecoh > go.sh,echo echo > go.sh']]"
            success_check: {verify: {command: sh go.sh}}
            retry: {max: 1, on: [verify_failed]}
    """)


@pytest.mark.parametrize(
    ("code", "output", "program"),
    [
        (127, "sh: 1: pytest: not found", "pytest"),
        (127, "sh: line 1: jest: command not found", "jest"),
        (127, "/usr/bin/env: 'node': No such file or directory", "node"),
        (127, "sh: 1: .venv/bin/pytest: not found", ".venv/bin/pytest"),
        (2, "make: go: No such file or directory\nmake: *** [Makefile:2: test] Error 127", "go"),
        (1, "/usr/bin/python3: No module named pytest\n", "pytest"),
        (2, "error: Failed to spawn: `ruff`\n  Caused by: No such file or directory (2)", "ruff"),
        (1, "> jest\n\nsh: 1: jest: not found\n\u2009ELIFECYCLE\u2009 Command failed.", "jest"),
        (1, "sh: 1: tput: not found\n1 failed\n\u2009ELIFECYCLE\u2009 Test failed.", ""),
        (254, '\u2009ERR_PNPM_RECURSIVE_EXEC_FIRST_FAIL\u2009 Command "jest" not found\n', "jest"),
        (127, "sh: 1: ./build/app: not found", ""),
        (127, "", ""),
        (1, "cat: notes: No such file or directory", ""),
        (1, "/usr/bin/python3: No module named mytool", ""),
    ],
)
def test_what_counts_as_a_missing_program(code, output, program):
    assert missing_program(code, output) == program


@pytest.mark.parametrize("start", ["", "setsid "])
def test_what_a_round_left_running_ends_before_the_next(repo, start):
    (repo.root / "pids").touch()
    repo.run(f"""
        nodes:
          - {{id: shared, run: "sleep 60 & echo $! > {repo.root}/shared"}}
          - {{id: a, depends_on: [shared], prompt: "[[a]]"}}
          - id: probe
            depends_on: [a]
            run: |
              for pid in $(cat {repo.root}/shared {repo.root}/pids); do ps -o stat= -p $pid; done | grep -vc Z
              {start}sleep 60 > /dev/null & echo $! >> {repo.root}/pids
              test $(wc -l < {repo.root}/pids) = 2
            feedback: {{rerun: a, max: 1}}
    """)
    assert repo.artifact("probe") == "1\n"


def test_a_command_that_ran_out_of_disk_is_repeated_and_costs_no_round(box):
    work = "test -e once || { touch once; kill -XFSZ $$; }"
    node = f"{{id: b, depends_on: [a], run: '{work}', feedback: {{rerun: a, max: 1}}}}"
    assert "make room" in box.run(f"nodes: [{{id: a, prompt: '[[a]]'}}, {node}]", expect=1).stderr
    box.plait("resume last")
    assert box.tags() == ["a"]


@pytest.mark.parametrize("role", ["command", "check"])
def test_output_that_may_be_cut_is_no_pass(tmp_path, role):
    status = Status(started=1, exit_code=0, lacked_room=True)
    assert read_outcome(Job(str(tmp_path), role), status, was_watched=False).end != "exited"


def test_a_read_only_folder_does_not_strand_a_lane(repo):
    repo.graph("nodes: [{id: a, worktree: w, run: 'mkdir -p cache/m/n; chmod 555 cache/m cache'}]")
    # Root can delete anything, unless it gives up that right.
    as_anyone = "setpriv --bounding-set -dac_override " if os.getuid() == 0 else ""
    assert "kept" not in repo.sh(f"{as_anyone}plait run g.yaml")
    assert not list((repo.folder / "worktrees").iterdir())


def test_prune_leaves_no_process_worktree_or_branch_behind(repo):
    repo.graph(f"""
        nodes:
          - {{id: a, worktree: w, run: "sleep 100 & echo $! > {repo.root}/pid"}}
          - {{id: b, depends_on: [a], prompt: "[[b until=go]]"}}
    """)
    driver = repo.start("run g.yaml")
    wait_until(repo.calls, 90)
    driver.send_signal(signal.SIGKILL)
    repo.give("go")
    wait_until(lambda: not is_alive(repo.calls()[0]["pid"]))
    repo.sh(f"rm -rf {repo.folder}/worktrees/w")
    repo.plait("runs prune --older-than 0s")
    assert not is_alive(int((repo.root / "pid").read_text()))
    assert repo.sh("git worktree list | wc -l; git for-each-ref | wc -l").split() == ["1", "1"]
