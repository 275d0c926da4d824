"""Calling git, and asking it about a working tree."""

import os
from typing import NamedTuple

from plait.errors import PlaitError
from plait.process.commands import run_command
from plait.process.sandboxed_lanes import guard_around


class GitError(PlaitError):
    def __init__(self, message: str = "", *, was_killed: bool = False) -> None:
        super().__init__(message)
        self.was_killed = was_killed


# By default git syncs neither new objects nor refs, and a power cut then corrupts the repository.
_DURABLE = ("-c", "core.fsync=objects,reference", "-c", "core.fsyncMethod=batch")


def git(
    cwd: str,
    *arguments: str,
    env: dict[str, str] | None = None,
    stdin: bytes = b"",
    slow: bool = False,
) -> str:
    """A slow call has no time limit of its own: it runs inside a job, which has one."""
    quiet = {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0"}
    program = ["git"]
    if guard := guard_around(cwd):
        from plait.process.guarded_git import guarded

        program, env = guarded(guard, cwd, arguments, env or {})
    argv = [*program, "-C", cwd, "-c", "core.quotePath=false", *(_DURABLE * slow), *arguments]
    done = run_command(argv, env=quiet | (env or {}), stdin=stdin, timeout=None if slow else 60)
    if done.exit_code:
        said = (done.stderr or done.stdout).strip()
        raise GitError(f"git {arguments[0]}: {said}", was_killed=done.exit_code < 0)
    return done.stdout.removesuffix("\n")


def ask(cwd: str, *arguments: str) -> str | None:
    """For questions that git answers "no" to by failing."""
    try:
        return git(cwd, *arguments)
    except GitError:
        return None


def quoted(path: str) -> str:
    """As git reads it in a settings file, a list of folders or an import."""
    return '"' + path.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def commit_of(cwd: str, revision: str) -> str | None:
    return ask(cwd, "rev-parse", "--verify", "--quiet", f"{revision}^{{commit}}")


def is_ancestor(cwd: str, older: str, newer: str) -> bool:
    return ask(cwd, "merge-base", "--is-ancestor", older, newer) is not None


def repository_root(folder: str) -> str | None:
    """Found without starting git, since most folders that are asked about are in none."""
    # Codex's sandbox can leave an empty .git folder behind, which is no repository.
    while not (os.path.isfile(f"{folder}/.git") or os.path.isfile(f"{folder}/.git/HEAD")):
        if (parent := os.path.dirname(folder)) == folder:
            return None
        folder = parent
    return folder


class Changes(NamedTuple):
    tracked: list[str]
    untracked: list[str]


def uncommitted(cwd: str) -> Changes:
    listing = git(cwd, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=normal")
    entries = [entry for entry in listing.split("\0") if entry]
    return Changes(
        [entry[3:] for entry in entries if not entry.startswith("??")],
        [entry[3:] for entry in entries if entry.startswith("??")],
    )


class Snapshot(NamedTuple):
    root: str
    head: str
    files: str  # The same files give the same hash, committed or not.
    is_dirty: bool
