"""Renders a model's Markdown as HTML, with no raw HTML, no images, and only http(s) links."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

import msgspec
from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.rules_block.table import escapedSplit
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markupsafe import Markup, escape

from plait.text import with_line_feeds

# Marks that are likelier part of a name than emphasis: `__init__.py`, `src/*/a.py`, `2*3`, `a\_b`.
_PART_OF_NAME = re.compile(r"_+|(?<=/)\*+|\*+(?=/|\.\w)|(?<=\w)\*+(?=\w)|(?<=[\w:])\\(?=[._\\])")


class _Renderer(RendererHTML):
    def image(self, tokens: Sequence[Token], idx: int, *_: Any) -> str:
        return str(escape(f"![{tokens[idx].content}]({tokens[idx].attrs['src']})"))

    def link_open(self, tokens: Sequence[Token], idx: int, *_: Any) -> str:
        link = Markup('<a href="{0}" title="{0}" target="_blank" rel="noopener noreferrer">')
        return str(link.format(tokens[idx].attrs["href"]))

    def th_open(self, tokens: Sequence[Token], idx: int, *_: Any) -> str:
        """The page's policy allows no `style`."""
        side = str(tokens[idx].attrs.get("style", "left")).removeprefix("text-align:")
        return f'<{tokens[idx].tag} class="{side}">'

    td_open = th_open


class _Markdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(("http://", "https://"))


def _part_of_name(state: StateInline, is_silent: bool) -> bool:
    if not (found := _PART_OF_NAME.match(state.src, state.pos, state.posMax)):
        return False
    state.pending += "" if is_silent else found[0]
    state.pos = found.end()
    return True


def _parser(*rules: str) -> MarkdownIt:
    parser = _Markdown("commonmark", {"html": False, "breaks": True}, renderer_cls=_Renderer)
    parser.inline.ruler.before("escape", "part_of_name", _part_of_name)
    # A line such as `[1]: https://...` would not be shown, and `&lt;` would be shown as `<`.
    return parser.enable(rules).disable(["reference", "entity"])


_markdown, _without_tables = _parser("strikethrough", "table"), _parser("strikethrough")


def _drops_cells(text: str, tokens: list[Token]) -> bool:
    """A row loses the cells that its heading lacks, as when code in it has a `|`."""
    lines, columns = with_line_feeds(text).split("\n"), 0
    for token in tokens:
        columns = 0 if token.type == "table_open" else columns + (token.type == "th_open")
        if token.type == "tr_open" and token.map and columns:
            cells = escapedSplit(lines[token.map[0]].lstrip("> \t").removeprefix("|"))
            if any(map(str.strip, cells[columns:])):
                return True
    return False


@lru_cache(maxsize=256)
def markdown(text: str) -> Markup:
    if text.lstrip()[:1] in ("{", "["):
        with suppress(ValueError, RecursionError, msgspec.DecodeError):
            return Markup("<pre>{}</pre>").format(msgspec.json.format(text))
    tokens = _markdown.parse(text)
    if _drops_cells(text, tokens):
        tokens = _without_tables.parse(text)
    return Markup(_markdown.renderer.render(tokens, _markdown.options, {}))
