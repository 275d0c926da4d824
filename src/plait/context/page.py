"""One context file: its text, its front matter, and the part of it that a model is sent."""

import os
import re
from bisect import bisect_right
from functools import cached_property
from itertools import accumulate

from plait.context import markdown
from plait.context.facts import MOST_FILE_BYTES
from plait.errors import PlaitError
from plait.front_matter import Header, read_header
from plait.text import decode, with_line_feeds


class TooLarge(PlaitError):
    pass


class Page:
    """`kind` is skill, command, agent, instructions, rule, import, memory or stray."""

    def __init__(self, path: str, kind: str) -> None:
        """Raises `PlaitError` for a file that cannot be read."""
        self.path, self.kind = path, kind
        self.data = _read(path)
        self.decoded = decode(self.data)
        if "\0" in self.decoded.text:
            raise PlaitError(f"{path} is not a text file")
        self.text = with_line_feeds(self.decoded.text)

    @property
    def folder(self) -> str:
        return os.path.dirname(self.path)

    @property
    def is_markdown(self) -> bool:
        return self.path.lower().endswith(".md")

    @cached_property
    def real_path(self) -> str:
        return os.path.realpath(self.path)

    @cached_property
    def header(self) -> Header:
        return read_header(self.text)

    @cached_property
    def body(self) -> str:
        return self.text[self.header.body_start :]

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def sent(self) -> str:
        """Instruction files lose their comments on the way; skills and agents keep them."""
        keeps_comments = self.kind in ("skill", "command", "agent")
        return trimmed(self.body if keeps_comments else markdown.without_comments(self.body))

    @cached_property
    def unfenced(self) -> str:
        """As long as `text`, with the front matter, code blocks and comments blanked."""
        head = markdown.blank(self.text[: self.header.body_start])
        return head + markdown.blank_blocks(self.body)

    @cached_property
    def uncoded(self) -> str:
        """The same, with inline code blanked too."""
        return markdown.blank_spans(self.unfenced)

    @cached_property
    def prose(self) -> str:
        """The same, with quotations blanked too: what the author says in their own voice."""
        return markdown.blank_quotations(self.uncoded)

    @cached_property
    def imports(self) -> list[markdown.Reference]:
        before = self.text.count("\n", 0, self.header.body_start)
        return [ref._replace(line=ref.line + before) for ref in markdown.imports(self.body)]

    def line_at(self, offset: int) -> int:
        return bisect_right(self._line_ends, offset) + 1

    def find_in_body(self, pattern: re.Pattern[str]) -> list[re.Match[str]]:
        return list(pattern.finditer(self.text, self.header.body_start))

    @cached_property
    def _line_ends(self) -> list[int]:
        return list(accumulate(len(line) + 1 for line in self.lines))


def trimmed(text: str) -> str:
    return text.strip() + "\n" * text.endswith("\n") if text.strip() else ""


def try_page(path: str, kind: str) -> Page | None:
    try:
        return Page(path, kind)
    except PlaitError:
        return None


def is_inside(path: str, folder: str) -> bool:
    return f"{path}/".startswith(folder.rstrip("/") + "/")


def shown(path: str, cwd: str = "") -> str:
    """As short as it can be while an editor can still open it."""
    cwd = cwd or os.getcwd()
    return os.path.relpath(path, cwd) if is_inside(path, cwd) else path


def _read(path: str) -> bytes:
    if not os.path.isfile(path):  # A pipe would never end.
        reason = "the link leads nowhere" if os.path.islink(path) else "it is not a file"
        raise PlaitError(f"cannot read {path}: {reason}")
    try:
        if os.path.getsize(path) > MOST_FILE_BYTES:
            raise TooLarge(f"{path} is over 4 MiB, so it is never loaded")
        with open(path, "rb") as file:
            return file.read()
    except OSError as error:
        raise PlaitError(f"cannot read {path}: {error.strerror}") from None
