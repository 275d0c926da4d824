"""Brings an index up to date, reading only the skills that have changed."""

import os
import zlib
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator

from plait.errors import PlaitError
from plait.skills.examples import Examples, examples_path, load_examples
from plait.skills.fields import index_fields
from plait.skills.index import SCORE_BITS, SCORE_MASK, SCORE_STEP, Index
from plait.skills.library import distinct, free_name
from plait.skills.places import upwards
from plait.skills.scanning import Found, Scan
from plait.skills.skill import Loaded, load

_TABLES = {
    "state": "(identity TEXT, skills INTEGER)",
    "watched": "(paths BLOB, stamps BLOB, is_quick INTEGER)",
    # Every readable file, shadowed or not, so that names can be settled without reading again.
    "files": "(path BLOB PRIMARY KEY, version TEXT, name BLOB, skill INTEGER) WITHOUT ROWID",
    "faults": "(path BLOB, fault BLOB, PRIMARY KEY (path, fault) ON CONFLICT IGNORE)",
    "skills": "(id INTEGER PRIMARY KEY, name TEXT UNIQUE, entry TEXT, summary, terms)",
    "terms": "(term TEXT PRIMARY KEY, postings BLOB)",
    "vectors": "(skill INTEGER PRIMARY KEY, model TEXT, vector BLOB)",
}
_LAST_NUMBER = 1 << 23
_QUICKLY_CHECKED = 100


def update(index: Index) -> None:
    with index.transaction(writes=True):
        # Scanned under the lock: an older view of the folders never replaces a newer one.
        scan = Scan(index.places)
        scan.watch(examples_path())
        if not index.is_built() or _last_number(index) > _LAST_NUMBER:
            for table, columns in _TABLES.items():
                index.db.execute(f"DROP TABLE IF EXISTS {table}")
                index.db.execute(f"CREATE TABLE {table} {columns}")
        count = _Update(index, scan).run()
        for table in ("state", "watched"):
            index.db.execute(f"DELETE FROM {table}")
        index.db.execute("INSERT INTO state VALUES (?, ?)", (index.identity, count))
        index.db.executemany("INSERT INTO watched VALUES (?, ?, ?)", _watched(scan))


def _watched(scan: Scan) -> Iterator[tuple[bytes, bytes, bool]]:
    """A quick look covers the folders that hold skills, and the skills that were edited last."""
    newest_first = sorted(scan.found, key=lambda one: -getattr(scan.watch(one.path), "st_mtime", 0))
    older = {found.own_folder or found.path for found in newest_first[_QUICKLY_CHECKED:]}
    slow = {path for path in scan.stamps if not older.isdisjoint(upwards(path, "/"))}
    for is_quick in (True, False):
        stamps = {path: it for path, it in scan.stamps.items() if (path not in slow) == is_quick}
        yield b"\0".join(map(os.fsencode, stamps)), array("q", stamps.values()).tobytes(), is_quick


def _last_number(index: Index) -> int:
    return int(index.db.execute("SELECT max(id) FROM skills").fetchone()[0] or 0)


def _encode(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


class _Update:
    def __init__(self, index: Index, scan: Scan) -> None:
        self._index, self._db, self._scan = index, index.db, scan
        self._known = {row[0]: row[1:] for row in self._db.execute("SELECT * FROM files")}
        self._names = dict(self._db.execute("SELECT id, name FROM skills"))
        self._last = _last_number(index)
        self._taken: set[str] = set()
        self._added: defaultdict[str, array[int]] = defaultdict(lambda: array("I"))
        self._removed: defaultdict[str, list[int]] = defaultdict(list)
        try:
            self._examples, faults = load_examples(), []
        except PlaitError as error:
            self._examples, faults = Examples({}, {}), [str(error)]
        self._keep_faults(b"", faults)

    def run(self) -> int:
        for found in distinct(self._scan.found):
            try:
                self._visit(found)
            except PlaitError:
                continue  # `plait skills list` says why.
            self._known.pop(os.fsencode(found.path), None)
        for path, (_, _, number) in self._known.items():
            self._db.execute("DELETE FROM files WHERE path = ?", (path,))
            self._keep_faults(path, ())
            self._remove(number)
        self._write_postings()
        return len(self._taken)

    def _visit(self, found: Found) -> None:
        path, version = os.fsencode(found.path), self._scan.version_of(found, examples_path())
        old_version, old_name, number = self._known.get(path, (None, b"", None))
        loaded = None if version and version == old_version else load(found)
        own_name = loaded.skill.name if loaded else old_name.decode(errors="surrogatepass")
        name = free_name(own_name, found, self._taken)
        if loaded or self._names.get(number) != (name and ascii(name)):
            self._remove(number)
            number = self._add(loaded or load(found), name) if name else None
            row = (path, version, _encode(own_name), number)
            self._db.execute("REPLACE INTO files VALUES (?, ?, ?, ?)", row)
        if loaded:
            self._keep_faults(path, (*loaded.document.problems, *loaded.manifest_faults))
        if name:
            self._taken.add(name)

    def _keep_faults(self, path: bytes, faults: Iterable[str]) -> None:
        self._db.execute("DELETE FROM faults WHERE path = ?", (path,))
        rows = [(path, _encode(fault)) for fault in faults]
        self._db.executemany("INSERT INTO faults VALUES (?, ?)", rows)

    def _add(self, loaded: Loaded, name: str) -> int:
        for (weaker,) in self._db.execute("SELECT id FROM skills WHERE name = ?", [ascii(name)]):
            self._remove(weaker)
        named = loaded._replace(skill=loaded.skill._replace(name=name))
        indexed = index_fields(named, self._examples.of(name, loaded.document))
        self._last += 1
        base, added = self._last << SCORE_BITS, self._added
        for term, score in indexed.scores.items():
            added[term].append(base | (round(score / SCORE_STEP) & SCORE_MASK))
        terms = zlib.compress("\n".join(indexed.scores).encode(), 1)
        row = (self._last, ascii(name), indexed.entry.encode(), _encode(indexed.summary), terms)
        self._db.execute("INSERT INTO skills VALUES (?, ?, ?, ?, ?)", row)
        return self._last

    def _remove(self, number: int | None) -> None:
        if number is None or self._names.pop(number, None) is None:
            return
        (terms,) = self._db.execute("SELECT terms FROM skills WHERE id = ?", (number,)).fetchone()
        for term in zlib.decompress(terms).decode().splitlines():
            self._removed[term].append(number)
        self._db.execute("DELETE FROM skills WHERE id = ?", (number,))
        self._db.execute("DELETE FROM vectors WHERE skill = ?", (number,))

    def _write_postings(self) -> None:
        terms = sorted(self._added.keys() | self._removed.keys())
        for start in range(0, len(terms), 500):
            some = terms[start : start + 500]
            stored, rows = self._index.postings(some), []
            for term in some:
                postings = stored.get(term) or array("I")
                for number in sorted(self._removed.get(term, ()), reverse=True):
                    del postings[bisect_left(postings, number << SCORE_BITS)]
                postings.extend(self._added.pop(term, ()))
                rows.append((term, postings.tobytes()))
            emptied = [(term,) for term, data in rows if not data]
            self._db.executemany("REPLACE INTO terms VALUES (?, ?)", rows)
            self._db.executemany("DELETE FROM terms WHERE term = ?", emptied)
