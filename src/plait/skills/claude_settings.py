"""What Claude Code's settings say about skills and plugins. A broken file counts as empty."""

import json
import os
from collections.abc import Iterator
from typing import Any

from plait.skills.places import ANY_DEPTH, Place


class ClaudeSettings:
    """Unless the project is trusted, its files can switch things off but not on."""

    def __init__(
        self, user: str, managed: str, cwd: str, root: str, *, trusts_project: bool
    ) -> None:
        self._plugins = os.environ.get("CLAUDE_CODE_PLUGIN_CACHE_DIR") or f"{user}/plugins"
        self._root = root
        weakest_first = (
            f"{user}/settings.json",
            f"{cwd}/.claude/settings.json",
            f"{cwd}/.claude/settings.local.json",
            f"{root}/.claude/settings.local.json",
            f"{managed}/managed-settings.json",
        )
        files = {path: _read(path) for path in dict.fromkeys(weakest_first)}
        self._all = list(files.values())
        own = [files[weakest_first[0]], files[weakest_first[-1]]]
        self._trusted = self._all if trusts_project else own

    def skills_set_to(self, state: str) -> tuple[str, ...]:
        views = (_merged(layers, "skillOverrides") for layers in (self._all, self._trusted))
        return tuple({name: now for view in views for name, now in view.items() if now == state})

    def plugin_places(self) -> Iterator[Place]:
        """Those of the plugins that are both installed and enabled."""
        enabled = sorted(key for key, on in _merged(self._all, "enabledPlugins").items() if on)
        if not enabled:
            return
        installed = _at(_read(f"{self._plugins}/installed_plugins.json"), "plugins")
        markets = _read(f"{self._plugins}/known_marketplaces.json")
        trusted = _merged(self._trusted, "enabledPlugins")
        for key in enabled:
            name, _, market = key.partition("@")
            installs = filter(self._applies, _listed(installed.get(key)))
            # Only the user can have installed it for this very project.
            wanted = (one for one in installs if trusted.get(key) or one.get("projectPath"))
            if install := next(wanted, None):
                yield from _places_of(name, install, _at(markets, market))

    def _applies(self, install: Any) -> bool:
        if not isinstance(install, dict) or not isinstance(install.get("installPath"), str):
            return False
        project = install.get("projectPath")
        return not project or f"{project}/".startswith(f"{self._root}/")


def _places_of(name: str, install: dict[str, Any], market: dict[str, Any]) -> Iterator[Place]:
    folder, entry = install["installPath"], _at(install, "entryDeclarations")
    # A plugin from a marketplace on this disk runs from there, not from its installed copy.
    if _at(market, "source").get("source") == "directory" and "relativeSource" in entry:
        folder = f"{market.get('installLocation')}/{entry['relativeSource']}"
    declared = _read(f"{folder}/.claude-plugin/plugin.json")
    name = str(declared.get("name") or name)
    for layout, depth in (("skills", 1), ("commands", ANY_DEPTH)):
        paths = [*_listed(declared.get(layout)), *_listed(entry.get(layout))]
        # Declared skills add to the usual folder; declared commands take its place.
        if layout == "skills" or not paths:
            paths.insert(0, layout)
        for path in paths:
            if isinstance(path, str):
                path = os.path.normpath(os.path.join(folder, path))
                yield Place(path, "plugin", "claude", layout, depth, name)


def _read(path: str) -> dict[str, Any]:
    try:
        with open(path, "rb") as file:
            data = json.load(file)
    except (OSError, ValueError, RecursionError):
        return {}
    return data if isinstance(data, dict) else {}


def _merged(layers: list[dict[str, Any]], key: str) -> dict[str, Any]:
    return {name: value for layer in layers for name, value in _at(layer, key).items()}


def _at(table: dict[str, Any], key: str) -> dict[str, Any]:
    return value if isinstance(value := table.get(key), dict) else {}


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []
