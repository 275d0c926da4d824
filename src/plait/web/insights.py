"""What skills cost, how they are used and how they fared. Computed in a background thread."""

import threading
import time
from collections import Counter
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

_FRESH_SECONDS = 30  # For a visit.
# A page that is left open has them read again too, but may keep a core busy only this much.
_LEAST_SECONDS, _BUSY_SHARE = 10, 0.02


class Insights(NamedTuple):
    made_at: float
    costs: list[SkillCost]
    always: Counter[str]  # The characters that each skill adds to every session.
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

    costs, always = [], Counter[str]()
    for ledger in rows(lambda: [session_cost(cwd)]):
        costs, names = ledger.skills, {skill.path: skill.name for skill in skills}
        always.update({cost.name: cost.listed_chars for cost in costs})
        pins = (entry for entry in ledger.files if entry.kind == "pinned")
        always.update({names.get(pin.path, pin.path): pin.chars for pin in pins})
    uses = {use.name: use for use in rows(lambda: audit(cwd, prompts=0).skills)}
    findings = dict(rows(lambda: list(findings_for(skills).items())))
    trials = rows(past_trials)
    return Insights(time.time(), costs, always, uses, findings, trials, problems)


class InsightCache:
    def __init__(self) -> None:
        self._latest: Insights | None = None
        self._subject: object = None
        self._cpu_seconds = 0.0
        self._busy = threading.Lock()

    def latest(
        self, cwd: str, skills: list[Skill], choices: object, *, is_visit: bool
    ) -> Insights | None:
        """`choices` differs whenever the pins or the wired hosts do."""
        pause = max(_LEAST_SECONDS, self._cpu_seconds / _BUSY_SHARE)
        pause = min(pause, _FRESH_SECONDS) if is_visit else pause
        is_old = self._latest and time.time() > self._latest.made_at + pause
        if (is_old or (skills, choices) != self._subject) and self._busy.acquire(blocking=False):
            self._subject = (skills, choices)
            threading.Thread(target=self._renew, args=(cwd, skills), daemon=True).start()
        return self._latest

    def _renew(self, cwd: str, skills: list[Skill]) -> None:
        try:
            self._latest = _gather(cwd, skills)
            self._cpu_seconds = time.thread_time()
        finally:
            self._busy.release()
