"""The files that a lint or a review is about."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from plait.context import globs
from plait.context.findings import Finding, finding
from plait.context.instructions import import_path
from plait.context.page import Page, is_inside, shown, try_page
from plait.context.walking import INSTRUCTION_FILES, files_under, is_config, is_stray, kind_of
from plait.errors import PlaitError

_BY_FOLDER = {"agents": "agent", "commands": "command", "rules": "rule"}
_MOST_ALIKE = 5


class Targets(NamedTuple):
    pages: list[Page]
    unreadable: Sequence[Finding] = ()
    strays: Sequence[Page] = ()
    """Files that lie beside a place where a host looks."""
    configs: Sequence[str] = ()
    """Settings, hooks and manifests."""


def find_targets(paths: Sequence[str], exclude: Sequence[str] = ()) -> Targets:
    """With the Markdown files of the same project that they import."""
    pages: dict[str, Page] = {}
    unreadable, configs = defaultdict[tuple[str, str], list[str]](list), []
    # A file goes by its own name rather than by that of a link to it.
    named = sorted(_named(paths), key=lambda pair: os.path.islink(pair[0]))
    for path, kind in (pair for pair in named if not _is_excluded(pair[0], exclude)):
        if kind == "config":
            configs.append(path)
            continue
        try:
            page = Page(path, kind)
            pages.setdefault(page.real_path, page)
        except PlaitError as error:
            message = str(error).replace(path, "this file")
            unreadable[os.path.dirname(os.path.dirname(path)), message].append(path)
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
    strays = [page for page in pages.values() if page.kind == "stray"]
    loaded = [page for page in pages.values() if page.kind != "stray"]
    return Targets(loaded, list(_as_findings(unreadable)), strays, configs)


def _as_findings(unreadable: dict[tuple[str, str], list[str]]) -> Iterator[Finding]:
    """Links into a folder that has moved all break at once, and that is one fault."""
    for (_, message), paths in unreadable.items():
        if len(paths) > _MOST_ALIKE:
            message, paths = f"{message} (and so for {len(paths) - 1:,} more files)", paths[:1]
        for path in paths:
            yield finding(path, 1, "unreadable", message, "mend, split or remove it")


def _named(paths: Iterable[str]) -> Iterator[tuple[str, str]]:
    for given in paths:
        top = os.path.abspath(given)
        if not os.path.lexists(top):
            raise PlaitError(f"{given} does not exist")
        if is_config(top):
            yield top, "config"
            continue
        if not os.path.isdir(top):
            if not top.lower().endswith(".md"):
                raise PlaitError(f"{given} is not a Markdown file; name one, or a folder")
            yield top, _kind(top) or _kind_by_folder(os.path.dirname(top), top) or "import"
            continue
        for path in files_under(top):
            if kind := _kind(path) or _kind_by_folder(top, path):
                yield path, kind


def _kind(path: str) -> str | None:
    if path.endswith(".json"):
        return "config" if is_config(path) else None
    if _is_part_of_a_skill(path):
        return None
    return kind_of(path) or ("stray" if is_stray(path) else None)


def _is_part_of_a_skill(path: str) -> bool:
    """Some skills bring a copy of their text as AGENTS.md, for hosts that have no skills."""
    folder, name = os.path.split(path)
    is_beside = name in INSTRUCTION_FILES and os.path.isfile(f"{folder}/SKILL.md")
    return is_beside and "/skills/" in folder and not os.path.exists(f"{folder}/.git")


def _kind_by_folder(folder: str, path: str) -> str | None:
    """For a folder such as `agents` that was named outright, though no host would look there."""
    is_readme = os.path.basename(path).lower() == "readme.md"
    is_support = os.path.exists(f"{os.path.dirname(folder)}/SKILL.md")
    is_project = os.path.exists(f"{folder}/.git")  # A repository may well be called `agents`.
    is_other = is_readme or is_support or is_project or not path.endswith(".md")
    return None if is_other else _BY_FOLDER.get(os.path.basename(folder))


def _is_excluded(path: str, exclude: Sequence[str]) -> bool:
    patterns = (f"**/{glob.removeprefix('./').rstrip('/')}{{,/**}}" for glob in exclude)
    return any(globs.matches(pattern, shown(path)) for pattern in patterns) or any(
        is_inside(path, glob) for glob in exclude if glob.startswith("/")
    )
