"""A worktree's files as a git tree: with those that are untracked, without those that are ignored.

The tree is HEAD's with the differences laid over it, so it costs one `git status` and then only
what changed. The user's index, branches and files are never touched.
"""

import itertools
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from tempfile import TemporaryDirectory
from typing import Literal, NamedTuple

from plait.errors import PlaitError
from plait.files import make_folder, remove_file
from plait.home import run_roots
from plait.lanes.preparation import Preparation
from plait.lanes.status import SUBMODULE, Difference, Status, read_status
from plait.lanes.worktrees import common_folder, git_folder, private_folder, require_worktree
from plait.process.environment import SANDBOX_VARIABLE
from plait.process.git import GitError, Snapshot, ask, git, quoted, repository_root
from plait.process.sandboxed_lanes import guard_around
from plait.text import MIB, listed

SUBJECT = "Plait checkpoint"
# In the user's own checkout. More is probably data, which must not be copied into the repository.
MOST_UNTRACKED_BYTES = 512 * MIB
MOST_UNTRACKED_FILES = 20_000
_DIFF_OPTIONS = ("-r", "-z", "--raw", "--numstat", "--no-renames", "--ignore-submodules=none")

# Each path's mode and object, as "100644 1f2e...". Empty for a path that is deleted.
_Entries = dict[str, str]


class TooLarge(PlaitError):
    pass


class Change(NamedTuple):
    path: str
    status: Literal["added", "modified", "deleted"]
    added: int | None  # Lines. None for a binary file.
    removed: int | None


def checkpoint(root: str, run_id: str = "", *, is_limited: bool = False) -> Snapshot:
    """With a run, the files are on disk when it returns, and stay until that run is pruned."""
    writer = _Writer(root, Preparation.of(root).repository or root, run_id, {})
    found, commit = writer.write(is_limited)
    if run_id:
        keep(root, run_id, commit)
    return found


def snapshot(folder: str) -> Snapshot | None:
    """The tree that a checkpoint of the worktree around a folder would have. It writes nothing."""
    if root := repository_root(folder):
        with suppress(PlaitError, OSError), preview(root) as (found, _):
            return found
    return None


@contextmanager
def preview(root: str) -> Iterator[tuple[Snapshot, dict[str, str]]]:
    """A snapshot, and the variables with which git can read its tree for the time being."""
    with TemporaryDirectory() as scratch:
        objects = f"{common_folder(root)}/objects"
        env = {
            "GIT_OBJECT_DIRECTORY": scratch,
            "GIT_ALTERNATE_OBJECT_DIRECTORIES": quoted(objects),
        }
        is_checkout = not Preparation.of(root).repository
        yield _Writer(root, root, "", env).write(is_checkout)[0], env


class _Writer:
    def __init__(self, root: str, checkout: str, run_id: str, env: dict[str, str]) -> None:
        """`checkout` is the user's own, where the work in a lane's submodules is kept."""
        self._root, self._checkout, self._run_id = root, checkout, run_id
        self._env, self._is_preview = env, bool(env)
        self._cache = f"{private_folder(root)}/index"

    def write(self, is_limited: bool = False) -> tuple[Snapshot, str]:
        """Gives the snapshot, and a commit that holds both its head and its files."""
        prepared = Preparation.of(self._root)
        status = _status_of(self._root, prepared)
        if is_limited:
            _require_small(self._root, status)
        try:
            return self._write(status, prepared, is_cached=True)
        except GitError:
            # A file changed while git read it, or the cache names a blob that has been pruned.
            return self._write(_status_of(self._root, prepared), prepared, is_cached=False)

    def _write(
        self, status: Status, prepared: Preparation, is_cached: bool
    ) -> tuple[Snapshot, str]:
        head, entries = status.head, self._entries(status.differences, is_cached)
        for path, blob in prepared.altered.items():
            if path in entries and entries[path].rpartition(" ")[2] == blob:
                del entries[path]
        if head and not entries:
            return Snapshot(self._root, head, tree_of(self._root, head), False), head
        commit, files, committed = _overlay(self._root, head, entries, self._env)
        return Snapshot(self._root, head, files, files != committed), commit

    def _entries(self, differences: dict[str, Difference], is_cached: bool) -> _Entries:
        entries, files = {}, {}
        for path, difference in differences.items():
            if difference.is_deleted:
                entries[path] = ""
            elif difference.is_submodule:
                entries[path] = f"{SUBMODULE} {self._submodule(path, difference)}"
            elif not path.endswith("/"):
                files[path] = difference.staged
            elif head := _head_of(f"{self._root}/{path}"):
                entries[path.removesuffix("/")] = f"{SUBMODULE} {head}"
        return entries | (self._hash(files, is_cached) if files else {})

    def _submodule(self, path: str, difference: Difference) -> str:
        inner, original = f"{self._root}/{path}", f"{self._checkout}/{path}"
        if not git_folder(inner):
            return difference.staged.rpartition(" ")[2]
        if self._is_preview:
            with preview(inner) as (_, env):
                found, commit = _Writer(inner, inner, "", env).write()
        else:
            found, commit = _Writer(inner, original, self._run_id, {}).write()
        commit = commit if found.is_dirty else found.head
        if self._run_id and git_folder(original):
            push(inner, original, commit, _ref(self._run_id, commit))
        return commit

    def _hash(self, files: _Entries, is_cached: bool) -> _Entries:
        """An index of only these files remembers them, so that an unchanged one is not read again.

        Each starts as the user's index has it, since its mode and line endings can depend on that.
        """
        if not self._is_preview:
            make_folder(os.path.dirname(self._cache))
        with TemporaryDirectory(dir=None if self._is_preview else private_folder(self._root)) as at:
            env = self._env | {"GIT_INDEX_FILE": (index := f"{at}/index")}
            if is_cached and os.path.exists(self._cache):
                shutil.copy2(self._cache, index)
            known = self._read_index(env)
            starts = {path: f"0 {known[path][7:]}" for path in known if path not in files}
            starts |= {path: staged for path, staged in files.items() if path not in known}
            update = ("update-index", "--no-split-index", "--add", "--replace", "--remove", "-z")
            if lines := [f"{entry}\t{path}" for path, entry in starts.items() if entry]:
                git(self._root, *update, "--index-info", env=env, stdin=terminated(lines))
            # The index is written even so, or a file as new as the last one is always read again.
            refresh = (*update, "--force-write-index", "--stdin")
            git(self._root, *refresh, env=env, stdin=terminated(files), slow=True)
            hashed = self._read_index(env)
            if not self._is_preview:
                os.replace(index, self._cache)
        return {path: hashed.get(path, "") for path in files}

    def _read_index(self, env: dict[str, str]) -> _Entries:
        listing = git(self._root, "ls-files", "--stage", "-z", env=env).split("\0")[:-1]
        pairs = (line.split("\t", 1) for line in listing)
        return {path: entry.removesuffix(" 0") for entry, path in pairs}


def _head_of(repository: str) -> str | None:
    """It reads no object, since for a missing one git would run what that repository says."""
    return ask(repository, "rev-parse", "--verify", "--quiet", "HEAD")


def _status_of(root: str, prepared: Preparation) -> Status:
    """Its status without what set-up made, and without Plait's own runs if they lie inside it."""
    head, differences = read_status(root)
    made = prepared.made_among(list(differences))
    runs = tuple(f"{os.path.relpath(os.path.realpath(r), root)}/" for r in run_roots())
    kept = (path for path in differences if path not in made and not path.startswith(runs))
    return Status(head, {path: differences[path] for path in kept})


def uncommitted_work(root: str) -> dict[str, Difference]:
    """The paths that differ from HEAD, other than by set-up's doing."""
    prepared = Preparation.of(root)
    found = _status_of(root, prepared).differences
    return {
        path: difference
        for path, difference in found.items()
        if path not in prepared.altered or prepared.altered[path] != blob_of(root, path)
    }


def blob_of(root: str, path: str) -> str:
    """Empty for a file that is not there."""
    return ask(root, "hash-object", "--", path) or ""


def _require_small(root: str, status: Status) -> None:
    untracked = [path for path, found in status.differences.items() if not found.is_tracked]
    sizes: dict[str, int] = {}
    for path in untracked:
        with suppress(OSError):
            top = path.partition("/")[0]
            sizes[top] = sizes.get(top, 0) + os.lstat(f"{root}/{path}").st_size
    if len(untracked) > MOST_UNTRACKED_FILES or sum(sizes.values()) > MOST_UNTRACKED_BYTES:
        largest = sorted(sizes, key=sizes.__getitem__, reverse=True)
        raise TooLarge(
            f"{root} has {len(untracked):,} untracked files of {sum(sizes.values()) // MIB:,} MiB "
            f"({listed(largest, 3)}); have git ignore them"
        )


def _overlay(root: str, head: str, entries: _Entries, env: dict[str, str]) -> tuple[str, str, str]:
    """A commit of HEAD with these entries, its tree, and HEAD's tree.

    Unlike `write-tree`, `fast-import` reads and writes only the folders that changed. The commit
    has no date, so the same files on the same head give the same commit.
    """
    script = [
        "commit refs/plait/unused\nmark :1\ncommitter Plait <plait@localhost> 0 +0000",
        f"data {len(SUBJECT)}\n{SUBJECT}",
        *([f"from {head}"] if head else []),
        'ls ""',
        *(f"D {quoted(path)}" for path, entry in entries.items() if not entry),
        *(f"M {entry} {quoted(path)}" for path, entry in entries.items() if entry),
        '\nget-mark :1\nls :1 ""\nreset refs/plait/unused\n',
    ]
    stdin = os.fsencode("\n".join(script))
    said = git(root, "fast-import", "--quiet", env=env, stdin=stdin, slow=True)
    committed, commit, files = (line.split()[-1] for line in said.split("\n"))
    return commit, files, committed


def terminated(lines: Iterable[str]) -> bytes:
    """For git's `-z`."""
    return os.fsencode("".join(f"{line}\0" for line in lines))


def tree_of(repository: str, commit: str) -> str:
    return git(repository, "rev-parse", f"{commit}^{{tree}}")


def _ref(run_id: str, name: str) -> str:
    return f"refs/plait/{run_id}/kept/{name}"


def keep(repository: str, run_id: str, name: str) -> None:
    """Keeps a commit or a tree from `git gc`, and from a power cut, until the run is pruned."""
    common = common_folder(repository)
    if not os.path.exists(f"{common}/{_ref(run_id, name)}"):
        flush(common, repository)
        try:
            git(repository, "update-ref", _ref(run_id, name), name, slow=True)
        except GitError:
            # Another job is keeping the same one, or was killed while it did.
            remove_file(f"{common}/{_ref(run_id, name)}.lock")
            git(repository, "update-ref", _ref(run_id, name), name, slow=True)


def keep_files(repository: str, run_id: str, head: str, files: str) -> None:
    """For a checkpoint that was made in another clone, and fetched."""
    nobody = {
        f"GIT_{role}_{key}": value
        for role in ("AUTHOR", "COMMITTER")
        for key, value in (("NAME", "Plait"), ("EMAIL", "plait@localhost"), ("DATE", "@0 +0000"))
    }
    words = ("commit-tree", "--no-gpg-sign", "-p", head, files)
    keep(repository, run_id, git(repository, *words, env=nobody, stdin=SUBJECT.encode()))


def forget(repository: str, run_id: str) -> None:
    """Lets `git gc` have a run's checkpoints."""
    refs = git(repository, "for-each-ref", "--format=delete %(refname)", _ref(run_id, ""))
    if refs:
        git(repository, "update-ref", "--stdin", stdin=f"{refs}\n".encode(), slow=True)
    for path in submodule_paths(repository):
        if git_folder(f"{repository}/{path}"):
            forget(f"{repository}/{path}", run_id)


def submodule_paths(root: str) -> list[str]:
    if not os.path.isfile(f"{root}/.gitmodules"):
        return []
    query = ("config", "--file", ".gitmodules", "-z", "--get-regexp", r"^submodule\..*\.path$")
    paths = (entry.partition("\n")[2] for entry in (ask(root, *query) or "").split("\0")[:-1])
    return [path for path in paths if not {"", ".", ".."} & set(path.split("/"))]


def push(source: str, destination: str, commit: str, ref: str) -> None:
    if os.environ.get(SANDBOX_VARIABLE):
        return  # It is done once the job is over.
    if guard_around(source):  # Git is confined there.
        alone = ("--quiet", "--no-tags", "--no-write-fetch-head", "--recurse-submodules=no")
        git(destination, "fetch", *alone, "--", source, f"+{commit}:{ref}", slow=True)
    else:
        quiet = ("--quiet", "--no-verify", "--no-follow-tags", "--recurse-submodules=no")
        git(source, "push", *quiet, "--", destination, f"+{commit}:{ref}", slow=True)


def flush(*folders: str) -> None:
    """Waits until the disks of these folders hold all that was written to them.

    Neither an agent nor its git syncs what it writes, so no list of files would be complete.
    """
    import ctypes

    if not (syncfs := getattr(ctypes.CDLL(None), "syncfs", None)):
        return os.sync()
    for folder in {os.stat(folder).st_dev: folder for folder in folders}.values():
        descriptor = os.open(folder, os.O_RDONLY)
        syncfs(descriptor)
        os.close(descriptor)
    return None


def changes(repository: str, before: str, after: str) -> list[Change]:
    """Between two trees or commits. A file that moved is one deleted and one added."""
    require_worktree(repository)
    said = git(repository, "diff-tree", *_DIFF_OPTIONS, before, after, "--")
    return _parse_changes(said.split("\0")[:-1])


def changes_by_pair(
    repository: str, pairs: Iterable[tuple[str, str]]
) -> dict[tuple[str, str], list[Change]]:
    """For many pairs of trees, from one git. A pair is missing if git has lost one of its trees."""
    require_worktree(repository)
    lines = "".join(f"{before} {after}\n" for before, after in pairs).encode()
    said = git(repository, "diff-tree", *_DIFF_OPTIONS, "--stdin", stdin=lines, slow=True)
    found, fields, start = {}, said.split("\0")[:-1], 0
    while start < len(fields):
        # A line that names the pair comes before its first field.
        before, after = fields[start].split("\n")[-2].split()
        files = next(n for n in itertools.count(1) if not fields[start + 2 * n].startswith(":"))
        found[before, after] = _parse_changes(fields[start : (start := start + 3 * files)])
    return found


def _parse_changes(fields: list[str]) -> list[Change]:
    # Each file has two fields in the raw part, and then one among the counts.
    raw, counts = fields[: len(fields) // 3 * 2], fields[len(fields) // 3 * 2 :]
    found = []
    for summary, count in zip(raw[::2], counts, strict=True):
        added, removed, path = count.split("\t", 2)
        lines = (None, None) if added == "-" else (int(added), int(removed))
        found.append(Change(path, _STATUSES.get(summary[-1], "modified"), *lines))
    return found


_STATUSES: dict[str, Literal["added", "modified", "deleted"]] = {"A": "added", "D": "deleted"}


def restore(root: str, head: str, files: str) -> None:
    """Gives a worktree this HEAD and these files. Ignored files stay, and so do set-up's."""
    found = changes(root, checkpoint(root).files, files)
    put_back(root, files, found)
    git(root, "reset", "--quiet", head, "--", slow=True)


def put_back(root: str, tree: str, found: list[Change]) -> None:
    """Applies changes that lead to `tree`, and leaves every other file as it is."""
    for path in (f"{root}/{change.path}" for change in found if change.status == "deleted"):
        if os.path.islink(path) or not os.path.isdir(path):
            remove_file(path)
            with suppress(OSError):
                os.removedirs(os.path.dirname(path))
    if paths := [change.path for change in found if change.status != "deleted"]:
        # Not `git checkout`, which would run the user's hook and stage the files.
        with TemporaryDirectory() as scratch:
            env = {"GIT_INDEX_FILE": f"{scratch}/index"}
            git(root, "read-tree", tree, env=env, slow=True)
            write = ("checkout-index", "--force", "-z", "--stdin")
            git(root, *write, env=env, stdin=terminated(paths), slow=True)
