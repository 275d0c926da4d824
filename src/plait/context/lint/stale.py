"""Rules about instructions that name what is no longer there."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from plait.context.findings import Finding, finding
from plait.context.lint.commands import Commands
from plait.context.lint.copies import is_copied
from plait.context.lint.links import (
    CASE_REMEDY,
    dead_links,
    in_another_case,
    leaves_repository,
    names_beside,
    near_miss,
)
from plait.context.lint.mentions import (
    Mention,
    follows_a_nested_fence,
    is_beside_a_folder,
    is_hedged,
    is_made,
    may_be_absent,
    paths_in,
)
from plait.context.page import Page, is_inside
from plait.context.repository import Fate, Repositories, Repository
from plait.context.walking import HOST_FOLDERS, INSTRUCTION_FILES, is_plugin, owner_of
from plait.process.git import repository_root
from plait.skills.places import HOSTS, host_folder
from plait.text import listed

# A skill's own folders, by the Agent Skills specification and by custom.
_BUNDLED = ("references", "reference", "scripts", "assets", "templates", "resources")
_MANIFESTS = ("package.json", "pyproject.toml", "Cargo.toml", "go.mod", "pom.xml", "composer.json")
# In characters. An edit farther along a long line is about something else.
_NEARBY = 80


class _Missing(NamedTuple):
    page: Page
    mention: Mention
    readings: list[str]
    """What it may stand for, relative to the repository, the likeliest first."""
    rule: str
    """`stale-path` needs history to speak for it. The other rules hold without."""


def check_stale(pages: list[Page], repositories: Repositories) -> Iterator[Finding]:
    by_root, projects = defaultdict(list), {page: _project_of(page) for page in pages}
    for page in pages:
        top = projects[page] or owner_of(page.path)[0] or page.folder
        by_root[repository_root(page.folder) or top].append(page)
    for root, members in by_root.items():
        repository = repositories[root]
        commands = Commands(repository)
        missing = [one for page in members for one in _missing_in(page, projects[page], repository)]
        yield from _report(missing, repository)
        for page in members:
            if project := projects[page]:
                yield from commands.check(page, project)


def _project_of(page: Page) -> str | None:
    """The folder that a file is about. A plugin's or a user's file is about no one project."""
    if page.kind == "memory" or any(is_inside(page.path, host_folder(host)) for host in HOSTS):
        return None
    for name in HOST_FOLDERS:
        above, is_hosted, below = page.path.rpartition(f"/{name}/")
        if is_hosted and not below.startswith("worktrees/"):
            return None if above == os.path.expanduser("~") else above
    return page.folder if page.kind in ("instructions", "import") else None


def _missing_in(page: Page, project: str | None, repository: Repository) -> Iterator[_Missing]:
    seen = set()

    def relative(*folders: str | None) -> list[str]:
        paths = (os.path.normpath(f"{folder}/{mention.path}") for folder in folders if folder)
        inside = (path for path in paths if is_inside(path, repository.root))
        tails = (path.removeprefix(repository.root).lstrip("/") or "." for path in inside)
        return list(dict.fromkeys(tails))

    for mention in dead_links(page):
        if (path := os.path.normpath(mention.path)) not in seen:
            seen.add(path)
            starts = (repository.root, project) if path[0] == "/" else (page.folder, project)
            yield _Missing(page, mention, relative(*starts), "dead-link")
    own = page.folder if page.kind == "skill" else None
    plugin = owner if is_plugin(owner := owner_of(page.path)[0] or "/") else None
    for mention in paths_in(page) if page.kind != "memory" else ():
        if (path := os.path.normpath(mention.path)) in seen:
            continue
        seen.add(path)
        if mention.anchor:
            readings = relative(own if mention.anchor == "CLAUDE_SKILL_DIR" else plugin)
            rule = "missing-file"
        else:
            first = path.partition("/")[0]
            is_own = own and (first in (path, *_BUNDLED) or os.path.isdir(f"{own}/{first}"))
            beside = page.folder if is_own or page.kind in ("instructions", "import") else None
            # From a subproject, `docs/` alone is too common a name to look for at the top.
            readings = relative(
                beside, project, repository.root if project and "/" in path else None
            )
            rule = "missing-file" if own and _is_bundled(path, own, repository) else "stale-path"
            if any(map(repository.has, relative(page.folder, plugin, repository.root))):
                continue
            if rule == "stale-path" and _may_mean_another(page, path, repository):
                continue
        if is_hedged(page, mention):
            seen.remove(path)  # A later mention may be meant in earnest.
        elif readings and not any(map(repository.has, readings)):
            yield _Missing(page, mention, readings, rule)


def _is_bundled(path: str, skill: str, repository: Repository) -> bool:
    """Whether a skill means a file of its own, and not one in the project that it is used on."""
    first, _, rest = path.partition("/")
    if first not in _BUNDLED or not os.path.splitext(rest)[1] or repository.ending_in(path):
        return False
    if first == "references":
        return path.endswith(".md")
    extension = os.path.splitext(path)[1]
    folder = os.path.dirname(os.path.join(skill, path))
    return os.path.isdir(folder) and any(name.endswith(extension) for name in os.listdir(folder))


def _report(missing: list[_Missing], repository: Repository) -> Iterator[Finding]:
    elsewhere = repository.elsewhere({path for one in missing for path in one.readings})
    missing = [one for one in missing if elsewhere.isdisjoint(one.readings)]
    named_in = {os.path.relpath(one.page.path, repository.root) for one in missing}
    fates = repository.fates({path for one in missing for path in one.readings}, named_in)
    gone, never = list[tuple[_Missing, Fate]](), defaultdict(list)
    for one in missing:
        if fate := next((fates[path] for path in one.readings if path in fates), None):
            others = repository.ending_in(os.path.normpath(one.mention.path))
            if one.rule != "stale-path" or others in ([], [fate.moved_to]):
                gone.append((one, fate))
        elif one.rule != "stale-path" and not _may_be_an_address(one.mention.path, repository):
            folder = os.path.dirname(one.mention.path)
            has_folder = any(repository.has(os.path.dirname(path)) for path in one.readings)
            never[one.page, one.rule, one.mention.path if has_folder else folder].append(one)
    yield from _report_gone(gone, repository)
    alike = defaultdict(list)
    for group in never.values():
        found = _report_absent(group, repository)
        twins = (in_another_case(f"{repository.root}/{path}") for path in group[0].readings)
        if len(group) == 1 and (twin := next(filter(None, twins), "")):
            yield found._replace(message=twin, remedy=CASE_REMEDY)
        else:
            alike[group[0].page, found.rule, found.severity, found.remedy].append((found, group))
    # A file that came without its neighbours has one fault, however many of them it names.
    for faults in alike.values():
        names = listed((one.mention.path for _, group in faults for one in group), 3)
        yield faults[0][0]._replace(message=f"there is no file {names}")


def _may_be_an_address(path: str, repository: Repository) -> bool:
    """A leading slash may as well start a page of a web site, or a path on some machine."""
    if not path.startswith("/"):
        return False
    top, is_nested, _ = path[1:].partition("/")
    if os.path.splitext(path)[1] in ("", ".html") or repository.ending_in(path[1:]):
        return True
    return not (repository.has(top) if is_nested else path.endswith(".md"))


def _report_gone(gone: list[tuple[_Missing, Fate]], repository: Repository) -> Iterator[Finding]:
    earlier = _earlier_texts(gone, repository)
    comes_and_goes = cache(repository.comes_and_goes)
    faults = defaultdict(list)
    for one, fate in gone:
        page, mention, readings, rule = one
        before = earlier.get((page, fate)) if rule == "stale-path" else None
        # Whoever wrote or reworded this after the file had gone knew that, in whatever language.
        is_late = before is not None and _letters(_words_around(page, mention)) not in before
        if is_late and _is_in_a_package(mention.path, fate, repository):
            continue
        folders = (path for path in readings if not os.path.splitext(path)[1])
        is_mild = is_late or _is_doubtful(one, fate)
        is_mild = is_mild or any(comes_and_goes(path, fate) for path in folders)
        lost = mention.path if fate.moved_to else _topmost_missing(readings[0], repository)
        faults[page, rule, fate, lost, is_mild].append(one)
    for (page, rule, fate, lost, is_mild), (first, *rest) in faults.items():
        message = _told([one.mention.path for one in (first, *rest)], fate)
        if rest:
            message, remedy = f"{lost} is gone: {message}", "mend or remove the mentions"
        elif fate.moved_to:
            remedy = "write the new path"
        else:
            remedy = (
                _with_another_extension(page, first.readings, repository)
                or _namesake(page, first.readings, repository)
                or "mend or remove the mention"
            )
        line = page.line_at(first.mention.offset)
        yield finding(page.path, line, rule, message, remedy).only_a_hint(is_mild)


def _earlier_texts(
    gone: list[tuple[_Missing, Fate]], repository: Repository
) -> dict[tuple[Page, Fate], str]:
    """The letters of each file as it was just before a path that it names went."""
    stale = [(one, fate) for one, fate in gone if fate.when and one.rule == "stale-path"]
    files = {one.page: os.path.relpath(one.page.real_path, repository.root) for one, _ in stale}
    texts = repository.texts_before({(files[one.page], fate) for one, fate in stale})
    # A newer file may be an older one renamed or split, so its lines are looked for in any.
    names = defaultdict(set)
    for one, fate in stale:
        if (files[one.page], fate) not in texts:
            names[fate.when].add(one.mention.path)
    lines = {when: repository.lines_before(Fate(when), names[when]) for when in names}
    letters = cache(_letters)
    return {
        (one.page, fate): letters(texts.get((files[one.page], fate), lines.get(fate.when, "")))
        for one, fate in stale
    }


def _words_around(page: Page, mention: Mention) -> str:
    column = mention.offset - page.text.rfind("\n", 0, mention.offset) - 1
    line = page.lines[page.line_at(mention.offset) - 1]
    return line[max(column - _NEARBY, 0) : column + len(mention.path) + _NEARBY]


def _letters(text: str) -> str:
    """What is left stays the same when text is wrapped, renumbered or formatted anew."""
    return re.sub(r"[\W\d_]+", "", text)


def _is_doubtful(one: _Missing, fate: Fate) -> bool:
    """Whether the file around a mention suggests that it does not mean the path that went."""
    page, mention, readings, rule = one
    if is_made(page, (mention.path, *readings)):
        return True
    if rule != "stale-path":
        return False
    line = page.line_at(mention.offset)
    nearby = "\n".join(page.lines[max(line - 2, 0) : line + 1])
    if "/" in fate.moved_to and fate.moved_to in re.findall(r"[\w./-]*\w", nearby):
        return True  # It gives both places.
    if "/" in mention.path:
        return False
    # In a procedure, a bare name is most often of a file that the procedure reads or writes.
    return page.kind in ("skill", "command", "agent") or is_beside_a_folder(page, mention)


def _is_in_a_package(path: str, fate: Fate, repository: Repository) -> bool:
    """Whether the path still holds when it is read from a package of the workspace."""
    package = fate.moved_to.removesuffix(f"/{os.path.normpath(path)}")
    return package != fate.moved_to and any(repository.has(f"{package}/{n}") for n in _MANIFESTS)


def _topmost_missing(path: str, repository: Repository) -> str:
    while (folder := os.path.dirname(path)) and not repository.has(folder):
        path = folder
    return path


def _report_absent(group: list[_Missing], repository: Repository) -> Finding:
    """Of a file that git never had, or of several in one missing folder."""
    (page, mention, readings, rule), *rest = group
    guess = _namesake(page, readings, repository)
    if readings and not guess:
        guess = near_miss(os.path.join(repository.root, readings[0]), but=page.path)
    remedy = guess or "mend or remove the mention"
    line = page.line_at(mention.offset)
    found = finding(page.path, line, rule, f"there is no file {mention.path}", remedy)
    if rule == "dead-link" and leaves_repository(page, mention.path):
        remedy = "it is outside the repository, so copy it in if others need it"
        return found._replace(remedy=remedy).only_a_hint(True)
    if rule == "dead-link" and not rest and may_be_absent(page, mention):
        return found.only_a_hint()
    if follows_a_nested_fence(page, mention) and not (guess or mention.anchor):
        return found.only_a_hint()
    if is_made(page, (mention.path, *readings)):
        return found.only_a_hint()
    # A slip in another author's file is theirs to mend, but not a folder that was left behind,
    # a script that cannot run, or a link that was meant for a file of this project.
    top = os.path.normpath(mention.path).partition("/")[0]
    is_bundled = page.kind == "skill" and top in _BUNDLED
    is_left_behind = is_bundled and not os.path.isdir(f"{page.folder}/{top}")
    is_ours = mention.anchor or (top == ".." and guess and not mention.path.endswith("SKILL.md"))
    return found.only_a_hint(not (is_left_behind or is_ours) and is_copied(page, repository))


def _told(paths: list[str], fate: Fate) -> str:
    when = "in {} ({})".format(*fate.when.split()) if fate.when else "since the last commit"
    what = f"moved to {fate.moved_to}" if fate.moved_to else "deleted"
    return f"{listed(paths, 3)} {'were' if paths[1:] else 'was'} {what} {when}"


def _with_another_extension(page: Page, readings: list[str], repository: Repository) -> str:
    """Git sees no move from `a.js` to `a.ts` if much was rewritten, or both were there a while."""
    own = os.path.relpath(page.path, repository.root)
    for path in readings:
        stem, extension = os.path.splitext(path)
        names = names_beside(f"{repository.root}/{path}") if extension else []
        beside = (os.path.join(os.path.dirname(path), name) for name in names)
        alike = (one for one in beside if one.rpartition(".")[0] == stem and one != own)
        kept = [one for one in alike if one in repository.ending_in(one)]  # Not a build's output.
        if len(kept) == 1:
            return f"did you mean {kept[0]}?"
    return ""


def _namesake(page: Page, readings: list[str], repository: Repository) -> str:
    """Folders, and the files that hosts load, share their names with unrelated ones."""
    name = os.path.basename(readings[0]) if readings else ""
    if not os.path.splitext(name)[1] or name in (*INSTRUCTION_FILES, "SKILL.md", "README.md"):
        return ""
    own = os.path.relpath(page.path, repository.root)
    namesakes = [path for path in repository.ending_in(name) if path != own]
    return f"did you mean {namesakes[0]}?" if len(namesakes) == 1 else ""


def _may_mean_another(page: Page, path: str, repository: Repository) -> bool:
    """People write a path from whichever folder they are talking about."""
    is_a_tail = "/" not in path and f"/{path}" in page.text
    if is_a_tail and re.search(rf"[\w\]>}}*]/{re.escape(path)}(?!\.?[\w-])", page.text):
        return True  # It is short for a path that the file gives in full.
    others = repository.ending_in(path)
    if len(others) != 1 or "/" not in path:
        return bool(others)
    folder = os.path.basename(others[0].removesuffix(f"/{path}"))
    return f"{folder}/" in page.text or f"{folder}`" in page.text
