"""Rules about Markdown files that a host passes over without a word."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from plait.context import facts
from plait.context.findings import Finding, Fix, finding
from plait.context.page import Page, shown
from plait.context.walking import is_claude_folder, is_plugin, is_portable, owner_of
from plait.front_matter import Header, read_header
from plait.skills.claude_settings import read_json
from plait.text import listed

_KEYS = {"skill": facts.SKILL_KEYS, "command": facts.SKILL_KEYS, "agent": facts.AGENT_KEYS}
_MOST_LINES_ABOVE = 30


def check_ignored(pages: list[Page], strays: Sequence[Page]) -> Iterator[Finding]:
    alike = defaultdict(list)
    for page in (*pages, *strays):
        if fault := _stray(page, pages) if page.kind == "stray" else misplaced(page):
            alike[owner_of(page.path)[0] or page.folder, fault[0]].append((page, fault[1]))
        else:
            yield from _check_start(page)
    for (_, message), ((first, remedy), *others) in alike.items():
        names = listed((shown(other.path) for other, _ in others), 3)
        more = f" (and so for {names})" if others else ""
        yield finding(first.path, 1, "ignored-file", message + more, remedy)


def late_header(page: Page) -> Header | None:
    """Front matter that was meant as such, but has a comment or a title above it."""
    keys = facts.RULE_KEYS[:1] if page.kind == "rule" else _KEYS.get(page.kind)
    if not keys or page.header.body_start or "\n---" not in page.text:
        return None
    opening = re.search(r"\n(?=---[ \t]*\n[\w-]+:)", page.unfenced)
    if not opening or page.line_at(opening.end()) > _MOST_LINES_ABOVE:
        return None
    # Blank lines in place of what is above keep the lines' numbers.
    above = "\n" * page.text.count("\n", 0, opening.end())
    header = read_header(above + page.text[opening.end() :])
    return header if any(key in keys for key in header.fields) else None


def _check_start(page: Page) -> Iterator[Finding]:
    if header := late_header(page):
        line = min(field.line for field in header.fields.values()) - 1
        end = line + header.source.count("\n") + 1
        moved = (*page.lines[line - 1 : end], *page.lines[: line - 1])
        message = "the front matter must come first in the file, so every key in it is ignored"
        remedy = "move what is above it to below it"
        fix = Fix(page.path, 1, end, moved)
        yield finding(page.path, line, "late-front-matter", message, remedy, fix)
    if page.kind != "skill" or not is_for_codex(page):
        return
    if page.decoded.has_bom and page.decoded.encoding == "utf_8":
        message = "Codex refuses a skill that starts with a byte order mark"
        fix = Fix(page.path, 1, 0, (), drops_bom=True)
        yield finding(page.path, 1, "wrong-encoding", message, "save it without one", fix)
    if page.header.body_start and (blank := page.line_at(page.header.start) - 2):
        message = "the front matter must come first in the file, or Codex refuses the skill"
        fix = Fix(page.path, 1, blank, ())
        yield finding(page.path, 1, "late-front-matter", message, "remove the blank lines", fix)


def is_for_codex(page: Page) -> bool:
    """A skill in `.claude` may be there through a link from Codex's folder, or the other way."""
    twin = page.path.replace("/.claude/skills/", "/.agents/skills/")
    is_shared = twin != page.path and os.path.realpath(twin) == page.real_path
    return is_shared or (is_portable(page.path) and "/.dsh/" not in page.path)


def _stray(page: Page, pages: list[Page]) -> tuple[str, str] | None:
    name, part = os.path.basename(page.path), os.path.basename(page.folder)
    stem, extension = os.path.splitext(name)
    if name.lower() in ("claude.md", "agents.md"):
        right = f"{stem.upper()}.md"
        if right in os.listdir(page.folder) or (part == ".claude" and stem.lower() == "agents"):
            return None
        return f"on Linux the hosts load only {right}, in capitals", f"rename it to {right}"
    if extension == ".mdc":
        return "Claude Code loads only rules that end in .md", f"rename it to {stem}.md"
    # With no front matter, it may be a note for people, or text that other files point to.
    is_note = stem.isupper() or stem.lower() in ("readme", "index") or stem.startswith("_")
    if not page.header.text("description") and (
        is_note or any(name in other.text for other in pages)
    ):
        return None
    if part != "skills":
        return f"Claude Code looks in {part}s/, not {part}/", f"rename the folder to {part}s"
    if os.path.exists(f"{page.folder}/{stem}/SKILL.md"):
        return None
    return "a skill must be a folder, so this file is never loaded", f"move it to {stem}/SKILL.md"


def misplaced(page: Page) -> tuple[str, str] | None:
    """Why a skill does not load where it lies, and the remedy."""
    if page.kind != "skill":
        return None
    name, (owner, part) = os.path.basename(page.path), owner_of(page.path)
    if name != "SKILL.md" and "SKILL.md" not in os.listdir(page.folder):
        return f"on Linux the hosts load only SKILL.md, not {name}", "rename it to SKILL.md"
    above, parent = os.path.split(os.path.dirname(page.folder))
    if os.path.basename(above) == ".claude-plugin" and not _declares_skills(os.path.dirname(above)):
        return "nothing but manifests is read from .claude-plugin", f"move {parent}/ up one folder"
    if parent == "skill" and is_claude_folder(above):
        return "Claude Code looks in skills/, not skill/", "rename the folder to skills"
    top = f"{owner}/skills"
    if part != "skills" or os.path.dirname(page.folder) == top or _declares_skills(owner):
        return None
    if page.folder == top:
        is_lost = is_claude_folder(owner)
        return (
            ("a skill needs a folder of its own", "move it to NAME/SKILL.md") if is_lost else None
        )
    group = os.path.relpath(page.folder, top).partition("/")[0]
    if is_plugin(owner) or os.path.exists(f"{top}/{group}/SKILL.md") or is_for_codex(page):
        return None  # It is a part of another skill, or is there for other hosts.
    if re.match(r"[_.]|archive|disabled|deprecated|old$", group):
        return None  # That is how people switch a skill off.
    if os.path.exists(f"{top}/{os.path.basename(page.folder)}"):  # A link or a copy stands in.
        return None
    return "Claude Code finds skills only one folder below skills/", f"move each out of {group}/"


def _declares_skills(plugin: str) -> bool:
    manifest = read_json(f"{plugin}/.claude-plugin/plugin.json")
    return "skills" in manifest or os.path.exists(f"{plugin}/.claude-plugin/marketplace.json")
