"""Notes where a lane's git folder really is, before a sandboxed job can say otherwise."""

import json
import os
from tempfile import mkdtemp

from plait.files import make_folder, replacing, write_file
from plait.process.git import ask
from plait.process.sandboxed_lanes import sandbox_folder


def filters_of(repository: str) -> dict[str, str]:
    """All but Git LFS, which runs nothing of the project's and must write to the repository."""
    query = ("config", "-z", "--get-regexp", r"^filter\..*\.(clean|smudge|process)$")
    entries = (entry.partition("\n") for entry in (ask(repository, *query) or "").split("\0")[:-1])
    return {name: text for name, _, text in entries if text and not text.startswith("git-lfs ")}


def write_guard(root: str, git_folder: str, common_folder: str) -> None:
    facts = {"git_folder": git_folder, "common_folder": common_folder, "filters": filters_of(root)}
    make_folder(sandbox_folder(root))
    with replacing(f"{sandbox_folder(root)}/guard.json", sync=True) as file:
        file.write(json.dumps(facts).encode())


def point_at(root: str, git_folder: str) -> None:
    """Writes the lane's `.git` file, whatever is in its place."""
    own, link = sandbox_folder(root), f"{root}/.git"
    if os.path.isdir(link) and not os.path.islink(link):
        os.rename(link, f"{mkdtemp(prefix='replaced-', dir=own)}/git")
    write_file(f"{own}/link", os.fsencode(f"gitdir: {git_folder}\n"))
    os.replace(f"{own}/link", link)
