"""What a trial's graph runs before and after each attempt, as `python -m`."""

import os
import shutil
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory

from plait.errors import PlaitError
from plait.files import make_folder
from plait.lanes.checkpoints import terminated
from plait.lanes.lifecycle import close_lane
from plait.lanes.worktrees import private_folder, require_worktree
from plait.process.git import git, repository_root
from plait.process.job_main import run_as_job
from plait.process.sandboxed_lanes import guard_around

_PATHS_AT_ONCE = 200


def hide(*paths: str) -> None:
    """Takes these out of the lane that it runs in, in such a way that git reports no change."""
    literally = {"GIT_LITERAL_PATHSPECS": "1"}
    files = git(".", "ls-files", "-z", "--", *paths, env=literally).split("\0")[:-1]
    for start in range(0, len(files), _PATHS_AT_ONCE):
        git(".", "update-index", "--skip-worktree", "--", *files[start : start + _PATHS_AT_ONCE])
    for file in files:
        with suppress(OSError):  # It is gone already, or its folder holds more.
            os.unlink(file)
            os.removedirs(os.path.dirname(file))


def mark() -> None:
    """Records the files of the lane that it runs in, so that set-up's work is not the agent's."""
    make_folder(private_folder(here := os.getcwd()))
    _mark_file(here).write_text(_tree_now(here))


def trees_of(path: str) -> tuple[str, str]:
    """A lane's files as they were marked, and as they are now."""
    marked = _mark_file(path).read_text()
    if guard := guard_around(path):
        from plait.executor.sandbox.private_git import PrivateGit

        PrivateGit(guard, "").fetch([marked], git(path, "rev-parse", "HEAD"))
    return marked, _tree_now(path)


def _mark_file(path: str) -> Path:
    return Path(private_folder(path), "trial-start")


def _tree_now(path: str) -> str:
    """From a copy of the lane's index, which knows what `hide` took out."""
    with TemporaryDirectory() as scratch:
        index = shutil.copy2(f"{require_worktree(path)}/index", scratch)
        _add_all(path, {"GIT_INDEX_FILE": index})
        return git(path, "write-tree", env={"GIT_INDEX_FILE": index}, slow=True)


def _add_all(path: str, env: dict[str, str]) -> None:
    if not guard_around(path):
        git(path, "add", "--all", env=env, slow=True)
        return
    # `git add` would start a git in any repository that a sandboxed agent has left in the lane.
    for listed, how in (("--modified", "--remove"), ("--others", "--add")):
        names = git(path, "ls-files", "-z", "--exclude-standard", listed, env=env, slow=True)
        paths = terminated(name.removesuffix("/") for name in names.split("\0")[:-1])
        git(
            path, "update-index", how, "--replace", "-z", "--stdin", env=env, stdin=paths, slow=True
        )


def collect(repository: str, path: str, branch: str, base: str) -> None:
    """Prints an attempt's changes as a patch, then removes its lane and its branch."""
    if os.path.exists(path):  # An earlier try may have been cut off after removing it.
        _print_and_undo_changes(path, branch, base)
    close_lane(repository, path, branch, base)


def _print_and_undo_changes(path: str, branch: str, base: str) -> None:
    if repository_root(path) != path:  # Git would act on some repository further up.
        raise PlaitError(f"{path} is no longer a worktree, so it is left as it is")
    _add_all(path, {})
    with NamedTemporaryFile() as patch:
        options = ("--patch", "--binary", f"--output={patch.name}")
        git(path, "diff-tree", *options, base, git(path, "write-tree", slow=True), slow=True)
        shutil.copyfileobj(patch, sys.stdout.buffer)
    sys.stdout.buffer.flush()
    git(path, "symbolic-ref", "HEAD", f"refs/heads/{branch}")
    git(path, "reset", "--quiet", "--hard", base, slow=True)


def main(verb: str, *arguments: str) -> int:
    verbs: dict[str, Callable[..., None]] = {"hide": hide, "mark": mark, "collect": collect}
    return run_as_job(lambda: verbs[verb](*arguments))


if __name__ == "__main__":
    raise SystemExit(main(*sys.argv[1:]))
