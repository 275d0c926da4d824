"""What Plait remembers of how it prepared a worktree. It is kept in the worktree's git folder."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path, PurePosixPath
from typing import Self

from plait.files import make_folder, replacing
from plait.lanes.worktrees import private_folder


@dataclass
class Preparation:
    repository: str = ""  # The user's checkout. Empty for a worktree that was never prepared.
    port: int = 0
    venv: str = ""  # The Python environment that takes the place of the active one.
    # What set-up and copying made, though git does not ignore it. A folder ends with a slash.
    made: list[str] = field(default_factory=list)
    # The tracked files that set-up changed, with the blob that it left; empty if it deleted one.
    altered: dict[str, str] = field(default_factory=dict)
    # While set-up runs: the paths that differed from HEAD before it began.
    differed: list[str] | None = None

    @classmethod
    def of(cls, root: str) -> Self:
        try:
            return cls(**json.loads(Path(private_folder(root), "preparation.json").read_bytes()))
        except (FileNotFoundError, ValueError):
            return cls()

    def save(self, root: str) -> None:
        make_folder(folder := private_folder(root))
        with replacing(f"{folder}/preparation.json") as file:
            file.write(json.dumps(asdict(self)).encode())

    def made_among(self, paths: list[str]) -> set[str]:
        if not (made := set(self.made)):
            return set()
        return {
            path
            for path in paths
            if path in made or any(f"{folder}/" in made for folder in PurePosixPath(path).parents)
        }
