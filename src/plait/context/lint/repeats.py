"""The rule about text that one session is sent twice."""

import re
from collections.abc import Iterator

from plait.context import markdown
from plait.context.findings import Finding, finding
from plait.context.page import Page, shown
from plait.text import one_line

_FEWEST_WORDS = 6


def check_repeats(together: list[Page], linted: dict[str, Page]) -> Iterator[Finding]:
    """One finding for each pair of files. `linted` is keyed by real path."""
    firsts: dict[str, tuple[Page, int]] = {}
    # Two rules with `paths` need never meet, so each is only compared with what always loads.
    for page in sorted(together, key=lambda page: page.header.is_scoped()):
        if page.kind == "memory" or not page.is_markdown:
            continue
        repeats: dict[Page, list[tuple[markdown.Statement, int]]] = {}
        for statement in markdown.statements(page.unfenced):
            words = re.findall(r"\w+", statement.text.lower())
            if len(words) < _FEWEST_WORDS or statement.text[0] == "|" or statement.text[-1] == ":":
                continue
            first, line = firsts.get(key := " ".join(words), (page, 0))
            if first is not page:
                repeats.setdefault(first, []).append((statement, line))
            elif not page.header.is_scoped():
                firsts.setdefault(key, (page, statement.line))
        for first, ((statement, line), *more) in repeats.items():
            if own := linted.get(page.real_path):
                others = f" and {len(more)} more are" if more else " is"
                where = f"{shown(first.path)}:{line}"
                message = f"'{one_line(statement.text, 50)}'{others} also in {where}"
                remedy = "both files load together, so keep one copy"
                yield finding(own.path, statement.line, "repeated-text", message, remedy)
