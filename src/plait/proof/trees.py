"""Splits the change between two git trees, and composes the tree of each experiment."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from plait.process.git import ask, git
from plait.proof import assertions, detection, mixed, scripts
from plait.proof.change import Change, Kind
from plait.proof.inventory import Test
from plait.proof.references import References
from plait.proof.renames import code_lines
from plait.proof.rules import canary_files
from plait.proof.sides import Sides, holds_tests, is_cache, is_prose, is_source
from plait.text import MIB

# No language reads this, and no shell gets past it.
_CANARY = ")]}\"' Plait made this file unreadable, to see whether the check notices. <<<\n"
_FILE, _LINK, _SUBMODULE = "100644", "120000", "160000"
_PATHS_AT_ONCE = 500
_MOST_MADE_WRONG = 3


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
        baseline: Sequence[Test] = (),
        outside: Mapping[str, str] = {},
    ) -> None:
        """`cwd` is from the repository's root. `baseline` has the tests that ran before.

        `outside` has the text of scripts that the command names and the repository lacks.
        """
        self._outside = outside
        self._repository, self._before = repository, before
        self._command, self._cwd, self._declared = command, cwd, declared
        self._baseline = baseline
        self._test_files = set(self._paths_of(test.file for test in baseline))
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

    def _old_text(self, path: str) -> str:
        return self._text(self._old_files.get(path))

    @cached_property
    def _scripts(self) -> set[str]:
        return scripts.reached(self._command, self._cwd, self._script)

    def _sides(self) -> tuple[Sides, dict[str, mixed.Graft]]:
        """And the modules that ran as tests, but are code too."""
        run = dict.fromkeys([*self._scripts, *self._test_files], True)
        is_test = Sides(self._declared, run).is_test
        users = References(self._repository, self._before, self._old_files, self._old_text, is_test)
        both: dict[str, mixed.Graft] = {}
        for path in (p for p in self._entries if p in self._test_files and p.endswith(".py")):
            if holds_tests(path):
                continue
            if ">>>" in self._old_text(path) and path not in self._scripts:
                both[path] = mixed.doctests
            elif users.is_self_contained(path):
                both[path] = mixed.python_module
        others = [p for p in self._entries if p not in run]
        whole = [p for p in others if not mixed.graft_for(p, runs_doctests=False)]
        found = run | dict.fromkeys(users.serving_tests(whole), True)
        found |= dict.fromkeys([*both, *users.serving_code(others)], False)
        for path in self._scripts & self._entries.keys():
            if scripts.only_lists_sources(path, *map(self._text, self._entries[path])):
                found[path] = False
        return Sides(self._declared, found), both

    def _versions(self, code: list[str]) -> dict[str, tuple[str, str]]:
        """The old and the new text of its source files, each with the old tests."""
        versions = {}
        for path in filter(is_source, code):
            old, new = map(self._text, self._entries[path])
            versions[path] = old, self._grafts[path][0] if path in self._grafts else new
        return versions

    def _wrong_texts(self, code: list[str], versions: Iterable[tuple[str, str]]) -> dict[str, str]:
        all_passed = {test.outcome for test in self._baseline} - {"skipped"} == {"passed"}
        if not any(assertions.could_defeat_them(*v, all_passed=all_passed) for v in versions):
            return {}
        # Failures are slow to report, so a few files will do: those that failed, or small ones.
        failed = [test for test in self._baseline if test.outcome == "failed"]
        passes = Counter(test.file for test in self._baseline if test.outcome == "passed")
        names = [*(test.file for test in failed), *sorted(passes, key=passes.__getitem__)]
        texts: dict[str, str] = {}
        for path in dict.fromkeys([*self._paths_of(names), *sorted(self._scripts)]):
            if path in self._old_files and path not in code and len(texts) < _MOST_MADE_WRONG:
                old = self._old_text(path)
                text = assertions.made_wrong(path, old, is_script=not self._test_files)
                texts |= {path: text} if assertions.WRONG in text else {}
        return texts

    def _old_tests_with(self, words: set[str], sides: Sides) -> dict[str, str]:
        if not words:
            return {}
        patterns = (part for word in sorted(words) for part in ("-e", word))
        found = ask(self._repository, "grep", "-lzIF", "--no-color", *patterns, self._before) or ""
        paths = (place.partition(":")[2] for place in found.split("\0")[:-1])
        return {path: self._old_text(path) for path in paths if sides.is_test(path)}

    def _paths_of(self, files: Iterable[str]) -> list[str]:
        """A runner names a file from the repository's root, or from its own folder."""
        named = filter(None, dict.fromkeys(files))
        return [path for file in named for path in (file, os.path.normpath(f"{self._cwd}/{file}"))]

    @cached_property
    def change(self) -> Change:
        (sides, both), code, tests = self._sides(), [], []
        for path, (old, new) in self._entries.items():
            graft = both.get(path) or mixed.graft_for(
                path, runs_doctests="doctest" in self._command
            )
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
        versions = self._versions(code)
        unaware = {path: detection.unaware(*texts) for path, texts in versions.items()}
        unaware = {path: text for path, text in unaware.items() if text != versions[path][1]}
        asked = {
            w for p, text in unaware.items() for w in detection.asked_about(versions[p][1], text)
        }
        bare = {path: (code_lines(was), code_lines(now)) for path, (was, now) in versions.items()}
        edited = (set(was) ^ set(now) for was, now in bare.values())
        same = {path for path, (was, now) in bare.items() if was == now}
        return Change(
            code,
            tests,
            removed,
            old_texts,
            new_texts,
            is_first,
            self._wrong_texts(code, versions.values()),
            unaware,
            all(is_prose(path) or path in same for path in code),
            "\n".join(line for lines in edited for line in sorted(lines)),
            sides.is_test,
            frozenset(asked),
            self._old_tests_with(asked, sides),
        )

    def tree(self, kind: Kind) -> str:
        change = self.change
        if kind == "wrong-tests":
            wrong = {path: self._store(path, text) for path, text in change.wrong_texts.items()}
            return _edited(self._repository, self.tree("old-tests"), wrong)
        taken = {"baseline": [], "old-tests": change.code, "old-code": change.tests}
        edits: Edits = {path: self._entries[path][1] for path in taken.get(kind, self._entries)}
        if kind in ("old-tests", "old-code"):
            for path, texts in self._grafts.items():
                edits[path] = self._store(path, texts[kind == "old-code"])
        elif kind == "unaware":
            edits |= {path: self._store(path, text) for path, text in change.unaware_texts.items()}
        elif kind == "canary":
            edits |= {path: self._store(path, _CANARY) for path in canary_files(change)}
        return _edited(self._repository, self._before, edits)

    def _store(self, path: str, text: str) -> Entry | None:
        if not text.strip():
            return None
        entries = self._entries.get(path) or (self._old_files[path],)
        modes = (entry.mode for entry in entries[::-1] if entry)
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
