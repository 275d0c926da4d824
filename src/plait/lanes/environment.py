"""The variables that make commands and agents use a lane's code."""

import os
from collections.abc import Mapping
from pathlib import Path

from plait.lanes.preparation import Preparation
from plait.lanes.worktrees import git_folder, private_folder

# Lists of folders. direnv and its like put a project's own in them.
_SEARCH_PATHS = ("PATH", "PYTHONPATH", "MYPYPATH", "NODE_PATH", "RUBYLIB", "PERL5LIB", "CLASSPATH")
_GIT_SETTINGS = "GIT_CONFIG_PARAMETERS"


def python_hook(root: str) -> str:
    return f"{private_folder(root)}/python"


def programs_folder(root: str) -> str:
    return f"{private_folder(root)}/bin"


def excludes_file(root: str) -> str:
    return f"{private_folder(root)}/excludes"


def variables(root: str, base: Mapping[str, str]) -> dict[str, str]:
    """What to add to `base` for a job in this worktree."""
    # If the lane loses its `.git`, git must not find a repository around Plait's home instead.
    ceilings = _joined(os.path.dirname(root), base.get("GIT_CEILING_DIRECTORIES"))
    found = {"GIT_CEILING_DIRECTORIES": ceilings}
    if not (git_folder(root) and (prepared := Preparation.of(root)).repository):
        return found
    found |= {"PLAIT_REPO": prepared.repository, "PLAIT_PORT": str(prepared.port)}
    for name in filter(base.get, _SEARCH_PATHS):
        entries = base[name].split(os.pathsep)
        found[name] = os.pathsep.join(_moved(e, prepared.repository, root) for e in entries)
    if os.path.isdir(programs := programs_folder(root)):
        found["PATH"] = _joined(programs, found.get("PATH"))
    if os.path.isdir(hook := python_hook(root)):
        found["PYTHONPATH"] = _joined(hook, found.get("PYTHONPATH"))
    if prepared.venv:
        found["PATH"] = _joined(f"{prepared.venv}/bin", found.get("PATH"))
        if base.get("VIRTUAL_ENV") or base.get("CONDA_PREFIX"):
            found["VIRTUAL_ENV"] = prepared.venv
    if os.path.isabs(base.get("UV_PROJECT_ENVIRONMENT", "")):
        found["UV_PROJECT_ENVIRONMENT"] = prepared.venv or f"{root}/.venv"
    if os.path.exists(excludes := excludes_file(root)):
        # Not GIT_CONFIG_KEY_0, since Codex drops every variable with KEY in its name.
        setting = "'core.excludesFile=" + excludes.replace("'", r"'\''") + "'"
        found[_GIT_SETTINGS] = f"{base.get(_GIT_SETTINGS, '')} {setting}".lstrip()
    return found


def _joined(first: str, rest: str | None) -> str:
    return f"{first}{os.pathsep}{rest}" if rest else first


def _moved(folder: str, checkout: str, root: str) -> str:
    """The lane's folder in place of the checkout's, if it has one."""
    if not os.path.isabs(folder) or (real := Path(os.path.realpath(folder))).is_relative_to(root):
        return folder
    if real.is_relative_to(checkout) and (own := root / real.relative_to(checkout)).exists():
        return str(own)
    return folder
