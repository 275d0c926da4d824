"""Turns a skill's fields into what the index stores: a score for each term, and an `Entry`."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from plait.skills import tuning
from plait.skills.description import Description, understand
from plait.skills.entry import Entry, Phrase
from plait.skills.manifest import Manifest
from plait.skills.request import call_term
from plait.skills.skill import Loaded
from plait.skills.terms import pairs_of, terms_of

_KINDS = {
    "aliases": "alias",
    "use_when": "use_when",
    "keywords": "keyword",
    "capabilities": "capability",
    "objects": "object",
    "actions": "action",
    "not_when": "not_when",
}


class Indexed(NamedTuple):
    scores: dict[str, float]
    """0 for a term that only brings the skill into the shortlist."""
    entry: Entry
    summary: str
    """The text to embed."""


def index_fields(loaded: Loaded, stored_examples: list[str]) -> Indexed:
    skill, document, manifest = loaded.skill, loaded.document, loaded.manifest
    texts = [skill.description, document.text_of("when_to_use")]
    if manifest and not manifest.is_drafted and manifest.description != skill.description:
        texts.append(manifest.description)
    description = understand(" ".join(texts))
    short_name, own_name = skill.name.rpartition(":")[2], document.text_of("name")
    name, purpose = terms_of(short_name), terms_of(description.purpose)
    other_names = sorted({*terms_of(f"{skill.name} {own_name}")} - {*name})
    body = terms_of(document.body[: tuning.BODY_CHARACTERS])
    requests = [*(manifest.phrases["examples"] if manifest else ()), *stored_examples]
    examples = [terms_of(text[: tuning.REQUEST_CHARACTERS]) for text in dict.fromkeys(requests)]

    counts: defaultdict[str, float] = defaultdict(float)
    for weight, terms in (
        (_weight(tuning.NAME, name), name + pairs_of(name)),
        (_weight(tuning.DESCRIPTION, purpose), purpose + pairs_of(purpose) + other_names),
        (_weight(tuning.BODY, body), body),
        # No discount for length: one more example must not weaken the others.
        *((1, example + pairs_of(example)) for example in examples),
    ):
        for term in terms:
            counts[term] += weight
    scores = {term: (tuning.K1 + 1) * n / (tuning.K1 + n) for term, n in counts.items()}

    phrases = [_phrase("refusal", text) for text in description.refusals]
    # A piece of prose that has only the skill's own words says nothing of what to keep away.
    phrases = [p for p in phrases if len(p.terms) > 1 and not {*p.terms} <= {*name, *purpose}]
    calls = [skill.name, short_name, own_name, *skill.commands]
    if manifest:
        calls += manifest.phrases["aliases"]
        for phrase in _declared_phrases(manifest, description, own_name):
            # A one-word name, repeated as a keyword, must not make each use of the word a call.
            repeats_name = phrase.kind in ("alias", "keyword") and phrase.terms == name == name[:1]
            if phrase.terms and not repeats_name:
                phrases.append(phrase)
    spellings = sorted({term for text in calls if (term := call_term(text))})
    attracting = (p for p in phrases if p.kind not in ("refusal", "not_when", "command"))
    for term in (*spellings, *(term for phrase in attracting for term in phrase.terms)):
        scores.setdefault(term, 0)
    rivals = manifest.phrases["conflicts_with"] if manifest else []
    entry = Entry(skill, name, sorted(set(purpose).union(*examples)), spellings, phrases, rivals)
    spaced_name = short_name.replace("-", " ").replace("_", " ")
    return Indexed(scores, entry, f"{spaced_name}: {description.purpose}")


def _weight(field: tuple[float, float], terms: list[str]) -> float:
    weight, usual_length = field
    return weight / (1 - tuning.B + tuning.B * len(terms) / usual_length)


def _declared_phrases(manifest: Manifest, said: Description, own_name: str) -> Iterator[Phrase]:
    # What a draft merely copied from the SKILL.md counts for no more until a person agrees.
    copied = {*said.triggers, *said.refusals, own_name} if manifest.needs_review else set()
    for key, kind in _KINDS.items():
        yield from (_phrase(kind, text) for text in manifest.phrases[key] if text not in copied)
    for intent, texts in manifest.intents.items():
        yield from (_phrase("intent", text, intent) for text in texts)
    for command, texts in manifest.commands.items():
        yield from (_phrase("command", text, command) for text in (command, *texts))


def _phrase(kind: str, text: str, owner: str = "") -> Phrase:
    return Phrase(kind, text, list(dict.fromkeys(terms_of(text))), owner)
