"""Matches a user's pattern against a file of any size, in flat memory."""

import mmap
import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import BinaryIO

from plait.graph.patterns import matches
from plait.text import MIB

_CONTROLS = r"[\r\x08\x1b]"
_TO_FIRST_COLUMN = re.compile(rb"\x1b\[[01]?G")
# Colours and cursor moves; titles and links; a choice of character set; any other.
_ESCAPE = re.compile(rb"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])")
_RELEASE_SECONDS = 0.002


def file_matches(pattern: str, path: Path, *, is_from_terminal: bool) -> bool:
    """A command's output matches as it was written, or as a terminal would show it."""
    with path.open("rb") as file, _contents(file) as text:
        if matches(pattern, text):
            return True
        if not (is_from_terminal and matches(_CONTROLS, text)):
            return False
    with path.open("rb") as file, TemporaryFile(dir=path.parent) as plain:
        while chunk := file.read(MIB) + file.readline(MIB):
            plain.write(as_shown(chunk))
        plain.flush()
        with _contents(plain) as text:
            return matches(pattern, text)


def as_shown(output: bytes) -> bytes:
    """Without colours, and with only the last state of a line that was drawn again."""
    text = _ESCAPE.sub(b"", _TO_FIRST_COLUMN.sub(b"\r", output)).replace(b"\r\n", b"\n")
    if b"\r" not in text and b"\b" not in text:
        return text
    return b"\n".join(map(_last_state, text.split(b"\n")))


def _last_state(line: bytes) -> bytes:
    _, is_redrawn, line = line.rstrip(b"\r").rpartition(b"\r")
    if b"\b" in line:
        kept: list[str] = []
        for character in line.decode(errors="surrogateescape"):
            kept[len(kept) - (character == "\b") :] = character.strip("\b")
        line = "".join(kept).encode(errors="surrogateescape")
    # Spaces at its end are there to cover the longer line before it.
    return line.rstrip(b" ") if is_redrawn else line


@contextmanager
def _contents(file: BinaryIO) -> Iterator[bytes | mmap.mmap]:
    """RE2 needs the whole text at once. So it is mapped, and what it has read is given back."""
    if os.fstat(file.fileno()).st_size <= MIB:
        file.seek(0)
        yield file.read()
        return
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
        is_done = threading.Event()

        def release() -> None:
            while not is_done.wait(_RELEASE_SECONDS):
                mapped.madvise(mmap.MADV_DONTNEED)

        (thread := threading.Thread(target=release)).start()
        try:
            yield mapped
        finally:
            is_done.set()
            thread.join()
