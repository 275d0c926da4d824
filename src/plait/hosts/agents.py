"""The one reader of Claude Code's agents: which file wins each name, and which files it skips."""

import os
from collections.abc import Collection, Iterator
from typing import NamedTuple

from plait.errors import PlaitError
from plait.files import markdown_in
from plait.front_matter import Header, read_header
from plait.skills.claude_settings import ClaudeSettings, as_list
from plait.text import MIB, decode, read_bytes, with_line_feeds

_STRONGEST_FIRST = ("managed", "project", "user", "plugin")


class Agent(NamedTuple):
    name: str
    source: str
    path: str
    header: Header
    body: str
    plugin: str = ""

    @property
    def line(self) -> str:
        """In the list that the main agent chooses from."""
        allowed, denied = self.header.names("tools"), self.header.names("disallowedTools")
        if allowed and allowed != ["*"]:
            tools = ", ".join(name for name in allowed if name not in denied) or "None"
        else:
            tools = f"All tools except {', '.join(denied)}" if denied else "All tools"
        description = self.header.text("description").replace("\\n", "\n")
        return (
            f"- {self.name}: {description or f'Agent from {self.plugin} plugin'} (Tools: {tools})\n"
        )


def why_skipped(header: Header) -> str:
    """A plugin's agents are exempt: their names and descriptions are made up if need be."""
    name = header.text("name").strip()
    if header.is_lost:
        return "its front matter is broken"
    if missing := [key for key in ("name", "description") if not header.text(key).strip()]:
        return f"it has no {' and no '.join(missing)}"
    if ":" in name or name.startswith("-"):
        return "its name holds a colon or starts with a hyphen"
    return ""


def find_agents(
    settings: ClaudeSettings, sources: Collection[str] = _STRONGEST_FIRST
) -> tuple[dict[str, Agent], dict[str, str]]:
    """The agents by name, and why each other file is skipped."""
    agents: dict[str, Agent] = {}
    skipped = {}
    for source in (source for source in _STRONGEST_FIRST if source in sources):
        for agent in _of_plugins(settings) if source == "plugin" else _of(source, settings):
            if reason := not agent.plugin and why_skipped(agent.header):
                skipped[agent.path] = reason
                continue
            winner = agents.setdefault(agent.name, agent).path
            if os.path.realpath(winner) != os.path.realpath(agent.path):
                skipped[agent.path] = f"shadowed by {winner.removeprefix(f'{settings.cwd}/')}"
    return agents, skipped


def _of(source: str, settings: ClaudeSettings) -> Iterator[Agent]:
    for folder in (folder for folder, kind in settings.folders() if kind == source):
        yield from filter(None, (_read(path, source) for path in markdown_in(f"{folder}/agents")))


def _of_plugins(settings: ClaudeSettings) -> Iterator[Agent]:
    for plugin in settings.enabled_plugins():
        for declared in as_list(plugin.manifest.get("agents")) or ["agents"]:
            place = os.path.normpath(f"{plugin.folder}/{declared}")
            for path in markdown_in(place) or [place]:
                if agent := _read(path, "plugin"):
                    *groups, _ = os.path.relpath(path, place).split("/")
                    name = ":".join(
                        (plugin.name, *groups, agent.name or os.path.basename(path)[:-3])
                    )
                    yield agent._replace(name=name, plugin=plugin.name)


def _read(path: str, source: str) -> Agent | None:
    if not os.path.isfile(path):  # A pipe would never end.
        return None
    try:
        text = with_line_feeds(decode(read_bytes(path, 4 * MIB)).text)
    except PlaitError:
        return None
    header = read_header(text)
    return Agent(header.text("name").strip(), source, path, header, text[header.body_start :])
