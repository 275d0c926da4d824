"""What attempts leave outside their own folders: processes, and their subagents' worktrees."""

import os
import re
from contextlib import suppress
from pathlib import Path

from plait.driver.matching import file_matches
from plait.engine.nodes import NodeState
from plait.engine.state import RunState
from plait.errors import PlaitError
from plait.lanes.worktrees import linked_worktrees
from plait.runs.folder import RunFolder


def superseded_attempts(state: RunState, folder: RunFolder, node: NodeState) -> tuple[str, ...]:
    """The folder names of the node's earlier attempts, and of its loops' earlier rounds."""
    nodes = {node.id: node}
    around: NodeState | None = node
    while around:
        members = state.loops.get(around.node.loop, []) if around.round else []
        nodes |= {member.id: member for member in members}
        if groups := tuple(f"{member.id}/" for member in members if member.node.fan_out):
            nodes |= {name: n for name, n in state.nodes.items() if name.startswith(groups)}
        around = around.group
    earlier = (a for other in nodes.values() for a in other.attempts if a is not other.current)
    return tuple(os.path.basename(folder.attempt(attempt)) for attempt in earlier)


def subagent_worktrees(repository: str, job_folder: str, since: float) -> list[str]:
    """Claude Code puts a subagent with `isolation: worktree` beside the user's own checkout.

    It removes that worktree unless it holds work.
    """
    with suppress(PlaitError, OSError):
        paths = [path for path in linked_worktrees(repository) if "/.claude/worktrees/" in path]
        new = [p for p in paths if os.path.exists(p) and os.path.getmtime(f"{p}/.git") >= since]
        said = Path(job_folder, "stdout")
        # Its folder is named for the subagent's id, which tells whose subagent it was.
        ids = {path: re.escape(path.rpartition("/agent-")[2]) for path in new}
        return [path for path in new if file_matches(ids[path], said, is_from_terminal=False)]
    return []
