"""The one reader of Claude Code's settings and plugins. A broken file counts as empty, as there."""

import json
import os
from collections.abc import Iterator

from plait.light_typing import Any, NamedTuple
from plait.skills.places import ANY_DEPTH, Place, host_folder, upwards

Json = dict[str, Any]


class Plugin(NamedTuple):
    name: str
    folder: str
    manifest: Json
    entry: Json
    """What its marketplace declares for it."""


class ClaudeSettings:
    """Those of a session in `cwd`, which is in the repository `root`, if in any.

    Unless the project is trusted, its files can switch things off but not on.
    """

    def __init__(
        self, cwd: str, root: str | None, managed: str, *, trusts_project: bool = True
    ) -> None:
        self.cwd, self.root = cwd, root
        self.user, self.managed = host_folder("claude"), managed
        weakest_first = (
            f"{self.user}/settings.json",
            f"{cwd}/.claude/settings.json",
            f"{cwd}/.claude/settings.local.json",
            f"{root or cwd}/.claude/settings.local.json",
            f"{self.managed}/managed-settings.json",
        )
        self.files = {path: read_json(path) for path in dict.fromkeys(weakest_first)}
        self._all = list(self.files.values())
        own = [self.files[weakest_first[0]], self.files[weakest_first[-1]]]
        self._trusted = self._all if trusts_project else own

    def every(self, key: str) -> list[Any]:
        """A setting's values, the weakest first."""
        return [layer[key] for layer in self._all if key in layer]

    def setting(self, key: str) -> Any:
        return values[-1] if (values := self.every(key)) else None

    def file_of(self, key: str) -> str | None:
        """The file whose value for a setting wins."""
        return next((path for path in reversed(self.files) if key in self.files[path]), None)

    def merged(self, key: str) -> Json:
        return _merged(self._all, key)

    def folders(self) -> list[tuple[str, str]]:
        """Each folder that may hold skills, agents or styles, with its source."""
        home = os.path.realpath(os.path.expanduser("~"))
        projects = (folder for folder in upwards(self.cwd, self.root or home) if folder != home)
        return [
            (f"{self.managed}/.claude", "managed"),
            (self.user, "user"),
            *((os.path.join(folder, ".claude"), "project") for folder in projects),
        ]

    def skills_set_to(self, state: str) -> tuple[str, ...]:
        views = (_merged(layers, "skillOverrides") for layers in (self._all, self._trusted))
        return tuple({name: now for view in views for name, now in view.items() if now == state})

    def enabled_plugins(self) -> Iterator[Plugin]:
        """Those that are both installed and enabled."""
        enabled = sorted(key for key, on in self.merged("enabledPlugins").items() if on)
        if not enabled:
            return
        cache = os.environ.get("CLAUDE_CODE_PLUGIN_CACHE_DIR") or f"{self.user}/plugins"
        installed = table(read_json(f"{cache}/installed_plugins.json").get("plugins"))
        markets = read_json(f"{cache}/known_marketplaces.json")
        trusted = _merged(self._trusted, "enabledPlugins")
        for key in enabled:
            name, _, market = key.partition("@")
            installs = filter(self._applies, as_list(installed.get(key)))
            # Only the user can have installed it for this very project.
            wanted = (one for one in installs if trusted.get(key) or one.get("projectPath"))
            if install := next(wanted, None):
                yield _plugin(name, install, table(markets.get(market)))

    def plugin_places(self) -> Iterator[Place]:
        for plugin in self.enabled_plugins():
            for layout, depth in (("skills", 1), ("commands", ANY_DEPTH)):
                paths = [*as_list(plugin.manifest.get(layout)), *as_list(plugin.entry.get(layout))]
                # Declared skills add to the usual folder; declared commands take its place.
                if layout == "skills" or not paths:
                    paths.insert(0, layout)
                for path in paths:
                    if isinstance(path, str):
                        path = os.path.normpath(os.path.join(plugin.folder, path))
                        yield Place(path, "plugin", "claude", layout, depth, plugin.name)

    def _applies(self, install: Any) -> bool:
        if not isinstance(install, dict) or not isinstance(install.get("installPath"), str):
            return False
        project = install.get("projectPath")
        return not project or f"{project}/".startswith(f"{self.root or self.cwd}/")


def _plugin(name: str, install: Json, market: Json) -> Plugin:
    folder, entry = install["installPath"], table(install.get("entryDeclarations"))
    # A plugin from a marketplace on this disk runs from there, not from its installed copy.
    if table(market.get("source")).get("source") == "directory" and "relativeSource" in entry:
        folder = os.path.normpath(f"{market.get('installLocation')}/{entry['relativeSource']}")
    manifest = read_json(f"{folder}/.claude-plugin/plugin.json")
    return Plugin(str(manifest.get("name") or name), folder, manifest, entry)


def read_json(path: str) -> Json:
    if not os.path.isfile(path):  # A pipe would never end.
        return {}
    try:
        with open(path, "rb") as file:
            return table(json.load(file))
    except (OSError, ValueError, RecursionError):
        return {}


def table(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def _merged(layers: list[Json], key: str) -> Json:
    return {name: value for layer in layers for name, value in table(layer.get(key)).items()}
