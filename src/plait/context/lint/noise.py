"""Keeping the default report to what a project's owners would change, each fault once."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cache

from plait.context.findings import Finding
from plait.context.lint.copies import is_copied, is_locked
from plait.context.lint.ignored import misplaced
from plait.context.lint.links import CASE_REMEDY
from plait.context.page import Page, is_inside, shown
from plait.context.repository import Repositories
from plait.context.walking import HOST_FOLDERS, is_claude_folder, is_plugin, owner_of
from plait.process.git import ask, repository_root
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
# While one of these keeps a file from loading, its other faults do no harm.
_NOT_LOADED = ("skipped-agent", "ignored-file", "wrong-encoding", "broken-front-matter")
# One habit gives many files these, each time in other words.
_HABITS = ("no-description", "unknown-tool", "shadowed", "cut-instructions")
_MOST_APART = 2
_TOOL_FOLDER = re.compile(r"(.*)/(\.[\w-]+)/skills/[^/]+")
# What lies in these is written for another project, whose files are not here.
_SAMPLE = re.compile(r"/_?(?:template|example|sample|scaffold|boilerplate|starter)s?/", re.I)
# A blank to copy when adding a skill or an agent.
_FORM = re.compile(r"(?:/_?template(?:/SKILL)?|\.template|/_[\w.-]*template)\.md$", re.I)
# Such as the `.github` of a collection that was copied whole.
_HIDDEN = re.compile(r"/\.claude/(?:agents|commands|rules)/(?:.*/)?\.[^/]+/")
_IN_TESTS = re.compile(r"/(?:tests?|__tests__)/[^.]")


def softened(
    findings: list[Finding], pages: list[Page], repositories: Repositories
) -> Iterator[Finding]:
    """Only hints, for files that the project does not own or does not use."""
    by_path = {page.path: page for page in pages}
    instructions = [page for page in pages if page.kind in ("instructions", "rule", "import")]
    skipped = {one.path for one in findings if one.rule == "skipped-agent"}
    ignored = {one.path for one in findings if one.rule == "ignored-file"}

    @cache
    def is_a_copy(page: Page) -> bool:
        return is_copied(page, repositories[repository_root(page.folder) or page.folder])

    def is_mild(rule: str, page: Page) -> bool:
        if not page.text.strip() and rule != "unread-agents-md":
            return True  # It only holds a place, and does no harm unless it hides another file.
        if rule not in _NOT_LOADED and (page.path in skipped or misplaced(page)):
            return True  # That it does not load has been said, and comes first.
        if rule == "needs-fork" and is_a_copy(page):
            return True
        if page.kind != "skill":
            return False
        if rule == "missing-file":
            return "/skills/" not in page.path and _is_unused(page)
        if rule == "stale-path":
            return is_locked(page)
        if rule == "no-description" and _is_apart_from_the_skills(page):
            return True
        if rule in (*_OF_CLAUDE, "no-description") and _is_for_another_tool(page):
            return True
        if rule == "no-description":
            name = "/".join(page.folder.split("/")[-2:])
            return any(re.search(rf"{re.escape(name)}(?![\w-])", p.text) for p in instructions)
        return rule in (*_SLIPS, "long-description") and is_a_copy(page)

    for one in findings:
        if one.severity != "hint":
            page = by_path.get(one.path)
            is_weak = is_mild(one.rule, page) if page else _is_a_link_out(one)
            is_weak = is_weak or (one.rule == "ignored-file" and _twin_at_top(one.path) in ignored)
            one = one.only_a_hint(is_weak or _is_not_in_use(one))
        yield one


def _is_a_link_out(one: Finding) -> bool:
    """What it leads to may be there for its author, though a clone lacks it."""
    root = repository_root(os.path.dirname(one.path))
    if not root or one.rule != "unreadable" or os.path.exists(one.path):
        return False
    if is_inside(os.path.realpath(one.path), os.path.realpath(root)):
        return False
    return ask(root, "ls-files", "--error-unmatch", "--", one.path) is not None


def _is_unused(skill: Page) -> bool:
    """Whether no host loads it and nothing ships it: a plugin, a collection or its own clone."""
    root, name = repository_root(skill.folder), os.path.basename(skill.folder)
    if not root or root == skill.folder:
        return False
    return not any(
        is_plugin(folder)
        or any(os.path.exists(f"{folder}/{h}/skills/{name}") for h in HOST_FOLDERS)
        for folder in upwards(skill.folder, root)
    )


def _is_apart_from_the_skills(skill: Page) -> bool:
    """Whether it is unused, in a repository that keeps its skills in another folder."""
    if not (root := repository_root(skill.folder)) or os.path.exists(f"{skill.folder}/.git"):
        return False
    homes = [f"{root}/skills", *(f"{root}/{host}/skills" for host in HOST_FOLDERS)]
    if any(is_inside(skill.path, home) for home in homes):
        return False
    return any(map(os.path.isdir, homes)) and _is_unused(skill)


def _twin_at_top(path: str) -> str:
    """For a file in a nested `.claude`, the same place in the repository's own."""
    project, is_hosted, below = path.rpartition("/.claude/")
    root = repository_root(project) if is_hosted else None
    return f"{root}/.claude/{below}" if root and root != project else ""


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
    return bool(is_test_input or is_sample or _FORM.search(path) or _HIDDEN.search(path))


def folded(findings: Iterable[Finding]) -> Iterator[Finding]:
    """Each cause once, at its first place."""
    return _without_habits(list(_without_copies(findings)))


def _without_copies(findings: Iterable[Finding]) -> Iterator[Finding]:
    """The same words about the same line of several files are one fault, which was copied.

    So is one missing thing, on whichever lines it is named.
    """
    alike = defaultdict(list)
    for one in findings:
        key = one._replace(path="", remedy="")  # Each fix names its own file.
        if one.rule in ("stale-path", "missing-command") or one.remedy == CASE_REMEDY:
            key = key._replace(line=0, message=one.message.replace("/ was ", " was "))
        alike[key].append(one)
    for first, *others in alike.values():
        places = (shown(one.path) + f":{one.line}" * (one.line != first.line) for one in others)
        names = listed(places, 3)
        yield first._replace(message=f"{first.message} (and so in {names})") if others else first


def _without_habits(findings: list[Finding]) -> Iterator[Finding]:
    """The first speaks for the rest, which become hints."""

    def habit(one: Finding) -> tuple[str, str] | None:
        if one.rule not in _HABITS or one.severity == "hint":
            return None
        folder = os.path.dirname(one.path)
        return one.rule, repository_root(folder) or owner_of(one.path)[0] or os.path.dirname(folder)

    habits = [habit(one) for one in findings]
    counts, told = Counter(filter(None, habits)), set()
    for one, key in zip(findings, habits, strict=True):
        if not key or counts[key] <= _MOST_APART:
            yield one
        elif key in told:
            yield one.only_a_hint()
        else:
            told.add(key)
            more = f"(and {counts[key] - 1:,} more like it, which --hints lists)"
            yield one._replace(message=f"{one.message} {more}")
