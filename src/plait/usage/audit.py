"""Each skill's use and cost, and what to do about it. `msgspec.to_builtins` gives it as JSON."""

import os
from collections import Counter
from collections.abc import Mapping
from contextlib import closing, suppress
from typing import Literal

from msgspec import Struct

from plait.errors import PlaitError
from plait.front_matter import NO
from plait.process.git import repository_root
from plait.runs.catalog import newest_runs, read_run
from plait.runs.feed import timestamp
from plait.skills import Library, Router, Skill
from plait.skills.places import host_folder
from plait.text import counted, listed, tokens_in
from plait.usage.dependents import Dependents
from plait.usage.tally import DAY, Asked, Count, Period, Tally
from plait.usage.transcripts import Transcripts

DEFAULT_PROMPTS = 1000
LEAST_SESSIONS = 10
# Claude Code deletes transcripts after 30 days, so a whole month is seldom on record.
LEAST_DAYS = 25
_MONTH = 30
_LISTED_CHARACTERS = 1536

Advice = Literal["remove", "manual_only", "keep", "too_early"]


class SkillUse(Struct):
    name: str
    source: str
    path: str
    is_manual_only: bool
    uses: int
    uses_by: dict[str, int]
    """By `model`, `user`, `agent`, `hook` (a pin), `read` and `graph`."""
    uses_by_day: dict[str, int]
    last_used: str | None
    sessions_listed: int
    days_observed: float
    uses_per_session: float | None
    uses_per_month: float | None
    listing_chars: int
    """What it adds to every session."""
    body_chars: int
    """What it adds to each use."""
    listed_tokens: int
    """An estimate, over all the sessions."""
    loaded_tokens: int
    """An estimate, over all the uses and suggestions."""
    missed: int
    suggested: int
    """How often Plait's hook offered its text. That is not a use."""
    advice: Advice = "keep"
    reason: str = ""


class Miss(Struct):
    """The router matches this prompt to a skill that its session was offered and never used."""

    skill: str
    prompt: str
    confidence: float
    session_id: str
    at: str


class Audit(Struct):
    folder: str
    transcripts: int
    bytes: int
    sessions: int
    runs: int
    first_at: str | None
    last_at: str | None
    prompts: int
    prompts_routed: int
    skills: list[SkillUse]
    """The dearest listing first."""
    missed: list[Miss]
    """The newest first."""
    other_skills: dict[str, int]
    """Uses of skills that are not installed here: bundled, removed, or another project's."""
    notes: list[str]


def audit(cwd: str, *, since: float = 0, prompts: int = DEFAULT_PROMPTS) -> Audit:
    """Of the skills that Claude Code finds in `cwd`. Only the newest `prompts` are routed."""
    transcripts = Transcripts(f"{host_folder('claude')}/projects")
    cwd = os.path.realpath(cwd)
    library = Library.installed(cwd, hosts=["claude"])
    skills, notes = library.read().skills, []
    with closing(Tally(skills, repository_root(cwd) or cwd, since, prompts)) as tally:
        for folder in newest_runs()[0]:
            try:
                tally.add_run(read_run(folder).state)
            except PlaitError as error:
                notes.append(f"skipped run {folder.id}: {error}")
        for session, rows in transcripts.sessions(since):
            tally.add_session(session, rows)
    notes += (f"cannot read {problem}" for problem in transcripts.unreadable)
    if transcripts.damaged_lines:
        notes.append(f"skipped {counted(transcripts.damaged_lines, 'damaged line')}")
    if tally.periods[""].sessions and not tally.has_listings:
        notes.append("no transcript records its listing, so today's is taken for every session")
    missed = _missed(library, sorted(tally.newest_prompts, reverse=True))
    misses, whole = Counter(miss.skill for miss in missed), tally.periods[""]
    return Audit(
        transcripts.folder,
        transcripts.files,
        transcripts.bytes,
        whole.sessions,
        tally.runs,
        timestamp(whole.first) if whole.last else None,
        timestamp(whole.last) if whole.last else None,
        tally.prompts,
        len(tally.newest_prompts),
        _figures(cwd, skills, tally, misses),
        missed,
        dict(tally.others.most_common()),
        notes,
    )


def _missed(library: Library, prompts: list[Asked]) -> list[Miss]:
    """Nobody asked for a skill, so the bar is that of a suggestion in a session."""
    if not prompts:
        return []
    missed: dict[tuple[str, str], Miss] = {}
    with Router(library, auto_refresh=False) as router:
        router.refresh()
        for asked in prompts:
            for job in router.suggest(asked.text).plan:
                if job.skill in asked.offered and job.skill not in asked.used:
                    miss = Miss(
                        job.skill, asked.text, job.confidence, asked.session, timestamp(asked.at)
                    )
                    missed.setdefault((job.skill, asked.session), miss)
    return list(missed.values())


def _figures(
    cwd: str, skills: Mapping[str, Skill], tally: Tally, misses: Counter[str]
) -> list[SkillUse]:
    used = [name for name, count in tally.counts.items() if count.uses]
    rows, dependents = [], Dependents(cwd, skills, used, tally.agents)
    for name, count in tally.counts.items():
        with suppress(PlaitError, OSError):  # It has gone since it was found.
            period = tally.periods[count.scope]
            row = _skill_use(skills[name], count, period, misses[name], tally.has_listings)
            row.advice, row.reason = _advise(row, period, skills[name], dependents)
            rows.append(row)
    return sorted(rows, key=lambda row: (-row.listed_tokens, -row.listing_chars, row.name))


def _skill_use(
    skill: Skill, count: Count, period: Period, missed: int, has_listings: bool
) -> SkillUse:
    document, uses, file = skill.read(), count.uses.total(), os.stat(skill.path)
    about = " - ".join(filter(None, (skill.description, document.text_of("when_to_use"))))
    line = count.latest_line[1] or len(f"- {skill.name}: {about[:_LISTED_CHARACTERS]}\n")
    is_listed = not skill.is_manual_only and (
        count.sessions_listed or "paths" not in document.header
    )
    sessions, listed_chars, start = count.sessions_listed, count.listed_chars, count.first_known
    if is_listed and not has_listings:
        sessions, listed_chars, start = period.sessions, period.sessions * line, period.first
    elif not is_listed:  # Only its file tells how long it has been there.
        start = min(start, max(period.first, file.st_mtime, file.st_ctime))
    days = max(0, period.last - start) / DAY
    in_sessions = uses - count.uses["graph"]
    return SkillUse(
        skill.name,
        skill.source,
        skill.path,
        skill.is_manual_only,
        uses,
        dict(count.uses.most_common()),
        {timestamp(day * DAY)[:10]: n for day, n in sorted(count.uses_by_day.items())},
        timestamp(count.last_used) if uses else None,
        sessions,
        round(days, 1),
        round(in_sessions / sessions, 4) if sessions else None,
        round(uses * _MONTH / days, 4) if days >= LEAST_DAYS else None,
        line if is_listed else 0,
        len(document.body),
        tokens_in(listed_chars),
        tokens_in((uses + count.suggested) * len(document.body)),
        missed,
        count.suggested,
    )


def _advise(
    row: SkillUse, period: Period, skill: Skill, dependents: Dependents
) -> tuple[Advice, str]:
    advice, reason = _by_use(row, period)
    if row.suggested:
        reason += f", besides {counted(row.suggested, 'suggestion')} by Plait"
    if advice not in ("remove", "manual_only"):
        return advice, reason
    if need := dependents.need_for(skill):
        return "keep", need
    if advice == "manual_only" and skill.read().text_of("user-invocable").lower() in NO:
        return "keep", "only the model may invoke it, so manual-only would switch it off"
    if row.source != "plugin":
        return advice, reason
    # A plugin's files are not the user's to edit, so the only choice is to disable all of it.
    parts = dependents.rest_of_plugin(skill)
    lost = listed((part.label for part in sorted(parts, key=lambda part: not part.is_in_use)), 6)
    if any(part.is_in_use for part in parts):
        return "keep", f"{reason}, but its plugin is in use; you would also lose its {lost}"
    if row.uses:
        return "keep", f"{reason}, and a plugin's skill cannot be made manual-only"
    if advice == "manual_only":
        return "too_early", f"unused, but only {row.days_observed:.0f} days are on record"
    return advice, reason + f"; with its plugin you would also lose its unused {lost}" * bool(parts)


def _by_use(row: SkillUse, period: Period) -> tuple[Advice, str]:
    uses = counted(row.uses, "use")
    sessions = row.sessions_listed if row.listing_chars else period.sessions
    if row.source == "managed":
        return "keep", "your organisation manages it"
    if sessions < LEAST_SESSIONS:
        return "too_early", f"{counted(sessions, 'session')} so far"
    if "agent" in row.uses_by:
        return "keep", "an agent preloads it, which it cannot do with a manual-only skill"
    if "graph" in row.uses_by:
        return "keep", "graphs use it, and the router gives no node a manual-only skill"
    if row.uses_per_month is not None and row.uses_per_month < 1:
        return "remove", f"{uses} in {row.days_observed:.0f} days"
    if not row.listing_chars or row.uses_per_session is None:
        if row.uses:
            return "keep", "it is in no listing, so it costs nothing until it is used"
        return "too_early", f"unused, but only {row.days_observed:.0f} days are on record"
    # Manual-only would end the uses that the model chose itself.
    chosen = row.uses_by.get("model", 0) + row.uses_by.get("read", 0)
    if chosen * _MONTH >= max(row.days_observed, 1):
        return "keep", f"{uses} in {counted(sessions, 'session')}"
    return (
        "manual_only",
        f"the model chose it {counted(chosen, 'time')} in {counted(sessions, 'session')}",
    )
