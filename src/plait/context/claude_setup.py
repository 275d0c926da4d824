"""What decides Claude Code's context in one folder, besides the context files themselves."""

import os
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from plait.hosts.plugins import hooks_of, servers_of
from plait.process.git import repository_root
from plait.skills.claude_settings import ClaudeSettings, Json, Plugin, as_list, read_json, table
from plait.skills.hosts import CLAUDE_MANAGED
from plait.skills.places import host_folder, upwards


def downwards(folder: str, top: str = "/") -> list[str]:
    """From `top` to `folder`."""
    return list(upwards(folder, top))[::-1]


class State(NamedTuple):
    """All that is taken from Claude Code's own state file, which holds credentials too."""

    skill_usage: Json
    allows_outside_imports: bool
    servers: list[str]
    disabled_servers: list[str]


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

    @cached_property
    def state(self) -> State:
        state = read_json(f"{host_folder('claude', default='~')}/.claude.json")
        project = table(table(state.get("projects")).get(self.checkout))
        off = (
            *as_list(project.get("disabledMcpServers")),
            *as_list(project.get("disabledMcpjsonServers")),
        )
        return State(
            table(state.get("skillUsage")),
            project.get("hasClaudeMdExternalIncludesApproved") is True,
            [*table(state.get("mcpServers")), *table(project.get("mcpServers"))],
            list(off),
        )

    def mcp_servers(self) -> list[str]:
        """The names of the managed, user, local, project and plugin servers that are not off."""
        folders = downwards(self.cwd)
        files = (f"{self.managed}/managed-mcp.json", *(f"{folder}/.mcp.json" for folder in folders))
        names = [name for path in files for name in table(read_json(path).get("mcpServers"))]
        for plugin in self.plugins.values():
            names += (f"plugin:{plugin.name}:{name}" for name in servers_of(plugin))
        off = [name for names in self.every("disabledMcpjsonServers") for name in as_list(names)]
        off += self.state.disabled_servers
        return [name for name in dict.fromkeys((*self.state.servers, *names)) if name not in off]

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
        sources += (hooks for plugin in self.plugins.values() for hooks in hooks_of(plugin))
        for source in sources:
            yield from hooks_in(source)


def hooks_in(source: Any) -> Iterator[tuple[str, str]]:
    for event in ("SessionStart", "UserPromptSubmit"):
        for group in as_list(table(source).get(event)):
            for hook in as_list(table(group).get("hooks")):
                if command := table(hook).get("command"):
                    yield event, str(command)
