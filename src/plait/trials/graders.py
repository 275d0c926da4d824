"""The graders of `claude plugin eval` that need no model, with the meanings that they have."""

import json
import re
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from msgspec import Struct

from plait.runtimes.stream import list_of, map_of

_FLAGS = {"i": re.I, "m": re.M, "s": re.S}


class Call(Struct, frozen=True, omit_defaults=True):
    tool: str
    input_match: str = ""


class FileTarget(Struct, frozen=True):
    path: str


class Grader(Struct, frozen=True, omit_defaults=True):
    name: str
    type: Literal["regex", "file_exists", "tool_used", "tool_order"]
    pattern: str = ""
    flags: str = ""
    match: str = "contains"
    target: Literal["last_message", "trace", "files"] | FileTarget = "last_message"
    path: str = ""
    exists: bool = True
    tool: str = ""
    input_match: str = ""
    min: int = 1
    max: int | None = None
    before: str | Call = ""
    after: str | Call = ""

    @property
    def needs_trace(self) -> bool:
        return self.type in ("tool_used", "tool_order") or self.target == "trace"


class Work(NamedTuple):
    """What one attempt did."""

    reply: str
    events: list[dict[str, Any]]
    created: list[str]
    read: Callable[[str], str | None]
    """Gives a file as the attempt left it."""


def compiled(pattern: str, flags: str = "") -> re.Pattern[str]:
    """The patterns are JavaScript's, which names a group without Python's P."""
    chosen = sum(value for letter, value in _FLAGS.items() if letter in flags)
    return re.compile(re.sub(r"\(\?<(?=[A-Za-z_])", "(?P<", pattern), chosen)


def fault_of(grader: Grader) -> str:
    needed = {
        "regex": ["pattern"],
        "file_exists": ["path"],
        "tool_used": ["tool"],
        "tool_order": ["before", "after"],
    }
    if missing := [key for key in needed[grader.type] if not getattr(grader, key)]:
        return f"it has no '{missing[0]}'"
    if not re.fullmatch(r"contains|not_contains|count:[0-9]{1,9}", grader.match):
        return "'match' must be contains, not_contains or count:N"
    try:
        for call in (_call(grader.before), _call(grader.after), grader):
            compiled(call.input_match)
        compiled(grader.pattern)
    except (re.error, OverflowError, RecursionError) as error:
        return f"Python cannot read its pattern: {error}"
    return ""


def passes(grader: Grader, work: Work) -> bool:
    if grader.type == "file_exists":
        from wcmatch.glob import DOTGLOB, GLOBSTAR, globfilter

        return (
            bool(globfilter(work.created, grader.path, flags=GLOBSTAR | DOTGLOB)) == grader.exists
        )
    if grader.type == "tool_used":
        count = len(_uses(Call(grader.tool, grader.input_match), work))
        return grader.min <= count and (grader.max is None or count <= grader.max)
    if grader.type == "tool_order":
        before, after = _uses(_call(grader.before), work), _uses(_call(grader.after), work)
        return bool(before and after) and before[0] < after[0]
    if (text := _text_of(grader.target, work)) is None:
        return False
    count = sum(1 for _ in compiled(grader.pattern, grader.flags).finditer(text))
    if grader.match.startswith("count:"):
        return count == int(grader.match.removeprefix("count:"))
    return bool(count) == (grader.match == "contains")


def _call(written: str | Call) -> Call:
    return Call(written) if isinstance(written, str) else written


def _compact(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _uses(call: Call, work: Work) -> list[int]:
    """The places of the matching calls among all the calls."""
    messages = (event.get("message") for event in work.events if event.get("type") == "assistant")
    blocks = (
        map_of(block) for message in messages for block in list_of(map_of(message).get("content"))
    )
    uses, pattern = (b for b in blocks if b.get("type") == "tool_use"), compiled(call.input_match)
    return [
        number
        for number, use in enumerate(uses)
        if use.get("name") == call.tool and pattern.search(_compact(use.get("input")))
    ]


def _text_of(target: str | FileTarget, work: Work) -> str | None:
    if isinstance(target, FileTarget):
        return work.read(target.path)
    if target == "trace":
        return "\n".join(map(_compact, work.events))
    return "\n".join(work.created) if target == "files" else work.reply
