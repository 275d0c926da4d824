"""The router's answer, and its JSON form."""

from plait.light_typing import Any, NamedTuple

DECISIONS = {"matched": "route", "ambiguous": "ambiguous", "no_match": "no_route"}
_LABELS = ((0.9, "very strong"), (0.75, "strong"), (0.5, "possible"), (0, "weak"))


class Ranked(NamedTuple):
    skill: str
    confidence: float
    """From 0 to 1. It orders and compares; it is not a probability."""
    reason: str
    command: str | None
    """One that the skill declares, if the request points to one."""
    intent: str
    commands: tuple[str, ...]
    path: str
    steps: tuple[str, ...]
    """The arithmetic behind the confidence, a line for each part."""


class Answer(NamedTuple):
    request: str
    status: str
    """`matched`, `ambiguous` or `no_match`."""
    reason: str
    plan: tuple[Ranked, ...]
    """If `matched`: up to three skills, in the order of their jobs."""
    candidates: tuple[Ranked, ...]
    """If `ambiguous`: the skills to choose among."""
    ranking: tuple[Ranked, ...]
    """The five best for the whole request, whatever the status."""

    @property
    def skills(self) -> list[str]:
        return [job.skill for job in self.plan]

    @property
    def skill(self) -> str | None:
        return self.plan[0].skill if self.plan else None

    @property
    def confidence(self) -> float:
        return next((first.confidence for first in (*self.plan, *self.candidates)), 0.0)

    def as_json(self, *, explain: bool = False) -> dict[str, Any]:
        first = self.plan[0] if self.plan else None
        data: dict[str, Any] = {
            "request": self.request,
            "status": self.status,
            "decision": DECISIONS[self.status],
            "intent": first.intent if first else "ambiguous" if self.candidates else "unknown",
            "skill": self.skill,
            "skills": self.skills,
            "command": first and first.command,
            "confidence": self.confidence,
            "reason": self.reason,
            "validated": bool(first),
        }
        if first:
            others = [other for other in self.ranking if other.skill not in self.skills][:3]
            data["confidence_label"] = next(text for at, text in _LABELS if first.confidence >= at)
            data["available_commands"] = list(first.commands)
            data["alternatives"] = _rows(others, "skill", "command", "confidence")
        if self.candidates:
            data["selected"] = None
            data["candidates"] = _rows(self.candidates, "skill", "command", "confidence", "reason")
        details = ("path", "steps") if explain else ()
        data["ranking"] = _rows(self.ranking, "skill", "confidence", "reason", *details)
        return data


def _rows(entries: list[Ranked] | tuple[Ranked, ...], *keys: str) -> list[dict[str, Any]]:
    return [{key: getattr(entry, key) for key in keys} for entry in entries]
