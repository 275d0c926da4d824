"""Committing a lane's work, and merging lanes. Both run the user's hooks."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NotRequired, TypedDict

from plait.errors import PlaitError
from plait.files import make_folder, write_file
from plait.lanes import checkpoints, submodules
from plait.lanes.environment import variables
from plait.lanes.ignored import provide_hooks
from plait.lanes.preparation import Preparation
from plait.lanes.status import read_status
from plait.lanes.worktrees import (
    clear_stale_locks,
    git_folder,
    main_worktree,
    private_folder,
    require_worktree,
)
from plait.locks import locked
from plait.process.git import GitError, ask, commit_of, git
from plait.text import counted, encode, listed


class Source(TypedDict):
    """A lane to merge."""

    name: str
    path: str
    branch: str
    # The trees before and after each attempt whose new files must not be left behind.
    spans: NotRequired[list[tuple[str, str]]]
    is_closed: NotRequired[bool]  # By Plait, which deletes a branch that has no commits.


class Conflict(TypedDict):
    lane: str
    tip: str
    files: list[str]


class _Conflicted(PlaitError):
    def __init__(self, conflict: Conflict, advice: str) -> None:
        files = listed(conflict["files"], 50)
        super().__init__(f"lane {conflict['lane']} conflicts in {files}{advice}")
        self.conflict = conflict


def _for_hooks(path: str) -> dict[str, str]:
    """The lane's variables, and someone to commit as on a machine where git knows nobody."""
    return variables(path, os.environ) | {
        f"GIT_{role}_{key}": value
        for role in ("AUTHOR", "COMMITTER")
        if not ask(path, "var", f"GIT_{role}_IDENT")
        for key, value in (("NAME", "Plait"), ("EMAIL", "plait@localhost"))
    }


def _conflicts(path: str) -> list[str]:
    return git(path, "diff", "--name-only", "--diff-filter=U", "-z").split("\0")[:-1]


@contextmanager
def _changing(path: str) -> Iterator[None]:
    require_worktree(path)
    with locked(path):
        recover(path)
        # An agent's `git clean` removes them, and the driver's copy of a worker's lane has none.
        provide_hooks(Preparation.of(path).repository or main_worktree(path), path)
        yield
    checkpoints.flush(require_worktree(path), path)


def recover(path: str) -> None:
    """Clears up after a git that was killed, and takes back a merge of ours that was cut off."""
    clear_stale_locks(path)
    if (note := _merge_note(path)).exists():
        head, _, tip = note.read_text().partition(" ")
        if tip and commit_of(path, "HEAD") == head:
            incoming = checkpoints.changes(path, git(path, "merge-base", head, tip), tip)
            paths = {change.path for change in incoming}
            found = checkpoints.changes(path, checkpoints.checkpoint(path).files, head)
            checkpoints.put_back(path, head, [change for change in found if change.path in paths])
            git(path, "reset", "--quiet", slow=True)
        ask(path, "merge", "--quit")
        note.unlink()


def _merge_note(path: str) -> Path:
    return Path(private_folder(path), "merging")


def commit_lane(path: str, message: str) -> str:
    with _changing(path):
        prepared, head = Preparation.of(path), git(path, "rev-parse", "HEAD")
        if not _commit(path, message, prepared, _for_hooks(path)):
            return "nothing to commit"
        branch = git(path, "branch", "--show-current") or f"plait/{head}"
        submodules.hand_over(path, prepared.repository or path, head, branch)
        return f"committed {git(path, 'rev-parse', '--short', 'HEAD')}"


def _commit(path: str, message: str, prepared: Preparation, env: dict[str, str]) -> bool:
    if conflicts := _conflicts(path):
        raise PlaitError(f"a merge is unresolved in {listed(conflicts)}")
    for name in checkpoints.submodule_paths(path):
        if git_folder(inner := f"{path}/{name}"):
            _commit(inner, message, Preparation(), env)
    staged = _stage(path, prepared, env)
    if staged == checkpoints.tree_of(path, "HEAD") and not commit_of(path, "MERGE_HEAD"):
        return False
    commit, text = ("commit", "--quiet", "--allow-empty", "--file=-"), encode(message)
    try:
        git(path, *commit, env=env, stdin=text, slow=True)
    except GitError:
        # A formatter's hook fails when it changes a file, and passes the second time.
        if _stage(path, prepared, env) == staged:
            raise
        git(path, *commit, env=env, stdin=text, slow=True)
    # Another kind changes the files, stages nothing and passes. The hooks have had their say.
    if _stage(path, prepared, env, "--update") != checkpoints.tree_of(path, "HEAD"):
        amend = ("commit", "--quiet", "--allow-empty", "--amend", "--no-edit", "--no-verify")
        git(path, *amend, env=env, slow=True)
    return True


def _stage(path: str, prepared: Preparation, env: dict[str, str], which: str = "--all") -> str:
    """Stages all but what set-up made or changed, and gives the tree."""
    git(path, "add", which, env=env, slow=True)
    if prepared.made or prepared.altered:
        found = read_status(path).differences
        unwanted = prepared.made_among(list(found)) | {
            name
            for name, blob in prepared.altered.items()
            if name in found and found[name].staged.rpartition(" ")[2] == blob
        }
        if unwanted:
            reset = ("--literal-pathspecs", "reset", "-q", "--pathspec-from-file=-")
            git(path, *reset, "--pathspec-file-nul", stdin=checkpoints.terminated(unwanted))
    return git(path, "write-tree", slow=True)


def merge_lanes(
    path: str,
    lanes: Sequence[Source],
    message: str = "",
    on_conflict: str = "fail",
    conflicts_file: str = "",
    marked: Conflict | None = None,
    is_resolved: bool = False,
) -> str:
    """The lanes that it leaves out, or the one that it stops at, are written to `conflicts_file`.

    `marked` is the conflict that an earlier attempt stopped at, for a resolver.
    """
    conflicts: list[Conflict] = []

    def note(conflict: Conflict) -> None:
        conflicts.append(conflict)
        write_file(conflicts_file, json.dumps(conflicts).encode())

    def merged(lane: Source) -> str:
        try:
            return _merge(path, lane, message, keeps_markers=on_conflict == "resolve")
        except _Conflicted as error:
            if on_conflict != "fail":
                note(error.conflict)
            if on_conflict != "skip":
                raise
            return f"left out {lane['name']}: it conflicts in {listed(error.conflict['files'], 50)}"

    with _changing(path):
        resolved = []
        if marked and git(path, "rev-list", "-1", f"HEAD..{marked['tip']}"):
            if is_resolved:
                resolved.append(_conclude(path, marked, message))
            elif on_conflict == "resolve" and checkpoints.uncommitted_work(path):
                note(marked)
                raise _Conflicted(marked, "")
        report, faults = [], []
        for lane in [Source(name=os.path.basename(path), path=path, branch=""), *lanes]:
            if os.path.exists(lane["path"]):
                needed, rest = _uncommitted(lane)
                if needed:
                    names = listed(needed)
                    faults.append(f"lane {lane['name']} has uncommitted changes in {names}")
                if rest:
                    report.append(f"left untracked in {lane['name']}: {listed(rest, 50)}")
        if faults:
            raise PlaitError(f"{'; '.join(faults)}; commit them, or set 'commit: true'")
        return "\n".join([*resolved, *map(merged, lanes), *report]) or "nothing to merge"


def _conclude(path: str, conflict: Conflict, message: str) -> str:
    """Makes the merge commit from the files that a resolver has left."""
    name, files = conflict["lane"], conflict["files"]
    if left := [file for file in files if _has_markers(Path(path, file))]:
        raise PlaitError(f"the resolver left conflict markers in {listed(left, 50)}")
    Path(require_worktree(path), "MERGE_HEAD").write_text(f"{conflict['tip']}\n")
    try:
        _commit(path, message or _merge_message(name, path), Preparation.of(path), _for_hooks(path))
    finally:
        ask(path, "merge", "--quit")
    return f"an agent resolved {name} in {listed(files, 50)}"


def _has_markers(file: Path) -> bool:
    return file.is_file() and bool(re.search(rb"(?m)^(<{7,}|>{7,}) ", file.read_bytes()))


def _merge_message(name: str, path: str) -> str:
    """commitlint lets a message of this form pass."""
    return f"Merge lane {name} into {os.path.basename(path)}"


def _uncommitted(lane: Source) -> tuple[list[str], list[str]]:
    """The files that the result must not be without, and the other untracked ones."""
    path = lane["path"]
    if not (found := checkpoints.uncommitted_work(path)):
        return [], []
    spans = (checkpoints.changes(path, *span) for span in lane.get("spans", ()))
    work = {change.path for span in spans for change in span if "__pycache__/" not in change.path}
    needed = {name for name in found if found[name].is_tracked or name.removesuffix("/") in work}
    return sorted(needed), sorted(found.keys() - needed)


def _merge(path: str, source: Source, message: str, *, keeps_markers: bool) -> str:
    name, branch = source["name"], source["branch"]
    # An agent may have moved its lane to a branch of its own.
    is_open = os.path.exists(source["path"])
    tip = commit_of(source["path"], "HEAD") if is_open else commit_of(path, f"refs/heads/{branch}")
    if not tip and not source.get("is_closed", True):
        raise PlaitError(f"lane {name} and its branch are gone, and it has no checkpoint")
    if not tip or not (count := int(git(path, "rev-list", "--count", f"HEAD..{tip}"))):
        return f"nothing new in {name}"
    checkout = Preparation.of(path).repository or path
    if is_open and checkpoints.submodule_paths(source["path"]):
        submodules.hand_over(source["path"], checkout, git(path, "merge-base", "HEAD", tip), branch)
    message = message or _merge_message(name, path)
    options = ("--ff", "--no-edit", "--no-squash", "--commit", "--no-rerere-autoupdate")
    make_folder(private_folder(path))
    _merge_note(path).write_text(f"{commit_of(path, 'HEAD')} {tip}")
    try:
        git(path, "merge", *options, "--message", message, tip, env=_for_hooks(path), slow=True)
    except GitError as error:
        conflicts = _conflicts(path)
        # A resolver would find nothing to mend in these, and one side would be lost unseen.
        unmarked = [file for file in conflicts if not _has_markers(Path(path, file))]
        is_resolvable = keeps_markers and conflicts and not unmarked
        # For a resolver the conflict is in the files alone, which is all that a checkpoint holds.
        ask(path, *(("reset", "--quiet") if is_resolvable else ("merge", "--abort")))
        if not error.was_killed:
            _merge_note(path).unlink()
        if "untracked working tree files" in str(error):
            raise PlaitError(f"{error}; remove them from {path}") from None
        if not conflicts:
            raise
        revision = branch if commit_of(path, f"refs/heads/{branch}") == tip else tip
        advice = "" if is_resolvable else f"; to resolve it, run `git merge {revision}` in {path}"
        if keeps_markers and unmarked:
            raise PlaitError(
                f"lane {name} conflicts in {listed(unmarked, 50)}, and not in lines that an agent "
                f"could edit{advice}"
            ) from None
        raise _Conflicted(Conflict(lane=name, tip=tip, files=conflicts), advice) from None
    _merge_note(path).unlink()
    submodules.check_out(path, checkout)
    return f"merged {name} ({counted(count, 'commit')})"
