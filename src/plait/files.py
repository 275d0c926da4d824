"""Private files and folders, written so that a reader never sees half of one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


def make_folder(path: Path) -> None:
    """Like `mkdir -p`, but every folder it makes is private."""
    try:
        path.mkdir(0o700, exist_ok=True)
    except FileNotFoundError:
        make_folder(path.parent)
        path.mkdir(0o700, exist_ok=True)


def private(path: str, flags: int) -> int:
    """An opener for `open`."""
    return os.open(path, flags, 0o600)


def write_file(path: Path, data: bytes) -> None:
    with open(path, "wb", opener=private) as file:
        file.write(data)


@contextmanager
def replacing(path: Path, *, sync: bool = False) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is whole."""
    draft = f"{path}.{os.getpid()}.tmp"
    try:
        with open(draft, "wb", opener=private) as file:
            yield file
            if sync:
                file.flush()
                os.fsync(file.fileno())
        os.replace(draft, path)
    except BaseException:
        Path(draft).unlink(missing_ok=True)
        raise


def sync_path(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def read_tail(path: Path, size: int) -> str:
    """The text of a file's last `size` bytes; empty if there is no such file."""
    try:
        with path.open("rb") as file:
            file.seek(max(0, os.fstat(file.fileno()).st_size - size))
            return file.read().decode(errors="replace")
    except FileNotFoundError:
        return ""


def read_excerpt(path: Path, size: int) -> str:
    """A file's text in at most `size` bytes, its middle cut; empty if there is no such file."""
    try:
        with path.open("rb") as file:
            whole = os.fstat(file.fileno()).st_size
            if whole <= size:
                return file.read().decode(errors="replace")
            gap = f"\n[... the middle of {whole} bytes is cut ...]\n"
            half = (size - len(gap)) // 2
            head = file.read(half)
            file.seek(whole - half)
            return head.decode(errors="ignore") + gap + file.read().decode(errors="ignore")
    except FileNotFoundError:
        return ""
