"""Reads what Claude Code's transcripts say of skills, a line at a time, trusting no field."""

import json
import os
import re
from collections.abc import Iterator
from datetime import datetime
from functools import lru_cache
from typing import Literal, NamedTuple

from plait.hosts.messages import LABEL_PATTERN
from plait.runtimes.stream import Json, list_of, map_of, read_events, text_of, whole_text
from plait.text import MIB

_PROMPT_CHARACTERS = 2000
_INVOCATION = re.compile(r"<command-name>(/?)([^<\s]+)</command-name>")
# The CLI writes these as if the user had.
_NOT_TYPED = re.compile(r"\s*(?:<[a-z]+[-_][a-z_-]+[ >]|\[Request interrupted)")


class Listing(NamedTuple):
    chars: dict[str, int]
    """The size of each skill's line."""


class Use(NamedTuple):
    skill: str
    how: Literal["model", "user", "agent", "hook", "suggestion"]


class Read(NamedTuple):
    """The model opened a skill's file itself."""

    path: str


class Spawn(NamedTuple):
    agent: str


class Prompt(NamedTuple):
    text: str


Fact = Listing | Use | Read | Prompt | Spawn


class Row(NamedTuple):
    id: str
    """A fork of a session repeats its rows, with their ids."""
    at: float
    cwd: str
    facts: list[Fact]


class Transcripts:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.files = self.bytes = self.damaged_lines = 0
        self.unreadable: list[str] = []

    def sessions(self, since: float) -> Iterator[tuple[str, Iterator[Row]]]:
        """Each session's id and rows, those of its subagents last."""
        for project in self._list(self.folder):
            for entry in self._list(project.path) if project.is_dir() else ():
                if entry.name.endswith(".jsonl"):
                    yield entry.name.removesuffix(".jsonl"), self._session(entry.path, since)

    def _list(self, folder: str) -> list[os.DirEntry[str]]:
        try:
            return sorted(os.scandir(folder), key=lambda entry: entry.name)
        except FileNotFoundError:
            pass
        except OSError as error:
            self.unreadable.append(f"{folder}: {error.strerror}")
        return []

    def _session(self, path: str, since: float) -> Iterator[Row]:
        subagents = os.walk(f"{path.removesuffix('.jsonl')}/subagents")
        others = (f"{parent}/{name}" for parent, _, names in subagents for name in names)
        for file in (path, *(other for other in others if other.endswith(".jsonl"))):
            try:
                if os.path.isfile(file) and os.path.getmtime(file) >= since:
                    yield from filter(None, map(_row, self._events(file)))
            except OSError as error:
                self.unreadable.append(f"{file}: {error.strerror}")

    def _events(self, path: str) -> Iterator[Json]:
        with open(path, "rb", buffering=MIB // 4) as file:
            self.files += 1
            while line := file.readline(MIB):
                if len(line) == MIB and not line.endswith(b"\n"):
                    end = os.fstat(file.fileno()).st_size
                    lines = read_events(path, file.tell() - MIB, final=False)
                    end, event = next(lines, (end, {}))
                    file.seek(end)
                elif line.endswith(b"\n") and _may_matter(line):  # A last half is being written.
                    event = _parse(line)
                else:
                    continue
                if event is None:
                    self.damaged_lines += 1
                else:
                    yield event
            self.bytes += file.tell()


def _may_matter(line: bytes) -> bool:
    """Most of a transcript is requests and tool results, which need not be parsed."""
    if line.startswith(b'{"type":"api-request'):
        return False
    if b'"tool_use_id"' in line:
        return b'"commandName"' in line or b'SKILL.md"' in line
    return (
        b'"user"' in line
        or b'"skill_listing"' in line
        or b"[Plait] " in line
        or b'"subagent_type"' in line
    )


def _parse(line: bytes) -> Json | None:
    try:
        event = json.loads(line.decode(errors="replace").removeprefix("\ufeff"))
    except (ValueError, RecursionError):
        return None
    return event if isinstance(event, dict) else None


def _row(event: Json) -> Row | None:
    if event.get("type") == "attachment":
        facts = list(_attached(map_of(event.get("attachment"))))
    elif event.get("type") == "assistant":
        blocks = map(map_of, list_of(map_of(event.get("message")).get("content")))
        names = (text_of(map_of(block.get("input")).get("subagent_type")) for block in blocks)
        facts = [Spawn(name) for name in names if name]
    else:
        facts = list(_said(event)) if event.get("type") == "user" else []
    try:
        at = datetime.fromisoformat(text_of(event.get("timestamp"))).timestamp()
    except (ValueError, OverflowError, OSError):
        return None
    return Row(text_of(event.get("uuid")), at, text_of(event.get("cwd")), facts) if facts else None


def _attached(attachment: Json) -> Iterator[Fact]:
    content = attachment.get("content")
    if attachment.get("type") == "skill_listing":
        names = tuple(map(text_of, list_of(attachment.get("names"))))
        yield _listing(whole_text(content), names)
    elif attachment.get("type") == "hook_additional_context":
        # A large skill comes in parts, and only the first counts.
        label = rf"{LABEL_PATTERN}(?![^\n]*This is part (?!1 of))"
        for found in re.finditer(label, "\n".join(map(text_of, list_of(content)))):
            yield Use(found[1], "hook" if found[0].startswith("[Plait] Pinned") else "suggestion")


@lru_cache(16)
def _listing(text: str, names: tuple[str, ...]) -> Listing:
    """A description may have several lines, and a skill past the listing's budget has none."""
    chars, current = dict.fromkeys(names, 0), ""
    for line in text.split("\n"):
        name = line[2:].partition(": ")[0] if line.startswith("- ") else ""
        if name and (name in chars or not names):
            current = name
        if current:
            chars[current] = chars.get(current, 0) + len(line) + 1
    return Listing(chars)


def _said(event: Json) -> Iterator[Fact]:
    if "toolUseResult" in event:
        result = map_of(event["toolUseResult"])
        if (name := text_of(result.get("commandName"))) and result.get("success") is not False:
            yield Use(name, "model")
        elif path := text_of(map_of(result.get("file")).get("filePath")):
            yield Read(path)
        return
    content = map_of(event.get("message")).get("content")
    blocks = [map_of(block).get("text") for block in list_of(content)] or [content]
    texts = [text for text in map(text_of, blocks) if text.strip()]
    if texts and texts[0].startswith("<command-") and (called := _INVOCATION.search(texts[0])):
        yield Use(called[2], "user" if called[1] else "agent")
    elif not any(map(event.get, ("isMeta", "isSidechain", "isCompactSummary"))):
        typed = "\n".join(text for text in texts if not _NOT_TYPED.match(text))
        if typed:
            yield Prompt(typed[:_PROMPT_CHARACTERS])
