"""Puts the real, pinned OpenCode and Gemini CLI in a sandbox, where they reach only a mock API."""

import json
from pathlib import Path

import pytest

TOOLS = Path(__file__).parents[2] / ".tools/acp/node_modules/.bin"


def install(box, api):
    for name in ("opencode", "gemini"):
        if not (TOOLS / name).exists():
            pytest.skip("OpenCode and Gemini CLI are missing: run scripts/setup dev")
        (box.bin / name).symlink_to((TOOLS / name).resolve())
    provider = {"anthropic": {"options": {"baseURL": f"{api.url}/v1", "apiKey": "made-up"}}}
    files = {
        ".config/opencode/opencode.json": {
            "model": "anthropic/claude-sonnet-4-5",
            "provider": provider,
            "enabled_providers": ["anthropic"],
            "agent": {"title": {"disable": True}},
        },
        ".cache/opencode/bin/.keep": {},  # As its first start leaves it.
        # Without these two it would download its plugin library.
        ".config/opencode/node_modules/.keep": {},
        ".config/opencode/package-lock.json": {
            "packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}
        },
        ".gemini/settings.json": {
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False},
            "model": {"name": "gemini-2.5-pro"},
        },
    }
    for name, content in files.items():
        (box.root / name).parent.mkdir(parents=True, exist_ok=True)
        (box.root / name).write_text(json.dumps(content))
    downloads = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
    box.env |= {f"OPENCODE_DISABLE_{what}": "1" for what in downloads}
    box.env |= {"GOOGLE_GEMINI_BASE_URL": api.url, "GEMINI_CLI_NO_RELAUNCH": "1"}
