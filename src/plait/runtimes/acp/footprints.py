"""What the presets need of the disk in a sandbox."""

import hashlib
import os
from collections.abc import Mapping
from contextlib import suppress

from plait.runtimes.interface import Footprint, home_in

_GEMINI_SETTINGS = "PLAIT_GEMINI_SETTINGS"
_GEMINI_STATE = ("projects.json", "tmp", "history", "sandboxed")


def opencode_footprint(cwd: str, env: Mapping[str, str]) -> Footprint:
    def folder(kind: str, usual: str) -> str:
        return f"{env.get(f'XDG_{kind}_HOME') or f'{home_in(env)}/{usual}'}/opencode"

    # Its login lies beside its sessions, and would be lost if a renewal could not be saved.
    sessions = (folder("DATA", ".local/share"), folder("STATE", ".local/state"))
    return Footprint(sessions, (folder("CONFIG", ".config"),))


def gemini_footprint(cwd: str, env: Mapping[str, str]) -> Footprint:
    """It takes locks beside its settings, so it gets a home of its own with links to those."""
    settings = os.path.join(cwd, env.get("GEMINI_CLI_HOME") or home_in(env), ".gemini")
    home = f"{settings}/sandboxed/{hashlib.sha256(os.fsencode(cwd)).hexdigest()[:16]}"
    variables = (("GEMINI_CLI_HOME", home), (_GEMINI_SETTINGS, settings))
    return Footprint((home,), (settings,), variables=variables)


def link_gemini_settings(env: Mapping[str, str]) -> None:
    """Inside the job. It does nothing outside a sandbox."""
    if settings := env.get(_GEMINI_SETTINGS):
        os.makedirs(own := f"{env['GEMINI_CLI_HOME']}/.gemini", exist_ok=True)
        for name in os.listdir(settings):
            if not name.startswith(_GEMINI_STATE):
                with suppress(FileExistsError):
                    os.symlink(f"{settings}/{name}", f"{own}/{name}")
