"""One experiment: make a clean copy of a tree, prepare it as a lane is, and run the check in it.

It is a job of its own, with an `Experiment` as JSON on stdin. The check's output goes to stdout,
set-up's to stderr, and the `Findings` to the file `reply` in the job's folder.
"""

import json
import os
import shutil
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from plait.errors import PlaitError
from plait.executor.interface import SANDBOX_FILE
from plait.executor.missing_programs import missing_program
from plait.files import read_tail, sync_path, write_file
from plait.lanes import submodules
from plait.lanes.checkpoints import restore, tree_of
from plait.lanes.environment import variables
from plait.lanes.preparing import prepare_worktree
from plait.lanes.worktrees import common_folder, remove_folder
from plait.process.commands import run_logged
from plait.process.environment import JOB_VARIABLE
from plait.process.git import GitError, ask, git
from plait.process.status import is_disk_full
from plait.proof.orders import Experiment, Findings
from plait.proof.reporters import Reporters
from plait.text import MIB, well_formed

_NOBODY = ("-c", "user.name=Plait", "-c", "user.email=plait@localhost")
_KEPT_SETTINGS = r"^(filter\.|user\.|core\.(autocrlf|eol|symlinks)$)"
_NOT_THE_CHECKS = (".git", "node_modules", ".venv", "venv", ".tox")
_MOST_OUTPUT = 64 * MIB
_PATHS_AT_ONCE = 500


def _make_copy(order: Experiment) -> None:
    """A repository of its own, so that no check can write to the user's or push from it."""
    repository, root = order.repository, order.root
    common, own = Path(common_folder(repository)), Path(root, ".git")
    hashing = git(repository, "rev-parse", "--show-object-format")
    git(repository, "init", "--quiet", "--template=", f"--object-format={hashing}", root)
    (own / "objects/info/alternates").write_bytes(bytes(common / "objects") + b"\n")
    if order.objects:
        shutil.copytree(order.objects, own / "objects/pack", dirs_exist_ok=True)
    (own / "info").mkdir()
    for name in ("shallow", "info/exclude", "info/attributes"):
        with suppress(FileNotFoundError):
            shutil.copy(common / name, own / name)
    kinds = ("refs/heads", "refs/remotes", "refs/tags")
    if refs := git(repository, "for-each-ref", "--format=%(objectname) %(refname)", *kinds):
        (own / "packed-refs").write_bytes(os.fsencode(f"{refs}\n"))
    settings = ask(repository, "config", "--local", "-z", "--get-regexp", _KEPT_SETTINGS) or ""
    for name, _, value in (entry.partition("\n") for entry in settings.split("\0")[:-1]):
        git(root, "config", name, value)
    # In the sandbox Git LFS could not write there. It copies what it needs from the alternate.
    if (common / "lfs").is_dir() and not Path(os.environ[JOB_VARIABLE], SANDBOX_FILE).exists():
        (own / "lfs").symlink_to(common / "lfs")


def _head_for(order: Experiment, tree: str) -> str:
    """A check may insist that everything is committed, and must not fail a copy for that."""
    if order.head and (not order.is_committed or tree_of(order.root, order.head) == tree):
        return order.head
    parent = ("-p", order.head) if order.head else ()
    return git(order.root, *_NOBODY, "commit-tree", "--no-gpg-sign", *parent, "-m", "Work", tree)


def _check_out(order: Experiment) -> None:
    root, tree = order.root, order.prepared_on or order.tree
    git(root, "update-ref", "--no-deref", "HEAD", _head_for(order, tree))
    git(root, "read-tree", "--reset", "-u", tree, slow=True)
    if not order.is_committed:
        git(root, "reset", "--quiet", slow=True)
    submodules.check_out(root, order.repository, tree)


def _lay_over(source: Path, root: Path, inside: str) -> bool:
    """Says whether every file was new. A link in the way could lead back to the agent."""
    only_added = True
    files = sorted(path for path in source.rglob("*") if path.is_file())
    for file in [source] if source.is_file() else files:
        name = Path(inside, file.name if file == source else file.relative_to(source))
        if ".git" in name.parts or "__pycache__" in name.parts:
            continue
        only_added &= not os.path.lexists(root / name)
        for path in (root / part for part in [*name.parents[-2::-1], name]):
            if path.is_symlink() or path.is_file():
                path.unlink()
        remove_folder(str(root / name))
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, root / name)
    return only_added


def _new_reports(order: Experiment, since: float) -> Iterator[Path]:
    """The files that the check wrote and that may be reports."""

    def every_xml() -> Iterator[Path]:
        for folder, inner, names in os.walk(order.root):
            inner[:] = sorted(name for name in inner if name not in _NOT_THE_CHECKS)
            yield from (Path(folder, name) for name in sorted(names) if name.endswith(".xml"))

    paths = sorted(Path(order.cwd).glob(order.report)) if order.report else every_xml()
    yield from (path for path in paths if path.is_file() and path.stat().st_mtime >= since)


def _note_writes(order: Experiment, since: float, findings: Findings) -> None:
    root, touched = order.root, []
    for path in (ask(root, "ls-tree", "-rz", "--name-only", order.tree) or "").split("\0")[:-1]:
        with suppress(OSError):
            # Code can set an mtime back, so a change goes by ctime. A chmod moves that too.
            if (stat := os.lstat(os.path.join(root, path))).st_ctime >= since:
                touched.append(path)
            if stat.st_mtime > since:
                findings.written.append(well_formed(path))
    if not touched:
        return
    # The copy's own index lacks the files that were never committed.
    env = {"GIT_INDEX_FILE": str(Path(root).with_name(".index")), "GIT_LITERAL_PATHSPECS": "1"}
    flags = ("--name-only", "-z", "--no-renames", "--diff-filter=M")
    with suppress(GitError):
        git(root, "read-tree", order.tree, env=env)
        for start in range(0, len(touched), _PATHS_AT_ONCE):
            some = touched[start : start + _PATHS_AT_ONCE]
            changed = git(root, "diff", *flags, "--", *some, env=env, slow=True).split("\0")[:-1]
            findings.rewritten += (well_formed(path) for path in changed)


@contextmanager
def _stdout_to_stderr() -> Iterator[None]:
    stdout = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        os.dup2(stdout, 1)


def conduct(order: Experiment, folder: Path) -> Findings:
    root, findings = Path(order.root), Findings()
    with _stdout_to_stderr():
        _make_copy(order)
        _check_out(order)
        prepare_worktree(
            order.repository, order.root, order.setup, order.copy, with_agent_files=False
        )
    if order.prepared_on:
        restore(order.root, _head_for(order, order.tree), order.tree)
    if order.hidden:
        findings.only_added = _lay_over(Path(order.hidden), root, order.hidden_inside)
    if not os.path.isdir(order.cwd):
        print(f"There is no folder {os.path.relpath(order.cwd, root)} in this tree.")
        return Findings(exit_code=1)

    env = dict(os.environ)
    env.pop("PYTEST_CURRENT_TEST", None)
    env |= variables(order.root, env) | order.env
    reporters = Reporters(root.with_name(".reports")) if order.reports else None
    env |= reporters.variables(env) if reporters else {}
    (mark := root.with_name(".began")).touch()  # Files are dated by a coarser clock than ours.
    began = time.monotonic()
    findings.exit_code = run_logged(["sh", "-c", order.command], order.cwd, env, order.timeout)
    findings.seconds = time.monotonic() - began

    output = read_tail(folder / "stdout", _MOST_OUTPUT)
    if reporters:
        reports = _new_reports(order, mark.stat().st_mtime)
        findings.tests = reporters.collect(root.resolve(), output, reports)
    _note_writes(order, mark.stat().st_mtime, findings)
    if code := findings.exit_code:
        if is_disk_full(str(folder)):
            findings.problem = "the disk is full"
        elif code in (-signal.SIGKILL, 128 + signal.SIGKILL):
            findings.problem = "the check was killed, perhaps for lack of memory"
        elif not findings.tests:
            findings.missing_program = missing_program(code, output[-4000:])
    return findings


def main() -> None:
    order = msgspec.convert(json.load(sys.stdin), Experiment)
    folder = Path(os.environ[JOB_VARIABLE])
    try:
        findings = conduct(order, folder)
    except (PlaitError, OSError) as error:
        findings = Findings(problem=f"the clean copy could not be prepared: {error}")
    # In place, since in the sandbox it can write this file and not its folder.
    write_file(folder / "reply", msgspec.json.encode(findings))
    sync_path(folder / "reply")
    with suppress(OSError):
        remove_folder(os.path.dirname(order.root))


if __name__ == "__main__":
    main()
