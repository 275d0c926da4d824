"""Labelled requests, and how well a router's answers agree with them."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from plait.errors import PlaitError
from plait.skills.answer import DECISIONS, Answer
from plait.text import MIB, invalid_json, read_text

FIGURES = {
    "hit@1": "of requests that want a skill have it first in the ranking",
    "right": "of them are matched to it",
    "wrong": "of them are matched to another",
    "fires": "of requests that want no skill get an answer other than no_match",
}
_STATUSES = {word: status for status in DECISIONS for word in (status, DECISIONS[status])}


class Case(NamedTuple):
    request: str
    status: str
    skills: list[str]
    """The whole plan."""
    alternatives: list[str]
    """Any one of these is right too."""
    is_ordered: bool

    def accepts(self, name: str | None) -> bool:
        return name in self.skills or name in self.alternatives

    def is_met_by(self, answer: Answer) -> bool:
        if answer.status != self.status:
            return False
        if self.status == "ambiguous":
            return not self.skills or any(self.accepts(c.skill) for c in answer.candidates)
        if answer.skills and set(answer.skills) <= set(self.alternatives):
            return True
        arrange = list if self.is_ordered else sorted
        return self.status == "no_match" or arrange(answer.skills) == arrange(self.skills)


def figures_of(results: list[tuple[Case, Answer]]) -> dict[str, float | None]:
    """Percentages; None where no case counts towards one."""
    wanted = [(case, answer) for case, answer in results if case.status == "matched"]
    outcomes = {
        "hit@1": [any(c.accepts(top.skill) for top in a.ranking[:1]) for c, a in wanted],
        "right": [c.accepts(a.skill) for c, a in wanted],
        "wrong": [bool(a.skill) and not c.accepts(a.skill) for c, a in wanted],
        "fires": [a.status != "no_match" for c, a in results if c.status == "no_match"],
    }
    return {
        name: round(100 * sum(hits) / len(hits), 1) if hits else None
        for name, hits in outcomes.items()
    }


def read_cases(path: str) -> list[Case]:
    cases = [_case(place, row) for place, row in _rows(path)]
    if not cases:
        raise PlaitError(f"{path} holds no case")
    return cases


def _rows(path: str) -> Iterator[tuple[str, Any]]:
    text, end, decoder = read_text(path, 64 * MIB).rstrip(), 0, json.JSONDecoder()
    count = 0
    while end < len(text):
        while text[end].isspace():
            end += 1
        try:
            value, end = decoder.raw_decode(text, end)
        except json.JSONDecodeError as error:
            raise PlaitError(invalid_json(path, error)) from None
        except RecursionError:
            raise PlaitError(f"{path}: the JSON is nested too deeply") from None
        rows = value.get("cases", value) if isinstance(value, dict) else value
        for row in rows if isinstance(rows, list) else [rows]:
            count += 1
            yield f"{path}: case {count}", row


def _case(place: str, row: Any) -> Case:
    row = row if isinstance(row, dict) else {}
    request = next((row[key] for key in ("request", "prompt", "query") if key in row), None)
    if not isinstance(request, str):
        raise PlaitError(f"{place} needs a 'request' that is a string")
    if row.keys().isdisjoint(("skills", "gold", "expected")):
        raise PlaitError(f"{place} needs 'skills': a list of names, empty if none should match")
    skills, any_of, alternatives = (
        _names(place, row, k) for k in ("skills", "gold", "alternatives")
    )
    expected = row.get("expected", "route" if skills or any_of else "no_route")
    if not isinstance(expected, str) or expected not in _STATUSES:
        raise PlaitError(f"{place}: 'expected' must be route, ambiguous or no_route")
    if _STATUSES[expected] == "matched" and not (skills or any_of):
        raise PlaitError(f"{place} expects a route, so its 'skills' must name one")
    is_ordered = row.get("ordered") is True
    return Case(request, _STATUSES[expected], skills or any_of, any_of + alternatives, is_ordered)


def _names(place: str, row: dict[str, Any], key: str) -> list[str]:
    names = row.get(key) or []
    if not isinstance(names, list) or not all(isinstance(n, str) and n.strip() for n in names):
        raise PlaitError(f"{place}: '{key}' must be a list of skill names")
    return [name.strip() for name in names]
