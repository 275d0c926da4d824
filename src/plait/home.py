"""Where Plait keeps its own files."""

import os
from pathlib import Path


def _chosen() -> str | None:
    return os.environ.get("PLAIT_HOME") or os.environ.get("OMG_HOME")


def home() -> Path:
    chosen = _chosen()
    return Path(chosen).expanduser().resolve() if chosen else Path.home() / ".plait"


def run_roots() -> list[Path]:
    """The folders that hold runs. New runs go in the first."""
    roots = [home() / "runs"]
    return roots if _chosen() else [*roots, Path.home() / ".oh-my-graph" / "runs"]
