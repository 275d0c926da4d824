"""A request, read for its terms, its clauses and the names that it may call."""

import re
from collections.abc import Iterator
from itertools import pairwise

from plait.light_typing import NamedTuple
from plait.skills import tuning
from plait.skills.terms import is_everyday, pairs_of, terms_of, words_of

_FENCED_CODE = r"(?ms)^[ \t>]*(?:```[^`\n]*|~~~[^\n]*)$.*?(?:```|~~~|\Z)|```.*?(?:```|\Z)"
_INDENTED_CODE = r"\n(?: {4}|\t)(?![ \t]*(?:[-*+]|\d+[.)]) ).*"  # But no item of a nested list.
_INLINE_CODE = r"(?i)(\buse `[\w:-]+`)|`[^`\n]*`|</?[a-z][^<>\n]*>"  # Group 1 names a skill.
# What a host puts in a prompt for an attachment, an editor's selection or a notice of its own.
_PLACEHOLDER = (
    r"(?is)\[(?:\.\.\.)?(?:image|pasted|truncated)\b[^\]\n]{0,200}\]"
    r"|<(ide_\w+|task-notification|system-reminder)>.*?(?:</\1>|\Z)"
)
_WRAPPED_LINE = r"\n(?<=[^\n]{60}\n) *(?=[a-z])"
_PUNCTUATION = "\"'`“”‘’()[]<>*,.;:!?"
_CLAUSE_ENDS = tuple(",.;:!?)—")
_CLAUSE_OPENERS = frozenset({"and", "because", "but", "just", "please", "so", "then", "-", "—"})
_FILLERS = frozenset({"", "actually", "again", "also", "do", "for", "now", "ok", "okay", "yes"})
_DENIALS = frozenset({"no", "not", "never", "dont", "don't", "shouldn't", "mustn't"})
_BEFORE_AN_ORDER = frozenset({"let's", "must", "said", "should", "to", "try", "with", "you"})
_NO_REFUSAL = frozenset({"forget", "idea", "know", "only", "seen", "sure", "work", "working"})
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
        # Most requests need none of these patterns, and the prompt hook would wait for each.
        if not with_code and ("```" in kept or "~~~" in kept):
            kept = re.sub(_FENCED_CODE, "\n", kept)
        if not with_code and ("\n    " in kept or "\n\t" in kept):
            from textwrap import dedent

            kept = re.sub(_INDENTED_CODE, "", dedent(kept).lstrip())
        kept = re.sub(_PLACEHOLDER, " ", kept) if "[" in kept or "<" in kept else kept
        kept = re.sub(_WRAPPED_LINE, " ", kept) if "\n" in kept else kept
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
    """A negation reaches to the end of its clause. "Not needed" reaches back to its start."""
    words = ["", *(word.strip(_PUNCTUATION).lower().replace("’", "'") for word in written), ""]
    clause: list[str] = []
    is_negated, opens_clause = False, True
    for at, word in enumerate(written):
        before, plain, after = words[at : at + 3]
        if plain in _CLAUSE_OPENERS or word.startswith("(") or _ends_clause(written[at - 1]):
            yield from clause
            clause, is_negated, opens_clause = [], False, True
        if _denies(plain) and after in ("needed", "necessary", "required", "wanted"):
            clause, is_negated = [], True
        is_negated = is_negated or _negates(before, plain, after, opens_clause=opens_clause)
        if not is_negated or _ends_clause(word):
            clause.append(word[-1] if is_negated else word)
        opens_clause = plain in _CLAUSE_OPENERS or (opens_clause and plain in _FILLERS)
    yield from clause


def _ends_clause(word: str) -> bool:
    return word.rstrip("\"'”’*`").endswith(_CLAUSE_ENDS)


def _denies(word: str) -> bool:
    return word in _DENIALS or word.endswith(("n't", "cannot"))


def _negates(before: str, word: str, after: str, *, opens_clause: bool) -> bool:
    """As in "don't write tests". "The tests don't pass" and "I don't know SQL" name their topic."""
    if _denies(word) and after not in _NO_REFUSAL:
        is_order = word in _DENIALS and (opens_clause or before in _BEFORE_AN_ORDER)
        return is_order or after in ("need", "want", "use", "using")
    if word in ("forget", "ignore", "except"):
        return after in ("the", "about", "for") and (opens_clause or word == "except")
    if word in ("avoid", "stop", "skip"):
        return opens_clause and (word == "skip" or after.endswith("ing"))
    return word in ("without", "w/o") or (word, after) in (("instead", "of"), ("rather", "than"))


def _without_code(text: str) -> str:
    """No backticked text, tag, identifier or path. In lower case, camelCase is one word."""
    text = re.sub(_INLINE_CODE, r" \1 ", text) if "`" in text or "<" in text else text
    pairs = pairwise(["", *text.split()])  # "Use db_backup" names a skill.
    return " ".join(w for before, w in pairs if before.lower() == "use" or not _is_code(w)).lower()


def _is_code(word: str) -> bool:
    word = word.strip(_PUNCTUATION)
    is_path = "/" in word and not word[0].isupper()  # Unlike CI/CD.
    is_marked = word[:2] == "--" or any(mark in word for mark in (*"_.=(\\", "::"))
    return word.isascii() and (is_path or is_marked)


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
