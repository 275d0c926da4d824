"""A Markdown file with front matter, read as forgivingly as the hosts read it."""

import json
import re
from typing import Any, NamedTuple

from plait.errors import PlaitError
from plait.text import MIB

# The C parser recurses once for each level, and would overflow the stack.
_MOST_OPENINGS = 2000


class Document(NamedTuple):
    header: dict[str, Any]
    """Every scalar is a string, as it was written."""
    body: str
    problems: tuple[str, ...] = ()

    def text_of(self, key: str) -> str:
        value = self.header.get(key)
        parts = value if isinstance(value, list) else [value]
        return " ".join(" ".join(part for part in parts if isinstance(part, str)).split())


def read_document(path: str, *, with_header: bool = True) -> Document:
    text, problems = _decode(path)
    opening = re.match(r"\s*---[ \t]*\n", text)
    if not opening:
        return Document({}, text, problems)
    closing = re.compile(r"^(?:---|\.\.\.)[ \t]*$\n?", re.M).search(text, opening.end())
    if not closing:
        return Document({}, text, (*problems, f"{path}:1: the front matter has no closing ---"))
    source, body = text[opening.end() : closing.start()], text[closing.end() :]
    header, line = _parse(source) if with_header else ({}, 0)  # The parser is slow to import.
    if header is None:
        line += opening[0].count("\n") + 1
        problem = f"{path}:{line}: the front matter is not valid YAML; quote values that hold ': '"
        return Document(_parse_loosely(source), body, (*problems, problem))
    return Document(header, body, problems)


def _decode(path: str) -> tuple[str, tuple[str, ...]]:
    try:
        with open(path, "rb") as file:
            data = file.read(MIB + 1)
    except OSError as error:
        raise PlaitError(f"cannot read {path}: {error.strerror}") from None
    if len(data) > MIB:
        raise PlaitError(f"{path} is larger than the limit of 1 MiB")
    problems: tuple[str, ...] = ()
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError:
        text, problems = data.decode("cp1252", "replace"), (f"{path}: not UTF-8; save it as UTF-8",)
    if "\0" in text:
        raise PlaitError(f"{path} is not a text file")
    return text.replace("\r\n", "\n").replace("\r", "\n"), problems


def _parse(source: str) -> tuple[dict[str, Any] | None, int]:
    """The mapping, or None and the line of the fault."""
    import yaml

    if sum(map(source.count, ("[", "{", "- ", "? "))) > _MOST_OPENINGS:
        return None, 0
    try:
        header = yaml.load(source, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    except yaml.MarkedYAMLError as error:
        return None, error.problem_mark.line if error.problem_mark else 0
    except (yaml.YAMLError, RecursionError, ValueError):
        return None, 0
    return header if isinstance(header, dict) else None if header else {}, 0


def _parse_loosely(source: str) -> dict[str, Any]:
    """Each `key:` at the margin takes everything up to the next one."""
    _, *parts = re.split(r"^([\w-]+):(?=\s)", source, flags=re.M)
    header = {}
    for key, text in zip(parts[::2], parts[1::2], strict=True):
        alone, _ = _parse(f"{key}:{text}")
        plain = re.sub(r"^[|>][+-]?\s", "", text.strip()).strip()
        is_quoted = len(plain) > 1 and plain[0] == plain[-1] and plain[0] in "\"'"
        header[key] = (alone or {}).get(key, plain[1:-1] if is_quoted else plain)
    return header
