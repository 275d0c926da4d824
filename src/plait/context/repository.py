"""What a project holds now, and what became of the paths that it once held."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from functools import cached_property
from itertools import groupby, islice, pairwise
from threading import Thread
from typing import NamedTuple

from plait.process.git import GitError, ask, git, repository_root

_MOST_FOLDERS = 2000
_MOST_MOVES = 4
# Past this many, matching each against every change costs more than listing all deletions.
_MOST_PATHSPECS = 300
# Reading every commit of a long history would take several times as long as the rest of a lint.
_RECENT_COMMITS, _STRETCHES, _SPLIT = 50, 40, 8
_MOST_EDITS, _EDITS_WITHIN = 100, 1000
_SETTLED_AFTER, _RETURNS_WITHIN, _MOST_REVERTS = 10, 200, 3
# Reading ahead may prove needless, so it must not outlast the rest of a lint by much.
_COMMITS_AHEAD = 20_000
_CHANGES = ("--name-status", "--no-ext-diff", "--no-relative", "-z")
_TOLD = ("-M", "--abbrev", "--format=%x01%h %as")
_LATEST_COMMITS = ("rev-list", "--first-parent", f"--max-count={_COMMITS_AHEAD}", "HEAD", "--")
_UNCOMMITTED = ("diff-index", *_CHANGES, "-M", "--diff-filter=DR", "HEAD", "--")


# Two commits, the newer first, by their numbers counting back from HEAD.
Stretch = tuple[int, int]


class Fate(NamedTuple):
    when: str
    """A commit and its day, or empty for a change that is not yet committed."""
    moved_to: str = ""


class _Change(NamedTuple):
    when: str
    """As in `Fate`."""
    old: str
    new: str
    """Empty for a deletion."""


def is_ignored(path: str) -> bool:
    root = repository_root(os.path.dirname(path))
    return bool(root) and ask(str(root), "check-ignore", "--", path) is not None


class Repository:
    """Paths are relative to `root`. Outside git it has files, and no history."""

    def __init__(self, root: str) -> None:
        self.root = root
        self._askers: dict[tuple[str, ...], Thread] = {}
        self._answers: dict[tuple[str, ...], str] = {}

    def read_ahead(self) -> None:
        """Has git list the commits while Python does other work."""
        self._ask_ahead(_LATEST_COMMITS)

    def _ask_ahead(self, question: tuple[str, ...]) -> None:
        if question not in self._askers:
            asker = Thread(target=lambda: self._answers.update({question: self._git(*question)}))
            self._askers[question] = asker
            asker.start()

    def _answer(self, question: tuple[str, ...]) -> str:
        if question in self._askers:
            self._askers[question].join()
        return self._answers[question] if question in self._answers else self._git(*question)

    @cached_property
    def files(self) -> list[str]:
        listing = self._git("ls-files", "--cached", "--others", "--exclude-standard", "-z")
        return listing.split("\0")[:-1] if listing else list(self._walk())

    def _walk(self) -> Iterator[str]:
        for folder, folders, names in islice(os.walk(self.root), _MOST_FOLDERS):
            folders[:] = (name for name in folders if name not in ("node_modules", ".git", ".venv"))
            yield from (os.path.relpath(f"{folder}/{name}", self.root) for name in names)

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        paths = set(self.files)
        for path in self.files:
            while (path := path.rpartition("/")[0]) and path not in paths:
                paths.add(path)
        by_name = defaultdict(list)
        for path in paths:
            by_name[path.rpartition("/")[2]].append(path)
        return by_name

    def ending_in(self, tail: str) -> list[str]:
        """The files and folders whose last parts are `tail`."""
        named = self._by_name.get(tail.rpartition("/")[2], ())
        return sorted(path for path in named if f"/{path}".endswith(f"/{tail}") and self.has(path))

    def has(self, path: str) -> bool:
        return os.path.lexists(os.path.join(self.root, path))

    def elsewhere(self, paths: Collection[str]) -> set[str]:
        """Those that a fresh clone is bound to lack: what git ignores, or a submodule holds."""
        if not paths:
            return set()
        listed = set(self.files)
        above = {path: listed.intersection(_with_folders(os.path.dirname(path))) for path in paths}
        # Git lists a submodule or a link as a file, and refuses to judge what lies beyond one.
        beyond = {path for path in paths if any(map(self._is_submodule, above[path]))}
        forms = (f"./{path}{end}\0" for path in paths if not above[path] for end in ("", "/"))
        listing = self._git("check-ignore", "--no-index", "--stdin", "-z", given="".join(forms))
        return beyond | {name.removeprefix("./").rstrip("/") for name in listing.split("\0")}

    def _is_submodule(self, path: str) -> bool:
        return os.path.isdir(full := f"{self.root}/{path}") and not os.path.islink(full)

    def fates(self, paths: Collection[str], named_in: Collection[str]) -> dict[str, Fate]:
        """Of those of these missing files and folders that the current branch once had."""
        if not paths:
            return {}
        self.read_ahead()
        edits = self._edits(named_in, _MOST_EDITS)
        if not self._commits:
            return {}
        self._ask_ahead(_UNCOMMITTED)
        return self._fates(paths, self._stretches(edits), _MOST_MOVES)

    def texts_before(self, wanted: Collection[tuple[str, Fate]]) -> dict[tuple[str, Fate], str]:
        """Each file as it was just before that change was committed, if it was there."""
        asked = [(path, fate) for path, fate in wanted if fate.when and path.split() == [path]]
        names = (f"{fate.when.split()[0]}^:{path} {n}\n" for n, (path, fate) in enumerate(asked))
        given = "".join(names)
        listing = self._git("cat-file", "--batch=\x01%(rest)", given=given) if given else ""
        parts = re.split(r"(?m)^\x01(\d+)\n", listing)
        return {
            asked[int(n)]: text
            for n, text in zip(parts[1::2], parts[2::2], strict=True)
            if int(n) < len(asked)
        }

    def lines_before(self, fate: Fate, names: Collection[str]) -> str:
        """The lines of any Markdown file that had one of `names` just before that change."""
        patterns = "".join(f"{name}\n" for name in names)
        flags = ("-hIF", "--no-color", "--no-line-number", "--no-column", "-f", "-")
        commit = f"{fate.when.split()[0]}^"
        return self._git("grep", *flags, commit, "--", "*.md", "*.mdc", given=patterns)

    def is_untouched(self, path: str) -> bool:
        """Whether a file came in one commit, some time ago, and has not been edited since."""
        if len(self._commits) <= _SETTLED_AFTER or path.startswith("../"):
            return False
        edits, spec = self._edits([path], 2), _pathspecs([path])
        if len(edits) > 1 or not set(edits).isdisjoint(self._commits[:_SETTLED_AFTER]):
            return False
        states = self._git("ls-files", "-t", "--cached", "--modified", "--", *spec)
        return len(states.splitlines()) == 1  # None if it is untracked, and two if it is modified.

    def comes_and_goes(self, path: str, fate: Fate) -> bool:
        """Whether files pass through a folder, as in a queue. Git keeps no empty folder."""
        if "\n" in path or not self._commits:
            return False
        last = fate.when.partition(" ")[0]
        start = next((n for n, commit in enumerate(self._commits) if commit.startswith(last)), 0)
        names = (f"{commit}:{path}\n" for commit in self._commits[start:][:_RETURNS_WITHIN])
        listing = self._git("cat-file", "--batch-check=%(objectname)", given="".join(names))
        trees = ("" if line.endswith(" missing") else line for line in listing.splitlines())
        states = [tree for tree, _ in groupby(trees)]
        # One file may stay while others pass through. A revert or two is no sign of that.
        return "" in states[1:-1] or len(states) - len(set(states)) > _MOST_REVERTS

    def _edits(self, paths: Collection[str], most: int) -> list[str]:
        """The latest commits that changed these files."""
        # A short history has no commit that far back, and so no limit.
        recent = ("--ignore-missing", "HEAD", f"^HEAD~{_EDITS_WITHIN}")
        flags = ("--first-parent", f"--max-count={most}", *recent)
        return self._git("rev-list", *flags, "--", *_pathspecs(paths)).split()

    def _stretches(self, edits: list[str]) -> list[Stretch]:
        """Only their ends are compared, so a file that came and went within one is missed.

        A path was most likely there when it was written down, so each of `edits` is an end.
        """
        oldest = len(self._commits) - 1
        numbers = {commit: n for n, commit in enumerate(self._commits[:_EDITS_WITHIN])}
        ends = {*range(min(_RECENT_COMMITS, oldest)), *(numbers.get(edit, 0) for edit in edits)}
        return _split(0, oldest, _STRETCHES, ends)

    def _fates(self, paths: Collection[str], history: list[Stretch], moves: int) -> dict[str, Fate]:
        commits = set(self._last_deletions(paths, history).values())
        changes, last = defaultdict(list), dict[str, str]()
        stretches = [(number, number + 1) for number in sorted(commits)]
        for change in (*self._uncommitted, *self._compare(stretches, *_TOLD)):
            changes[change.when].append(change)
            for path in _with_folders(change.old):
                if path in paths:
                    last.setdefault(path, change.when)
        fates = {path: Fate(when, _destination(path, changes[when])) for path, when in last.items()}
        gone = {to for _, to in fates.values() if to and not self.has(to)}
        later = self._fates(gone, history, moves - 1) if moves and gone else {}
        return {
            path: later.get(fate.moved_to, Fate(fate.when)) if fate.moved_to in gone else fate
            for path, fate in fates.items()
        }

    def _last_deletions(self, paths: Collection[str], stretches: list[Stretch]) -> dict[str, int]:
        """The commit that last deleted each, found by splitting the stretch in which it went."""
        specs = _pathspecs(paths)
        found: dict[str, int] = {}
        while stretches:
            by_commit = {self._commits[start]: (start, end) for start, end in stretches}
            newest: dict[str, Stretch] = {}
            for change in self._compare(stretches, "--no-renames", "--format=%x01%H", "--", *specs):
                for path in _with_folders(change.old):
                    if path in paths and path not in found:
                        newest.setdefault(path, by_commit[change.when])
            found |= {path: start for path, (start, end) in newest.items() if end == start + 1}
            long = sorted({(start, end) for start, end in newest.values() if end > start + 1})
            stretches = [part for start, end in long for part in _split(start, end, _SPLIT)]
        return found

    @cached_property
    def _commits(self) -> list[str]:
        commits = self._answer(_LATEST_COMMITS).split()
        if len(commits) == _COMMITS_AHEAD:
            commits += self._git("rev-list", "--first-parent", commits[-1], "--").split()[1:]
        return commits

    def _compare(self, stretches: list[Stretch], *options: str) -> Iterator[_Change]:
        """What was deleted or moved in each stretch."""
        pairs = "".join(f"{self._commits[new]} {self._commits[old]}\n" for new, old in stretches)
        flags = ("--stdin", "-r", "--diff-filter=DR", *_CHANGES, *options)
        return _changes(self._git("diff-tree", *flags, given=pairs) if pairs else "")

    @cached_property
    def _uncommitted(self) -> list[_Change]:
        return list(_changes(self._answer(_UNCOMMITTED)))

    def _git(self, *arguments: str, given: str = "") -> str:
        if not self.has(".git"):
            return ""
        try:
            # A partial clone must not go to the network for what it lacks.
            return git(
                self.root, "-c", "protocol.allow=never", *arguments, stdin=os.fsencode(given)
            )
        except GitError:
            return ""


class Repositories(dict[str, Repository]):
    """By their roots, so that the rules of one lint ask git each question once."""

    def __missing__(self, root: str) -> Repository:
        return self.setdefault(root, Repository(root))


def _pathspecs(paths: Collection[str]) -> list[str]:
    return [f":(literal){path}" for path in paths] if len(paths) <= _MOST_PATHSPECS else []


def _split(start: int, end: int, parts: int, also_at: Collection[int] = ()) -> list[Stretch]:
    ends = {start + (end - start) * part // parts for part in range(parts + 1)}
    return list(pairwise(sorted(ends.union(also_at))))


def _changes(listing: str) -> Iterator[_Change]:
    when, fields = "", iter(listing.split("\0"))
    for field in fields:
        if (status := field.lstrip("\n")).startswith("\x01"):
            when = status[1:]
        elif status:
            yield _Change(when, next(fields), next(fields) if status[0] == "R" else "")


def _with_folders(path: str) -> Iterator[str]:
    while path:
        yield path
        path = path.rpartition("/")[0]


def _destination(path: str, changes: list[_Change]) -> str:
    """A folder has moved if most of its files went to the same place."""
    places: Counter[str] = Counter()
    for _, old, new in changes:
        if old == path:
            return new
        if old.startswith(f"{path}/"):
            rest = old.removeprefix(path)
            places[new.removesuffix(rest) if new.endswith(rest) else ""] += 1
    place, count = places.most_common(1)[0] if places else ("", 0)
    return place if 2 * count > places.total() else ""
