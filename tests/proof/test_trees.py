"""Splitting a change into its sides, and the trees that are composed of them."""

import json

import pytest

from plait.proof import inventory
from plait.proof.assertions import WRONG, made_wrong
from plait.proof.scripts import only_lists_sources, reached
from plait.proof.trees import Trees
from tests.proof.support import write_all


def split(box, before, after, command="pytest", **options):
    write_all(box, before)
    box.init_git()
    write_all(box, after)
    old, new = box.sh("git write-tree"), box.sh("git add -A && git write-tree")
    return Trees(str(box.work), old, new, command=command, cwd=".", **options)


def files(box, tree):
    names = box.sh(f"git ls-tree -rz --name-only {tree}").split("\0")[:-1]
    return {name: box.sh(f"git show '{tree}:{name}'") for name in names}


def test_each_experiment_has_its_own_mix(box):
    before = {"a.py": "1", "tests/test_a.py": "1", "tests/old é.py": "1", "notes.md": "1"}
    after = {"a.py": "2", "tests/test_a.py": "2", "tests/old é.py": None, "notes.md": "2"}
    trees = split(box, before, after | {"conftest.py": "2", "__pycache__/a.pyc": "2"})
    tests = {"tests/test_a.py": "2", "conftest.py": "2"}
    assert files(box, trees.tree("baseline")) == before
    assert files(box, trees.tree("clean")) == {"a.py": "2", "notes.md": "2"} | tests
    assert files(box, trees.tree("old-tests")) == before | {"a.py": "2", "notes.md": "2"}
    assert files(box, trees.tree("old-code")) == {"a.py": "1", "notes.md": "1"} | tests
    canary = files(box, trees.tree("canary"))
    assert "unreadable" in canary.pop("a.py") and canary == {"notes.md": "2"} | tests


def test_the_graph_and_the_baseline_say_which_files_are_tests(box):
    names = ["rules/want.txt", "lib/test/client.py", "check_a.py", "lib/testing.py"]
    trees = split(
        box,
        dict.fromkeys(names, "1"),
        dict.fromkeys(names, "2"),
        declared=["rules/", "!lib/test/"],
        baseline=[inventory.Test("check_a.py", "", "a", "passed")],
    )
    assert trees.change.tests == ["check_a.py", "rules/want.txt"]


@pytest.mark.parametrize(
    "name, template",
    [
        ("package.json", json.dumps({"version": "CODE", "scripts": {"test": "TEST"}})),
        ("pyproject.toml", '[tool.pytest.ini_options]\nx = "TEST"\n[project]\nv = "CODE"\n'),
        ("setup.cfg", "[metadata]\nv = CODE\n[tool:pytest]\naddopts = TEST\n"),
        (
            "lib.rs",
            "#[cfg(test)]\nmod tests {\n    fn t() {\n        TEST\n    }\n}\nfn f() { CODE }\n",
        ),
        ("a.py", 'def f():\n    """\n    >>> f()\n    TEST é\n    """\n    return CODE\n'),
    ],
)
def test_a_file_on_both_sides(box, name, template):
    def version(code, test):
        return {name: template.replace("CODE", f"code{code}").replace("TEST", f"check{test}")}

    trees = split(box, version(1, 1), version(2, 2), "pytest --doctest-modules")
    for kind, words in (("old-tests", "code2 check1"), ("old-code", "code1 check2")):
        text = files(box, trees.tree(kind))[name]
        assert [w for w in ("code1", "code2", "check1", "check2") if w in text] == words.split()
    for after, sides in ((version(2, 1), ([name], [])), (version(1, 2), ([], [name]))):
        write_all(box, after)
        new = box.sh("git add -A && git write-tree")
        assert Trees(str(box.work), "HEAD", new, command="doctest", cwd=".").change[:2] == sides


USES = "from tax import tax\nimport {}\n\ndef test_low(): ...\n"
CLOSE = "def close(a, b):\n    return a == b\n"


@pytest.mark.parametrize(
    "path, text, others, is_test",
    [
        ("data/want.json", "1", {"test_a.py": USES.format("json # 'want.json'")}, True),
        ("rates.json", "1", {"test_a.py": USES.format("rates.json"), "b.py": "rates.json"}, False),
        ("cases.py", "ROWS = [1]", {"test_a.py": USES.format("cases")}, True),
        ("helpers.py", CLOSE, {"test_a.py": USES.format("helpers")}, True),
        ("helpers.py", CLOSE, {"test_helpers.py": USES.format("helpers")}, False),
        ("helpers.py", CLOSE, {"test_a.py": USES.format("helpers"), "b.py": "helpers"}, False),
        ("boot.js", "1", {"jest.config.js": "setupFiles: ['<rootDir>/boot.js']"}, True),
        ("app/snapshots/store.py", "1", {"app/b.py": "from .snapshots import store"}, False),
        ("app/snapshots/store.py", "1", {"app/b.py": "from .disk import store"}, True),
        ("tests/store.py", "1", {"b.py": "from tests import store"}, True),
    ],
)
def test_who_uses_a_file_counts_for_more_than_its_name(box, path, text, others, is_test):
    trees = split(box, {"tax.py": "1", path: text} | others, {path: text + "\n2"})
    assert trees.change[:2] == (([], [path]) if is_test else ([path], []))


def test_a_module_that_tests_itself(box):
    text = "def f():\n    return {}\n\ndef test_f():\n    assert f() == {}\n"
    ran = [inventory.Test("a.py", "", "test_f", "failed")]
    trees = split(box, {"a.py": text.format(1, 2)}, {"a.py": text.format(3, 4)}, baseline=ran)
    assert files(box, trees.tree("old-tests"))["a.py"] == text.format(3, 2).strip()


@pytest.mark.parametrize("more, is_code", [("b.c", True), ("|| true", False), ("-DOFF b.c", False)])
def test_a_makefile_that_only_gains_a_source_file_is_code(more, is_code):
    text = "test:\n\tcc a.c {}\n\t./a.out\n"
    assert only_lists_sources("Makefile", text.format(""), text.format(more)) == is_code


@pytest.mark.parametrize(
    "path, text, wrong",
    [
        ("t.py", "assert 7 == f()", "assert 'X' == f()"),
        ("t.py", "assert want == got", "assert 'X' == got"),
        ("t.py", "assert got == Money(7)", "assert got == 'X'"),
        ("t.py", "self.assertEqual(f(), g())", "self.assertEqual(f(), 'X')"),
        ("t.py", "import a\nexit(a.f() != 7)", 'import a\nraise SystemExit("X")\nexit(a.f() != 7)'),
        ("t.js", "expect(a).toBe(7).not.toBe(8)", 'expect(a).toBe("X", 7).not.toBe(8)'),
    ],
)
def test_tests_that_are_made_wrong(path, text, wrong):
    assert made_wrong(path, text, is_script=True).strip() == wrong.replace("X", WRONG)


@pytest.mark.parametrize("outcome, wrong", [("passed", []), ("failed", [4, 0, 1])])
def test_an_exit_is_worth_a_run_only_if_something_failed(box, outcome, wrong):
    tests = {f"test_{n}.py": "assert f() == 1" for n in range(5)}
    ran = [inventory.Test(f, "", "a", outcome if "4" in f else "passed") for f in tests]
    trees = split(box, tests, {"a.py": "exit(0)"}, baseline=ran)
    assert list(trees.change.wrong_texts) == [f"test_{n}.py" for n in wrong]


PROJECT = {
    "Makefile": "PY = python3\nall: lint\n\t@$(PY) verify.py\nlint:\n\tci/lint\nrun:\n\tpython app.py\n",
    "ci/lint": '#!/bin/sh\n. "$ROOT/ci/common.sh"\n',
    "package.json": json.dumps({"scripts": {"pretest": "sh ci/common.sh", "test": "node run.js"}}),
    **dict.fromkeys(("ci/common.sh", "verify.py", "app.py", "run.js", "want.txt", "my.ini"), "x"),
}


@pytest.mark.parametrize(
    "command, expected",
    [
        ("make", "Makefile ci/common.sh ci/lint verify.py"),
        ("make -s lint 2>&1 | tail", "Makefile ci/common.sh ci/lint"),
        ("CI=1 npm run test", "ci/common.sh run.js"),
        ("cd ci && ./lint", "ci/lint"),
        ("uv run python -B verify.py app.py", "verify.py"),
        ("sh -c 'timeout 5 python verify.py > /dev/null'", "verify.py"),
        ("pytest -c my.ini app.py", "my.ini"),
        ("python app.py && python -m verify", "verify.py"),
        ("python app.py | diff - want.txt", "want.txt"),
        ('test "$(python app.py)" = 42', ""),
        ("grep -q x app.py; echo 'unclosed", ""),
    ],
)
def test_the_scripts_that_a_command_reaches(command, expected):
    assert sorted(reached(command, ".", PROJECT.get)) == expected.split()
