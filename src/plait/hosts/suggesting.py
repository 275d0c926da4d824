"""Routes a prompt. Nobody asked for a skill, so the bar is higher than for `plait skills route`."""

from contextlib import suppress
from typing import NamedTuple

from plait.errors import PlaitError
from plait.hosts.disk import copy_of, library_for
from plait.hosts.pins import Copy
from plait.process.background import start_in_background
from plait.process.environment import python_module
from plait.skills import Answer, Library, Router, Thresholds
from plait.skills.document import read_cached_document
from plait.skills.router import IndexBusy

LEAST_CONFIDENCE = 0.58

_MOST_IN_A_TIE = 3
_LOCK_SECONDS = 0.2
# Time enough to index a small library or a few edits. A large one is ready some prompts later.
_INDEXING_SECONDS = 0.5


class Suggestion(NamedTuple):
    matches: list[Copy]
    tie: dict[str, str]
    """The path of each skill in a near tie."""


def strict_thresholds() -> Thresholds:
    usual = Thresholds.from_settings()
    floor, match = max(usual.floor, LEAST_CONFIDENCE), max(usual.match, LEAST_CONFIDENCE)
    return usual._replace(floor=floor, match=match)


def route_strictly(router: Router, prompt: str) -> Answer:
    return router.route(prompt, allow=lambda skill: not skill.is_manual_only)


def _open_router(library: Library) -> Router:
    return Router(library, strict_thresholds(), auto_refresh=False, wait=_LOCK_SECONDS)


def _start_indexing(host: str, cwd: str, wait: float) -> None:
    start_in_background([*python_module("plait.hosts.indexer"), host, cwd], wait=wait)


def warm_index(host: str, cwd: str) -> None:
    with suppress(IndexBusy), _open_router(library_for(host, cwd)) as router:
        if not router.is_fresh():
            _start_indexing(host, cwd, 0)


def suggest(host: str, cwd: str, prompt: str, in_force: set[str]) -> Suggestion:
    """Skills `in_force` take part, so that a request for one never falls to its runner-up."""
    try:
        with _open_router(library_for(host, cwd)) as router:
            if not router.is_fresh(quick=True):
                _start_indexing(host, cwd, _INDEXING_SECONDS)
            answer = route_strictly(router, prompt)
            skills = [router.skill(name) for name in answer.skills if name not in in_force]
    except IndexBusy:  # The indexer is at work, which is no fault to log.
        return Suggestion([], {})
    matches = []
    for skill in filter(None, skills):
        try:
            matches.append(copy_of(skill, read_cached_document(skill.path)))
        except PlaitError:
            continue  # It has gone since it was indexed.
    tie = {ranked.skill: ranked.path for ranked in answer.candidates[:_MOST_IN_A_TIE]}
    return Suggestion(matches, tie if in_force.isdisjoint(tie) else {})
