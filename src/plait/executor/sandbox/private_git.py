"""The repository that sandboxed jobs see in a lane, in place of the user's.

It borrows the user's objects, settings and hooks, and has a copy of their refs. So every git
command works there and none can change the user's repository. Afterwards Plait takes the lane's
commits in, as objects that it checks, and moves the lane's branch and nothing else.
"""

import hashlib
import os
import re
import shutil
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from plait.errors import PlaitError
from plait.executor.sandbox.refs import (
    all_refs,
    head_of,
    packed_refs,
    parse_refs,
    read_plain,
    stashes,
)
from plait.files import make_folder, remove_file, replacing
from plait.lanes import checkpoints, submodules
from plait.lanes.guarding import point_at
from plait.lanes.packs import write_pack
from plait.lanes.preparation import Preparation
from plait.lanes.worktrees import remove_folder
from plait.locks import locked
from plait.process.git import ask, git, is_ancestor, quoted
from plait.process.sandboxed_lanes import Guard, sandbox_folder
from plait.process.status import read_status
from plait.text import one_line
from plait.variables import current_environment

_UNFINISHED = ("MERGE_HEAD", "MERGE_MSG", "MERGE_MODE", "CHERRY_PICK_HEAD", "REVERT_HEAD")


class _State(msgspec.Struct):
    branch: str = ""  # The lane's own, as a ref.
    head: str = ""  # The commit that both repositories were last at.
    index: tuple[int, int] = (0, 0)  # The inode and time of the real index then.
    jobs: list[str] = []  # The folders of those that are using it.
    refs: dict[str, str] = {}  # The branches and tags that need no mention.


class PrivateGit:
    def __init__(self, guard: Guard, run_id: str) -> None:
        self._guard, self._root, self._run_id = guard, guard.root, run_id
        self._own = os.path.realpath(sandbox_folder(guard.root))
        self.path = f"{self._own}/git"

    def _load(self) -> _State:
        with suppress(FileNotFoundError, msgspec.DecodeError):
            return msgspec.json.decode(Path(self._own, "state.json").read_bytes(), type=_State)
        return _State()

    def _save(self, state: _State) -> None:
        with replacing(f"{self._own}/state.json") as file:
            file.write(msgspec.json.encode(state))

    def lend(self, job_folder: str) -> None:
        """Makes it the lane's repository, for as long as any job that it is lent to runs."""
        with locked(self._own):
            state = self._load()
            if all(read_status(job).is_over for job in state.jobs):
                if state.jobs:  # Nobody has collected them.
                    self._take_in(state)
                self._refresh(state)
                state.jobs = []
            state.jobs.append(job_folder)
            self._save(state)
            point_at(self._root, self.path)

    def take_back(self, job_folder: str, *, keeps_skipped: bool = False) -> list[str]:
        """Gives notes for the user. Raises `PlaitError` if the commits cannot be taken in."""
        with locked(self._own):
            state = self._load()
            if job_folder not in state.jobs or not os.path.isdir(self._root):
                return []
            state.jobs.remove(job_folder)
            try:
                if keeps_skipped:
                    self._keep_skipped(state)
                return self._take_in(state)
            finally:
                self._save(state)
                # A lane that has lost it was destroyed, and is restored like any other.
                if not state.jobs and os.path.lexists(f"{self._root}/.git"):
                    point_at(self._root, self._guard.git_folder)

    def remove_if_idle(self) -> None:
        with locked(self._own):
            if not self._load().jobs:
                point_at(self._root, self._guard.git_folder)
                remove_folder(self._own)

    def _real_index(self) -> tuple[int, int]:
        with suppress(FileNotFoundError):
            found = os.stat(f"{self._guard.git_folder}/index")
            return found.st_ino, found.st_mtime_ns
        return 0, 0

    def _remove(self, name: str) -> None:
        """A job may have put a link anywhere on the way to it."""
        path = f"{self.path}/{name}"
        if os.path.realpath(os.path.dirname(path)) == os.path.dirname(path):
            is_folder = os.path.isdir(path) and not os.path.islink(path)
            shutil.rmtree(path) if is_folder else remove_file(path)

    def _put(self, name: str, content: str | Path) -> None:
        """Only for the top of the folder, which no job can replace."""
        if isinstance(content, Path):
            shutil.copy2(content, f"{self._own}/draft")
        else:
            Path(self._own, "draft").write_bytes(os.fsencode(content))
        self._remove(name)
        os.replace(f"{self._own}/draft", f"{self.path}/{name}")

    def _refresh(self, state: _State) -> None:
        """Brings in what has changed in the real repository. What jobs left is otherwise kept."""
        kinds = ("refs/heads", "refs/remotes", "refs/tags")
        listing = git(self._root, "for-each-ref", "--format=%(objectname) %(refname)", *kinds)
        real = parse_refs(listing)
        branch, head = head_of(self._guard.git_folder, real)
        if not head:  # Its refs are not kept as files.
            branch = ask(self._root, "symbolic-ref", "--quiet", "HEAD") or ""
            head = git(self._root, "rev-parse", "--verify", "HEAD")
        if not self._is_whole():
            self._create(is_sha256=len(head) == 64)
            state.head = ""
        state.branch = branch or state.branch
        own = {n: v for n, v in packed_refs(self.path).items() if state.refs.get(n) != v}
        self._put("packed-refs", "".join(f"{v} {n}\n" for n, v in (own | real).items()))
        state.refs |= {n: v for n, v in real.items() if not n.startswith("refs/remotes/")}
        for name in (path.name for path in Path(self.path).glob("*.lock")):
            self._remove(name)
        for name in (state.branch, f"{state.branch}.lock") if state.branch else ():
            self._remove(name)
        if (head, self._real_index()) != (state.head, state.index):
            for path in Path(self._guard.git_folder).glob("*index*"):
                if path.name == "index" or path.name.startswith("sharedindex."):
                    self._put(path.name, path)
            for name in _UNFINISHED:
                self._remove(name)
        # A job may have left HEAD on one of the user's branches, which has moved since.
        if head != state.head or head != head_of(self.path, all_refs(self.path))[1]:
            self._put("HEAD", f"ref: {branch}\n" if branch else f"{head}\n")
        state.head, state.index = head, self._real_index()

    def _is_whole(self) -> bool:
        lender = read_plain(f"{self.path}/objects/info/alternates")
        has_parts = os.path.isdir(f"{self.path}/refs") and read_plain(f"{self.path}/config")
        return bool(has_parts) and lender == f"{self._guard.common_folder}/objects\n"

    def _create(self, *, is_sha256: bool) -> None:
        common, draft = Path(self._guard.common_folder), Path(self._own, "new")
        remove_folder(str(draft))
        for name in ("objects/info", "objects/pack", "refs/heads", "refs/tags", "info"):
            make_folder(draft / name)
        (draft / "objects/info/alternates").write_bytes(bytes(common / "objects") + b"\n")
        (draft / "hooks").symlink_to(common / "hooks")
        for name in ("shallow", "info/exclude", "info/attributes"):
            with suppress(FileNotFoundError):
                shutil.copy(common / name, draft / name)
        with suppress(FileNotFoundError):
            shutil.copy(f"{self._guard.git_folder}/info/sparse-checkout", draft / "info")
        lines = [
            "[include]",
            *(f"path = {quoted(path)}" for path in self._settings_files()),
            f"[core]\nrepositoryformatversion = {int(is_sha256)}\nbare = false\nfsmonitor = false",
            "[gc]\nauto = 0\n[maintenance]\nauto = false\n",
            *["[extensions]\nobjectformat = sha256\n"] * is_sha256,
        ]
        (draft / "config").write_bytes(os.fsencode("\n".join(lines)))
        remove_folder(self.path)
        draft.rename(self.path)

    def _settings_files(self) -> list[str]:
        """The repository's, and those that the user includes only for a repository where it is."""
        env = current_environment()
        home = env.get("HOME", "")
        xdg = env.get("XDG_CONFIG_HOME") or f"{home}/.config"
        always_read = {env.get("GIT_CONFIG_GLOBAL"), f"{home}/.gitconfig", f"{xdg}/git/config"}
        options = ("--list", "--name-only", "--show-scope", "--show-origin", "-z")
        fields = git(self._root, "config", *options).split("\0")[:-1]
        files = (
            origin.removeprefix("file:")
            for scope, origin in zip(fields[::3], fields[1::3], strict=True)
            if scope in ("global", "local", "worktree")
        )
        return [path for path in dict.fromkeys(files) if path not in always_read]

    def _take_in(self, state: _State) -> list[str]:
        refs, last = all_refs(self.path), state.head
        branch, head = head_of(self.path, refs)
        own = refs.get(state.branch, "")
        if not (head := head or own):
            state.head = ""
            return ["it left git without a HEAD, so any commits that it made are only files now"]
        # It may have committed on the lane's branch, and then gone back to where it began.
        if head != last or own not in ("", state.refs.get(state.branch)):
            self.fetch([head, own], last)
            self._move_to(state.branch, head, own if branch != state.branch else head)
            state.head, state.index = head, self._real_index()
            if last and (checkout := Preparation.of(self._root).repository):
                name = state.branch.removeprefix("refs/heads/") or f"plait/{last}"
                if checkpoints.submodule_paths(self._root):
                    submodules.hand_over(self._root, checkout, last, name)
        others = {
            name: value
            for name, value in refs.items()
            if re.match(r"refs/(heads/|tags/|stash$)", name) and state.refs.get(name) != value
        }
        known = {*state.refs.values(), *others.values()}
        others |= {name: value for name, value in stashes(self.path).items() if value not in known}
        state.refs |= others
        return [
            self._set_aside(name, others[name], head) for name in others if name != state.branch
        ]

    def _move_to(self, branch: str, head: str, tip: str) -> None:
        """The lane's branch follows HEAD, unless that would drop commits of the branch."""
        if branch and is_ancestor(self._root, tip or branch, head):
            git(self._root, "symbolic-ref", "HEAD", branch, slow=True)
        else:
            git(self._root, "update-ref", "--no-deref", "HEAD", head, slow=True)
            if branch and tip:
                git(self._root, "update-ref", branch, tip, slow=True)
        remove_file(f"{self._guard.git_folder}/index.lock")  # Only a killed git can have left one.
        git(self._root, "reset", "--quiet", head, "--", slow=True)

    def _set_aside(self, name: str, value: str, head: str) -> str:
        note = f"{one_line(name, 100)} was written only inside the sandbox"
        with suppress(PlaitError):
            self.fetch([value], head)
            checkpoints.keep(self._root, self._run_id, value)
            note += f"; it is {value[:12]}, which your repository keeps until the run is pruned"
        return note

    def fetch(self, wanted: list[str], known: str) -> None:
        """Each object is hashed and checked on its way in, and no setting of the job's is read."""
        with TemporaryDirectory(dir=self._own) as scratch:
            revisions = [*filter(None, wanted), *[f"^{known}"] * bool(known)]
            for pack in write_pack(self._root, revisions, scratch, f"{self.path}/objects"):
                data = pack.read_bytes()
                git(self._root, "unpack-objects", "-q", "--strict", stdin=data, slow=True)
        self._fetch_large_files()

    def _fetch_large_files(self) -> None:
        """Those of Git LFS, each of which is named for its hash."""
        for path in Path(self.path).glob("lfs/objects/??/??/*"):
            target = Path(self._guard.common_folder, path.relative_to(self.path))
            if path.is_file() and path.resolve() == path and not target.exists():
                shutil.copyfile(path, draft := Path(self._own, "draft"))
                with draft.open("rb") as file:
                    is_sound = hashlib.file_digest(file, "sha256").hexdigest() == path.name
                if is_sound:
                    target.parent.mkdir(parents=True, exist_ok=True)
                    shutil.move(draft, target)

    def _keep_skipped(self, state: _State) -> None:
        """Set-up may have told git to overlook files, which is noted only in the index."""
        listing = git(
            self._root, "ls-files", "-t", "-z", env={"GIT_INDEX_FILE": f"{self.path}/index"}
        )
        if paths := [line[2:] for line in listing.split("\0") if line.startswith("S ")]:
            words = ("update-index", "--skip-worktree", "-z", "--stdin")
            git(self._root, *words, stdin=checkpoints.terminated(paths))
            state.index = self._real_index()
