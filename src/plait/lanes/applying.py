"""Brings changes between trees into the user's checkout, as uncommitted work: all, or nothing."""

import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from plait.errors import PlaitError
from plait.lanes.checkpoints import Change, changes, put_back, submodule_paths, terminated, tree_of
from plait.lanes.worktrees import require_worktree
from plait.process.git import ask, git
from plait.text import listed

_FILE_MODES = ("100644", "100755")


def patch_between(repository: str, before: str, after: str) -> str:
    require_worktree(repository)
    options = ("--patch", "--binary", "--find-renames", "--no-color", "--no-ext-diff")
    patch = git(repository, "diff-tree", "-r", *options, before, after, "--", slow=True)
    return patch and f"{patch}\n"


def apply(root: str, spans: list[tuple[str, str]]) -> list[Change]:
    """Each span is the tree before and after some work. Gives the files that were written."""
    require_worktree(root)
    with TemporaryDirectory() as scratch:
        head = wanted = tree_of(root, "HEAD")
        for before, after in spans:
            wanted = _merge_trees(root, before, wanted, after, scratch)
        found = changes(root, head, wanted)
        if inner := [change.path for change in found if change.path in submodule_paths(root)]:
            raise PlaitError(f"it changes the submodule {listed(inner)}; merge its branch with git")
        in_the_way = list(_in_the_way(root, found))
        now = head if in_the_way else _as_on_disk(root, head, found, scratch)
    edited = {change.path for change in changes(root, head, now)}
    due = changes(root, now, wanted)
    if lost := in_the_way or [change.path for change in due if change.path in edited]:
        raise PlaitError(
            f"nothing was changed, since that would overwrite your work in {listed(lost)}; "
            "commit or stash it, then apply again"
        )
    try:
        put_back(root, wanted, due)
    except (PlaitError, OSError) as error:
        with TemporaryDirectory() as scratch:
            reached = _as_on_disk(root, now, due, scratch)
        put_back(root, now, changes(root, reached, now))
        raise PlaitError(f"nothing was changed, since a file cannot be written: {error}") from None
    return due


def _merge_trees(root: str, base: str, ours: str, theirs: str, scratch: str) -> str:
    env = {"GIT_INDEX_FILE": f"{scratch}/merge"}
    git(root, "read-tree", "--empty", env=env)
    git(root, "read-tree", "-i", "-m", "--aggressive", base, ours, theirs, env=env, slow=True)
    stages: dict[str, list[list[str]]] = {}
    for line in git(root, "ls-files", "--unmerged", "-z", env=env).split("\0")[:-1]:
        entry, _, path = line.partition("\t")
        stages.setdefault(path, []).append(entry.split())
    merged = {path: _merge_file(root, entries, scratch) for path, entries in stages.items()}
    if conflicts := [path for path, entry in merged.items() if not entry]:
        raise PlaitError(f"nothing was changed, since it conflicts in {listed(conflicts, 50)}")
    lines = terminated(f"{entry}\t{path}" for path, entry in merged.items())
    git(root, "update-index", "-z", "--index-info", env=env, stdin=lines)
    return git(root, "write-tree", env=env, slow=True)


def _merge_file(root: str, entries: list[list[str]], scratch: str) -> str:
    """Its mode and blob. Empty if the two sides conflict."""
    if len(entries) != 3 or any(mode not in _FILE_MODES for mode, _, _ in entries):
        return ""
    base, ours, theirs = paths = [f"{scratch}/{stage}" for _, _, stage in entries]
    for path, (_, blob, _) in zip(paths, entries, strict=True):
        content = git(root, "cat-file", "--batch", stdin=f"{blob}\n".encode(), slow=True)
        Path(path).write_bytes(os.fsencode(content.partition("\n")[2]))
    if ask(root, "merge-file", "--quiet", ours, base, theirs) is None:
        return ""
    modes = [mode for mode, _, _ in entries]
    mode = modes[2] if modes[1] == modes[0] else modes[1]
    return f"{mode} {git(root, 'hash-object', '-w', '--no-filters', ours)}"


def _in_the_way(root: str, found: list[Change]) -> Iterator[str]:
    """What stands where a folder must go, or inside a folder where a file must."""
    deleted = {change.path for change in found if change.status == "deleted"}
    for change in found:
        if change.status != "deleted":
            for parent in map(str, PurePosixPath(change.path).parents[:-1]):
                is_folder = os.path.isdir(at := f"{root}/{parent}") and not os.path.islink(at)
                if os.path.lexists(at) and not is_folder and parent not in deleted:
                    yield parent
            if not (path := Path(root, change.path)).is_symlink():
                inside = (p for p in path.rglob("*") if p.is_symlink() or not p.is_dir())
                yield from {str(p.relative_to(root)) for p in inside} - deleted


def _as_on_disk(root: str, tree: str, found: list[Change], scratch: str) -> str:
    """The tree with these paths as they are now. `git status` would hide ignored ones."""
    env = {"GIT_INDEX_FILE": f"{scratch}/disk"}
    git(root, "read-tree", tree, env=env, slow=True)
    paths = [change.path for change in found]
    is_file = {p: os.path.islink(f"{root}/{p}") or os.path.isfile(f"{root}/{p}") for p in paths}
    for how, are_files in (("--force-remove", False), ("--add", True)):
        listing = terminated(path for path in paths if is_file[path] == are_files)
        update = ("update-index", how, "--replace", "-z", "--stdin")
        git(root, *update, env=env, stdin=listing, slow=True)
    return git(root, "write-tree", env=env, slow=True)
