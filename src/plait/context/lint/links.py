"""Rules about links, and about the files that come with a skill."""

import os
import re
from collections.abc import Iterator
from itertools import islice
from urllib.parse import unquote

from plait.context import markdown
from plait.context.findings import Finding, finding
from plait.context.page import Page, try_page
from plait.context.walking import owner_of
from plait.process.git import repository_root
from plait.text import did_you_mean, listed

_NOT_A_FILE = re.compile(r"^(?:[\w+.-]+:|[#/~]|www\.)|[{}<>$*\[\]…]|\.\.\.|path/to|XXX|NNN|YYYY")
_FILE = re.compile(r"\.[A-Za-z]\w{0,9}$|/$|^\.\.?/")
_FOR_PEOPLE = re.compile(r"(?:readme|license|licence|changelog|notice|contributing)\b", re.I)
_MOST_FOLDERS = 200


def check_links(page: Page) -> Iterator[Finding]:
    if "](" not in page.body and "]:" not in page.body:
        return
    for offset, written in markdown.links(page.uncoded):
        target = unquote(re.split("[#?]", written)[0]).replace("${CLAUDE_SKILL_DIR}", ".")
        if _NOT_A_FILE.search(target) or not _FILE.search(target):
            continue
        # A model may also take a path from the top of the project.
        folders = (page.folder, os.path.dirname(page.real_path), *_project_folders(page))
        if not any(os.path.exists(os.path.join(folder, target)) for folder in folders):
            remedy = _near_miss(os.path.join(page.folder, target)) or "mend or remove the link"
            message = f"there is no file {target}"
            yield finding(page.path, page.line_at(offset), "dead-link", message, remedy)


def _project_folders(page: Page) -> Iterator[str]:
    if owner := owner_of(page.path)[0]:
        yield from (owner, os.path.dirname(owner))
    if root := repository_root(page.folder):
        yield root


def _near_miss(path: str) -> str:
    folder, name = os.path.split(path.rstrip("/"))
    try:
        return did_you_mean(name, sorted(os.listdir(folder)))
    except (OSError, ValueError):
        return ""


def check_support_files(page: Page) -> Iterator[Finding]:
    names = list(_support_files(page.folder)) if page.kind == "skill" else []
    linked = [name for name in names if _mentions(page.text, name)]
    if others := [name for name in names if name not in linked]:
        pages = (try_page(f"{page.folder}/{name}", "import") for name in linked)
        further = "\n".join(other.text for other in pages if other)
        deep = [name for name in others if _mentions(further, name)]
        remedy = "say in SKILL.md when to read each, or remove it"
        if deep:
            message = f"only another file leads to {listed(deep, 5)}"
            yield finding(page.path, 1, "deep-reference", message, remedy)
        if unlinked := [name for name in others if name not in deep]:
            message = f"nothing mentions {listed(unlinked, 5)}"
            yield finding(page.path, 1, "unlinked-file", message, remedy)
    for name in linked:
        alone = rf"^\W*(?:See:? )?\[`?(?:\./)?{re.escape(name)}`?\]\([^)]*\)\W*$"
        if (bare := re.search(alone, page.unfenced, re.M)) and page.text.count(name) <= 2:
            line = page.line_at(bare.start() + bare[0].index("["))
            message = f"the link to {name} gives no reason to follow it"
            yield finding(page.path, line, "bare-reference", message, "say when to read it")


def _support_files(top: str) -> Iterator[str]:
    for folder, folders, files in islice(os.walk(top), _MOST_FOLDERS):
        if folder != top and "SKILL.md" in files:
            folders.clear()
            continue
        folders[:] = sorted(name for name in folders if name[0] != "." and name != "node_modules")
        for name in sorted(files):
            if name.endswith(".md") and name.lower() != "skill.md" and not _FOR_PEOPLE.match(name):
                yield os.path.relpath(f"{folder}/{name}", top)


def _mentions(text: str, name: str) -> bool:
    """By its name, or by its folder as a whole: `references/`, `references/<topic>.md`."""
    folder, base = os.path.split(name)
    return base in text or bool(folder and re.search(rf"{re.escape(folder)}/(?![.-]?\w)", text))
