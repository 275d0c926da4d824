"""Whose work a check judges, and which checks wait for an agent's work."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from plait.driver.requests import Requests
from plait.engine.nodes import NodeState
from plait.engine.records import GitState
from plait.engine.state import RunState
from plait.graph.model import Node
from plait.graph.placeholders import NODE_KINDS, Unresolved, tokens
from plait.process.git import repository_root
from plait.runs.folder import RunFolder


class Judged(NamedTuple):
    agents: list[NodeState]
    commands: list[NodeState]
    follows_merge: bool
    is_first: bool  # No earlier check in the same place has judged part of the work there.

    @property
    def before(self) -> GitState | None:
        """From before the first agent, in its first round. With no agent, commands did the work."""
        attempts = [attempt for node in self.agents or self.commands for attempt in node.attempts]
        known = sorted((a for a in attempts if a.before), key=lambda a: a.started.number)
        return known[0].before if known else None

    @property
    def handovers(self) -> list[GitState]:
        """The files as each agent after the first found them, in its first round."""
        firsts = (next((a for a in node.attempts if a.before), None) for node in self.agents)
        later = sorted(filter(None, firsts), key=lambda attempt: attempt.started.number)[1:]
        found = {attempt.before.files: attempt.before for attempt in later if attempt.before}
        return list(found.values())


class JudgedWork:
    def __init__(self, state: RunState, folder: RunFolder) -> None:
        self._state, self._folder = state, folder
        self._requests = Requests(state, folder)

    def check_cwd(self, node: NodeState) -> str:
        return self._requests.check_cwd(node)

    def root(self, cwd: str) -> str:
        """The lane or the checkout that a folder is in; empty if it is in neither."""
        path, lanes = Path(os.path.realpath(cwd)), os.path.realpath(self._folder.worktrees)
        if path.is_relative_to(lanes) and (inner := path.relative_to(lanes).parts):
            return str(self._folder.lane(inner[0]))
        repository = self._state.created.repository
        is_inside = repository and repository_root(str(path)) == os.path.realpath(repository)
        return repository if is_inside else ""

    def works_in(self, node: NodeState) -> str:
        with suppress(Unresolved):
            return self.root(self._requests.cwd(node))
        return ""

    def by(self, check: NodeState, root: str) -> Judged:
        """A `run` node judges all the work before it; an agent, what no other proof has."""
        found: dict[str, list[NodeState]] = {"agent": [], "command": [], "merge": []}
        is_worker = check.node.kind != "command" or check.node.check.verify
        seen, stack, is_first = set(), [check], True
        while stack:
            if (node := stack.pop()).id in seen:
                continue
            seen.add(node.id)
            is_here = node.node.kind in found and self.works_in(node) == root
            if is_here and node is not check and check.node.kind == "agent" and node.node.is_proved:
                is_first = False
                continue
            if is_here and (node is not check or is_worker):
                found[node.node.kind].append(node)
            stack += [*node.members, *self._parents(node)]
        return Judged(found["agent"], found["command"], bool(found["merge"]), is_first)

    def agents_before(self, agent: NodeState) -> list[NodeState]:
        """All that are upstream and work in the same place, proved or not."""
        found: dict[str, NodeState] = {}
        stack, root = self._parents(agent), self.works_in(agent)
        while stack:
            if (node := stack.pop()).id not in found:
                found[node.id] = node
                stack += [*node.members, *self._parents(node)]
        return [n for n in found.values() if n.node.kind == "agent" and self.works_in(n) == root]

    def _parents(self, node: NodeState) -> list[NodeState]:
        return self._state.parents(node) if node.id in self._state.nodes else []

    def checks_after(self, agent: NodeState) -> Iterator[NodeState]:
        """Itself, and those downstream. One of a fan-out that has no items yet is a stand-in."""
        seen, stack = set(), [agent]
        while stack:
            if (node := stack.pop()).id in seen:
                continue
            seen.add(node.id)
            if node.node.proving.is_asked and not node.is_settled:
                yield node
            if node.node.fan_out and node.items is None:
                yield from map(NodeState, filter(_is_alike_for_all, node.node.fan_out.nodes))
            stack += [*node.children, *([node.group] if node.group else [])]


def _is_alike_for_all(node: Node) -> bool:
    """Whether a fan-out's check runs the same command on each item's lane."""
    texts = (text for path, text in node.templates() if path != ("prompt",))
    kinds = {token.kind for text in texts for token in tokens(text)}
    is_first = node.kind == "command" or not node.depends_on
    is_own = kinds & {"item", "index", "lanes", *NODE_KINDS}
    return node.is_proved and bool(node.worktree) and is_first and not is_own
