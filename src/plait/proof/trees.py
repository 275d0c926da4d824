"""Splits the change between two git trees, and composes the tree of each experiment."""

import os
import re
from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from plait.process.git import git
from plait.proof import mixed, scripts
from plait.proof.change import Change, Kind
from plait.proof.rules import canary_files
from plait.proof.sides import Sides, holds_tests, is_cache, is_source
from plait.text import MIB

# No language reads this, and no shell gets past it.
_CANARY = ")]}\"' Plait made this file unreadable, to see whether the check notices. <<<\n"
_FILE, _LINK, _SUBMODULE = "100644", "120000", "160000"
_PATHS_AT_ONCE = 500


class Entry(NamedTuple):
    mode: str
    blob: str


Edits = dict[str, Entry | None]


def differences(repository: str, before: str, after: str) -> dict[str, tuple[Entry | None, ...]]:
    """The old and the new entry of each path that differs."""
    fields = git(repository, "diff-tree", "-r", "-z", "--no-renames", before, after).split("\0")
    found = {}
    for line, path in zip(fields[::2], fields[1::2], strict=False):
        old_mode, new_mode, old_blob, new_blob, _ = line.removeprefix(":").split()
        sides = (Entry(old_mode, old_blob), Entry(new_mode, new_blob))
        found[path] = tuple(entry if int(entry.mode) else None for entry in sides)
    return found


def changed_paths(repository: str, before: str, after: str) -> list[str]:
    return [path for path in differences(repository, before, after) if not is_cache(path)]


class Trees:
    """Its methods call git, so they are for a thread."""

    def __init__(
        self,
        repository: str,
        before: str,
        after: str,
        *,
        command: str,
        cwd: str,
        declared: Sequence[str] = (),
        test_files: Sequence[str] = (),
        outside: Mapping[str, str] = {},
    ) -> None:
        """`cwd` is from the repository's root. `test_files` are those that the baseline ran.

        `outside` has the text of scripts that the command names and the repository lacks.
        """
        self._outside = outside
        self._repository, self._before = repository, before
        self._command, self._cwd, self._declared = command, cwd, declared
        self._test_files = {*test_files, *(os.path.normpath(f"{cwd}/{f}") for f in test_files)}
        self._entries = {
            path: entries
            for path, entries in differences(repository, before, after).items()
            if not is_cache(path)
        }
        self._text = cache(self._read)
        # For a file on both sides: the new code with the old tests, and the other way round.
        self._grafts: dict[str, tuple[str, str]] = {}

    @cached_property
    def _old_files(self) -> dict[str, Entry]:
        listing = git(self._repository, "ls-tree", "-r", "-z", self._before).split("\0")[:-1]
        rows = (row.split("\t", 1) for row in listing)
        return {path: Entry(*about.split()[::2]) for about, path in rows}

    def _read(self, entry: Entry | None) -> str:
        if not entry or entry.mode in (_LINK, _SUBMODULE):
            return ""
        if int(git(self._repository, "cat-file", "-s", entry.blob)) > 4 * MIB:
            return ""
        return git(self._repository, "cat-file", "blob", entry.blob) + "\n"

    def _script(self, path: str) -> str | None:
        """As the check was given. One that the agent added is part of the check all the same."""
        if path in self._outside:
            return self._outside[path]
        entry = self._old_files.get(path) or self._entries.get(path, (None, None))[1]
        return self._text(entry) if entry else None

    @cached_property
    def change(self) -> Change:
        ran = [path for path in self._entries if path in self._test_files]
        doctests = {p for p in ran if p.endswith(".py") and ">>>" in (self._script(p) or "")}
        found = scripts.reached(self._command, self._cwd, self._script) | set(ran) - doctests
        sides, code, tests = Sides(self._declared, found), [], []
        for path, (old, new) in self._entries.items():
            runs_doctests = path in doctests or "doctest" in self._command
            graft = mixed.graft_for(path, runs_doctests=runs_doctests)
            if sides.is_test(path):
                tests.append(path)
            elif not graft or sides.declared(path) is False:
                code.append(path)
            else:
                was, now = self._text(old), self._text(new)
                old_tests, old_code = graft(now, was), graft(was, now)
                has_tests = old_tests != now
                has_code = not has_tests or _differ(graft(was, ""), graft(now, ""))
                code += [path] * has_code
                tests += [path] * has_tests
                if has_code and has_tests:
                    self._grafts[path] = (old_tests, old_code)
        readable = [path for path in tests if is_source(path)]
        old_texts, new_texts = (
            {path: self._text(self._entries[path][side]) for path in readable} for side in (0, 1)
        )
        removed = frozenset(path for path, (_, new) in self._entries.items() if not new)
        added = [path for path in tests if holds_tests(path) and not self._entries[path][0]]
        # By its file's name, or as a module.
        names = (re.escape(n) for p in map(Path, added) for n in (p.name, f".{p.stem}"))
        is_named = any(re.search(rf"{name}(?![\w-])", self._command) for name in names)
        is_first = is_named or (bool(added) and not any(map(holds_tests, self._old_files)))
        return Change(code, tests, removed, old_texts, new_texts, is_first)

    def tree(self, kind: Kind) -> str:
        change = self.change
        taken = {"baseline": [], "old-tests": change.code, "old-code": change.tests}
        edits: Edits = {path: self._entries[path][1] for path in taken.get(kind, self._entries)}
        if kind in ("old-tests", "old-code"):
            for path, texts in self._grafts.items():
                edits[path] = self._store(path, texts[kind == "old-code"])
        elif kind == "canary":
            edits |= {path: self._store(path, _CANARY) for path in canary_files(change)}
        return _edited(self._repository, self._before, edits)

    def _store(self, path: str, text: str) -> Entry | None:
        if not text.strip():
            return None
        modes = (entry.mode for entry in self._entries[path][::-1] if entry)
        mode = next((mode for mode in modes if mode not in (_LINK, _SUBMODULE)), _FILE)
        with TemporaryDirectory() as scratch:
            (file := Path(scratch, "blob")).write_bytes(os.fsencode(text))
            return Entry(
                mode, git(self._repository, "hash-object", "-w", "--no-filters", str(file))
            )


def _differ(one: str, other: str) -> bool:
    return one.split() != other.split()


def _edited(repository: str, tree: str, edits: Mapping[str, Entry | None]) -> str:
    if not edits:
        return tree
    removals = [["--force-remove", f"./{path}"] for path, entry in edits.items() if not entry]
    additions = [["--cacheinfo", *entry, path] for path, entry in edits.items() if entry]
    with TemporaryDirectory() as scratch:
        aside = {"GIT_INDEX_FILE": f"{scratch}/index"}
        git(repository, "read-tree", tree, env=aside)
        for rows in (removals, additions):
            for start in range(0, len(rows), _PATHS_AT_ONCE):
                words = (word for row in rows[start : start + _PATHS_AT_ONCE] for word in row)
                git(repository, "update-index", "--add", "--replace", *words, env=aside)
        return git(repository, "write-tree", env=aside)
