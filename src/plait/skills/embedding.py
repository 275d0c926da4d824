"""A small sentence-embedding model in ONNX form, from a folder or the Hugging Face Hub."""

import os
from typing import Any

import numpy as np
import onnxruntime
import tokenizers

from plait.errors import PlaitError
from plait.skills.scanning import stamp_of
from plait.text import one_line, well_formed

Vectors = np.ndarray[Any, np.dtype[np.float32]]

_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_MOST_TOKENS = 256


class Model:
    def __init__(self, name: str) -> None:
        tokenizer, weights = _files_of(name)
        self.identity = ascii([os.path.realpath(weights), stamp_of(weights)])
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
            (self.width,) = self.embed("a trial").shape
        except Exception as error:  # ONNX Runtime's errors share no other base class.
            reason = one_line(str(error), 200)
            raise PlaitError(f"{name} is not a usable embedding model: {reason}") from None

    def embed(self, text: str) -> Vectors:
        """A vector of length 1."""
        # One text at a time: in a quantised model, a batch's other texts would change the result.
        ids = np.array([list(self._tokenizer.encode(well_formed(text)).ids)], np.int64)
        given = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        tokens = self._session.run(None, {name: given[name] for name in self._inputs})[0][0]
        mean = tokens.mean(axis=0)
        return np.asarray(mean / np.linalg.norm(mean), np.float32)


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
