"""Hashes and reads the files that go between driver and worker. A blob is one file's bytes."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

from plait.cluster.messages import CHUNK_BYTES, File


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def read_chunk(path: Path, offset: int) -> bytes:
    with path.open("rb") as file:
        file.seek(offset)
        return file.read(CHUNK_BYTES)


def describe(path: Path) -> File:
    """Of as much as it holds now: a command's service may still be adding to it."""
    digest, size = hashlib.sha256(), 0
    with path.open("rb") as file:
        found = os.fstat(file.fileno())
        while data := file.read(min(CHUNK_BYTES, found.st_size - size)):
            digest.update(data)
            size += len(data)
    return File(digest.hexdigest(), size, bool(found.st_mode & 0o100))


def holds(path: Path, file: File) -> bool:
    return path.is_file() and describe(path).digest == file.digest


def smallest(files: Iterable[tuple[Path, File]]) -> dict[str, bytes]:
    """As many as fit in one message."""
    room, blobs = CHUNK_BYTES, {}
    for path, file in sorted(files, key=lambda pair: pair[1].size):
        if (room := room - file.size) >= 0:
            blobs[file.digest] = read_chunk(path, 0)[: file.size]
    return blobs
