"""Which skills a conversation already holds, by its host's transcript.

Both hosts write that late, so while a session runs it only adds to what the session's record knows.
"""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress

from plait.hosts.messages import LABEL_PATTERN
from plait.light_typing import Any

# Stands for the version of a skill that the user or the model invoked.
INVOKED = "invoked"

_COMPACTIONS = (b'"subtype":"compact_boundary"', b'"type":"compacted"')
_CLUES = (b"[Plait] ", b"<command-name>", b'"commandName"', b"<skill>")
_INVOCATION = r"(?:<command-name>/|<skill>\s*<name>)([^<\s]+)<"


def invoked_by(host: str, prompt: str) -> set[str]:
    """The names that the host itself expands in this prompt."""
    if host == "codex":
        return set(re.findall(r"\$([\w-]+(?::[\w-]+)*)", prompt)) if "$" in prompt else set()
    return {prompt.split(maxsplit=1)[0][1:]} if prompt.startswith("/") else set()


def is_written(transcript: str) -> bool:
    return os.path.isfile(transcript) and os.path.getsize(transcript) > 0


def skills_in(transcript: str) -> dict[str, str]:
    """The version of each skill that came after the last compaction."""
    versions: dict[str, str] = {}
    for line in _lines_with_clues(transcript):
        with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
            versions |= _skills_in_row(json.loads(line))
    return versions


def _lines_with_clues(transcript: str) -> list[bytes]:
    if not is_written(transcript):
        return []
    import mmap

    lines = {}
    with (
        suppress(OSError),
        open(transcript, "rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
    ):
        since = max(0, *(data.rfind(mark, 0) for mark in _COMPACTIONS))
        for clue in _CLUES:
            end = since
            while (at := data.find(clue, end)) >= 0:
                start, end = data.rfind(b"\n", 0, at) + 1, data.find(b"\n", at) + 1 or len(data)
                lines[start] = data[start:end]
    return [lines[start] for start in sorted(lines)]


def _skills_in_row(row: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Other rows repeat these texts, or quote them in a tool's output."""
    if row["type"] == "attachment" and row["attachment"]["type"] == "hook_additional_context":
        yield from re.findall(LABEL_PATTERN, "\n".join(row["attachment"]["content"]))
    elif row["type"] == "user" and "toolUseResult" in row:
        yield str(row["toolUseResult"]["commandName"]), INVOKED
    elif row["type"] == "user":
        yield from _invocations(row["message"]["content"])
    elif row["type"] == "response_item":
        text = "\n".join(part.get("text", "") for part in row["payload"]["content"])
        if row["payload"]["role"] == "developer":
            yield from re.findall(LABEL_PATTERN, text)
        elif row["payload"]["role"] == "user":
            yield from _invocations(text)


def _invocations(text: str) -> list[tuple[str, str]]:
    is_expansion = text.startswith(("<command-", "<skill>"))
    return [(name, INVOKED) for name in re.findall(_INVOCATION, text)] if is_expansion else []
