"""The second stage: a shortlisted skill's score is adjusted by its name and its manifest."""

from collections.abc import Iterator
from math import fsum, prod

from plait.skills import tuning
from plait.skills.entry import Entry, Phrase
from plait.skills.request import Mention, Request
from plait.skills.retrieval import Query

_STRONG = ("alias", "intent", "use_when", "keyword")
_WEAK = ("capability", "object", "action")


class Candidate:
    def __init__(self, entry: Entry, query: Query, words: dict[str, float]) -> None:
        self.entry, self.skill, self.words, self.bar = entry, entry.skill, words, query.bar
        self.name_terms, request = set(entry.name_terms), query.request
        self.hits = [phrase for phrase in entry.phrases if _is_in(phrase, request)]
        mentions = [request.mentions[t] for t in entry.spellings if t in request.mentions]
        self.mention: Mention | None = max(mentions, key=lambda m: m.is_call, default=None)
        self.is_called = bool(self.mention and self.mention.is_call)
        self.objects = {" ".join(phrase.terms) for phrase in self.hits_of("object")}
        self.own_terms = request.weights.keys() & {*entry.name_terms, *entry.purpose_terms}
        """The request's terms that the skill claims for itself, rather than uses in passing."""
        self.own_terms.update(term for hit in self.hits_of(*_STRONG, *_WEAK) for term in hit.terms)
        self.foreign_object: str | None = None
        self.gains: list[tuple[str, float]] = [("words", fsum(words.values()))] if words else []
        self.factors: list[tuple[str, float]] = []
        self.score = 0.0
        self.chance = max(words.values(), default=0) / 2
        """The part of the score that is in doubt: any one word is often there by chance."""

    @property
    def confidence(self) -> float:
        return self._confidence_at(self.score)

    @property
    def cautious_confidence(self) -> float:
        return self._confidence_at(max(0, self.score - self.chance))

    def _confidence_at(self, score: float) -> float:
        return round(score**2 / (score**2 + self.bar**2), 3)

    def hits_of(self, *kinds: str) -> list[Phrase]:
        return [phrase for phrase in self.hits if phrase.kind in kinds]

    def specific_hits(self) -> list[Phrase]:
        """The phrases of several words by which its manifest claims this very request."""
        return [hit for hit in self.hits_of("alias", "intent", "use_when") if len(hit.terms) > 1]

    def competes_with(self, other: "Candidate") -> bool:
        """Declared rivals compete only over an object that both claim; a verb is not enough."""
        are_rivals = (
            other.skill.name.rpartition(":")[2] in self.entry.rivals
            or self.skill.name.rpartition(":")[2] in other.entry.rivals
        )
        return are_rivals and bool(self.objects & other.objects)


def _is_in(phrase: Phrase, request: Request) -> bool:
    if not all(term in request.positions for term in phrase.terms):
        return False
    # A refusal was cut out of prose, so its words scattered over a long request prove nothing.
    positions = [request.positions[term] for term in phrase.terms]
    return phrase.kind != "refusal" or max(positions) - min(positions) < 2 * len(positions)


def rank(query: Query, entries: dict[int, Entry], cosines: dict[int, float]) -> list[Candidate]:
    """The best first. Skills that are ruled out come last, with no score."""
    candidates = [Candidate(entry, query, query.term_scores(n)) for n, entry in entries.items()]
    for number, candidate in zip(entries, candidates, strict=True):
        candidate.gains += _phrase_gains(candidate.entry, query)
        if (cosine := cosines.get(number)) is not None:
            gain = tuning.MEANING * (cosine - tuning.UNRELATED)
            candidate.gains.append((f"similarity of meaning {cosine:.2f}", gain))
        if candidate.mention and candidate.is_called:
            candidate.gains.append((f"called as {candidate.mention.word}", tuning.CALLED))
        else:
            candidate.foreign_object = _foreign_object(candidate, candidates)
            candidate.factors = list(_penalties(candidate, candidates))
        total = max(0, fsum(gain for _, gain in candidate.gains))
        candidate.score = total * prod(factor for _, factor in candidate.factors)
    candidates.sort(key=lambda c: (not c.is_called, -c.score, c.skill.name))
    if candidates and _rests_on_one_word(candidates[0], query.request):
        for candidate in candidates:
            candidate.bar += candidates[0].chance
    return candidates


def _rests_on_one_word(candidate: Candidate, request: Request) -> bool:
    is_declared = candidate.mention or candidate.hits_of(*_STRONG)
    return len(candidate.own_terms) < 2 < len(request.weights) and not is_declared


def _phrase_gains(entry: Entry, query: Query) -> Iterator[tuple[str, float]]:
    """Each term of the request counts once, through the best phrase that holds it."""
    matches = []
    for phrase in entry.phrases:
        if phrase.kind not in (*_STRONG, *_WEAK):
            continue
        present = [term for term in phrase.terms if term in query.weights]
        rate = tuning.PHRASE if phrase.kind in _STRONG else tuning.WEAK_PHRASE
        label = f"{phrase.kind} '{phrase.text}'"
        if len(present) == len(phrase.terms):
            matches.append((rate, label, present))
        elif len(present) > 1 and 2 * len(present) > len(phrase.terms):
            matches.append((rate / 2, f"most of {label}", present))
    counted: set[str] = set()
    for rate, label, terms in sorted(matches, key=lambda match: (-match[0], -len(match[2]))):
        if new := [term for term in terms if term not in counted]:
            counted.update(new)
            yield label, rate * fsum(query.weights[term] for term in new)


def _penalties(candidate: Candidate, everyone: list[Candidate]) -> Iterator[tuple[str, float]]:
    refusals = candidate.hits_of("not_when", "refusal")
    if refusals and not (candidate.mention or candidate.specific_hits()):
        yield f"not for '{refusals[0].text}'", 0
    if other := next((other for other in everyone if _is_enough(other, candidate)), None):
        yield f"the name {other.skill.name} fits better", tuning.PENALTY
    if _is_only_a_word(candidate):
        yield "its name is used as an ordinary word", tuning.PENALTY
    if candidate.foreign_object:
        yield f"it does not work on '{candidate.foreign_object}'", tuning.PENALTY


def _is_enough(short: Candidate, long: Candidate) -> bool:
    """As `tidy` is, if the request has its name and nothing that sets `tidy-review` apart."""
    if not (name := short.name_terms) or not name < long.name_terms:
        return False
    return name <= long.own_terms <= short.own_terms and not long.name_terms <= long.own_terms


def _is_only_a_word(candidate: Candidate) -> bool:
    """Whether a one-word name is there with nothing of what the skill says it does."""
    name = candidate.entry.name_terms
    if candidate.mention or len(name) != 1 or candidate.own_terms != candidate.name_terms:
        return False
    return name[0] not in candidate.entry.purpose_terms and not candidate.objects


def _foreign_object(candidate: Candidate, everyone: list[Candidate]) -> str | None:
    """Another skill's object, if the request has neither this one's nor a phrase it claims."""
    entry = candidate.entry
    if candidate.objects or candidate.mention or all(p.kind != "object" for p in entry.phrases):
        return None
    if any(candidate.name_terms.isdisjoint(hit.terms) for hit in candidate.specific_hits()):
        return None
    theirs = (hit for other in everyone for hit in other.hits_of("object"))
    return min(
        (h.text for h in theirs if not candidate.own_terms.issuperset(h.terms)), default=None
    )
