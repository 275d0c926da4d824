"""A Markdown file with front matter, read as forgivingly as the hosts read it."""

from plait.errors import PlaitError
from plait.file_cache import cached
from plait.light_typing import Any, NamedTuple
from plait.text import MIB, decode, read_bytes, with_line_feeds


class Document(NamedTuple):
    header: dict[str, Any]
    """Every scalar is a string, as it was written."""
    body: str
    problems: tuple[str, ...] = ()

    def text_of(self, key: str) -> str:
        value = self.header.get(key)
        parts = value if isinstance(value, list) else [value]
        return " ".join(" ".join(part for part in parts if isinstance(part, str)).split())


def read_document(path: str) -> Document:
    return _parse(path, read_bytes(path, MIB))


def read_cached_document(path: str) -> Document:
    """For the prompt hook, which reads the same few skills again and again."""
    data = read_bytes(path, MIB)
    header, body, problems = cached(path, data, lambda: _parse(path, data))
    return Document(header, body, tuple(problems))


def _parse(path: str, data: bytes) -> Document:
    from plait.front_matter import locate, rescue

    decoded = decode(data)
    if "\0" in decoded.text:
        raise PlaitError(f"{path} is not a text file")
    problems = [] if decoded.is_unicode else [f"{path}: not UTF-8; save it as UTF-8"]
    text = with_line_feeds(decoded.text)
    header = locate(text, closers=r"---|\.\.\.")
    if header.fault:
        problems.append(f"{path}:1: the front matter has no closing ---")
    values, fault = rescue(header.source, text.count("\n", 0, header.start) + 1)
    if fault:
        is_colon = fault.reason.startswith("mapping values")
        cause = "quote values that hold ': '" if is_colon else fault.reason
        problems.append(f"{path}:{fault.line}: the front matter is not valid YAML; {cause}")
    return Document(values, text[header.body_start :], tuple(problems))
