"""Packs git objects, to be carried to another repository."""

from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

from plait.lanes.worktrees import common_folder
from plait.process.git import git, quoted


def write_pack(root: str, revisions: Iterable[str], folder: str, lender: str = "") -> list[Path]:
    """`lender` is a folder of objects that are to be taken in here, so need no compressing."""
    options = ["--window=0"] * bool(lender)
    lenders = filter(None, (lender, f"{common_folder(root)}/objects"))
    # Git drafts a pack in its object folder, and cannot rename it to another file system.
    with TemporaryDirectory(dir=folder) as scratch:
        env = {
            "GIT_OBJECT_DIRECTORY": scratch,
            "GIT_ALTERNATE_OBJECT_DIRECTORIES": ":".join(map(quoted, lenders)),
        }
        words = ("pack-objects", "--quiet", "--revs", *options, f"{folder}/pack")
        names = git(root, *words, env=env, stdin="\n".join([*revisions, ""]).encode(), slow=True)
    return [Path(folder, f"pack-{name}.pack") for name in names.split()]
