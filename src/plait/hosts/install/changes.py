"""Changes to a host's files, planned before any is made."""

import json
import os
import stat
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from plait.errors import PlaitError
from plait.files import make_folder, replacing
from plait.home import home
from plait.process.environment import python_module
from plait.skills.places import HOSTS
from plait.text import decode


def receipt_path(host: str) -> Path:
    return home() / f"installed-{host}.json"


def is_any_host_wired() -> bool:
    return any(receipt_path(host).exists() for host in HOSTS)


def hook_argv(host: str) -> list[str]:
    """If Plait is ever removed, `-m` fails with 1. A missing script gives 2, and blocks prompts."""
    return [*python_module("plait"), "hook", host, "--home", str(home())]


def read_exactly(path: Path) -> str | None:
    """With its byte order mark and line ends. None if there is no such file."""
    try:
        text, encoding, has_bom = decode(path.read_bytes())
    except FileNotFoundError:
        return None
    if encoding != "utf_8" or "\0" in text:
        raise PlaitError(f"{path} is not UTF-8 text, so it was left alone; save it as UTF-8")
    return "\ufeff" * has_bom + text


class Change(NamedTuple):
    path: Path
    before: str | None
    after: str | None
    """None stands for no file."""
    summary: str


class Plan:
    """`receipt` notes what an install made or found, so that an uninstall leaves just that.

    It holds no copy of a file, since settings can hold keys.
    """

    def __init__(self, host: str, *, wanted: bool) -> None:
        self.changes: list[Change] = []
        self.receipt: set[str] = set()
        self._wanted = wanted
        self._receipt_path = receipt_path(host)
        with suppress(OSError, ValueError, TypeError):
            self.receipt = set(map(str, json.loads(self._receipt_path.read_bytes())))

    def change(self, path: Path, before: str | None, after: str | None, summary: str) -> None:
        if before == after:
            return
        if before is not None and not os.access(path, os.W_OK):
            raise PlaitError(f"{path} is read-only, so it was left alone; make it writable")
        if before is None:
            real = path.resolve()
            self.receipt |= {f"made {new}" for new in (real, *real.parents) if not new.exists()}
        self.changes.append(Change(path, before, after, summary))

    def has_made(self, path: Path) -> bool:
        return f"made {path.resolve()}" in self.receipt

    def apply(self) -> None:
        for change in self.changes:
            if read_exactly(change.path) != change.before:
                raise PlaitError(f"{change.path} has just changed; run the command again")
        if self._wanted and self.changes:
            self.receipt |= set() if home().exists() else {f"made {home()}"}
            _write(self._receipt_path, json.dumps(sorted(self.receipt), indent=2) + "\n")
        for change in self.changes:
            # Through a link, so that a file kept among a person's dotfiles stays there.
            path = change.path.resolve()
            if change.after is None:
                self._remove(path)
            else:
                _write(path, change.after)
        if not self._wanted and self._receipt_path.exists():
            self._remove(self._receipt_path.resolve())

    def _remove(self, path: Path) -> None:
        path.unlink()
        with suppress(OSError):
            for folder in filter(self.has_made, path.parents):
                folder.rmdir()


def _write(path: Path, text: str) -> None:
    make_folder(path.parent)
    with replacing(path, sync=True) as file:
        file.write(text.encode())
        with suppress(FileNotFoundError):
            before = path.stat()
            os.fchmod(file.fileno(), stat.S_IMODE(before.st_mode))
            with suppress(PermissionError):
                os.fchown(file.fileno(), before.st_uid, before.st_gid)
