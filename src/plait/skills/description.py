"""What a description says beyond its words: what the skill is not for, and quoted triggers."""

import re
from typing import NamedTuple

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[A-Z])")
_REFUSAL = re.compile(
    r"\b(?:(?:do not|don['’]t|never|not)(?: be)?"
    r" (?:use|used|trigger|invoke|activate|intended|meant)"
    r"(?: it| this skill| this)?(?: for| when| to| on| if)?|not for|not when)\b:?",
    re.I,
)
_REFERRAL = re.compile(
    r"^For .{1,300}, (?:see|use) |\buse `?[\w-]+`? instead|^Use `[\w-]+` (?:for|to|when)"
)
_QUOTED = re.compile(r"""(?:^|[\s(])["'“‘]([^"“”]{3,80}?)["'”’](?=[\s,.;)]|$)""")
_LIST_BREAK = re.compile(r"[,;.]\s|\bor\b")
_ASIDE = re.compile(r"\([^()]*\)|\s[—–-]+\s[^;]*")
_LONGEST = 4000


class Description(NamedTuple):
    purpose: str
    """Without the jobs that it disowns or leaves to other skills."""
    triggers: list[str]
    refusals: list[str]


def understand(text: str) -> Description:
    purpose: list[str] = []
    refusals = []
    for sentence in _SENTENCE_END.split(text[:_LONGEST]):
        if refusal := _REFUSAL.search(sentence):
            purpose.append(sentence[: refusal.start()])
            refusals += _LIST_BREAK.split(_ASIDE.sub("", sentence[refusal.end() :]))
        elif not (purpose and _REFERRAL.search(sentence)):
            purpose.append(sentence)
    kept = " ".join(purpose)
    return Description(kept, _tidy(_QUOTED.findall(kept)), _tidy(refusals))


def _tidy(phrases: list[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, (phrase.strip(" ,.;:") for phrase in phrases))))
