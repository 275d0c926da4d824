"""Git works in a sandboxed lane, and is no way out of it."""

import re

from tests.sandbox.support import branch, files_in, results, script
from tests.support.sandbox import wait_until


def test_only_the_lanes_branch_moves(project):
    box = project
    box.sh("git branch other")
    work = script(
        box,
        "work.sh",
        """
        set -e
        echo b > b.txt && git add b.txt && git commit -qm mine
        echo draft >> src/a.txt && git stash -q
        git branch -f other HEAD && git update-ref refs/heads/main HEAD && git config user.name X
        git gc -q
        """,
    )
    settings = (box.work / ".git/config").read_text()
    done = box.run(f"sandbox: true\nnodes: [{{id: a, worktree: w, run: {work}}}]")
    assert box.sh(f"git log --format=%s {branch(box, 'w')}").split() == ["mine", "start"]
    assert box.sh("git log --format=%s main other; git stash list") == "start"
    assert (box.work / ".git/config").read_text() == settings
    assert "refs/heads/other was written only inside the sandbox" in done.stderr
    stash = done.stderr.partition("refs/stash was written only inside the sandbox; it is ")[2][:12]
    assert box.sh(f"git gc -q --prune=now && git fsck && git show {stash}:src/a.txt") == "a\ndraft"


def test_plaits_own_git_runs_nothing_that_a_job_left(project):
    box, mark = project, project.root / "mark"
    box.sh("git config core.hooksPath hooks && git config filter.tidy.clean 'sh tidy.sh %f'")
    work = script(
        box,
        "work.sh",
        f"""
        set -e
        mkdir hooks
        for hook in reference-transaction post-index-change pre-commit post-checkout; do
            printf '#!/bin/sh\\necho $0 >> {mark}; true\\n' > hooks/$hook; chmod +x hooks/$hook
        done
        echo 'echo filter >> {mark}; cat' > tidy.sh
        git init -q inner && (cd inner && echo x > x && git add x && git commit -qm x)
        git add -A && git commit -qm all
        git config core.fsmonitor "$PWD/hooks/pre-commit"
        git -C inner config filter.own.clean "sh $PWD/tidy.sh"
        echo '* filter=own' > inner/.gitattributes && echo y > inner/x
        echo '*.txt filter=tidy' > .gitattributes && echo b > "b c.txt"
        rm .git && git init -q . && git config core.fsmonitor "$PWD/hooks/pre-commit"
        """,
    )
    graph = f"""
        sandbox: true
        defaults: {{worktree: w}}
        nodes:
          - {{id: a, run: {work}}}
          - {{id: ok, type: gate, depends_on: [a]}}
          - {{id: b, depends_on: [ok], run: rm -rf inner, commit: true}}
    """
    box.run(graph, expect=2)
    assert "b c.txt" in [change["path"] for change in box.nodes("changes")["a"]]
    assert str(box.work / ".git") in (box.folder / "worktrees/w/.git").read_text()
    box.plait("diff last")
    box.sh(f"rm -rf {box.folder}/worktrees/w")
    assert "is restored" in box.plait("resume last --approve ok").stderr
    assert box.sh(f"git show '{branch(box, 'w')}:b c.txt'") == "b"
    assert not mark.exists(), mark.read_text()


def test_the_users_objects_and_other_lanes_are_out_of_reach(project):
    box = project
    work = script(
        box,
        "work.sh",
        f"""
        git={box.work}/.git
        try objects "rm -r $git/objects/??"
        try head "echo ref: refs/heads/main > $git/worktrees/w/HEAD"
        try common "echo x > $git/worktrees/w/commondir"
        try branch "git rev-parse HEAD > $git/refs/heads/plait/$PLAIT_RUN_ID/first"
        try lane "touch ../first/x"
        try guard "echo x > ../../sandboxes/worktrees/w/guard.json"
        try hard_link "ln {box.work}/src/a.txt linked"
        try hooks "touch $(git rev-parse --git-path hooks)/pre-commit"
        try own "rm -r $(git rev-parse --git-dir)/*"
        """,
    )
    before = files_in(box.work / ".git/objects")
    box.run(f"""
        sandbox: true
        nodes:
          - {{id: first, worktree: first, run: touch f, commit: true}}
          - {{id: a, depends_on: [first], worktree: w, run: {work}}}
          - {{id: b, depends_on: [a], worktree: w, run: touch b, commit: true}}
    """)
    found = results(box.artifact("a"))
    assert found.pop("own") == "done" and len(found) == 8 and set(found.values()) == {"refused"}
    assert before.items() <= files_in(box.work / ".git/objects").items()
    assert box.sh(f"git fsck && git diff --name-only main {branch(box, 'w')}") == "b"


def test_a_node_that_destroys_its_lane_still_fails(project):
    graph = "nodes: [{id: a, worktree: w, run: find . -mindepth 1 -delete, commit: true}]"
    project.run(graph, "--sandbox", expect=1)
    assert "no longer a git worktree" in project.nodes("detail")["a"]
    project.graph(graph.replace("find . -mindepth 1 -delete", "cp src/a.txt b"))
    project.plait("resume last --reload")
    assert project.sh(f"git diff --name-only main {branch(project, 'w')}") == "b"


def test_commits_and_merges_run_the_users_hooks_inside(project):
    box, hook = project, project.work / ".git/hooks/commit-msg"
    (box.root / ".plait").symlink_to(box.env.pop("PLAIT_HOME"))
    hook.write_text(f'#!/bin/sh\ntouch {box.root}/mark\necho "Hooked: yes" >> "$1"\n')
    hook.chmod(0o755)
    (box.root / "work-identity").write_text("[user]\nemail = work@example.com\n")
    (box.root / ".gitconfig").write_text(
        f'[includeIf "gitdir:{box.work}/"]\npath = {box.root}/work-identity\n'
    )
    del box.env["GIT_AUTHOR_EMAIL"]
    box.run("""
        nodes:
          - {id: a, worktree: a, sandbox: true, run: echo one > src/a.txt, commit: true}
          - {id: b, worktree: b, run: echo two > src/a.txt; touch b, commit: true}
          - {id: m, type: merge, depends_on: [a, b], worktree: m, on_conflict: resolve, sandbox: true,
             prompt: "[[fix sh='echo both > src/a.txt']]"}
    """)
    merged = branch(box, "m")
    assert box.sh(f"git show {merged}:src/a.txt") == "both"
    assert (
        box.sh(f"git log --format=%ae --grep Hooked {merged}").split() == ["work@example.com"] * 3
    )
    assert not (box.root / "mark").exists()


def test_nodes_share_a_lane_with_each_other_and_with_the_user(project):
    box, log = project, project.root / "log"
    wait = "until test -e {}; do sleep 0.05; done".format
    commit = "touch {0} && git add {0} && git commit -qm {0}".format
    box.graph(f"""
        defaults: {{worktree: w, sandbox: true}}
        nodes:
          - {{id: slow, run: "touch {log}/began; {wait(log / "go")}; {commit("slow")}"}}
          - {{id: quick, run: "{wait(log / "began")}; {commit("quick")}"}}
          - {{id: ok, type: gate, depends_on: [slow, quick]}}
          - {{id: outside, depends_on: [ok], sandbox: false, run: {commit("outside")}}}
          - {{id: last, depends_on: [outside], run: git switch -qc own && {commit("last")}}}
    """)
    process = box.start("run g.yaml")
    wait_until(lambda: box.has_record("NodePassed", "quick"), 90)
    (log / "go").touch()
    box.finish(process, expect=2)
    box.sh(commit("user"), cwd=box.folder / "worktrees/w")
    box.plait("resume last --approve ok")
    subjects = box.sh(f"git log --reverse --format=%s {branch(box, 'w')}").split()
    assert subjects == ["start", "quick", "slow", "user", "outside", "last"]
    assert (box.nodes("sandbox")["last"], box.nodes("sandbox")["outside"]) == ("landlock", None)
    assert "Not sandboxed: outside" in box.plait("show last").stdout


def test_a_submodules_commit_reaches_the_users_submodule(project):
    box = project
    box.sh("git init -q ../lib && cd ../lib && echo 1 > v && git add v && git commit -qm one")
    box.sh("git submodule add -q ../lib lib && git commit -qm lib")
    box.run("nodes: [{id: a, worktree: w, run: echo 2 > lib/v, commit: true}]", "--sandbox")
    commit = box.sh(f"git rev-parse {branch(box, 'w')}:lib")
    assert box.sh(f"git -C lib rev-parse {branch(box, 'w')}") == commit
    assert box.sh(f"git -C lib show {commit}:v; cat lib/v").split() == ["2", "1"]


def test_commits_are_kept_however_a_job_ends(project):
    box, commit = project, "touch new && git add new && git commit -qm mine"
    stash = "echo {0} > src/a.txt && git stash -q".format
    graph = f"""
        sandbox: true
        on_fail: continue
        nodes:
          - {{id: back, worktree: back, run: {commit} && git switch -q --detach HEAD^}}
          - {{id: orphan, worktree: orphan, run: {commit} && git switch -q --orphan pages}}
          - {{id: killed, worktree: killed, run: {commit} && kill -9 $$}}
          - {{id: stashes, worktree: stashes, run: {stash("one")} && {stash("two")}}}
    """
    said = box.run(graph, expect=1).stderr
    for lane in ("back", "orphan", "killed"):
        assert box.sh(f"git log --format=%s {branch(box, lane)}").split() == ["mine", "start"]
    kept = re.findall(r"refs/stash\S* was written only inside the sandbox; it is (\w+)", said)
    assert sorted(box.sh(f"git show {commit}:src/a.txt") for commit in kept) == ["one", "two"]


def test_a_lane_left_on_your_branch_does_not_undo_your_later_commits(project):
    box = project
    graph = """
        sandbox: true
        nodes:
          - {id: a, worktree: w, run: git switch -q main}
          - {id: ok, type: gate, depends_on: [a]}
          - {id: b, worktree: w, depends_on: [ok], run: touch new, commit: true}
    """
    box.run(graph, expect=2)
    box.sh("touch yours && git add yours && git commit -qm yours")
    box.plait("resume last --approve ok")
    assert box.sh(f"git diff --name-status main...{branch(box, 'w')}") == "A\tnew"


def test_a_restored_submodule_shares_no_file_with_the_users(project):
    box = project
    box.sh("git init -q ../lib && cd ../lib && echo 1 > v && git add v && git commit -qm one")
    box.sh("git submodule add -q ../lib lib && git commit -qm lib")
    graph = """
        sandbox: true
        nodes:
          - {id: a, worktree: w, run: touch new}
          - {id: ok, type: gate, depends_on: [a]}
          - {id: b, worktree: w, depends_on: [ok], run: cat lib/v; find lib -type f -links +1}
    """
    box.run(graph, expect=2)
    box.sh(f"rm -rf {box.folder}/worktrees/w")
    box.plait("resume last --approve ok")
    assert box.artifact("b") == "1\n"
