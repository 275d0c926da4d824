"""The `{{ kind.name }}` tokens of a template. They expand in one pass."""

import re
from collections.abc import Callable, Container, Iterator
from typing import Literal, NamedTuple

from plait.errors import PlaitError

NODE_KINDS = ("artifacts", "feedback", "outputs")
ITEM_KINDS = ("item", "index")
ESCAPE = '{{ "{{" }}'

TOKEN = re.compile(
    r"""\{\{\s*(?:
        (?:"\{\{"|'\{\{')
      | (?P<kind>inputs|artifacts|feedback|outputs|lanes)\.(?P<name>[A-Za-z0-9._/-]+)
      | (?P<each>item|index)(?:\.(?P<field>[A-Za-z0-9._-]+))?
    )\s*(?P<inline>\|\s*inline\s*)?\}\}""",
    re.ASCII | re.VERBOSE,
)


class Unresolved(PlaitError):
    """A template cannot be filled in."""


class Token(NamedTuple):
    written: str
    kind: str  # Empty for the escape.
    name: str
    inline: bool

    def renamed(self, name: str) -> str:
        if name == self.name:
            return self.written
        return f"{{{{ {self.kind}.{name}{' | inline' * self.inline} }}}}"

    @property
    def is_data(self) -> bool:
        """Whether its value may be a model's own words."""
        if self.kind == "artifacts":
            return self.inline
        return self.kind in ("feedback", "outputs", "item")


class Piece(NamedTuple):
    """Part of a filled template: the author's own text, a path that Plait made, or data."""

    text: str
    origin: Literal["author", "path", "data"] = "author"


def _token(match: re.Match[str]) -> Token:
    kind, name = match["kind"] or match["each"], match["name"] or match["field"]
    return Token(match[0], kind or "", name or "", bool(match["inline"]))


def tokens(template: str) -> Iterator[Token]:
    return map(_token, TOKEN.finditer(template))


def sole_token(template: str) -> Token | None:
    match = TOKEN.fullmatch(template.strip())
    return _token(match) if match else None


def rewrite(template: str, change: Callable[[Token], str]) -> str:
    return TOKEN.sub(lambda match: change(_token(match)), template)


def fill(template: str, value_of: Callable[[Token], Piece]) -> list[Piece]:
    pieces, start = [], 0
    for match in TOKEN.finditer(template):
        token = _token(match)
        pieces.append(Piece(template[start : match.start()]))
        pieces.append(value_of(token) if token.kind else Piece("{{"))
        start = match.end()
    return [*pieces, Piece(template[start:])]


def split_reference(token: Token, ids: Container[str]) -> tuple[str, list[str]] | None:
    """The node that a token names, and the path into its output. Ids can hold dots too."""
    if token.kind != "outputs":
        return (token.name, []) if token.name in ids else None
    parts = token.name.split(".")
    for length in range(len(parts), 0, -1):
        if (node_id := ".".join(parts[:length])) in ids:
            return node_id, parts[length:]
    return None
