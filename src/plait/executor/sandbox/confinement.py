"""Puts a job in the sandbox, and clears up after it."""

import os
import shlex
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import mkdtemp

from plait.errors import PlaitError
from plait.executor.interface import SANDBOX_FILE, GitTask, Job, Outcome, Work
from plait.executor.sandbox import places
from plait.executor.sandbox.private_git import PrivateGit
from plait.executor.sandbox.record import Confinement, confinement_of
from plait.executor.sandbox.refusals import refused_writes
from plait.files import make_folder, write_file
from plait.home import run_roots
from plait.lanes.guarding import write_guard
from plait.lanes.preparation import Preparation
from plait.lanes.worktrees import common_folder, git_folder, private_folder, remove_folder
from plait.process.confining import MECHANISM, confining
from plait.process.environment import SANDBOX_VARIABLE
from plait.process.jobs import Order
from plait.process.launcher import is_within, without
from plait.process.sandboxed_lanes import guard_around, sandbox_folder
from plait.proof.orders import Experiment
from plait.runtimes import RUNTIMES
from plait.runtimes.interface import Bounds, Footprint, Request
from plait.settings import load_settings


def guard_lane(root: str) -> None:
    """One that does not exist yet is guarded as it is made."""
    make_folder(sandbox_folder(root))
    if not guard_around(root) and (folder := git_folder(root)):
        write_guard(root, folder, common_folder(root))


def unguard_lane(root: str) -> None:
    """For a run whose graph no longer asks for the sandbox."""
    if (guard := guard_around(root)) and guard.root == root and git_folder(root):
        PrivateGit(guard, "").remove_if_idle()


def confine(job: Job, work: Work, order: Order, base: Mapping[str, str]) -> Order:
    """The order that runs the job in the sandbox. `base` is the environment that it adds to."""
    assert work.sandbox
    if job.role == "open":
        guard_lane(work.sandbox.lane)
        return order
    env = {name: value for name, value in {**base, **order.env}.items() if value is not None}
    footprint = Footprint()
    if isinstance(work.action, Request):
        footprint = RUNTIMES[job.runtime].footprint(work.action, work.cwd, env)
    run = next(str(p) for p in Path(job.folder).parents if p.name == work.sandbox.run_id)
    run, lane = os.path.realpath(run), work.sandbox.lane
    make_folder(f"{run}/sandboxes")
    found = Confinement(work.sandbox.run_id, os.path.realpath(work.cwd), "", lane)
    if isinstance(work.action, Experiment):
        cache = _for_experiment(found, job, work.action, run)
    elif lane:
        cache = _for_lane(found, job, work)
    else:
        cache = _for_folder(found, work, run, footprint, env)
    for folder in (cache, *footprint.sessions):
        make_folder(folder)
        found.write.append(os.path.realpath(folder))
    added = (*work.sandbox.write, *load_settings().sandbox_write)
    added_paths = places.added_paths(added, work.sandbox.start, base)
    found.closed = [c for c in found.closed if not any(is_within(c, a) for a in added_paths)]
    # Codex takes only folders.
    found.write += filter(os.path.isdir, added_paths) if footprint.own_sandbox else added_paths
    readable = _hide_tests(found, work, run, is_flat=bool(footprint.own_sandbox))
    if footprint.renew_login:
        names = ("HOME", *RUNTIMES[job.runtime].account_variables)
        found.renew_login = list(footprint.renew_login)
        found.account = {name: env[name] for name in names if name in env}
    found.mechanism = job.runtime if footprint.own_sandbox else MECHANISM
    # Not in the job's folder, whose path is too long for a socket.
    found.temp = os.path.realpath(mkdtemp(prefix="plait-", dir=base.get("TMPDIR") or None))
    found.write.append(found.temp)
    found.save(job.folder)
    if private := _private_git(found):
        private.lend(job.folder)

    own = {**places.variables(found.temp, cache), **order.env, **dict(footprint.variables)}
    if isinstance(work.action, GitTask):
        own[SANDBOX_VARIABLE] = os.path.realpath(lane)
    if name := footprint.shell_script_variable:
        own[name] = _shell_script(found.temp, env.get("PATH", ""), env.get(name, ""))
    if footprint.own_sandbox:
        # The CLI itself is not confined, so it must not find a program that a job left in the lane.
        bounds = Bounds(found.write, found.closed, found.unreadable, env.get("PATH", ""))
        own["PATH"] = work.env.get("PATH") or base.get("PATH", "")
        return order._replace(argv=footprint.own_sandbox(order.argv, bounds), env=own)
    write = [path for top in found.write for path in without(top, found.closed)]
    write += places.DEVICES
    if not any(is_within(path, places.SHARED_MEMORY) for path in (run, found.cwd, found.checkout)):
        write.append(places.SHARED_MEMORY)
    if job.role != "agent":  # For `> /dev/stderr`, which opens the file again.
        write += (f"{job.folder}/stdout", f"{job.folder}/stderr")
    launcher = confining(write, readable, found.unreadable, f"{job.folder}/status")
    return order._replace(argv=[*launcher, *order.argv], env=own)


def _shell_script(temp: str, search_path: str, users: str) -> str:
    lines = [f"export PATH={shlex.quote(search_path)}"] * bool(search_path)
    lines += [f". {shlex.quote(users)}"] * os.path.isfile(users)
    write_file(path := f"{temp}/.plait-shell", os.fsencode("\n".join([*lines, ""])))
    return path


def _private_git(found: Confinement) -> PrivateGit | None:
    guard = guard_around(found.lane)
    return PrivateGit(guard, found.run_id) if guard else None


def _for_lane(found: Confinement, job: Job, work: Work) -> str:
    """Like the two below, it adds what the job may write, and gives the folder for caches."""
    guard_lane(lane := found.lane)
    if not (git_folder(lane) and (private := _private_git(found))):
        raise PlaitError(f"{lane} is no longer a git worktree")
    found.checkout = Preparation.of(lane).repository
    found.write += (os.path.realpath(lane), private.path)
    own = private_folder(lane)
    if isinstance(work.action, GitTask):
        make_folder(own)
        found.write.append(own)
        if job.role == "setup":
            found.checkout = os.path.realpath(work.action.arguments["repository"])
        if listing := work.action.arguments.get("conflicts_file"):
            write_file(listing, b"[]")
            found.write.append(listing)
    elif os.path.isdir(venv := f"{own}/venv") and places.is_real(venv, own):
        found.write.append(venv)
    return f"{sandbox_folder(lane)}/cache"


def _for_folder(
    found: Confinement, work: Work, run: str, footprint: Footprint, env: Mapping[str, str]
) -> str:
    assert work.sandbox
    cwd, start = os.path.normpath(work.cwd), work.sandbox.start
    if is_within(cwd, start) and not is_within(found.cwd, os.path.realpath(start)):
        raise PlaitError(f"a link leads the sandboxed node's 'cwd' out of {start}, to {found.cwd}")
    closed = places.closed_in(found.cwd, footprint.settings, env)
    if not any(is_within(found.cwd, path) for path in closed):
        found.write.append(found.cwd)
        found.closed = [path for path in closed if is_within(path, found.cwd)]
    return f"{run}/sandboxes/cache"


def _for_experiment(found: Confinement, job: Job, experiment: Experiment, run: str) -> str:
    make_folder(copy := os.path.dirname(experiment.root))
    write_file(reply := f"{job.folder}/reply", b"")
    found.cwd, found.checkout = experiment.cwd, experiment.repository
    found.write += (os.path.realpath(copy), os.path.realpath(reply))
    return f"{run}/experiments/cache{'-hidden' * bool(experiment.hidden)}"


def _hide_tests(found: Confinement, work: Work, run: str, *, is_flat: bool) -> list[str]:
    """Experiments hold copies of them, in this run and in others. Gives what stays readable."""
    assert work.sandbox
    if not work.sandbox.hidden or (isinstance(work.action, Experiment) and work.action.hidden):
        return []
    runs = [*run_roots(), Path(run).parent]
    if is_flat:  # Codex cannot close a folder inside one that it has opened again.
        runs = [path for top in runs for path in top.glob("*/experiments")]
    copies = [*map(str, runs), f"{run}/experiments", f"{run}/blobs"]
    make_folder(f"{run}/experiments")
    paths = map(os.path.realpath, [*work.sandbox.hidden, *copies])
    found.unreadable = [path for path in dict.fromkeys(paths) if os.path.exists(path)]
    if isinstance(work.action, Experiment):
        return [run, os.path.realpath(os.path.dirname(os.path.dirname(work.action.root)))]
    return [run]


def release(job: Job, outcome: Outcome, *, has_services: bool) -> None:
    """Takes in the job's commits, and adds to its outcome what the user should hear."""
    if not (found := confinement_of(job.folder)):
        return
    outcome.sandbox = found.mechanism
    if private := _private_git(found):
        try:
            _keep_checkout(found)
            outcome.notes += private.take_back(job.folder, keeps_skipped=job.role == "setup")
        except (PlaitError, OSError) as error:
            problem = f"its commits could not be taken out of the sandbox: {error}"
            outcome.notes.append(problem)
            if job.role != "agent" and outcome.end == "exited":
                outcome.end, outcome.error = "cannot_start", problem
    outcome.notes += refused_writes(job, found)
    with suppress(OSError):
        if job.role == "experiment":
            remove_folder(f"{job.folder}/copy")
        if not has_services:
            remove_folder(found.temp)


def _keep_checkout(found: Confinement) -> None:
    """Set-up and hooks can write the preparation, which names where submodules' commits go."""
    if git_folder(found.lane):
        prepared = Preparation.of(found.lane)
        if prepared.repository not in ("", found.checkout):
            prepared.repository = found.checkout
            prepared.save(found.lane)


def clear_up(run_folder: str) -> None:
    """Once a run's services have ended."""
    patterns = (f"attempts/*/{SANDBOX_FILE}", f"lanes/*/*/{SANDBOX_FILE}")
    jobs = (path.parent for pattern in patterns for path in Path(run_folder).glob(pattern))
    temps = [found.temp for job in jobs if (found := confinement_of(str(job)))]
    caches = ("sandboxes/cache", "experiments/cache", "experiments/cache-hidden")
    for folder in filter(os.path.isdir, [*temps, *(f"{run_folder}/{name}" for name in caches)]):
        with suppress(OSError):
            remove_folder(folder)
