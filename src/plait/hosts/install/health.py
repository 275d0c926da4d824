"""Whether each host will really run Plait, for `plait doctor`."""

import os
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from plait.errors import PlaitError
from plait.files import read_tail
from plait.hosts.install import count_needed, plan_install, plan_uninstall
from plait.hosts.install.changes import read_exactly
from plait.hosts.install.hooks import installed_count, our_hooks, settings_path
from plait.hosts.log import log_path
from plait.hosts.selection import load_selection
from plait.skills.hosts import claude_settings, read_codex_config
from plait.skills.places import HOSTS, host_folder

TRUST_ADVICE = "start `codex`, enter /hooks and trust Plait's hooks"

_CODEX_EVENTS = {
    "SessionStart": "session_start",
    "UserPromptSubmit": "user_prompt_submit",
    "SubagentStart": "subagent_start",
}
_DAY_SECONDS = 86400


def check_hosts(plait: str) -> Iterator[tuple[str, str, str]]:
    """A subject, a level and a message each. `plait` is the command as the user types it."""
    selection, problem = load_selection()
    if problem:
        yield "pins", "warning", f"{problem}; nothing is pinned until that is mended"
    is_needed = bool(selection.selected or selection.projects or selection.suggest)
    for host in HOSTS:
        try:
            level, message = _check_host(host, f"`{plait} install {host}`", is_needed)
        except (PlaitError, OSError) as error:
            level, message = "warning", str(error)
        yield f"{host} skills", level, message
    path = Path(log_path())
    if (lines := read_tail(path, 1000).splitlines()) and (
        time.time() - path.stat().st_mtime < _DAY_SECONDS
    ):
        yield "hook log", "warning", f"{lines[-1]} ({path})"


def _check_host(host: str, install: str, is_needed: bool) -> tuple[str, str]:
    if not plan_uninstall(host).changes:
        level = "warning" if is_needed and shutil.which(host) else "ok"
        return level, f"not wired in; {install} adds pinned skills to its sessions"
    count = 0 if host == "dsh" else installed_count(host)
    if not count and plan_install(host).changes:
        return "warning", f"wired to another version, place or home of Plait; run {install}"
    if count and count < count_needed(host):
        return "warning", f"the pinned skills need more hooks than are installed; run {install}"
    if host == "claude":
        settings = claude_settings(os.getcwd())
        if settings.setting("disableAllHooks"):
            path = settings.file_of("disableAllHooks")
            return "warning", f"disableAllHooks in {path} stops Plait's hooks"
    if host == "codex" and not _are_trusted(read_exactly(settings_path(host)) or "{}"):
        return "warning", f"Codex skips hooks that it does not trust; {TRUST_ADVICE}"
    return "ok", "wired in"


def _are_trusted(text: str) -> bool:
    """Whether Codex has noted a trust for each. Only Codex can tell if that is still current."""
    try:
        states = read_codex_config(f"{host_folder('codex')}/config.toml")["hooks"]["state"]
        trusted = {
            key for key, it in states.items() if it.get("trusted_hash") and it.get("enabled", True)
        }
    except (KeyError, TypeError, AttributeError):
        return False
    file = settings_path("codex")
    return all(
        any(
            f"{name}:{_CODEX_EVENTS[event]}:{group}:{index}" in trusted
            for name in (file, file.resolve())
        )
        for event, group, index, _ in our_hooks("codex", text)
    )
