"""What a node changed, from its checkpoints."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import lru_cache, partial
from os.path import normpath

from plait.engine.nodes import Attempt, NodeState
from plait.engine.records import GitState
from plait.engine.state import RunState
from plait.errors import PlaitError
from plait.lanes.checkpoints import Change, changes, changes_by_pair

Between = Callable[[str, str], list[Change]]


def _spans(attempts: list[Attempt]) -> list[tuple[GitState, GitState]]:
    return [(a.before, after) for a in attempts if a.before and (after := a.after)]


def span_of(node: NodeState) -> tuple[GitState, GitState] | None:
    """The checkpoints from before its first attempt and after its last."""
    spans = _spans(node.attempts)
    return (spans[0][0], spans[-1][1]) if spans else None


@lru_cache(maxsize=256)
def changes_between(repository: str, before: str, after: str) -> list[Change]:
    return [] if before == after else changes(repository, before, after)


def changes_of(state: RunState, node: NodeState) -> list[Change] | None:
    """Over all its attempts. None if it has no checkpoints, or the repository has lost them."""
    return _changes_of(node, partial(changes_between, state.created.repository))


def changes_by_node(state: RunState) -> dict[str, list[Change] | None]:
    nodes = state.nodes.values()
    spans = (span for node in nodes for span in (*_spans(node.attempts), span_of(node)))
    between = read_ahead(state.created.repository, spans)
    return {node.id: _changes_of(node, between) for node in nodes}


def read_ahead(repository: str, spans: Iterable[tuple[GitState, GitState] | None]) -> Between:
    """A `changes_between` that has asked one git about all these spans, and not one for each."""
    pairs = {(start.files, end.files) for start, end in filter(None, spans)}
    known = {}
    if differing := [(before, after) for before, after in pairs if before != after]:
        with suppress(PlaitError):
            known = changes_by_pair(repository, differing)
    return lambda old, new: known.get((old, new)) or changes_between(repository, old, new)


def _changes_of(node: NodeState, between: Between) -> list[Change] | None:
    if not (spans := _spans(node.attempts)):
        return None
    try:
        # Other nodes of a loop work in its lane between its attempts.
        own = {change.path for start, end in spans for change in between(start.files, end.files)}
        whole = between(spans[0][0].files, spans[-1][1].files)
    except PlaitError:
        return None
    return [change for change in whole if change.path in own]


def is_changed(state: RunState, now: GitState | None, path: str) -> bool:
    """Whether the run has added, changed or deleted this file. It may be named from any folder."""
    base = state.created.base_commit
    try:
        found = changes_between(state.created.repository, base, now.files) if now and base else []
    except PlaitError:
        return False
    wanted = normpath(path).removeprefix(f"{now.root}/" if now else "")
    return any(f"/{change.path}".endswith(f"/{wanted}") for change in found)


def _work_spans(node: NodeState) -> list[tuple[str, str]]:
    """The trees around work that an agent did, or that a check passed.

    What a plain command or a check leaves lying about is no such work.
    """
    attempts = node.attempts if node.node.kind == "agent" or node.node.check.verify else []
    pairs = ((attempt.before, attempt.after_work) for attempt in attempts)
    return [(a.files, b.files) for a, b in pairs if a and b]


def spans_to_merge(state: RunState, lanes: list[str]) -> dict[str, list[tuple[str, str]]]:
    """By lane: the work that a merge must not leave behind."""
    found: dict[str, list[tuple[str, str]]] = {name: [] for name in lanes}
    for node in state.nodes.values():
        if node.node.worktree in found:
            found[node.node.worktree] += _work_spans(node)
    return found


def stray_files(
    state: RunState, nodes: list[NodeState], before: GitState, after: GitState
) -> list[str]:
    """If these nodes committed all their work: the untracked files beside it, such as reports."""
    if before.is_dirty or not after.is_dirty or before.head == after.head:
        return []
    repository = state.created.repository
    spans = (span for node in nodes for span in _work_spans(node))
    work = {change.path for span in spans for change in changes_between(repository, *span)}
    found = changes_between(repository, after.head, after.files)
    is_committed = all(change.status == "added" and change.path not in work for change in found)
    return [change.path for change in found] if is_committed else []
