"""Opens an agent's own CLI on a node's session, in the folder where it worked."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager

from plait.app.events import Listener
from plait.app.preflight import keeps_api_keys, note_removed_keys
from plait.app.reopening import require_node
from plait.app.skipping import find_item
from plait.capabilities import capabilities_of
from plait.driver.requests import Requests
from plait.driver.sandboxing import uses_sandbox
from plait.driver.starting import require_program
from plait.driver.values import Values, branch_of
from plait.errors import PlaitError
from plait.invocation import command
from plait.lanes import lifecycle
from plait.lanes.environment import variables
from plait.lanes.worktrees import git_folder
from plait.process.commands import run_command, run_in_terminal
from plait.process.environment import child_environment, is_key_of, python_module
from plait.runs.catalog import Run, read_run
from plait.runs.folder import RunFolder
from plait.runtimes import RUNTIMES
from plait.settings import load_settings
from plait.text import listed, one_line


def attach(folder: RunFolder, node_id: str, listener: Listener) -> int:
    """Gives the CLI's exit code."""
    _, state, _ = run = read_run(folder)
    if item := find_item(state, node_id):
        agents = [node.id for node in item.nodes if node.node.kind == "agent"]
        if len(agents) != 1:
            raise PlaitError(
                f"name one of the agents in {node_id}: {listed(agents) or 'it has none'}"
            )
        node_id = agents[0]
    require_node(state, node_id)
    node = state.nodes[node_id]
    if node_id in state.running:
        follow = command("logs", state.id, node_id, "-f")
        raise PlaitError(f"{node_id} is at work, and a session has room for one; see: {follow}")
    attempt = next((a for a in reversed(node.attempts) if a.work and a.work.session), None)
    last = attempt or next((a for a in reversed(node.attempts) if a.started.runtime), None)
    if last and not RUNTIMES[last.started.runtime].attach_command:
        raise PlaitError(f"Plait cannot open a session of {last.started.runtime} for you")
    if not (attempt and attempt.work) or state.is_rehearsal:
        raise PlaitError(f"{node_id} has no session: no agent has worked on it")
    if attempt.work.worker:
        raise PlaitError(f"the session of {node_id} is on worker {attempt.work.worker}")
    require_program(runtime := attempt.started.runtime)
    if (latest := node.choice.runtime) != runtime:
        listener.note(
            f"{latest} worked on {node_id} last, but left no session; this is {runtime}'s"
        )

    keeps_keys = keeps_api_keys(load_settings(), state.flags)
    note_removed_keys(listener, keeps_keys, [runtime])
    env = child_environment(keep_api_keys=keeps_keys)
    env |= state.environment.values if state.environment else {}
    env = {name: env[name] for name in env if keeps_keys or not is_key_of(runtime, name)}
    with _lane(run, node.node.worktree, env, listener):
        if not os.path.isdir(cwd := Requests(state, folder).cwd(node)):
            raise PlaitError(f"{node_id} worked in {cwd}, which is gone")
        env |= variables(str(folder.lane(node.node.worktree)), env) if node.node.worktree else {}
        return run_in_terminal([*_attach_command(runtime, env), attempt.session_id], cwd, env)


def _attach_command(runtime: str, env: dict[str, str]) -> list[str]:
    """A shared server would lack the lane's variables, or keep them for the user's own sessions."""
    argv, flag = list(RUNTIMES[runtime].attach_command), capabilities_of(runtime).standalone_flag
    # An older version has neither the server nor the flag.
    is_known = flag and flag in run_command([*argv, "--help"], env=env).stdout
    return [*argv, flag] if is_known else argv


@contextmanager
def _lane(run: Run, name: str, env: dict[str, str], listener: Listener) -> Iterator[None]:
    """A closed lane comes back for the visit. CLIs find a session by the folder's path."""
    folder, state, _ = run
    if not name or git_folder(path := str(folder.lane(name))):
        yield
        return
    lane, created = state.lanes[name], state.created
    where = (created.repository, path, branch_of(state, name), created.base_commit)
    last = (lane.checkpoint.head, lane.checkpoint.files) if lane.checkpoint else ()
    lifecycle.open_lane(*where, last)
    try:
        listener.note(f"setting up lane {name} again at {path}")
        _prepare(run, name, env, listener)
        yield
    finally:
        if not read_run(folder).state.lanes[name].exists:
            try:
                lifecycle.close_lane(*where)
            except PlaitError as error:
                listener.note(f"lane {name} is kept at {path}: {error}")


def _prepare(run: Run, name: str, env: dict[str, str], listener: Listener) -> None:
    """Or its tests would run the checkout's code, during the visit and in a later leg."""
    folder, state, _ = run
    setup = Values(state, folder).with_inputs(state.graph.worktree_setup)
    if setup and uses_sandbox(state.graph, state.flags):
        listener.warn("worktree_setup is left out, since it would run outside the sandbox")
        setup = ""
    arguments = {
        "repository": state.created.repository,
        "path": str(folder.lane(name)),
        "setup": setup,
        "copy": state.graph.worktree_copy,
    }
    done = run_command(
        [*python_module("plait.executor.git_tasks"), "prepare_worktree"],
        cwd=str(folder.lane(name)),
        env=env | {"PLAIT_LANE": name},
        stdin=json.dumps(arguments).encode(),
        timeout=None,
    )
    if done.exit_code:
        said = one_line((done.stderr or done.stdout)[-300:], 300) or f"exit {done.exit_code}"
        listener.warn(f"lane {name} is not fully set up: {said}")
