"""What the index stores of a skill besides its terms: all that is needed to rank it."""

import json

from plait.light_typing import NamedTuple
from plait.skills.skill import Skill


class Phrase(NamedTuple):
    kind: str
    text: str
    terms: list[str]
    owner: str
    """The intent or command that it stands for."""


class Entry(NamedTuple):
    skill: Skill
    name_terms: list[str]
    purpose_terms: list[str]
    """Those of its description and its example requests."""
    spellings: list[str]
    """The call terms of its names, aliases and commands."""
    phrases: list[Phrase]
    rivals: list[str]

    def encode(self) -> str:
        return json.dumps(self, separators=(",", ":"))

    @classmethod
    def decode(cls, text: str) -> "Entry":
        skill, name, purpose, spellings, phrases, rivals = json.loads(text)
        skill[-1] = tuple(skill[-1])
        return cls(Skill(*skill), name, purpose, spellings, [Phrase(*p) for p in phrases], rivals)
