"""Tells a test that was moved, renamed, split or merged from one that has gone."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import cached_property

from plait.proof.change import Change
from plait.proof.inventory import Test

_LITERAL = re.compile(r"""(?<![\w.])\d[\w.]*|"((?:[^"\\\n]|\\.)+)"|'((?:[^'\\\n]|\\.)+)'""")
_WORD = re.compile(r"\w+")
_DEFINED = re.compile(r"\b(?:def|fn|func|function) (\w+)")
_COMMENT = re.compile(r"""(?ms)^\s*(?:#(?!\[)|//)[^\n]*|^\s*/\*.*?\*/|^\s*r?("{3}|'{3}).*?\1""")
# How much of a test's own values other tests must have taken over.
_ENOUGH = 2 / 3


def gone(before: Iterable[Test], after: Iterable[Test], change: Change) -> list[Test]:
    """The tests that ran before, and whose place no test that runs now has taken."""
    old, new = _ran(before), _ran(after)
    missing, fresh = _unpaired(old, new, lambda test: test.id)
    if not missing:
        return []
    replacements = _Replacements(change, new, fresh)
    missing, fresh = _unpaired(missing, fresh, lambda test: test.name)
    missing, fresh = _unpaired(missing, fresh, lambda test: test.function)
    # A name that is made up as the tests run is not in the text, so only the count can tell.
    unwritten = [test for test in missing if not replacements.old_text(test)]
    fresh = [test for test in fresh if test.name != test.file]  # It may have exited as it loaded.
    left, _ = _unpaired(unwritten, fresh, lambda test: test.file or test.group)
    return left + [
        t for t in missing if replacements.old_text(t) and not replacements.have_taken_over(t)
    ]


def _ran(tests: Iterable[Test]) -> list[Test]:
    return [test for test in tests if test.name and test.outcome != "skipped"]


def _unpaired(
    old: list[Test], new: list[Test], key: Callable[[Test], Hashable]
) -> tuple[list[Test], list[Test]]:
    waiting: dict[Hashable, list[Test]] = defaultdict(list)
    for test in new:
        waiting[key(test)].append(test)
    left = [test for test in old if not (waiting[key(test)] and waiting[key(test)].pop())]
    return left, [test for tests in waiting.values() for test in tests]


def text_of(test: Test, texts: Mapping[str, str]) -> str:
    """Its decorators and its body, without its name. Empty if none of these files holds it."""
    if test.name == test.file:  # A script that the runner counts as one test.
        return texts.get(test.file, "")
    return _definition(test.function, (t for path, t in texts.items() if path.endswith(test.file)))


def _definition(function: str, texts: Iterable[str]) -> str:
    name = re.escape(function)
    start = re.compile(
        rf"(?m)^([ \t]*)(?:.*\b(?:def|fn|func|function|void|fun) {name}\b"
        rf"""|.*\(\s*["'`]{name}["'`]\s*,)"""
    )
    for text in (text for text in texts if function in text):
        if found := start.search(text):
            body = re.compile(rf"(?:.*)(?:\n(?:{found[1]}[ \t)].*|[ \t\r]*$))*", re.MULTILINE)
            above = re.split(r"\n\s*\n", text[: found.start()])[-1]
            decorators = above[above.find("@") :] if above.lstrip().startswith("@") else ""
            rest = body.match(text, found.end())
            return decorators + (rest[0] if rest else "") or " "
    return ""


def _values(text: str) -> set[str]:
    return {found[1] or found[2] or found[0] for found in _LITERAL.finditer(text)}


def code_lines(text: str) -> list[str]:
    """Without blank lines, docstrings, and comments that have lines of their own."""
    return list(filter(None, map(str.rstrip, _COMMENT.sub("", text).splitlines())))


def _lines(texts: Mapping[str, str]) -> Counter[str]:
    return Counter(line.strip() for text in texts.values() for line in code_lines(text))


def only_adds_tests(before: Iterable[Test], after: Iterable[Test], change: Change) -> bool:
    """Whether every changed file holds new tests, and the old ones are all as they were."""
    known = {test.id for test in before}
    fresh = [test for test in after if test.id not in known]
    return (
        not _lines(change.old_texts) - _lines(change.new_texts)
        and all(text_of(t, change.new_texts) and not text_of(t, change.old_texts) for t in fresh)
        and all(any(t.file and path.endswith(t.file) for t in fresh) for path in change.tests)
    )


class _Replacements:
    """The tests that run now and are new or rewritten."""

    def __init__(self, change: Change, running: list[Test], fresh: list[Test]) -> None:
        self._change, self._running, self._fresh = change, running, fresh
        self._kept_functions = {(t.file, t.function) for t in set(running) - set(fresh)}

    def old_text(self, test: Test) -> str:
        return text_of(test, self._change.old_texts)

    @cached_property
    def _text(self) -> str:
        """Their own, and the lines that are new, where a table or a helper may now stand."""
        change, fresh = self._change, {(test.file, test.function) for test in self._fresh}
        bodies = [
            text
            for key, test in {(t.file, t.function): t for t in self._running}.items()
            if (text := text_of(test, change.new_texts))
            and (key in fresh or text != self.old_text(test))
        ]
        if not (bodies or fresh):
            return ""
        defined = {name for text in change.new_texts.values() for name in _DEFINED.findall(text)}
        for body in bodies:  # It grows, with the helpers and fixtures that they use.
            used = defined.intersection(_WORD.findall(_COMMENT.sub("", body)))
            defined -= used
            bodies += (_definition(name, change.new_texts.values()) for name in sorted(used))
        added = _lines(change.new_texts) - _lines(change.old_texts)
        return "\n".join([*(_COMMENT.sub("", body) for body in bodies), *added])

    def have_taken_over(self, test: Test) -> bool:
        text = _COMMENT.sub("", self.old_text(test))
        if test.name != test.function and (test.file, test.function) in self._kept_functions:
            # Its other cases still run, so their values say nothing for this one.
            names = " ".join(fresh.name for fresh in self._fresh)
            case = set(_WORD.findall(test.name.removeprefix(test.function)))
            return bool(self._fresh) and case <= set(_WORD.findall(names + self._text))
        if values := _values(text):
            return len(values & _values(self._text)) >= _ENOUGH * len(values)
        words = set(_WORD.findall(text))
        return bool(self._text) and len(words & set(_WORD.findall(self._text))) >= _ENOUGH * len(
            words
        )
