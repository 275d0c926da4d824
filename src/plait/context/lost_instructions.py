"""Which instructions were removed, rather than moved, rewrapped or lightly reworded."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from plait.context import markdown
from plait.context.page import Page
from plait.skills.terms import terms_of

_NEGATION = re.compile(r"\b(?:no|not|never|avoid|without|cannot)\b|n['’]t\b", re.I)
_EXACT = re.compile(r"`([^`]+)`|(\d+(?:\.\d+)*)")
_EMPHASIS = frozenset(terms_of("always never must please should avoid don important make sure"))
_KEPT_SHARE = 0.75


class Lost(NamedTuple):
    path: str
    line: int
    text: str


class _Meaning(NamedTuple):
    terms: frozenset[str]
    exact: frozenset[str]
    """Commands and numbers, in which no change is slight."""
    is_negative: bool


def _meaning(text: str) -> _Meaning:
    exact = frozenset(code or number for code, number in _EXACT.findall(text))
    return _Meaning(frozenset(terms_of(text)) - _EMPHASIS, exact, bool(_NEGATION.search(text)))


def _statements(page: Page) -> Iterator[markdown.Statement]:
    """Its sentences, and each line of its code: a command is an instruction too."""
    yield from markdown.statements(page.unfenced)
    for start, end, kind in markdown.blocks(page.body):
        first = page.line_at(page.header.body_start + start)
        for number, line in enumerate(page.body[start:end].split("\n") if kind == "code" else ()):
            if not line.lstrip().startswith(("```", "~~~")) and line.strip():
                yield markdown.Statement(first + number, f"`{' '.join(line.split())}`")


def lost_between(before: Iterable[Page], after: Iterable[Page]) -> Iterator[Lost]:
    texts = list(dict.fromkeys(s.text for page in after for s in _statements(page)))
    kept = set(texts)
    gone = [
        Lost(page.path, *statement)
        for page in before
        for statement in sorted(_statements(page))
        if statement.text not in kept
    ]
    meanings = list(map(_meaning, texts if gone else ()))
    holders = defaultdict(list)
    for number, meaning in enumerate(meanings):
        for term in meaning.terms:
            holders[term].append(number)
    for lost in gone:
        old = _meaning(lost.text)
        shared = Counter(number for term in old.terms for number in holders[term])
        if old.terms and not any(
            count >= _KEPT_SHARE * len(old.terms)
            and meanings[number].is_negative == old.is_negative
            and all(_holds(texts[number], part) for part in old.exact)
            for number, count in shared.items()
        ):
            yield lost


def _holds(text: str, part: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(part)}(?!\w)", text))
