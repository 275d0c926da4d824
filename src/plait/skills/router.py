"""Routes requests over one library, keeping its index in step with the files."""

import _thread
import sqlite3
import zlib
from collections.abc import Callable, Iterable
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING, Self, TypeVar

from plait.errors import PlaitError
from plait.skills import tuning
from plait.skills.answer import Answer
from plait.skills.deciding import decide
from plait.skills.explaining import answer_for
from plait.skills.index import Index, existing_places
from plait.skills.library import Library
from plait.skills.ranking import Candidate, rank
from plait.skills.request import Request
from plait.skills.retrieval import Query
from plait.skills.skill import Skill
from plait.skills.structure import Structure
from plait.skills.tuning import Thresholds

if TYPE_CHECKING:
    from plait.skills.semantic import Meanings

Result = TypeVar("Result")

# What reading a damaged index can raise, from SQLite or from decoding what it returned.
_DAMAGE = (sqlite3.DatabaseError, ValueError, TypeError, IndexError, zlib.error)
_BUSY = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED)


class IndexBusy(PlaitError):
    pass


def _load_model(model: str) -> "Meanings":
    try:
        from plait.skills.semantic import Meanings

        return Meanings(model)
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
        self._meanings = _load_model(model) if model else None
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
        return self._read(lambda: self._route(request, allow)) or Answer(
            request, "no_match", "the skills are not indexed yet", (), (), ()
        )

    def skill(self, name: str) -> Skill | None:
        structure = self._read(lambda: self._index.named(name))
        return structure.skill if structure else None

    def skills(self) -> list[Skill]:
        """All that can be routed to, by name."""
        skills = self._read(lambda: [structure.skill for structure in self._index.structures()])
        return sorted(skills or [])

    def faults(self) -> list[str]:
        """What could not be understood in the skills' files, and so plays no part in routing."""
        return self._read(lambda: self._index.faults()) or []

    def is_fresh(self, *, quick: bool = False) -> bool:
        """Whether the index matches the files, so that `refresh` has nothing to do.

        A `quick` look takes half as long, and misses a file that is new in a known skill's folder.
        """
        return self._mending(lambda: self._is_fresh(quick=quick))

    def refresh(self) -> None:
        self._mending(self._refresh)

    def _is_fresh(self, *, quick: bool = False) -> bool:
        if self._index.places != existing_places(self.library):
            self._index.db.close()
            self._index = Index(self.library, self._wait)
        return self._index.is_fresh(quick=quick)

    def _refresh(self) -> None:
        if not self._is_fresh():
            from plait.skills.indexing import update

            update(self._index)
        if self._meanings:
            self._meanings.embed_new_skills(self._index)

    def _read(self, action: Callable[[], Result]) -> Result | None:
        def attempt(is_mending: bool = False) -> Result | None:
            if self._auto_refresh or is_mending:
                self._refresh()
            with self._index.transaction():
                return action() if self._index.is_built() else None

        return self._mending(attempt, lambda: attempt(is_mending=True))

    def _mending(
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

    def _route(self, text: str, allow: Callable[[Skill], bool] | None) -> Answer:
        request = Request(text)

        @cache
        def allowed(number: int) -> Structure | None:
            structure = self._index.structure(number)
            return structure if not allow or allow(structure.skill) else None

        ranked = self._rank(request, allowed)
        decision = decide(request, ranked, self.thresholds, lambda part: self._rank(part, allowed))
        return answer_for(text, request, ranked, decision)

    def _rank(
        self, request: Request, allowed: Callable[[int], Structure | None]
    ) -> list[Candidate]:
        query = Query(request, self._index)

        def first(length: int, numbers: Iterable[int]) -> dict[int, Structure]:
            return dict(islice(((n, found) for n in numbers if (found := allowed(n))), length))

        length = tuning.SEMANTIC_SHORTLIST if self._meanings else tuning.SHORTLIST
        shortlist = first(length, query.best_first()) | first(tuning.SHORTLIST, query.named())
        if not self._meanings or not request.weights:
            return rank(query, shortlist, None)
        reading = self._meanings.read(request.text, self._index)
        shortlist |= first(tuning.NEAREST, self._meanings.nearest_first(reading))
        return rank(
            query, shortlist, self._meanings.compare(reading, query, self._index, shortlist)
        )


def is_known_command(skill: str, command: str, library: Library | None = None) -> bool:
    """Whether that skill's manifest declares that command. By default, of the installed skills."""
    with Router(Library.installed() if library is None else library) as router:
        found = router.skill(skill)
    return found is not None and command in found.commands
