import pytest

from tests.skills.shelf import Shelf


@pytest.fixture(autouse=True)
def _in_the_sandbox(box, monkeypatch):
    """Calls to the API see the sandbox's home and working folder, as `plait` does."""
    for name in ("HOME", "PLAIT_HOME"):
        monkeypatch.setenv(name, box.env[name])
    for name in ("CLAUDE_CONFIG_DIR", "CLAUDE_CODE_PLUGIN_CACHE_DIR", "CODEX_HOME", "DSH_HOME"):
        monkeypatch.delenv(name, raising=False)
    for name in ("CLAUDE_MANAGED", "CODEX_MANAGED"):
        monkeypatch.setattr(f"plait.skills.hosts.{name}", str(box.root / name.lower()))
    monkeypatch.chdir(box.work)


@pytest.fixture
def shelf(box):
    return Shelf(box.work / "skills")


@pytest.fixture
def stocked(shelf):
    return shelf.stock()
