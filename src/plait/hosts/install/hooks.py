"""Plait's hooks in Claude Code's `settings.json` and Codex's `hooks.json`, which share a format."""

import json
import shlex
from pathlib import Path
from typing import Any

from plait.errors import PlaitError
from plait.hosts.events import EVENTS, PROMPT
from plait.hosts.install import json_text
from plait.hosts.install.changes import Plan, hook_argv, read_exactly
from plait.hosts.packing import HOOKS_PER_EVENT, overflow_flag
from plait.skills.places import host_folder

_TIMEOUT_SECONDS = 10
_NEW_FILE = "{}\n"


def settings_path(host: str) -> Path:
    return Path(host_folder(host), "settings.json" if host == "claude" else "hooks.json")


def plan(host: str, *, wanted: bool) -> Plan:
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
            text = _with_hooks(host, event, text)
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
        raise PlaitError(f"{path}:{error.lineno}: not valid JSON ({error.msg}), {advice}") from None
    except (RecursionError, ValueError):
        raise PlaitError(f"{path} cannot be parsed, {advice}") from None
    if not isinstance(settings, dict):
        raise PlaitError(f"{path} is not a JSON object, {advice}")
    if not isinstance(hooks := settings.get("hooks", {}), dict):
        raise PlaitError(f'{path}: "hooks" is not an object, {advice}')
    for event in EVENTS:
        if not isinstance(hooks.get(event, []), list):
            raise PlaitError(f'{path}: "hooks.{event}" is not a list, {advice}')


def _commands(host: str, event: str) -> list[str]:
    first, *others = (
        shlex.join([*hook_argv(host), "--part", f"{part}/{HOOKS_PER_EVENT}"])
        for part in range(1, HOOKS_PER_EVENT + 1)
    )
    guard = f"test ! -e {shlex.quote(overflow_flag())} || " if event == PROMPT else ""
    return [first, *(guard + command for command in others)]


def _with_hooks(host: str, event: str, text: str) -> str:
    commands = _commands(host, event)
    if [hook["command"] for name, _, _, hook in our_hooks(host, text) if name == event] == commands:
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
