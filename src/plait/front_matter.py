"""The one parser of front matter.

`read_header` gives it as Claude Code reads it, with the line of each key, so that what is lost
shows. `rescue` gives all that can be made of it, however it is broken. PyYAML is slow to import,
so that waits until something is parsed.
"""

import json
import re
from typing import TYPE_CHECKING, Any, NamedTuple

from plait.text import without_escapes

if TYPE_CHECKING:
    import yaml

YES, NO = ("true", "yes", "on", "1"), ("false", "no", "off", "0")
NO_BREAK_SPACE = "a no-break space stands where YAML needs a plain one"
COLOUR_CODES = "it holds a terminal's colour codes"
_NO_BREAK = re.compile("[\u00a0\u2007\u202f]")

# The C parser recurses once for each level, and would overflow the stack.
_MOST_OPENINGS = 2000


class Field(NamedTuple):
    line: int
    last_line: int
    node: "yaml.Node"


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

    @property
    def is_lost(self) -> bool:
        """Whether Claude Code ignores all of it."""
        return bool(self.fault and not self.fault.is_tolerated)

    def text(self, key: str) -> str:
        node: Any = self.fields[key].node if key in self.fields else None
        is_text = node and isinstance(node.value, str)
        return node.value if is_text and (node.style or node.value not in ("~", "null")) else ""

    def items(self, key: str) -> list[str]:
        """Of a list, or the one text."""
        if key not in self.fields:
            return []
        import yaml

        if isinstance(node := self.fields[key].node, yaml.SequenceNode):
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
        return self.text(key).lower() in YES

    def is_off(self, key: str) -> bool:
        return self.text(key).lower() in NO

    def line_of(self, key: str) -> int:
        return self.fields[key].line if key in self.fields else 1


def locate(text: str, closers: str = "---") -> Header:
    """Where the front matter lies, with no field parsed. `closers` is a pattern."""
    if not (opening := re.match(r"\s*---[^\S\n]*\n", text)):
        return Header({})
    if not (
        closing := re.compile(rf"^(?:{closers})[^\S\n]*$\n?", re.M).search(text, opening.end())
    ):
        return Header({}, fault=Fault(opening[0].count("\n"), "it has no closing ---"))
    return Header({}, opening.end(), text[opening.end() : closing.start()], closing.end())


def read_header(text: str) -> Header:
    if not (header := locate(text)).source:
        return header
    first_line = text.count("\n", 0, header.start) + 1
    fields, fault = parse(header.source, first_line)
    if fault:
        fields, lasting = parse(_as_repaired(header.source), first_line)
        fault = fault._replace(is_tolerated=not lasting)
    return header._replace(fields=fields, fault=fault)


def rescue(source: str, first_line: int) -> tuple[dict[str, Any], Fault | None]:
    """The values, with every scalar as a string, and the fault that was overlooked."""
    values, fault = _values(source, first_line)
    if not fault:
        return values, None
    source = _NO_BREAK.sub(" ", without_escapes(source))
    if fault.reason in (NO_BREAK_SPACE, COLOUR_CODES) and (retyped := _values(source)[0]):
        return retyped, fault
    # Each `key:` at the margin takes everything up to the next one.
    _, *parts = re.split(r"^([\w-]+):(?=\s)", source, flags=re.M)
    for key, text in zip(parts[::2], parts[1::2], strict=True):
        plain = re.sub(r"^[|>][+-]?\s", "", text.strip()).strip()
        values[key] = _values(f"{key}:{text}")[0].get(
            key, plain[1:-1] if is_quoted(plain) else plain
        )
    return values, fault


def _values(source: str, first_line: int = 1) -> tuple[dict[str, Any], Fault | None]:
    import yaml

    fields, fault = parse(source, first_line)
    constructor: Any = yaml.constructor.BaseConstructor()
    try:
        return {key: constructor.construct_object(f.node) for key, f in fields.items()}, fault
    except (yaml.YAMLError, RecursionError):
        return {}, Fault(first_line, "a value holds itself, or has a key that is not text")


def parse(source: str, first_line: int = 1) -> tuple[dict[str, Field], Fault | None]:
    fields, fault = _compose(source, first_line)
    # Pasted from a page, `key: value` can be another key to YAML, and look right to a person.
    odd_keys = [field.line for key, field in fields.items() if _NO_BREAK.search(key)]
    if odd_keys or not (fault and _NO_BREAK.search(source)):
        return fields, Fault(odd_keys[0], NO_BREAK_SPACE) if odd_keys else fault
    found = re.search(rf"(?m)^(?:[ \w-]*:| *-?){_NO_BREAK.pattern}", source)
    if not (found or _compose(_NO_BREAK.sub(" ", source), first_line)[1]):
        found = re.search(rf"(?m){_NO_BREAK.pattern} *$", source) or _NO_BREAK.search(source)
    if found:
        return fields, Fault(first_line + source.count("\n", 0, found.end()), NO_BREAK_SPACE)
    return fields, fault


def _compose(source: str, first_line: int) -> tuple[dict[str, Field], Fault | None]:
    import yaml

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
        found = yaml.reader.Reader.NON_PRINTABLE.search(source)
        line = first_line + source.count("\n", 0, found.start() if found else 0)
        is_coloured = found and source.startswith("\x1b[", found.start())
        reason = COLOUR_CODES if is_coloured else "it holds a character that YAML forbids"
        return {}, Fault(line, reason)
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
        pair = re.fullmatch(r"([A-Za-z_-]+):\s+(\S.*?)[ \t]*", line)
        if pair and re.search(r"[{}\[\]*&#!|>%@`]|: ", value := pair[2]) and not is_quoted(value):
            is_block = re.fullmatch(r"[|>][+\-\d]{0,2}", value)
            is_sound = is_block or (value[0] == "[" and not parse(line)[1])
            line = line if is_sound else f"{pair[1]}: {quoted(value)}"
        lines.append(re.sub(r"^\t+", lambda tabs: "  " * len(tabs[0]), line))
    return "\n".join(lines)
