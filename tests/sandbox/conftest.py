import tempfile
from pathlib import Path

import pytest


@pytest.fixture
def tmp_path(tmp_path):
    """Not in shared memory, which Codex's sandbox replaces with its own."""
    if not tmp_path.is_relative_to("/dev/shm"):
        yield tmp_path
        return
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        yield Path(folder)


@pytest.fixture
def project(box):
    """A repository, and a scripted `claude` whose log the sandbox lets it write."""
    (box.root / "log").mkdir()
    (box.root / "calls.jsonl").touch()
    box.settings(f'sandbox_write = ["{box.root}/log", "~/calls.jsonl"]')
    box.write("src/a.txt", "a\n")
    box.write(".gitignore", "g.yaml\n__pycache__/\n")
    box.init_git()
    return box
