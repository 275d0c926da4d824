import os
import shutil
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support.mock_api import MockAPI
from tests.support.sandbox import Sandbox

TOOLS = Path(__file__).parent.parent / ".tools/node_modules/.bin"

CODEX_SETTINGS = """
model_provider = "mock"
[model_providers.mock]
name = "mock"
base_url = "{url}/v1"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
[analytics]
enabled = false
[features]
plugins = false
"""

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# Under `nohup` or `&` these are ignored, and children would inherit that. A handler is not inherited.
for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, lambda *_: None)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"nothing may skip in CI: {report.longrepr}"
    return report


@pytest.fixture
def box(tmp_path):
    sandbox = Sandbox(tmp_path)
    yield sandbox
    sandbox.close()


@pytest.fixture
def api(box):
    """Puts the real, pinned `claude` and `codex` in the sandbox, and points them at a mock API."""
    programs = {name: TOOLS / name for name in ("claude", "codex")}
    if not (all(path.exists() for path in programs.values()) and (node := shutil.which("node"))):
        pytest.skip("the agent CLIs are missing: install Node.js and npm, then run scripts/test")
    for name, path in {**programs, "node": Path(node)}.items():
        (box.bin / name).unlink(missing_ok=True)
        (box.bin / name).symlink_to(path.resolve())
    with MockAPI() as server:
        box.env |= {
            "ANTHROPIC_BASE_URL": server.url,
            "CLAUDE_CODE_OAUTH_TOKEN": "made-up",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_MAX_RETRIES": "0",
        }
        (box.root / ".codex").mkdir()
        (box.root / ".codex/config.toml").write_text(CODEX_SETTINGS.format(url=server.url))
        yield server
