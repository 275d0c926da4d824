"""Sets a folder up for routing: drafted manifests, the registry, and a section for agents."""

import codecs
import os
from pathlib import Path
from typing import Any

from plait.errors import PlaitError
from plait.skills.description import understand
from plait.skills.manifest import PHRASE_LISTS
from plait.skills.registry import HOST_FOLDERS, REGISTRY, Root, json_bytes, write_if_changed
from plait.skills.skill import Loaded
from plait.skills.terms import terms_of
from plait.text import decode

_BEGIN, _END = "<!-- plait:skills:begin -->", "<!-- plait:skills:end -->"
_SECTION = f"""{_BEGIN}
## Choosing a skill

Before a task, run `plait skills route {{flags}} "<the request>"` in this folder.

- `matched`: use each skill in `skills`, in order.{{where}}
  Use a command only if the answer gives it.
- `ambiguous`: ask the user which of the `candidates` they mean.
- `no_match`: go on without a skill.
{_END}"""
_FOR_HOSTS = _SECTION.format(flags="--json", where="")
_FOR_ROOT = _SECTION.format(flags="--root . --json", where=" Read its SKILL.md under `skills/`.")


def bootstrap(path: str, *, force: bool) -> list[str]:
    """The files that it changed, relative to `path`."""
    root, changed = Root(path), []
    if not root.skills:
        return []
    # First, so that a refusal leaves everything as it was.
    guides = {guide: _with_section(guide, section) for guide, section in _guides(root).items()}
    for loaded in root.skills:
        manifest, target = loaded.manifest, Path(loaded.skill.path).with_name("manifest.json")
        is_unreviewed = bool(manifest and manifest.is_drafted and manifest.needs_review)
        may_write = not os.path.lexists(target) or (force and is_unreviewed)
        if may_write and write_if_changed(target, json_bytes(_draft(loaded))):
            changed.append(root.relative(str(target)))
    if Root(path).write_registry():
        changed.append(REGISTRY)
    for guide, merged in guides.items():
        if write_if_changed(guide, merged):
            changed.append(root.relative(str(guide)))
    return changed


def _draft(loaded: Loaded) -> dict[str, Any]:
    """Only what the skill says of itself. A slash word in its text may be a path: no commands."""
    skill, document = loaded.skill, loaded.document
    said = understand(f"{skill.description} {document.text_of('when_to_use')}")
    own_name = document.text_of("name")
    return {
        "name": skill.name,
        "description": skill.description,
        **{key: [] for key in PHRASE_LISTS},
        "keywords": [phrase for phrase in said.triggers if len(terms_of(phrase)) == 1],
        "aliases": [own_name] if own_name and own_name != skill.name else [],
        "use_when": [phrase for phrase in said.triggers if len(terms_of(phrase)) > 1],
        "not_when": [phrase for phrase in said.refusals if len(terms_of(phrase)) > 1],
        "intents": {},
        "commands": [],
        "_bootstrap": {"generated": True, "needs_review": True},
    }


def _guides(root: Root) -> dict[Path, str]:
    """The section for each file that a host with skills here loads, however it is linked."""
    guides: dict[Path, tuple[Path, str]] = {}
    for folder in root.folders:
        owner = (root.path / folder).parent
        project = owner.parent
        if owner.name == ".claude":
            # Claude Code reads AGENTS.md only while there is no CLAUDE.md, so none is added.
            choices = [project / "CLAUDE.md", owner / "CLAUDE.md", project / "AGENTS.md"]
            choices = [owner / "CLAUDE.md"] if project == Path.home() else choices
        elif owner.name in HOST_FOLDERS:
            choices = [(owner if project == Path.home() else project) / "AGENTS.md"]
        else:
            choices = [owner / "AGENTS.md", owner / "agent.md"]
        existing = [path for path in choices if path.exists()]
        marked = [path for path in existing if _BEGIN in decode(path.read_bytes()).text]
        is_hosts = owner.name in HOST_FOLDERS
        guide = [*existing, choices[0]][0] if is_hosts else [*marked, *existing, choices[1]][0]
        guides.setdefault(guide.resolve(), (guide, _FOR_HOSTS if is_hosts else _FOR_ROOT))
    return dict(guides.values())


def _with_section(path: Path, section: str) -> bytes:
    """Every byte outside the markers is kept, whatever the encoding and line ends."""
    data = path.read_bytes() if path.exists() else b""
    text, encoding, has_bom = decode(data)
    if "\0" in text:
        raise PlaitError(f"{path} is not valid text; save it as UTF-8")
    if encoding in ("utf_16", "utf_32"):  # Python would write these in this machine's byte order.
        encoding += "_be" if data.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)) else "_le"
    bom = "\ufeff" * has_bom
    newline = "\r\n" if "\r\n" in text else "\n"
    section = section.replace("\n", newline)
    if _BEGIN not in text and _END not in text:
        gap = newline * (2 - text.endswith(newline)) if text else ""
        return (bom + text + gap + section + newline).encode(encoding)
    if text.count(_BEGIN) != 1 or text.count(_END) != 1 or text.index(_END) < text.index(_BEGIN):
        raise PlaitError(f"{path} must have one {_BEGIN} and then one {_END}; mend or remove them")
    before, after = text.partition(_BEGIN)[0], text.partition(_END)[2]
    return (bom + before + section + after).encode(encoding)
