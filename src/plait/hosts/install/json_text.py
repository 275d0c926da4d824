"""Edits to valid JSON text that leave every other character as it is. `remove` undoes `append`."""

import json
import re
from typing import Any, NamedTuple

Route = tuple[str | int, ...]

_SPACE = re.compile(r"[\ufeff \t\r\n]*")
_decode = json.JSONDecoder().raw_decode


class _Member(NamedTuple):
    key: str | int
    start: int
    value_start: int
    end: int


def parse(text: str) -> Any:
    return json.loads(text.removeprefix("\ufeff"))


def append(text: str, route: Route, value: Any, key: str | None = None) -> str:
    """Adds to the list at `route`, or with a `key`, to the object there."""
    opening, members = _container(text, route)
    is_one_line = "\n" not in text.strip() and bool(parse(text))
    step = None if is_one_line else _indent_of(text)
    newline = "\r\n" if "\r\n" in text else "\n"
    outer = newline + step * len(route) if step else ""
    item = json.dumps(value, indent=step)
    item = item if key is None else f"{json.dumps(key)}: {item}"
    added = f"\n{item}".replace("\n", outer + step) if step else item
    at, added = (members[-1].end, f",{added}") if members else (opening + 1, added + outer)
    return text[:at] + added + text[at:]


def remove(text: str, route: Route) -> str:
    opening, members = _container(text, route[:-1])
    index = _index_of(members, route[-1])
    start, end = members[index].start, members[index].end
    if index:
        return text[: members[index - 1].end] + text[end:]
    if len(members) > 1:
        return text[:start] + text[members[1].start :]
    closing = rf"\A\r?\n{_indent_of(text) * (len(route) - 1)}"
    return text[: opening + 1] + re.sub(closing, "", text[end:])


def _indent_of(text: str) -> str:
    return found[1] if (found := re.search(r"\n([ \t]+)\S", text)) else "  "


def _container(text: str, route: Route) -> tuple[int, list[_Member]]:
    opening = _skip(text, 0)
    for key in route:
        members = _members(text, opening)
        opening = members[_index_of(members, key)].value_start
    return opening, _members(text, opening)


def _index_of(members: list[_Member], key: str | int) -> int:
    """Of two equal keys the last counts, as in every parser."""
    return max(index for index, member in enumerate(members) if member.key == key)


def _members(text: str, opening: int) -> list[_Member]:
    members: list[_Member] = []
    at = _skip(text, opening + 1)
    while text[at] not in "]}":
        key: str | int = len(members)
        start = at
        if text[opening] == "{":
            key, at = _decode(text, at)
            at = _skip(text, _skip(text, at) + 1)
        _, end = _decode(text, at)
        members.append(_Member(key, start, at, end))
        at = _skip(text, end)
        at = _skip(text, at + 1) if text[at] == "," else at
    return members


def _skip(text: str, at: int) -> int:
    space = _SPACE.match(text, at)
    return space.end() if space else at
