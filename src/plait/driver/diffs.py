"""The difference between two trees, file by file. Every file is listed, however long the patch."""

import hashlib
import os
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from itertools import groupby
from tempfile import TemporaryDirectory
from typing import BinaryIO, NamedTuple

from msgspec import Struct

from plait.errors import PlaitError
from plait.lanes.checkpoints import preview, terminated
from plait.process.git import git
from plait.text import shared_start

MOST_LINES = 4000  # Of one file, once it is opened.
_LARGE_LINES, _MOST_PATCHES = 500, 200
_LINE_BYTES = 2000
_GENERATED = (
    *("*.lock", "*-lock.json", "*-lock.yaml", "npm-shrinkwrap.json", "go.sum"),
    *("*.min.js", "*.min.css", "*.js.map", "*.css.map", "*_pb2.py", "*.pb.go"),
)
_COMPARE = ("diff-tree", "-r", "-M", "--ignore-submodules=none", "--no-ext-diff", "--no-textconv")
_STATUSES = {"A": "added", "D": "deleted", "R": "renamed"}
_MODES = {"100644": "not executable", "100755": "executable", "120000": "link"}
_MODES["160000"] = "submodule"


class Comparison(NamedTuple):
    name: str
    before: str  # A tree or a commit.
    after: str = ""  # Empty for the files that are in `worktree` now.
    worktree: str = ""
    only: frozenset[str] | None = None  # The paths that count.


class Line(Struct):
    text: str  # With its sign.
    old: int = 0  # Its number on each side where it has one.
    new: int = 0
    edit: tuple[int, int] | None = None  # The part that differs from the line that it pairs with.


class FileDiff(Struct):
    key: str  # The same for as long as the path is in the comparison.
    path: str
    old_path: str
    status: str
    mode: str  # In words, if it is new or has changed.
    blobs: tuple[str, str]
    added: int | None  # None for a binary file.
    removed: int | None
    folded: str = ""  # Why its lines were not read.
    lines: list[Line] = []
    is_cut: bool = False

    @property
    def size(self) -> int:
        return (self.added or 0) + (self.removed or 0)


class Diff(NamedTuple):
    files: list[FileDiff]
    tree: str = ""  # What it leads to.
    problem: str = ""  # Why there is none to show.


class _Trees(NamedTuple):
    repository: str
    before: str
    after: str
    env: dict[str, str]

    def compare(self, *options: str, files: Collection[FileDiff] = ()) -> str:
        paths = {path for file in files for path in (file.old_path, file.path)}
        words = [*_COMPARE, *options, "--end-of-options", self.before, self.after, "--", *paths]
        return git(self.repository, *words, env=self.env | {"GIT_LITERAL_PATHSPECS": "1"})


@contextmanager
def _trees(repository: str, comparison: Comparison) -> Iterator[_Trees]:
    """Git runs in the user's checkout, so that a lane's `.gitattributes` can hide nothing."""
    if comparison.after:
        yield _Trees(repository, comparison.before, comparison.after, {})
        return
    with preview(comparison.worktree) as (now, env):
        yield _Trees(repository or comparison.worktree, comparison.before, now.files, env)


def diff_of(repository: str, comparison: Comparison, opened: Collection[str], room: int) -> Diff:
    """It reads about `room` lines, and those of each file whose key is in `opened`."""
    tree = ""
    try:
        with _trees(repository, comparison) as trees:
            tree, files = trees.after, list(_files(trees, comparison))
            _fold(trees, files, opened, room)
            _read(trees, [file for file in files if file.size and not file.folded])
    except (PlaitError, OSError) as error:
        return Diff([], tree, str(error))
    return Diff(files, tree)


def patch_of(repository: str, comparison: Comparison, key: str) -> str:
    """All of one file's patch. Empty if no file of the comparison has that key."""
    with _trees(repository, comparison) as trees:
        files = [file for file in _files(trees, comparison) if file.key == key]
        return trees.compare("--patch", files=files) + "\n" if files else ""


def _files(trees: _Trees, comparison: Comparison) -> Iterator[FileDiff]:
    fields = iter(trees.compare("-z", "--raw", "--numstat").split("\0")[:-1])
    summaries, counts = [], []
    for field in fields:
        if field.startswith(":"):
            parts, path = field[1:].split(), next(fields)
            summaries.append((parts, path, next(fields) if parts[4][0] == "R" else path))
        else:
            added, removed, path = field.split("\t", 2)
            counts.append((None, None) if added == "-" else (int(added), int(removed)))
            if not path:  # Both names of a renamed file follow.
                next(fields), next(fields)
    for (parts, old_path, path), count in zip(summaries, counts, strict=True):
        if comparison.only is None or comparison.only & {old_path, path}:
            old_mode, mode, old_blob, blob, letter = parts
            key = hashlib.blake2s(os.fsencode(f"{comparison.name}\0{path}"), digest_size=6)
            status = _STATUSES.get(letter[0], "modified")
            is_plain = mode == old_mode or (status, mode) == ("added", "100644")
            words = "" if is_plain else _MODES.get(mode, "")
            yield FileDiff(key.hexdigest(), path, old_path, status, words, (old_blob, blob), *count)


def _fold(trees: _Trees, files: list[FileDiff], opened: Collection[str], room: int) -> None:
    question = ("check-attr", "-z", "--stdin", "linguist-generated")
    fields = git(trees.repository, *question, stdin=terminated(f.path for f in files)).split("\0")
    marked = dict(zip(fields[::3], fields[2::3], strict=False))
    patches = 0
    for file in (file for file in files if file.size and file.key not in opened):
        name, mark = os.path.basename(file.path), marked.get(file.path)
        has_such_name = any(fnmatchcase(name, pattern) for pattern in _GENERATED)
        if mark in ("set", "true") or (mark == "unspecified" and has_such_name):
            file.folded = "generated"
        elif file.size > _LARGE_LINES:
            file.folded = "large"
        elif file.size > room or patches >= _MOST_PATCHES:
            file.folded = "page is full"
        else:
            room, patches = room - file.size, patches + 1


def _read(trees: _Trees, files: list[FileDiff]) -> None:
    if not files:
        return
    with TemporaryDirectory() as scratch:
        trees.compare("--patch", "--full-index", f"--output={scratch}/patch", files=files)
        with open(f"{scratch}/patch", "rb") as patch:
            hunks = _hunks(patch)
    for file in files:
        old, new = file.blobs
        # Git shows a file that has become a link as one that is deleted and one that is added.
        halves = hunks.get((old, "0" * len(old)), []) + hunks.get(("0" * len(new), new), [])
        texts = hunks.get(file.blobs, halves)
        file.lines = _numbered(texts[:MOST_LINES])
        file.is_cut = not 0 < len(texts) <= MOST_LINES or any(t[-1] != "\n" for t in texts)
        _mark_edits(file.lines)


def _hunks(patch: BinaryIO) -> dict[tuple[str, str], list[str]]:
    """By the blobs that they compare, since a patch quotes names. A line that is cut has no end."""
    found: dict[tuple[str, str], list[str]] = {}
    lines: list[str] = []
    is_header = True
    while line := patch.readline(_LINE_BYTES):
        rest = line
        while rest and not rest.endswith(b"\n"):
            rest = patch.readline(_LINE_BYTES)
        is_header = line.startswith(b"diff ") or (is_header and not line.startswith(b"@@"))
        if not is_header and len(lines) <= MOST_LINES:
            lines.append(line.decode(errors="replace"))
        elif is_header and (blobs := re.match(rb"index (\w+)\.\.(\w+)", line)):
            lines = found[blobs[1].decode(), blobs[2].decode()] = []
    return found


def _numbered(texts: list[str]) -> list[Line]:
    lines, old, new = [], 0, 0
    for text in texts:
        line = Line(text[:-1].removesuffix("\r") if text.endswith("\n") else f"{text} […]")
        if hunk := re.match(r"@@ -(\d+)\S* \+(\d+)", text):
            old, new = int(hunk[1]), int(hunk[2])
        if text[0] in " -\n":
            line.old, old = old, old + 1
        if text[0] in " +\n":
            line.new, new = new, new + 1
        lines.append(line)
    return lines


def _mark_edits(lines: list[Line]) -> None:
    """Where as many lines are added as were removed, they are taken to be the same ones, edited."""
    removed: list[Line] = []
    for sign, group in groupby(lines, lambda line: line.text[:1]):
        run = list(group)
        is_edit = sign == "+" and len(run) == len(removed)
        for pair in zip(removed, run, strict=True) if is_edit else ():
            texts = [line.text[1:] for line in pair]
            start = shared_start(*texts)
            end = shared_start(*(text[start:][::-1] for text in texts))
            for line in pair if 2 * (start + end) >= min(map(len, texts)) else ():
                line.edit = (1 + start, len(line.text) - end)
        removed = run if sign == "-" else []
