"""Whether a run can go to a cluster, and the executor that takes it there."""

import re
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import TYPE_CHECKING

from plait.driver.values import Values, branch_of
from plait.engine import records as r
from plait.engine.state import RunState
from plait.errors import PlaitError
from plait.executor.interface import Executor
from plait.executor.local import LocalExecutor
from plait.extras import missing_extra
from plait.graph.model import Graph
from plait.process.git import ask
from plait.runs.folder import RunFolder
from plait.settings import load_settings
from plait.text import listed

if TYPE_CHECKING:
    from plait.cluster.messages import Project


def check_address(address: str) -> None:
    found = re.fullmatch(r"(?:[\w.-]+|\[[0-9A-Fa-f:]+\]):(\d{1,5})", address)
    if not found or not 0 < int(found[1]) < 65536:
        raise PlaitError(f"'{address}' is not a Temporal server's HOST:PORT, like 127.0.0.1:7233")


def require_temporal(feature: str) -> None:
    if not find_spec("temporalio"):
        raise missing_extra(feature, "cluster")


def require_fit(created: r.RunCreated, graph: Graph, flags: r.Json) -> None:
    if not (address := flags.get("temporal")):
        return
    check_address(address)
    require_temporal("--temporal")
    if not created.base_commit:
        raise PlaitError(f"workers need a commit to check out, and {created.cwd} is not in one")
    is_isolated = created.goal.options.isolate if created.goal else bool(graph.lanes)
    if (created.goal or graph.is_planned) and not is_isolated:
        raise PlaitError(
            "on workers, a plan's nodes see each other's files only in a lane; "
            "start it with `plait auto --temporal`, or give --temporal off"
        )
    remotes = (ask(created.repository, "remote") or "").split()
    known = f"this clone has {listed(remotes) or 'none'}"
    if (remote := flags.get("git_remote")) and remote not in remotes:
        raise PlaitError(f"--git-remote takes the name of a remote; {known}")
    if is_isolated and not remote:
        raise PlaitError(
            "lanes travel through a git remote that every clone can push to; "
            f"name it with --git-remote ({known})"
        )


def _project(state: RunState) -> "Project":
    from plait.cluster.messages import Project

    return Project(state.id, state.created.base_commit, state.flags.get("git_remote", ""))


def changes_outside_lanes(state: RunState, folder: RunFolder) -> list[str]:
    if "temporal" not in state.flags:
        return []
    from plait.cluster.lane_locations import changed_checkouts

    return list(changed_checkouts(folder.path, _project(state)))


def cluster_executor(
    state: RunState, folder: RunFolder, local: LocalExecutor, say: Callable[[str], None]
) -> Executor:
    require_temporal("a run on a cluster")
    from plait.cluster.executor import Cluster, ClusterExecutor

    cluster = Cluster(
        state.flags["temporal"],
        _project(state),
        folder.path,
        state.created.repository,
        partial(branch_of, state),
        lambda: Values(state, folder).with_inputs(state.graph.worktree_setup),
        load_settings().worker_timeout_seconds,
        state.limits.wait,
        lambda: state.graph.worktree_copy,
    )
    return ClusterExecutor(cluster, local, say)
