"""Which trees a page compares: for a gate, for a node, for a task or for the whole run."""

from plait.driver import gates
from plait.driver.changes import changes_of, span_of
from plait.driver.diffs import Comparison
from plait.engine.nodes import NodeState
from plait.engine.records import GateDecided
from plait.lanes.worktrees import git_folder
from plait.runs.catalog import Run


def lane_title(lane: str) -> str:
    return f"lane {lane}" if lane else "the checkout"


def of_lanes(run: Run, lanes: list[str]) -> list[Comparison]:
    """Each as it is now, against the commit that the run began at."""
    state, found = run.state, []
    for lane in lanes:
        comparison = Comparison(lane_title(lane), state.created.base_commit or "HEAD")
        path, known = run.folder.lane(lane), state.lanes.get(lane)
        if not lane:
            repository = state.created.repository
            found += [comparison._replace(worktree=repository)] if repository else []
        elif path.resolve().parent == run.folder.worktrees.resolve() and git_folder(str(path)):
            found.append(comparison._replace(worktree=str(path)))
        elif known and (last := known.checkpoint.files if known.checkpoint else known.kept_branch):
            found.append(comparison._replace(after=last))
    return found


def of_open_gate(run: Run, gate: NodeState) -> list[Comparison]:
    return of_lanes(run, gates.lanes_of(run.state, gate) or [""])


def of_decision(run: Run, decision: GateDecided) -> list[Comparison]:
    """The files as they were decided on."""
    base, lanes = run.state.created.base_commit or "HEAD", f"/{run.state.id}/worktrees/"
    return [
        Comparison(lane_title(seen.root.partition(lanes)[2]), base, seen.files)
        for seen in decision.git
    ]


def since(run: Run, comparisons: list[Comparison], decision: GateDecided) -> list[Comparison]:
    """A lane that the decision did not see stays whole."""
    seen = {earlier.name: earlier.after for earlier in of_decision(run, decision)}
    return [one._replace(before=seen.get(one.name, one.before)) for one in comparisons]


def of_node(run: Run, node: NodeState) -> list[Comparison]:
    """Its own changes. A run from before there were checkpoints has only those of its lane."""
    first = next((attempt.before for attempt in node.attempts if attempt.before), None)
    if first and node.id not in run.state.running and (span := span_of(node)):
        own = changes_of(run.state, node)
        paths = None if own is None else frozenset(change.path for change in own)
        return [Comparison(node.id, span[0].files, span[1].files, only=paths)]
    lanes = of_lanes(run, [node.node.worktree])
    return [lane._replace(name=node.id, before=first.files) for lane in lanes] if first else lanes
