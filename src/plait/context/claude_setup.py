"""What decides Claude Code's context in one folder, besides the context files themselves."""

import json
import os
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from plait.errors import PlaitError
from plait.hosts.install.changes import host_folder
from plait.process.git import repository_root
from plait.skills import Library
from plait.skills.hosts import CLAUDE_MANAGED
from plait.text import MIB, read_text

Json = dict[str, Any]


def read_json(path: str) -> Json:
    """A missing or broken file counts as empty, as it does for the host."""
    try:
        return table(json.loads(read_text(path, 64 * MIB))) if os.path.isfile(path) else {}
    except (PlaitError, ValueError, RecursionError):
        return {}


def table(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def downwards(folder: str, top: str = "/") -> list[str]:
    """From `top` to `folder`."""
    chain = [str(path) for path in (*reversed(Path(folder).parents), folder)]
    return chain[chain.index(top) :] if top in chain else chain


class ClaudeSetup:
    def __init__(self, cwd: str) -> None:
        self.cwd = os.path.realpath(cwd)
        self.user = str(host_folder("claude"))
        self.managed = CLAUDE_MANAGED
        self.root = repository_root(self.cwd)
        weakest_first = (
            f"{self.user}/settings.json",
            f"{self.cwd}/.claude/settings.json",
            *(
                f"{folder}/.claude/settings.local.json"
                for folder in (self.cwd, self.root)
                if folder
            ),
            f"{self.managed}/managed-settings.json",
        )
        self._layers = list(map(read_json, dict.fromkeys(weakest_first)))

    def every(self, key: str) -> list[Any]:
        """A setting's values, the weakest first."""
        return [layer[key] for layer in self._layers if key in layer]

    def setting(self, key: str) -> Any:
        return values[-1] if (values := self.every(key)) else None

    def number(self, key: str) -> float | None:
        value = self.setting(key)
        return value if isinstance(value, int | float) and 0 < value < 1e9 else None

    def merged(self, key: str) -> Json:
        return {name: value for layer in self.every(key) for name, value in table(layer).items()}

    def variable(self, name: str) -> str:
        return str(self.merged("env").get(name, os.environ.get(name, "")))

    @cached_property
    def plugins(self) -> dict[str, str]:
        """The folder of each that is installed and enabled, by name."""
        folders: dict[str, str] = {}
        for place in Library.installed(self.cwd, hosts=["claude"], sources=["plugin"]).places:
            folders.setdefault(place.plugin, os.path.dirname(place.path))
        return folders

    @cached_property
    def checkout(self) -> str:
        """The repository's main working tree, by which Claude Code knows a project."""
        if not self.root:
            return self.cwd
        try:
            link = Path(self.root, ".git").read_text("utf-8", "replace")
        except OSError:
            return self.root
        main = re.match(r"gitdir: (.*)/\.git/worktrees/", link)
        return os.path.realpath(os.path.join(self.root, main[1])) if main else self.root

    @property
    def skill_usage(self) -> Json:
        return self._state[0]

    @property
    def allows_outside_imports(self) -> bool:
        return self._state[1]

    @cached_property
    def _state(self) -> tuple[Json, bool]:
        """The two things that are taken from Claude Code's own state file."""
        folder = self.user if os.environ.get("CLAUDE_CONFIG_DIR") else os.path.expanduser("~")
        state = read_json(f"{folder}/.claude.json")
        project = table(table(state.get("projects")).get(self.checkout))
        is_allowed = project.get("hasClaudeMdExternalIncludesApproved") is True
        return table(state.get("skillUsage")), is_allowed

    @property
    def memory_path(self) -> str | None:
        is_off = self.variable("CLAUDE_CODE_DISABLE_AUTO_MEMORY").lower() in ("1", "true")
        if is_off or self.setting("autoMemoryEnabled") is False:
            return None
        if isinstance(chosen := self.setting("autoMemoryDirectory"), str):
            return os.path.join(os.path.expanduser(chosen), "MEMORY.md")
        name = re.sub("[^A-Za-z0-9]", "-", self.checkout)
        return f"{self.user}/projects/{name}/memory/MEMORY.md"

    def hooks(self) -> Iterator[tuple[str, str]]:
        """The event and the command of each hook that can add text to a conversation."""
        if self.setting("disableAllHooks") is True:
            return
        sources = self.every("hooks")
        for folder in self.plugins.values():
            declared = read_json(f"{folder}/.claude-plugin/plugin.json").get("hooks")
            for source in ("hooks/hooks.json", *as_list(declared)):
                found = read_json(f"{folder}/{source}") if isinstance(source, str) else source
                sources.append(table(found).get("hooks", found))
        for source in sources:
            yield from hooks_in(source)


def hooks_in(source: Any) -> Iterator[tuple[str, str]]:
    for event in ("SessionStart", "UserPromptSubmit"):
        for group in as_list(table(source).get(event)):
            for hook in as_list(table(group).get("hooks")):
                if command := table(hook).get("command"):
                    yield event, str(command)
