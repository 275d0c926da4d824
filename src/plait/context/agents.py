"""Claude Code's agents: which file wins each name, and which files it skips."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from plait.context.claude_setup import ClaudeSetup, as_list, downwards, read_json
from plait.context.ledger import Skipped
from plait.context.page import Page, shown, try_page
from plait.context.walking import files_in


class Agent(NamedTuple):
    name: str
    source: str
    page: Page
    plugin: str = ""

    @property
    def line(self) -> str:
        """In the list that the main agent chooses from."""
        header = self.page.header
        allowed, denied = header.names("tools"), header.names("disallowedTools")
        if allowed and allowed != ["*"]:
            tools = ", ".join(name for name in allowed if name not in denied) or "None"
        else:
            tools = f"All tools except {', '.join(denied)}" if denied else "All tools"
        description = header.text("description").replace("\\n", "\n")
        return (
            f"- {self.name}: {description or f'Agent from {self.plugin} plugin'} (Tools: {tools})\n"
        )


def why_skipped(page: Page) -> str:
    """A plugin's agents are exempt: their names and descriptions are made up if need be."""
    header, name = page.header, page.header.text("name").strip()
    if header.fault and not header.fault.is_tolerated:
        return "its front matter is broken"
    if missing := [key for key in ("name", "description") if not header.text(key).strip()]:
        return f"it has no {' and no '.join(missing)}"
    if ":" in name or name.startswith("-"):
        return "its name holds a colon or starts with a hyphen"
    return ""


def find_agents(setup: ClaudeSetup) -> tuple[dict[str, Agent], list[Skipped]]:
    agents: dict[str, Agent] = {}
    skipped = []
    for agent in _candidates(setup):
        path = agent.page.path
        if reason := not agent.plugin and why_skipped(agent.page):
            skipped.append(Skipped(path, reason))
        elif (
            winner := agents.setdefault(agent.name, agent).page
        ).real_path != agent.page.real_path:
            skipped.append(Skipped(path, f"shadowed by {shown(winner.path, setup.cwd)}"))
    return agents, skipped


def _candidates(setup: ClaudeSetup) -> Iterator[Agent]:
    """The strongest first."""
    home = os.path.realpath(os.path.expanduser("~"))
    projects = [f for f in reversed(downwards(setup.cwd, setup.root or home)) if f != home]
    for folder, source in (
        (f"{setup.managed}/.claude", "managed"),
        *((os.path.join(folder, ".claude"), "project") for folder in projects),
        (setup.user, "user"),
    ):
        for path in files_in(f"{folder}/agents"):
            if page := try_page(path, "agent"):
                yield Agent(page.header.text("name").strip(), source, page)
    for plugin, folder in setup.plugins.items():
        declared = as_list(read_json(f"{folder}/.claude-plugin/plugin.json").get("agents"))
        for place in (os.path.normpath(f"{folder}/{name}") for name in declared or ["agents"]):
            for path in files_in(place) or [place]:
                if page := try_page(path, "agent"):
                    *groups, _ = os.path.relpath(path, place).split("/")
                    name = page.header.text("name").strip() or os.path.basename(path)[:-3]
                    yield Agent(":".join((plugin, *groups, name)), "plugin", page, plugin)
