"""The CLAUDE.md files, rules, imports and memory that Claude Code loads, in its own order."""

import os
import re

from plait.context import facts, globs
from plait.context.claude_setup import ClaudeSetup, downwards
from plait.context.ledger import Entry, Loaded, Skipped
from plait.context.page import Page, is_inside, shown
from plait.context.walking import kind_of, markdown_under, project_of
from plait.errors import PlaitError
from plait.files import markdown_in
from plait.skills.claude_settings import as_list

CLAUDE_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
AGENTS_FILES = ("AGENTS.md", ".claude/AGENTS.md")

_MOST_FOLDERS = 20_000


def import_path(page: Page, target: str) -> str:
    """Punctuation after a path is left off, unless the file's name really ends so."""
    written = os.path.expanduser(target) if target.startswith("~/") else target
    path = os.path.normpath(os.path.join(os.path.dirname(page.real_path), written))
    return path if os.path.exists(path) else re.sub(r"[.,:;!?)]+$", "", path)


def is_importable(path: str) -> bool:
    return os.path.splitext(path)[1][1:].lower() in ("", *facts.IMPORTABLE_EXTENSIONS)


def memory_part(text: str) -> str:
    start = "".join(text.splitlines(keepends=True)[: facts.MEMORY_LINES])
    if len(start) <= facts.MEMORY_CHARS:
        return start
    return start[: start.rfind("\n", 0, facts.MEMORY_CHARS) + 1 or facts.MEMORY_CHARS]


class Instructions:
    """Those that load at launch. `add_subfolders` finds the rest."""

    def __init__(self, setup: ClaudeSetup) -> None:
        self.entries: list[Entry] = []
        self.skipped: list[Skipped] = []
        self.pages: dict[str, Page] = {}
        self._setup = setup
        self._seen: set[str] = set()
        self._excludes = [
            str(g) for value in setup.every("claudeMdExcludes") for g in as_list(value)
        ]
        for folder, rules, source in (
            (setup.managed, f"{setup.managed}/.claude/rules", "managed"),
            (setup.user, f"{setup.user}/rules", "user"),
        ):
            self._add(f"{folder}/CLAUDE.md", "instructions", source, "always")
            for path in markdown_in(rules):
                self._add(path, "rule", source, "always")
        folders = downwards(setup.cwd)
        self._reads_agents_md = not any(map(self._has_claude_file, folders))
        for folder in folders:
            self._add_folder(folder, "always")
        if setup.memory_path:
            self._add(setup.memory_path, "memory", "user", "always")

    def add_subfolders(self) -> None:
        cwd, folders = self._setup.cwd, set[str]()
        for path in markdown_under(cwd, most_folders=_MOST_FOLDERS):
            if kind_of(path) in ("instructions", "rule"):
                folders.add(project_of(path))
        for folder in sorted(f for f in folders - {cwd} if is_inside(f, cwd)):
            self._add_folder(folder, "on-demand", f"with files in {shown(folder, cwd)}/")

    def _has_claude_file(self, folder: str) -> bool:
        paths = {os.path.join(folder, name) for name in CLAUDE_FILES}
        own = os.path.realpath(f"{self._setup.user}/CLAUDE.md")
        return any(os.path.isfile(path) and os.path.realpath(path) != own for path in paths)

    def _add_folder(self, folder: str, loaded: Loaded, note: str = "") -> None:
        setup = self._setup
        paths = [os.path.join(folder, name) for name in CLAUDE_FILES]
        paths[2:2] = rules = markdown_in(os.path.join(folder, ".claude/rules"))
        agents_files = [os.path.join(folder, name) for name in AGENTS_FILES]
        # A worktree inside its main checkout has its own copy of what is checked in.
        if setup.root and is_inside(folder, setup.checkout) and not is_inside(folder, setup.root):
            paths, agents_files = paths[-1:], []
        reads_agents_md = self._reads_agents_md and not self._has_claude_file(folder)
        for path in paths + agents_files * reads_agents_md:
            self._add(path, "rule" if path in rules else "instructions", "project", loaded, note)
        for path in agents_files:
            if os.path.isfile(path) and os.path.realpath(path) not in self._seen:
                self._skip(path, "there is a CLAUDE.md, and it does not import this")

    def _add(
        self, path: str, kind: str, source: str, loaded: Loaded, note: str = "", hop: int = 0
    ) -> None:
        if not os.path.isfile(path) or (real := os.path.realpath(path)) in self._seen:
            return
        if reason := self._objection(path, real, kind, source, hop):
            self._skip(path, reason)
            return
        self._seen.add(real)
        self.skipped = [other for other in self.skipped if other.path != path]
        try:
            page = Page(path, kind)
        except PlaitError as error:
            self._skip(path, str(error))
            return
        text = memory_part(page.sent) if kind == "memory" else page.sent
        if kind == "rule" and page.header.is_scoped():
            # Only the rule waits: what it imports loads at once.
            when = f"with files that match {', '.join(page.header.globs())}"
            entry = Entry(path, "on-demand", len(text), kind, source, when)
        else:
            cut = "the rest is cut off" if text != page.sent else ""
            entry = Entry(path, loaded, len(text), kind, source, cut or note)
        if text:
            self.entries.append(entry)
            self.pages[path] = page
        for reference in page.imports if kind != "memory" else ():
            via = f"imported by {shown(path, self._setup.cwd)}"
            self._add(import_path(page, reference.target), "import", source, loaded, via, hop + 1)

    def _objection(self, path: str, real: str, kind: str, source: str, hop: int) -> str:
        setup = self._setup
        if source != "managed" and any(
            globs.matches(glob, name) for glob in self._excludes for name in (path, real)
        ):
            return "claudeMdExcludes names it"
        if hop > facts.MOST_HOPS:
            return f"imports are followed for only {facts.MOST_HOPS} hops"
        if not is_importable(path):
            return "files of this type are not imported"
        is_linked = kind == "rule" and real != path
        is_outside = (hop or is_linked) and source == "project" and not is_inside(real, setup.cwd)
        if is_outside and not setup.state.allows_outside_imports:
            return "it is outside the working folder, and you have not approved such imports"
        return ""

    def _skip(self, path: str, reason: str) -> None:
        if all(other.path != path for other in self.skipped):
            self.skipped.append(Skipped(path, reason))
