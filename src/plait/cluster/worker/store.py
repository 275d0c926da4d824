"""A run's folder on a worker. It stores files from the driver, and serves files to it."""

import shutil
from pathlib import Path

from plait.cluster import blobs
from plait.cluster.messages import OUTPUTS, Chunk, File, Order, unpack
from plait.errors import PlaitError
from plait.executor.interface import Work
from plait.files import make_folder, private, replacing


def _inside(folder: Path, name: str) -> Path:
    if not name or name.startswith("/") or ".." in name.split("/"):
        raise PlaitError(f"'{name}' is not in a run's folder")
    return folder / name


class Store:
    def __init__(self, runs: Path, run_id: str) -> None:
        self.folder = _inside(runs, run_id)

    def path(self, name: str) -> Path:
        return _inside(self.folder, name)

    def put(self, chunk: Chunk) -> int:
        """Gives how much of the blob is here, so that nothing is sent twice."""
        make_folder((path := self.path(f"blobs/{chunk.name}")).parent)
        with open(path, "ab", opener=private) as file:
            if file.tell() == chunk.offset:
                file.write(chunk.data)
            return file.tell()

    def unpack(self, order: Order) -> Work:
        """Leaves the job's files exactly as the driver has them, whatever was done to them."""
        wanted = {self.path(name): file for name, file in order.files.items()}
        for folder in map(self.path, order.folders):
            if folder.is_symlink():
                folder.unlink()
            make_folder(folder)
            for path in list(folder.rglob("*")):
                if path.is_symlink() or not (path in wanted or path.is_dir()):
                    path.unlink(missing_ok=True)
        for path, file in wanted.items():
            if not blobs.holds(path, file):
                self._place(path, file, order.blobs.get(file.digest))
        data = order.blobs.get(order.work) or self._blob(order.work).read_bytes()
        return unpack(data, Work)

    def _blob(self, digest: str) -> Path:
        if not blobs.holds(path := self.path(f"blobs/{digest}"), File(digest, 0)):
            path.unlink(missing_ok=True)
            raise PlaitError("a file was damaged on its way here")
        return path

    def _place(self, path: Path, file: File, data: bytes | None) -> None:
        make_folder(path.parent)
        with replacing(path) as target:
            if data is None:
                with self._blob(file.digest).open("rb") as source:
                    shutil.copyfileobj(source, target)
            else:
                target.write(data)
        if file.is_program:
            path.chmod(0o700)

    def outputs(self, job_folder: str) -> dict[str, Path]:
        paths = {name: self.path(f"{job_folder}/{name}") for name in OUTPUTS}
        return {name: path for name, path in paths.items() if path.is_file()}
