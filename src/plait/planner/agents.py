"""Matches planned nodes to the user's own Claude Code agents, by name."""

import os
import re
from itertools import product

from plait.driver.skill_files import with_header
from plait.engine.records import PlanOptions
from plait.graph.model import Node
from plait.graph.shapes import is_name
from plait.hosts.agents import Agent, find_agents
from plait.skills.hosts import claude_settings

# Not hooks, servers, a permission mode, skills or memory: each could widen the node.
_KEPT_KEYS = ("name", "description", "model", "effort")
_SHORTEST_PREFIX = 4


def mappable_agents(cwd: str, options: PlanOptions) -> list[Agent]:
    sources = ("project", "user") if options.project_agents else ("user",)
    agents, _ = find_agents(claude_settings(os.path.realpath(cwd)), sources)
    return [agent for agent in agents.values() if is_name(agent.name)]


def staged(agent: Agent) -> bytes:
    """The copy of it that a planned node runs as."""
    fields = {key: " ".join(agent.header.text(key).split()) for key in _KEPT_KEYS}
    limits = {key: ", ".join(agent.header.names(key)) for key in ("tools", "disallowedTools")}
    return with_header(fields | limits, agent.body)


def _are_alike(node_id: str, agent_name: str) -> bool:
    ours, theirs = (filter(None, re.split("[-_]", name.lower())) for name in (node_id, agent_name))
    pairs = (sorted((a, b), key=len) for a, b in product(ours, theirs))
    return any(a == b or (len(a) >= _SHORTEST_PREFIX and b.startswith(a)) for a, b in pairs)


def agent_for(node: Node, agents: list[Agent], declined: list[str]) -> Agent | None:
    """Exactly one must match, and need no tool that the node lacks."""
    matching = [agent for agent in agents if _are_alike(node.id, agent.name)]
    if len(matching) != 1 or matching[0].name.lower() in map(str.lower, declined):
        return None
    tools = matching[0].header.names("tools")
    return matching[0] if set(tools) <= set(node.allowed_tools) else None
