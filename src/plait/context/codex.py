"""The AGENTS.md files and the list of skills that Codex loads."""

import os
import re
from typing import NamedTuple

from plait.context import facts
from plait.context.claude_setup import downwards, hooks_in
from plait.context.ledger import Entry, Listing, SkillCost, Skipped
from plait.context.listing import skipped_from
from plait.context.page import Page, try_page
from plait.process.git import repository_root
from plait.skills import Library, Skill
from plait.skills.claude_settings import as_list, read_json, table
from plait.skills.hosts import read_codex_config
from plait.skills.places import host_folder
from plait.text import encode

_NAMES = ("AGENTS.override.md", "AGENTS.md")
_BUNDLED = ("imagegen", "openai-docs", "skill-creator", "skill-installer")


class Sent(NamedTuple):
    page: Page
    text: str
    is_cut: bool


class CodexSetup:
    def __init__(self, cwd: str) -> None:
        self.cwd = os.path.realpath(cwd)
        self.root = repository_root(self.cwd) or self.cwd
        self.user = host_folder("codex")
        self.skipped: list[Skipped] = []
        self.config = read_codex_config(f"{self.user}/config.toml")

    def hooks(self) -> list[tuple[str, str]]:
        return list(hooks_in(read_json(f"{self.user}/hooks.json").get("hooks")))

    def instructions(self) -> list[Entry]:
        pages = filter(None, (try_page(f"{self.user}/{name}", "instructions") for name in _NAMES))
        entries = [
            Entry(page.path, "always", len(page.text), "instructions", "user")
            for page in pages
            if page.text.strip()
        ][:1]
        for one in self.project_files():
            if one.text:
                note = "cut at project_doc_max_bytes" if one.is_cut else ""
                size = len(one.text)
                entries.append(
                    Entry(one.page.path, "always", size, "instructions", "project", note)
                )
            else:
                self.skipped.append(Skipped(one.page.path, "project_doc_max_bytes is used up"))
        return entries

    @property
    def project_bytes(self) -> int:
        """A project's own setting holds once the user trusts the project."""
        own = read_codex_config(f"{self.root}/.codex/config.toml")
        limit = (self.config | own).get("project_doc_max_bytes")
        return limit if isinstance(limit, int) else facts.CODEX_PROJECT_BYTES

    def project_files(self) -> list[Sent]:
        """One for each folder from the repository's top to this one. They share one limit."""
        room, sent = self.project_bytes, []
        names = (*_NAMES, *map(str, as_list(self.config.get("project_doc_fallback_filenames"))))
        for folder in downwards(self.cwd, self.root):
            paths = [path for name in names if os.path.isfile(path := os.path.join(folder, name))]
            self.skipped += (Skipped(path, f"{paths[0]} takes its place") for path in paths[1:])
            if paths and (page := try_page(paths[0], "instructions")) and page.text.strip():
                data = encode(page.decoded.text)
                sent.append(Sent(page, data[:room].decode(errors="replace"), len(data) > room))
                room = max(0, room - len(data))
        return sent

    def listing(self) -> Listing:
        """Codex lists every skill of one name, and by default no descriptions."""
        notes = list[str]()
        found = Library.installed(self.cwd, hosts=["codex"]).load_all(notes)
        skills = []
        for loaded, _ in found:
            if reason := _why_refused(loaded.skill):
                self.skipped.append(Skipped(loaded.skill.path, reason))
            else:
                skills.append(self._cost(loaded.skill, loaded.found.place.path))
        self.skipped += skipped_from(notes)
        return Listing(skills, sum(len(_line(name, "", f"{name}/SKILL.md")) for name in _BUNDLED))

    def _cost(self, skill: Skill, root: str) -> SkillCost:
        is_described = table(self.config.get("features")).get("omit_skill_descriptions") is False
        description = f"{skill.description} " * is_described
        chars = len(_line(skill.name, description, os.path.relpath(skill.path, root)))
        state = "listed" if is_described else "name-only"
        policy = try_page(f"{skill.folder}/agents/openai.yaml", "import")
        if policy and re.search(r"^\s+allow_implicit_invocation:\s*false\b", policy.text, re.M):
            state, chars = "manual", 0
        page = try_page(skill.path, "skill")
        body = len(page.text) if page else 0
        return SkillCost(skill.name, skill.path, skill.source, state, chars, chars, body)


def _why_refused(skill: Skill) -> str:
    """Plait reads more than Codex does."""
    page = try_page(skill.path, "skill")
    if not page or page.decoded.encoding != "utf_8" or page.decoded.has_bom:
        return "Codex needs UTF-8, with no byte order mark"
    if not page.text.startswith("---"):
        return "Codex needs the front matter on the first line"
    return "its name is too long" if len(skill.name) > facts.PORTABLE_CHARS["name"] else ""


def _line(name: str, description: str, path: str) -> str:
    return f"- {name}: {description}(file: r0/{path})\n"
