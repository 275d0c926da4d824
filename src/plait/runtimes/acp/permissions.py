"""Answers an agent's request for permission from a node's `permission_mode` and `allowed_tools`.

The rules are Claude Code's. The protocol gives each call a kind, which stands for the tool's name.
"""

import os
import re
import shlex
from contextlib import suppress
from fnmatch import fnmatchcase
from urllib.parse import urlsplit

from msgspec import Struct

from plait.runtimes.interface import Request

READING = ("read", "search")
EDITING = ("edit", "delete", "move")
_NAMES = {
    **dict.fromkeys(READING, ("Read", "Grep", "Glob")),
    **dict.fromkeys(EDITING, ("Edit", "Write")),
    "execute": ("Bash",),
}
# A pattern that is never closed takes the rest of the entry with it, and allows nothing.
_RULE = r"([^\s,(]+)(?:\s*\((.*?)\)(?=[\s,]*$|\s*,|\s+(?:[A-Z]|mcp__))|(\s*\(.*))?"
_WEB_SEARCH = r"(?i)(google_)?web.?search\b|search(ing)? the web\b"
_HARMLESS_REDIRECTION = r"(?<=\s)(?:[12]?>&[12]|[12]?> ?/dev/null)(?![^\s;|&])"
# Each piece of a command line that is plain: text, quotes in which nothing runs, or a separator.
_PIECE = (
    r"""'[^']*'|"(?:[^"\\$`]|\\.|\$(?=[\w?"\s]))*"|\\[^\n]|\$(?=[\w?])"""
    r"""|(?P<separator>&&|\|\||[;|\n])|(?<=\w)#|[^'"\\$`;|&<>()#\n]"""
)


class Call(Struct):
    """What is known of a tool call, from all that the agent has said of it."""

    kind: str = "other"
    title: str = ""
    command: str = ""
    url: str = ""
    paths: list[str] = []
    mcp_name: str = ""


def is_allowed(call: Call, request: Request, cwd: str) -> bool:
    mode, paths = request.permission_mode, [_real(path, cwd) for path in call.paths]
    if mode == "bypassPermissions" or call.kind == "think":
        return True
    if call.kind in READING and _are_within(paths, (cwd, *request.readable_folders)):
        return True
    if call.kind in EDITING and (mode == "plan" or any(_is_gits(path, cwd) for path in paths)):
        return False
    if call.kind in EDITING and mode in ("acceptEdits", "auto") and _are_within(paths, (cwd,)):
        return True
    rules = [rule for entry in request.allowed_tools for rule in re.findall(_RULE, entry, re.S)]
    patterns = [pattern for name, pattern, unread in rules if _is_named(call, name) and not unread]
    if "" in patterns or "*" in patterns:
        return True
    if call.kind == "execute":
        commands = _simple_commands(call.command)
        return bool(commands) and all(any(_fits(c, p) for p in patterns) for c in commands)
    if call.kind == "fetch":
        host = _host_of(call.url)
        return bool(host) and any(fnmatchcase(f"domain:{host}", p) for p in patterns)
    return bool(paths) and all(any(_covers(p, path, cwd) for p in patterns) for path in paths)


def _is_named(call: Call, name: str) -> bool:
    if call.mcp_name:
        return fnmatchcase(call.mcp_name, name) or call.mcp_name.startswith(f"{name}__")
    if call.kind == "fetch":
        return name == "WebFetch"
    if name == "WebSearch":
        return call.kind in ("search", "other") and bool(re.match(_WEB_SEARCH, call.title))
    return name in _NAMES.get(call.kind, (call.title,))


def _real(path: str, cwd: str) -> str:
    path = os.path.expanduser(path.replace("\0", "").removeprefix("file://"))
    return os.path.realpath(os.path.join(cwd, path))


def _is_gits(path: str, cwd: str) -> bool:
    """An edit to a hook or to git's settings would run commands that the node does not allow."""
    return ".git" in os.path.relpath(path, os.path.realpath(cwd)).lower().split("/")


def _are_within(paths: list[str], folders: tuple[str, ...]) -> bool:
    tops = tuple(f"{os.path.realpath(folder)}/" for folder in folders)
    return bool(paths) and all(f"{path}/".startswith(tops) for path in paths)


def _host_of(url: str) -> str:
    try:
        return "" if "\\" in url else urlsplit(url).hostname or ""
    except ValueError:
        return ""


def _covers(pattern: str, path: str, cwd: str) -> bool:
    """As in a .gitignore, from the node's folder; `//` starts at the root and `~/` at home."""
    from pathspec import GitIgnoreSpec

    top = cwd
    if pattern.startswith(("//", "~/")):
        top, pattern = os.path.expanduser(pattern[0]), pattern[1:]
    inside = os.path.relpath(path, os.path.realpath(top))
    spec = GitIgnoreSpec.from_lines([re.sub(r"^\./", "/", pattern)])
    return inside.split("/")[0] != ".." and spec.match_file(inside)


def _simple_commands(line: str) -> list[str]:
    """None at all if the line substitutes or redirects: no pattern can vouch for that."""
    line, commands, at = re.sub(_HARMLESS_REDIRECTION, "", line), [""], 0
    pieces = re.compile(_PIECE, re.DOTALL)
    while piece := pieces.match(line, at):
        if piece["separator"]:
            commands.append("")
        else:
            commands[-1] += piece[0]
        at = piece.end()
    return [command.strip() for command in commands if command.strip()] if at == len(line) else []


def _fits(command: str, pattern: str) -> bool:
    start = re.sub(r"[: ]\*$", "", pattern)
    rest = "" if start == pattern else "( .*)?"
    wanted = ".*".join(map(re.escape, start.split("*"))) + rest
    spellings = [command]
    with suppress(ValueError):
        spellings.append(shlex.join(shlex.split(command)))
    return any(re.fullmatch(wanted, spelling, re.DOTALL) for spelling in spellings)
