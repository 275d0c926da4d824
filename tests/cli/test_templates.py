"""The graphs, fragments and rehearsals that `plait init` writes."""

import json
import re
import shlex

import jsonschema
import pytest
import yaml

from plait.resources import RESOURCES, resource_files

SHIPPED = RESOURCES / "graphs"

# Users' command lines and graphs rely on these names.
GRAPHS = {
    "haiku-smoke": "dir",
    "review-loop": "repo task",
    "dev-review-pr": "repo",
    "self-dev": "repo task",
    "apply-flags": "repo branch flags",
    "backlog-batch": "repo checks_command task_a task_b",
    "adr-driven-dev": "repo task",
    "merge-shepherd": "repo pr",
    "fix-tasks": "",
    "best-of": "task",
}
FRAGMENTS = {
    "e2e-verify": "checks verify_command",
    "review-security": "diff evidence",
    "review-style": "diff focus",
    "pr-publish": "publish",
    "repair-round": "review_focus review_agent review_timeout apply_scope verify_command",
    "gated-lane": "repo task tools checks verify_command focus publish",
}
INNER_NODES = {"repair-round": "review apply", "gated-lane": "dev e2e review pr"}
GATES = {"merge-shepherd": "approve", "fix-tasks": "ok"}

URL = "https://example.com/you/project/pull/7"
GH = f"""#!/bin/sh
echo "$*" >> "$HOME/gh.log"
remote() {{ git -C "$HOME/origin.git" "$@"; }}
case "$*" in
  "pr create"*) echo {URL} ;;
  "pr list"*headRefOid*) remote for-each-ref --format='%(objectname)' ;;
  "pr checkout"*) git switch -q topic ;;
  "auth status"*) echo 'Another account is broken.'; exit 1 ;;
  "pr checks"*bucket) echo pass; echo skipping; [ ! -e "$HOME/cancelled-ci" ] || echo cancel ;;
  "pr checks"*) echo build; [ ! -e "$HOME/red-ci" ] ;;
  "pr merge"*) touch "$HOME/merged" ;;
  *"--jq .state") [ -e "$HOME/merged" ] && echo MERGED || echo OPEN ;;
  *"--jq .headRefOid") remote rev-parse topic ;;
  *"--jq .reviewRequests"*) echo 0 ;;
esac
"""
# The shipped prompts hold no directive, so this gives each the one that a test has for its words.
CLAUDE = """#!/usr/bin/env python3
import json, os, subprocess, sys

message = json.loads(sys.stdin.read() or "{{}}")
for block in message.get("message", {{}}).get("content", [])[:1]:
    block["text"] += next("[[" + d + "]]" for words, d in {script!r} if words in block["text"])
stub = os.path.expanduser("~/scripted-claude")
sys.exit(subprocess.run([stub, *sys.argv[1:]], input=json.dumps(message).encode()).returncode)
"""
APPROVING = {"Review this change": "review reply=Fine.\\\\nLGTM"}


def load(name):
    """PyYAML would read the key `on` as true, which neither Plait nor an editor does."""
    text = (SHIPPED / f"{name}.yaml").read_text().replace(" on: ", ' "on": ')
    return yaml.load(text, yaml.CSafeLoader)


def script(box, directives):
    claude = box.bin / "claude"
    claude.rename(box.root / "scripted-claude")
    claude.write_text(CLAUDE.format(script=list(directives.items())))
    claude.chmod(0o755)


def run(box, name, expect=0, cwd=None, **inputs):
    flags = [word for key, value in inputs.items() for word in ("--input", f"{key}={value}")]
    return box.plait(["run", str(SHIPPED / f"{name}.yaml"), *flags], expect, cwd=cwd or box.work)


def remote(box, command):
    return box.sh(f"git {command}", box.root / "origin.git")


def gh_calls(box, start):
    lines = (box.root / "gh.log").read_text().splitlines()
    return [line for line in lines if line.startswith(start)]


@pytest.fixture
def project(box):
    """Its tests pass once `done` exists. Its remote has `main` and `topic`."""
    box.write("scripts/test", "#!/bin/sh\ncat done\n").chmod(0o755)
    box.init_git()
    box.sh("git init -q --bare ../origin.git && git remote add origin ../origin.git")
    box.sh('git remote set-url origin "$HOME/origin.git" && git push -q origin main main:topic')
    (box.bin / "gh").write_text(GH)
    (box.bin / "gh").chmod(0o755)
    return box


def test_init_writes_every_file_and_overwrites_none(box):
    box.plait("init app")
    graphs = box.work / "app/graphs"
    for name, content in resource_files("graphs").items():
        assert (graphs / name).read_bytes() == content
    (graphs / "self-dev.yaml").write_text("mine")
    (graphs / "fix-tasks.yaml").unlink()

    flagged = [line for line in box.plait("init app").stdout.splitlines() if "differs" in line]

    assert [line.split()[-1] for line in flagged] == ["app/graphs/self-dev.yaml"]
    assert (graphs / "self-dev.yaml").read_text() == "mine"
    assert (graphs / "fix-tasks.yaml").exists()


def test_the_command_that_init_prints_works_when_pasted(box):
    box.sh(next(line for line in box.plait("init").stdout.splitlines() if "--rehearse" in line))
    assert set(box.nodes().values()) == {"PASS"}
    assert not box.calls()


def test_graphs_keep_their_names_and_inputs_and_fit_the_schema(box):
    validator = jsonschema.Draft202012Validator(json.loads(box.plait("schema").stdout))
    assert {path.stem for path in SHIPPED.glob("*.yaml")} == set(GRAPHS)
    for name, inputs in GRAPHS.items():
        graph = load(name)
        validator.validate(graph)
        assert graph["name"] == name
        assert [k for k, v in graph["inputs"].items() if "default" not in v] == inputs.split()
        assert all(value["description"] for value in graph["inputs"].values())
        first_line = (SHIPPED / f"{name}.yaml").read_text().partition("\n")[0]
        assert first_line == "# yaml-language-server: $schema=plait.schema.json"


def test_fragments_keep_their_substitutions_and_inner_nodes():
    for name, substitutions in FRAGMENTS.items():
        fragment, ids = load(f"fragments/{name}"), INNER_NODES.get(name, "").split()
        assert fragment["substitutions"] == substitutions.split()
        assert [node["id"] for node in fragment.get("nodes", [])] == ids
        assert fragment.get("exit") == (ids[-1] if ids else None)


@pytest.mark.parametrize("name", GRAPHS)
def test_each_graph_lints_clean_and_rehearses_a_loop_to_the_end(box, name):
    graph, replies = SHIPPED / f"{name}.yaml", SHIPPED / f"rehearsals/{name}.yaml"
    box.init_git()
    assert box.plait(["lint", str(graph)]).stderr == ""
    inputs = [f"--input={key}=." for key in GRAPHS[name].split()]

    done = box.plait(["run", str(graph), *inputs, f"--rehearse={replies}"], 2 * (name in GATES))
    if name in GATES:
        box.plait(f"resume last --approve {GATES[name]}")

    assert "↻" in done.stderr
    assert "warning" not in done.stderr
    assert not box.calls()
    assert not re.search(r"\b(shell|do):", replies.read_text())


@pytest.mark.parametrize("place", [{"worktree": "lane"}, {"cwd": "."}])
def test_a_users_graph_can_cite_every_fragment(box, place):
    box.plait("init")
    values = {
        "tools": ["Read", "Edit", "Bash(git *)"],
        "review_agent": "code-reviewer",
        "review_timeout": "1h30m",
        "verify_command": "make lint && make test",
        "evidence": "{{ artifacts.dev | inline }}",
    }
    nodes = [{"id": "dev", "prompt": "Work.", "allowed_tools": [], **place}]
    for name, substitutions in FRAGMENTS.items():
        given = {key: values.get(key, "Some words.") for key in substitutions.split()}
        nodes.append({"id": name, "use": name, "with": given, "depends_on": ["dev"], **place})
    box.plait("context new agent code-reviewer")
    box.write("graphs/mine.yaml", json.dumps({"nodes": nodes}))
    assert box.plait("lint graphs/mine.yaml").stderr == ""


def test_self_dev_goes_round_and_opens_a_draft_from_another_folder(project):
    script(project, APPROVING | {"": "dev write=almost,done"})
    task = 'Don\'t run $(touch oops) or "this"'

    run(project, "self-dev", cwd=project.root, repo="work", task=task)

    branch = project.sh("git branch --show-current")
    assert project.tags() == ["dev", "dev", "review", "review"]
    assert "done: No such file" in project.calls("dev")[1]["prompt"]
    assert remote(project, f"diff --name-only main {branch}").split() == ["almost", "done"]
    assert gh_calls(project, "pr create") == [
        f"pr create --head {branch} --title {task} --body {task}"
    ]
    report = (project.root / "gh.log").read_text().split(f"--body {task}\n\n")[1]
    assert "1 task: 1 passed." in report
    assert report.endswith(" --draft\n")


@pytest.mark.parametrize(
    ("directives", "failed"),
    [
        ({"": "dev write=wrong"}, "test"),
        ({"": "dev"}, "commit"),
        (
            {"for security": "no reply='Not LGTM'", **APPROVING, "": "dev write=done"},
            "security",
        ),
    ],
)
def test_work_that_is_red_absent_or_refused_is_not_published(project, directives, failed):
    script(project, directives)
    run(project, "dev-review-pr", 1, repo=".")
    assert project.nodes()[failed] == "FAIL"
    assert remote(project, "branch --list plait/*") == ""


def test_the_smoke_test_believes_the_file_and_not_the_agent(box):
    script(box, {"Criticise": "critique reply=4/5", "": "write write=,haiku.txt"})
    run(box, "haiku-smoke", dir=".")
    assert box.tags() == ["write", "write", "critique"]


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"Makefile": "test:", "go.mod": ""}, "make test"),
        ({"Makefile": "all:", "Cargo.toml": ""}, "cargo test"),
        ({"package.json": '{"scripts": {"test": "jest"}}', "yarn.lock": ""}, "yarn test"),
        ({"package.json": '{"scripts": {"test": "echo no test specified"}}'}, "none"),
    ],
)
def test_the_usual_test_command_is_found(box, files, command):
    for name, text in files.items():
        box.write(name, text)
    box.give("find-tests", load("fragments/find-tests")["node"]["run"])
    assert box.sh("GIVEN=auto sh ../find-tests || echo none") == command


def test_nothing_is_spent_without_a_test_command(box):
    assert "test=COMMAND" in run(box, "review-loop", 1, repo=".", task="x").stderr
    assert not box.calls()


def test_the_users_uncommitted_files_are_never_committed(project):
    project.write("notes.txt", "mine")
    assert "notes.txt" in run(project, "self-dev", 1, repo=".", task="x").stderr
    assert project.sh("git branch --show-current") == "main"
    assert not project.calls()


def test_apply_flags_pushes_to_the_reviewed_branch(project):
    script(project, APPROVING | {"": "apply write=done"})
    run(project, "apply-flags", repo=".", branch="topic", flags="Finish it.")
    assert remote(project, "diff --name-only main topic") == "done"


def test_adr_driven_dev_publishes_what_a_repair_left_uncommitted(project):
    directives = {
        "add a short decision record": "adr sh='mkdir -p docs/adr' write=docs/adr/1.md",
        "Review the work": "review",
        "Fix the faults": "apply write=repair",
        "": "implement write=done",
    }
    script(project, directives)
    run(project, "adr-driven-dev", repo=".", task="Cache it")
    changed = remote(project, f"diff --name-only main {project.sh('git branch --show-current')}")
    assert changed.split() == ["docs/adr/1.md", "done", "repair"]
    assert project.tags() == ["adr", "implement", *["review", "apply"] * 3]


def test_backlog_batch_publishes_the_green_lane_alone(project):
    def commits(name):
        return shlex.quote(f"echo >> {name}; git add -A; git commit -qm work")

    directives = APPROVING | {
        "Check the work": "e2e reply=PASS",
        "Push this branch": f"pr sh='git push -q origin HEAD' reply={URL}",
        "Good task": f"a sh={commits('done')}",
        "Bad task": f"b sh={commits('wrong')}",
    }
    script(project, directives)
    inputs = {"checks_command": "scripts/test", "task_a": "Good task", "task_b": "Bad task"}

    run(project, "backlog-batch", 1, repo=".", **inputs)

    verdicts = project.nodes()
    assert (verdicts["a/pr"], verdicts["b/e2e"]) == ("PASS", "FAIL")
    assert remote(project, "branch --list plait/*").split() == [f"plait/{project.folder.name}/a"]


def test_backlog_batch_refuses_a_repository_that_its_lanes_are_not_in(project):
    project.sh("git init -q ../other")
    inputs = {"checks_command": "true", "task_a": "x", "task_b": "y"}
    assert "Type it in" in run(project, "backlog-batch", 1, repo="../other", **inputs).stderr
    assert not project.calls()


def test_merge_shepherd_merges_only_a_green_and_approved_commit(project):
    script(project, {"": "triage write=done reply=READY"})
    project.give("red-ci")
    run(project, "merge-shepherd", 1, repo=".", pr="7")
    assert project.nodes()["recheck"] == "FAIL"

    (project.root / "red-ci").rename(project.root / "cancelled-ci")
    assert "ended as 'cancel'" in project.plait("resume last --retry-failed", 1).stdout

    (project.root / "cancelled-ci").unlink()
    project.plait("resume last --retry-failed", 2)
    assert not gh_calls(project, "pr merge")

    project.plait("resume last --approve approve")
    tip = remote(project, "rev-parse topic")
    assert remote(project, "diff --name-only main topic") == "done"
    assert gh_calls(project, "pr merge") == [f"pr merge 7 --squash --match-head-commit {tip}"]
    assert project.tags() == ["triage"]
