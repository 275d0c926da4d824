"""Where Claude Code, Codex and DeepSeek Harness look for skills, the strongest place first."""

import os
import sys
from collections.abc import Iterator

from plait.errors import PlaitError
from plait.file_cache import cached
from plait.skills.claude_settings import ClaudeSettings, Json, as_list, table
from plait.skills.places import ANY_DEPTH, Place, host_folder, upwards
from plait.skills.scanning import NEVER_SKILLS
from plait.text import MIB, read_bytes, read_text

CLAUDE_MANAGED = (
    "/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code"
)
CODEX_MANAGED = "/etc/codex"

# The search below the working folder runs on every call, so a huge tree must not slow it.
_NESTED_DEPTH, _NESTED_FOLDERS = 4, 500
_BUILD_OUTPUT = frozenset({"build", "dist", "target", "vendor", "venv", *NEVER_SKILLS})


def claude_settings(cwd: str, *, trusts_project: bool = True) -> ClaudeSettings:
    return ClaudeSettings(cwd, git_root(cwd), CLAUDE_MANAGED, trusts_project=trusts_project)


def claude_places(cwd: str, *, nested: bool, trusts_project: bool = True) -> Iterator[Place]:
    settings = claude_settings(cwd, trusts_project=trusts_project)
    off, manual = settings.skills_set_to("off"), settings.skills_set_to("user-invocable-only")
    owners, top = settings.folders(), os.path.realpath(os.path.expanduser("~"))
    for layout, depth in (("skills", 1), ("commands", ANY_DEPTH)):
        for folder, source in owners:
            yield Place(f"{folder}/{layout}", source, "claude", layout, depth, "", "", off, manual)
    if nested and cwd not in (top, "/"):
        for folder in _nested_projects(cwd):
            path, subfolder = f"{folder}/.claude/skills", os.path.relpath(folder, cwd)
            yield Place(path, "project", "claude", "skills", 1, "", subfolder, off, manual)
    yield from settings.plugin_places()


def codex_places(cwd: str) -> Iterator[Place]:
    user, home = host_folder("codex"), os.path.expanduser("~")
    folders = [
        (os.path.join(folder, name), "project")
        for folder in upwards(cwd, git_root(cwd) or cwd)
        if folder != os.path.realpath(home)
        for name in (".codex", ".agents")
    ]
    folders += [(user, "user"), (f"{home}/.agents", "user"), (CODEX_MANAGED, "managed")]
    off = _switched_off_in_codex(f"{user}/config.toml")
    for folder, source in folders:
        yield Place(f"{folder}/skills", source, "codex", depth=ANY_DEPTH, switched_off=off)


def dsh_places(cwd: str) -> Iterator[Place]:
    root, home = git_root(cwd) or cwd, os.path.expanduser("~")
    if root != os.path.realpath(home):
        for name in (".dsh", ".agents"):
            yield Place(os.path.join(root, name, "skills"), "project", "dsh", "mixed")
    for folder in (host_folder("dsh"), f"{home}/.agents"):
        yield Place(f"{folder}/skills", "user", "dsh", "mixed")


def git_root(cwd: str) -> str | None:
    """As the hosts see it: unlike git, they stop at any `.git`, even an empty folder."""
    return next((path for path in upwards(cwd, "/") if os.path.exists(f"{path}/.git")), None)


def _nested_projects(cwd: str) -> Iterator[str]:
    """Folders below `cwd` with skills of their own, the nearest first."""
    queue = [(cwd, 0)]
    for folder, depth in queue:
        if depth and os.access(f"{folder}/.claude/skills", os.F_OK):
            yield folder
        if depth == _NESTED_DEPTH or len(queue) > _NESTED_FOLDERS:
            continue
        try:
            with os.scandir(folder) as entries:
                names = [entry.name for entry in entries if entry.is_dir(follow_symlinks=False)]
        except OSError:
            continue
        wanted = sorted(name for name in names if name[0] != "." and name not in _BUILD_OUTPUT)
        queue += [(f"{folder}/{name}", depth + 1) for name in wanted[:_NESTED_FOLDERS]]


def _switched_off_in_codex(path: str) -> tuple[str, ...]:
    def parse() -> list[str]:
        rules = as_list(table(read_codex_config(path).get("skills")).get("config"))
        off = (rule for rule in map(table, rules) if rule.get("enabled") is False)
        return [str(rule.get("name") or rule.get("path")) for rule in off]

    try:
        data = read_bytes(path, MIB)
        return tuple(cached(path, data, parse)) if b"skills" in data else ()
    except PlaitError:
        return ()


def read_codex_config(path: str) -> Json:
    import tomllib

    try:
        return tomllib.loads(read_text(path, MIB)) if os.path.isfile(path) else {}
    except tomllib.TOMLDecodeError as error:
        raise PlaitError(f"{path}: {error}") from None
