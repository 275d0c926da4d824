"""Saves a working tree as one commit, a checkpoint, so that another machine can restore it.

The commit's parent is HEAD, and its tree includes the uncommitted files.
"""

import os
import shutil
from tempfile import TemporaryDirectory

from plait.cluster.messages import Project
from plait.process.git import commit_of, git

_AUTHOR = {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in (("NAME", "Plait"), ("EMAIL", "plait@localhost"))
}


def write_files(path: str) -> str:
    """The hash of a tree that holds every file that git does not ignore."""
    index = git(path, "rev-parse", "--path-format=absolute", "--git-path", "index")
    with TemporaryDirectory() as scratch:
        aside = {"GIT_INDEX_FILE": str(shutil.copy2(index, f"{scratch}/index"))}
        git(path, "add", "--all", env=aside, slow=True)
        return git(path, "write-tree", env=aside)


def make(repository: str, head: str, files: str) -> str:
    """No two are the same, so a new one always breaks the lease on the last."""
    message = f"Plait checkpoint {os.urandom(8).hex()}"
    words = ("commit-tree", "--no-gpg-sign", "-p", head, "-m", message, files)
    return git(repository, *words, env=_AUTHOR)


def restore(path: str, head: str, files: str) -> None:
    """Ignored files stay."""
    git(path, "add", "--all", slow=True)
    git(path, "read-tree", "--reset", "-u", files, slow=True)
    git(path, "reset", "--quiet", head, "--", slow=True)


def push(
    repository: str, project: Project, changes: dict[str, str], lease: str | None = None
) -> None:
    """An empty commit deletes its ref. With a lease, the ref must still be at that commit."""
    refs = {project.ref(name): commit for name, commit in changes.items()}
    forces = ["--force"] if lease is None else [f"--force-with-lease={r}:{lease}" for r in refs]
    quiet = ("--quiet", "--no-verify", "--no-follow-tags", "--recurse-submodules=no")
    specs = (f"{commit}:{ref}" for ref, commit in refs.items())
    git(repository, "push", *quiet, *forces, "--", project.remote, *specs, slow=True)


def fetch(repository: str, project: Project, name: str, commit: str) -> bool:
    """Whether the commit is here now."""
    if commit_of(repository, commit):
        return True
    quiet = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")
    source = (project.remote, project.ref(name)) if project.remote else ()
    git(repository, "fetch", *quiet, "--no-auto-gc", "--", *source, slow=True)
    return bool(commit_of(repository, commit))
