"""Homes as earlier releases left them. Never edit these files: a new format gets a new folder."""

import json
from pathlib import Path

STORED = Path(__file__).parent.parent / "stored"
FORMATS = sorted(path.name for path in STORED.glob("format-*"))


def restore_run(box, version, name):
    """Puts the run in the sandbox's home, and gives what `show --json` said of it then."""
    text = (STORED / version / f"{name}.json").read_text(encoding="utf-8")
    stored = json.loads(text.replace("/ROOT", str(box.root)))
    for relative, content in stored["files"].items():
        (box.home / relative).parent.mkdir(parents=True, exist_ok=True)
        (box.home / relative).write_bytes(content.encode())
    return stored["shown"]
