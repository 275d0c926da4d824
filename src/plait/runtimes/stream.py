"""Reads a CLI's JSON lines in flat memory, however long a line is, and trusts no field's type."""

import codecs
import json
import os
from collections.abc import Iterator
from typing import Any, BinaryIO

from plait.text import well_formed

Json = dict[str, Any]

_CHUNK = 1 << 20
_LONG_STRING = 1 << 16


class LongText:
    """A JSON string that stays in its file."""

    def __init__(self, path: str, start: int, end: int) -> None:
        self.path = path
        self.start = start
        self.end = end

    def chunks(self) -> Iterator[str]:
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        escaped = half = ""
        with open(self.path, "rb") as file:
            file.seek(self.start)
            while data := file.read(min(_CHUNK, self.end - file.tell())):
                is_last = file.tell() >= self.end
                escaped += decoder.decode(data, is_last)
                # Hold back an escape that the chunk may have cut, or half of a pair.
                cut = -1 if is_last else escaped.replace("\\\\", "__").find("\\", len(escaped) - 6)
                whole, escaped = (escaped, "") if cut < 0 else (escaped[:cut], escaped[cut:])
                try:
                    text = half + json.loads(f'"{whole}"', strict=False)
                except ValueError:
                    text = half + whole
                half = text[-1] if not is_last and "\ud800" <= text[-1:] <= "\udbff" else ""
                yield well_formed(text.removesuffix(half))


def read_events(path: str, start: int = 0, *, final: bool) -> Iterator[tuple[int, Json | None]]:
    """Each line's end offset and event. Unless `final`, a line without its newline waits."""
    if not os.path.exists(path):
        return
    with open(path, "rb") as file:
        file.seek(start)
        while line := file.readline(_CHUNK):
            hook = None
            if len(line) == _CHUNK and not line.endswith(b"\n"):
                file.seek(-_CHUNK, os.SEEK_CUR)
                key = os.urandom(8).hex()
                line = _without_long_strings(file, key)

                def hook(entry: Json, key: str = key) -> Any:
                    return LongText(path, *entry[key]) if key in entry else entry

            if not (final or line.endswith(b"\n")):
                return
            if line.strip():
                try:
                    event = json.loads(line.decode(errors="replace"), object_hook=hook)
                except (ValueError, RecursionError):
                    event = None
                yield file.tell(), event if isinstance(event, dict) else None


def _without_long_strings(file: BinaryIO, key: str) -> bytes:
    """The next line, with `{key: [start, end]}` in place of each long string."""
    kept = bytearray()
    string_start, kept_before = -1, 0
    while chunk := file.readline(_CHUNK):
        offset = file.tell() - len(chunk)
        if chunk.replace(b"\\\\", b"").endswith(b"\\"):
            chunk += file.read(1)
        masked = chunk.replace(b"\\\\", b"__").replace(b'\\"', b"__")
        at = 0
        while (quote := masked.find(b'"', at)) >= 0:
            kept += chunk[at : quote + 1]
            at = quote + 1
            if string_start < 0:
                string_start, kept_before = offset + at, len(kept) - 1
                continue
            if offset + quote - string_start > _LONG_STRING:
                kept[kept_before:] = json.dumps({key: [string_start, offset + quote]}).encode()
            string_start = -1
        is_line_end = chunk.endswith(b"\n")
        if is_line_end or string_start < 0 or offset + len(chunk) - string_start <= _LONG_STRING:
            kept += chunk[at:]
        if is_line_end:
            break
    return bytes(kept)


def text_of(value: Any) -> str:
    """Text for a message: the start of a long one, and nothing for another type."""
    if isinstance(value, LongText):
        return next(value.chunks(), "")[:_LONG_STRING]
    return well_formed(value) if isinstance(value, str) else ""


def whole_text(value: Any) -> str:
    return "".join(value.chunks()) if isinstance(value, LongText) else text_of(value)


def to_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=whole_text)


def map_of(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def list_of(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def number_of(value: Any) -> float | None:
    return float(value) if type(value) in (int, float) and 0 <= value < 1e15 else None


def count_of(value: Any) -> int:
    return int(number_of(value) or 0)
