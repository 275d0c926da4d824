"""Finds the files whose names mislead, by who refers to them.

Only the old tree is asked, so an agent cannot move a file to the other side.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from pathlib import PurePosixPath

from plait.process.git import ask
from plait.proof.sides import holds_tests, is_data, is_source

_ASSERTS = re.compile(r"(?m)^\s*(?:assert\b|expect\(|raise AssertionError|\w+\.assert[A-Z])")
_RETURNS = re.compile(r"\breturn[ \t]+[^\s;]|\byield\b")
_DEFINES = re.compile(r"\b(?:def|class|lambda|function|func|fn)\b|=>")
_IMPORT = re.compile(r"(?m)^.*\b(?:import|require|from)\b.*")
_IMPORT_STATEMENT = re.compile(r"\s*(?:from\s+\S+\s+)?import\b|.*\brequire\(|.*\bfrom\s+[\"']")
_IMPORTS_A_RUNNER = re.compile(
    r"""(?m)^(?:import|from) (?:pytest|unittest)\b"""
    r"""|["'](?:node:test|vitest|chai|@jest/globals)["']"""
)
_NAMES_EXAMPLES = re.compile(r"case|expect|golden|vector|oracle|fixture|sample|example|answer")
_NAMES_HELPER = re.compile(r"help|support|harness|compar|matcher|assert|oracle|reference|fake|mock")
_TITLE = re.compile(r"(?:\bdef test|\bclass |\b(?:describe|it|test)\()(.*)")
_DEFINED = re.compile(r"(?m)(?:^def |^class |\bfunction |\bexports\.|^(?:export )?const )(\w+)")
_SETTINGS = re.compile(r"(?:^|/)(?:(?:jest|vitest)\.config\.|\.mocharc|conftest\.py$)")
_SET_UP = re.compile(
    r"""\b(?:setupFiles\w*|globalSetup|require|pytest_plugins)["']?\s*[:=]\s*(?:\[[^\]]*|.*)"""
)
_SEARCHES_AT_ONCE = 200


class References:
    def __init__(
        self,
        repository: str,
        tree: str,
        files: Collection[str],
        read: Callable[[str], str],
        is_test: Callable[[str], bool],
    ) -> None:
        self._repository, self._tree, self._files = repository, tree, files
        self._read, self._is_test = read, is_test

    def serving_tests(self, changed: Iterable[str]) -> set[str]:
        """Expected values and helpers that only tests use, and what a runner's settings load."""
        paths = [path for path in changed if path in self._files and not self._is_test(path)]
        sources = list(filter(is_source, paths))
        candidates = [*filter(is_data, paths), *filter(self._could_be_helper, sources)]
        lines = self._lines_with({name for path in candidates for name in _names(path)})

        def serves_tests(path: str) -> bool:
            users = {user for name in _names(path) for user, _ in lines[name]} - {path}
            return (
                all(map(self._is_test, users))
                and any(self._runs_code(user, path) for user in users)
                and not any(self._is_named_after(user, path) for user in users)
            )

        return {*filter(serves_tests, candidates), *self._loaded_by_settings(sources)}

    def serving_code(self, changed: Iterable[str]) -> set[str]:
        """Modules that code imports, though named like tests, as `app/snapshots/store.py` is."""
        paths = [
            path
            for path in changed
            if path in self._files and holds_tests(path) and not _is_in_folder_of_tests(path)
        ]
        lines = self._lines_with({_module_words(path)[-1] for path in paths})

        def is_imported(path: str) -> bool:
            words = _module_words(path)
            return any(
                _IMPORT_STATEMENT.match(line) and set(words) <= set(re.findall(r"[\w-]+", line))
                for user, line in lines[words[-1]]
                if not self._is_test(user)
            )

        return {p for p in paths if is_imported(p) and not _ASSERTS.search(self._read(p))}

    def _could_be_helper(self, path: str) -> bool:
        text = self._read(path)
        only_asserts = _ASSERTS.search(text) and not _RETURNS.search(text)
        is_table = _NAMES_EXAMPLES.search(PurePosixPath(path).stem) and not _DEFINES.search(text)
        is_named_so = _NAMES_HELPER.search(PurePosixPath(path).stem)
        return bool(only_asserts or is_table or is_named_so or _IMPORTS_A_RUNNER.search(text))

    def _is_named_after(self, test: str, path: str) -> bool:
        """Then `path` is what it tests."""
        if not is_source(path):
            return False
        titles = " ".join([PurePosixPath(test).stem, *_TITLE.findall(self._read(test))])
        names = (PurePosixPath(path).stem, *_DEFINED.findall(self._read(path)))
        return any(_letters(name) in _letters(titles) for name in names if len(name) > 2)

    def _runs_code(self, test: str, but: str) -> bool:
        """A test that imports no other code has `but` itself as its subject."""
        imported = set(re.findall(r"[\w-]+", "\n".join(_IMPORT.findall(self._read(test)))))
        code = (f for f in self._files if f != but and is_source(f) and not self._is_test(f))
        return any(imported.intersection(posixpath.splitext(f)[0].split("/")[-2:]) for f in code)

    def is_self_contained(self, test: str) -> bool:
        """Whether it names no other file, and so can only test what it defines itself."""
        words = set(re.findall(r"[\w-]+", self._read(test)))
        if words & {"subprocess", "system", "glob", "listdir", "iterdir", "importlib", "open"}:
            return False
        others = (f for f in self._files if f != test and (is_source(f) or is_data(f)))
        return not any(words.intersection(posixpath.splitext(f)[0].split("/")[-2:]) for f in others)

    def _lines_with(self, names: set[str]) -> dict[str, list[tuple[str, str]]]:
        """For each name, the source files that hold it, with the line."""
        found: dict[str, list[tuple[str, str]]] = defaultdict(list)
        patterns = [word for name in sorted(names) for word in ("-e", name)]
        flags = ("-zIF", "--no-color", "--no-line-number", "--no-column")
        for start in range(0, len(patterns), 2 * _SEARCHES_AT_ONCE):
            some = patterns[start : start + 2 * _SEARCHES_AT_ONCE]
            output = ask(self._repository, "grep", *flags, *some, self._tree) or ""
            for place, _, line in (row.partition("\0") for row in output.split("\n")):
                if is_source(user := place.partition(":")[2]):
                    for name in (name for name in some[1::2] if name in line):
                        found[name].append((user, line))
        return found

    def _loaded_by_settings(self, sources: list[str]) -> list[str]:
        files = (f for f in self._files if sources and (f == "package.json" or _SETTINGS.search(f)))
        loaded = set()
        for file in files:
            text = self._read(file)
            if file == "package.json":  # Its `exports` have a key "require" too.
                text = text.replace('"require"', "")
            for name in re.findall(r"""["']([^"'\s]+)["']""", " ".join(_SET_UP.findall(text))):
                inner = name.replace(".", "/") if file.endswith(".py") else name
                folder = posixpath.dirname(file)
                loaded.add(posixpath.normpath(f"./{folder}/{inner.replace('<rootDir>', '')}"))
        return [path for path in sources if {path, posixpath.splitext(path)[0]} & loaded]


def _letters(text: str) -> str:
    return text.lower().replace("_", "")


def _is_in_folder_of_tests(path: str) -> bool:
    """No import takes a file out of these."""
    folders = path.split("/")[:-1]
    return "test" in folders[:1] or bool({"tests", "__tests__", "__mocks__"}.intersection(folders))


def _module_words(path: str) -> list[str]:
    """What an import of it must say: the part of its path that is named like a test, and on."""
    parts = [p for p in posixpath.splitext(path)[0].split("/") if p not in ("__init__", "index")]
    return parts[-1:] if holds_tests(posixpath.basename(path)) else parts[-2:]


def _names(path: str) -> list[str]:
    """How source may refer to it. Data is often found through its folder, or with no suffix."""
    file = PurePosixPath(path)
    if is_source(path):
        return [file.stem]
    words = filter(None, (file.stem, file.parent.name))
    return [file.name, *(f"{a}{word}{b}" for word in words for a in "\"'`/" for b in "\"'`/")]
