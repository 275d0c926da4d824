"""Plait's hooks in Claude Code's `settings.json` and Codex's `hooks.json`, which share a format."""

import json
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Any

from plait.errors import PlaitError
from plait.hosts.events import EVENTS, PROMPT
from plait.hosts.install import json_text
from plait.hosts.install.changes import Plan, hook_argv, read_exactly
from plait.hosts.overflow import overflow_flag
from plait.hosts.sessions import sessions_folder
from plait.resources import RESOURCES
from plait.skills.places import host_folder
from plait.text import json_fault

_TIMEOUT_SECONDS = 10
_NEW_FILE = "{}\n"


def settings_path(host: str) -> Path:
    return Path(host_folder(host), "settings.json" if host == "claude" else "hooks.json")


def plan(host: str, count: int) -> Plan:
    """For `count` hooks on each event. 0 is an uninstall."""
    wanted = count > 0
    changes, path = Plan(host, wanted=wanted), settings_path(host)
    before = read_exactly(path)
    is_blank = not (before or "").strip("\ufeff \t\r\n")
    text = original = (before or "") + _NEW_FILE * is_blank
    _check(path, text)
    if wanted:
        if not our_hooks(host, text):
            # What is there now is the user's, even if it is empty.
            found = [*json_text.parse(text).get("hooks", ()), *json_text.parse(text)]
            changes.receipt = {f"found {key}" for key in found if key in ("hooks", *EVENTS)}
            changes.receipt |= {"found blank"} if is_blank else set()
        for event in EVENTS:
            text = _with_hooks(host, event, text, count)
    else:
        for event in dict.fromkeys(event for event, *_ in our_hooks(host, text)):
            text = _pruned(_without_hooks(host, event, text), event, changes.receipt)
    after: str | None = text
    if text == original:
        after = before
    elif not json_text.parse(text) and changes.has_made(path):
        after = None
    elif (
        "found blank" in changes.receipt and text.endswith(_NEW_FILE) and not json_text.parse(text)
    ):
        after = text.removesuffix(_NEW_FILE)
    changes.change(path, before, after, f"Plait's hooks for {', '.join(EVENTS)}")
    return changes


def our_hooks(host: str, text: str) -> list[tuple[str, int, int, dict[str, Any]]]:
    """Each with its event, and the index of its group and in that group."""
    return [
        (event, group_index, index, hook)
        for event in EVENTS
        for group_index, group in enumerate(json_text.parse(text).get("hooks", {}).get(event, ()))
        if isinstance(group, dict) and isinstance(group.get("hooks"), list)
        for index, hook in enumerate(group["hooks"])
        if isinstance(hook, dict) and f" -m plait hook {host} " in str(hook.get("command"))
    ]


def _check(path: Path, text: str) -> None:
    advice = "so it was left alone; mend it and try again"
    try:
        settings = json_text.parse(text)
    except json.JSONDecodeError as error:
        line, cause = json_fault(error)
        raise PlaitError(f"{path}:{line}: not valid JSON ({cause}), {advice}") from None
    except (RecursionError, ValueError):
        raise PlaitError(f"{path} cannot be parsed, {advice}") from None
    if not isinstance(settings, dict):
        raise PlaitError(f"{path} is not a JSON object, {advice}")
    if not isinstance(hooks := settings.get("hooks", {}), dict):
        raise PlaitError(f'{path}: "hooks" is not an object, {advice}')
    for event in EVENTS:
        if not isinstance(hooks.get(event, []), list):
            raise PlaitError(f'{path}: "hooks.{event}" is not a list, {advice}')


def installed_count(host: str) -> int:
    """How many hooks each event has. 0 unless they are all for this Plait and this home."""
    text = (read_exactly(path := settings_path(host)) or "").strip("\ufeff \t\r\n") or _NEW_FILE
    _check(path, text)
    found = [_installed_commands(host, event, text) for event in EVENTS]
    count = len(found[0])
    for guard in (_guarded, _guarded_by_flag):
        if count and found == [_commands(host, event, count, guard) for event in EVENTS]:
            return count
    return 0


def _installed_commands(host: str, event: str, text: str) -> list[str]:
    return [hook["command"] for name, _, _, hook in our_hooks(host, text) if name == event]


def _guarded(host: str, command: str) -> str:
    guard = shlex.join(["sh", str(RESOURCES / "hook-guard.sh"), f"{sessions_folder()}/{host}-"])
    return f"{guard} {command} || :"  # Without the script, some shells exit 2, which blocks.


def _guarded_by_flag(_: str, command: str) -> str:
    """As version 0.1.0 installed them."""
    return f"test ! -e {shlex.quote(overflow_flag())} || {command}"


def _commands(host: str, event: str, count: int, guard: Callable[[str, str], str]) -> list[str]:
    parts = (f"{part}/{count}" for part in range(1, count + 1))
    first, *others = (shlex.join([*hook_argv(host), "--part", part]) for part in parts)
    return [first, *(guard(host, command) if event == PROMPT else command for command in others)]


def _with_hooks(host: str, event: str, text: str, count: int) -> str:
    commands = _commands(host, event, count, _guarded)
    if _installed_commands(host, event, text) == commands:
        return text
    text = _without_hooks(host, event, text)
    if "hooks" not in json_text.parse(text):
        text = json_text.append(text, (), {}, "hooks")
    if event not in json_text.parse(text)["hooks"]:
        text = json_text.append(text, ("hooks",), [], event)
    hooks = [{"type": "command", "command": line, "timeout": _TIMEOUT_SECONDS} for line in commands]
    return json_text.append(text, ("hooks", event), {"hooks": hooks})


def _without_hooks(host: str, event: str, text: str) -> str:
    for name, group, index, _ in reversed(our_hooks(host, text)):
        if name == event:
            is_alone = len(json_text.parse(text)["hooks"][event][group]["hooks"]) == 1
            route = ("hooks", event, group)
            text = json_text.remove(text, route if is_alone else (*route, "hooks", index))
    return text


def _pruned(text: str, event: str, receipt: set[str]) -> str:
    if not json_text.parse(text)["hooks"][event] and f"found {event}" not in receipt:
        text = json_text.remove(text, ("hooks", event))
    if not json_text.parse(text)["hooks"] and "found hooks" not in receipt:
        text = json_text.remove(text, ("hooks",))
    return text
