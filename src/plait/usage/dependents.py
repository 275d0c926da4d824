"""What else would stop working if a skill, or its whole plugin, were taken away."""

import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from plait.errors import PlaitError
from plait.hosts.agents import find_agents
from plait.hosts.plugins import hooks_of, servers_of
from plait.hosts.selection import load_selection
from plait.skills import Library, Skill
from plait.skills.claude_settings import Plugin
from plait.skills.hosts import claude_settings
from plait.text import counted, listed

# Transcripts do not show whether these are in use, so they are taken to be.
_UNSEEN_PARTS = {
    ".lsp.json": "language server",
    "bin": "programs",
    "output-styles": "output styles",
}


class Part(NamedTuple):
    """Of a plugin."""

    label: str
    is_in_use: bool


class Dependents:
    def __init__(
        self, cwd: str, skills: Mapping[str, Skill], used: Collection[str], spawned: Collection[str]
    ) -> None:
        """`used` names the skills that were used, and `spawned` the agents."""
        settings = claude_settings(cwd)
        self._skills, self._used, self._spawned = skills, used, spawned
        self._plugins = {plugin.name: plugin for plugin in settings.enabled_plugins()}
        self._agents = list(find_agents(settings)[0].values())
        selection, _ = load_selection()
        self._pinned = set(selection.selected).union(*selection.projects.values())
        others = Library.installed(cwd, hosts=["codex", "dsh"]).read().skills
        self._other_hosts = {os.path.realpath(skill.path): skill.host for skill in others.values()}
        self._bodies = {}
        for name in used:
            with suppress(PlaitError):
                self._bodies[name] = skills[name].read().body

    def need_for(self, skill: Skill) -> str:
        """Why it must stay as it is, whatever its count of uses."""
        if skill.name in self._pinned:
            return "you have pinned it"
        plugin = skill.name.partition(":")[0] if skill.source == "plugin" else ""
        for agent in self._agents:
            names = agent.header.names("skills")
            is_named = skill.name in names or (plugin and skill.name.partition(":")[2] in names)
            # An idle agent of the same plugin goes with it.
            if is_named and not (plugin and agent.plugin == plugin):
                return f"the agent {agent.name} preloads it"
        if host := self._other_hosts.get(os.path.realpath(skill.path)):
            return f"{host} loads it too, and its use there is not on record"
        cues = (
            f"/{skill.name}/",
            f"`/{skill.name}`",
            f"`{skill.name}` skill",
            f" {skill.name} skill",
        )
        for name, body in self._bodies.items():
            if name != skill.name and any(cue in body for cue in cues):
                return f"the skill {name}, which is in use, refers to it"
        return ""

    def rest_of_plugin(self, skill: Skill) -> list[Part]:
        name = skill.name.partition(":")[0]
        return list(self._parts(self._plugins[name], skill)) if name in self._plugins else []

    def _parts(self, plugin: Plugin, skill: Skill) -> Iterator[Part]:
        siblings = [s for s in self._skills.values() if s.name.startswith(f"{plugin.name}:")]
        if others := [other for other in siblings if other != skill]:
            busy = [
                other.name for other in others if other.name in self._used or self.need_for(other)
            ]
            label = f"skill {listed(busy, 3)}" if busy else counted(len(others), "other skill")
            yield Part(label, bool(busy))
        for agent in (agent for agent in self._agents if agent.plugin == plugin.name):
            names = (agent.name, agent.name.rpartition(":")[2])
            yield Part(f"agent {agent.name}", any(name in self._spawned for name in names))
        if events := [event for hooks in hooks_of(plugin) for event in hooks]:
            yield Part(f"hook on {listed(dict.fromkeys(events), 3)}", True)
        yield from (Part(f"MCP server {name}", True) for name in servers_of(plugin))
        for name, label in _UNSEEN_PARTS.items():
            if os.path.exists(f"{plugin.folder}/{name}"):
                yield Part(label, True)
