"""A request, read for its terms, its clauses and the names that it may call."""

import re
from collections.abc import Iterator
from itertools import pairwise

from plait.light_typing import NamedTuple
from plait.skills import tuning
from plait.skills.terms import is_everyday, pairs_of, terms_of, words_of

_FENCED_CODE = r"(?ms)^[ \t>]*(?:```[^`\n]*|~~~[^\n]*)$.*?(?:```|~~~|\Z)|```.*?(?:```|\Z)"
# What Claude Code and Codex leave in a prompt for an attachment.
_PLACEHOLDER = r"(?i)\[(?:\.\.\.)?(?:image|pasted|truncated)\b[^\]\n]{0,200}\]"
_PUNCTUATION = "\"'`“”‘’()[]<>*,.;:!?"
_CLAUSE_ENDS = tuple(",.;:!?)—")
_CLAUSE_OPENERS = frozenset({"and", "because", "but", "just", "please", "so", "then", "-", "—"})
_DENIALS = frozenset({"no", "not", "never", "dont", "don't", "won't", "shouldn't", "doesn't"})
_INVOKING = frozenset({"use", "using", "run", "invoke", "apply", "load", "try"})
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
    """A host's placeholders and whatever the request turns down are left out."""

    def __init__(self, text: str, *, with_code: bool = True) -> None:
        kept = text = text[: tuning.REQUEST_CHARACTERS]
        # Most requests have neither, and the prompt hook would wait for the patterns to compile.
        if not with_code and ("```" in kept or "~~~" in kept):
            kept = re.sub(_FENCED_CODE, "\n", kept)
        if "[" in kept:
            kept = re.sub(_PLACEHOLDER, " ", kept)
        self.text = "\n".join(" ".join(_not_negated(line.split())) for line in kept.splitlines())
        self._with_code = with_code
        terms = terms_of(self.text if with_code else _without_code(self.text))
        self.positions: dict[str, int] = {}
        for position, term in enumerate(terms):
            self.positions.setdefault(term, position)
        prominence = {
            term: (1 + 1 / (1 + position / tuning.OPENING_TERMS)) / 2
            for term, position in self.positions.items()
        }
        self.weights: dict[str, float] = {
            term: weight * (tuning.EVERYDAY if is_everyday(term) else 1)
            for term, weight in prominence.items()
        }
        # An everyday word is not discounted in a pair, such as 'type check'.
        self.pairs: dict[str, float] = {
            pair: tuning.PAIR * min(prominence[a], prominence[b])
            for a, b in pairwise(terms)
            for pair in pairs_of((a, b))
        }
        self.mentions = _mentions(self.text.split(), is_one_word=len(text.split()) == 1)

    def clauses(self) -> list["Request"]:
        """Its instructions, if it has a few. Statements only set the scene, and are left out."""
        parts: list[str] = []
        for sentence in re.split(_SENTENCE_BREAK, self.text):
            if not re.match(_STATEMENT, sentence):
                parts += filter(terms_of, re.split(_CLAUSE_BREAK, sentence))
        is_few = 1 < len(parts) <= tuning.MOST_CLAUSES
        return [Request(part, with_code=self._with_code) for part in parts] if is_few else []

    def spellings(self) -> dict[str, str]:
        """A word of the request for each term, to explain an answer with."""
        return {term: word for word in reversed(words_of(self.text)) for term in terms_of(word)}


def _not_negated(written: list[str]) -> Iterator[str]:
    """A negation reaches to the end of its clause."""
    words = ["", *(word.strip(_PUNCTUATION).lower().replace("’", "'") for word in written), ""]
    is_negated, opens_clause = False, True
    for at, word in enumerate(written):
        before, plain, after = words[at : at + 3]
        if plain in _CLAUSE_OPENERS or word.startswith("("):
            is_negated, opens_clause = False, True
        is_negated = is_negated or _negates(before, plain, after, opens_clause=opens_clause)
        ends_clause = word.rstrip("\"'”’*`").endswith(_CLAUSE_ENDS)
        if not is_negated:
            yield word
        elif ends_clause:
            yield word[-1]
        is_negated = is_negated and not ends_clause
        opens_clause = ends_clause or plain in _CLAUSE_OPENERS or (opens_clause and plain == "do")


def _negates(before: str, word: str, after: str, *, opens_clause: bool) -> bool:
    """As in "don't write tests". "The tests don't pass" and "I don't know SQL" name their topic."""
    if word == "without" or (word, after) in (("instead", "of"), ("rather", "than")):
        return True
    if word not in _DENIALS or after in ("forget", "sure", "only", "know", "work", "working"):
        return word == "skip" and opens_clause
    is_order = opens_clause or before in ("must", "should", "with", "let's", "you")
    return is_order or after in ("need", "want", "use", "using")


def _without_code(text: str) -> str:
    """No backticked text, identifier or file name. In lower case, camelCase stays one word."""
    words = [word for line in text.splitlines() for word in " ".join(line.split("`")[::2]).split()]
    # "Use db_backup" names a skill.
    prose = (
        word
        for before, word in pairwise(["", *words])
        if before.lower() == "use" or not _is_code(word)
    )
    return " ".join(prose).lower()


def _is_code(word: str) -> bool:
    word = word.strip(_PUNCTUATION)
    is_path = "/" in word and word.islower()  # Unlike CI/CD.
    return word.isascii() and (is_path or word[:2] == "--" or any(c in word for c in "_.=(\\"))


def _is_path_or_variable(word: str, before: list[str], after: list[str]) -> bool:
    """These can look just like `/name` and `$name`."""
    if word.startswith("$"):
        return word.isupper()
    is_placed = not (_BEFORE_A_PATH.isdisjoint(before) and _AFTER_A_PATH.isdisjoint(after))
    return word.startswith("/") and is_placed and bool(before) and after != ["skill"]


def _mentions(written: list[str], *, is_one_word: bool) -> dict[str, Mention]:
    words = [word.strip(_PUNCTUATION).casefold() for word in written]
    mentions: dict[str, Mention] = {}
    for at, word in enumerate(words):
        before, after = words[max(0, at - 3) : at], words[at + 1 : at + 2]
        if _is_path_or_variable(written[at].strip(_PUNCTUATION), before[-1:], after):
            continue
        is_call = (
            word.startswith(("/", "$"))
            or is_one_word
            or (after == ["skill"] and before[-1:] not in (["a"], ["an"], ["new"]))
            or (before[-1:] == ["skill"] and not _INVOKING.isdisjoint(before))
        )
        is_name = {*"-_:"} & {*word} or "`" in written[at] or _INVOKING & {*before[-1:]}
        is_wanted = (is_call or is_name) and _DENIALS.isdisjoint(before)
        if is_wanted and (term := call_term(word)) and (is_call or term not in mentions):
            mentions[term] = Mention(written[at].strip(_PUNCTUATION), at, is_call)
    return mentions
