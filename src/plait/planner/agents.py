"""Matches planned nodes to the user's own Claude Code agents, by name."""

import os
import re
from itertools import product
from pathlib import Path
from typing import NamedTuple

from plait.driver.skill_files import with_header
from plait.engine.records import PlanOptions
from plait.errors import PlaitError
from plait.graph.model import Node
from plait.graph.shapes import is_name
from plait.process.git import repository_root
from plait.skills.document import Document, read_document

# Not hooks, servers, a permission mode, skills or memory: each could widen the node.
_KEPT_KEYS = ("name", "description", "model", "effort")
_SHORTEST_PREFIX = 4


class Agent(NamedTuple):
    name: str
    path: str
    tools: list[str]
    document: Document

    def staged(self) -> bytes:
        fields = {key: self.document.text_of(key) for key in _KEPT_KEYS}
        denied = _tools(self.document, "disallowedTools")
        limits = {"tools": ", ".join(self.tools), "disallowedTools": ", ".join(denied)}
        description = {"description": fields["description"] or self.name}
        return with_header(fields | description | limits, self.document.body)


def _tools(document: Document, key: str) -> list[str]:
    written = document.header.get(key) or []
    names = written.split(",") if isinstance(written, str) else written
    return [str(name).strip() for name in names if str(name).strip()]


def find_agents(cwd: str, options: PlanOptions) -> list[Agent]:
    folders = [Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser()]
    if options.project_agents:
        folders += (Path(root, ".claude") for root in (repository_root(cwd) or cwd, cwd))
    agents = {}
    for path in (path for folder in folders for path in sorted(folder.glob("agents/*.md"))):
        try:
            document = read_document(str(path))
        except PlaitError:
            continue
        if is_name(name := document.text_of("name")):
            agents[name] = Agent(name, str(path), _tools(document, "tools"), document)
    return list(agents.values())


def _are_alike(node_id: str, agent_name: str) -> bool:
    ours, theirs = (filter(None, re.split("[-_]", name.lower())) for name in (node_id, agent_name))
    pairs = (sorted((a, b), key=len) for a, b in product(ours, theirs))
    return any(a == b or (len(a) >= _SHORTEST_PREFIX and b.startswith(a)) for a, b in pairs)


def agent_for(node: Node, agents: list[Agent], declined: list[str]) -> Agent | None:
    """Exactly one must match, and need no tool that the node lacks."""
    matching = [agent for agent in agents if _are_alike(node.id, agent.name)]
    if len(matching) != 1 or matching[0].name.lower() in map(str.lower, declined):
        return None
    return matching[0] if set(matching[0].tools) <= set(node.allowed_tools) else None
