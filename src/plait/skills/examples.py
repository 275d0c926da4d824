"""Example requests that are kept in Plait's home, so that no skill has to be edited."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from plait.errors import PlaitError
from plait.files import replacing
from plait.home import in_home
from plait.locks import locked
from plait.skills.document import Document
from plait.text import MIB, encode, invalid_json, one_line, read_bytes


class Examples(NamedTuple):
    written: dict[str, list[str]]
    """An agent's, by the hash of the content that it wrote them for."""
    added: dict[str, list[str]]
    """The user's own, by the skill's name, so that they outlast its edits."""

    def of(self, name: str, document: Document) -> list[str]:
        written = self.written.get(content_hash(document), []) if self.written else []
        return [*written, *self.added.get(name, [])]

    def add(self, name: str, request: str) -> None:
        if not (text := " ".join(request.split())):
            raise PlaitError("the example request is empty")
        self.added[name] = list(dict.fromkeys((*self.added.get(name, ()), text)))

    def remove(self, name: str, document: Document, request: str) -> None:
        if (text := " ".join(request.split())) not in self.of(name, document):
            raise PlaitError(f"'{one_line(text, 80)}' is not one of the examples kept for {name}")
        for table, key in ((self.added, name), (self.written, content_hash(document))):
            if key in table:
                table[key] = [other for other in table[key] if other != text]


def content_hash(document: Document) -> str:
    content = [*map(document.text_of, ("name", "description", "when_to_use")), document.body]
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()


def examples_path() -> str:
    return in_home("examples.json")


def load_examples() -> Examples:
    if not os.path.exists(path := examples_path()):
        return Examples({}, {})
    try:
        data = json.loads(read_bytes(path, 256 * MIB))
        examples = Examples(data.get("written", {}), data.get("added", {}))
        lists = [texts for table in examples for texts in table.values()]
        if all(type(texts) is list and all(type(t) is str for t in texts) for texts in lists):
            return examples
    except json.JSONDecodeError as error:
        raise PlaitError(invalid_json(path, error)) from None
    except (ValueError, AttributeError, RecursionError):
        pass
    raise PlaitError(f'{path}: "written" and "added" must each map a key to a list of requests')


@contextmanager
def changing_examples() -> Iterator[Examples]:
    """Saves what is changed in them. A damaged file is refused, since it holds paid work."""
    with locked(in_home("examples.lock")):
        examples = load_examples()
        before = json.dumps(examples)
        yield examples
        if json.dumps(examples) == before:  # Any write has every skill indexed again.
            return
        with replacing(os.path.realpath(examples_path()), sync=True) as file:
            file.write(encode(json.dumps(examples._asdict(), indent=2, ensure_ascii=False) + "\n"))
