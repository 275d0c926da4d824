"""What a person needs in order to decide a gate, and who may decide one."""

from collections.abc import Iterable
from typing import NamedTuple

from plait.driver.values import Values, branch_of
from plait.engine.nodes import NodeState, Phase
from plait.engine.state import RunState
from plait.errors import PlaitError
from plait.files import read_excerpt
from plait.graph.placeholders import Unresolved
from plait.home import run_roots
from plait.lanes.checkpoints import snapshot, uncommitted_work
from plait.lanes.worktrees import git_folder
from plait.process.git import ask
from plait.runs.folder import RunFolder
from plait.runs.inbox import Decision
from plait.text import did_you_mean, listed, well_formed

_RESULT_BYTES = 1500
_MOST_TREES = 10


class FilesChanged(PlaitError):
    pass


class Tree(NamedTuple):
    lane: str  # Empty for the checkout that the run began in.
    path: str
    branch: str
    diff: str
    untracked: list[str]
    checked_by: str
    changed_since_check: bool
    committed_otherwise: list[str]


class Briefing(NamedTuple):
    prompt: str
    parents: list[tuple[NodeState, str]]  # Each with the start and end of its result.
    trees: list[Tree]


def can_decide(gate: NodeState) -> bool:
    """A gate that a halt swept aside still has its question open."""
    return gate.is_asking and not gate.is_retired


def open_gates(state: RunState) -> list[NodeState]:
    return [node for node in state.in_order() if can_decide(node)]


def require_person(state: RunState, refusal: str) -> None:
    from plait.process.tree import enclosing_jobs

    roots = tuple(f"{root}/" for root in run_roots())
    if any(job.startswith(roots) or f"/{state.id}/" in job for job in enclosing_jobs()):
        raise PlaitError(f"{refusal} from inside a node")


def decision(
    state: RunState, gate_id: str, approved: bool, note: str, trees: dict[str, str] | None
) -> Decision:
    require_person(state, "a gate is for a person, and cannot be decided")
    waiting = [gate.id for gate in open_gates(state)]
    if gate_id not in waiting:
        hint = f"waiting: {listed(waiting)}" if waiting else "no gate is waiting"
        hint = did_you_mean(gate_id, waiting, hint) if gate_id not in state.nodes else hint
        raise PlaitError(f"'{gate_id}' is not a waiting gate of run {state.id}; {hint}")
    times_asked = state.nodes[gate_id].times_asked
    return Decision(gate_id, approved, well_formed(note), times_asked, trees)


def require_shown(decision: Decision, now: dict[str, str]) -> None:
    """`now` has the tree of each lane that the gate is about."""
    if (shown := decision.trees) is None or shown == now:
        return
    lanes = [lane or "the checkout" for lane in now | shown if now.get(lane) != shown.get(lane)]
    raise FilesChanged(
        f"nothing was decided: the files in {listed(lanes, 3)} have changed since they were shown; "
        "read the new change first"
    )


def lanes_of(state: RunState, gate: NodeState) -> list[str]:
    return [gate.node.worktree] if gate.node.worktree else state.lanes_above(gate)


def working_trees(state: RunState, folder: RunFolder, gate: NodeState) -> dict[str, str]:
    """The paths of the lanes that a gate is about, or else of the run's own checkout."""
    if lanes := lanes_of(state, gate):
        return {
            name: str(folder.lane(name)) for name in lanes if git_folder(str(folder.lane(name)))
        }
    return {"": state.created.repository} if state.created.repository else {}


def trees_now(state: RunState, folder: RunFolder, gate: NodeState) -> dict[str, str]:
    """By lane. One whose files git cannot hash is left out."""
    found = {lane: snapshot(path) for lane, path in working_trees(state, folder, gate).items()}
    return {lane: now.files for lane, now in found.items() if now}


def prompt_of(state: RunState, folder: RunFolder, gate: NodeState) -> str:
    try:
        return Values(state, folder).text(gate.node.prompt, gate)
    except Unresolved:
        return gate.node.prompt


def brief(state: RunState, folder: RunFolder, gate: NodeState) -> Briefing:
    parents = [
        (p, read_excerpt(folder.artifact(p.id), _RESULT_BYTES) if p.phase is Phase.PASSED else "")
        for p in state.parents(gate)
    ]
    trees = list(working_trees(state, folder, gate).items())[:_MOST_TREES]
    described = (_describe(state, lane, path) for lane, path in trees)
    return Briefing(prompt_of(state, folder, gate), parents, [tree for tree in described if tree])


def last_check(state: RunState, root: str) -> tuple[str, str]:
    """The node that last passed a check in this working tree, and the files that it saw."""
    checks = [
        (
            (attempt.result("check") or attempt.work or attempt.started).at,
            node.id,
            attempt.git.files,
        )
        for node in state.nodes.values()
        if node.phase is Phase.PASSED
        if (attempt := node.current) and attempt.git and attempt.git.root == root
    ]
    return max(checks)[1:] if checks else ("", "")


def committed_otherwise(state: RunState, path: str, uncommitted: Iterable[str]) -> list[str]:
    """The files that the run's commits hold in another form than the working tree does.

    A review shows the working tree, but a push takes the commits.
    """
    base = state.created.base_commit or "HEAD"
    names = ask(path, "diff-tree", "-r", "-z", "--name-only", base, "HEAD", "--")
    return sorted(set(uncommitted).intersection(names.split("\0"))) if names else []


def _describe(state: RunState, lane: str, path: str) -> Tree | None:
    if not (now := snapshot(path)):
        return None
    base = state.created.base_commit or "HEAD"
    diff = ask(path, "diff", "--stat=100,70,15", "--no-color", "--no-ext-diff", base, "--") or ""
    checker, files = last_check(state, now.root)
    branch = branch_of(state, lane) if lane else ""
    uncommitted = uncommitted_work(path)
    untracked = [name for name, found in uncommitted.items() if not found.is_tracked]
    is_changed = bool(checker) and files != now.files
    committed = committed_otherwise(state, path, uncommitted)
    return Tree(lane, path, branch, diff, untracked, checker, is_changed, committed)
