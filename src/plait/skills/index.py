"""The index of one library: a disposable SQLite file that many processes share."""

import _sqlite3 as sqlite3  # The package adds only dates, and their import would slow the hook.
import os
import zlib
from array import array
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from plait import __version__
from plait.home import home, in_home
from plait.skills.entry import Entry
from plait.skills.library import Library
from plait.skills.places import Place
from plait.skills.scanning import stamp_of

# A posting is a skill's number above 8 bits of score, so a term's postings sort by skill.
SCORE_BITS, SCORE_MASK, SCORE_STEP = 8, 255, 0.0125

_KEPT_INDEXES = 40


def existing_places(library: Library) -> list[Place]:
    """Only these make an index's identity, so projects without skills share one index."""
    return [place for place in library.places if os.path.exists(place.path)]


class Index:
    def __init__(self, library: Library, wait: float) -> None:
        self._wait = wait
        self.places = existing_places(library)
        self.identity = ascii([__version__, _code_stamp(), self.places])
        self.path = in_home("skills", f"index-{zlib.crc32(self.identity.encode()):08x}.sqlite")
        self.db = self._connect()

    def _connect(self) -> sqlite3.Connection:
        try:
            if not os.path.exists(self.path):
                self._create_file()
            if os.access(self.path, os.W_OK) and os.access(in_home("skills"), os.W_OK):
                return self._open(self.path)
        except (OSError, sqlite3.OperationalError):
            pass
        return self._open(":memory:")

    def _open(self, path: str) -> sqlite3.Connection:
        return sqlite3.connect(
            path, timeout=self._wait, isolation_level=None, check_same_thread=False
        )

    def _create_file(self) -> None:
        from plait.files import make_folder

        make_folder(folder := home() / "skills")
        with suppress(OSError):
            by_age = sorted(folder.glob("index-*.sqlite"), key=os.path.getatime)
            for path in by_age[:-_KEPT_INDEXES]:
                path.unlink()
        os.close(os.open(self.path, os.O_WRONLY | os.O_CREAT, 0o600))

    def start_again(self, *, in_memory: bool) -> None:
        self.db.close()
        if not in_memory:
            with suppress(OSError):
                os.unlink(self.path)
        self.db = self._open(":memory:") if in_memory else self._connect()

    @contextmanager
    def transaction(self, *, writes: bool = False) -> Iterator[None]:
        self.db.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
        with self.db:
            yield

    def is_built(self) -> bool:
        """Whether this code has indexed these places, however long ago."""
        if not self.db.execute("SELECT 1 FROM sqlite_master WHERE name = 'state'").fetchone():
            return False
        return bool(self.db.execute("SELECT identity FROM state").fetchone() == (self.identity,))

    def is_fresh(self, *, quick: bool = False) -> bool:
        with self.transaction():
            if not self.is_built():
                return False
            query = "SELECT paths, stamps FROM watched WHERE is_quick OR NOT ?"
            rows = self.db.execute(query, (quick,)).fetchall()
        return bool(rows) and all(
            array("q", map(stamp_of, paths.split(b"\0") if paths else ())).tobytes() == stamps
            for paths, stamps in rows
        )

    def size(self) -> int:
        return int(self.db.execute("SELECT skills FROM state").fetchone()[0])

    def postings(self, terms: Iterable[str]) -> dict[str, "array[int]"]:
        found: dict[str, array[int]] = {}
        wanted = list(terms)
        for start in range(0, len(wanted), 500):
            some = wanted[start : start + 500]
            query = f"SELECT term, postings FROM terms WHERE term IN ({','.join('?' * len(some))})"
            found |= {term: array("I", data) for term, data in self.db.execute(query, some)}
        return found

    def faults(self) -> list[str]:
        rows = self.db.execute("SELECT fault FROM faults ORDER BY path, fault")
        return [fault.decode(errors="surrogatepass") for (fault,) in rows]

    def entry(self, number: int) -> Entry:
        row = self.db.execute("SELECT entry FROM skills WHERE id = ?", (number,)).fetchone()
        return Entry.decode(row[0])

    def named(self, name: str) -> Entry | None:
        row = self.db.execute("SELECT entry FROM skills WHERE name = ?", (ascii(name),))
        return next((Entry.decode(text) for (text,) in row.fetchall()), None)

    def entries(self) -> Iterator[Entry]:
        return (Entry.decode(text) for (text,) in self.db.execute("SELECT entry FROM skills"))


def _code_stamp() -> int:
    """Changes with the code that writes an index, so that no format number can be forgotten."""
    folder = os.path.dirname(__file__)
    names = [name for name in sorted(os.listdir(folder)) if name.endswith(".py")]
    return hash(tuple(stamp_of(f"{folder}/{name}") for name in (*names, "../front_matter.py")))
