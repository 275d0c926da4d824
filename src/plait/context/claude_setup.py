"""What decides Claude Code's context in one folder, besides the context files themselves."""

import os
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from plait.process.git import repository_root
from plait.skills.claude_settings import ClaudeSettings, Json, Plugin, as_list, read_json, table
from plait.skills.hosts import CLAUDE_MANAGED
from plait.skills.places import host_folder, upwards


def downwards(folder: str, top: str = "/") -> list[str]:
    """From `top` to `folder`."""
    return list(upwards(folder, top))[::-1]


class ClaudeSetup(ClaudeSettings):
    def __init__(self, cwd: str) -> None:
        cwd = os.path.realpath(cwd)
        super().__init__(cwd, repository_root(cwd), CLAUDE_MANAGED)

    def number(self, key: str) -> float | None:
        value = self.setting(key)
        return value if isinstance(value, int | float) and 0 < value < 1e9 else None

    def variable(self, name: str) -> str:
        return str(self.merged("env").get(name, os.environ.get(name, "")))

    @cached_property
    def plugins(self) -> dict[str, Plugin]:
        return {plugin.name: plugin for plugin in self.enabled_plugins()}

    @cached_property
    def checkout(self) -> str:
        """The repository's main working tree, by which Claude Code knows a project."""
        if not self.root:
            return self.cwd
        try:
            link = os.fsdecode(Path(self.root, ".git").read_bytes())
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
        state = read_json(f"{host_folder('claude', default='~')}/.claude.json")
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
        for _, folder, manifest, _ in self.plugins.values():
            for source in ("hooks/hooks.json", *as_list(manifest.get("hooks"))):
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
