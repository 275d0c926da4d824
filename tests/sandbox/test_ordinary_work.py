"""What people do in a lane still works in the sandbox."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest

from tests.conftest import TOOLS
from tests.lanes.test_own_code import PIP, contents, make_venv, recipe, run_in_lane, write_project
from tests.planner.support import goal, node, plan
from tests.sandbox.support import branch
from tests.support.cluster import free_port
from tests.support.mock_api import Reply
from tests.support.sandbox import wait_until
from tests.test_docs import PAGES, ROOT
from tests.trials.support import write_skill

ON = "sandbox: true"
EDIT = "sed -i s/checkout/lane/ src/calc/core.py"


def test_pip_installs_into_the_lanes_venv(box):
    write_project(box, "hatchling", "src/calc")
    box.init_git()
    before = contents(box, venv := make_venv(box, "../venv"))
    assert run_in_lane(box, f"{EDIT}; {PIP} -e . && calc", ON) == ["lane"]
    assert contents(box, venv) == before


def test_uv_installs_with_a_cache_of_its_own(box):
    write_project(box, "uv_build", "src/calc")
    box.env |= {"UV_OFFLINE": "1", "UV_PYTHON": sys.executable}
    box.sh("uv sync")
    box.init_git()
    before = contents(box, "../.cache")
    assert run_in_lane(box, f"{EDIT}; uv run calc", f"{ON}\n{recipe('uv')}") == ["lane"]
    assert contents(box, "../.cache") == before


def test_pnpm_keeps_its_store_out_of_the_lane(box):
    for name, path in (("node", None), ("pnpm", TOOLS)):
        if not (program := shutil.which(name, path=path)):
            pytest.skip(f"{name} is missing: install Node.js, then run scripts/test")
        (box.bin / name).symlink_to(os.path.realpath(program))
    box.env |= {"npm_config_offline": "true", "npm_config_update_notifier": "false"}
    box.write("package/package.json", '{"name": "calc", "version": "1.0.0"}')
    box.write("package/index.js", "console.log('installed')")
    box.write("package.json", '{"dependencies": {"calc": "file:calc.tgz"}}')
    box.write(".gitignore", "g.yaml\nnode_modules/\n")
    box.sh("tar czf calc.tgz package && pnpm install")
    box.init_git()
    before = contents(box, "../.local")
    command = "node -r calc -e ''; git status --porcelain"
    assert run_in_lane(box, command, f"{ON}\n{recipe('pnpm')}") == ["installed"]
    assert contents(box, "../.local") == before


def test_large_files_are_read_committed_and_merged(project):
    box = project
    if not shutil.which("git-lfs"):
        pytest.skip("Git LFS is missing: install it")
    box.sh("git lfs install && git lfs track '*.bin' && echo old > old.bin")
    box.sh("git add -A && git commit -qm large")
    box.run("""
        sandbox: true
        nodes:
          - {id: a, worktree: a, run: cat old.bin; echo a > a.bin; git add .; git commit -qm a}
          - {id: b, worktree: b, run: echo b > b.bin, commit: true}
          - {id: m, worktree: m, depends_on: [a, b], type: merge}
          - {id: c, worktree: m, depends_on: [m], run: cat *.bin}
    """)
    assert box.artifact("a") == "old\n" and box.artifact("c").split() == ["a", "b", "old"]
    assert "git-lfs" in box.sh(f"git show {branch(box, 'm')}:a.bin")
    assert box.sh(f"git merge -q {branch(box, 'm')} && cat *.bin").split() == ["a", "b", "old"]


def test_devices_pipes_and_sockets_work(project):
    code = (
        "import multiprocessing, os, pty, socket; multiprocessing.Lock(); pty.openpty(); "
        "socket.create_server(('127.0.0.1', 0)); os.chdir(os.environ['TMPDIR']); "
        "socket.socket(socket.AF_UNIX).bind('socket'); print('python')"
    )
    command = f'yes | head -1; echo out >> /dev/stdout; python -c "{code}"'
    assert run_in_lane(project, command, ON) == ["y", "out", "python"]
    assert not (project.folder / "attempts/1-a/stderr").read_text()


@contextmanager
def git_server(box):
    """A remote on loopback. One that is a folder would have to be named under `write`."""
    box.sh("git init -q --bare ../served/origin")
    port, box.env["GIT_ALLOW_PROTOCOL"] = free_port(), "file:git"
    box.sh(f"git remote add origin git://127.0.0.1:{port}/origin")
    options = ["--listen=127.0.0.1", f"--port={port}", "--export-all", "--enable=receive-pack"]
    argv = [f"{box.sh('git --exec-path')}/git-daemon", f"--base-path={box.root}/served", *options]
    with subprocess.Popen(argv, env=box.env, stderr=subprocess.DEVNULL) as server:
        try:
            wait_until(lambda: box.sh("git ls-remote origin && echo up; true"))
            yield
        finally:
            server.kill()


PROJECTS = {
    "pytest -q": {
        "names.py": "def is_valid(name):\n    return True\n",
        "test_names.py": "from names import *\n\ndef test_empty():\n    assert not is_valid('')\n",
    },
    "npm install --silent && npm test": {
        "names.js": "exports.isValid = (name) => { return true }\n",
        "names.test.js": "require('node:test')('empty', () => "
        "require('assert')(!require('./names').isValid('')))\n",
        "package.json": json.dumps({"name": "names", "scripts": {"test": "node --test"}}),
    },
}


@pytest.mark.parametrize("test", PROJECTS)
def test_the_readmes_graph_passes(box, api, test):
    box.write("fix.yaml", re.search(r"```yaml\n(.*?)```", PAGES[ROOT / "README.md"], re.S)[1])
    for name, text in PROJECTS[test].items():
        box.write(name, text)
    box.write(".gitignore", "__pycache__/\nnode_modules/\npackage-lock.json\n")
    box.init_git()
    (box.bin / "npm").symlink_to(os.path.realpath(shutil.which("npm")))
    box.env |= {"npm_config_offline": "true", "npm_config_update_notifier": "false"}
    source, text = next(iter(PROJECTS[test].items()))
    fixed = re.sub("(?i)true", "name != ''", text)
    api.script += [
        Reply(tool="Read", input={"file_path": source}),
        Reply(tool="Write", input={"file_path": source, "content": fixed}),
    ]
    with git_server(box):
        inputs = ["--input", "task=Reject empty names", "--input", f"test={test}"]
        box.plait(["run", "fix.yaml", "--sandbox", *inputs], expect=2)
        done = box.plait("resume last --approve ok")
    assert box.nodes("proof")["test"] == "proven" and "sandbox" not in done.stderr
    assert box.nodes("sandbox") == dict.fromkeys(box.nodes(), "landlock") | {"ok": None}
    assert box.sh(f"git -C ../served/origin show {branch(box, 'fix')}:{source}") == fixed.strip()


def test_a_plan_works_in_a_lane(project):
    box = project
    work = node(prompt=f"[[a sh='touch top {box.root}/leak; true']]")
    box.plait(f"auto {goal(box, plan(work))} --sandbox --verify-cmd 'test -f top'")
    assert box.sh(f"git diff --name-only main {branch(box, 'goal')}") == "top"
    assert box.nodes("sandbox") == {"a": "landlock"} and not (box.root / "leak").exists()


def test_a_trial_is_confined_and_its_work_is_still_judged(project, api):
    box = project
    write_skill(box, under=".claude/skills")
    box.sh("git add -A && git commit -qm skill")
    case = {"prompt": "Do the work", "expectations": ["STATEMENT"]}
    box.write(".claude/skills/notes/evals/evals.json", json.dumps({"evals": [case]}))
    opinion = {"statement_1": {"evidence": "Seen.", "met": True}}
    leak = {"file_path": str(box.root / "leak"), "content": "x"}
    api.script += [
        Reply(tool="StructuredOutput", input=opinion, when="STATEMENT", repeat=True),
        Reply(tool="Write", input=leak, when="SKILL-BODY"),
        Reply(tool="Write", input={"file_path": "done", "content": "WORK\n"}, when="SKILL-BODY"),
    ]
    box.plait("skills eval notes --only helping --runs 1 --sandbox")
    (patch,) = (path.read_text() for path in box.folder.glob("*.with.1.diff.out"))
    assert "+++ b/done" in patch and "SKILL.md" not in patch
    assert any("+WORK" in body for body in api.bodies("STATEMENT"))
    assert not (box.root / "leak").exists() and box.sh("git worktree list | wc -l") == "1"
