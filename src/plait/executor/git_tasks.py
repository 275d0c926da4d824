"""Changes to lanes. Each runs as a job of its own, so that a killed driver leaves none half done.

A task's name is the argument, its keyword arguments are JSON on stdin, and its report is stdout.
"""

import json
import os
import shutil
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager

from plait.errors import PlaitError
from plait.locks import locked
from plait.process.git import GitError, ask, commit_of, git, uncommitted
from plait.text import listed


def _git_path(cwd: str, which: str) -> str | None:
    found = ask(cwd, "rev-parse", "--path-format=absolute", which)
    return found and os.path.realpath(found)


def alone_in(repository: str) -> AbstractContextManager[None]:
    """Git trips over a worktree that another git is in the middle of adding or removing."""
    return locked(_git_path(repository, "--git-common-dir") or repository)


def _is_lane(repository: str, path: str) -> bool:
    is_root = _git_path(path, "--show-toplevel") == os.path.realpath(path)
    shared = "--git-common-dir"
    return is_root and _git_path(path, shared) == _git_path(repository, shared)


def _is_half_made(path: str) -> bool:
    """Git locks a worktree while it adds it, and writes its index last."""
    own = _git_path(path, "--git-dir")
    return os.path.exists(f"{own}/locked") and not os.path.exists(f"{own}/index")


def open_lane(repository: str, path: str, branch: str, base: str) -> str:
    with alone_in(repository):
        if os.path.exists(path) and os.listdir(path):
            if not _is_lane(repository, path):
                raise PlaitError(f"{path} is in the way: it is not a worktree of {repository}")
            if not _is_half_made(path):
                return "found"
            shutil.rmtree(path)
        # This forgets a lane whose folder was deleted. `prune` would forget the user's too.
        ask(repository, "worktree", "remove", "--force", "--force", path)
        if commit_of(repository, f"refs/heads/{branch}"):
            git(repository, "worktree", "add", path, branch, slow=True)
        else:
            git(repository, "worktree", "add", "--no-track", "-b", branch, path, base, slow=True)
    return "made"


def unsaved_work(path: str) -> str:
    """What removing a lane would lose; empty if nothing."""
    changes = uncommitted(path)
    if any(changes):
        return f"uncommitted changes in {listed([*changes.tracked, *changes.untracked], 5)}"
    if not git(path, "for-each-ref", "--count=1", "--contains=HEAD"):
        return "commits that are on no branch"
    return ""


def close_lane(repository: str, path: str, branch: str, base: str) -> str:
    """Removes the folder unless it holds work, and the branch if it never moved."""
    with alone_in(repository):
        if os.path.exists(path) and (work := unsaved_work(path)):
            raise PlaitError(f"it has {work}")
        if os.path.exists(path):
            _catch_branch_up(path, branch)
            git(repository, "worktree", "remove", path, slow=True)
        else:
            ask(repository, "worktree", "remove", path)
        if (tip := commit_of(repository, f"refs/heads/{branch}")) and tip != base:
            return branch
        ask(repository, "branch", "--delete", "--force", branch)
    return ""


def _catch_branch_up(path: str, branch: str) -> None:
    """An agent may have moved to a branch of its own. The lane's is all that Plait remembers."""
    if commit_of(path, "HEAD") == (tip := commit_of(path, f"refs/heads/{branch}")):
        return
    if tip and ask(path, "merge-base", "--is-ancestor", tip, "HEAD") is None:
        current = git(path, "branch", "--show-current") or "another commit"
        raise PlaitError(f"it has moved to {current}, which lacks commits of {branch}")
    git(path, "branch", "--force", "--no-track", branch, "HEAD")


def set_lane_aside(repository: str, path: str, branch: str, base: str, suffix: str) -> str:
    """Frees a lane's name, and says where its work now is."""
    with alone_in(repository):
        if os.path.exists(path):
            git(repository, "worktree", "move", path, path + suffix)
        if commit_of(repository, f"refs/heads/{branch}"):
            git(repository, "branch", "--move", branch, branch + suffix)
    try:
        kept = close_lane(repository, path + suffix, branch + suffix, base)
    except PlaitError:
        return f"at {path}{suffix}"
    return kept and f"on branch {kept}"


def _identity(path: str) -> dict[str, str]:
    """Someone to commit as, on a machine where git knows nobody."""
    return {
        f"GIT_{role}_{key}": value
        for role in ("AUTHOR", "COMMITTER")
        if not ask(path, "var", f"GIT_{role}_IDENT")
        for key, value in (("NAME", "Plait"), ("EMAIL", "plait@localhost"))
    }


def _conflicts(path: str) -> list[str]:
    return git(path, "diff", "--name-only", "--diff-filter=U", "-z").split("\0")[:-1]


def commit_lane(path: str, message: str) -> str:
    with locked(path):
        if conflicts := _conflicts(path):
            raise PlaitError(f"a merge is unresolved in {listed(conflicts)}")
        git(path, "add", "--all", slow=True)
        is_unchanged = ask(path, "diff", "--cached", "--quiet") is not None
        if is_unchanged and not commit_of(path, "MERGE_HEAD"):
            return "nothing to commit"
        git(path, "commit", "--quiet", "--message", message, env=_identity(path), slow=True)
        return f"committed {git(path, 'rev-parse', '--short', 'HEAD')}"


def merge_lanes(path: str, lanes: list[dict[str, str]]) -> str:
    report, faults = [], []
    for lane in [{"name": os.path.basename(path), "path": path}, *lanes]:
        if os.path.exists(lane["path"]):
            tracked, untracked = uncommitted(lane["path"])
            if tracked:
                faults.append(f"lane {lane['name']} has uncommitted changes in {listed(tracked)}")
            if untracked:
                report.append(f"left untracked in {lane['name']}: {listed(untracked, 50)}")
    if faults:
        raise PlaitError(f"{'; '.join(faults)}; commit them, or set 'commit: true'")
    return "\n".join([*(_merge(path, lane) for lane in lanes), *report]) or "nothing to merge"


def _merge(path: str, source: dict[str, str]) -> str:
    name, branch = source["name"], source["branch"]
    # An agent may have moved its lane to a branch of its own.
    is_open = os.path.exists(source["path"])
    tip = commit_of(source["path"], "HEAD") if is_open else commit_of(path, f"refs/heads/{branch}")
    if not tip or not (count := int(git(path, "rev-list", "--count", f"HEAD..{tip}"))):
        return f"nothing new in {name}"
    try:
        options = (
            "--ff",
            "--no-edit",
            "--no-squash",
            "--commit",
            "--message",
            f"Merge lane {name}",
        )
        git(path, "merge", *options, tip, env=_identity(path), slow=True)
    except GitError as error:
        conflicts = _conflicts(path)
        ask(path, "merge", "--abort")
        if "untracked working tree files" in str(error):
            hint = f"remove them from {path}; if worktree_setup makes them, have git ignore them"
            raise PlaitError(f"{error}; {hint}") from None
        if not conflicts:
            raise
        revision = branch if commit_of(path, f"refs/heads/{branch}") == tip else tip
        raise PlaitError(
            f"lane {name} conflicts in {listed(conflicts, 50)}; "
            f"to resolve it, run `git merge {revision}` in {path}"
        ) from None
    return f"merged {name} ({count} commit{'s' * (count != 1)})"


def main(name: str) -> int:
    tasks: list[Callable[..., str]] = [
        open_lane,
        set_lane_aside,
        close_lane,
        commit_lane,
        merge_lanes,
    ]
    try:
        report = {task.__name__: task for task in tasks}[name](**json.load(sys.stdin))
    except (PlaitError, OSError) as error:
        sys.stderr.buffer.write(os.fsencode(str(error)))
        return 1
    sys.stdout.buffer.write(os.fsencode(report))
    return 0


if __name__ == "__main__":
    raise SystemExit(main(sys.argv[1]))
