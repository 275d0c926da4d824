"""Copies of skills that cannot widen the node that they are given to."""

import json
import os
import re
from collections.abc import Iterator

from plait.errors import PlaitError
from plait.skills import Skill
from plait.skills.document import Document, read_document
from plait.text import MIB, encode

_MOST_FILES = 2000
_NOT_BUNDLED = ("node_modules", "__pycache__")
_KEPT_KEYS = ("description", "when_to_use")


def folder_name(skill: Skill) -> str:
    return re.sub(r"[^\w.-]+", "-", skill.name).lstrip(".") or "skill"


def with_header(fields: dict[str, str], body: str) -> bytes:
    lines = [
        f"{key}: {json.dumps(text, ensure_ascii=False)}" for key, text in fields.items() if text
    ]
    return encode("\n".join(["---", *lines, "---", body]))


def defused(name: str, document: Document) -> bytes:
    """For a CLI that loads the file itself: no tool grant, hook, inline command or `@path`."""
    body = re.sub(r"(?<![\w\\])@(?=\S)", r"\\@", document.body)
    body = re.sub(r"!(?=`)|(?<=```)!|(?<=~~~)!", " ! ", body)
    return with_header({"name": name, **{k: document.text_of(k) for k in _KEPT_KEYS}}, body)


def bundled_files(skill: Skill) -> Iterator[tuple[str, bytes]]:
    """Each by its path in the skill's folder. Not hidden files, large ones, or links that leave."""
    if not skill.folder:
        return
    root, count = os.path.realpath(skill.folder), 0
    for parent, folders, names in os.walk(root):
        folders[:] = sorted(name for name in folders if name[0] != "." and name not in _NOT_BUNDLED)
        for name in sorted(names):
            path, is_skill = os.path.join(parent, name), name.lower() == "skill.md"
            is_inside = os.path.realpath(path).startswith(f"{root}/") and os.path.isfile(path)
            if (
                name[0] == "."
                or (is_skill and parent == root)
                or not (is_inside and path.isprintable())
            ):
                continue
            if (count := count + 1) > _MOST_FILES:
                return
            if (content := _read(path, is_skill)) is not None:
                yield os.path.relpath(path, root), content


def _read(path: str, is_skill: bool) -> bytes | None:
    try:
        if is_skill:
            return defused("", read_document(path))
        with open(path, "rb") as file:
            content = file.read(MIB + 1)
    except (OSError, PlaitError):
        return None
    return content if len(content) <= MIB else None
