"""Turning rules off: for a line or a file by a comment, and everywhere by a setting or a flag."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Self

from plait.config import config_path, read_table
from plait.context import markdown
from plait.context.findings import RETIRED_RULES, RULES, Finding, finding
from plait.context.page import Page
from plait.errors import PlaitError
from plait.text import did_you_mean

_COMMENT = re.compile(r"(?:<!--|#)[ \t]*plait-ignore(-file)?\b:?(.*?)(?: -- .*?)?(?:-->|$)", re.M)
_NAMES = (*RULES, *RETIRED_RULES)


class Choices(NamedTuple):
    ignore: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()

    @classmethod
    def with_settings(cls, ignore: Sequence[str] = (), exclude: Sequence[str] = ()) -> Self:
        settings = read_table("context")
        for key, value in settings.items():
            if key not in cls._fields:
                hint = did_you_mean(key, cls._fields, "it has ignore and exclude")
                raise PlaitError(f"{config_path()}: [context] has no setting '{key}'; {hint}")
            if not (isinstance(value, list) and all(isinstance(item, str) for item in value)):
                raise PlaitError(f"{config_path()}: '{key}' in [context] must be a list of strings")
        for where, names in ((config_path(), settings.get("ignore", ())), ("--ignore", ignore)):
            if unknown := next((name for name in names if name not in _NAMES), None):
                raise PlaitError(f"{where}: there is no rule '{unknown}'; {_advice(unknown)}")
        return cls((*settings.get("ignore", ()), *ignore), (*settings.get("exclude", ()), *exclude))


class _Comment(NamedTuple):
    line: int
    covered: range
    rules: list[str]


def _advice(name: str) -> str:
    return did_you_mean(name, RULES, "`plait context lint --rules` lists them")


def _comments(page: Page) -> Iterator[_Comment]:
    if "plait-ignore" not in page.text:
        return
    start = page.header.body_start
    code = [(a + start, b + start) for a, b, kind in markdown.blocks(page.body) if kind == "code"]
    for found in _COMMENT.finditer(page.text):
        at, line = found.start(), page.line_at(found.start())
        before = page.text[page.text.rfind("\n", 0, at) + 1 : at]
        is_quoted = before.count("`") % 2 or any(a <= at < b for a, b in code)
        if is_quoted or (found[0].startswith("#") and at >= start):
            continue
        last = line
        if not before.strip():
            last = next(
                (n for n, text in enumerate(page.lines[line:], line + 1) if text.strip()), 0
            )
        covered = range(len(page.lines) + 1) if found[1] else range(line, last + 1)
        yield _Comment(line, covered, re.findall(r"[^\s,]+", found[2]))


def check_comments(page: Page) -> Iterator[Finding]:
    for comment in _comments(page):
        for name in (name for name in comment.rules if name not in _NAMES):
            message = f"there is no rule '{name}'"
            yield finding(page.path, comment.line, "bad-suppression", message, _advice(name))


def unsuppressed(findings: Iterable[Finding], pages: list[Page], choices: Choices) -> list[Finding]:
    """Sorted by place, and each only once."""
    comments = {page.path: list(_comments(page)) for page in pages}

    def is_off(one: Finding) -> bool:
        return one.rule in choices.ignore or any(
            one.line in comment.covered and (not comment.rules or one.rule in comment.rules)
            for comment in comments.get(one.path, ())
        )

    return sorted({one for one in findings if not is_off(one)}, key=lambda one: one[:6])
