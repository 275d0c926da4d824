"""A folder that may hold skills, and the rules by which its host reads it."""

import os
from collections.abc import Iterator

from plait.light_typing import NamedTuple
from plait.variables import current_environment

HOSTS = ("claude", "codex", "dsh")
ANY_DEPTH = 8

_FOLDER_VARIABLES = {"claude": "CLAUDE_CONFIG_DIR", "codex": "CODEX_HOME", "dsh": "DSH_HOME"}


def host_folder(host: str, default: str = "") -> str:
    """Where a host keeps the user's own files: `~/.HOST`, unless its variable says otherwise."""
    chosen = current_environment().get(_FOLDER_VARIABLES[host]) or default or f"~/.{host}"
    return os.path.abspath(os.path.expanduser(chosen))


def upwards(folder: str, last: str) -> Iterator[str]:
    yield folder
    while folder not in (last, "/"):
        yield (folder := os.path.dirname(folder))


class Place(NamedTuple):
    path: str
    source: str
    """`managed`, `user`, `project`, `plugin`, or `given` for a folder that the caller named."""
    host: str = ""
    layout: str = "skills"
    """`skills` has NAME/SKILL.md, `commands` has NAME.md, and `mixed` has either."""
    depth: int = 1
    plugin: str = ""
    subfolder: str = ""
    """For a place below the working folder: the prefix that a skill takes if its name is in use."""
    switched_off: tuple[str, ...] = ()
    """Names or paths that the host's settings disable."""
    manual_only: tuple[str, ...] = ()

    @property
    def names_by_header(self) -> bool:
        return self.host in ("codex", "dsh")

    @property
    def label(self) -> str:
        kind = "command" if self.layout == "commands" else ""
        return " ".join(filter(None, (self.host, self.source, kind)))
