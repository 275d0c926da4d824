"""Saves a working tree as one commit, a checkpoint, so that another machine can restore it.

The commit's parent is HEAD, and its tree includes the uncommitted files.
"""

import os

from plait.cluster.messages import Project
from plait.lanes.worktrees import alone_in
from plait.process.git import commit_of, git

_AUTHOR = {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in (("NAME", "Plait"), ("EMAIL", "plait@localhost"))
}


def make(repository: str, head: str, files: str) -> str:
    """No two are the same, so a new one always breaks the lease on the last."""
    message = f"Plait checkpoint {os.urandom(8).hex()}"
    words = ("commit-tree", "--no-gpg-sign", "-p", head, "-m", message, files)
    return git(repository, *words, env=_AUTHOR)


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
    # Git checks what it fetched against every worktree's HEAD, even one that is half made.
    with alone_in(repository):
        git(repository, "fetch", *quiet, "--no-auto-gc", "--", *source, slow=True)
    return bool(commit_of(repository, commit))
