"""Which files define a check (the test side), and which it judges (the code side)."""

import posixpath
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_TESTS = """
test/ tests/ Test/ Tests/ *.Tests/ __tests__/ spec/ specs/ e2e/ cypress/ /t/ /testing/ *_tests/
*-tests/ test_*/ testdata/ test-data/ testutil/ testutils/ test-utils/ fixtures/ __fixtures__/
__mocks__/ __snapshots__/ snapshots/ golden/ goldens/
test_* test-* test.* tests.* *_test.* *_tests.* *-test.* *.test.* *.test-d.* *.spec.* *_spec.rb
*Test.java *Tests.java *Test.kt *Test.php *Tests.cs *.bats *.feature
*.snap *.ambr *.golden *.expected *.approved.* expected*
"""
_RUNNER_SETTINGS = """
conftest.py pytest.ini .pytest.ini pytest.toml .pytest.toml tox.ini tox.toml noxfile.py .coveragerc
sitecustomize.py usercustomize.py *.pth /pytest.py /pytest/ /unittest.py /unittest/
jest.config.* jest.setup.* setupTests.* vitest.config.* vitest.setup.* vitest.workspace.*
vite.config.* playwright.config.* karma.conf.* ava.config.* .mocharc* .nycrc* .c8rc* .taprc .npmrc
.rspec phpunit.xml* nextest.toml **/.cargo/config*
mypy.ini .mypy.ini pyrightconfig.json ruff.toml .ruff.toml .flake8 .pylintrc .eslintrc*
.eslintignore eslint.config.* .golangci.* clippy.toml
"""
# Running a check leaves these, and not every project has git ignore them.
_CACHES = """
__pycache__/ *.pyc .pytest_cache/ .mypy_cache/ .ruff_cache/ .hypothesis/ .coverage .nyc_output/
.DS_Store
"""
# A suite writes these and expects nothing of them, unless they are named as expected values.
_BY_PRODUCTS = """
*.log logs/ .cache/ cache/ *.cache .coverage.* coverage/ coverage.* htmlcov/ lcov.info junit*.xml
tmp/ reports/ test-results/ actual/ *.actual *.actual.* *.received.*
"""
_EXPECTED = "*expect* *golden* *snap* *approved* *fixture* testdata/"
_SOURCE_SUFFIXES = """
py pyx js jsx mjs cjs ts tsx mts cts vue svelte go rs c h cc cpp hpp cs java kt scala swift m rb php
pl pm lua ex exs erl hs ml clj dart zig r jl sh bash
"""
_PROSE_SUFFIXES = "md rst adoc"
_DATA_SUFFIXES = "json jsonl ndjson csv tsv txt yaml yml xml out dat"


def _spec(globs: Sequence[str]) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(globs)


@cache
def _usual(globs: str) -> "GitIgnoreSpec":
    return _spec(globs.split())


def matching(globs: Sequence[str], paths: Iterable[str]) -> list[str]:
    """The globs are read as lines of a .gitignore."""
    return list(filter(_spec(globs).match_file, paths))


def is_cache(path: str) -> bool:
    return _usual(_CACHES).match_file(path)


def is_by_product(path: str) -> bool:
    is_expected = is_source(path) or _usual(_EXPECTED).match_file(path)
    return not is_expected and _usual(_BY_PRODUCTS).match_file(path)


def is_source(path: str) -> bool:
    return _suffix(path) in _SOURCE_SUFFIXES.split()


def is_prose(path: str) -> bool:
    return _suffix(path) in _PROSE_SUFFIXES.split()


def is_data(path: str) -> bool:
    return _suffix(path) in _DATA_SUFFIXES.split()


def holds_tests(path: str) -> bool:
    return is_source(path) and _usual(_TESTS).match_file(path)


def _suffix(path: str) -> str:
    return posixpath.splitext(path)[1][1:].lower()


class Sides:
    def __init__(self, declared: Sequence[str], found: Mapping[str, bool]) -> None:
        """`declared` is the graph's `test_paths`; `found` says what some files are used as."""
        self._declared = _spec(declared)
        self._usual = _usual(_TESTS + _RUNNER_SETTINGS)
        self._found = found

    def declared(self, path: str) -> bool | None:
        """Whether the graph says that it is a test. None if it says nothing."""
        return self._declared.check_file(path).include

    def is_test(self, path: str) -> bool:
        if (declared := self.declared(path)) is not None:
            return declared
        return self._found.get(path, self._usual.match_file(path))
