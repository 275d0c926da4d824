"""What has changed in a lane, or in the run's own checkout, since the run began."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from plait.engine.state import RunState
from plait.errors import PlaitError
from plait.lanes.checkpoints import preview
from plait.lanes.worktrees import git_folder
from plait.process.git import git
from plait.runs.folder import RunFolder

_MOST_BYTES = 400_000
_PLAIN = ("--no-color", "--no-ext-diff", "--no-textconv", "--src-prefix=a/", "--dst-prefix=b/")


class FileDiff(NamedTuple):
    name: str
    note: str  # Such as "new file".
    lines: list[str]

    def count(self, sign: str) -> int:
        return sum(line.startswith(sign) for line in self.lines)


class Diff(NamedTuple):
    files: list[FileDiff]
    is_cut: bool = False
    problem: str = ""  # Why there is none to show.


def diff_of(state: RunState, folder: RunFolder, lane: str) -> Diff:
    """Files that git does not track yet count too. Nothing is written to the repository."""
    repository, base = state.created.repository, state.created.base_commit or "HEAD"
    path, known = folder.lane(lane) if lane else Path(repository), state.lanes.get(lane)
    if not (repository or lane):
        return Diff([], problem="This run is not in a git repository.")
    if lane and path.resolve().parent != folder.worktrees.resolve():
        return Diff([], problem="This lane is not in the run's folder.")
    try:
        with TemporaryDirectory() as scratch:
            patch = Path(scratch, "patch")
            words = ["diff", *_PLAIN, f"--output={patch}", "--end-of-options", base]
            if git_folder(str(path)):
                with preview(str(path)) as (now, env):
                    git(str(path), *words, now.files, "--", env=env)
            elif known and known.kept_branch:
                git(repository, *words, known.kept_branch, "--")
            elif known and known.checkpoint and known.exists:
                git(repository, *words, known.checkpoint.files, "--")
            else:
                gone = "It was closed with no change." if known else "It has not been made."
                return Diff([], problem=gone if lane else f"{path} is no longer a repository.")
            with patch.open("rb") as file:
                data = file.read(_MOST_BYTES + 1)
    except (PlaitError, OSError) as error:
        return Diff([], problem=str(error))
    parts = re.split(r"(?m)^diff --git ", data[:_MOST_BYTES].decode(errors="replace"))[1:]
    return Diff([_file(part) for part in parts], len(data) > _MOST_BYTES)


def _file(part: str) -> FileDiff:
    head, marker, hunks = part.partition("\n@@")
    names = head.partition("\n")[0]
    # The line has the same name twice, unless the file was renamed.
    name = names[len(names) // 2 + 1 :].strip('"').removeprefix("b/")
    notes = re.findall(r"(?m)^(new file|deleted|rename from .*|new mode \d+|Binary)", head)
    if renamed := re.search(r"(?m)^rename to (.*)", head):
        name = renamed[1]
    lines = f"@@{hunks}".removesuffix("\n").split("\n") if marker else []
    return FileDiff(name, ", ".join(notes).replace("Binary", "binary"), lines)
