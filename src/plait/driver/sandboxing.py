"""Which of a run's jobs go in the sandbox, and what each may write there."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from plait.driver.values import Values
from plait.engine.nodes import NodeState
from plait.engine.records import Json, RunCreated
from plait.engine.state import RunState
from plait.executor.interface import Sandbox
from plait.graph.model import Graph, Node, display_id
from plait.graph.placeholders import Unresolved
from plait.runs.folder import RunFolder
from plait.runtimes import RUNTIMES
from plait.runtimes.interface import Footprint, Request
from plait.text import listed
from plait.variables import current_environment

_BEFORE_RESULT = re.compile(r".*?(?=\{\{(?! *inputs\.))")


def is_sandboxed(node: Node, flags: Json) -> bool:
    has_jobs = node.kind not in ("gate", "fan-out")
    return has_jobs and (node.sandbox is not None or bool(flags.get("sandbox")))


def uses_sandbox(graph: Graph, flags: Json) -> bool:
    return graph.has_sandbox or bool(flags.get("sandbox"))


def _footprints(graph: Graph, created: RunCreated, flags: Json) -> dict[str, Footprint]:
    nodes = (node for node in graph.by_id.values() if is_sandboxed(node, flags))
    names = {one.runtime for node in nodes if node.calls_agent for one in node.choices}
    names |= {created.runtime} if created.goal else set()
    asked = (Request([], ""), created.cwd, current_environment())
    return {name: RUNTIMES[name].footprint(*asked) for name in sorted(names)}


def _is_asked_in(nodes: list[Json]) -> bool:
    return any("sandbox" in node or _is_asked_in(node.get("nodes", [])) for node in nodes)


def require_sandbox(data: Json, created: RunCreated, flags: Json) -> None:
    """Refuses a run that asks for a sandbox, if this machine or one of its CLIs cannot have one."""
    if not (flags.get("sandbox") or _is_asked_in(data.get("nodes", []))):
        return  # Without building a large graph again.
    graph = Graph(data)
    if uses_sandbox(graph, flags) and (created.rehearsal or {}).get("touches_files", True):
        from plait.process.confining import require_support

        require_support()
        _footprints(graph, created, flags)


def sandbox_notes(state: RunState, flags: Json) -> Iterator[str]:
    """What is not as a person would expect."""
    graph, created = state.graph, state.created
    if not uses_sandbox(graph, flags) or state.is_rehearsal:
        return
    for name, footprint in _footprints(graph, created, flags).items():
        if footprint.own_sandbox:
            yield f"{name} is confined by its own sandbox, which cannot start inside Plait's"
    at_top = [
        display_id(node.id)
        for node in graph.by_id.values()
        if is_sandboxed(node, flags) and node.kind in ("agent", "command")
        if not (node.worktree or node.cwd or node.permission_mode == "plan")
    ]
    is_shared = created.cwd == created.repository and not flags.get("temporal")
    if at_top and is_shared and not graph.is_trial:
        yield (
            f"without a lane, {listed(at_top, 3)} cannot commit, or add or remove files at the top "
            "of your checkout, since the sandbox keeps .git closed"
        )


class Sandboxes:
    """A lane that is passed to its methods has been located."""

    def __init__(self, state: RunState, folder: RunFolder) -> None:
        self._state, self._folder = state, folder

    def for_node(self, node: NodeState, lane: str) -> Sandbox | None:
        # A trial's commands are Plait's own, and remove its lanes.
        is_own = self._state.graph.is_trial and node.node.kind == "command"
        if is_own or not is_sandboxed(node.node, self._state.flags):
            return None
        return self._sandbox(lane, node.node.sandbox or ())

    def for_git(self, name: str, lane: str) -> Sandbox | None:
        """Hooks and set-up run a lane's files, and a merge can bring any lane's into it."""
        if not uses_sandbox(self._state.graph, self._state.flags):
            return None
        nodes = (node.node for node in self._state.nodes.values() if node.node.worktree == name)
        return self._sandbox(lane, (path for node in nodes for path in node.sandbox or ()))

    def _sandbox(self, lane: str, written: Iterable[str]) -> Sandbox:
        state, values = self._state, Values(self._state, self._folder)
        cwd, write = state.created.cwd, tuple(dict.fromkeys(written))
        hidden = {os.path.join(cwd, os.path.expanduser(path)) for path in self._hidden(values)}
        return Sandbox(state.id, lane, cwd, write, tuple(sorted(hidden)))

    def _hidden(self, values: Values) -> Iterator[str]:
        """Of every node, since one agent could pass them on to another."""
        if not any(node.proving.hidden for node in self._state.graph.by_id.values()):
            return
        for node in self._state.graph.by_id.values():
            if (hidden := node.proving.hidden) and (start := _BEFORE_RESULT.match(hidden.source)):
                # A result or an item chooses them, so the folder that it chooses from is hidden.
                with suppress(Unresolved):
                    if (folder := os.path.dirname(values.with_inputs(start[0]))).strip("./~"):
                        yield folder
        for instance in self._state.nodes.values():
            if hidden := instance.node.proving.hidden:
                with suppress(Unresolved):
                    yield from filter(None, [values.text(hidden.source, instance)])
