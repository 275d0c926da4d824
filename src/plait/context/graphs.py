"""Warns of the agents and skills that a graph names and this machine lacks."""

import os
from functools import cache

from plait.context import facts
from plait.context.claude_setup import ClaudeSetup
from plait.graph.draft import Draft
from plait.hosts.agents import find_agents
from plait.skills import Library
from plait.text import did_you_mean


def warn_of_missing(draft: Draft, cwd: str) -> None:
    """Only warnings, since a graph may be meant for another project or machine."""
    skills = cache(lambda: Library.installed(cwd).read().skills)
    agents_in = cache(lambda folder: find_agents(ClaudeSetup(folder)))
    for node in draft.graph.by_id.values():
        for name in node.skills if node.kind == "agent" and node.skills != "auto" else ():
            if name not in skills():
                hint = did_you_mean(
                    name, skills(), "`plait skills list` shows those that there are"
                )
                place = draft.place(node, "skills").of(name)
                draft.warn(node, place, f"there is no skill '{name}' here", hint)
        folder = os.path.join(cwd, node.cwd)
        is_knowable = "{{" not in node.agent + node.cwd and os.path.isdir(folder)
        if not (node.kind == "agent" and node.agent and node.can.has_agents and is_knowable):
            continue
        agents, skipped = agents_in(folder)
        known = [*agents, *facts.BUILT_IN_AGENTS, *(name.rpartition(":")[2] for name in agents)]
        if node.agent not in known:
            hint = did_you_mean(
                node.agent, known, f"`plait context new agent {node.agent}` makes one"
            )
            for path, reason in skipped.items():
                if os.path.basename(path) == f"{node.agent}.md":
                    hint = f"{path} is skipped: {reason}"
            place = draft.place(node, "agent")
            draft.warn(node, place, f"there is no agent '{node.agent}' here", hint)
