"""Skills and agents as they were when a run began, put back in its folder before each spawn."""

import hashlib
import json
import os
import shutil
from pathlib import Path

from plait import __version__
from plait.executor.interface import Locate
from plait.files import make_folder, replacing, sync_path
from plait.graph.placeholders import Unresolved
from plait.runs.folder import RunFolder
from plait.runs.trust import trust_folder

AGENTS_PLUGIN = "agents-plugin"
SKILLS_PLUGIN = "skills-plugin"


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


class Snapshot:
    """Gathers files before there is a run to keep them for."""

    def __init__(self) -> None:
        self.staged: dict[str, str] = {}
        self._contents: dict[str, bytes] = {}

    def hold(self, content: bytes) -> str:
        self._contents[digest := _digest(content)] = content
        return digest

    def stage(self, path: str, content: bytes) -> None:
        self.staged[path] = self.hold(content)

    def stage_plugin(self, folder: str, name: str) -> None:
        manifest = {"name": name, "version": __version__, "description": "Staged for one run"}
        self.stage(f"{folder}/.claude-plugin/plugin.json", json.dumps(manifest).encode())

    def keep(self, run_id: str) -> None:
        """They are on disk before the journal names them."""
        if not self._contents:
            return
        make_folder(folder := trust_folder(run_id))
        for digest, content in self._contents.items():
            with replacing(folder / digest, sync=True) as file:
                file.write(content)
        sync_path(folder)
        sync_path(folder.parent)


class Stage:
    def __init__(self, folder: RunFolder, staged: dict[str, str], locate: Locate = str) -> None:
        self._locate = locate
        self._folder = folder
        self._staged = staged

    def path(self, name: str) -> Path:
        return self._folder.path / name

    def where(self, name: str) -> str:
        """Its path for the job that is given it."""
        return self._locate(str(self.path(name)))

    def read(self, digest: str) -> bytes:
        path = trust_folder(self._folder.id) / digest
        if not path.is_file() or _digest(content := path.read_bytes()) != digest:
            raise Unresolved(f"{path} is not the file that was kept when the run began")
        return content

    def restore(self, name: str) -> str:
        """Leaves in that folder exactly the files that were staged, and gives its path."""
        root = self.path(name)
        wanted = {self.path(p): sha for p, sha in self._staged.items() if p.startswith(f"{name}/")}
        folders = {parent for path in wanted for parent in path.parents}
        for ancestor in reversed([root, *root.parents][: name.count("/") + 1]):
            if ancestor.is_symlink() or ancestor.is_file():
                ancestor.unlink()
        for parent, inner, files in os.walk(root):
            for path in (Path(parent, entry) for entry in [*inner, *files]):
                if path.is_symlink() or not (path.is_dir() or (path in wanted and path.is_file())):
                    path.unlink()
                elif path.is_dir() and path not in folders:
                    shutil.rmtree(path)
        for path, digest in wanted.items():
            if not path.exists() or _digest(path.read_bytes()) != digest:
                content = self.read(digest)
                make_folder(path.parent)
                with replacing(path) as file:
                    file.write(content)
                if content.startswith(b"#!"):
                    path.chmod(0o700)
        return self.where(name)
