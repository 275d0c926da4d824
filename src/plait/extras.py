"""Tells how to add an extra to this very installation of Plait."""

import shlex
import sys
from pathlib import Path

from plait.errors import PlaitError


def missing_extra(feature: str, extra: str) -> PlaitError:
    return PlaitError(f"{feature} needs Plait's [{extra}] extra; add it with: {_command(extra)}")


def _command(extra: str) -> str:
    """It names the extra's packages, since `plait` on a package index is not this project."""
    from importlib import metadata

    installed = metadata.distribution("plait")
    declared = (line.partition(";") for line in installed.requires or ())
    packages = [name.strip() for name, _, marker in declared if extra in marker]
    if Path(sys.prefix, "pipx_metadata.json").exists():
        installer = ["pipx", "inject", Path(sys.prefix).name]
    elif (installed.read_text("INSTALLER") or "").strip() == "uv":
        installer = ["uv", "pip", "install", "--python", sys.executable]
    else:
        installer = [sys.executable, "-m", "pip", "install"]
    return shlex.join([*installer, *packages])
