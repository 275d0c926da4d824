"""Target types. Each decodes a YAML value to plain data and describes itself as JSON Schema.

A value that does not fit is reported and decodes to None, so that checking goes on.
"""

import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from plait.graph.patterns import pattern_error
from plait.graph.problems import Report
from plait.graph.tree import Items, Map, Scalar, Value, is_null
from plait.text import did_you_mean, one_line, parse_duration

Json = dict[str, Any]

NAME = "[A-Za-z0-9][A-Za-z0-9._-]*"
MAX_NAME_LENGTH = 200

_TRUE, _FALSE = ("true", "True", "TRUE"), ("false", "False", "FALSE")
_YES = ("y", "Y", "yes", "Yes", "YES", "on", "On", "ON")
_NO = ("n", "N", "no", "No", "NO", "off", "Off", "OFF")


def is_name(text: str) -> bool:
    return len(text) <= MAX_NAME_LENGTH and re.fullmatch(NAME, text) is not None


def _number(value: Value) -> float | None:
    if not isinstance(value, Scalar) or not value.is_plain or len(value.text) > 100:
        return None
    text = value.text.replace("_", "")
    if text.isascii() and text.isdecimal() and text[0] != "0":
        return int(text)
    if re.fullmatch("[+-]?0[0-7]+", text):
        return int(text, 8)
    if re.fullmatch("[+-]?(0x[0-9a-fA-F]+|0o[0-7]+|0b[01]+|0|[1-9][0-9]*)", text):
        return int(text, 0)
    if re.fullmatch(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,2})?", text):
        return float(text)
    return None


def _mismatch(value: Value, key: str, wanted: str, report: Report, hint: str = "") -> None:
    found = "a list" if isinstance(value, Items) else "a map"
    if isinstance(value, Scalar):
        found = f"'{one_line(value.text, 40)}'"
    report.error(value.place, f"'{key}' must be {wanted}, not {found}", hint)


class Shape:
    def decode(self, value: Value, key: str, report: Report) -> Any:
        raise NotImplementedError

    def schema(self) -> Json:
        raise NotImplementedError


class Text(Shape):
    """Any scalar, as it is spelled."""

    def decode(self, value: Value, key: str, report: Report) -> Any:
        if not isinstance(value, Scalar):
            return _mismatch(value, key, "text", report, "put it in quotes")
        if fault := self.fault(value.text, key):
            return report.error(value.place, *fault)
        return value.text

    def fault(self, text: str, key: str) -> tuple[str, str] | None:
        """A message and a suggestion, if this text will not do."""
        return None

    def schema(self) -> Json:
        return {"type": ["string", "number", "boolean"]}


class Name(Text):
    def fault(self, text: str, key: str) -> tuple[str, str] | None:
        if is_name(text):
            return None
        rule = f"use up to {MAX_NAME_LENGTH} letters, digits, '.', '_' and '-'"
        return f"'{one_line(text, 60)}' is not a valid {key}", f"{rule}, a letter or digit first"

    def schema(self) -> Json:
        return super().schema() | {"pattern": f"^{NAME}$"}


class Word(Text):
    """A value that is passed to an agent CLI as one argument."""

    def fault(self, text: str, key: str) -> tuple[str, str] | None:
        if text == text.strip() and "\0" not in text and not text.startswith("-"):
            return None
        return f"'{key}' cannot start with '-' or have space around it", "give just the name"


class Choice(Text):
    def __init__(self, *options: str) -> None:
        self.options = options

    def fault(self, text: str, key: str) -> tuple[str, str] | None:
        if text in self.options:
            return None
        hint = did_you_mean(text, self.options, f"choose from {', '.join(self.options)}")
        return f"'{one_line(text, 40)}' is not a known value of '{key}'", hint

    def schema(self) -> Json:
        return {"enum": list(self.options)}


class Blankable(Shape):
    """Empty text means absent, as files that were written by a program have it."""

    def __init__(self, shape: Shape) -> None:
        self.shape = shape

    def decode(self, value: Value, key: str, report: Report) -> Any:
        if isinstance(value, Scalar) and not value.text:
            return None
        return self.shape.decode(value, key, report)

    def schema(self) -> Json:
        return self.shape.schema()


class Pattern(Text):
    def fault(self, text: str, key: str) -> tuple[str, str] | None:
        if not (error := pattern_error(text)):
            return None
        hint = "the syntax is RE2, which has no lookaround or backreferences"
        return f"'{key}' is not a valid regular expression: {error}", hint


class Duration(Text):
    def __init__(self, most: str = "", *, allow_zero: bool = False) -> None:
        self.most = most
        self.allow_zero = allow_zero

    def fault(self, text: str, key: str) -> tuple[str, str] | None:
        seconds = parse_duration(text)
        if seconds is None:
            hint = "write a number and a unit (ms, s, m, h), such as 90s or 1h30m"
            return f"'{key}' is not a duration: '{one_line(text, 40)}'", hint
        if seconds < 0 or (seconds == 0 and not self.allow_zero):
            return f"'{key}' must be above zero", "leave it out for the default"
        if self.most and seconds > (parse_duration(self.most) or 0):
            return f"'{key}' can be {self.most} at most", "a 'run' node can take longer"
        return None

    def schema(self) -> Json:
        return {"type": "string", "pattern": r"^(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|ms|s|m|h))+$"}


class Number(Shape):
    def __init__(self, *, whole: bool = False, least: int | None = None) -> None:
        self.whole = whole
        self.least = least

    def decode(self, value: Value, key: str, report: Report) -> Any:
        number = _number(value)
        if number is None or abs(number) > 1e15:
            return _mismatch(value, key, "a number", report, "write digits alone, without quotes")
        number = int(number) if self.whole else number
        if self.least is not None and number < self.least:
            return _mismatch(value, key, f"{self.least} or more", report)
        return number

    def schema(self) -> Json:
        least = {} if self.least is None else {"minimum": self.least}
        return {"type": "integer" if self.whole else "number", **least}


class Flag(Shape):
    def decode(self, value: Value, key: str, report: Report) -> Any:
        if isinstance(value, Scalar):
            if value.text in _YES or (value.is_plain and value.text in _TRUE):
                return True
            if value.text in _NO or (value.is_plain and value.text in _FALSE):
                return False
        return _mismatch(value, key, "true or false", report, "write it without quotes")

    def schema(self) -> Json:
        return {"type": "boolean"}


class FlagOrText(Shape):
    def decode(self, value: Value, key: str, report: Report) -> Any:
        is_word = isinstance(value, Scalar) and value.text in (*_YES, *_NO, *_TRUE, *_FALSE)
        is_text = isinstance(value, Scalar) and value.text.strip() and not is_word
        return (Text() if is_text else Flag()).decode(value, key, report)

    def schema(self) -> Json:
        return {"type": ["boolean", "string"]}


class InnerPath(Text):
    def decode(self, value: Value, key: str, report: Report) -> Any:
        path = super().decode(value, key, report)
        if path is not None and (path[:1] in "/~" or ".." in path.split("/")):
            return _mismatch(value, key, "a path inside the repository, from its top", report)
        return path


class ListOf(Shape):
    def __init__(self, item: Shape) -> None:
        self.item = item

    def decode(self, value: Value, key: str, report: Report) -> Any:
        if not isinstance(value, Items):
            example = one_line(value.text, 40) if isinstance(value, Scalar) else "..."
            return _mismatch(value, key, "a list", report, f"write {key}: [{example}]")
        decoded = (self.item.decode(i, key, report) for i in value.items if not is_null(i))
        return [item for item in decoded if item is not None]

    def schema(self) -> Json:
        return {"type": "array", "items": self.item.schema()}


class MapOf(Shape):
    def __init__(self, item: Shape, names: str = "(?s).+") -> None:
        self.item = item
        self.names = names

    def decode(self, value: Value, key: str, report: Report) -> Any:
        if not isinstance(value, Map):
            return _mismatch(value, key, "a map", report, f"write {key}: {{NAME: VALUE}}")
        decoded = {}
        for name, child in value.entries.items():
            if not re.fullmatch(self.names, name):
                report.error(value.keys[name], f"'{name}' is not a valid name in '{key}'")
            else:
                decoded[name] = None if is_null(child) else self.item.decode(child, name, report)
        return decoded

    def schema(self) -> Json:
        item = {"anyOf": [self.item.schema(), {"type": "null"}]}
        return {"type": "object", "additionalProperties": item}


class Data(Shape):
    """Any JSON value. With `keep_spelling`, a number such as 3.10 or 007 stays text."""

    def __init__(self, *, keep_spelling: bool = False) -> None:
        self.keep_spelling = keep_spelling

    def decode(self, value: Value, key: str, report: Report) -> Any:
        if isinstance(value, Items):
            return [self.decode(item, key, report) for item in value.items]
        if isinstance(value, Map):
            return {name: self.decode(child, key, report) for name, child in value.entries.items()}
        if is_null(value):
            return None
        if value.is_plain and value.text in _TRUE + _FALSE:
            return value.text in _TRUE
        number = _number(value)
        if number is None or (self.keep_spelling and str(number) != value.text):
            return value.text
        return number

    def schema(self) -> Json:
        return {}


class FlagOr(Flag):
    """True, false, or one word for something more."""

    def __init__(self, word: str) -> None:
        self.word = word

    def decode(self, value: Value, key: str, report: Report) -> Any:
        if isinstance(value, Scalar) and value.text == self.word:
            return self.word
        if (flag := super().decode(value, key, Report())) is None:
            _mismatch(value, key, f"true, false or {self.word}", report)
        return flag

    def schema(self) -> Json:
        return {"enum": [True, False, self.word]}


class FlagOrFields(Shape):
    def __init__(self, fields: "Fields") -> None:
        self.fields = fields

    def decode(self, value: Value, key: str, report: Report) -> Any:
        if isinstance(value, Map):
            return self.fields.decode(value, key, report)
        if (flag := Flag().decode(value, key, Report())) is None:
            _mismatch(
                value, key, f"true, false or a map with {', '.join(self.fields.keys)}", report
            )
        return flag

    def schema(self) -> Json:
        return {"anyOf": [Flag().schema(), self.fields.schema()]}


class PlainPath(Text):
    def fault(self, text: str, key: str) -> tuple[str, str] | None:
        if text.strip() and not re.search(r"\{\{|[$*\0]", text):
            return None
        hint = "write a file or a folder in full; only a leading ~ is expanded"
        return f"'{key}' cannot use '{one_line(text, 40)}'", hint


class Glob(Text):
    """A line of a .gitignore."""

    def fault(self, text: str, key: str) -> tuple[str, str] | None:
        from pathspec import GitIgnoreSpec

        hint = "write it as a line of a .gitignore, from the repository's root"
        try:
            patterns = GitIgnoreSpec.from_lines([text]).patterns
        except (ValueError, re.error):
            patterns = []
        is_path = not re.search(r"(^|/)\.\.?(/|$)|\{.*[,{].*\}|\n", text.removeprefix("!"))
        if is_path and any(pattern.include is not None for pattern in patterns):
            return None
        return f"'{one_line(text, 60)}' in '{key}' matches no path", hint


class Either(Shape):
    """One shape for each form that a value may take."""

    def __init__(self, wanted: str, forms: dict[type, Shape]) -> None:
        self.wanted = wanted
        self.forms = forms

    def decode(self, value: Value, key: str, report: Report) -> Any:
        if shape := self.forms.get(type(value)):
            return shape.decode(value, key, report)
        return _mismatch(value, key, self.wanted, report)

    def schema(self) -> Json:
        kinds = {Scalar: "string", Items: "array", Map: "object"}
        forms = [{"type": kinds[form]} | shape.schema() for form, shape in self.forms.items()]
        return forms[0] if len(forms) == 1 else {"anyOf": forms}


class Later(Shape):
    """A value that other code decodes. Only its schema is given here."""

    def __init__(self, schema: Json) -> None:
        self._schema = schema

    def decode(self, value: Value, key: str, report: Report) -> Any:
        return None

    def schema(self) -> Json:
        return self._schema


class Key(NamedTuple):
    shape: Shape
    description: str
    required: bool = False


class Fields(Shape):
    """A map with known keys. `on_unknown` reports any other key that does not start with `x-`."""

    def __init__(
        self, keys: dict[str, Key], on_unknown: Callable[[Map, str, "Fields", Report], None]
    ) -> None:
        self.keys = keys
        self.on_unknown = on_unknown
        self.required = [name for name, key in keys.items() if key.required]

    def decode(self, value: Value, key: str, report: Report) -> Any:
        if not isinstance(value, Map):
            hint = f"write {key}: {{{next(iter(self.keys))}: ...}}"
            return _mismatch(value, key, "a map", report, hint)
        decoded = {}
        for name, child in value.entries.items():
            if name not in self.keys:
                if not name.startswith("x-"):
                    self.on_unknown(value, name, self, report)
            elif not is_null(child):
                decoded[name] = self.keys[name].shape.decode(child, name, report)
        for name in self.required:
            if name not in value:
                hint = self.keys[name].description
                report.error(value.place, f"'{key}' has no '{name}'", f"add it. {hint}")
        if any(decoded.get(name) is None for name in self.required):
            return None
        return {name: child for name, child in decoded.items() if child is not None}

    def schema(self) -> Json:
        properties = {
            name: {"description": key.description, **key.shape.schema()}
            for name, key in self.keys.items()
        }
        return {
            "type": "object",
            "properties": properties,
            **({"required": self.required} if self.required else {}),
            "patternProperties": {"^x-": {}},
            "additionalProperties": False,
        }


def near_miss(word: str, known: Iterable[str]) -> str | None:
    """The known key that `word` is a slip of the hand away from."""
    word = re.sub("[-_ ]", "", word).lower()
    for slips in (0, 1, 2):
        for key in known:
            bare = key.replace("_", "")
            allowed = 2 if len(bare) >= 8 else 1 if len(bare) >= 3 else 0
            if slips <= allowed and _within(word, bare, slips):
                return key
    return None


def _within(a: str, b: str, slips: int) -> bool:
    """Whether that many dropped, added, changed or swapped letters turn `a` into `b`."""
    if abs(len(a) - len(b)) > slips:
        return False
    while a and b and a[0] == b[0]:
        a, b = a[1:], b[1:]
    if a == b or not slips:
        return a == b
    rests = [(a[1:], b), (a, b[1:]), (a[1:], b[1:])]
    if a[:2] == b[:2][::-1]:
        rests.append((a[2:], b[2:]))
    return any(_within(x, y, slips - 1) for x, y in rests)
