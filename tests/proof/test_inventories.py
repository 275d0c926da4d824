"""Each real runner lists its tests, with nothing but the environment changed."""

import json
import subprocess

import pytest

from plait.proof.inventory import from_junit, from_output
from plait.proof.reporters import Reporters
from tests.proof.support import use_node_modules, use_program, write_all

THREE = {"good": "passed", "bad": "failed", "off": "skipped"}
PYTHON = """
import unittest

class Sums(unittest.TestCase):
    def test_good(self): pass
    def test_bad(self): self.fail()
    @unittest.skip("no")
    def test_off(self): pass
"""
JAVASCRIPT = """
describe("sums", () => {
  it("good", () => {});
  it("bad", () => { throw new Error("no"); });
  it.skip("off", () => {});
});
"""


def listed(box, command):
    reporters = Reporters(box.root / "reports")
    env = box.env | reporters.variables(box.env)
    done = subprocess.run(
        command, shell=True, cwd=box.work, env=env, capture_output=True, text=True
    )
    tests = reporters.collect(box.work, done.stdout + done.stderr, box.work.glob("*.xml"))
    assert tests is not None, done.stdout + done.stderr
    return tests, done


def outcomes(tests):
    found = {test.label.lower().removeprefix("test").lstrip("_"): test.outcome for test in tests}
    assert len(found) == len(tests)
    return found


@pytest.mark.parametrize(
    "command",
    [
        "pytest -q",
        "make test",
        "pytest --junitxml=own.xml",
        "pytest -k good; pytest -k 'not good'",
        "python -m unittest",
        "PYTHONPATH=. python3 test_sums.py",
    ],
)
def test_python(box, command):
    main = "if __name__ == '__main__': unittest.main()\n"
    write_all(box, {"test_sums.py": PYTHON + main, "Makefile": "test:\n\t@python -m pytest\n"})
    tests, done = listed(box, command)
    assert outcomes(tests) == THREE and done.returncode


@pytest.mark.parametrize("command", ["pytest", "python -m unittest"])
def test_a_module_that_cannot_load_hides_no_other(box, command):
    write_all(box, {"test_sums.py": PYTHON, "test_broken.py": "import nowhere\n"})
    tests, _ = listed(box, command)
    assert outcomes([test for test in tests if test.name]) == THREE
    (broken,) = (test for test in tests if not test.name)
    assert broken.outcome == "failed" and "test_broken" in broken.label


@pytest.mark.parametrize("runner", ["pytest", "unittest"])
def test_a_runner_that_a_test_starts_is_not_counted(box, runner):
    outer = f"""
        import subprocess, sys, unittest

        class Outer(unittest.TestCase):
            def test_outer(self):
                assert subprocess.call([sys.executable, "-m", "{runner}", "inner.py"])
    """
    write_all(box, {"inner.py": PYTHON, "test_outer.py": outer})
    assert outcomes(listed(box, f"python -m {runner}")[0]) == {"outer": "passed"}


def test_the_projects_own_sitecustomize_still_runs(box):
    write_all(box, {"own/sitecustomize.py": "print('mine')\n", "test_sums.py": PYTHON})
    assert listed(box, "PYTHONPATH=own python -m unittest")[1].stdout == "mine\n"


@pytest.mark.parametrize(
    "script, header",
    [
        ("node --test", 'const { describe, it } = require("node:test");'),
        ("node --test --test-reporter=dot", 'const { describe, it } = require("node:test");'),
        ("NODE_OPTIONS=--no-warnings jest", ""),
        ("vitest run --globals", ""),
        ("mocha sums.test.js", ""),
    ],
)
def test_javascript_behind_npm(box, script, header):
    use_node_modules(box)
    manifest = json.dumps({"scripts": {"test": script}})
    write_all(box, {"sums.test.js": header + JAVASCRIPT, "package.json": manifest})
    tests, done = listed(box, "npm test")
    assert outcomes(tests) == THREE and done.returncode
    assert {(test.file, test.group) for test in tests} == {("sums.test.js", "sums")}


@pytest.mark.parametrize("command", ["go test ./...", "go test -json ./..."])
def test_go(box, command):
    use_program(box, "go")
    source = """
        package sums
        import "testing"
        func TestGood(t *testing.T) { t.Run("one", func(t *testing.T) {}) }
        func TestBad(t *testing.T) { t.Fail() }
        func TestOff(t *testing.T) { t.Skip() }
    """
    write_all(
        box, {"go.mod": "module sums\n", "sums_test.go": source, "b/b_test.go": "package b\n("}
    )
    tests, _ = listed(box, command)
    assert outcomes(tests) == THREE | {"good[one]": "passed", "sums/b": "failed"}


def test_cargo(box):
    use_program(box, "cargo")
    source = """
        #[cfg(test)]
        mod tests {
            #[test] fn good() {}
            #[test] fn bad() { panic!() }
            #[test] #[ignore] fn off() {}
        }
    """
    manifest = '[package]\nname = "sums"\nversion = "0.1.0"\n'
    write_all(box, {"Cargo.toml": manifest, "src/lib.rs": source})
    assert outcomes(listed(box, "cargo test -q --offline")[0]) == THREE


def test_tap():
    output = "TAP version 13\n# sums\nok 1 good\nnot ok 2 bad\nok 3 off # SKIP\n1..3\n# tests 3\n"
    assert outcomes(from_output(output)) == {f"sums[{name}]": end for name, end in THREE.items()}


@pytest.mark.parametrize("output", ["", "ok then\n", "running 2 tests\n..\n", "ok  \tsums\t0.1s\n"])
def test_output_that_names_no_test_is_no_report(output):
    assert from_output(output) is None


@pytest.mark.parametrize("text", [b"", b"<coverage/>", b"<testsuite", b"\xff"])
def test_other_xml_is_no_report(text):
    assert from_junit(text) is None
