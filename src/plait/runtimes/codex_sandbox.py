"""Sets Codex's own sandbox to a job's bounds, as a permission profile."""

import json
import os
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from plait.runtimes.interface import Bounds


def _table(entries: Mapping[str, str]) -> str:
    pairs = (f"{_text(key)}={_text(value)}" for key, value in entries.items())
    return f"{{{','.join(pairs)}}}"


def _text(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _allows_network(home: str) -> bool:
    """A profile takes the place of the user's setting for that."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        settings = tomllib.loads(Path(home, "config.toml").read_text("utf-8"))
        return settings["sandbox_workspace_write"]["network_access"] is True
    return False


def within(argv: list[str], bounds: Bounds, *, home: str) -> list[str]:
    at = argv.index("--sandbox")
    mode, is_isolated = argv[at + 1], "--ignore-user-config" in argv
    access = {":root": "read"}
    if mode != "read-only":
        access |= dict.fromkeys(bounds.write, "write") | dict.fromkeys(bounds.closed, "read")
    access |= dict.fromkeys(bounds.unreadable, "deny")
    has_network = mode == "danger-full-access" or (
        mode == "workspace-write" and not is_isolated and _allows_network(home)
    )
    # Profiles of one name are merged, so no settings file must be able to guess it.
    name = f"plait-{os.urandom(8).hex()}"
    settings = (
        f'default_permissions="{name}"',
        f"permissions.{name}.filesystem={_table(access)}",
        f"permissions.{name}.network.enabled={json.dumps(has_network)}",
        f"shell_environment_policy.set.PATH={_text(bounds.search_path)}",
    )
    return [*argv[:at], *(word for one in settings for word in ("--config", one)), *argv[at + 2 :]]
