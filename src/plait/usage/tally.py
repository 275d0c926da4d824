"""Adds up sessions and runs, in memory that does not grow with them."""

import heapq
import math
import os
import sqlite3
from collections import Counter, deque
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from plait.engine.state import RunState
from plait.home import home
from plait.skills import Skill
from plait.text import well_formed
from plait.usage.transcripts import Listing, Prompt, Read, Row, Spawn, Use

DAY = 86400


class Count:
    """What is known of one installed skill."""

    def __init__(self, skill: Skill, project: str) -> None:
        # Another project's skill of the same name is another skill.
        is_local = skill.source == "project"
        self.scope = os.path.commonpath([project, skill.path]).rstrip("/") + "/" if is_local else ""
        self.uses: Counter[str] = Counter()
        self.uses_by_day: Counter[int] = Counter()
        self.last_used = 0.0
        self.suggested = 0
        self.sessions_listed = self.listed_chars = 0
        self.first_known = math.inf
        self.latest_line = (0.0, 0)  # When it was last listed, and at what size.

    def covers(self, cwd: str) -> bool:
        return f"{cwd}/".startswith(self.scope)

    def add_use(self, how: str, at: float) -> None:
        if how == "suggestion":  # Plait's own guess shows nothing of what anyone wanted.
            self.suggested += 1
            return
        self.uses[how] += 1
        self.uses_by_day[int(at // DAY)] += 1
        self.last_used, self.first_known = max(self.last_used, at), min(self.first_known, at)


class Asked(NamedTuple):
    at: float
    session: str
    text: str
    offered: frozenset[str]
    used: frozenset[str]


class Period:
    """The sessions within one scope."""

    def __init__(self) -> None:
        self.sessions, self.first, self.last = 0, math.inf, 0.0


class Tally:
    def __init__(
        self, skills: Mapping[str, Skill], project: str, since: float, prompts: int
    ) -> None:
        self.counts = {name: Count(skill, project) for name, skill in skills.items()}
        self.periods = {scope: Period() for scope in ("", *(c.scope for c in self.counts.values()))}
        self.others: Counter[str] = Counter()
        self.agents: set[str] = set()
        self.runs = self.prompts = 0
        self.has_listings = False
        self.newest_prompts: list[Asked] = []
        self._since, self._most_prompts = since, prompts
        self._by_path = {
            path: name for name, s in skills.items() for path in (s.path, os.path.realpath(s.path))
        }
        self._trial_folders = f"{home().resolve()}/trust/"
        self._shared = lru_cache(64)(lambda names: names)
        # An unnamed database spills into a file that is already deleted.
        self._seen = sqlite3.connect("")
        self._seen.execute("CREATE TABLE seen (id TEXT PRIMARY KEY, kind TEXT) WITHOUT ROWID")

    def close(self) -> None:
        self._seen.close()

    def _is_new(self, key: str, kind: str = "") -> bool:
        query = "INSERT OR IGNORE INTO seen VALUES (?, ?)"
        return not key or bool(self._seen.execute(query, (key, kind)).rowcount)

    def add_run(self, state: RunState) -> None:
        """Call it before `add_session`, since a run's agents leave transcripts too."""
        if state.is_rehearsal:
            return
        kind, has_counted = "trial" if state.graph.is_trial else "node", False
        for node in state.nodes.values():
            for attempt in node.attempts:
                self._is_new(attempt.session_id, kind)
                started, work = attempt.started, attempt.work
                has_run = work and (work.used_tools or (work.end == "exited" and not work.problem))
                is_continued = started.resumes and not started.forks
                if kind == "node" and has_run and not is_continued and started.at >= self._since:
                    has_counted = True
                    self.agents.add(node.node.agent)
                    for skill in state.outfit(node).skills:
                        self._add_use(skill.name, "graph", started.at, state.created.cwd)
        self.runs += has_counted

    def _add_use(self, name: str, how: str, at: float, cwd: str) -> None:
        if (count := self.counts.get(name)) and count.covers(cwd):
            count.add_use(how, at)
        elif how != "suggestion":
            self.others[name] += 1

    def add_session(self, session: str, rows: Iterable[Row]) -> None:
        """A fork is part of the session that it came from."""
        found = self._seen.execute("SELECT kind FROM seen WHERE id = ?", (well_formed(session),))
        (kind,) = found.fetchone() or ("",)
        if kind == "trial":
            return
        offered, listed, used = set[str](), set[str](), set[str]()
        prompts = deque[tuple[float, str]](maxlen=self._most_prompts)
        cwd, is_counted = "", False
        for row in rows:
            if (cwd := cwd or row.cwd).startswith(self._trial_folders):
                return
            is_new = row.at >= self._since and self._is_new(row.id)
            if row.at >= self._since:
                self._extend_periods(cwd, row.at, opens=is_new and not is_counted)
                is_counted = True
            for fact in row.facts:
                if isinstance(fact, Listing):
                    offered.update(fact.chars)
                    listed.update(self._add_listing(fact, row.at, cwd) if is_new else ())
                elif isinstance(fact, Spawn):
                    self.agents.add(fact.agent)
                elif isinstance(fact, Prompt):
                    if is_new and not kind:
                        self.prompts += 1
                        prompts.append((row.at, fact.text))
                elif use := self._use_in(fact, offered):
                    used.add(use[0])
                    if is_new:
                        self._add_use(*use, row.at, cwd)
        for name in listed:
            self.counts[name].sessions_listed += 1
        if offered and not self.has_listings:
            self.has_listings, self.newest_prompts = True, []
        known = offered if self.has_listings else self.counts
        here = (name for name in known if name in self.counts and self.counts[name].covers(cwd))
        names = self._shared(frozenset(here)), self._shared(frozenset(used))
        for at, text in prompts if names[0] else ():
            is_full = len(self.newest_prompts) == self._most_prompts
            keep = heapq.heappushpop if is_full else heapq.heappush
            keep(self.newest_prompts, Asked(at, session, text, *names))

    def _extend_periods(self, cwd: str, at: float, *, opens: bool) -> None:
        for scope, period in self.periods.items():
            if f"{cwd}/".startswith(scope):
                period.sessions += opens
                period.first, period.last = min(period.first, at), max(period.last, at)

    def _add_listing(self, listing: Listing, at: float, cwd: str) -> list[str]:
        names = []
        for name, chars in listing.chars.items():
            if (count := self.counts.get(name)) and count.covers(cwd):
                names.append(name)
                count.listed_chars += chars
                count.first_known = min(count.first_known, at)
                count.latest_line = max(count.latest_line, (at, chars))
        return names

    def _use_in(self, fact: Use | Read, offered: set[str]) -> tuple[str, str] | None:
        if isinstance(fact, Read):
            return (self._by_path[fact.path], "read") if fact.path in self._by_path else None
        # `auto --skills activate` stages the library as a plugin called "skills".
        name = fact.skill if fact.skill in self.counts else fact.skill.removeprefix("skills:")
        is_built_in = fact.how == "user" and name not in self.counts and name not in offered
        return None if is_built_in else (name, fact.how)
