"""Finds the files and lanes that a job needs on its worker, from the paths that it names."""

import os
import re
from pathlib import Path

from plait.cluster import blobs
from plait.cluster.lane_locations import CHECKOUTS, LANES
from plait.cluster.messages import File


def checkout_of(node_id: str) -> str:
    """A name that is safe in a ref, and that no other id has."""
    plain = re.sub(r"[^A-Za-z0-9_-]+", "-", node_id)[:60]
    tag = blobs.digest_of(node_id.encode())[:8]
    return f"{CHECKOUTS}/{plain if plain == node_id else f'{plain}.{tag}'}"


class JobFiles:
    def __init__(self, folder: Path, repository: str, checkout: str, destination: str = "") -> None:
        """`destination` is the run's folder on the worker, once that is known."""
        self.places: dict[str, None] = {}
        self.folders: list[str] = []
        self._folder, self._repository = folder, repository
        self._checkout, self._destination = checkout, destination
        self._named: dict[Path, None] = {}

    def locate(self, path: str) -> str:
        for form in (Path(os.path.normpath(path)), Path(os.path.realpath(path))):
            if form.is_relative_to(self._folder):
                inner = form.relative_to(self._folder)
                if inner.parts[:1] != (LANES,):
                    self._named[form] = None
                elif (self._folder / (lane := "/".join(inner.parts[:2])) / ".git").exists():
                    self.places[lane] = None
                return str(self._destination / inner)
            if form.is_relative_to(self._repository):
                self.places[self._checkout] = None
                inner = form.relative_to(self._repository)
                return str(Path(self._destination, self._checkout, inner))
        return path

    def files(self) -> dict[str, File]:
        found: list[Path] = []
        for path in self._named:
            if path.is_dir():
                self.folders.append(str(path.relative_to(self._folder)))
            found += path.rglob("*") if path.is_dir() else [path]
        return {str(p.relative_to(self._folder)): blobs.describe(p) for p in found if p.is_file()}
