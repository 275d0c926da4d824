"""Finding context files in a tree, and telling what each is by where it lies."""

import os
import re
import sys
from collections.abc import Iterator

from plait.context.page import is_inside
from plait.process.git import ask, repository_root
from plait.skills.places import host_folder

INSTRUCTION_FILES = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", "AGENTS.override.md")
HOST_FOLDERS = (".claude", ".agents", ".codex", ".dsh")

_KINDS = {"commands": "command", "agents": "agent", "rules": "rule"}
_NEVER = frozenset(
    {".git", ".hg", "node_modules", "__pycache__", "site-packages", ".venv", ".tox", ".cache"}
)
# Context files in these are for tests, for readers or from another project, and are not in use.
_COPIES = re.compile(
    r"/(?:(?:test[-_]|__)?fixtures(?:__)?|testdata|vendor|third[-_]party|_?archived?"
    r"|(?:docs|i18n|translations)/(?:[a-z]{2}[-_][A-Za-z]{2}|de|es|fr|ja|ko|pt|ru|tr|vi|zh))$"
)


def is_plugin(folder: str) -> bool:
    return os.path.isdir(f"{folder}/.claude-plugin")


def is_claude_folder(folder: str) -> bool:
    return os.path.basename(folder) == ".claude" or folder == host_folder("claude")


def owner_of(path: str) -> tuple[str, str]:
    """The `.claude` or plugin folder that holds a file, and the folder in that which does."""
    below = os.path.dirname(path)
    while (folder := os.path.dirname(below)) != below:
        name = os.path.basename(below)
        if name in (*_KINDS, "skills") and (is_claude_folder(folder) or is_plugin(folder)):
            return folder, name
        below = folder
    return "", ""


def project_of(path: str) -> str:
    """The folder for whose sessions an instruction file or a rule is written."""
    above, is_hosted, _ = path.rpartition("/.claude/")
    is_worktree = "/.claude/worktrees/" in path[len(above) :]
    return above if is_hosted and not is_worktree else os.path.dirname(path)


def is_portable(path: str) -> bool:
    """Whether a skill lies where hosts other than Claude Code look."""
    return any(f"/{name}/skills/" in path for name in HOST_FOLDERS[1:])


def kind_of(path: str) -> str | None:
    folder, name = os.path.split(path)
    if not name.lower().endswith(".md"):
        return None
    # In another case, and outside a folder of skills, it is a page about skills.
    if name == "SKILL.md" or (name.lower() == "skill.md" and "/skills/" in folder):
        return "skill"
    if name == "MEMORY.md" and (folder.endswith("/memory") or "/agent-memory" in folder):
        return "memory"
    owner, part = owner_of(path)
    if part in _KINDS and (part != "rules" or is_claude_folder(owner)):
        return _KINDS[part]
    return "instructions" if name in INSTRUCTION_FILES and part != "skills" else None


def is_config(path: str) -> bool:
    """Whether it is a JSON file of Claude Code's that lint knows."""
    folder, name = os.path.split(path)
    if name in ("settings.json", "settings.local.json"):
        return is_claude_folder(folder)
    if name in ("plugin.json", "marketplace.json"):
        return os.path.basename(folder) == ".claude-plugin"
    if name == "hooks.json":
        owner = os.path.dirname(folder) if os.path.basename(folder) == "hooks" else ""
        return is_claude_folder(folder) or is_claude_folder(owner) or is_plugin(owner or "/")
    return name == ".mcp.json"


def is_stray(path: str) -> bool:
    """Whether it lies so near to where a host looks that it may have been meant to load."""
    folder, name = os.path.split(path)
    above, part = os.path.split(folder)
    if name.lower() in ("claude.md", "agents.md") and name not in INSTRUCTION_FILES:
        return repository_root(folder) == folder or part == ".claude"
    if name.endswith(".mdc"):
        return owner_of(path)[1] == "rules"
    if part == "skills" and name.endswith(".md") and name not in INSTRUCTION_FILES:
        is_hosted = os.path.basename(above) in HOST_FOLDERS[:3] or is_claude_folder(above)
        return is_hosted or is_plugin(above)
    return part in ("agent", "command", "rule") and is_claude_folder(above) and name[-3:] == ".md"


def markdown_under(top: str, *, most_folders: int = sys.maxsize) -> Iterator[str]:
    return (path for path in files_under(top, most_folders) if path.lower().endswith(".md"))


def files_under(top: str, most_folders: int = sys.maxsize) -> Iterator[str]:
    """Markdown and JSON files. It leaves out dependencies, fixtures, translations, other
    checkouts and what git ignores, except a host's folders."""
    queue, entered, ignored = [top], set[str](), _ignored(top)
    for folder in queue:
        try:
            with os.scandir(folder) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except OSError:
            continue
        is_hosted = any(f"/{name}/" in f"{folder}/" for name in HOST_FOLDERS)
        names = {entry.name for entry in entries}
        is_apart = "pyvenv.cfg" in names or (".git" in names and _is_another_checkout(folder, top))
        if is_apart and folder != top:
            continue
        for entry in entries:
            if entry.name.lower().endswith((".md", ".mdc", ".json")) and not os.path.isdir(
                entry.path
            ):
                yield entry.path
            elif len(queue) < most_folders and _is_entered(entry, is_hosted, ignored, entered):
                queue.append(entry.path)


def _is_another_checkout(folder: str, top: str) -> bool:
    """A worktree or a submodule. A cloned skill, or a folder of projects, is the user's own."""
    return "/skills/" not in folder[len(top) :] and repository_root(top) is not None


def _is_entered(
    entry: os.DirEntry[str], is_hosted: bool, ignored: frozenset[str], entered: set[str]
) -> bool:
    if entry.name in _NEVER or not os.path.isdir(entry.path):
        return False
    if entry.name in ("plugins", ".system") and is_hosted:  # Others' files, which the host fetched.
        return False
    if not (is_hosted or entry.name in HOST_FOLDERS):
        is_copy = _COPIES.search(entry.path) and not os.path.exists(f"{entry.path}/SKILL.md")
        return not (entry.is_symlink() or entry.path in ignored or is_copy)
    if entry.is_symlink():
        if (real := os.path.realpath(entry.path)) in entered or is_inside(entry.path, real):
            return False
        entered.add(real)
    return True


def _ignored(top: str) -> frozenset[str]:
    flags = ("--others", "--ignored", "--exclude-standard", "--directory", "-z")
    listing = ask(top, "ls-files", *flags) if repository_root(top) else None
    folders = (name for name in (listing or "").split("\0") if name.endswith("/"))
    # Git lists a folder that holds only ignored files too, such as a lone CLAUDE.local.md.
    paths = (os.path.join(top, name[:-1]) for name in folders)
    return frozenset(path for path in paths if not os.path.exists(f"{path}/CLAUDE.local.md"))
