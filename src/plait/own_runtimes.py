"""The agents that the user has named under `[runtimes]` in `config.toml`."""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from plait.capabilities import CAPABILITIES, capabilities_of
from plait.config import config_path, read_table
from plait.errors import PlaitError
from plait.text import did_you_mean


class OwnRuntime(NamedTuple):
    command: Sequence[str] = ()  # A preset has one already.
    writes: Sequence[str] | None = None  # The folders that it needs in a sandbox.


def own_runtimes() -> dict[str, OwnRuntime]:
    return {name: _checked(name, table) for name, table in read_table("runtimes").items()}


def runtime_names() -> list[str]:
    return list(CAPABILITIES | own_runtimes())


def is_runtime(name: object) -> bool:
    return name in CAPABILITIES or name in own_runtimes()


def _checked(name: str, table: object) -> OwnRuntime:
    def fault(message: str) -> PlaitError:
        return PlaitError(f"{config_path()}: [runtimes.{name}]: {message}")

    if not re.fullmatch("[a-z0-9][a-z0-9_-]{0,39}", name):
        raise fault("a runtime's name is up to 40 small letters, digits, '_' and '-'")
    if not capabilities_of(name).speaks_acp:
        raise fault(f"{name} has a runtime of its own; choose another name")
    if not isinstance(table, dict) or not table.get("command", name in CAPABILITIES):
        raise fault('it needs a command, such as: command = ["my-agent", "--acp"]')
    for key, words in table.items():
        if key not in OwnRuntime._fields:
            hint = did_you_mean(key, OwnRuntime._fields, "the keys are command and writes")
            raise fault(f"unknown key '{key}'; {hint}")
        if not isinstance(words, list) or not all(_is_word(word) for word in words):
            raise fault(f"'{key}' must be a list of words, each in quotes")
    own = OwnRuntime(**{key: list(map(os.path.expanduser, words)) for key, words in table.items()})
    # A relative path would name a file of whichever repository the node works in.
    for path in [*(own.writes or ()), *(word for word in own.command[:1] if "/" in word)]:
        if not os.path.isabs(path):
            raise fault(f"'{path}' must be a whole path, or start with ~/")
    return own


def _is_word(word: object) -> bool:
    return isinstance(word, str) and "\0" not in word
