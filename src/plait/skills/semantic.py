"""Similarity of meaning. One stored vector finds a skill; the few found are then read closely."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from plait.errors import PlaitError
from plait.skills import tuning
from plait.skills.description import sentences_of, understand
from plait.skills.embedding import Model, Reading, Vectors
from plait.skills.index import Index
from plait.skills.ranking import Similarity
from plait.skills.retrieval import Query

_SAVED_TOGETHER = 200
_KEPT_IN_MEMORY = 1000


class _Views(NamedTuple):
    summary: Reading
    passages: Vectors
    """The summary, and each sentence and trigger: a request may be about just one of them."""
    opening: Vectors
    """Of its body."""


class Meanings:
    def __init__(self, model: str) -> None:
        self._model = Model(model)
        self._views = lru_cache(_KEPT_IN_MEMORY)(self._read_closely)
        self._loaded_from: object = None
        self._numbers: list[int] = []
        self._matrix: Vectors = np.zeros((0, self._model.width), np.float32)

    def embed_new_skills(self, index: Index) -> None:
        missing = (
            "SELECT id, summary FROM skills WHERE id > ? AND NOT EXISTS"
            " (SELECT 1 FROM vectors WHERE skill = id AND model = ?) ORDER BY id LIMIT ?"
        )
        # The model runs outside the lock, so the skill may have changed by the time it is saved.
        save = "REPLACE INTO vectors SELECT id, ?, ? FROM skills WHERE id = ? AND summary = ?"
        last = 0
        while rows := index.db.execute(
            missing, (last, self._model.identity, _SAVED_TOGETHER)
        ).fetchall():
            vectors = [self._model.embed(summary.decode(errors="replace")) for _, summary in rows]
            with index.transaction(writes=True):
                for row, vector in zip(rows, vectors, strict=True):
                    index.db.execute(save, (self._model.identity, vector.tobytes(), *row))
            last = rows[-1][0]

    def read(self, text: str, index: Index) -> Reading:
        self._load(index)
        return self._model.read(text, tuning.OPENING_TOKENS)

    def nearest_first(self, request: Reading) -> Iterator[int]:
        rows = np.argsort(-(self._matrix @ request.whole), kind="stable")
        return (self._numbers[row] for row in rows)

    def compare(
        self, request: Reading, query: Query, index: Index, shortlist: Iterable[int]
    ) -> dict[int, Similarity]:
        counts = Counter(request.terms)
        weights = np.array([query.weights.get(term, 0) / counts[term] for term in request.terms])
        similarities = {}
        for number in shortlist:
            views = self._views(index, number)
            passage, opening = (views.passages @ request.whole).max(), views.opening @ request.whole
            closest = (request.words @ views.summary.words.T).max(axis=1, initial=0)
            similarities[number] = Similarity(
                meaning=float(passage + tuning.OPENING_SHARE * (opening - passage)),
                words=float(weights @ np.maximum(closest - tuning.UNRELATED_WORDS, 0)),
            )
        return similarities

    def _read_closely(self, index: Index, number: int) -> _Views:
        (text,) = index.db.execute("SELECT summary FROM skills WHERE id = ?", (number,)).fetchone()
        summary, structure = (
            self._model.read(text.decode(errors="replace")),
            index.structure(number),
        )
        sentences = sentences_of(understand(structure.skill.description).purpose)
        phrases = [p.text for p in structure.phrases if p.kind in ("trigger", "use_when", "intent")]
        texts = sentences[: tuning.MOST_SENTENCES] + phrases[: tuning.MOST_TRIGGERS]
        passages = np.array([summary.whole, *map(self._model.embed, dict.fromkeys(texts))])
        body = ""
        with suppress(PlaitError):
            body = structure.skill.read().body.strip()[: tuning.OPENING_CHARACTERS]
        return _Views(summary, passages, self._model.embed(body) if body else summary.whole)

    def _load(self, index: Index) -> None:
        db = index.db
        state = (db, db.total_changes, db.execute("PRAGMA data_version").fetchone())
        if state == self._loaded_from:
            return
        self._numbers, data = [], bytearray()
        query = "SELECT skill, vector FROM vectors WHERE model = ?"
        for number, vector in db.execute(query, (self._model.identity,)):
            self._numbers.append(number)
            data += vector
        self._matrix = np.frombuffer(data, np.float32).reshape(
            len(self._numbers), self._model.width
        )
        self._loaded_from = state
        self._views.cache_clear()
