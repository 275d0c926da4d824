"""Reading `config.toml` in Plait's home. Cheap to import, unlike `settings`, which checks it."""

import os

from plait.errors import PlaitError
from plait.file_cache import cached
from plait.home import in_home
from plait.light_typing import Any
from plait.text import MIB, pasting_hint, read_bytes, read_text, with_line_feeds


def config_path() -> str:
    return in_home("config.toml")


def read_config(only_with: str = "") -> dict[str, Any]:
    """Empty if there is no file, or it lacks the word `only_with`: the parser is slow to import."""
    path = config_path()
    if not os.path.exists(path) or only_with not in (text := read_text(path, MIB)):
        return {}
    import tomllib

    try:
        return tomllib.loads(with_line_feeds(text))
    except tomllib.TOMLDecodeError as error:
        raise PlaitError(f"{path}: {error}; {pasting_hint(text)}".removesuffix("; ")) from None


def read_table(name: str) -> dict[str, Any]:
    if not os.path.exists(path := config_path()):
        return {}
    data = read_bytes(path, MIB)
    table = cached(f"[{name}]", data, lambda: read_config(only_with=name).get(name, {}))
    if not isinstance(table, dict):
        raise PlaitError(f"{path}: '{name}' must be a table, written [{name}]")
    return table
