"""Makes a clean worktree ready to work in."""

import os
import random
import re
import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from plait.errors import PlaitError
from plait.lanes import ignored, submodules
from plait.lanes.checkpoints import blob_of, flush
from plait.lanes.environment import excludes_file, programs_folder, variables
from plait.lanes.node import provide_modules
from plait.lanes.preparation import Preparation
from plait.lanes.python import PythonProject
from plait.lanes.status import read_status
from plait.lanes.worktrees import alone_in, git_folder, linked_worktrees
from plait.process.commands import run_attached
from plait.process.git import ask, git
from plait.text import listed

# Below the ports that systems hand to outgoing connections, one of which could take it meanwhile.
_PORTS = range(20_000, 32_768)
# A folder with more of set-up's files than this is set-up's as a whole.
_MOST_NAMED_FILES = 100


class SetupFailed(PlaitError):
    def __init__(self, exit_code: int) -> None:
        super().__init__(f"worktree_setup exited {exit_code}")
        self.exit_code = exit_code


def prepare_worktree(
    repository: str,
    path: str,
    setup: str = "",
    copy: Sequence[str] = (),
    with_agent_files: bool = True,
) -> list[str]:
    """Gives warnings for the user. `repository` is the user's checkout.

    Set-up runs early, so that it finds the clean worktree that it expects. What it has not made is
    provided afterwards.
    """
    checkout, root = os.path.realpath(repository), os.path.realpath(path)
    others = ignored.ignored_in(checkout)
    python = PythonProject(checkout, root, others)
    _enrol(checkout, root, python.before_setup())
    lacking = submodules.check_out(root, checkout, keeps_present=True)
    with _noting_what_is_made(root):
        warnings = list(_copy_named(checkout, root, copy, others))
        if setup:
            env = variables(root, os.environ)
            if exit_code := run_attached(["sh", "-c", setup], cwd=root, env=env):
                raise SetupFailed(exit_code)
        if with_agent_files:
            ignored.copy_missing(checkout, root, ignored.agent_files(checkout, others))
        provide_modules(checkout, root, others)
        if folder := ignored.provide_hooks(checkout, root):
            warnings.append(
                f"your git hooks cannot run in lanes, since core.hooksPath ({folder}) is not in "
                "them; commit that folder, or give its absolute path"
            )
        _provide_programs(checkout, root)
        _enrol(checkout, root, python.after_setup())
    if lacking := [name for name in lacking if not git_folder(f"{root}/{name}")]:
        warnings.append(
            f"lanes lack the submodule {listed(lacking)}, since your checkout does; "
            "`git submodule update --init --recursive` gets it"
        )
    flush(root)
    return [*warnings, *dict.fromkeys(python.warnings)]


def _enrol(checkout: str, root: str, venv: str) -> None:
    with alone_in(checkout):
        prepared = Preparation.of(root)
        prepared.repository, prepared.venv = checkout, venv
        prepared.port = prepared.port or _free_port(checkout)
        prepared.save(root)


def _free_port(checkout: str) -> int:
    """One that nothing listens on, and that no other lane of the repository has been given."""
    taken = {Preparation.of(path).port for path in linked_worktrees(checkout) if git_folder(path)}
    for port in random.sample(_PORTS, 200):
        with suppress(OSError), socket.socket() as probe:
            if port not in taken:
                probe.bind(("", port))
                return port
    raise PlaitError("no port is free")


def _copy_named(
    checkout: str, root: str, patterns: Sequence[str], others: list[str]
) -> Iterator[str]:
    # A copy of a venv would still start the checkout's. The lane gets a layer on it instead.
    venvs = [path for path in others if ignored.is_venv(f"{checkout}/{path}")]
    for pattern in patterns:
        if not (paths := ignored.matching(checkout, pattern)):
            yield f"worktree_copy: nothing in {checkout} matches '{pattern}'"
        ignored.copy_missing(checkout, root, sorted(paths), but=venvs)


def _provide_programs(checkout: str, root: str) -> None:
    """Stands in for each program on PATH that is a link to a file of the checkout (`npm link`)."""
    seen: set[str] = set()
    for folder in filter(os.path.isdir, os.get_exec_path()):
        with suppress(OSError):
            for entry in os.scandir(folder):
                if entry.name not in seen and entry.is_symlink():
                    _provide_program(entry, checkout, root)
                seen.add(entry.name)


def _provide_program(link: os.DirEntry[str], checkout: str, root: str) -> None:
    target = Path(os.path.realpath(link))
    if target.is_relative_to(checkout) and (own := root / target.relative_to(checkout)).exists():
        os.makedirs(programs_folder(root), exist_ok=True)
        with suppress(FileExistsError):
            os.symlink(own, f"{programs_folder(root)}/{link.name}")


@contextmanager
def _noting_what_is_made(root: str) -> Iterator[None]:
    """What appears meanwhile is no part of the lane's work, even if set-up fails or is killed."""
    prepared = Preparation.of(root)
    if prepared.differed is None:
        prepared.differed = list(read_status(root).differences)
        prepared.save(root)
    try:
        yield
    finally:
        prepared = Preparation.of(root)
        earlier, found = set(prepared.differed or ()), read_status(root).differences
        new = {path: found[path] for path in found if path not in earlier}
        untracked = [path for path, difference in new.items() if not difference.is_tracked]
        prepared.made += _with_large_folders_whole(root, untracked, earlier)
        for path, difference in new.items():
            if difference.is_tracked and not difference.is_submodule:
                prepared.altered[path] = blob_of(root, path)
        prepared.differed = None
        _write_excludes(root, prepared.made)
        prepared.save(root)


def _with_large_folders_whole(root: str, paths: list[str], earlier: set[str]) -> list[str]:
    if len(paths) <= _MOST_NAMED_FILES:
        return paths
    listing = git(root, "ls-files", "-z", "--others", "--exclude-standard", "--directory")
    for folder in (entry for entry in listing.split("\0") if entry.endswith("/")):
        outside = [path for path in paths if not path.startswith(folder)]
        is_all_new = not any(path.startswith(folder) for path in earlier)
        if is_all_new and len(paths) - len(outside) > _MOST_NAMED_FILES:
            paths = [*outside, folder]
    return paths


def _write_excludes(root: str, made: list[str]) -> None:
    """So that an agent's own `git add` leaves them out too. It replaces the user's global file."""
    if not made:
        return
    config = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    users = Path(ask(root, "config", "--path", "core.excludesFile") or f"{config}/git/ignore")
    patterns = ("/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", path).replace("\n", "?") for path in made)
    text = users.read_bytes() if users.is_file() else b""
    Path(excludes_file(root)).write_bytes(text + os.fsencode("\n".join(["", *patterns, ""])))
