import os

import pytest


@pytest.fixture
def here(box, monkeypatch):
    """The sandbox, for code that runs in the test's own process."""
    for name in list(os.environ):
        monkeypatch.delenv(name)
    for name, value in box.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(box.work)
    return box
