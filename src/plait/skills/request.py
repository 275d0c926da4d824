"""A request, read for its terms, its clauses and the names that it may call."""

import re
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from plait.skills import tuning
from plait.skills.terms import is_everyday, is_fragment, pairs_of, terms_of, words_of

_PUNCTUATION = "\"'`“”‘’()[]<>*,.;:!?"
_INVOKING = frozenset({"use", "using", "run", "invoke", "apply", "load", "try"})
_NEGATING = frozenset({"not", "don't", "don’t", "dont", "never", "without", "no"})
_BEFORE_A_PATH = frozenset(
    {"at", "from", "in", "inside", "into", "of", "on", "to", "under"}
    | {"cd", "delete", "get", "patch", "post", "put"}
)
_AFTER_A_PATH = frozenset({"dir", "directory", "endpoint", "folder", "page", "path", "route"})
_SENTENCE_BREAK = r"[\n。]|[.!?]\s"
_CLAUSE_BREAK = r"(?i)[;；]|,\s|\s(?:and|then|also|plus|afterwards|after that)\b"
_STATEMENT = (
    r"(?i)\s*(?:i|we|our|my|they|their|it|its|the|this|these|there)\b"
    r"(?!(?:['’]d| would)? (?:need|want|like)\b)"
)


class Mention(NamedTuple):
    """A word written the way names are. If `is_call`, it can hardly be anything else."""

    word: str
    position: int
    is_call: bool


def call_term(name: str) -> str:
    """The term under which a name is found as it is spelt. Empty if it is not one word."""
    word = name.lstrip("/$").casefold()
    return f"/{word}" if word and " " not in word and word.isprintable() else ""


class Request:
    def __init__(self, text: str) -> None:
        self.text = text[: tuning.REQUEST_CHARACTERS]
        terms = terms_of(self.text)
        self.positions: dict[str, int] = {}
        for position, term in enumerate(terms):
            self.positions.setdefault(term, position)
        stress = {
            term: _prominence(term, self.positions[term]) * count**tuning.REPEAT
            for term, count in Counter(terms).items()
        }
        self.weights: dict[str, float] = {
            term: weight * (tuning.EVERYDAY if is_everyday(term) else 1)
            for term, weight in stress.items()
        }
        # An everyday word is not discounted in a pair, such as 'type check'.
        self.pairs: dict[str, float] = {
            pair: tuning.PAIR * min(stress[a], stress[b])
            for a, b in pairwise(terms)
            for pair in pairs_of((a, b))
        }
        self.mentions = _mentions(self.text)

    def clauses(self) -> list["Request"]:
        """Its instructions, if it has a few. Statements only set the scene, and are left out."""
        parts: list[str] = []
        for sentence in re.split(_SENTENCE_BREAK, self.text):
            if not re.match(_STATEMENT, sentence):
                parts += filter(terms_of, re.split(_CLAUSE_BREAK, sentence))
        return [Request(part) for part in parts] if 1 < len(parts) <= tuning.MOST_CLAUSES else []

    def spellings(self) -> dict[str, str]:
        """A word of the request for each term, to explain an answer with."""
        return {term: word for word in reversed(words_of(self.text)) for term in terms_of(word)}


def _prominence(term: str, position: int) -> float:
    if is_fragment(term):
        return tuning.FRAGMENT * float((1 + position / 2 / tuning.OPENING_TERMS) ** -0.5)
    return float((1 + position / tuning.OPENING_TERMS) ** -0.5)


def _is_code(word: str, before: list[str], after: list[str]) -> bool:
    """A shell variable or a path, which can look just like `$name` or `/name`."""
    if word.startswith("$"):
        return word.isupper()
    is_placed = not (_BEFORE_A_PATH.isdisjoint(before) and _AFTER_A_PATH.isdisjoint(after))
    return word.startswith("/") and is_placed and bool(before) and after != ["skill"]


def _mentions(text: str) -> dict[str, Mention]:
    written = text.split()
    words = [word.strip(_PUNCTUATION).casefold() for word in written]
    mentions: dict[str, Mention] = {}
    for at, word in enumerate(words):
        before, after = words[max(0, at - 3) : at], words[at + 1 : at + 2]
        if _is_code(written[at].strip(_PUNCTUATION), before[-1:], after):
            continue
        is_call = (
            word.startswith(("/", "$"))
            or len(words) == 1
            or (after == ["skill"] and before[-1:] not in (["a"], ["an"], ["new"]))
            or (before[-1:] == ["skill"] and not _INVOKING.isdisjoint(before))
        )
        is_name = "-" in word or ":" in word or "`" in written[at] or _INVOKING & {*before[-1:]}
        is_wanted = (is_call or is_name) and _NEGATING.isdisjoint(before)
        if is_wanted and (term := call_term(word)) and (is_call or term not in mentions):
            mentions[term] = Mention(written[at].strip(_PUNCTUATION), at, is_call)
    return mentions
