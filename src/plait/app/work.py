"""The change that a run made, or one of its nodes: to read it, and to take it into the checkout."""

import os
from collections.abc import Callable, Iterator
from typing import NamedTuple

from plait.app.events import Listener
from plait.app.skipping import find_item
from plait.app.tasks import left_out, span_over
from plait.driver.changes import stray_files
from plait.driver.values import branch_of
from plait.engine.items import items_of, why_dropped
from plait.engine.nodes import NodeState, Phase
from plait.engine.records import GitState
from plait.engine.state import RunState
from plait.errors import PlaitError
from plait.invocation import command
from plait.lanes import applying
from plait.lanes.checkpoints import Change, changes, snapshot, tree_of
from plait.lanes.worktrees import git_folder
from plait.process.git import commit_of
from plait.text import did_you_mean, listed, one_line


class Work(NamedTuple):
    name: str
    before: str  # A tree or a commit.
    after: str
    nodes: list[NodeState]  # Those that made it or judged it.
    last: GitState  # The checkpoint that it is taken from.
    strays: list[str]  # The files of that checkpoint that are no part of it.

    @property
    def unsound(self) -> list[NodeState]:
        """The nodes that keep it from counting as passed. What waits behind a gate does not."""
        gates = [node for node in self.nodes if node.phase is Phase.WAITING]
        fine = with_descendants(gates)
        return [
            node
            for node in self.nodes
            if node.phase not in (Phase.PASSED, Phase.SKIPPED) and node.id not in fine
        ]


class Applied(NamedTuple):
    repository: str
    changes: list[Change]  # Empty if the checkout had them all.
    warnings: list[str]


def work_of(state: RunState, name: str | None) -> list[Work]:
    """Of a node or an item. Without a name, of each lane that no merge takes further."""
    if not state.created.base_commit:
        raise PlaitError(f"run {state.id} is not in a git repository, so it has no checkpoints")
    if name is None:
        if found := list(_results(state)):
            return found
        if any(node.node.kind == "merge" for node in state.nodes.values()) and state.lanes:
            raise PlaitError(
                f"the lanes of run {state.id} are not merged yet; name a node or an item, or see: "
                + command("report", state.id)
            )
        raise PlaitError(f"run {state.id} has no checkpoints of any work")
    item, node = find_item(state, name), state.nodes.get(name)
    if not (item or node):
        known = [node.id for node in state.in_order()]
        hint = did_you_mean(name, known, f"it has {listed(known)}")
        raise PlaitError(f"run {state.id} has no node or item '{name}'; {hint}")
    if node and node.members and not item:
        return [work for one in items_of(node) for work in _work(state, one.id, one.nodes)]
    if not (found := list(_work(state, name, item.nodes if item else [state.nodes[name]]))):
        raise PlaitError(f"'{name}' has no checkpoints: it has not run, or cannot change files")
    return found


def changes_in(state: RunState, work: Work) -> list[Change]:
    return changes(state.created.repository, work.before, work.after)


def plan_apply(
    state: RunState, name: str | None, trees: list[str] | None = None
) -> tuple[list[Work], list[str]]:
    """The work that `apply_work` would take, and what a person should know first.

    With `trees`, which are those that were shown, it refuses any other.
    """
    found = work_of(state, name)
    is_chosen = [work.name for work in found] == [name]
    if name and not is_chosen:  # A fan-out, which stands for the items that it kept.
        dropped = {f"{name}/{number}" for number in state.nodes[name].dropped}
        if not (found := [work for work in found if work.name not in dropped]):
            raise PlaitError(f"'{name}' has kept no work; to take an item all the same, name it")
    taken = found if is_chosen else _sound(state, found)
    if trees is not None and any(work.after not in trees for work in taken):
        raise PlaitError("nothing was changed, since the work has moved on; read it again first")
    warnings = list(dict.fromkeys(_warnings(state, taken, is_whole=not is_chosen)))
    warnings += (warning for work in taken for warning in _not_taken(state, work))
    warnings += (
        f"{work.name} has not passed, and is left out" for work in found if work not in taken
    )
    return taken, warnings


def apply_work(
    state: RunState, name: str | None, listener: Listener, trees: list[str] | None = None
) -> Applied:
    """The listener hears of every doubt before a file is touched."""
    taken, warnings = plan_apply(state, name, trees)
    for warning in warnings:
        listener.warn(warning)
    repository = state.created.repository
    made = applying.apply(repository, [(work.before, work.after) for work in taken])
    return Applied(repository, made, warnings)


def _work(state: RunState, name: str, nodes: list[NodeState]) -> Iterator[Work]:
    if span := span_over(nodes):
        yield _between(state, name, nodes, *span)


def _between(
    state: RunState, name: str, nodes: list[NodeState], before: GitState, last: GitState
) -> Work:
    strays = stray_files(state, nodes, before, last)
    after = tree_of(state.created.repository, last.head) if strays else last.files
    return Work(name, before.files, after, _judges(nodes), last, strays)


def _not_taken(state: RunState, work: Work) -> Iterator[str]:
    """What a person has done in a lane since its last node is in no checkpoint."""
    if work.strays:
        yield f"this is without {listed(work.strays)}, which a command left uncommitted"
    root, name = work.last.root, os.path.basename(work.last.root)
    if not (lane := state.lanes.get(name)) or lane.checkpoint != work.last:
        return
    if git_folder(root):
        if (now := snapshot(root)) and now.files != work.last.files:
            yield f"this is without what has changed in {root} since the run last saw it"
    else:
        branch = branch_of(state, name)
        tip = commit_of(state.created.repository, f"refs/heads/{branch}")
        if tip and tip != work.last.head:
            yield f"this is without what was committed to {branch} since the run last saw it"


def _results(state: RunState) -> Iterator[Work]:
    live = [node for node in state.in_order() if not node.is_retired]
    merged = {
        source.node.worktree
        for merge in live
        if merge.node.kind == "merge"
        for source in with_ancestors(state, [merge]).values()
        if source.node.worktree != merge.node.worktree
    }
    lanes: dict[str, list[NodeState]] = {}
    for node in live:
        if not (node.node.fan_out or why_dropped(node)):
            lanes.setdefault(node.node.worktree, []).append(node)
    in_checkout = lanes.pop("", [])
    for name, nodes in lanes.items():
        if name not in merged and name in state.lanes and (last := state.lanes[name].checkpoint):
            base = GitState(last.root, state.created.base_commit, state.created.base_commit)
            yield _between(state, f"lane {name}", nodes, base, last)
    if not state.graph.lanes:
        yield from _work(state, "the checkout", in_checkout)


def _sound(state: RunState, found: list[Work]) -> list[Work]:
    sound = [work for work in found if not work.unsound]
    whole = [work for work in sound if not any(node.left_out for node in work.nodes)]
    if not sound:
        work = found[0]
        maker = next((n for n in work.nodes if n.attempts), work.nodes[0])
        raise PlaitError(
            f"{work.name} has not passed: see {listed((n.id for n in work.unsound), 3)}. "
            f"To take one node's work all the same, name it: {command('apply', state.id, maker.id)}"
        )
    return whole or sound


def _warnings(state: RunState, taken: list[Work], *, is_whole: bool) -> Iterator[str]:
    own = [node for work in taken for node in work.nodes]
    is_merged = any(node.node.kind == "merge" for node in own)
    gaps = left_out(state) if is_whole or is_merged else []
    out = tuple(f"{gap['id']}/" for gap in gaps)
    for node in nodes_behind(state, taken):
        if node.phase is Phase.PASSED and not f"{node.id}/".startswith(out):
            yield from (f"doubt about {node.id}: {doubt.detail}" for doubt in node.doubts)
    unsound = (node for work in taken for node in work.unsound)
    for node in (node for node in unsound if node.attempts or node.cause == "rejected"):
        yield f"{node.id} has not passed: {one_line(node.detail, 200)}".removesuffix(": ")
    for node in (node for node in own if node.failed_with):
        yield f"{node.id} did not pass: {one_line(node.detail, 200)}"
    yield from (f"gate {node.id} is not approved" for node in own if node.phase is Phase.WAITING)
    for gap in (gap for gap in gaps if gap["reason"] != "not_needed"):
        yield f"this is without {gap['id']}: {one_line(gap['text'] or gap['detail'], 200)}"


def _judges(nodes: list[NodeState]) -> list[NodeState]:
    """The nodes with what follows them, as far as it is about their lane."""
    lanes = {"", *(node.node.worktree for node in nodes)}
    found = with_descendants(nodes)
    found |= {gate.id: gate for gate in _unapproved_after_fan_outs(nodes)}
    return [node for node in found.values() if node.node.worktree in lanes]


def _unapproved_after_fan_outs(nodes: list[NodeState]) -> list[NodeState]:
    """What else follows a fan-out says nothing of one item: any other's failure blocks it."""
    around = _reach(nodes, lambda node: [node.group] if node.group else [])
    after = with_descendants(list(around.values())).values()
    return [node for node in after if node.phase is Phase.WAITING or node.cause == "rejected"]


def with_descendants(nodes: list[NodeState]) -> dict[str, NodeState]:
    return _reach(nodes, lambda node: node.children)


def nodes_behind(state: RunState, works: list[Work]) -> list[NodeState]:
    """Those that made or judged it. Behind a merge stands all that came before it."""
    own = [node for work in works for node in work.nodes]
    is_merged = any(node.node.kind == "merge" for node in own)
    return list(with_ancestors(state, own).values()) if is_merged else own


def with_ancestors(state: RunState, nodes: list[NodeState]) -> dict[str, NodeState]:
    return _reach(nodes, lambda node: [*state.parents(node), *node.members])


def _reach(
    nodes: list[NodeState], neighbours: Callable[[NodeState], list[NodeState]]
) -> dict[str, NodeState]:
    found, queue = {node.id: node for node in nodes}, list(nodes)
    for node in queue:
        for other in neighbours(node):
            if other.id not in found:
                found[other.id] = other
                queue.append(other)
    return found
