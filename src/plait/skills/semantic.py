"""Similarity of meaning, from a small sentence-embedding model in ONNX form."""

import os
from typing import Any

from plait.errors import PlaitError
from plait.skills import tuning
from plait.skills.index import Index
from plait.skills.scanning import stamp_of
from plait.text import encode, one_line

try:
    import numpy as np
    import onnxruntime
    import tokenizers
except ImportError as error:
    raise PlaitError(
        f"semantic routing needs {error.name}; install Plait with its extra: 'plait[semantic]'"
    ) from None

Vectors = np.ndarray[Any, np.dtype[np.float32]]

_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_MOST_TOKENS = 256
_SAVED_TOGETHER = 200


class Meanings:
    def __init__(self, model: str) -> None:
        tokenizer, weights = _files_of(model)
        self._identity = ascii([os.path.realpath(weights), stamp_of(weights)])
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        options.intra_op_num_threads = 1  # Short texts gain little from more.
        try:
            editable = tokenizers.Tokenizer.from_file(tokenizer)
            editable.truncation = tokenizers.Truncation(max_length=_MOST_TOKENS)
            editable.padding = None
            self._tokenizer = editable.compile()
            self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
            self._inputs = [given.name for given in self._session.get_inputs()]
            self._width = len(self._embed("a trial"))
        except Exception as error:  # ONNX Runtime's errors share no other base class.
            reason = one_line(str(error), 200)
            raise PlaitError(f"{model} is not a usable embedding model: {reason}") from None
        self._loaded_from: object = None
        self._rows: dict[int, int] = {}
        self._numbers: list[int] = []
        self._matrix: Vectors = np.zeros((0, self._width), np.float32)

    def _embed(self, text: str) -> Vectors:
        # One text at a time: in a quantised model, a batch's other texts would change the result.
        ids = np.array([self._tokenizer.encode(encode(text).decode()).ids], np.int64)
        given = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        output = self._session.run(None, {name: given[name] for name in self._inputs})[0][0]
        vector = output.mean(axis=0) if output.ndim == 2 else output
        return np.asarray(vector / np.linalg.norm(vector), np.float32)

    def embed_new_skills(self, index: Index) -> None:
        missing = (
            "SELECT id, summary FROM skills WHERE id > ? AND NOT EXISTS"
            " (SELECT 1 FROM vectors WHERE skill = id AND model = ?) ORDER BY id LIMIT ?"
        )
        # The model runs outside the lock, so the skill may have changed by the time it is saved.
        save = "REPLACE INTO vectors SELECT id, ?, ? FROM skills WHERE id = ? AND summary = ?"
        last = 0
        while rows := index.db.execute(missing, (last, self._identity, _SAVED_TOGETHER)).fetchall():
            vectors = [self._embed(summary.decode(errors="replace")) for _, summary in rows]
            with index.transaction(writes=True):
                for row, vector in zip(rows, vectors, strict=True):
                    index.db.execute(save, (self._identity, vector.tobytes(), *row))
            last = rows[-1][0]

    def compare(self, text: str, index: Index, shortlist: list[int]) -> dict[int, float]:
        """The similarity of the text to each shortlisted skill, and to the nearest others."""
        self._load(index)
        similarities = self._matrix @ self._embed(text)
        nearest = np.argsort(-similarities, kind="stable")[: tuning.SHORTLIST // 2]
        return {
            number: round(float(similarities[self._rows[number]]), 5) if number in self._rows else 0
            for number in (*shortlist, *(self._numbers[row] for row in nearest))
        }

    def _load(self, index: Index) -> None:
        db = index.db
        state = (db, db.total_changes, db.execute("PRAGMA data_version").fetchone())
        if state == self._loaded_from:
            return
        self._numbers, data = [], bytearray()
        query = "SELECT skill, vector FROM vectors WHERE model = ?"
        for number, vector in db.execute(query, (self._identity,)):
            self._numbers.append(number)
            data += vector
        self._rows = {number: row for row, number in enumerate(self._numbers)}
        self._matrix = np.frombuffer(data, np.float32).reshape(len(self._numbers), self._width)
        self._loaded_from = state


def _files_of(model: str) -> tuple[str, str]:
    """The tokenizer and the weights."""
    folder = os.path.expanduser(model)
    if os.path.isdir(folder):
        weights = [path for name in _WEIGHTS if os.path.isfile(path := f"{folder}/{name}")]
        if not weights or not os.path.isfile(f"{folder}/tokenizer.json"):
            raise PlaitError(f"{model} must hold tokenizer.json and one of {', '.join(_WEIGHTS)}")
        return f"{folder}/tokenizer.json", weights[0]
    if model.startswith((".", "/", "~")):
        raise PlaitError(f"the model folder {model} does not exist")
    return _from_hub(model)


def _from_hub(model: str) -> tuple[str, str]:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import RemoteEntryNotFoundError

    try:
        # Once it is cached, routing stays offline.
        cached = [try_to_load_from_cache(model, name) for name in ("tokenizer.json", *_WEIGHTS)]
        paths = [path for path in cached if isinstance(path, str)]
        if isinstance(cached[0], str) and len(paths) > 1:
            return paths[0], paths[1]
        tokenizer = hf_hub_download(model, "tokenizer.json")
        for name in _WEIGHTS:
            try:
                return tokenizer, hf_hub_download(model, name)
            except RemoteEntryNotFoundError:
                continue
        reason = "it has no ONNX weights"
    except Exception as error:  # The hub's client also lets its HTTP library's errors through.
        reason = one_line(str(error), 200)
    raise PlaitError(f"cannot get the model {model}: {reason}; --model also takes a folder")
