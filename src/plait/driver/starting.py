"""Starting a run, and taking one up again."""

import hashlib
import os
import shutil
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal

from plait.capabilities import capabilities_of, runtimes_where
from plait.driver.clusters import cluster_executor
from plait.engine import records as r
from plait.engine.state import fold
from plait.errors import PlaitError
from plait.executor.interface import Executor
from plait.executor.local import LocalExecutor
from plait.executor.versions import require_recent
from plait.files import make_folder
from plait.graph.model import Graph
from plait.money import dollars
from plait.process.git import commit_of, repository_root
from plait.runs.folder import RunFolder
from plait.runs.writer import RunWriter, new_run_id, write_journal
from plait.runtimes import RUNTIMES
from plait.settings import Settings
from plait.variables import current_environment

DEFAULT_CONCURRENCY = 4
# What a leg waits for, where it would otherwise pause: nothing, everything, or only limits.
Waiting = bool | Literal["limits"]


def file_hash(path: str) -> str:
    """Empty for what is not a readable file."""
    try:
        return hashlib.sha256(Path(path).read_bytes()).hexdigest() if os.path.isfile(path) else ""
    except OSError:
        return ""


def define(graph: Graph, path: str, inputs: Mapping[str, str], cwd: str) -> r.Definition:
    return r.Definition(graph.data, path, file_hash(os.path.join(cwd, path)), dict(inputs))


def _checkout(cwd: str) -> tuple[str, str]:
    root = repository_root(cwd)
    return root or "", (root and commit_of(root, "HEAD")) or ""


def require_repository(graph: Graph, cwd: str, base_commit: str) -> None:
    if graph.lanes and not base_commit:
        raise PlaitError(
            f"this graph has worktree lanes, and {cwd} is not in a git repository with a commit; "
            "run it from one"
        )


def require_program(runtime: str) -> None:
    cli = RUNTIMES[runtime]
    if not shutil.which(cli.program, path=current_environment().get("PATH")):
        raise PlaitError(f"`{cli.program}` is not on PATH; {cli.install_hint}")
    require_recent(cli)


def require_planner(runtime: str) -> None:
    if not capabilities_of(runtime).holds_ceiling:
        able = runtimes_where(lambda can: can.holds_ceiling)
        raise PlaitError(
            f"{runtime} cannot be held to the tools of a graph that a model wrote; "
            f"plan with {able}, or write the graph yourself"
        )
    require_program(runtime)


def describe_run(
    graph: Graph,
    definition: r.Definition,
    cwd: str,
    *,
    runtime: str,
    continue_on_fail: bool,
    flags: r.Json,
    rehearsal: r.Json | None = None,
) -> r.RunCreated:
    """The first record of a new run, once it is sure that the run can start."""
    repository, base_commit = _checkout(cwd)
    if rehearsal is None and not flags.get("temporal"):
        for name in graph.runtimes:
            require_program(name)
    if rehearsal is None or rehearsal["touches_files"]:
        require_repository(graph, cwd, base_commit)
    return r.RunCreated(
        r.FORMAT,
        new_run_id(),
        definition,
        cwd,
        os.urandom(16).hex(),
        runtime,
        continue_on_fail,
        repository,
        base_commit,
        rehearsal,
        flags=flags,
        at=time.time(),
    )


def limits_of(
    graph: Graph, flags: Mapping[str, Any], settings: Settings, wait: Waiting
) -> r.Limits:
    wish = next((n for n in (flags.get("concurrency", 0), graph.concurrency) if n > 0), 0)
    is_spread = bool(flags.get("temporal"))
    here = min(wish or DEFAULT_CONCURRENCY, settings.max_concurrency)
    budget = flags.get("budget_usd", graph.budget_usd)
    return r.Limits(
        (wish or 1) if is_spread else here,
        dollars(budget) if budget else None,
        flags.get("max_calls", graph.max_calls) or None,
        flags.get("reserve", 0),
        bool(wait),
        is_spread and not wish,
        settings.allow_extra_usage or bool(flags.get("allow_extra_usage")),
        wait == "limits",
    )


def waiting_of(limits: r.Limits) -> Waiting:
    return "limits" if limits.wait and limits.pauses_for_people else limits.wait


def executor_for(writer: RunWriter, say: Callable[[str], None], *, keep_api_keys: bool) -> Executor:
    state, local = writer.state, LocalExecutor(keep_api_keys=keep_api_keys)
    # Before a leg has begun, only an earlier leg's jobs need an executor.
    if state.legs and state.flags.get("temporal"):
        return cluster_executor(state, writer.folder, local, say)
    if state.created.rehearsal is None:
        return local
    from plait.driver.rehearsal import RehearsalExecutor

    return RehearsalExecutor(state.created.rehearsal, local)


def take_over(folder: RunFolder, records: list[r.Record], cwd: str) -> int:
    """Gives a run that oh-my-graph began a journal, and returns its length.

    That tool kept no working directory, so the run's own becomes the one that it is resumed from.
    """
    from plait.process.tree import pids_with_argument

    created, state = records[0], fold(records)
    assert isinstance(created, r.RunCreated)
    if not state.graph.nodes:
        raise PlaitError(f"run {folder.id} ended before it had a graph, so nothing can be resumed")
    for node in state.nodes.values():
        last = node.attempts[-1] if node.attempts else None
        if (
            last
            and last.work
            and last.work.end == "lost"
            and (pids := pids_with_argument(last.session_id))
        ):
            raise PlaitError(
                f"the agent that oh-my-graph started for '{node.id}' is still at work "
                f"(pid {pids[0]}); wait for it or end it, then resume"
            )
        if last and folder.failed_reply(node.id).exists():
            make_folder(folder.reply(last).parent)
            shutil.copy(folder.failed_reply(node.id), folder.reply(last))
        if node.node.kind == "gate" and node.verdict:
            folder.artifact(node.id).touch(0o600)
    created.cwd = cwd
    created.repository, created.base_commit = _checkout(cwd)
    require_repository(state.graph, cwd, created.base_commit)
    shutil.copy(folder.snapshot, folder.path / "state.oh-my-graph.json")
    return write_journal(folder.journal, records)
