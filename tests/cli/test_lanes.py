"""Worktree lanes and merges, on real git."""

import json

import pytest

MERGE = """
nodes:
  - {id: each, for_each: [a, b], worktree: lane, commit: %s, run: "%s"}
  - {id: combine, type: merge, depends_on: [each], worktree: result}
"""


@pytest.fixture(autouse=True)
def repository(box):
    box.write("shared.txt", "start\n")
    box.write("sub/keep", "")
    box.write(".gitignore", "g.yaml\ndeps\n")
    box.init_git()
    head = box.sh("git rev-parse main")
    yield
    assert (box.sh("git status --porcelain"), box.sh("git branch --show-current")) == ("", "main")
    assert box.sh("git merge-base --is-ancestor " + head + " main") == ""


def branches(box):
    names = box.sh("git for-each-ref --format='%(refname)' refs/heads/plait").split()
    return [name.rpartition("/")[2] for name in names]


def test_a_dozen_lanes_are_made_at_once_and_cleared_away(box):
    box.settings("max_concurrency = 12")
    items = list(range(12))
    box.run(
        f"concurrency: 12\nnodes: [{{id: each, for_each: {items}, worktree: w, run: 'git branch --show-current'}}]"
    )
    assert json.loads(box.artifact("each")) == [f"plait/{box.folder.name}/w-{i}\n" for i in items]
    assert (branches(box), len(box.sh("git worktree list").splitlines())) == ([], 1)


def test_uncommitted_work_survives_and_its_path_is_printed(box):
    box.sh("git config status.showUntrackedFiles no")
    done = box.run("nodes: [{id: a, worktree: w, prompt: '[[a write=new.txt]]'}]")
    assert f"kept at {box.folder}/worktrees/w" in done.stdout
    assert "uncommitted changes in new.txt" in box.plait("runs prune --older-than 0s").stdout
    assert (box.folder / "worktrees/w/new.txt").exists()


def test_commits_on_no_branch_keep_their_lane(box):
    done = box.run(
        "nodes: [{id: a, worktree: w, run: 'git checkout -q --detach; git commit -qm x --allow-empty'}]"
    )
    assert "commits that are on no branch" in done.stdout


def test_a_commit_that_a_hook_refuses_fails_the_node_and_loses_nothing(box):
    box.write(".git/hooks/pre-commit", "#!/bin/sh\necho not today >&2; exit 1").chmod(0o755)
    box.run("nodes: [{id: a, worktree: w, commit: true, prompt: '[[a write=new.txt]]'}]", expect=1)
    assert "not today" in box.nodes("detail")["a"]
    assert (box.folder / "worktrees/w/new.txt").exists()


def test_a_lane_starts_from_the_commit_that_the_run_began_on(box):
    base = box.sh("git rev-parse HEAD")
    box.run(
        "nodes: [{id: g, type: gate}, {id: a, depends_on: [g], worktree: w, run: git rev-parse HEAD}]",
        expect=2,
    )
    box.sh("git commit -qm later --allow-empty")
    box.plait("resume last --approve g")
    assert box.artifact("a").strip() == base


def test_setup_runs_once_for_each_lane_and_again_if_it_is_made_anew(box):
    box.run(f"""
        worktree_setup: touch deps; echo $PLAIT_LANE >> {box.root}/setups
        nodes:
          - {{id: a, worktree: w, cwd: sub, commit: true, run: "test -f ../deps && echo x >> keep"}}
          - {{id: b, depends_on: [a], run: "cat {{{{ lanes.w.path }}}}/sub/keep"}}
    """)
    assert (box.artifact("b"), branches(box)) == ("x\n", ["w"])
    box.plait("resume last --from a")
    assert (box.artifact("b"), (box.root / "setups").read_text()) == ("x\nx\n", "w\nw\n")


def test_a_failed_setup_fails_the_node_before_any_call(box):
    box.run(
        "worktree_setup: echo no network; exit 3\nnodes: [{id: a, worktree: w, prompt: '[[a]]'}]",
        expect=1,
    )
    assert "exit 3: no network" in box.nodes("detail")["a"]
    assert not box.calls()


def test_a_merge_holds_every_lane_and_lists_untracked_files(box):
    work = "echo x > {{ item }}.txt; git add .; git commit -qm {{ item }}; touch junk"
    box.run(MERGE % ("false", work))
    files = box.sh(f"git ls-tree --name-only plait/{box.folder.name}/result").split()
    assert {"a.txt", "b.txt"} <= set(files) and "junk" not in files
    assert "left untracked in lane-0: junk" in box.artifact("combine")
    assert (box.folder / "worktrees/lane-0/junk").exists()


def test_a_conflict_names_the_files_and_can_be_resolved_by_hand(box):
    box.run(MERGE % ("true", "echo {{ item }} > shared.txt"), expect=1)
    assert "lane lane-1 conflicts in shared.txt" in box.nodes("detail")["combine"]
    result = box.folder / "worktrees/result"
    assert box.sh("git status --porcelain", result) == ""
    box.sh(f"git merge -X theirs plait/{box.folder.name}/lane-1", result)
    box.plait("resume last --retry-failed")
    assert box.sh(f"git show plait/{box.folder.name}/result:shared.txt") == "b"


def test_uncommitted_changes_fail_a_merge(box):
    box.run(MERGE % ("false", "echo {{ item }} > shared.txt"), expect=1)
    assert "lane lane-0 has uncommitted changes in shared.txt" in box.nodes("detail")["combine"]
    assert (box.folder / "worktrees/lane-1/shared.txt").read_text() == "b\n"


def test_a_merge_after_a_failure_takes_only_the_items_that_passed(box):
    graph = MERGE % ("true", "touch {{ item }}; git add .; git commit -qm x; test {{ item }} = b")
    box.run(
        graph.replace("type: merge", "type: merge, trigger_rule: all_done"),
        "--continue-on-fail",
        expect=1,
    )
    assert box.artifact("combine") == "merged lane-1 (1 commit)"


def test_commit_works_where_git_knows_nobody(box):
    for name in [name for name in box.env if name.startswith(("GIT_AUTHOR", "GIT_COMMITTER"))]:
        del box.env[name]
    box.sh("git config user.useConfigOnly true")
    box.run(MERGE % ("true", "touch {{ item }}"))
    assert box.sh(f"git log -1 --format=%an plait/{box.folder.name}/result") == "Plait"


def test_model_text_cannot_lead_a_node_out_of_its_lane(box):
    graph = "nodes: [{id: a, for_each: ['../..'], worktree: w, cwd: '{{ item }}', run: touch out}]"
    box.run(graph, expect=1)
    assert "leads out of lane" in box.nodes("detail")["a/0"]


def test_prune_removes_settled_runs_and_keeps_their_commits(box):
    box.run(MERGE % ("true", "echo {{ item }} > shared.txt"), expect=1)
    failed = box.folder
    box.run("nodes: [{id: g, type: gate}]", expect=2)
    assert json.loads(box.plait("runs prune --older-than 1d --json").stdout)["removed"] == []
    box.plait("runs prune --older-than 0s --dry-run")
    assert failed.exists()
    report = json.loads(box.plait("runs prune --older-than 0s --json").stdout)
    assert (report["removed"], report["kept"]) == ([failed.name], {box.folder.name: "it is paused"})
    assert (branches(box), len(box.sh("git worktree list").splitlines())) == (
        ["lane-0", "lane-1", "result"],
        1,
    )
    assert [path.name for path in box.home.glob("runs/*")] == [box.folder.name]


def test_a_new_item_does_not_inherit_the_lane_of_a_dropped_one(box):
    graph = MERGE % ("true", "touch {{ item }}.txt")
    box.run(graph + "  - {id: ok, type: gate, depends_on: [combine]}", expect=2)
    box.graph(graph.replace("[a, b]", "[b]"))
    done = box.plait("resume last --reload")
    files = box.sh(f"git ls-tree --name-only plait/{box.folder.name}/result").split()
    assert "b.txt" in files and "a.txt" not in files
    assert f"earlier work is on branch plait/{box.folder.name}/lane-0.old1" in done.stdout
    assert box.sh(f"git log -1 --format=%s plait/{box.folder.name}/lane-0.old1") == "each/0: a"


def test_work_on_an_agents_own_branch_is_not_forgotten(box):
    work = "git switch -qc feat-{{ item }} && touch {{ item }}"
    graph = MERGE % ("true", work)
    assert "left its commits" in box.run(graph[: graph.index("  - {id: combine")]).stdout
    box.graph(graph)
    box.plait("resume last --reload")
    assert box.artifact("combine").count("merged") == 2


def test_an_unresolved_conflict_is_not_committed(box):
    box.sh(
        "git switch -qc other && echo other > shared.txt && git commit -qam o && git switch -q main"
    )
    work = "echo own > shared.txt; git commit -qam own; git merge other; true"
    box.run(f"nodes: [{{id: a, worktree: w, commit: true, run: '{work}'}}]", expect=1)
    assert "unresolved in shared.txt" in box.nodes("detail")["a"]


def test_nodes_that_share_a_lane_can_commit_at_once(box):
    nodes = ", ".join(f"{{id: n{i}, run: touch f{i}}}" for i in range(6))
    box.run(f"concurrency: 6\nnodes: [{nodes}]".replace("run:", "worktree: w, commit: true, run:"))


def test_a_broken_commit_is_retried_alone_first(box):
    hook = box.write(".git/hooks/pre-commit", "#!/bin/sh\nexit 1")
    hook.chmod(0o755)
    box.run("nodes: [{id: a, worktree: w, commit: true, prompt: '[[a write=new.txt]]'}]", expect=1)
    box.plait("resume last --retry-failed", expect=1)
    assert box.tags() == ["a"]
    box.plait("resume last --retry-failed", expect=1)
    hook.unlink()
    box.plait("resume last --retry-failed")
    assert box.tags() == ["a", "a"]


def test_a_closed_lane_is_opened_again_for_a_node_that_reads_it(box):
    box.run(
        "nodes: [{id: a, worktree: w, run: 'true'}, {id: b, depends_on: [a], run: 'ls {{ lanes.w.path }}'}]"
    )
    box.plait("resume last --from b")


def test_reload_runs_a_changed_setup(box):
    graph = "worktree_setup: '%s'\nnodes: [{id: a, worktree: w, run: test -f deps}]"
    box.run(graph % "true", expect=1)
    box.graph(graph % "touch deps")
    box.plait("resume last --reload")


def test_a_lane_whose_last_node_was_skipped_is_still_merged(box):
    box.run("""
        nodes:
          - {id: impl, worktree: x, commit: true, run: touch a}
          - {id: fix, depends_on: [impl], worktree: x, when: "false", run: "true"}
          - {id: m, type: merge, depends_on: [fix], trigger_rule: none_failed, worktree: result}
    """)
    assert box.artifact("m") == "merged x (1 commit)"
