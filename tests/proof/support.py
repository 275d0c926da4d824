import os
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
