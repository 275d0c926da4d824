"""Routes requests over one library, keeping its index in step with the files."""

from __future__ import annotations

import _sqlite3 as sqlite3
import _thread
import zlib
from collections.abc import Callable
from itertools import islice

from plait.errors import PlaitError
from plait.light_typing import TYPE_CHECKING, Self
from plait.skills import tuning
from plait.skills.answer import Answer
from plait.skills.deciding import decide, restrict_to_suggestion
from plait.skills.entry import Entry
from plait.skills.explaining import answer_for
from plait.skills.index import Index, existing_places
from plait.skills.library import Library
from plait.skills.ranking import Candidate, rank
from plait.skills.request import Request
from plait.skills.retrieval import Query
from plait.skills.skill import Skill
from plait.skills.tuning import Thresholds

if TYPE_CHECKING:
    from typing import TypeVar

    from plait.skills.semantic import Embeddings

    Result = TypeVar("Result")

# What reading a damaged index can raise, from SQLite or from decoding what it returned.
_DAMAGE = (sqlite3.DatabaseError, ValueError, TypeError, IndexError, zlib.error)
_BUSY = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED)


class IndexBusy(PlaitError):
    pass


def _load_model(model: str) -> Embeddings:
    try:
        from plait.skills.semantic import Embeddings

        return Embeddings(model)
    except ImportError:
        from plait.extras import missing_extra

        raise missing_extra("semantic routing", "semantic") from None


class Router:
    """Deterministic and offline. Threads may share one, and processes share its index.

    `thresholds` default to the user's settings. `model`, a folder or a name on the Hugging Face
    Hub, adds an embedding model. Each call first checks the files for changes; without
    `auto_refresh`, only `refresh` does, and an index that was never built holds no skill.
    `wait` is how many seconds to wait for another process that is writing the index.
    """

    def __init__(
        self,
        library: Library,
        thresholds: Thresholds | None = None,
        *,
        model: str | None = None,
        auto_refresh: bool = True,
        wait: float = 600,
    ) -> None:
        self.library = library
        self.thresholds = thresholds or Thresholds.from_settings()
        self._auto_refresh, self._wait = auto_refresh, wait
        self._embeddings = _load_model(model) if model else None
        self._lock = _thread.allocate_lock()  # `threading` is slow to import.
        self._index = Index(library, wait)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._index.db.close()

    def route(self, request: str, *, allow: Callable[[Skill], bool] | None = None) -> Answer:
        """Skills that `allow` turns down take no part."""
        return self._answer(request, allow, is_suggestion=False)

    def suggest(self, request: str, *, allow: Callable[[Skill], bool] | None = None) -> Answer:
        """For a prompt that asked for no skill: `matched` only if one is clearly wanted.

        Code in the prompt is no evidence, and manual-only skills take no part.
        """

        def is_allowed(skill: Skill) -> bool:
            return not skill.is_manual_only and (not allow or allow(skill))

        return self._answer(request, is_allowed, is_suggestion=True)

    def skill(self, name: str) -> Skill | None:
        entry = self._read(lambda: self._index.named(name))
        return entry.skill if entry else None

    def skills(self) -> list[Skill]:
        """All that can be routed to, by name."""
        skills = self._read(lambda: [entry.skill for entry in self._index.entries()])
        return sorted(skills or [])

    def faults(self) -> list[str]:
        """What could not be understood in the skills' files, and so plays no part in routing."""
        return self._read(lambda: self._index.faults()) or []

    def is_fresh(self, *, quick: bool = False) -> bool:
        """Whether the index matches the files, so that `refresh` has nothing to do.

        A `quick` look sees new and removed skills, but edits only to the 100 that were edited last.
        """
        return self._repairing(lambda: self._is_fresh(quick=quick))

    def refresh(self) -> None:
        self._repairing(self._refresh)

    def _is_fresh(self, *, quick: bool = False) -> bool:
        if self._index.places != existing_places(self.library):
            self._index.db.close()
            self._index = Index(self.library, self._wait)
        return self._index.is_fresh(quick=quick)

    def _refresh(self) -> None:
        if not self._is_fresh():
            from plait.skills.indexing import update

            update(self._index)
        if self._embeddings:
            self._embeddings.embed_new_skills(self._index)

    def _read(self, action: Callable[[], Result]) -> Result | None:
        def attempt(is_repair: bool = False) -> Result | None:
            if self._auto_refresh or is_repair:
                self._refresh()
            with self._index.transaction():
                return action() if self._index.is_built() else None

        return self._repairing(attempt, lambda: attempt(is_repair=True))

    def _repairing(
        self, action: Callable[[], Result], retry: Callable[[], Result] | None = None
    ) -> Result:
        """A damaged index is built again; one that cannot be written, in memory."""
        with self._lock:
            for in_memory in (False, True):
                try:
                    return action()
                except sqlite3.ProgrammingError:
                    raise
                except _DAMAGE as error:
                    if getattr(error, "sqlite_errorcode", None) in _BUSY:
                        busy = f"another process is still writing {self._index.path}; try again"
                        raise IndexBusy(busy) from None
                    self._index.start_again(in_memory=in_memory)
                    action = retry or action
            return action()

    def _answer(
        self, text: str, allow: Callable[[Skill], bool] | None, *, is_suggestion: bool
    ) -> Answer:
        request, thresholds = Request(text, with_code=not is_suggestion), self.thresholds

        def attempt() -> Answer:
            ranked = self._rank(request, allow)
            decision = decide(request, ranked, thresholds, lambda part: self._rank(part, allow))
            if is_suggestion:
                decision = restrict_to_suggestion(decision, ranked, thresholds)
            return answer_for(text, request, ranked, decision)

        unindexed = Answer(text, "no_match", "the skills are not indexed yet", (), (), ())
        return self._read(attempt) or unindexed

    def _rank(self, request: Request, allow: Callable[[Skill], bool] | None) -> list[Candidate]:
        query, cosines = Query(request, self._index), {}
        if self._embeddings and request.weights:
            cosines = self._embeddings.cosines(request.text, self._index)
        shortlist: dict[int, Entry] = {}
        for numbers in (query.best_first(), query.named(), cosines):
            entries = ((number, self._index.entry(number)) for number in numbers)
            allowed = (pair for pair in entries if not allow or allow(pair[1].skill))
            shortlist.update(islice(allowed, tuning.SHORTLIST))
        return rank(query, shortlist, cosines)


def is_known_command(skill: str, command: str, library: Library | None = None) -> bool:
    """Whether that skill's manifest declares that command. By default, of the installed skills."""
    with Router(Library.installed() if library is None else library) as router:
        found = router.skill(skill)
    return found is not None and command in found.commands
