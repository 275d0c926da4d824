"""The AGENTS.md files and the list of skills that Codex loads."""

import os
import re
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from plait.context import facts
from plait.context.claude_setup import downwards, hooks_in
from plait.context.ledger import Entry, Listing, SkillCost, Skipped
from plait.context.listing import skipped_from
from plait.context.page import Page, try_page
from plait.hosts.plugins import hooks_of, servers_of
from plait.process.git import repository_root
from plait.skills import Library, Skill
from plait.skills.claude_settings import Json, Plugin, as_list, read_json, table
from plait.skills.hosts import read_codex_config
from plait.skills.places import ANY_DEPTH, Place, host_folder
from plait.text import encode

_NAMES = ("AGENTS.override.md", "AGENTS.md")
_MANIFEST_FOLDERS = (".codex-plugin", ".claude-plugin")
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
        self.skill_roots: set[str] = set()
        self.config = read_codex_config(f"{self.user}/config.toml")

    @cached_property
    def _layers(self) -> list[tuple[str, str, Json]]:
        """The source, folder and settings of each, the weakest first."""
        layers = [("user", self.user, self.config)]
        if table(table(self.config.get("projects")).get(self.root)).get("trust_level") == "trusted":
            folders = (f"{folder}/.codex" for folder in downwards(self.cwd, self.root))
            layers += (
                ("project", folder, read_codex_config(f"{folder}/config.toml"))
                for folder in folders
                if folder != self.user
            )
        return layers

    @cached_property
    def plugins(self) -> list[Plugin]:
        """Those that are installed and enabled, each in the version that was installed last."""
        are_on = table(self.config.get("features")).get("plugins") is not False
        plugins = []
        for key, entry in table(self.config.get("plugins")).items() if are_on else ():
            name, _, market = key.partition("@")
            versions = Path(self.user, "plugins/cache", market, name).glob("*/")
            folder = max(versions, key=os.path.getmtime, default=None)
            if folder and table(entry).get("enabled") is not False:
                manifests = (read_json(f"{folder}/{own}/plugin.json") for own in _MANIFEST_FOLDERS)
                plugins.append(Plugin(name, str(folder), next(filter(None, manifests), {}), {}))
        return plugins

    def hooks(self) -> list[tuple[str, str]]:
        sources = [read_json(f"{folder}/hooks.json").get("hooks") for _, folder, _ in self._layers]
        sources += (settings.get("hooks") for *_, settings in self._layers)
        sources += (hooks for plugin in self.plugins for hooks in hooks_of(plugin))
        return [hook for source in sources for hook in hooks_in(source)]

    def mcp_servers(self) -> list[str]:
        tables = (table(settings.get("mcp_servers")) for *_, settings in self._layers)
        own = {name: server for servers in tables for name, server in servers.items()}
        names = [name for name, server in own.items() if table(server).get("enabled") is not False]
        return names + [f"{p.name}:{name}" for p in self.plugins for name in servers_of(p)]

    def developer_instructions(self) -> list[Entry]:
        key = "developer_instructions"
        return [
            Entry(f"{folder}/config.toml", "always", len(text), "instructions", source, key)
            for source, folder, settings in self._layers
            if isinstance(text := settings.get(key), str)
        ][-1:]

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
        places = Library.installed(self.cwd, hosts=["codex"]).places
        for plugin in self.plugins:
            for name in as_list(plugin.manifest.get("skills")) or ["skills"]:
                path = os.path.normpath(f"{plugin.folder}/{name}")
                places += (Place(path, "plugin", "codex", depth=ANY_DEPTH, plugin=plugin.name),)
        found = Library(places).load_all(notes)
        skills = []
        for loaded, _ in found:
            if reason := _why_refused(loaded.skill):
                self.skipped.append(Skipped(loaded.skill.path, reason))
            else:
                self.skill_roots.add(root := self._root_of(loaded.found.place))
                skills.append(self._cost(loaded.skill, root))
        self.skipped += skipped_from(notes)
        return Listing(skills, sum(len(_line(name, "", f"{name}/SKILL.md")) for name in _BUNDLED))

    def _root_of(self, place: Place) -> str:
        """The listing gives each path from here. The plugins of one marketplace share theirs."""
        cache = f"{self.user}/plugins/cache/"
        return (
            cache + place.path.removeprefix(cache).partition("/")[0] if place.plugin else place.path
        )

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
    return (
        "its name is too long"
        if len(skill.name.rpartition(":")[2]) > facts.PORTABLE_CHARS["name"]
        else ""
    )


def _line(name: str, description: str, path: str) -> str:
    return f"- {name}: {description}(file: r0/{path})\n"
