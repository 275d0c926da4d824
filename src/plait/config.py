"""Reading `config.toml` in Plait's home. Cheap to import, unlike `settings`, which checks it."""

import os
from typing import Any

from plait.errors import PlaitError
from plait.home import in_home
from plait.text import MIB, pasting_hint, read_text


def config_path() -> str:
    return in_home("config.toml")


def read_config(only_with: str = "") -> dict[str, Any]:
    """Empty if there is no file, or it lacks the word `only_with`: the parser is slow to import."""
    path = config_path()
    if not os.path.exists(path) or only_with not in (text := read_text(path, MIB)):
        return {}
    import tomllib

    try:
        return tomllib.loads(text.replace("\r\n", "\n").replace("\r", "\n"))
    except tomllib.TOMLDecodeError as error:
        raise PlaitError(f"{path}: {error}; {pasting_hint(text)}".removesuffix("; ")) from None


def read_table(name: str) -> dict[str, Any]:
    table = read_config(only_with=name).get(name, {})
    if not isinstance(table, dict):
        raise PlaitError(f"{config_path()}: '{name}' must be a table, written [{name}]")
    return table
