"""What a person should know before a leg spends anything."""

import os
from collections.abc import Collection

from plait.app.events import Listener
from plait.driver.providers import billing_note, cloud_in_environment
from plait.engine import records as r
from plait.engine.state import RunState
from plait.errors import PlaitError
from plait.executor.versions import require_recent
from plait.graph.model import display_id
from plait.lanes.ignored import holds_packages
from plait.process.environment import api_keys
from plait.process.git import uncommitted
from plait.runtimes import RUNTIMES
from plait.settings import Settings
from plait.text import listed


def keeps_api_keys(settings: Settings, flags: r.Json) -> bool:
    return settings.use_api_key or bool(flags.get("use_api_key"))


def note_removed_keys(listener: Listener, keeps_keys: bool, runtimes: Collection[str] = ()) -> None:
    if not keeps_keys and (keys := api_keys(runtimes)):
        listener.note(
            f"{listed(keys)} removed from the agents' environment; --use-api-key keeps it"
        )


def _note_uncommitted(state: RunState, is_on_workers: bool, listener: Listener) -> None:
    created = state.created
    has_lanes = state.graph.lanes or (created.goal and created.goal.options.isolate)
    if not (created.repository and (has_lanes or is_on_workers)) or state.graph.is_trial:
        return
    try:
        tracked, untracked = uncommitted(created.repository)
    except PlaitError:
        return
    graph = os.path.relpath(os.path.join(created.cwd, state.definition.path), created.repository)
    known = {graph, *state.graph.worktree_copy}
    untracked = [path for path in untracked if not holds_packages(f"{created.repository}/{path}")]
    if paths := [path for path in (*tracked, *untracked) if path not in known]:
        who = "workers check out HEAD" if is_on_workers else "lanes start from HEAD"
        listener.note(f"{who}, so they do not see your uncommitted changes: {listed(paths, 8)}")


def check_leg(state: RunState, start: r.LegStarted, settings: Settings, listener: Listener) -> None:
    limits = start.limits
    if (start.flags.get("concurrency", 0) or state.graph.concurrency) > limits.concurrency:
        listener.note(
            f"concurrency is {limits.concurrency}; the max_concurrency setting raises that"
        )
    if state.is_rehearsal:
        return
    if not state.legs:
        _note_uncommitted(state, bool(start.flags.get("temporal")), listener)
    if start.flags.get("temporal") and start.flags.get("use_api_key"):
        listener.note("no key is sent to a worker; `plait worker --use-api-key` keeps its own")
    agents = state.graph.agents
    for node in {node.id: node for node in agents}.values():
        if node.permission_mode == "bypassPermissions":
            listener.warn(f"node '{display_id(node.id)}' runs with bypassPermissions")
    if agents or state.created.goal:
        note_removed_keys(listener, keeps_api_keys(settings, start.flags), state.graph.runtimes)
    runtimes = {node.runtime for node in agents} | (
        {state.created.runtime} if state.created.goal else set()
    )
    for runtime in sorted(runtimes) if not start.flags.get("temporal") else ():
        if state.legs:  # A new run has been checked, before it was given a folder.
            require_recent(RUNTIMES[runtime])
        if cloud := cloud_in_environment(runtime):
            listener.warn(billing_note(runtime, cloud))
    unpriced = sorted({node.runtime for node in agents if not node.can.reports_cost})
    if unpriced and limits.budget_usd and not limits.max_calls:
        listener.warn(
            f"{listed(unpriced)} reports no cost, so the budget cannot count it; set max_calls too"
        )
    unheld = {n.runtime for n in agents if n.can.reports_cost and not n.can.holds_budget}
    if unheld and limits.budget_usd:
        listener.warn(f"{listed(sorted(unheld))} cannot stop a call, so each may pass the budget")
