"""The places that a sandboxed job may write to, and those that must stay closed inside them."""

import os
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

import plait
from plait.errors import PlaitError
from plait.home import in_home
from plait.lanes.checkpoints import submodule_paths
from plait.lanes.worktrees import common_folder, git_folder
from plait.process.git import ask, repository_root
from plait.process.launcher import is_within
from plait.runtimes.interface import home_in

DEVICES = ("/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts")
# Python's multiprocessing keeps its locks there.
SHARED_MEMORY = "/dev/shm"

# A cache that the user's own installs read would be a way out, so each of these is redirected.
_CACHES = {
    "PIP_CACHE_DIR": "pip",
    "UV_CACHE_DIR": "uv",
    "npm_config_cache": "npm",
    "PNPM_HOME": "pnpm",  # Or it would put its store among the lane's files.
    "YARN_CACHE_FOLDER": "yarn",
    "GOCACHE": "go",
    "PRE_COMMIT_HOME": "pre-commit",
}
# In a project, what makes git or an agent's CLI run code.
_RUNS_CODE = (".git", ".claude", ".mcp.json", ".codex", ".agents", ".gemini", ".opencode", ".husky")


def variables(temp: str, cache: str) -> dict[str, str]:
    found = {name: f"{cache}/{tool}" for name, tool in _CACHES.items()}
    found["NPM_CONFIG_CACHE"] = found["npm_config_cache"]
    temps = dict.fromkeys(("TMPDIR", "TMP", "TEMP", "CLAUDE_CODE_TMPDIR"), temp)
    return found | temps | {"TMPPREFIX": f"{temp}/zsh"}


def is_real(path: str, top: str) -> bool:
    """Whether no link leads it astray below `top`. An earlier job could have made one."""
    return os.path.realpath(path) == os.path.realpath(top) + path.removeprefix(top)


def closed_in(cwd: str, settings: Iterable[str], env: Mapping[str, str]) -> list[str]:
    """What a job without a lane must not write, though it may lie in its working directory."""
    for folder in map(os.path.realpath, [env.get("HOME") or "/", *settings]):
        if is_within(folder, cwd):
            raise PlaitError(
                f"a sandboxed node cannot work in {cwd}, which would let it write to {folder}; "
                "give it a 'worktree' or another 'cwd'"
            )
    closed = [in_home(), *settings, sys.prefix, os.path.dirname(plait.__file__)]
    closed += (f"{cwd}/{name}" for name in _RUNS_CODE)
    if (root := repository_root(cwd)) and git_folder(root):
        closed += (common_folder(root), *(f"{root}/{name}" for name in _RUNS_CODE))
        closed += (f"{root}/{name}/.git" for name in submodule_paths(root))
        if hooks := ask(root, "config", "--path", "core.hooksPath"):
            closed.append(os.path.join(root, hooks))
    else:
        closed += map(str, Path(cwd).glob("*/.git"))
    return list(dict.fromkeys(os.path.realpath(path) for path in closed if os.path.exists(path)))


def added_paths(written: Iterable[str], start: str, env: Mapping[str, str]) -> list[str]:
    """Those of `write`. One that is missing is made, as a folder."""
    found = []
    for text in written:
        if text == "~" or text.startswith("~/"):
            text = home_in(env) + text[1:]
        path = os.path.normpath(os.path.join(start, text))
        if is_within(path, start) and not is_real(path, start):
            raise PlaitError(f"the sandbox's path {path} is a link; name where it leads")
        if not os.path.exists(path):
            os.makedirs(path)
        found.append(os.path.realpath(path))
    return found
