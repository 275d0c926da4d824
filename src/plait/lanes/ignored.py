"""The files that git ignores in the user's checkout, and which of them a lane is given."""

import glob
import os
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from plait.errors import PlaitError
from plait.lanes.worktrees import remove_folder
from plait.process.commands import run_command
from plait.process.git import ask, git
from plait.variables import current_environment

_AGENT_FILES = {"CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", "AGENTS.override.md", ".mcp.json"}
_AGENT_FOLDERS = {".claude", ".codex", ".agents"}
# Claude Code keeps whole checkouts there.
_AGENTS_WORKTREES = ".claude/worktrees"
# Git LFS writes to the user's repository for each file that it sees, which a sandboxed job cannot.
_WITHOUT_LFS = "'filter.lfs.process=' 'filter.lfs.clean=' 'filter.lfs.required=false'"


def ignored_in(root: str) -> list[str]:
    """A folder that is ignored as a whole is listed without its files.

    So is a folder of installed packages, even if the project's ignore rules do not name it.
    """
    options = ("--ignored=matching", "--untracked-files=normal", "--ignore-submodules=all")
    words = ("status", "--porcelain", "-z", "--no-renames", *options)
    settings = f"{current_environment().get('GIT_CONFIG_PARAMETERS', '')} {_WITHOUT_LFS}".lstrip()
    listing = git(root, *words, env={"GIT_CONFIG_PARAMETERS": settings}, slow=True)
    entries = [(line[:2], line[3:].removesuffix("/")) for line in listing.split("\0")]
    ignored = [path for mark, path in entries if mark == "!!"]
    # The venvs of uv and of newer Pythons ignore their own files, so git lists what is in them.
    candidates = {os.path.dirname(path) for path in ignored if os.path.dirname(path)}
    for path in (path for mark, path in entries if mark == "??"):
        candidates |= {path, *glob.glob(f"{glob.escape(path)}/*", root_dir=root)}
    installed = [path for path in sorted(candidates) if holds_packages(f"{root}/{path}")]
    inside = tuple(f"{path}/" for path in installed)
    paths = (path for path in (*ignored, *installed) if not path.startswith(inside))
    return [path for path in paths if os.path.basename(path) != "__pycache__"]


def is_venv(folder: str) -> bool:
    return os.path.isfile(f"{folder}/pyvenv.cfg")


def holds_packages(folder: str) -> bool:
    is_conda = os.path.isdir(f"{folder}/conda-meta")
    return is_venv(folder) or is_conda or Path(folder).name == "node_modules"


def agent_files(checkout: str, ignored: list[str]) -> list[str]:
    """Those that an agent's CLI would load in the checkout."""
    found: list[str] = []
    for path in ignored:
        parts = PurePosixPath(path).parts
        if parts[-1] in _AGENT_FOLDERS and os.path.isdir(f"{checkout}/{path}"):
            found += (f"{path}/{name}" for name in os.listdir(f"{checkout}/{path}"))
        elif parts[-1] in _AGENT_FILES or _AGENT_FOLDERS & set(parts):
            found.append(path)
    return [path for path in found if f"/{_AGENTS_WORKTREES}/" not in f"/{path}/"]


def provide_hooks(checkout: str, root: str) -> str:
    """Copies ignored files among the hooks, such as husky's. Gives their folder if it is absent."""
    folder = os.path.normpath(ask(checkout, "config", "--path", "core.hooksPath") or "/")
    if os.path.isabs(folder) or not os.path.isdir(f"{checkout}/{folder}"):
        return ""
    only_ignored = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard")
    if folder != ".":
        listing = ask(checkout, *only_ignored, "--", folder) or ""
        copy_missing(checkout, root, listing.split("\0")[:-1])
    return "" if os.path.isdir(f"{root}/{folder}") else folder


def matching(checkout: str, pattern: str) -> list[str]:
    found = glob.glob(pattern, root_dir=checkout, recursive=True, include_hidden=True)
    paths = [os.path.normpath(path) for path in found]
    return [path for path in paths if not {".git", "..", ""} & set(path.split("/"))]


def copy_missing(checkout: str, root: str, paths: Iterable[str], but: Iterable[str] = ()) -> None:
    """Copies what the lane lacks, so that nothing it does can change the user's own."""
    left_out = set(but)
    for path in paths:
        source, target = f"{checkout}/{path}", f"{root}/{path}"
        if left_out & {path, *map(str, PurePosixPath(path).parents)}:
            continue
        holds_one_left_out = any(other.startswith(f"{path}/") for other in left_out)
        if is_folder(source) and (is_folder(target) or holds_one_left_out):
            copy_missing(checkout, root, (f"{path}/{n}" for n in os.listdir(source)), left_out)
        elif not os.path.lexists(target) and is_inside(os.path.dirname(target), root):
            _copy(source, target, checkout, root)


def is_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def is_inside(path: str, folder: str) -> bool:
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))


def _copy(source: str, target: str, checkout: str, root: str) -> None:
    """A link to a file is copied as that file. The copy appears whole or not at all."""
    os.makedirs(os.path.dirname(target), exist_ok=True)
    draft = f"{target}.plait-copy"
    remove_folder(draft) if is_folder(draft) else Path(draft).unlink(missing_ok=True)
    if os.path.isfile(source):
        shutil.copy2(source, draft)
    elif os.path.isdir(source):
        # Where the file system can, the copy shares its blocks and takes no time.
        cloning = "-c" if sys.platform == "darwin" else "--reflink=auto"
        original = os.path.realpath(source)
        done = run_command(["cp", "-pPR", cloning, original, draft], timeout=None)
        if done.exit_code:
            raise PlaitError(f"cannot copy {source}: {done.stderr.strip()}")
        _repoint_links(original, draft, checkout, root)
    else:
        return
    os.rename(draft, target)


def _repoint_links(original: str, copy: str, checkout: str, root: str) -> None:
    """A link into the checkout, such as a workspace's, now leads to that place in the lane."""
    folders = [copy]
    while folders:
        for entry in list(os.scandir(folders.pop())):
            if entry.is_symlink():
                inner, text = os.path.dirname(entry.path), os.readlink(entry.path)
                meant = os.path.normpath(os.path.join(original + inner.removeprefix(copy), text))
                if Path(meant).is_relative_to(original):
                    meant = os.path.relpath(copy + meant.removeprefix(original), inner)
                elif Path(meant).is_relative_to(checkout):
                    meant = os.path.relpath(root + meant.removeprefix(checkout), inner)
                if meant != text:
                    os.unlink(entry.path)
                    os.symlink(meant, entry.path)
            elif entry.is_dir():
                folders.append(entry.path)
