"""The first stage: from a request's terms to the few skills that deserve a closer look."""

from bisect import bisect_left
from math import log, sqrt

from plait.skills import tuning
from plait.skills.index import SCORE_BITS, SCORE_MASK, SCORE_STEP, Index
from plait.skills.request import Request
from plait.skills.terms import is_fragment

# A word of a manifest's phrase has no score of its own, but must bring its skill forward.
_SCORES = [steps * SCORE_STEP or 1 for steps in range(SCORE_MASK + 1)]


class Query:
    """A request weighed against one library."""

    def __init__(self, request: Request, index: Index) -> None:
        self.request = request
        wanted = request.weights | request.pairs
        self._postings = index.postings([*wanted, *request.mentions])
        size = index.size() + tuning.EXTRA_SKILLS
        # The more skills there are, the more of them match by chance.
        self.bar = tuning.BAR * max(1, log(size) / log(tuning.USUAL_LIBRARY))
        rarest = _rarity(0, size)
        weights = {
            term: weight * _rarity(len(self._postings.get(term, ())), size) / rarest
            for term, weight in wanted.items()
        }
        for term in filter(is_fragment, request.weights.keys() - self._postings.keys()):
            weights[term] *= tuning.PENALTY  # It is probably no word at all.
        # Long requests match more by chance too, and a term that no skill knows counts against all.
        scale = sqrt(max(1, sum(weights[term] for term in request.weights)))
        self.weights = {term: weight / scale for term, weight in weights.items()}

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
                number = posting >> SCORE_BITS
                scores[number] = get(number, 0) + weight * _SCORES[posting & SCORE_MASK]
        return sorted(scores, key=scores.__getitem__, reverse=True)

    def named(self) -> list[int]:
        """The skills that answer to a word that is written like a name."""
        return [p >> SCORE_BITS for t in self.request.mentions for p in self._postings.get(t, ())]

    def term_scores(self, number: int) -> dict[str, float]:
        """What each term and pair adds for one skill."""
        found, first = {}, number << SCORE_BITS
        for term, postings in self._postings.items():
            at = bisect_left(postings, first)
            if at < len(postings) and 0 < (steps := postings[at] - first) <= SCORE_MASK:
                found[term] = self.weights[term] * steps * SCORE_STEP
        return found


def _rarity(users: int, size: int) -> float:
    return log(1 + (size - users + 0.5) / (users + 0.5))
