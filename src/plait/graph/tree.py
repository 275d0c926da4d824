"""YAML as a tree that keeps each value's spelling and place.

Built from parser events: PyYAML's own composer recurses in C, and hides aliases.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any

import yaml

from plait.graph.problems import Place, Report, Source, Unreadable
from plait.text import MIB, pasting_hint, read_text

MAX_FILE_BYTES = 16 * MIB
MAX_DEPTH = 100
MAX_VALUES = 1_000_000
# Aliases and fragments can blow a small file up. A value weighs its text plus this overhead.
VALUE_WEIGHT = 32
MAX_WEIGHT = 64 * MIB

_NULLS = ("", "~", "null", "Null", "NULL")
_Parser = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class Scalar:
    __slots__ = ("is_plain", "place", "text")
    depth = 0

    def __init__(self, text: str, place: Place, is_plain: bool = False) -> None:
        self.text = text
        self.place = place
        self.is_plain = is_plain

    @property
    def weight(self) -> int:
        return len(self.text) + VALUE_WEIGHT

    def with_text(self, text: str) -> "Scalar":
        return self if text == self.text else Scalar(text, self.place)


class Items:
    __slots__ = ("depth", "items", "place", "weight")

    def __init__(self, items: list["Value"], place: Place) -> None:
        self.items = items
        self.place = place
        self.weight: int = sum(item.weight for item in items) + VALUE_WEIGHT
        self.depth: int = max((item.depth for item in items), default=0) + 1


class Map:
    __slots__ = ("depth", "entries", "keys", "place", "weight")

    def __init__(self, entries: dict[str, "Value"], keys: dict[str, Place], place: Place) -> None:
        self.entries = entries
        self.keys = keys
        self.place = place
        self.weight: int = sum(len(k) + v.weight for k, v in entries.items()) + VALUE_WEIGHT
        self.depth: int = max((value.depth for value in entries.values()), default=0) + 1

    def get(self, key: str) -> "Value | None":
        """Null means absent."""
        value = self.entries.get(key)
        return None if value is None or is_null(value) else value

    def __contains__(self, key: str) -> bool:
        return self.get(key) is not None

    def text(self, key: str) -> str:
        value = self.get(key)
        return value.text if isinstance(value, Scalar) else ""

    def items(self, key: str) -> list["Value"]:
        value = self.get(key)
        return [i for i in value.items if not is_null(i)] if isinstance(value, Items) else []

    def updated(self, changes: dict[str, "Value"]) -> "Map":
        if not changes:
            return self
        keys = {key: value.place for key, value in changes.items()} | self.keys
        return Map(self.entries | changes, keys, self.place)

    def under(self, other: "Map") -> "Map":
        """`other`, with this map's entries for the keys that it lacks."""
        own = {key: value for key, value in other.entries.items() if key in other}
        return Map(self.entries | own, self.keys | other.keys, other.place)

    def only(self, *keys: str) -> "Map":
        return Map({k: v for k, v in self.entries.items() if k in keys}, self.keys, self.place)

    def without(self, *keys: str) -> "Map":
        if self.entries.keys().isdisjoint(keys):
            return self
        return Map({k: v for k, v in self.entries.items() if k not in keys}, self.keys, self.place)


Value = Scalar | Items | Map


def is_null(value: Value) -> bool:
    return isinstance(value, Scalar) and value.is_plain and value.text in _NULLS


def scalars(value: Value) -> Iterator[Scalar]:
    if isinstance(value, Scalar):
        yield value
    else:
        for child in value.items if isinstance(value, Items) else value.entries.values():
            yield from scalars(child)


def map_scalars(value: Value, change: Callable[[Scalar], Value]) -> Value:
    """A copy in which each scalar that holds `{{` is changed."""
    if isinstance(value, Scalar):
        return change(value) if "{{" in value.text else value
    if isinstance(value, Items):
        return Items([map_scalars(item, change) for item in value.items], value.place)
    entries = {key: map_scalars(child, change) for key, child in value.entries.items()}
    return Map(entries, value.keys, value.place)


def locate(value: Value, *path: str | int) -> Place:
    """The place of the value at `path`, or of the nearest value above it."""
    for step in path:
        if isinstance(value, Map) and step in value.entries:
            value = value.entries[str(step)]
        elif isinstance(value, Items) and isinstance(step, int) and step < len(value.items):
            value = value.items[step]
        else:
            break
    return value.place


def read_tree(path: str, report: Report, *, allow_aliases: bool = True) -> Value:
    return parse_tree(Source(path, read_text(path, MAX_FILE_BYTES)), report, allow_aliases)


def parse_tree(source: Source, report: Report, allow_aliases: bool = True) -> Value:
    """The first document; a null scalar if there is none."""
    text = _join_json_surrogates(source.text)
    try:
        return _Composer(source, report, allow_aliases).compose(_Parser(text))
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        place = Place(source, mark.line + 1, mark.column + 1) if mark else Place(source)
        if "nesting depth" in (error.problem or ""):
            raise Unreadable(place, f"nested deeper than the limit of {MAX_DEPTH}") from None
        cause = " ".join(filter(None, (error.problem, error.context)))
        raise Unreadable(place, f"not valid YAML: {cause}", _syntax_hint(place)) from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        raise Unreadable(Place(source, line), f"not valid YAML: {error.reason}") from None


def _join_json_surrogates(text: str) -> str:
    """JSON writes an emoji as two escapes, which YAML refuses."""
    if not text.lstrip().startswith("{"):
        return text

    def join(match: re.Match[str]) -> str:
        if not match[1]:
            return match[0]
        return bytes.fromhex(match[1] + match[2]).decode("utf-16-be")

    return re.sub(r"(?i)\\\\|\\u(d[89ab][0-9a-f]{2})\\u(d[c-f][0-9a-f]{2})", join, text)


def _syntax_hint(place: Place) -> str:
    line = "".join(place.source.lines[place.line - 1 : place.line])
    if hint := pasting_hint(place.source.text):
        return hint
    if "\t" in line[: len(line) - len(line.lstrip())]:
        return "indent with spaces, not tabs"
    if "{{" in line or line.count(": ") > 1:
        return "put text that holds '{{' or ': ' in quotes"
    return "check the indentation and the quotes here and just above"


class _Composer:
    def __init__(self, source: Source, report: Report, allow_aliases: bool) -> None:
        self.source = source
        self.report = report
        self.allow_aliases = allow_aliases
        self.anchors: dict[str, Value] = {}
        self.values = 0

    def compose(self, parser: Any) -> Value:
        parser.get_event()
        if isinstance(parser.get_event(), yaml.StreamEndEvent):
            return Scalar("", Place(self.source), is_plain=True)
        root = self._value(parser, parser.get_event(), 1)
        parser.get_event()  # Text after the root is a syntax error, found only here.
        following = parser.peek_event() if self._ends_cleanly(parser) else None
        if isinstance(following, yaml.DocumentStartEvent):
            self.report.warn(self._place(following), "only the first YAML document is read")
        return root

    def _ends_cleanly(self, parser: Any) -> bool:
        try:
            return bool(parser.check_event())
        except yaml.MarkedYAMLError as error:
            if error.problem and "document start" in error.problem:
                raise
            return False

    def _place(self, event: Any) -> Place:
        start = event.start_mark
        return Place(self.source, start.line + 1, start.column + 1, event.end_mark.line + 1)

    def _value(self, parser: Any, event: Any, depth: int) -> Value:
        place = self._place(event)
        self.values += 1
        if self.values > MAX_VALUES:
            raise Unreadable(place, f"holds more than the limit of {MAX_VALUES:,} values")
        value: Value
        if isinstance(event, yaml.ScalarEvent):
            is_typed = event.tag and event.tag.endswith((":int", ":float", ":bool", ":null"))
            value = Scalar(event.value, place, bool(is_typed) or not (event.style or event.tag))
        elif isinstance(event, yaml.AliasEvent):
            return self._alias(str(event.anchor), place)
        else:
            if depth > MAX_DEPTH:
                raise Unreadable(place, f"nested deeper than the limit of {MAX_DEPTH}")
            children = []
            while not isinstance(child := parser.get_event(), yaml.CollectionEndEvent):
                children.append(self._value(parser, child, depth + 1))
            is_list = isinstance(event, yaml.SequenceStartEvent)
            value = Items(children, place) if is_list else self._map(children, place)
            check_size(value)
        if event.anchor:
            self.anchors[event.anchor] = value
        return value

    def _alias(self, anchor: str, place: Place) -> Value:
        if not self.allow_aliases:
            self.report.error(place, "a fragment cannot use a YAML alias", "write the value out")
        if anchor not in self.anchors:
            hint = "define it above, or put text that starts with '*' in quotes"
            raise Unreadable(place, f"no anchor '&{anchor}' is complete before this alias", hint)
        return self.anchors[anchor]

    def _map(self, children: list[Value], place: Place) -> Map:
        entries: dict[str, Value] = {}
        keys: dict[str, Place] = {}
        merged: list[Value] = []
        for key, value in zip(children[::2], children[1::2], strict=True):
            if not isinstance(key, Scalar):
                hint = "put text that starts with '{{' in quotes"
                raise Unreadable(place, "a map or a list stands where a key should", hint)
            if key.text == "<<" and key.is_plain:
                merged += value.items if isinstance(value, Items) else [value]
            elif key.text in entries:
                hint = f"it is already set on line {keys[key.text].line}"
                self.report.error(key.place, f"duplicate key '{key.text}'", hint)
            else:
                entries[key.text], keys[key.text] = value, key.place
        for base in merged:
            if not self.allow_aliases:
                self.report.error(place, "a fragment cannot use a '<<' merge", "write the keys out")
            if isinstance(base, Map):
                entries, keys = base.entries | entries, base.keys | keys
            else:
                self.report.error(base.place, "'<<' takes a map or a list of maps")
        return Map(entries, keys, place)


def check_size(value: Value) -> None:
    if value.depth > MAX_DEPTH:
        raise Unreadable(value.place, f"nested deeper than the limit of {MAX_DEPTH}")
    check_weight(value.weight, value.place)


def check_weight(weight: int, place: Place) -> None:
    if weight > MAX_WEIGHT:
        message = f"grows past {MAX_WEIGHT // MIB} MiB once aliases and fragments are expanded"
        raise Unreadable(place, message, "split the graph")
