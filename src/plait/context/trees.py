"""Copies of a repository's context files, as they are now or were at a commit.

Both sides of a comparison are copied, so that nothing around the repository tells them apart.
"""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress

from plait.context.instructions import import_path
from plait.context.page import is_inside
from plait.context.targets import Targets, find_targets
from plait.context.walking import HOST_FOLDERS
from plait.process.git import git

_PATHS_PER_CALL = 500


def copy_commit(root: str, commit: str, copy: str) -> Targets:
    index = {"GIT_INDEX_FILE": f"{copy}.index"}
    git(root, "read-tree", "--no-sparse-checkout", commit, env=index)

    def fetch(names: list[str]) -> None:
        for start in range(0, len(names), _PATHS_PER_CALL):
            some = names[start : start + _PATHS_PER_CALL]
            git(root, "checkout-index", "--force", f"--prefix={copy}/", "--", *some, env=index)

    rows = git(root, "ls-files", "--stage", "-z", env=index).split("\0")[:-1]
    modes = {row.partition("\t")[2]: row[:6] for row in rows}
    files = {name: mode == "120000" for name, mode in modes.items() if mode != "160000"}
    return _fill(copy, files, fetch)


def copy_working_tree(root: str, copy: str) -> Targets:
    def fetch(names: list[str]) -> None:
        for name in names:
            if os.path.realpath(folder := os.path.dirname(f"{root}/{name}")) != folder:
                continue  # Git's index still has it, but a link has taken its folder's place.
            os.makedirs(os.path.dirname(f"{copy}/{name}"), exist_ok=True)
            with suppress(FileNotFoundError, IsADirectoryError):  # It is deleted, or a submodule.
                shutil.copyfile(f"{root}/{name}", f"{copy}/{name}", follow_symlinks=False)

    names = git(root, "ls-files", "--cached", "--others", "--exclude-standard", "-z").split("\0")
    return _fill(copy, {name: os.path.islink(f"{root}/{name}") for name in names[:-1]}, fetch)


def _fill(copy: str, files: dict[str, bool], fetch: Callable[[list[str]], None]) -> Targets:
    """`files` says of each name whether it is a link."""
    os.makedirs(f"{copy}/.git")
    with open(f"{copy}/.git/HEAD", "x"):
        pass  # This marks the top of a project.
    wanted = [name for name, is_link in files.items() if is_link or _may_matter(name)]
    left = set(files)
    while True:
        fetch(wanted)
        left.difference_update(wanted)
        targets = find_targets([copy])
        if not (wanted := sorted(left.intersection(_imported(targets, copy)))):
            return targets


def _may_matter(name: str) -> bool:
    is_hosted = any(f"/{folder}" in f"/{name}" for folder in HOST_FOLDERS)
    return name.lower().endswith(".md") or (is_hosted and name.endswith((".json", ".yaml")))


def _imported(targets: Targets, copy: str) -> Iterator[str]:
    for page in targets.pages:
        for reference in page.imports if page.kind in ("instructions", "rule", "import") else ():
            if is_inside(path := os.path.realpath(import_path(page, reference.target)), copy):
                yield os.path.relpath(path, copy)
