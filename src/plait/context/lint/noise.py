"""Keeping the default report to what a project's owners would change, each fault once."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache

from plait.context.findings import Finding
from plait.context.lint.copies import is_copied
from plait.context.lint.ignored import misplaced
from plait.context.page import Page, is_inside, shown
from plait.context.repository import Repository
from plait.context.walking import HOST_FOLDERS, is_claude_folder, is_plugin
from plait.process.git import repository_root
from plait.skills.places import upwards
from plait.text import listed

_MISSING = ("stale-path", "missing-command", "dead-link", "dead-import", "missing-file")
_ABOUT_THE_PROJECT = (
    *(*_MISSING, "cut-instructions", "unread-agents-md", "local-not-ignored"),
    *("listing-overflow", "missing-preload"),
)
# The skill loads in spite of these.
_SLIPS = ("unknown-placeholder", "accidental-placeholder", "unused-argument", "glued-command")
_OF_CLAUDE = (*_SLIPS, "needs-fork", "long-description", "misspelt-key", "bad-value")
_TOOL_FOLDER = re.compile(r"(.*)/(\.[\w-]+)/skills/[^/]+")
# What lies in these is written for another project, whose files are not here.
_SAMPLE = re.compile(r"/_?(?:template|example|sample|scaffold|boilerplate|starter)s?/", re.I)
# A blank to copy when adding a skill or an agent.
_FORM = re.compile(r"(?:/_?template(?:/SKILL)?|\.template|/_[\w.-]*template)\.md$", re.I)
_IN_TESTS = re.compile(r"/(?:tests?|__tests__)/[^.]")


def softened(findings: Iterable[Finding], pages: list[Page]) -> Iterator[Finding]:
    """Only hints, for files that the project does not own or does not use."""
    skills = {page.path: page for page in pages if page.kind == "skill"}
    instructions = [page for page in pages if page.kind in ("instructions", "rule", "import")]
    repository_at = cache(Repository)

    @cache
    def is_a_copy(skill: Page) -> bool:
        return is_copied(skill, repository_at(repository_root(skill.folder) or skill.folder))

    def is_mild(rule: str, skill: Page) -> bool:
        if rule in (*_MISSING, *_OF_CLAUDE) and misplaced(skill):
            return True  # That it does not load has been said, and comes first.
        if rule == "missing-file":
            return _is_unused(skill)
        if rule == "no-description":
            name = "/".join(skill.folder.split("/")[-2:])
            return any(re.search(rf"{re.escape(name)}(?![\w-])", p.text) for p in instructions)
        if rule in _OF_CLAUDE and _is_for_another_tool(skill):
            return True
        return rule in (*_SLIPS, "long-description") and is_a_copy(skill)

    for one in findings:
        if one.severity != "hint":
            skill = skills.get(one.path)
            one = one.only_a_hint(_is_not_in_use(one) or bool(skill and is_mild(one.rule, skill)))
        yield one


def _is_unused(skill: Page) -> bool:
    """Whether no host loads it and nothing ships it: a plugin, a collection or its own clone."""
    root, name = repository_root(skill.folder), os.path.basename(skill.folder)
    if not root or root == skill.folder or "/skills/" in skill.path:
        return False
    return not any(
        is_plugin(folder)
        or any(os.path.exists(f"{folder}/{h}/skills/{name}") for h in HOST_FOLDERS)
        for folder in upwards(skill.folder, root)
    )


def _is_for_another_tool(skill: Page) -> bool:
    """As in `.cursor/skills`. What Claude Code would make of it is then beside the point."""
    found = _TOOL_FOLDER.fullmatch(skill.folder)
    if not found or found[2] in HOST_FOLDERS or is_claude_folder(f"{found[1]}/{found[2]}"):
        return False
    return not os.path.exists(f"{found[1]}/.claude/skills/{os.path.basename(skill.folder)}")


def _is_not_in_use(one: Finding) -> bool:
    folder, cwd = os.path.dirname(one.path), os.getcwd()
    top = cwd if is_inside(folder, cwd) else repository_root(folder) or folder
    path = f"/{os.path.relpath(one.path, top)}"
    project, is_hosted, _ = path.partition("/.claude/")
    is_test_input = _IN_TESTS.search(project) and (is_hosted or os.path.isdir(f"{folder}/.claude"))
    above = re.split(r"/(?:\.claude|skills)/", path)[0]
    is_sample = one.rule in _ABOUT_THE_PROJECT and _SAMPLE.search(f"{above}/")
    return bool(is_test_input or is_sample or _FORM.search(path))


def folded(findings: Iterable[Finding]) -> Iterator[Finding]:
    """The same words about the same line of several files are one fault, which was copied."""
    alike = defaultdict(list)
    for one in findings:
        alike[one._replace(path="", remedy="")].append(one)  # Each fix names its own file.
    for first, *others in alike.values():
        names = listed((shown(other.path) for other in others), 3)
        yield first._replace(message=f"{first.message} (and so in {names})") if others else first
