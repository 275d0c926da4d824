"""What a repository's context files cost at a commit and now, and what was lost in between."""

import os
from tempfile import TemporaryDirectory
from typing import NamedTuple, get_args

from plait.context.claude_setup import ClaudeSetup
from plait.context.cost import session_cost
from plait.context.instructions import Instructions
from plait.context.ledger import Loaded
from plait.context.lost_instructions import Lost, lost_between
from plait.context.page import Page, is_inside, try_page
from plait.context.trees import copy_commit, copy_working_tree
from plait.context.walking import markdown_under
from plait.errors import PlaitError
from plait.process.git import commit_of, repository_root


class Change(NamedTuple):
    path: str
    """From the top of the repository."""
    loaded: Loaded
    part: str
    """`text`, or `listing` for a skill's or an agent's line in its list."""
    before: int
    after: int


class Difference(NamedTuple):
    root: str
    commit: str
    totals: dict[Loaded, tuple[int, int]]
    changes: list[Change]
    newly_dropped: list[str]
    lost: list[Lost]


class _Side(NamedTuple):
    sizes: dict[tuple[Loaded, str, str], int]
    dropped: list[str]

    def total(self, loaded: Loaded) -> int:
        return sum(chars for key, chars in self.sizes.items() if key[0] == loaded)


def compare(cwd: str, ref: str, host: str) -> Difference:
    cwd = os.path.realpath(cwd)
    if not (root := repository_root(cwd)):
        raise PlaitError(f"{cwd} is not in a git repository, so there is nothing to compare with")
    if ref.startswith("-") or not (commit := commit_of(root, ref)):
        raise PlaitError(f"'{ref}' names no commit here; give a branch, a tag or a commit")
    with TemporaryDirectory() as scratch:
        old, new = (f"{os.path.realpath(scratch)}/{name}" for name in ("old", "new"))
        was, now = copy_commit(root, commit, old).pages, copy_working_tree(root, new).pages
        before, after = (_measure(copy, os.path.relpath(cwd, root), host) for copy in (old, new))
        around = Instructions(ClaudeSetup(cwd)).pages.values()
        lost = lost_between(
            _with_documents(was, old, skills_only=True), [*_with_documents(now, new), *around]
        )
        losses = [one._replace(path=os.path.relpath(one.path, old)) for one in lost]
    changes = [
        Change(key[1], key[0], key[2], *sizes)
        for key in sorted({*before.sizes, *after.sizes})
        if len(set(sizes := (before.sizes.get(key, 0), after.sizes.get(key, 0)))) == 2
    ]
    totals = {loaded: (before.total(loaded), after.total(loaded)) for loaded in get_args(Loaded)}
    dropped = [name for name in after.dropped if name not in before.dropped]
    return Difference(root, commit, totals, changes, dropped, losses)


def _measure(copy: str, subfolder: str, host: str) -> _Side:
    os.makedirs(cwd := os.path.join(copy, subfolder), exist_ok=True)
    ledger = session_cost(cwd, host)
    rows: list[tuple[Loaded, str, str, int]] = [
        *((entry.loaded, entry.path, "text", entry.chars) for entry in ledger.files),
        *(("always", skill.path, "listing", skill.listed_chars) for skill in ledger.skills),
        *(("always", agent.path, "listing", agent.listed_chars) for agent in ledger.agents),
    ]
    sizes = {
        # The copy's path is in a pinned skill's text, but both copies' are of one length.
        (loaded, os.path.relpath(path, copy), part): chars
        for loaded, path, part, chars in rows
        if is_inside(path, copy)
    }
    return _Side(sizes, [skill.name for skill in ledger.listing.dropped])


def _with_documents(pages: list[Page], copy: str, *, skills_only: bool = False) -> list[Page]:
    """Also the Markdown files in skills' folders, and those that a context file points to."""
    known, text = {page.path for page in pages}, "\n".join(page.text for page in pages)
    folders = tuple(f"{page.folder}/" for page in pages if page.kind == "skill")
    paths = (
        path
        for path in markdown_under(copy)
        if path not in known
        and (path.startswith(folders) or (not skills_only and os.path.relpath(path, copy) in text))
    )
    return [*pages, *filter(None, (try_page(path, "import") for path in paths))]
