"""Puts a decision and its evidence into words."""

from collections import Counter

from plait.skills.answer import Answer, Ranked
from plait.skills.deciding import Decision
from plait.skills.ranking import Candidate
from plait.skills.request import Request
from plait.text import listed

_SHOWN = 5


def answer_for(text: str, request: Request, ranked: list[Candidate], decision: Decision) -> Answer:
    spellings = request.spellings()
    # A skill that is ruled out stays in view, with the reason, if there is room.
    best = [candidate for candidate in ranked if candidate.score or candidate.factors][:_SHOWN]
    ranking = tuple(_describe(candidate, spellings) for candidate in best)
    chosen = tuple(_describe(candidate, spellings) for candidate in decision.chosen[:_SHOWN])
    if decision.status == "matched":
        steps = ", then ".join(f"{job.skill} ({job.reason})" for job in chosen)
        reason = chosen[0].reason if len(chosen) == 1 else f"separate jobs: {steps}"
        return Answer(text, "matched", reason, chosen, (), ranking)
    if len(chosen) > 1:
        reason = f"too close to call: {listed(entry.skill for entry in chosen)}"
    elif chosen:
        reason = f"{chosen[0].skill} may fit: {chosen[0].reason}"
    else:
        reason = "no skill fits well enough" if ranking else "nothing in it points to a skill"
    return Answer(text, decision.status, reason, (), chosen, ranking)


def _describe(candidate: Candidate, spellings: dict[str, str]) -> Ranked:
    skill, command = candidate.skill, _command(candidate)
    terms = sorted(candidate.words.keys() & spellings, key=lambda t: (-candidate.words[t], t))
    words = f"shares {listed(dict.fromkeys(spellings[term] for term in terms), 5)}"
    gains = [(words if why == "words" else why, gain) for why, gain in candidate.gains]
    gains.sort(key=lambda gain: -gain[1])
    reasons = [why for why, gain in gains[:3] if gain > 0]
    reasons += (f"but {why}" for why, _ in candidate.factors)
    steps = [f"{gain:+.2f} {why}" for why, gain in gains]
    steps += (f"x{factor:.2f} {why}" for why, factor in candidate.factors)
    steps.append(f"={candidate.score:.2f} against a bar of {candidate.bar:.2f}")
    intent = max(candidate.hits_of("intent"), key=lambda hit: len(hit.terms), default=None)
    return Ranked(
        skill=skill.name,
        confidence=candidate.confidence,
        reason="; ".join(reasons),
        command=command,
        intent=intent.owner if intent else ".".join(filter(None, (skill.name, command))),
        commands=skill.commands,
        path=skill.path,
        steps=tuple(steps),
    )


def _command(candidate: Candidate) -> str | None:
    """The only command, the one that is spelt out, or the one with the most evidence."""
    commands = candidate.skill.commands
    if len(commands) == 1:
        return commands[0]
    spelt = candidate.mention.word.lstrip("/$") if candidate.mention else None
    if named := [name for name in commands if name.lstrip("/$") == spelt]:
        return named[0]
    terms = {(hit.owner, term) for hit in candidate.hits_of("command") for term in hit.terms}
    votes = Counter(owner for owner, _ in terms)
    leaders = [name for name, count in votes.items() if count == max(votes.values())]
    return leaders[0] if len(leaders) == 1 else None
