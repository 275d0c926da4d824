"""Reads the refs of a repository that a job has written to. Git would obey its settings."""

import os
import re
import stat
from contextlib import suppress

from plait.text import MIB

_HASH = r"[0-9a-f]{40}(?:[0-9a-f]{24})?"


def read_plain(path: str) -> str:
    """Empty for what is missing, or is a link or a pipe."""
    with suppress(OSError):
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        with open(descriptor, "rb") as file:
            if stat.S_ISREG(os.fstat(descriptor).st_mode):
                return os.fsdecode(file.read(256 * MIB))
    return ""


def parse_refs(listing: str) -> dict[str, str]:
    return {name: value for value, name in re.findall(rf"(?m)^({_HASH}) (refs/\S+)$", listing)}


def packed_refs(git_folder: str) -> dict[str, str]:
    return parse_refs(read_plain(f"{git_folder}/packed-refs"))


def all_refs(git_folder: str) -> dict[str, str]:
    found = packed_refs(git_folder)
    for folder, _, names in os.walk(f"{git_folder}/refs"):
        for path in (f"{folder}/{name}" for name in names):
            if re.fullmatch(_HASH, value := read_plain(path).strip()):
                found[os.path.relpath(path, git_folder)] = value
    return found


def stashes(git_folder: str) -> dict[str, str]:
    """Only the newest is a ref. The others are in its log."""
    found = re.findall(rf"(?m)^{_HASH} ({_HASH}) ", read_plain(f"{git_folder}/logs/refs/stash"))
    return {f"refs/stash@{{{number}}}": value for number, value in enumerate(reversed(found))}


def head_of(git_folder: str, refs: dict[str, str]) -> tuple[str, str]:
    """Its branch and its commit. Either may be empty."""
    text = read_plain(f"{git_folder}/HEAD").strip()
    if re.fullmatch(_HASH, text):
        return "", text
    branch = text.removeprefix("ref: ")
    return branch, refs.get(branch, "")
