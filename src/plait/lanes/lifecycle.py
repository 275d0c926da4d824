"""Opening a lane, bringing back one that has gone, and closing it without losing work."""

import itertools
import os
from collections.abc import Sequence

from plait.errors import PlaitError
from plait.lanes import checkpoints, submodules
from plait.lanes.committing import recover
from plait.lanes.worktrees import (
    add_worktree,
    alone_in,
    git_folder,
    is_worktree_of,
    move_worktree,
    remove_folder,
    remove_worktree,
    require_worktree,
)
from plait.locks import locked
from plait.process.git import ask, commit_of, git, is_ancestor
from plait.text import listed

# In a lane's git folder from when it is added until its files are back.
_RESTORING = "plait-restoring"


def open_lane(
    repository: str, path: str, branch: str, base: str, checkpoint: Sequence[str] = ()
) -> tuple[bool, list[str]]:
    """Says whether the lane had to be made, and what the user should hear of that.

    `checkpoint` is the head and the files that the lane was last seen with.
    """
    notes, name = [], os.path.basename(path)
    if is_worktree_of(repository, path) and not _is_half_made(path):
        if checkpoint and not commit_of(path, "HEAD"):  # Its branch was deleted from under it.
            git(path, "update-ref", "HEAD", checkpoint[0], slow=True)
        with locked(path):
            recover(path)
        return False, []
    if is_worktree_of(repository, path):
        remove_folder(path)
    elif os.path.lexists(path) and os.listdir(path):
        if not checkpoint:
            raise PlaitError(f"{path} is in the way: it is not a worktree of {repository}")
        aside = next(p for n in itertools.count(1) if not os.path.lexists(p := f"{path}.broken{n}"))
        os.rename(path, aside)
        notes.append(f"lane {name} was no longer a git worktree; what it held is in {aside}")
    remove_folder(path)
    head, files = _starting_point(repository, branch, base, checkpoint)
    add_worktree(repository, path, head, branch)
    if files:
        os.mkdir(mark := f"{require_worktree(path)}/{_RESTORING}")
        checkpoints.restore(path, head, files)
        submodules.check_out(path, repository, files)
        os.rmdir(mark)
    return True, notes


def _is_half_made(path: str) -> bool:
    """Git locks a worktree while it adds it, and writes its index last."""
    own = require_worktree(path)
    is_being_added = os.path.exists(f"{own}/locked") and not os.path.exists(f"{own}/index")
    return is_being_added or os.path.exists(f"{own}/{_RESTORING}")


def _starting_point(
    repository: str, branch: str, base: str, checkpoint: Sequence[str]
) -> tuple[str, str]:
    """A head, and the files if they are not its own. Commits since the checkpoint come first."""
    tip = commit_of(repository, f"refs/heads/{branch}")
    if not checkpoint:
        return tip or base, ""
    head, files = checkpoint
    if tip and tip != head and not is_ancestor(repository, tip, head):
        return tip, ""
    if not commit_of(repository, head) or ask(repository, "cat-file", "-e", files) is None:
        raise PlaitError(
            f"it is gone, and so is its checkpoint {files[:10]}; "
            "its work is lost, so start the run again"
        )
    return head, "" if files == checkpoints.tree_of(repository, head) else files


def _is_on_a_branch(repository: str, commit: str) -> bool:
    places = ("refs/heads", "refs/tags", "refs/remotes")
    return bool(ask(repository, "for-each-ref", "--count=1", f"--contains={commit}", *places))


def unsaved_work(path: str) -> str:
    """What removing a lane would lose; empty if nothing."""
    if found := checkpoints.uncommitted_work(path):
        return f"uncommitted changes in {listed(found, 5)}"
    return "" if _is_on_a_branch(path, "HEAD") else "commits that are on no branch"


def close_lane(
    repository: str, path: str, branch: str, base: str, checkpoint: Sequence[str] = ()
) -> str:
    """Removes the folder unless it holds work, and the branch if it never moved."""
    if checkpoint and not git_folder(path) and not _is_saved(repository, *checkpoint):
        open_lane(repository, path, branch, base, checkpoint)
    if os.path.exists(path) and os.listdir(path):
        if work := unsaved_work(path):
            raise PlaitError(f"it has {work}")
        if stranded := submodules.hand_over(path, repository, base, branch):
            raise PlaitError(f"it has the only copy of the commits in {listed(stranded)}")
        _catch_branch_up(path, branch)
    remove_worktree(repository, path)
    with alone_in(repository):
        if (tip := commit_of(repository, f"refs/heads/{branch}")) and tip != base:
            return branch
        ask(repository, "branch", "--delete", "--force", branch)
    return ""


def _is_saved(repository: str, head: str, files: str) -> bool:
    is_committed = files == ask(repository, "rev-parse", f"{head}^{{tree}}")
    return is_committed and _is_on_a_branch(repository, head)


def _catch_branch_up(path: str, branch: str) -> None:
    """An agent may have moved to a branch of its own. The lane's is all that Plait remembers."""
    if commit_of(path, "HEAD") == (tip := commit_of(path, f"refs/heads/{branch}")):
        return
    if tip and not is_ancestor(path, tip, "HEAD"):
        current = git(path, "branch", "--show-current") or "another commit"
        raise PlaitError(f"it has moved to {current}, which lacks commits of {branch}")
    with alone_in(path):
        git(path, "branch", "--force", "--no-track", branch, "HEAD", slow=True)


def set_lane_aside(repository: str, path: str, branch: str, base: str, suffix: str) -> str:
    """Frees a lane's name, and says where its work now is."""
    if git_folder(path):
        move_worktree(repository, path, path + suffix)
    elif os.path.exists(path):
        os.rename(path, path + suffix)
    with alone_in(repository):
        if commit_of(repository, f"refs/heads/{branch}"):
            git(repository, "branch", "--move", branch, branch + suffix)
    try:
        kept = close_lane(repository, path + suffix, branch + suffix, base)
    except PlaitError:
        return f"at {path}{suffix}"
    return kept and f"on branch {kept}"
