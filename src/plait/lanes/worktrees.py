"""Finding, adding and removing git worktrees."""

import os
import shutil
import stat
import time
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from plait.errors import PlaitError
from plait.locks import locked
from plait.process.git import ask, git
from plait.process.sandboxed_lanes import guard_around, sandbox_folder

# About two thousand files.
_SMALL_INDEX_BYTES = 200_000


def git_folder(root: str) -> str | None:
    """Where git keeps the HEAD of the worktree whose top is `root`. It never looks further up."""
    guard = guard_around(root)
    if guard and guard.root == root and not guard.holds_this_process:
        is_there = os.path.lexists(f"{root}/.git") and os.path.isfile(f"{guard.git_folder}/HEAD")
        return guard.git_folder if is_there else None
    folder = f"{root}/.git"
    with suppress(OSError):
        link = os.fsdecode(Path(folder).read_bytes()).rstrip("\r\n")
        folder = os.path.join(root, link.removeprefix("gitdir: "))
    # Plait writes there, so a sandboxed job must not get to say that it is outside the lane.
    if guard and guard.root != root:
        top = os.path.realpath(guard.root)
        if not Path(os.path.realpath(f"{folder}/plait")).is_relative_to(top):
            return None
    return os.path.realpath(folder) if os.path.isfile(f"{folder}/HEAD") else None


def _own_folder(root: str) -> str:
    """The same, but in the user's repository even for a task that is inside the sandbox."""
    folder, guard = require_worktree(root), guard_around(root)
    return guard.git_folder if guard and guard.root == root else folder


def require_worktree(root: str) -> str:
    """Gives its git folder. Without this, git would act on whatever repository lies above."""
    if not (folder := git_folder(root)):
        raise PlaitError(f"{root} is no longer a git worktree")
    return folder


def common_folder(root: str) -> str:
    """The git folder that all of a repository's worktrees share."""
    folder = _own_folder(root)
    with suppress(FileNotFoundError):
        folder = os.path.join(folder, os.fsdecode(Path(folder, "commondir").read_bytes()).strip())
    return os.path.realpath(folder)


def private_folder(root: str) -> str:
    """For what Plait keeps about one worktree. Git removes it with the worktree."""
    return f"{_own_folder(root)}/plait"


def is_worktree_of(repository: str, path: str) -> bool:
    try:
        return common_folder(path) == common_folder(repository)
    except PlaitError:
        return False


def main_worktree(root: str) -> str:
    return os.path.dirname(common_folder(root))


def linked_worktrees(repository: str) -> list[str]:
    """The folders that git has on its list, whether or not they still exist."""
    found = []
    for link in Path(common_folder(repository)).glob("worktrees/*/gitdir"):
        with suppress(OSError):
            target = link.parent / os.fsdecode(link.read_bytes()).rstrip("\n")
            found.append(os.path.normpath(target.parent))
    return found


def alone_in(repository: str) -> AbstractContextManager[object]:
    """Git trips over a worktree that another git is in the middle of adding or removing."""
    return locked(common_folder(repository))


def add_worktree(repository: str, path: str, head: str, branch: str = "") -> None:
    """The branch is made, or moved to `head`. Without one, the worktree is detached."""
    with alone_in(repository):
        _forget(repository, path)
        where = ("--no-track", "-B", branch) if branch else ("--detach",)
        words = ("worktree", "add", "--quiet", *where, path, head)
        if os.path.isdir(sandbox_folder(path)):
            _add_guarded(repository, path, words)
        else:
            git(repository, *words, slow=True)
    _settle_index(path)


def _add_guarded(repository: str, path: str, words: tuple[str, ...]) -> None:
    """Its commit may be a sandboxed job's, so no hook runs."""
    from plait.lanes.guarding import filters_of, write_guard
    from plait.process.guarded_git import safe_settings

    _empty_sandbox_folder(path)
    git(repository, *words, env=safe_settings(filters_of(repository), {}), slow=True)
    write_guard(path, require_worktree(path), common_folder(path))


def _empty_sandbox_folder(path: str) -> None:
    """The folder stays, so that the lane is guarded if it is ever made again."""
    if os.path.isdir(folder := sandbox_folder(path)):
        remove_folder(folder)
        os.mkdir(folder, 0o700)


def _settle_index(root: str) -> None:
    """Git reads again, at every status, each file that is from the same second as the index."""
    index = os.stat(f"{require_worktree(root)}/index")
    if index.st_size > _SMALL_INDEX_BYTES:
        time.sleep(min(1, max(0, int(index.st_mtime) + 1.01 - time.time())))
        git(root, "update-index", "-q", "--refresh", "--force-write-index", slow=True)


def move_worktree(repository: str, path: str, destination: str) -> None:
    # `git worktree move` refuses one that has submodules.
    with alone_in(repository):
        if guard := guard_around(path):
            from plait.lanes.guarding import point_at

            point_at(path, guard.git_folder)
            os.rename(sandbox_folder(path), sandbox_folder(destination))
        os.rename(path, destination)
        git(repository, "worktree", "repair", destination)


def remove_worktree(repository: str, path: str) -> None:
    """Removes it with whatever it holds."""
    remove_folder(path)
    _empty_sandbox_folder(path)
    with alone_in(repository):
        _forget(repository, path)


def _forget(repository: str, path: str) -> None:
    """For a worktree whose folder is gone. `git worktree prune` would forget the user's too."""
    if not os.path.exists(path):
        ask(repository, "worktree", "remove", "--force", "--force", path)


def remove_folder(path: str) -> None:
    """Also one with read-only folders in it, as Go's module cache has.

    It is renamed first, so that it is never found with only some of its files.
    """
    doomed = f"{os.path.dirname(path)}/.{os.path.basename(path)}.removed"
    _delete(doomed)
    with suppress(FileNotFoundError):
        os.rename(path, doomed)
    _delete(doomed)


def is_being_removed(path: str) -> bool:
    name = os.path.basename(path)
    return name.startswith(".") and name.endswith(".removed")


def _delete(top: str) -> None:
    if os.path.islink(top):
        os.unlink(top)
    shutil.rmtree(top, ignore_errors=True)
    if os.path.exists(top):
        _unlock(top)
        for folder, inner, _ in os.walk(top):
            for name in inner:
                _unlock(f"{folder}/{name}")
        shutil.rmtree(top)


def _unlock(folder: str) -> None:
    if not os.path.islink(folder):
        os.chmod(folder, stat.S_IRWXU)


def clear_stale_locks(root: str) -> None:
    """A git that is killed leaves its lock files, and every later one then refuses to work."""
    locks = list(Path(require_worktree(root)).glob("*.lock"))
    head = Path(require_worktree(root), "HEAD").read_bytes().strip()
    if head.startswith(b"ref: "):
        locks += filter(Path.exists, [Path(common_folder(root), os.fsdecode(head[5:]) + ".lock")])
    if locks and not _is_git_at_work(root):
        for lock in locks:
            lock.unlink(missing_ok=True)


def _is_git_at_work(root: str) -> bool:
    import psutil

    gits = (p for p in psutil.process_iter(["name"]) if p.info["name"] == "git")
    for process in gits:
        with suppress(psutil.Error):
            if Path(process.cwd()).is_relative_to(os.path.realpath(root)):
                return True
    return False
