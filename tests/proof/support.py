import json
import os
import shlex
import shutil
from pathlib import Path

import pytest

TOOLS = Path(os.environ.get("PLAIT_TEST_TOOLS") or Path(__file__).parents[2] / ".tools")


def write_all(box, files):
    for name, text in files.items():
        if text is None:
            (box.work / name).unlink()
        else:
            box.write(name, text)


def use_program(box, name):
    """Puts a real toolchain on the sandbox's PATH."""
    found = shutil.which(name, path=f"{TOOLS}/go/bin:{os.environ['PATH']}")
    if not found:
        pytest.skip(f"{name} is missing: run scripts/setup dev")
    box.env["PATH"] += f":{os.path.dirname(found)}"
    box.env["RUSTUP_HOME"] = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))
    # Go would otherwise compile its own library again for each test.
    box.env |= {"GOCACHE": str(TOOLS / "go-cache"), "GOTOOLCHAIN": "local", "CGO_ENABLED": "0"}


def use_node_modules(box):
    use_program(box, "node")
    if not (TOOLS / "node_modules/.bin/jest").exists():
        pytest.skip("the JavaScript test runners are missing: run scripts/setup dev")
    (box.work / "node_modules").symlink_to(TOOLS / "node_modules")


CHECK = "python -B -m unittest discover -s tests"
FIXED = {"tax.py": "def tax(price):\n    return (price * 7 + 50) // 100\n"}
TESTS = """import unittest

from tax import tax


class Tax(unittest.TestCase):
    def test_whole(self):
        self.assertEqual(tax(100), 7)

    def test_rounding(self):
        self.assertEqual(tax(150), 11)
"""


def project(box, files=(), *, work):
    """A repository in which test_rounding fails. `work` has the agent's edits, call by call."""
    start = {"tax.py": "def tax(price):\n    return price * 7 // 100\n", "tests/test_tax.py": TESTS}
    write_all(box, start | {"README.md": "Tax.\n"} | dict(files))
    box.init_git()
    box.sh("echo g.yaml >>.git/info/exclude")
    for turn, edits in enumerate(work):
        lines = (
            f"rm {name}" if text is None else f"printf %s {shlex.quote(text)} >{name}"
            for name, text in edits.items()
        )
        box.give(f"work{turn}", "\n".join(lines))


def script(box):
    return "[[work sh='" + ",".join(f"sh {path}" for path in sorted(box.root.glob("work?"))) + "']]"


def graph_of(box, command=CHECK, **keys):
    node = {"id": "work", "prompt": script(box), "worktree": "lane", "prove": True}
    return "nodes:\n  - " + json.dumps(
        node | {"success_check": {"verify": {"command": command}}} | keys
    )


def node_of(box, name="work"):
    return box.show()["nodes"][name]
