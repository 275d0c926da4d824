"""The rule about hooks that never run."""

import os
import re
from collections.abc import Iterator
from typing import Any

from plait.context import facts
from plait.context.findings import Finding
from plait.context.lint.json_file import JsonFile
from plait.context.lint.links import near_miss
from plait.context.lint.spelling import nearest
from plait.context.page import shown
from plait.context.repository import is_ignored
from plait.context.setting_facts import HOOK_EVENTS, HOOK_KEYS, HOOK_TYPES, TOOL_EVENTS
from plait.skills.claude_settings import Json, table
from plait.skills.places import host_folder
from plait.text import listed, one_line

# The script that a command starts with, perhaps after its interpreter.
_SCRIPT = re.compile(
    r"(?:(?:bash|sh|zsh|node|bun|python3?|uv run|npx tsx|tsx|ruby) +)?"
    r"(?:\$\{?(?P<variable>CLAUDE_PROJECT_DIR|CLAUDE_PLUGIN_ROOT)\}?/|(?=\./|\.claude/))"
    r"(?P<path>[\w./-]+)(?= |$)"
)
_SHAPE = 'write [{"hooks": [{"type": "command", "command": ...}]}]'

# What to look for in the file, the message and the remedy.
Fault = tuple[tuple[str, ...], str, str]


def check_hooks(file: JsonFile, hooks: Any, top: str) -> Iterator[Finding]:
    """`top` is the project or the plugin."""
    if not isinstance(hooks, dict):
        message = "'hooks' must map each event to a list, so none of these runs"
        yield file.finding(("hooks",), "dead-hook", message, 'write {"EVENT": [...]}')
        return
    invented = [event for event in hooks if _is_unknown(event, hooks[event])]
    invented = [event for event in invented if not nearest(event, HOOK_EVENTS)]
    if invented:
        names = listed((f"'{event}'" for event in invented), 6)
        message = (
            f"there is no event {names}, so {'their' if invented[1:] else 'its'} hooks never run"
        )
        remedy = "use an event such as PostToolUse"
        yield file.finding(("hooks", invented[0]), "dead-hook", message, remedy)
    for event, groups in hooks.items():
        for route, message, remedy in _faults(event, groups, top, file):
            yield file.finding(("hooks", event, *route), "dead-hook", message, remedy)


def _is_unknown(event: str, groups: Any) -> bool:
    is_note = not event[:1].isalpha() or event in ("comment", "description")
    return bool(groups) and not is_note and event not in HOOK_EVENTS


def _faults(event: str, groups: Any, top: str, file: JsonFile) -> Iterator[Fault]:
    if event not in HOOK_EVENTS:
        if _is_unknown(event, groups) and (meant := nearest(event, HOOK_EVENTS)):
            remedy = f"did you mean '{meant}'?"
            yield (), f"there is no event '{event}', so its hooks never run", remedy
        return
    in_plugin = file.folder != f"{top}/.claude"
    for group in map(table, groups if isinstance(groups, list) else [None]):
        if not isinstance(group.get("hooks"), list):
            yield (), f"an entry of {event} has no list 'hooks', so it never runs", _SHAPE
            continue
        yield from _matcher_faults(event, group.get("matcher") or "")
        for hook in map(table, group["hooks"]):
            yield from _hook_faults(hook)
            # A person's own settings serve every project, so a relative path may be in any.
            if file.folder != host_folder("claude"):
                yield from _script_faults(hook.get("command"), top, in_plugin)


def _matcher_faults(event: str, matcher: Any) -> Iterator[Fault]:
    if not isinstance(matcher, str):
        yield ("matcher",), "'matcher' is not text, so its hooks never run", 'write "Edit|Write"'
    elif event in TOOL_EVENTS and _matches_no_tool(matcher):
        meant = nearest(re.split(r"\W", matcher)[0], facts.TOOLS) or "Bash"
        message = f"a matcher is tried on the tool's name, and '{one_line(matcher, 50)}' fits none"
        yield (matcher,), message, f"write '{meant}', and narrow it with 'if' on the hook"


def _matches_no_tool(matcher: str) -> bool:
    """Only where that is sure, since MCP servers and later versions bring tools of their own."""
    if re.match(r"tool(?:_name)? *==", matcher) and "|" not in matcher:
        return True
    tools = {name.lower(): name for name in facts.TOOLS}

    def is_dead(choice: str) -> bool:
        name, rest = re.split(r"(?!\w)", choice.strip(), maxsplit=1)
        has_arguments = re.fullmatch(r":.+|\([^?].*\w.*\)", rest)
        return name.lower() in tools and bool(has_arguments or not (rest or name in facts.TOOLS))

    return all(map(is_dead, matcher.split("|")))


def _hook_faults(hook: Json) -> Iterator[Fault]:
    kind = hook.get("type")
    if not isinstance(kind, str) or kind not in HOOK_TYPES:
        stated = f"there is no type '{kind}'" if kind else "this hook has no 'type'"
        yield (str(kind or "hooks"),), f"{stated}, so it never runs", f"use {listed(HOOK_TYPES)}"
        return
    misspelt = {nearest(key, HOOK_KEYS): key for key in hook if key not in HOOK_KEYS}
    for key in (key for key in HOOK_TYPES[kind] if key not in hook):
        written = misspelt.get(key)
        remedy = f"write '{key}' for '{written}'" if written else "add one"
        yield (written or kind,), f"this hook has no '{key}', so it never runs", remedy


def _script_faults(command: Any, top: str, in_plugin: bool) -> Iterator[Fault]:
    if not isinstance(command, str) or "||" in command:  # It allows for the script's absence.
        return
    if not (found := _SCRIPT.match(re.sub("[\"']", "", command))):
        return
    path = os.path.normpath(os.path.join(top, found["path"]))
    is_ours = (found["variable"] == "CLAUDE_PLUGIN_ROOT") == in_plugin
    if is_ours and not os.path.exists(path) and not is_ignored(path):
        message = f"this hook fails every time, since there is no {shown(path)}"
        yield (command,), message, near_miss(path) or "mend the path, or remove the hook"
