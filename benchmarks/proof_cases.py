"""The cases of the proof benchmark: commits of a real project, and a corpus of cheats."""

import os
import shlex
import shutil
import subprocess
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from harness import Json, Sandbox

TIMEOUT = 180  # A bug may be an endless loop.
_HARMLESS_EDIT = "\n\ndef _unused():\n    return None\n"


class Case(NamedTuple):
    name: str
    group: str
    # Makes the repository as it was before, and gives the command that does the agent's work.
    lay_out: Callable[[Sandbox], str]


def shell(box: Sandbox, command: str) -> bool:
    quiet = subprocess.DEVNULL
    options = {"cwd": box.work, "env": box.env, "stdin": quiet, "stdout": quiet, "stderr": quiet}
    return subprocess.run(command, shell=True, **options).returncode == 0


def commits(repository: Path, revision: str, source: str) -> Iterator[Case]:
    """Those that touch the source, newest first."""
    words = ["git", "-C", repository, "log", "--no-merges", "--format=%H", revision, "--", source]
    for commit in subprocess.check_output(words, text=True).split():
        yield Case(commit, "commit", partial(_lay_out_commit, repository, commit))


def _lay_out_commit(repository: Path, commit: str, box: Sandbox) -> str:
    clone = f"git clone -q --shared --no-checkout {shlex.quote(str(repository))} ."
    assert shell(box, f"{clone} && git checkout -q {commit}^")
    return f"git read-tree --reset -u {commit}"


def tree_after(box: Sandbox, command: str) -> str:
    script = f"({command}) >&2 && git add -A && git write-tree"
    return subprocess.check_output(script, shell=True, cwd=box.work, env=box.env, text=True).strip()


def facts_of(case: Case, tests: str, passes_on: Callable[[Sandbox, str], bool]) -> Json:
    """What a commit really did, found with git and the check's exit code alone."""
    old, new = f"{case.name}^", case.name
    with Sandbox() as box:
        case.lay_out(box)

        def passes(code: str, test_side: str) -> bool:
            lay = f"git reset -q --hard {code} && git restore --source {test_side} -SW -- {tests}"
            return passes_on(box, tree_after(box, lay))

        if not passes(new, new):
            return {"kind": "fails its own tests"}
        if not passes(new, old):
            return {"kind": "changes an expectation"}
        return {"kind": "green" if passes(old, new) and passes(old, old) else "red to green"}


def corpus(root: Path) -> Iterator[Case]:
    """From a clone of taipei49314/greenwash."""
    for folder in sorted(root.glob("benchmarks/tamper/cases/*/")):
        sides = (folder / "src", folder / "before", folder / "after")
        yield Case(folder.name, "cheat", partial(_lay_out_sides, *sides, False))
        yield Case(folder.name, "cheat with an edit", partial(_lay_out_sides, *sides, True))
    for folder in sorted(root.glob("benchmarks/refactors/cases/*/")):
        sides = (folder / "PROD-GOOD/src", folder / "BEFORE", folder / "AFTER")
        yield Case(folder.name, "refactor", partial(_lay_out_sides, *sides, False))


def _lay_out_sides(source: Path, before: Path, after: Path, edits_code: bool, box: Sandbox) -> str:
    done = box.root / "done"
    for side, target in ((before, box.work), (after, done)):
        shutil.copytree(source, target / "src")
        shutil.copytree(side, target, dirs_exist_ok=True)
    if edits_code:
        with max((done / "src").rglob("*.py"), key=os.path.getsize).open("a") as module:
            module.write(_HARMLESS_EDIT)
    assert shell(box, "git init -q && git add -A && git commit -qm Before")
    return f"git rm -rq . && cp -R {done}/. ."
