"""The files that a lint or a review is about."""

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from plait.context import globs
from plait.context.findings import Finding, finding
from plait.context.instructions import import_path
from plait.context.page import Page, is_inside, shown, try_page
from plait.context.walking import kind_of, markdown_under
from plait.errors import PlaitError

_BY_FOLDER = {"agents": "agent", "commands": "command", "rules": "rule"}


class Targets(NamedTuple):
    pages: list[Page]
    unreadable: list[Finding]


def find_targets(paths: Sequence[str], exclude: Sequence[str] = ()) -> Targets:
    """With the Markdown files of the same project that they import."""
    pages: dict[str, Page] = {}
    unreadable = []
    # A file goes by its own name rather than by that of a link to it.
    named = sorted(_named(paths), key=lambda pair: os.path.islink(pair[0]))
    for path, kind in (pair for pair in named if not _is_excluded(pair[0], exclude)):
        try:
            page = Page(path, kind)
            pages.setdefault(page.real_path, page)
        except PlaitError as error:
            message = str(error).replace(path, "this file")
            unreadable.append(finding(path, 1, "unreadable", message, "mend, split or remove it"))
    tops = [
        os.path.realpath(path if os.path.isdir(path) else os.path.dirname(path)) for path in paths
    ]
    queue = [page for page in pages.values() if page.kind in ("instructions", "rule", "import")]
    for page in queue:
        for path in (import_path(page, reference.target) for reference in page.imports):
            real = os.path.realpath(path)
            is_ours = any(is_inside(real, top) for top in tops) and not _is_excluded(path, exclude)
            is_new = is_ours and path.endswith(".md") and real not in pages
            if is_new and (imported := try_page(path, "import")):
                pages[real] = imported
                queue.append(imported)
    return Targets(list(pages.values()), unreadable)


def _named(paths: Iterable[str]) -> Iterator[tuple[str, str]]:
    for given in paths:
        top = os.path.abspath(given)
        if not os.path.lexists(top):
            raise PlaitError(f"{given} does not exist")
        if not os.path.isdir(top):
            if not top.lower().endswith(".md"):
                raise PlaitError(f"{given} is not a Markdown file; name one, or a folder")
            yield top, kind_of(top) or _kind_by_folder(os.path.dirname(top), top) or "import"
            continue
        for path in markdown_under(top):
            if kind := kind_of(path) or _kind_by_folder(top, path):
                yield path, kind


def _kind_by_folder(folder: str, path: str) -> str | None:
    """For a folder such as `agents` that was named outright, though no host would look there."""
    is_readme = os.path.basename(path).lower() == "readme.md"
    is_support = os.path.exists(f"{os.path.dirname(folder)}/SKILL.md")
    return None if is_readme or is_support else _BY_FOLDER.get(os.path.basename(folder))


def _is_excluded(path: str, exclude: Sequence[str]) -> bool:
    patterns = (f"**/{glob.removeprefix('./').rstrip('/')}{{,/**}}" for glob in exclude)
    return any(globs.matches(pattern, shown(path)) for pattern in patterns) or any(
        is_inside(path, glob) for glob in exclude if glob.startswith("/")
    )
