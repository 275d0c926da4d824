"""Where Plait keeps its own files."""

import os

from plait.light_typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathlib import Path


def _chosen() -> str | None:
    return os.environ.get("PLAIT_HOME") or os.environ.get("OMG_HOME")


def in_home(*names: str) -> str:
    """For what the prompt hook runs. Importing `pathlib` would add a twentieth to its wait."""
    top = os.path.expanduser((chosen := _chosen()) or "~/.plait")
    return os.path.join(os.path.realpath(top) if chosen else top, *names)


def home() -> "Path":
    from pathlib import Path

    return Path(in_home())


def run_roots() -> "list[Path]":
    """The folders that hold runs. New runs go in the first."""
    roots = [home() / "runs"]
    return roots if _chosen() else [*roots, home().parent / ".oh-my-graph" / "runs"]
