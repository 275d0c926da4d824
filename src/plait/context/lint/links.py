"""Finding links to files that are not there."""

import difflib
import os
import re
from collections.abc import Iterator
from urllib.parse import unquote

from plait.context import markdown
from plait.context.lint.mentions import Mention
from plait.context.page import Page, is_inside, shown
from plait.context.walking import owner_of
from plait.process.git import repository_root

_NOT_A_FILE = re.compile(r"^(?:[\w+.-]+:|[#~]|//|www\.)|[{}<>$*\[\]…]|\.\.\.|path/to|XXX|NNN|YYYY")
_FILE = re.compile(r"\.[A-Za-z]\w{0,9}$|/$|^\.\.?/")
_IN_A_HOME = re.compile(r"/(?:Users|home)/[^/]+/")
CASE_REMEDY = "rename the file, or write its name as it is"


def dead_links(page: Page) -> Iterator[Mention]:
    if "](" not in page.body and "]:" not in page.body:
        return
    for offset, written in markdown.links(page.uncoded):
        target = unquote(re.split("[#?]", written)[0]).replace("${CLAUDE_SKILL_DIR}", ".")
        if _NOT_A_FILE.search(target) or not _FILE.search(target) or "\0" in target:
            continue
        # A model may also take a path from the top of the project.
        folders = (page.folder, os.path.dirname(page.real_path), *_project_folders(page))
        paths = [os.path.join(folder, target) for folder in folders]
        if target.startswith("/"):  # As on GitHub, it starts from the top of the repository.
            paths += (folder + target for folder in folders)
        if not any(map(os.path.exists, paths)):
            yield Mention(offset, target)


def _project_folders(page: Page) -> Iterator[str]:
    if owner := owner_of(page.path)[0]:
        yield from (owner, os.path.dirname(owner))
    if root := repository_root(page.folder):
        yield root


def leaves_repository(page: Page, target: str) -> bool:
    """Whether it leads to somebody's home or to a folder beside the clone, which others lack."""
    folder = os.path.dirname(page.real_path)
    if not (root := repository_root(folder)):
        return False
    if is_inside(os.path.realpath(os.path.join(folder, target)), root):
        return False
    if os.path.isabs(target):
        return bool(_IN_A_HOME.match(target))
    # With one `../` too many, a file of the repository was meant.
    meant = os.path.realpath(os.path.join(root, re.sub(r"^(?:\.\.?/)+", "", target)))
    return meant == page.real_path or not os.path.exists(meant)


def names_beside(path: str) -> list[str]:
    try:
        return sorted(os.listdir(os.path.dirname(path)))
    except (OSError, ValueError):
        return []


def in_another_case(path: str) -> str:
    """What to say of a missing file that only macOS and Windows would find."""
    name = os.path.basename(path)
    twins = [one for one in names_beside(path) if one != name and one.lower() == name.lower()]
    return f"{shown(path)} exists only in another case, as {twins[0]}" if twins else ""


def near_miss(path: str, but: str = "") -> str:
    folder, name = os.path.split(path.rstrip("/"))
    names = [one for one in names_beside(f"{folder}/{name}")[:500] if f"{folder}/{one}" != but]
    close = difflib.get_close_matches(name, names, 1, 0.8)
    return f"did you mean '{close[0]}'?" if close else ""
