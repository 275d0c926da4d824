"""Text to the terms that are matched: no case, accents, endings or function words."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import pairwise

from Stemmer import Stemmer

from plait.skills.stop_words import EVERYDAY_WORDS, FOREIGN_FUNCTION_WORDS, FUNCTION_WORDS

_STOP = frozenset((FUNCTION_WORDS + FOREIGN_FUNCTION_WORDS).split())
_ASCII_WORD = re.compile(r"[A-Za-z0-9]+(?:\+\+|#)?")

# Patterns over these ranges are slow to compile, so that waits for text that needs them.
# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul: words are not set apart, or carry particles.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7af"
_VOWEL_SIGNS = "\u0900-\u0963\u0966-\u0dff"
_WORD = rf"[{_UNSPACED}]+|(?:[^\W_{_UNSPACED}]|[{_VOWEL_SIGNS}])+(?:\+\+|#)?"
_ACCENT = "(?<![\u0438\u0418])[\u0300-\u036f]|[\u0591-\u05c7\u064b-\u0652]"
_UNDECOMPOSED = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
_LANGUAGES = {"CYRILLIC": "russian", "GREEK": "greek", "ARABIC": "arabic", "DEVANAGARI": "hindi"}
_UNSPACED_SCRIPTS = ("CJK", "HANGUL", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR")


def terms_of(text: str) -> list[str]:
    return [term for word in words_of(text) for term in _terms_of_word(word)]


def words_of(text: str) -> list[str]:
    # Most other text is English too, with curly quotes, dashes or emoji.
    others = () if text.isascii() else (char for char in set(text) if not char.isascii())
    if not any(char.isalpha() or unicodedata.combining(char) for char in others):
        return _ASCII_WORD.findall(text)
    bare = re.sub(_ACCENT, "", unicodedata.normalize("NFKD", text))
    return re.findall(_WORD, unicodedata.normalize("NFC", bare))


def pairs_of(terms: Sequence[str]) -> list[str]:
    """Neighbours in either order, since 'review the design' asks for a 'design review'."""
    return [f"{a} {b}" if a < b else f"{b} {a}" for a, b in pairwise(terms) if a != b]


def is_everyday(term: str) -> bool:
    return term in _everyday_terms()


def is_fragment(term: str) -> bool:
    """Whether it is two characters of unspaced text, which may well straddle two words."""
    return not term.isascii() and unicodedata.name(term[0], "").startswith(_UNSPACED_SCRIPTS)


@cache
def _everyday_terms() -> frozenset[str]:
    return frozenset(_stemmer("english").stemWords(EVERYDAY_WORDS.split()))


@cache
def _stemmer(language: str) -> Stemmer:
    return Stemmer(language, 0)


@lru_cache(maxsize=200_000)
def _terms_of_word(word: str) -> tuple[str, ...]:
    if is_fragment(word):
        return tuple(a + b for a, b in pairwise(word)) or (word,)
    words = [word]
    if not (word[1:].islower() or word.isupper()):
        parts = re.split(r"(?<=[a-z])(?=[A-Z])", word)
        words += parts if len(parts) > 1 else ()
    folded = (word.casefold().translate(_UNDECOMPOSED) for word in words)
    return tuple(_stem(word) for word in folded if 1 < len(word) < 50 and word not in _STOP)


def _stem(word: str) -> str:
    if not word.isascii():
        script = unicodedata.name(word[0], "").partition(" ")[0]
        return str(_stemmer(_LANGUAGES.get(script, "english")).stemWord(word))
    stem: str = _stemmer("english").stemWord(word)
    # The stemmer leaves the plural on abbreviations: PDFs, GPUs.
    is_plural = len(stem) > 2 and stem[-1] == "s" and stem[-2] != "s"
    return stem[:-1] if is_plural and (stem[-2] == "u" or set(stem).isdisjoint("aeiou")) else stem
