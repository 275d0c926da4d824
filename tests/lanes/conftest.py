import pytest


@pytest.fixture
def repo(box):
    """The sandbox, with a small repository in it."""
    box.write("shared.txt", "start\n")
    box.write(".gitignore", "g.yaml\n.venv/\n.env\ncache/\n")
    box.init_git()
    return box
