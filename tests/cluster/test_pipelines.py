"""The same graphs, on workers."""

import hashlib
import json
import re

from tests.support.mock_api import Reply
from tests.support.sandbox import wait_until
from tests.support.skills_user import User


def workers_of(box):
    return {
        name: [a["worker"] for a in history]
        for name, history in box.nodes("history").items()
        if history
    }


def test_a_fan_out_is_merged_across_two_workers(box, cluster):
    first, second = cluster.workers("--slots 2", "--slots 2")
    cluster.give("tasks", ["a", "b", "c", "d"])
    box.sh("echo new >unpushed && git add -A && git commit -qm unpushed")
    graph = """
        worktree_setup: echo $PLAIT_LANE >built
        nodes:
          - {id: plan, prompt: "[[plan from=tasks]]", output_schema: {type: array}}
          - id: lanes
            depends_on: [plan]
            for_each: "{{ outputs.plan }}"
            worktree: lane
            nodes:
              - id: impl
                prompt: "[[{{ item }} write={{ item }}.txt until=go]] {{ feedback.test }}"
                success_check: {verify: {command: test -f unpushed -a -f built}}
                commit: true
              - id: test
                depends_on: [impl]
                run: test $(wc -l <{{ item }}.txt) = 2
                feedback: {rerun: impl, max: 1}
          - {id: combine, type: merge, depends_on: [lanes], worktree: result}
          - {id: final, depends_on: [combine], worktree: result, run: "cat ?.txt built; git branch --show-current"}
          - {id: ok, type: gate, depends_on: [final]}
          - {id: after, depends_on: [ok], worktree: result, run: cat by-hand}
    """
    box.graph(graph)
    leg = box.start(f"run g.yaml {cluster.flags}")
    wait_until(lambda: len(cluster.calls()) == 5, 60)
    cluster.give("go")
    said = box.finish(leg, 2).stdout
    branch = f"plait/{box.folder.name}/result"
    assert box.artifact("final").split() == [*"aabbccdd", "result", branch]
    assert "These are the files that final checked" in said and "d.txt" in said
    assert [change["path"] for change in box.nodes("changes")["lanes/2/impl"]] == ["c.txt"]
    ran = workers_of(box)
    by_lane = [set(ran[f"lanes/{n}/impl"] + ran[f"lanes/{n}/test"]) for n in range(4)]
    assert sorted(name for lane in by_lane for name in lane) == sorted(
        [first.name, second.name] * 2
    )
    activity = cluster.server.ask(
        "activity", "describe", "--activity-id", f"{box.folder.name}/attempts/1-plan"
    )
    assert '"maximumAttempts": 1' in json.dumps(activity)

    box.sh(
        "echo mended >by-hand && git add -A && git commit -qm mine",
        cwd=box.folder / "worktrees/result",
    )
    box.plait("resume last --approve ok")
    assert (box.artifact("after"), box.show()["cost_usd"]) == ("mended\n", 0.09)
    assert box.sh(f"git show {branch}:c.txt") == "c\nc"
    assert box.sh("git ls-remote origin 'refs/plait/*'") == ""
    for machine in (first, second):
        assert (
            not list(machine.home.glob("workers/*/runs/*")) and machine.sh("git branch") == "* main"
        )


def test_jobs_that_start_together_all_see_a_merge_into_their_lane(box, cluster):
    cluster.workers("")
    graph = """
        nodes:
          - {id: first, worktree: result, run: "true"}
          - {id: side, worktree: side, run: touch merged, commit: true}
          - {id: merge, type: merge, worktree: result, depends_on: [first, side]}
          - {id: checks, depends_on: [merge], for_each: [1, 2, 3], run: "test -f {{ lanes.result.path }}/merged"}
    """
    box.run(graph, cluster.flags)
    assert set(box.nodes().values()) == {"PASS"}


def test_a_lane_that_begins_anew_keeps_no_file_of_its_old_item(box, cluster):
    cluster.workers("")
    graph = """
        nodes:
          - {id: fan, for_each: [ITEM], worktree: lane, run: "echo {{ item }} >>built; cat built"}
          - {id: ok, type: gate, depends_on: [fan]}
    """
    box.run(graph.replace("ITEM", "old"), cluster.flags, expect=2)
    box.graph(graph.replace("ITEM", "new"))
    box.plait("resume last --reload", expect=2)
    assert json.loads(box.artifact("fan")) == ["new\n"]


def test_an_edit_made_during_a_job_is_kept(box, cluster):
    cluster.workers("")
    box.graph(
        "nodes: [{id: a, worktree: lane, prompt: '[[a until=go write=theirs]]', commit: true}]"
    )
    leg = box.start(f"run g.yaml {cluster.flags}")
    cluster.machine_with("a")
    (box.folder / "worktrees/lane/mine").write_text("by hand")
    cluster.give("go")
    branch = re.search(r"those edits are on branch (\S+)", box.finish(leg).stderr)[1]
    assert box.sh(f"git show {branch}:mine") == "by hand"


def test_every_worker_is_found_and_gets_no_more_than_its_slots(box, cluster):
    machines = cluster.workers(*["--slots 1"] * 8)
    box.graph(f"nodes: [{{id: fan, for_each: {list(range(9))}, prompt: '[[a until=go]]'}}]")
    leg = box.start(f"run g.yaml {cluster.flags}")
    wait_until(lambda: all(machine.calls() for machine in machines), 60)
    assert len(cluster.calls()) == 8
    cluster.give("go")
    box.finish(leg)
    assert len(cluster.calls()) == 9


def test_large_files_prompts_and_skills_cross_intact(box, cluster):
    one, two = cluster.workers("--label one", "--label two")
    (User(box).skill("notes").parent / "data.txt").write_text("bundled")
    graph = """
        nodes:
          - {id: make, runs_on: one, run: 'head -c 5000000 /dev/urandom | tee "$HOME/made"'}
          - {id: words, runs_on: one, run: "head -c 1500000 /dev/urandom | base64"}
          - {id: copy, runs_on: two, depends_on: [make], run: 'cp {{ artifacts.make }} "$HOME/got"'}
          - id: ask
            runs_on: two
            depends_on: [words]
            skills: [notes]
            prompt: "[[ask until=go sh=true]] {{ artifacts.words | inline }}"
    """
    box.graph(graph)
    leg = box.start(f"run g.yaml --temporal {cluster.server.address}")
    (call,) = wait_until(lambda: two.calls("ask"), 60)
    assert box.artifact("words") in call["prompt"] and "BODY-OF-notes" in call["prompt"]
    folder = re.search(r"Its files are in (.*)\.\n", call["prompt"])[1]
    assert (
        folder.startswith(str(two.home))
        and (two.root / folder / "data.txt").read_text() == "bundled"
    )
    wait_until(lambda: "Bash(true)" in box.plait("logs last ask").stdout)
    two.give("go")
    box.finish(leg)
    copies = [
        (one.root / "made").read_bytes(),
        (box.folder / "make.out").read_bytes(),
        (two.root / "got").read_bytes(),
    ]
    assert (
        len(copies[0]) == 5_000_000 and len({hashlib.sha256(data).digest() for data in copies}) == 1
    )


def test_checkouts_sessions_and_lanes_named_by_path(box, cluster):
    cluster.workers("--slots 1 --label one", "--slots 1 --label two")
    graph = """
        nodes:
          - {id: a, prompt: "[[a write=mine]]", success_check: {verify: {command: test -f mine}}}
          - {id: b, depends_on: [a], handoff: session, runs_on: two, prompt: "[[b]]"}
          - {id: c, depends_on: [a], runs_on: two, run: "test ! -e mine -a ! -e dirty && git rev-parse HEAD"}
          - {id: left, worktree: left, runs_on: one, run: echo uncommitted >l}
          - {id: peek, depends_on: [left], runs_on: two, cwd: "{{ lanes.left.path }}", run: cat l && echo more >>l}
          - {id: back, depends_on: [peek], worktree: left, run: cat l && rm l}
    """
    box.write("dirty", "")
    said = box.run(graph, cluster.flags).stderr
    assert "do not see your uncommitted changes" in said and "a has no lane" in said
    (a,), (b,) = cluster.calls("a"), cluster.calls("b")
    assert (b["resumes"], b["cwd"]) == ("a", a["cwd"]) and not (box.work / "mine").exists()
    assert (box.artifact("c").strip(), box.artifact("back")) == (
        box.sh("git rev-parse HEAD"),
        "uncommitted\nmore\n",
    )
    ref = re.search(
        r"without a lane changed is at (\S+) of origin\n", box.plait("show last").stdout
    )[1]
    assert box.sh(f"git show {ref}:mine", cwd=cluster.remote) == "a"


def test_no_key_crosses_and_a_limit_pauses(box, cluster):
    (machine,) = cluster.workers("", launch=False)
    machine.env |= {"ANTHROPIC_API_KEY": "made-up", "TEMPORAL_GRPC_META_TOKEN": "made-up"}
    machine.launch()
    machine.wait_ready()
    box.env |= {"ANTHROPIC_API_KEY": "made-up", "TEST_SECRET": "made-up"}
    box.settings(f'temporal = "{cluster.server.address}"')
    box.run(
        "nodes: [{id: a, prompt: '[[a limit=1,0]]'}, {id: b, run: env}]", "--use-api-key", expect=2
    )
    box.plait("resume last")
    assert [(call["keys"], call["env"]) for call in machine.calls()] == [([], {})] * 2
    assert "made-up" not in box.artifact("b")


def test_a_plan_runs_on_the_real_claude_of_a_worker(box, api, cluster):
    (box.bin / "claude").symlink_to((box.bin / "codex").resolve().parents[3] / ".bin/claude")
    (machine,) = cluster.workers("", launch=False)
    (machine.bin / "claude").unlink()
    for name in ("claude", "node"):
        (machine.bin / name).symlink_to((box.bin / name).resolve())
    machine.env = box.env | machine.env
    machine.launch()
    machine.wait_ready()
    node = {"id": "write", "prompt": "node-prompt", "allowed_tools": ["Write"]}
    api.script += [
        Reply(tool="StructuredOutput", input={"name": "p", "nodes": [node]}),
        Reply(
            tool="Write", input={"file_path": "made.txt", "content": "hello"}, when="node-prompt"
        ),
    ]
    box.plait(f"auto 'Make a file' --verify-cmd 'test -f made.txt' {cluster.flags}")
    assert workers_of(box) == {"write": [machine.name]} and box.nodes("provenance") == {
        "write": "verified"
    }
    assert box.sh("git show $(git branch --list 'plait/*'):made.txt") == "hello"
