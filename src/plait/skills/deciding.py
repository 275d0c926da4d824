"""From ranked skills to one of them, a plan of several, a tie or nothing."""

from collections import Counter
from collections.abc import Callable

from plait.light_typing import NamedTuple
from plait.skills import tuning
from plait.skills.ranking import Candidate
from plait.skills.request import Request
from plait.skills.terms import is_everyday
from plait.skills.tuning import Thresholds


class Decision(NamedTuple):
    status: str
    chosen: list[Candidate]
    """The plan if `matched`; the contenders if `ambiguous`."""


def decide(
    request: Request,
    ranked: list[Candidate],
    thresholds: Thresholds,
    rank_clause: Callable[[Request], list[Candidate]],
) -> Decision:
    if calls := [candidate for candidate in ranked if candidate.is_called]:
        if len({call.mention for call in calls}) < len(calls):
            return _resolve_shared_call(calls)
        calls.sort(key=lambda call: call.mention.position if call.mention else 0)
        if len(calls) > 1:
            return Decision("matched", calls[: tuning.MOST_JOBS])
    elif claimants := _claimants_of_vague(request, ranked, thresholds):
        return Decision("ambiguous", claimants)
    decision = _choose_one(ranked, thresholds)
    if decision.status != "no_match" and len(ranked) > 1:
        plan = _plan(request, thresholds, rank_clause)
        if len(plan) > 1 and ranked[0].skill in [job.skill for job in plan]:
            return Decision("matched", plan)
    return decision


def restrict_to_suggestion(
    decision: Decision, ranked: list[Candidate], thresholds: Thresholds
) -> Decision:
    """Nobody asked for a skill, so one that is not certain is only named, with its runners-up."""
    if decision.status == "no_match" or ranked[0].confidence < thresholds.floor:
        return Decision("no_match", [])
    leader = ranked[0]
    if decision.status == "matched" and leader.cautious_confidence >= thresholds.suggest:
        sure = [job for job in decision.chosen if job.cautious_confidence >= thresholds.suggest]
        return Decision("matched", sure or [leader])
    close = [other for other in ranked if other.score >= thresholds.conflict * leader.score]
    return Decision("ambiguous", close[: tuning.MOST_NAMED])


def _resolve_shared_call(calls: list[Candidate]) -> Decision:
    """A skill's own name beats another's alias, command or name within a plugin."""
    owners = [c for c in calls if c.mention and c.mention.word.lstrip("/$") == c.skill.name]
    return Decision("matched", owners) if len(owners) == 1 else Decision("ambiguous", calls)


def _claimants_of_vague(
    request: Request, ranked: list[Candidate], thresholds: Thresholds
) -> list[Candidate]:
    """Those that claim the request's object, if none of its words tells them apart."""
    claims = Counter(
        term
        for candidate in ranked
        for term in {term for hit in candidate.hits_of("object", "action") for term in hit.terms}
    )
    if not claims:
        return []
    # A word that no skill claims changes nothing, unless the request is mostly about such words.
    is_relevant = ranked[0].confidence >= thresholds.floor
    terms = {t for c in ranked for t in c.own_terms} if is_relevant else request.weights
    if any(claims[term] < 2 and not is_everyday(term) for term in terms):
        return []
    claimants = [candidate for candidate in ranked if candidate.objects and candidate.score]
    return claimants if len(claimants) > 1 and not ranked[0].specific_hits() else []


def _choose_one(ranked: list[Candidate], thresholds: Thresholds) -> Decision:
    if not ranked or not ranked[0].score or ranked[0].confidence < thresholds.floor:
        return Decision("no_match", [])
    leader, *others = ranked
    if leader.is_called:
        return Decision("matched", [leader])
    close = [
        other
        for other in others
        if other.score / leader.score
        >= (thresholds.conflict if leader.competes_with(other) else thresholds.tie)
    ]
    is_clear = not close and leader.confidence >= thresholds.match and not leader.foreign_object
    return Decision("matched" if is_clear else "ambiguous", [leader, *close])


def _plan(
    request: Request, thresholds: Thresholds, rank_clause: Callable[[Request], list[Candidate]]
) -> list[Candidate]:
    """The skills that each win a clause outright, where the others have little to offer."""
    jobs: dict[str, tuple[Candidate, dict[str, float]]] = {}
    for clause in request.clauses():
        ranked = rank_clause(clause)
        status, chosen = _choose_one(ranked, thresholds)
        if status == "matched" and _is_a_job(leader := chosen[0], thresholds):
            shares = {other.skill.name: other.score / leader.score for other in ranked}
            jobs.setdefault(leader.skill.name, (leader, shares))
    plan: list[Candidate] = []
    for leader, shares in sorted(jobs.values(), key=lambda job: -job[0].score):
        overlap = max((shares.get(other.skill.name, 0) for other in plan), default=0)
        if overlap < tuning.OTHER_JOB and not any(map(leader.competes_with, plan)):
            plan.append(leader)
    # Each skill's objects are in its own clause, so this is the order of the objects.
    return [leader for leader, _ in jobs.values() if leader in plan[: tuning.MOST_JOBS]]


def _is_a_job(candidate: Candidate, thresholds: Thresholds) -> bool:
    """An item in a list of details is no job: that takes a name, or two of the skill's terms."""
    own, name = candidate.own_terms, candidate.name_terms
    is_claimed = candidate.mention or candidate.objects or len(own) > 1 or own == name
    return candidate.confidence >= thresholds.plan and bool(is_claimed)
