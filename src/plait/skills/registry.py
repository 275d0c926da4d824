"""A folder that holds skills, and its registry. That is for other tools: routing ignores it."""

import json
import os
from pathlib import Path
from typing import Any

from plait.files import replacing
from plait.skills.library import Library
from plait.skills.skill import Loaded

REGISTRY = "skill-registry/registry.json"
SCHEMA_VERSION = 1
HOST_FOLDERS = (".claude", ".agents", ".codex", ".dsh")
SKILL_FOLDERS = ("skills", *(f"{name}/skills" for name in HOST_FOLDERS))


class Root:
    """The skills in `skills/` and in the hosts' folders under `path`, as they are now."""

    def __init__(self, path: str) -> None:
        self.path = Path(path)
        self.skipped: list[str] = []
        self.clashes: list[tuple[str, str]] = []
        """The paths of two skills with one name in one folder."""
        self.folders: dict[str, list[Loaded]] = {}
        """Only those with skills. Hosts often share a skill by a link, and it counts once."""
        self.skills: list[Loaded] = []
        seen: set[str] = set()
        for folder in SKILL_FOLDERS:
            winners: dict[str, Loaded] = {}
            for loaded, is_shadowed in Library.of(self.path / folder).load_all(self.skipped):
                if is_shadowed:
                    self.clashes.append((loaded.skill.path, winners[loaded.skill.name].skill.path))
                else:
                    winners[loaded.skill.name] = loaded
            if winners:
                self.folders[folder] = [winners[name] for name in sorted(winners)]
                files = {os.path.realpath(one.skill.path): one for one in self.folders[folder]}
                self.skills += (loaded for file, loaded in files.items() if file not in seen)
                seen.update(files)

    def relative(self, path: str) -> str:
        return os.path.relpath(path, self.path)

    def registry(self) -> dict[str, Any]:
        """Its format has room for one folder, so it lists the first that has skills."""
        folder, skills = next(iter(self.folders.items()), ("skills", []))
        return {
            "schema_version": SCHEMA_VERSION,
            "skills_dir": folder,
            "note": "Written by `plait skills discover`. Edit the skills, not this file.",
            "skill_count": len(skills),
            "skills": [self._entry(loaded) for loaded in skills],
        }

    def _entry(self, loaded: Loaded) -> dict[str, Any]:
        return {
            "name": loaded.skill.name,
            "description": loaded.skill.description,
            "commands": list(loaded.skill.commands),
            "manifest": self.relative(loaded.found.manifest) if loaded.manifest else None,
            "path": self.relative(loaded.skill.path),
        }

    def write_registry(self) -> bool:
        """Whether that changed it."""
        (self.path / REGISTRY).parent.mkdir(exist_ok=True)
        return write_if_changed(self.path / REGISTRY, json_bytes(self.registry()))


def json_bytes(value: Any) -> bytes:
    text = json.dumps(value, indent=2, ensure_ascii=False) + "\n"
    return text.encode(errors="backslashreplace")


def write_if_changed(path: Path, data: bytes) -> bool:
    """Atomic. A link stays a link, and a file keeps its permissions."""
    path = Path(os.path.realpath(path))
    if path.exists() and path.read_bytes() == data:
        return False
    mode = path.stat().st_mode & 0o777 if path.exists() else path.parent.stat().st_mode & 0o666
    with replacing(path) as file:
        file.write(data)
        os.fchmod(file.fileno(), mode)
    return True
