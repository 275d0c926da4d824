"""Front matter as Claude Code reads it, with the line of each key.

`plait.skills` rescues all that it can from a broken header. Here what is lost must show.
"""

import json
import re
from typing import NamedTuple

import yaml

from plait.context import facts

_OPENING = re.compile(r"\s*---[ \t]*\n")
_CLOSING = re.compile(r"^---[ \t]*$\n?", re.M)
_ONE_LINE = re.compile(r"([A-Za-z_-]+):[ \t]+(\S.*?)[ \t]*")
_SPECIAL = re.compile(r"[{}\[\]*&#!|>%@`]|: ")
_BLOCK_SCALAR = re.compile(r"[|>][+\-\d]{0,2}")
# The C parser recurses once for each level, and would overflow the stack.
_MOST_OPENINGS = 2000


class Field(NamedTuple):
    line: int
    last_line: int
    node: yaml.Node


class Fault(NamedTuple):
    line: int
    reason: str
    is_tolerated: bool = False
    """Claude Code quotes the values and tries again, and here that works."""


class Header(NamedTuple):
    fields: dict[str, Field]
    start: int = 0
    """Of the YAML, in the file's text."""
    source: str = ""
    body_start: int = 0
    fault: Fault | None = None

    def text(self, key: str) -> str:
        node = self.fields[key].node if key in self.fields else None
        is_text = isinstance(node, yaml.ScalarNode) and (
            node.style or node.value not in ("~", "null")
        )
        return str(node.value) if node and is_text else ""

    def items(self, key: str) -> list[str]:
        """Of a list, or the one text."""
        if key in self.fields and isinstance(node := self.fields[key].node, yaml.SequenceNode):
            return [str(item.value) for item in node.value if isinstance(item, yaml.ScalarNode)]
        return [text] if (text := self.text(key).strip()) else []

    def names(self, key: str) -> list[str]:
        """Parted by commas or spaces, except inside brackets: `Read, Bash(git *)`."""
        return re.findall(r"(?:[^\s,(]|\([^)]*\)?)+", ",".join(self.items(key)))

    def globs(self) -> list[str]:
        parts = re.findall(r"(?:[^,{\n]|\{[^}\n]*\}?)+", "\n".join(self.items("paths")))
        return [glob for part in parts if (glob := part.strip())]

    def is_scoped(self) -> bool:
        """Whether it waits for a file that matches its `paths`."""
        return any(glob.removesuffix("/**") not in ("", "**") for glob in self.globs())

    def is_on(self, key: str) -> bool:
        return self.text(key).lower() in facts.YES

    def is_off(self, key: str) -> bool:
        return self.text(key).lower() in facts.NO

    def line_of(self, key: str) -> int:
        return self.fields[key].line if key in self.fields else 1


def read_header(text: str) -> Header:
    if not (opening := _OPENING.match(text)):
        return Header({})
    first_line = opening[0].count("\n") + 1
    if not (closing := _CLOSING.search(text, opening.end())):
        return Header({}, fault=Fault(first_line - 1, "it has no closing ---"))
    source = text[opening.end() : closing.start()]
    fields, fault = parse(source, first_line)
    if fault:
        fields, lasting = parse(_as_repaired(source), first_line)
        fault = fault._replace(is_tolerated=not lasting)
    return Header(fields, opening.end(), source, closing.end(), fault)


def parse(source: str, first_line: int = 1) -> tuple[dict[str, Field], Fault | None]:
    if sum(map(source.count, ("[", "{", "- ", "? "))) > _MOST_OPENINGS:
        return {}, Fault(first_line, "it holds too many lists and maps")
    try:
        root = yaml.compose(source, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    except yaml.MarkedYAMLError as error:
        # A missing colon or quote is only noticed further on.
        is_late = str(error.context).startswith("while scanning")
        mark = error.context_mark if is_late else error.problem_mark
        line = min(mark.line if mark else 0, source.count("\n") - 1)
        return {}, Fault(first_line + line, str(error.problem))
    except (yaml.YAMLError, RecursionError, ValueError):
        return {}, Fault(first_line, "it holds a character that YAML forbids")
    if root is None:
        return {}, None
    if not isinstance(root, yaml.MappingNode):
        return {}, Fault(first_line, "it is not a set of 'key: value' lines")
    starts = [key.start_mark.line for key, _ in root.value]
    ends = [*starts[1:], source.count("\n")]
    return {
        key.value: Field(first_line + start, first_line + max(start, end - 1), value)
        for (key, value), start, end in zip(root.value, starts, ends, strict=False)
        if isinstance(key, yaml.ScalarNode)
    }, None


def is_quoted(value: str) -> bool:
    return len(value) > 1 and value[0] == value[-1] and value[0] in "\"'"


def quoted(value: str) -> str:
    return json.dumps(value, ensure_ascii=False)


def _as_repaired(source: str) -> str:
    lines = []
    for line in source.split("\n"):
        pair = _ONE_LINE.fullmatch(line)
        if pair and _SPECIAL.search(value := pair[2]) and not is_quoted(value):
            is_sound = _BLOCK_SCALAR.fullmatch(value) or (value[0] == "[" and not parse(line)[1])
            line = line if is_sound else f"{pair[1]}: {quoted(value)}"
        lines.append(re.sub(r"^\t+", lambda tabs: "  " * len(tabs[0]), line))
    return "\n".join(lines)
