"""Telling a Markdown file's prose from its code and quotations, and finding what it refers to.

Blanking keeps every offset, so a match in a blanked text is at the same place in the file. It is
done with patterns, since a full parse of each skill would take most of a lint's time.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

_FENCE = r"^[ \t>]*(?:[-*+] +|\d+[.)] +)?(?P<fence>`{3,}(?=[^`\n]*$)|~{3,})"
_OPENING = re.compile(rf"{_FENCE}|^[ \t]*<!--|(?<=\n\n)(?: {{4}}|\t)", re.M)
_BLANK_LINES = re.compile(r"(?:[ \t]*\n)+")
_INDENTED = re.compile(r"(?:(?: {4}|\t).*(?:\n+|\Z))+")
_SPAN = re.compile(
    r"(?<!`)(`{1,3})(?!`)(?:[^\n]|\n(?![ \t]*\n)){1,1000}?(?<!`)\1(?!`)|<!--.{0,999}?-->"
)
_QUOTATION = re.compile(
    r"^[ \t]*>.*|\"[^\"\n]{1,400}\"|“[^”\n]{1,400}”|(?<!\w)['‘][^'’\n]{1,200}['’](?!\w)"
    r"|<(example|bad|good)[\w-]*>(?s:.{0,4000}?)</\1[\w-]*>",
    re.M,
)
_LINK = re.compile(
    r"\[[^\[\]\n]{0,300}\]\([ \t]*(?:<([^>\n]+)>|((?:[^\s()]|\([^\s()]*\))+))"
    r"(?:[ \t]+\"[^\"\n]*\")?\)"
    r"|^ {0,3}\[(?!\^)[^\]\n]+\]:[ \t]+(\S*[./]\w\S*)[ \t]*$",
    re.M,
)
_IMPORT = re.compile(r"(?:^|(?<=\s))@((?:[^\s\\]|\\ )+)")
_MARKER = re.compile(r"[ \t]*(?:[-*+](?: \[[ xX]\])?|\d+[.)])[ \t]+")
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)\s+(?=[^a-z\s])|(?<=[。！？])")


class Reference(NamedTuple):
    line: int
    target: str


class Statement(NamedTuple):
    line: int
    text: str


def blank(text: str) -> str:
    return "\n".join(" " * len(line) for line in text.split("\n"))


def blank_blocks(text: str) -> str:
    pieces, done = list[str](), 0
    for start, end, _ in blocks(text):
        pieces += (text[done:start], blank(text[start:end]))
        done = end
    return "".join((*pieces, text[done:]))


def blank_spans(text: str) -> str:
    return _SPAN.sub(lambda span: blank(span[0]), text)


def blank_quotations(text: str) -> str:
    return _QUOTATION.sub(lambda quotation: blank(quotation[0]), text)


def without_comments(text: str) -> str:
    pieces, done = list[str](), 0
    for start, end, kind in blocks(text) if "<!--" in text else ():
        if kind == "comment" and text.endswith("-->", 0, end):
            pieces.append(text[done:start])
            done = gap.end() if (gap := _BLANK_LINES.match(text, end)) else end
    return "".join((*pieces, text[done:]))


@lru_cache(maxsize=4)  # Several rules ask about one file in turn.
def blocks(text: str) -> tuple[tuple[int, int, str], ...]:
    """The start and end of each block of `code`, and of each `comment` that begins a line."""
    return tuple(_blocks(text))


def _blocks(text: str) -> Iterator[tuple[int, int, str]]:
    end = 0
    while opening := _OPENING.search(text, end):
        start = opening.start()
        if fence := opening["fence"]:
            closer = re.compile(rf"\n[ \t>]*{fence}{fence[0]}*[ \t]*$", re.M)
            end = closing.end() if (closing := closer.search(text, opening.end())) else len(text)
            yield start, end, "code"
        elif opening[0].endswith("<!--"):
            end = found + 3 if (found := text.find("-->", start)) >= 0 else len(text)
            yield start, end, "comment"
        elif (run := _INDENTED.match(text, start)) and not _continues_a_list(text, start):
            yield start, (end := run.end()), "code"
        else:
            end = opening.end()


def _continues_a_list(text: str, offset: int) -> bool:
    previous = text[max(0, offset - 2000) : offset].rstrip().rpartition("\n")[2]
    return previous[:1].isspace() or bool(_MARKER.match(previous))


def links(uncoded: str) -> Iterator[tuple[int, str]]:
    """The offset and the target of each."""
    for link in _LINK.finditer(uncoded):
        yield link.start(), link[1] or link[2] or link[3]


@lru_cache(maxsize=64)
def imports(text: str) -> tuple[Reference, ...]:
    """Each `@path` that Claude Code would try. Cost depends on it, so this is a full parse."""
    return tuple(_imports(text)) if re.search(r"(?<![^\W_])@\S", text) else ()


def _imports(text: str) -> Iterator[Reference]:
    from markdown_it import MarkdownIt

    lines, links = text.split("\n"), dict[str, Any]()
    parser = MarkdownIt("commonmark").enable("strikethrough")
    # Most of the time goes on the text in blocks, so only a block with an @ is parsed that far.
    for block in MarkdownIt("commonmark").enable("table").disable("inline").parse(text, links):
        first, last = block.map or (0, len(lines))
        is_wanted = block.type == "inline" and "@" in block.content
        for piece in (
            parser.parseInline(block.content, links)[0].children or () if is_wanted else ()
        ):
            for found in _IMPORT.finditer(piece.content) if piece.type == "text" else ():
                target = found[1].partition("#")[0].replace("\\ ", " ")
                if re.match(r"[A-Za-z0-9._-]|~/|/.", target):
                    first = next((n for n in range(first, last) if found[0] in lines[n]), first)
                    yield Reference(first + 1, target)


def statements(unfenced: str) -> Iterator[Statement]:
    """Each sentence, list item and table row, however it is wrapped. Headings are none."""
    start, held = 0, list[str]()
    for number, line in enumerate([*unfenced.split("\n"), ""], 1):
        marker, bare = _MARKER.match(line), line.strip().lstrip("> ")
        if held and (marker or not bare or bare[0] in "#|" or held[0][:1] == "|"):
            yield from _sentences(start, "\n".join(held))
            held = []
        if bare and bare[0] != "#":
            start = start if held else number
            held.append(line[marker.end() :].strip() if marker else bare)


def _sentences(line: int, paragraph: str) -> Iterator[Statement]:
    start = 0
    for end in [*(gap.end() for gap in _SENTENCE_END.finditer(paragraph)), len(paragraph)]:
        if sentence := " ".join(paragraph[start:end].split()):
            yield Statement(line, sentence)
        line, start = line + paragraph.count("\n", start, end), end
