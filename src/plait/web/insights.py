"""What skills cost, how they are used and how they fared. Computed in a background thread."""

import threading
import time
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from plait.context.cost import session_cost
from plait.context.findings import Finding
from plait.context.ledger import SkillCost
from plait.context.lint import findings_for
from plait.errors import PlaitError
from plait.skills import Skill
from plait.trials.results import TrialResult, past_trials
from plait.usage.audit import SkillUse, audit

Row = TypeVar("Row")

_FRESH_SECONDS = 30


class Insights(NamedTuple):
    made_at: float
    costs: list[SkillCost]
    uses: dict[str, SkillUse]
    findings: dict[str, list[Finding]]
    trials: list[TrialResult]
    problems: list[str]


def _gather(cwd: str, skills: list[Skill]) -> Insights:
    problems = []

    def rows(find: Callable[[], list[Row]]) -> list[Row]:
        try:
            return find()
        except (PlaitError, OSError) as error:
            problems.append(str(error))
            return []

    costs = rows(lambda: session_cost(cwd).skills)
    uses = {use.name: use for use in rows(lambda: audit(cwd, prompts=0).skills)}
    findings = dict(rows(lambda: list(findings_for(skills).items())))
    trials = rows(past_trials)
    return Insights(time.monotonic(), costs, uses, findings, trials, problems)


class Analyst:
    def __init__(self) -> None:
        self._latest: Insights | None = None
        self._skills: list[Skill] | None = None
        self._busy = threading.Lock()

    def latest(self, cwd: str, skills: list[Skill], *, is_visit: bool) -> Insights | None:
        """A page that is only left open does not have the transcripts read again."""
        is_old = self._latest and time.monotonic() > self._latest.made_at + _FRESH_SECONDS
        if (skills != self._skills or (is_visit and is_old)) and self._busy.acquire(blocking=False):
            self._skills = skills
            threading.Thread(target=self._renew, args=(cwd, skills), daemon=True).start()
        return self._latest

    def _renew(self, cwd: str, skills: list[Skill]) -> None:
        try:
            self._latest = _gather(cwd, skills)
        finally:
            self._busy.release()
