"""A folder with `skills/` in it, and its registry. That is for other tools: routing ignores it."""

import json
import os
from pathlib import Path
from typing import Any

from plait.files import replacing
from plait.skills.library import Library
from plait.skills.skill import Loaded

REGISTRY = "skill-registry/registry.json"
SCHEMA_VERSION = 1


class Root:
    """The skills under `path`, as they are when it is made."""

    def __init__(self, path: str) -> None:
        self.path = Path(path)
        self.skipped: list[str] = []
        found = list(Library.of(self.path / "skills").load_all(self.skipped))
        self.shadowed = [loaded.skill for loaded, is_shadowed in found if is_shadowed]
        self.skills = sorted(
            (loaded for loaded, is_shadowed in found if not is_shadowed), key=lambda s: s.skill.name
        )

    def relative(self, path: str) -> str:
        return os.path.relpath(path, self.path)

    def registry(self) -> dict[str, Any]:
        return {
            "schema_version": SCHEMA_VERSION,
            "skills_dir": "skills",
            "note": "Written by `plait skills discover`. Edit the skills, not this file.",
            "skill_count": len(self.skills),
            "skills": [self._entry(loaded) for loaded in self.skills],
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
