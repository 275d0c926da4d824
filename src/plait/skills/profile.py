"""What the index keeps of a skill: the worth of each term, and the phrases that rank it."""

from collections import Counter
from typing import NamedTuple

from plait.skills import tuning
from plait.skills.description import understand
from plait.skills.request import call_term
from plait.skills.skill import Loaded
from plait.skills.structure import Phrase, Structure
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
_NAMING = ("alias", "keyword")


class Profile(NamedTuple):
    worth: dict[str, float]
    structure: Structure
    summary: str
    """The text to embed."""


def profile_of(loaded: Loaded) -> Profile:
    skill, document, manifest = loaded.skill, loaded.document, loaded.manifest
    texts = [skill.description, document.text_of("when_to_use")]
    if manifest and not manifest.is_drafted and manifest.description != skill.description:
        texts.append(manifest.description)
    description = understand(" ".join(texts))
    short_name = skill.name.rpartition(":")[2]
    name, purpose = terms_of(short_name), terms_of(description.purpose)
    other_names = terms_of(f"{skill.name} {document.text_of('name')}")

    counts: dict[str, float] = {}
    _count(counts, tuning.BODY, terms_of(document.body[: tuning.BODY_CHARACTERS]))
    _count(counts, tuning.NAME, name, pairs_of(name))
    _count(counts, tuning.DESCRIPTION, purpose, [*pairs_of(purpose), *{*other_names} - {*name}])
    _count(counts, tuning.ELSEWHERE, list(set(terms_of(description.elsewhere))))
    ceiling = tuning.SATURATION + 1
    worth = {term: ceiling * n / (n + tuning.SATURATION) for term, n in counts.items()}

    phrases = [_phrase("trigger", text) for text in description.triggers]
    phrases += (_phrase("refusal", text) for text in description.refusals)
    phrases = [phrase for phrase in phrases if len(phrase.terms) > 1]
    calls = [skill.name, short_name, document.text_of("name"), *skill.commands]
    if manifest:
        calls += manifest.phrases["aliases"]
        # What a draft merely copied from the SKILL.md counts for no more until a person agrees.
        copied = {*description.triggers, *description.refusals, document.text_of("name")}
        ignored = copied if manifest.needs_review else set()
        for key, kind in _KINDS.items():
            phrases += (
                _phrase(kind, text) for text in manifest.phrases[key] if text not in ignored
            )
        for intent, texts in manifest.intents.items():
            phrases += (_phrase("intent", text, intent) for text in texts)
        for command, texts in manifest.commands.items():
            phrases += (_phrase("command", text, command) for text in (command, *texts))
    # Repeating a one-word name as an alias or keyword does not make every use of the word a call.
    phrases = [
        p for p in phrases if p.terms and not (p.kind in _NAMING and p.terms == name == name[:1])
    ]
    spellings = sorted({term for text in calls if (term := call_term(text))})
    for term in (*spellings, *(t for p in phrases if p.kind in tuning.PHRASES for t in p.terms)):
        worth.setdefault(term, 0)
    rivals = manifest.phrases["conflicts_with"] if manifest else []
    structure = Structure(skill, name, sorted(set(purpose)), spellings, phrases, rivals)
    spaced_name = short_name.replace("-", " ").replace("_", " ")
    return Profile(worth, structure, f"{spaced_name}: {description.purpose}")


def _count(
    counts: dict[str, float], field: tuning.Field, terms: list[str], extra: list[str] | None = None
) -> None:
    length = 1 + field.length_penalty * (len(terms) / field.usual_length - 1)
    weight = field.weight / length
    for term, count in Counter(terms + (extra or [])).items():
        counts[term] = counts.get(term, 0) + count * weight


def _phrase(kind: str, text: str, owner: str = "") -> Phrase:
    return Phrase(kind, text, list(dict.fromkeys(terms_of(text))), owner)
