"""Starting files for a skill, an agent or a rule."""

import re
from pathlib import Path
from string import Template

from plait.context import facts, globs
from plait.errors import PlaitError
from plait.files import create_file
from plait.front_matter import quoted
from plait.process.git import repository_root
from plait.resources import RESOURCES
from plait.skills.places import host_folder
from plait.text import encode, one_line

LAYOUTS = {"skill": "skills/{}/SKILL.md", "agent": "agents/{}.md", "rule": "rules/{}.md"}

_DESCRIPTIONS = {
    "skill": "Say what {} does. Use when the user asks for it in words that you list here.",
    "agent": "Say what {} does. Use when that is needed, and pass it the inputs listed here.",
}


def place_for(kind: str, name: str, host: str, *, for_user: bool) -> Path:
    if (
        not re.fullmatch(r"[a-z0-9]+(?:-[a-z0-9]+)*", name)
        or len(name) > facts.PORTABLE_CHARS["name"]
    ):
        example = "-".join(re.findall("[a-z0-9]+", name.lower()))[:40].strip("-") or "my-name"
        raise PlaitError(
            f"'{one_line(name, 70)}' cannot be a name; use up to 64 lower-case letters, digits and"
            f" single hyphens, such as {example}"
        )
    if host == "codex" and kind != "skill":
        raise PlaitError(f"Codex reads no such {kind} files; leave out --host")
    top = Path.home() if for_user else Path(repository_root(str(Path.cwd())) or Path.cwd())
    if host == "codex":
        return top / ".agents" / LAYOUTS[kind].format(name)
    return (Path(host_folder(host)) if for_user else top / ".claude") / LAYOUTS[kind].format(name)


def starter(kind: str, name: str, description: str, paths: list[str]) -> bytes:
    if description and kind == "rule":
        raise PlaitError("a rule has no description; --paths says when it loads")
    if paths and kind != "rule":
        raise PlaitError("--paths is for a rule")
    if len(description) > (most := facts.PORTABLE_CHARS["description"]):
        raise PlaitError(f"the description has {len(description):,} characters; keep to {most:,}")
    for glob in paths:
        if fault := globs.fault_of(glob):
            raise PlaitError(f"the pattern '{glob}' {fault}")
    scope = "".join(f"  - {quoted(glob)}\n" for glob in paths)
    text = Template((RESOURCES / f"context/{kind}.md.in").read_text("utf-8")).substitute(
        name=quoted(name) if re.fullmatch(r"\d.*|true|false|null|yes|no|on|off", name) else name,
        title=name.replace("-", " ").capitalize(),
        description=quoted(
            " ".join(description.split()) or _DESCRIPTIONS.get(kind, "").format(name)
        ),
        scope=f"---\npaths:\n{scope}---\n\n" if paths else "",
    )
    return encode(text)


def create(path: Path, content: bytes) -> None:
    if not create_file(path, content):
        raise PlaitError(f"{path} is there already, and was left alone; choose another name")
