"""Private files and folders, written so that a reader never sees half of one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from plait.light_typing import BinaryIO

AnyPath = str | os.PathLike[str]


def make_folder(path: AnyPath) -> None:
    """Like `mkdir -p`, but every folder it makes is private."""
    try:
        os.mkdir(path, 0o700)
    except FileNotFoundError:
        make_folder(os.path.dirname(os.path.abspath(path)))
        os.makedirs(path, 0o700, exist_ok=True)
    except OSError:
        if not os.path.isdir(path):
            raise


def remove_file(path: AnyPath) -> None:
    with suppress(FileNotFoundError):
        os.unlink(path)


def private(path: str, flags: int) -> int:
    """An opener for `open`."""
    return os.open(path, flags, 0o600)


def write_file(path: AnyPath, data: bytes) -> None:
    with open(path, "wb", opener=private) as file:
        file.write(data)


@contextmanager
def replacing(path: AnyPath, *, sync: bool = False) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is whole."""
    draft = f"{path}.{os.getpid()}.tmp"
    try:
        with open(draft, "wb", opener=private) as file:
            yield file
            if sync:
                file.flush()
                sync_file(file.fileno())
        os.replace(draft, path)
    except BaseException:
        remove_file(draft)
        raise


def sync_file(descriptor: int) -> None:
    """Returns once its content would survive a power cut."""
    import fcntl

    # On macOS `fsync` leaves it in the drive's cache. Some file systems there can do no more.
    if full_sync := getattr(fcntl, "F_FULLFSYNC", None):
        with suppress(OSError):
            fcntl.fcntl(descriptor, full_sync)
            return
    getattr(os, "fdatasync", os.fsync)(descriptor)


def sync_path(path: AnyPath) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        sync_file(descriptor)
    finally:
        os.close(descriptor)


def read_tail(path: AnyPath, size: int) -> str:
    """The text of a file's last `size` bytes; empty if there is no such file."""
    try:
        with open(path, "rb") as file:
            file.seek(max(0, os.fstat(file.fileno()).st_size - size))
            return file.read().decode(errors="replace")
    except FileNotFoundError:
        return ""


def read_excerpt(path: AnyPath, size: int) -> str:
    """A file's text in at most `size` bytes, its middle cut; empty if there is no such file."""
    try:
        with open(path, "rb") as file:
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


def create_file(path: AnyPath, data: bytes) -> bool:
    """For a file that is the user's own, and so not private. False if something is there."""
    os.makedirs(os.path.dirname(os.path.abspath(path)), exist_ok=True)
    try:
        with open(path, "xb") as file:
            file.write(data)
    except FileExistsError:
        return False
    return True


def markdown_in(top: str) -> list[str]:
    """Every Markdown file in a folder and below it, through links."""
    found, entered = [], set[str]()
    for folder, folders, files in os.walk(top, followlinks=True):
        if (real := os.path.realpath(folder)) in entered:
            folders.clear()
            continue
        entered.add(real)
        found += [f"{folder}/{name}" for name in files if name.endswith(".md")]
    return sorted(found)
