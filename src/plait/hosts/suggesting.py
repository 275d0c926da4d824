"""Which skill the prompt hook offers for a prompt, if any."""

import os
from collections.abc import Container
from contextlib import suppress

from plait.errors import PlaitError
from plait.hosts.disk import copy_of, library_for
from plait.hosts.history import invoked_by
from plait.hosts.pins import Copy
from plait.light_typing import NamedTuple
from plait.skills import Answer, Library, Router, Skill
from plait.skills.document import read_cached_document
from plait.skills.router import IndexBusy

_LOCK_SECONDS = 0.2
# Time enough to index a small library or a few edits. A large one is ready some prompts later.
_INDEXING_SECONDS = 0.5


class Suggestion(NamedTuple):
    matches: list[Copy]
    candidates: dict[str, str]
    """If it is unsure: the path of each skill to name, the likeliest first."""


def answer_as_hook(router: Router, host: str, prompt: str, silent: Container[str]) -> Answer:
    """`silent` skills are muted or in force already.

    They are ranked with the rest, so that a request for one never falls to its runner-up.
    """
    if prompt.startswith("/") and "/" not in prompt.split(maxsplit=1)[0][1:]:
        return Answer(prompt, "no_match", "it is a command, which the host runs", (), (), ())
    answer, invoked = router.suggest(prompt), invoked_by(host, prompt)
    chosen = answer.plan or answer.candidates
    kept = tuple(one for one in chosen if one.skill not in silent and one.skill not in invoked)
    if kept == chosen:
        return answer
    if kept and answer.plan:
        return answer._replace(plan=kept, reason=kept[0].reason)
    if kept[:1] == chosen[:1]:
        return answer._replace(candidates=kept)
    reason = f"{chosen[0].skill} fits best, but is muted or in force already"
    return Answer(prompt, "no_match", reason, (), (), answer.ranking)


def _open_router(library: Library) -> Router:
    return Router(library, auto_refresh=False, wait=_LOCK_SECONDS)


def _start_indexing(host: str, cwd: str, wait: float) -> None:
    from plait.process.background import start_in_background
    from plait.process.environment import python_module

    start_in_background([*python_module("plait.hosts.indexer"), host, cwd], wait=wait)


def warm_index(host: str, cwd: str) -> None:
    with suppress(IndexBusy), _open_router(library_for(host, cwd)) as router:
        if not router.is_fresh():
            _start_indexing(host, cwd, 0)


def suggest(
    host: str, cwd: str, library: Library, prompt: str, silent: Container[str]
) -> Suggestion:
    try:
        with _open_router(library) as router:
            is_fresh = router.is_fresh(quick=True)
            if is_fresh:
                answer = answer_as_hook(router, host, prompt, silent)
                is_fresh = not any(_has_changed(router.skill(name)) for name in answer.skills)
            if not is_fresh:
                _start_indexing(host, cwd, _INDEXING_SECONDS)
                answer = answer_as_hook(router, host, prompt, silent)
            skills = [router.skill(name) for name in answer.skills]
    except IndexBusy:  # The indexer is at work, which is no fault to log.
        return Suggestion([], {})
    matches = []
    for skill in filter(None, skills):
        with suppress(PlaitError):  # It has gone since it was indexed.
            matches.append(copy_of(skill, read_cached_document(skill.path)))
    return Suggestion(matches, {ranked.skill: ranked.path for ranked in answer.candidates})


def _has_changed(skill: Skill | None) -> bool:
    """A quick look passes over the older skills of a large library."""
    return not (skill and os.path.isfile(skill.path) and os.path.getsize(skill.path) == skill.size)
