"""One skill, and reading it from its files."""

import os
from collections.abc import Callable

from plait.errors import PlaitError
from plait.light_typing import NamedTuple
from plait.skills.document import Document, read_document
from plait.skills.manifest import Manifest, read_manifest
from plait.skills.scanning import Found

_LONGEST_FIRST_LINE = 300


class Skill(NamedTuple):
    name: str
    """What its host calls it: `name`, or `plugin:name`."""
    description: str
    path: str
    """Its SKILL.md, or the one file of a command."""
    source: str
    """`managed`, `user`, `project`, `plugin` or `given`."""
    host: str
    """`claude`, `codex`, `dsh`, or empty in a folder that the caller named."""
    size: int
    """Of that file, in bytes."""
    is_command: bool
    is_manual_only: bool
    """Only a person may invoke it."""
    commands: tuple[str, ...]
    """Those that its manifest declares."""

    @property
    def folder(self) -> str | None:
        """The folder of its bundled files. A skill that is one loose file has none."""
        folder, name = os.path.split(self.path)
        return folder if name.lower() == "skill.md" and not self.is_command else None

    def read(self) -> Document:
        """Its front matter (`header`) and `body`, as they are on disk now."""
        return read_document(self.path)


class Loaded(NamedTuple):
    found: Found
    skill: Skill
    document: Document
    manifest: Manifest | None
    manifest_faults: list[str]


def load(found: Found, read: Callable[[str], Document] = read_document) -> Loaded:
    """Raises `PlaitError` with the reason if the file cannot serve as a skill."""
    place, document = found.place, read(found.path)
    manifest, faults = read_manifest(found.manifest) if found.manifest else (None, [])
    name, description = document.text_of("name"), document.text_of("description")
    if place.host == "dsh" and not (name and description):
        raise PlaitError(f"{found.path}: DeepSeek Harness needs a name and a description")
    if place.host == "codex" and not description:
        raise PlaitError(f"{found.path}: Codex needs a description")
    name = name if name and place.names_by_header else found.name
    name = f"{place.plugin}:{name}" if place.plugin else name
    if name in place.switched_off or found.path in place.switched_off:
        raise PlaitError(f"{found.path}: switched off in {place.host}'s settings")
    is_manual = document.text_of("disable-model-invocation").lower() in ("true", "yes", "on", "1")
    try:
        size = os.path.getsize(found.path)
    except OSError as error:
        raise PlaitError(f"cannot read {found.path}: {error.strerror}") from None
    skill = Skill(
        name=name,
        description=description or (manifest and manifest.description) or _first_line(document),
        path=found.path,
        source=place.source,
        host=place.host,
        size=size,
        is_command=place.layout == "commands",
        is_manual_only=is_manual or name in place.manual_only,
        commands=tuple(manifest.commands) if manifest else (),
    )
    return Loaded(found, skill, document, manifest, faults)


def needs_invoking(document: Document) -> bool:
    """Whether it relies on what Claude Code does only when it is invoked."""
    body = f" {document.body}"
    takes_arguments = "$ARGUMENTS" in body or "arguments" in document.header
    if "argument-hint" in document.header:  # Otherwise `$1` is a price or part of a script.
        takes_arguments = takes_arguments or "$0" in body or "$1" in body
    runs_commands = any(mark in body for mark in (" !`", "\n!`", "\t!`", "```!\n"))
    return takes_arguments or runs_commands or document.text_of("context") == "fork"


def _first_line(document: Document) -> str:
    return document.body.lstrip("#- \t\n").partition("\n")[0][:_LONGEST_FIRST_LINE].strip()
