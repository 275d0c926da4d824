"""The second stage: each shortlisted skill is scored by its names, phrases and objects."""

from collections.abc import Iterable
from math import fsum
from typing import NamedTuple

from plait.skills import tuning
from plait.skills.request import Mention, Request
from plait.skills.retrieval import Query
from plait.skills.structure import Phrase, Structure

_ANCHORS = ("alias", "intent", "use_when", "trigger")


class Similarity(NamedTuple):
    meaning: float
    """A cosine."""
    words: float
    """The weight of the request's words that have a near neighbour in the description."""


class Candidate:
    def __init__(self, structure: Structure, query: Query, words: dict[str, float]) -> None:
        self.structure, self.skill, self.words = structure, structure.skill, words
        request = query.request
        self.hits = [phrase for phrase in structure.phrases if _is_in(phrase, request)]
        mentions = [request.mentions[t] for t in structure.spellings if t in request.mentions]
        self.mention: Mention | None = max(mentions, key=lambda m: m.is_call, default=None)
        self.objects = {" ".join(phrase.terms) for phrase in self.hits_of("object")}
        name = structure.name_terms
        self.has_whole_name = bool(name) and all(term in request.weights for term in name)
        self.foreign_object: str | None = None
        self.gains: list[tuple[str, float]] = []
        self.factors: list[tuple[str, float]] = []
        self.strength, self.bar = 0.0, 1.0
        self.own_terms = request.weights.keys() & {*name, *structure.purpose_terms}
        """The request's terms that the skill claims for itself, rather than uses in passing."""
        self.own_terms.update(term for hit in self.hits_of(*tuning.PHRASES) for term in hit.terms)

    @property
    def confidence(self) -> float:
        return round(self.strength**2 / (self.strength**2 + self.bar**2), 3)

    def hits_of(self, *kinds: str) -> list[Phrase]:
        return [phrase for phrase in self.hits if phrase.kind in kinds]

    @property
    def is_called(self) -> bool:
        return bool(self.mention and self.mention.is_call)

    def anchors(self) -> list[Phrase]:
        return [phrase for phrase in self.hits_of(*_ANCHORS) if len(phrase.terms) > 1]

    def competes_with(self, other: "Candidate") -> bool:
        """Declared rivals compete only over an object that both claim; a verb is not enough."""
        are_rivals = (
            other.skill.name.rpartition(":")[2] in self.structure.rivals
            or self.skill.name.rpartition(":")[2] in other.structure.rivals
        )
        return are_rivals and bool(self.objects & other.objects)


def _is_in(phrase: Phrase, request: Request) -> bool:
    if not all(term in request.positions for term in phrase.terms):
        return False
    # A refusal was cut out of prose, so its words scattered over a long request prove nothing.
    positions = [request.positions[term] for term in phrase.terms]
    return phrase.kind != "refusal" or max(positions) - min(positions) < 2 * len(positions)


def rank(
    query: Query, structures: dict[int, Structure], similarities: dict[int, Similarity] | None
) -> list[Candidate]:
    """The best first. Skills that are ruled out come last, with no strength."""
    candidates = [Candidate(s, query, query.evidence(number)) for number, s in structures.items()]
    for number, candidate in zip(structures, candidates, strict=True):
        candidate.gains = [(why, gain / query.scale) for why, gain in _gains(candidate, query)]
        if similarities:
            meaning, words = similarities[number]
            gain = tuning.MEANING * (meaning - tuning.USUAL_MEANING)
            candidate.gains.append((f"similarity of meaning {meaning:.2f}", gain))
            candidate.gains.append(("related words", tuning.RELATED_WORDS * words / query.scale))
        if candidate.mention and candidate.is_called:
            candidate.gains.append((f"called as {candidate.mention.word}", tuning.CALLED))
        else:
            candidate.foreign_object = _foreign_object(candidate, candidates)
            candidate.factors = list(_doubts(candidate, candidates))
        strength = max(0, fsum(gain for _, gain in candidate.gains))
        for _, factor in candidate.factors:
            strength *= factor
        candidate.strength = strength
    candidates.sort(key=lambda c: (not c.is_called, -c.strength, c.skill.name))
    bar = (tuning.SEMANTIC_BAR if similarities else tuning.BAR) * query.crowding
    if candidates and _rests_on_one_word(candidates[0], query):
        bar *= tuning.LONE_WORD
    for candidate in candidates:
        candidate.bar = bar
    return candidates


def _rests_on_one_word(candidate: Candidate, query: Query) -> bool:
    is_short = len(query.request.weights) <= 2
    is_declared = candidate.mention or candidate.hits_of("keyword", *_ANCHORS)
    return len(candidate.own_terms) < 2 and not is_short and not is_declared


def _gains(candidate: Candidate, query: Query) -> Iterable[tuple[str, float]]:
    if candidate.words:
        yield "words", fsum(candidate.words.values())
    if candidate.mention and not candidate.is_called:
        yield f"named as {candidate.mention.word}", tuning.NAMED
    if candidate.has_whole_name:
        name = fsum(query.weights[term] for term in candidate.structure.name_terms)
        yield "every word of its name", tuning.WHOLE_NAME * name
    yield from _phrase_gains(candidate.structure, query)


def _phrase_gains(structure: Structure, query: Query) -> Iterable[tuple[str, float]]:
    """Each term of the request is paid once, through the best phrase that holds it."""
    offers = []
    for phrase in structure.phrases:
        present = [term for term in phrase.terms if term in query.weights]
        rate, label = tuning.PHRASES.get(phrase.kind), f"{phrase.kind} '{phrase.text}'"
        if not rate:
            continue
        if len(present) == len(phrase.terms):
            offers.append((rate, label, present))
        elif len(present) > 1 and 2 * len(present) > len(phrase.terms) and phrase.kind != "trigger":
            offers.append((rate * tuning.PART_OF_PHRASE, f"most of {label}", present))
    paid: set[str] = set()
    for rate, label, terms in sorted(offers, key=lambda offer: (-offer[0], -len(offer[2]))):
        if unpaid := [term for term in terms if term not in paid]:
            paid.update(unpaid)
            yield label, rate * fsum(query.weights[term] for term in unpaid)


def _doubts(candidate: Candidate, everyone: list[Candidate]) -> Iterable[tuple[str, float]]:
    if refusals := candidate.hits_of("not_when", "refusal"):
        is_anchored = candidate.mention or candidate.anchors()
        yield f"not for '{refusals[0].text}'", tuning.OVERRULED_REFUSAL if is_anchored else 0
    if other := next((other for other in everyone if _name_fits_better(other, candidate)), None):
        factor = tuning.LONGER_NAME_FITS if candidate.has_whole_name else tuning.SHORTER_NAME_FITS
        yield f"the name {other.skill.name} fits better", factor
    if _is_only_a_word(candidate):
        yield "its name is used as an ordinary word", tuning.NAME_AS_WORD
    if candidate.foreign_object:
        yield f"it does not work on '{candidate.foreign_object}'", tuning.FOREIGN_OBJECT


def _name_fits_better(other: Candidate, candidate: Candidate) -> bool:
    """Of two names, one within the other: the longer if all of it is there, else the shorter."""
    if not other.has_whole_name or (candidate.mention and not other.mention):
        return False
    own, others = set(candidate.structure.name_terms), set(other.structure.name_terms)
    if candidate.has_whole_name:
        return own < others
    return others < own and candidate.own_terms <= other.own_terms


def _is_only_a_word(candidate: Candidate) -> bool:
    """Whether a one-word name is there with nothing of what the skill says it does."""
    name = candidate.structure.name_terms
    if candidate.mention or len(name) != 1 or candidate.own_terms != set(name):
        return False
    return name[0] not in candidate.structure.purpose_terms and not candidate.objects


def _foreign_object(candidate: Candidate, everyone: list[Candidate]) -> str | None:
    """Another skill's object, if the request has neither this one's nor a phrase it claims."""
    structure = candidate.structure
    if candidate.objects or candidate.mention or all(p.kind != "object" for p in structure.phrases):
        return None
    if any(set(structure.name_terms).isdisjoint(anchor.terms) for anchor in candidate.anchors()):
        return None
    theirs = (hit for other in everyone for hit in other.hits_of("object"))
    return min(
        (h.text for h in theirs if not candidate.own_terms.issuperset(h.terms)), default=None
    )
