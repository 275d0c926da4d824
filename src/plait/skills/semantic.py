"""Similarity of meaning: the cosine between a request and each skill's name and description."""

import numpy as np

from plait.skills.embedding import Model, Vectors
from plait.skills.index import Index

_SAVED_TOGETHER = 200


class Embeddings:
    def __init__(self, model: str) -> None:
        self._model = Model(model)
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

    def cosines(self, text: str, index: Index) -> dict[int, float]:
        """For each skill's number, the most similar first."""
        self._load(index)
        cosines = self._matrix @ self._model.embed(text)
        scored = zip(self._numbers, cosines.tolist(), strict=True)
        return dict(sorted(scored, key=lambda pair: -pair[1]))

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
        self._matrix = np.frombuffer(data, np.float32).reshape(-1, self._model.width)
        self._loaded_from = state
