"""The first stage: from a request's terms to the few skills that deserve a closer look."""

import sys
from bisect import bisect_left
from math import log, sqrt

from plait.skills import tuning
from plait.skills.index import WORTH_BITS, WORTH_MASK, WORTH_STEP, Index
from plait.skills.request import Request
from plait.skills.terms import is_fragment

_WORTH = [(steps * WORTH_STEP) or tuning.PHRASE_WORD for steps in range(WORTH_MASK + 1)]
_PERCENT_OF_A_USER = bytes(round(100 * min(1, worth / tuning.IN_PASSING)) for worth in _WORTH)
_LOW_BYTE = 0 if sys.byteorder == "little" else 3


class Query:
    """A request weighed against one library."""

    def __init__(self, request: Request, index: Index) -> None:
        self.request = request
        wanted = request.weights | request.pairs
        self._postings = index.postings([*wanted, *request.mentions])
        size = index.size() + tuning.IMAGINED_SKILLS
        self.crowding: float = (log(size) / log(tuning.USUAL_LIBRARY)) ** tuning.CROWDING
        rarest = _rarity(0, size)
        self.weights: dict[str, float] = {
            term: weight * (_rarity(self._users(term), size) / rarest) ** tuning.RARITY
            for term, weight in wanted.items()
        }
        for term in request.weights.keys() - self._postings.keys():
            if is_fragment(term):
                self.weights[term] *= tuning.UNKNOWN_FRAGMENT
        # Long requests match more by chance, and terms that no skill knows count against all.
        self.scale = sqrt(max(1, sum(self.weights[term] for term in request.weights)))

    def _users(self, term: str) -> float:
        """How many skills use a term. One that uses it in passing counts as a fraction."""
        worths = bytes(self._postings.get(term, b""))[_LOW_BYTE::4]
        return sum(worths.translate(_PERCENT_OF_A_USER)) / 100

    def best_first(self) -> list[int]:
        scores: dict[int, float] = {}
        get, budget = scores.get, tuning.MOST_POSTINGS
        known = [term for term in self.weights if term in self._postings]
        for term in sorted(known, key=lambda term: len(self._postings[term])):
            if budget < 0:
                break
            weight = self.weights[term]
            budget -= len(self._postings[term])
            for posting in self._postings[term]:
                number = posting >> WORTH_BITS
                scores[number] = get(number, 0) + weight * _WORTH[posting & WORTH_MASK]
        return sorted(scores, key=scores.__getitem__, reverse=True)

    def named(self) -> list[int]:
        """The skills that answer to a word that is written like a name."""
        return [p >> WORTH_BITS for t in self.request.mentions for p in self._postings.get(t, ())]

    def evidence(self, number: int) -> dict[str, float]:
        """What each term and pair adds for one skill."""
        found, first = {}, number << WORTH_BITS
        for term, postings in self._postings.items():
            at = bisect_left(postings, first)
            if at < len(postings) and 0 < (steps := postings[at] - first) <= WORTH_MASK:
                found[term] = self.weights[term] * steps * WORTH_STEP
        return found


def _rarity(users: float, size: int) -> float:
    return log(1 + (size - users + 0.5) / (users + 0.5))
