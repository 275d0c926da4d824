"""Asking for the sandbox, what it covers, and what happens where there is none."""

import ctypes
import json
import struct
import sys
from pathlib import Path

import pytest

from plait.graph.load import parse_graph
from plait.graph.problems import Source
from tests.planner.support import node, plan
from tests.planner.test_plan_policy import refusals
from tests.sandbox.support import branch, in_python, results, script


def load(text):
    return parse_graph(Source("g.yaml", text))


def test_the_innermost_key_decides_and_paths_add_up():
    loaded = load("""
        sandbox: {write: [/top]}
        defaults: {sandbox: {write: [~/default]}}
        nodes:
          - {id: a, run: x}
          - {id: b, run: x, sandbox: {write: [own]}}
          - {id: c, run: x, sandbox: false}
          - {id: d, sandbox: false, nodes: [{id: e, run: x}]}
          - {id: f, for_each: [1], run: x, sandbox: true}
    """)
    shared = ("/top", "~/default")
    found = {name: node.sandbox for name, node in loaded.graph.by_id.items() if node.run}
    assert found == {"a": shared, "b": (*shared, "own"), "c": None, "d/e": None, "f/_": shared}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sandbox: strict", "true, false or a map with write"),
        ("sandbox: {write: /x}", "write: [/x]"),
        ("sandbox: {writes: [/x]}", "did you mean 'write'"),
        ("sandbox: {write: [$HOME/x]}", "only a leading ~"),
        ("sandbox: {write: ['{{ inputs.x }}']}", "only a leading ~"),
        ("sandox: true", "did you mean 'sandbox'"),
    ],
)
def test_a_misspelt_request_is_an_error(text, message):
    assert message in str(load(text + "\nnodes: [{id: a, run: x}]").report.errors[0])


@pytest.mark.parametrize("value", [False, {"write": ["/"]}])
def test_a_plan_cannot_loosen_it(tmp_path, value):
    assert "can only be true" in refusals(tmp_path, plan(node("a", sandbox=value)))
    assert "can only be true" in refusals(tmp_path, plan(node("a")) | {"sandbox": value})
    assert not refusals(tmp_path, plan(node("a", sandbox=True)))


@pytest.mark.parametrize("way", ["flag", "setting"])
def test_a_graph_cannot_undo_the_users_choice(box, way):
    box.settings(f"sandbox = {json.dumps(way == 'setting')}")
    graph = f"""
        nodes:
          - {{id: ok, type: gate}}
          - {{id: a, depends_on: [ok], sandbox: false, run: touch inside; touch {box.root}/outside}}
    """
    box.run(graph, "--sandbox" * (way == "flag"), expect=2)
    box.settings("")
    box.plait("resume last --approve ok", expect=1)
    assert (box.work / "inside").exists() and not (box.root / "outside").exists()


def test_the_hint_for_a_refused_write_can_be_followed(project):
    box, store = project, project.root / ".cache/tool"
    store.parent.mkdir()
    graph = f"""
        defaults: {{worktree: w}}
        nodes:
          - {{id: paid, prompt: "[[paid]]"}}
          - {{id: a, depends_on: [paid], run: "mkdir -p {store} && touch {store}/x"}}
    """
    said = box.run(graph, "--sandbox", expect=1).stderr
    hint = said.partition(f"a: the sandbox refused a write to {store}; to allow it, add ")[2]
    key = hint.splitlines()[0]
    assert key == f'sandbox: {{write: ["{store}"]}}'
    assert key in box.plait("show last").stdout
    box.graph(f"        {key}{graph}")
    box.plait("resume last --reload")
    assert (store / "x").exists() and box.tags() == ["paid"]


def test_checks_set_up_and_experiments_are_confined(project):
    box, mark = project, project.root / "mark"
    box.write("check.sh", f"echo check >> {mark}; echo seen > /dev/stderr && grep -q b src/a.txt")
    box.sh("git add -A && git commit -qm check")
    box.run(f"""
        sandbox: true
        worktree_setup: echo set-up >> {mark}; touch "$TMPDIR/x"
        nodes:
          - {{id: a, worktree: w, prompt: "[[a sh='echo b > src/a.txt']]", prove: true,
             success_check: {{verify: {{command: sh check.sh}}}}}}
    """)
    assert len(box.nodes("experiments")["a"]) >= 2
    assert box.nodes("proof")["a"] == "proven"
    assert not mark.exists() and not list((box.root / "tmp").iterdir())


def test_hidden_tests_and_their_copies_cannot_be_read(project):
    box, hidden = project, project.root / "private/hidden"
    hidden.mkdir(parents=True)
    (hidden / "hidden.sh").write_text("echo SECRET; grep -q b src/a.txt\n")
    (hidden.parent / "beside").write_text("")
    look = script(
        box,
        "look.sh",
        f"""
        try file cat {hidden}/hidden.sh
        try list ls {hidden}
        try link "ln -s {hidden} $TMPDIR/l && cat $TMPDIR/l/hidden.sh"
        try move mv {hidden} {hidden.parent}/moved
        try copies "grep -rs SECRET {box.home}/runs/$PLAIT_RUN_ID/experiments"
        try beside cat {hidden.parent}/beside
        try artifact cat "$1"
        """,
    )
    graph = f"""
        defaults: {{worktree: w, sandbox: {{write: [{hidden.parent}]}}}}
        nodes:
          - id: a
            prompt: "[[a sh='echo b > src/a.txt']]"
            success_check: {{verify: {{command: grep -q b src/a.txt}}}}
            hidden_tests: {{from: {hidden}, command: sh hidden.sh}}
          - {{id: look, depends_on: [a], run: "{look} {{{{ artifacts.a }}}}"}}
    """
    box.run(graph)
    assert "SECRET" in box.sh(f"grep -r SECRET {box.folder}/experiments")
    assert results(box.artifact("look")) == {
        **dict.fromkeys(("file", "list", "link", "move", "copies"), "refused"),
        **dict.fromkeys(("beside", "artifact"), "done"),
    }


def test_without_a_lane_the_checkouts_git_and_settings_stay_closed(project):
    box = project
    box.write(".claude/settings.json", "{}")
    work = script(
        box,
        "work.sh",
        """
        try edit "echo b > src/a.txt && touch src/new && echo x >> .gitignore"
        try hook touch .git/hooks/pre-commit
        try config git config core.fsmonitor x
        try settings "echo > .claude/settings.json"
        touch top; true
        """,
    )
    said = box.run(f"nodes: [{{id: a, run: {work}}}]", "--sandbox").stderr
    refused = dict.fromkeys(("hook", "config", "settings"), "refused")
    assert results(box.artifact("a")) == {"edit": "done", **refused}
    assert "without a lane, a cannot commit" in said and "top; give the node a 'worktree'" in said
    said = box.run(f"nodes: [{{id: a, cwd: {box.root}, run: touch x}}]", "--sandbox", expect=1)
    assert "cannot work in" in said.stderr and not (box.root / "x").exists()


def test_a_graph_can_give_the_sandbox_up(project):
    box = project
    graph = f"nodes: [{{id: a, worktree: w, run: touch a {box.root}/x, commit: true}}]"
    box.run(f"sandbox: true\n{graph}", expect=1)
    box.graph(graph)
    box.plait("resume last --reload")
    assert box.sh(f"git diff --name-only main {branch(box, 'w')}") == "a"


def without_landlock():
    """In the child: Landlock's first system call fails, as on a kernel that lacks it."""
    steps = [(0x20, 0, 0, 0), (0x15, 0, 1, 444), (6, 0, 0, 0x50000 | 38), (6, 0, 0, 0x7FFF0000)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program, libc = struct.pack("HP", len(steps), ctypes.addressof(code)), ctypes.CDLL(None)
    assert not libc.prctl(38, 1, 0, 0, 0) and not libc.prctl(22, 2, program, 0, 0)


if sys.platform == "linux":

    def test_without_the_kernels_support_nothing_starts(project):
        box, lacking = project, {"preexec_fn": without_landlock}
        box.graph("""
            nodes:
              - {id: first, run: touch src/ran}
              - {id: ok, type: gate, depends_on: [first]}
              - {id: a, depends_on: [ok], sandbox: true, prompt: "[[a]]"}
        """)
        for line in ("run g.yaml", "auto goal --sandbox"):
            assert "the sandbox cannot be set up" in box.plait(line, 1, **lacking).stderr
        assert not (box.home / "runs").exists() and not (box.work / "src/ran").exists()
        assert "! sandbox" in box.plait("doctor", None, **lacking).stdout
        assert "✓ sandbox        Landlock" in box.plait("doctor", None).stdout
        box.plait("run g.yaml", expect=2)
        assert "cannot be set up" in box.plait("resume last --approve ok", 1, **lacking).stderr
        assert not box.calls()


def test_without_the_library_the_error_names_the_extra(box):
    box.graph("nodes: [{id: a, run: touch ran}]")
    done = in_python(box, "sys.modules['nono_py'] = None\napi.run('g.yaml', sandbox=True)")
    assert "needs Plait's [sandbox] extra" in done.stderr and not (box.work / "ran").exists()


def test_a_run_without_it_imports_none_of_it(project):
    project.graph("nodes: [{id: a, worktree: w, prompt: '[[a write=x]]', commit: true}]")
    done = in_python(project, "assert api.run('g.yaml').status == 'PASS'\nprint(*sys.modules)")
    names = ("nono", "executor.sandbox", "confining", "launcher", "guarded_git", "codex_sandbox")
    assert "plait.executor.local" in done.stdout, done.stderr
    assert not [name for name in names if name in done.stdout]
    assert not Path(project.folder, "sandboxes").exists()
