"""Makes any Python that starts in a lane import the lane's code, and not the checkout's.

Plait copies this file, and writes `lane.json` beside it. It runs in the project's interpreter,
which may be an old one.
"""

import json
import os
import sys
from importlib import machinery, util

HERE = os.path.dirname(os.path.abspath(__file__))


class LaneFinder:
    """Comes before the finders that editable installs add, and before installed copies."""

    def __init__(self, checkout, lane, shared, packages):
        self.checkout, self.lane, self.packages = checkout, lane, packages
        self.shared = tuple(folder + "/" for folder in [*shared, lane])
        self.editables = []

    def moved(self, path):
        """The same place in the lane, for one among the checkout's own files."""
        real = os.path.realpath(path) + "/" if os.path.isabs(path) else ""
        if real.startswith(self.checkout + "/") and not real.startswith(self.shared):
            return self.lane + real[len(self.checkout) : -1]
        return path

    def take_over(self):
        sys.path[:] = map(self.moved, sys.path)
        self.editables = [f for f in sys.meta_path if "editable" in getattr(f, "__module__", "")]
        sys.meta_path[:] = [self, *(finder for finder in sys.meta_path if finder is not self)]

    def find_spec(self, name, path=None, target=None):
        if name in self.packages:
            return self.spec_at(name, self.packages[name])
        for finder in self.editables:
            spec = finder.find_spec(name, path, target)
            if spec and spec.origin and self.moved(spec.origin) != spec.origin:
                return self.spec_at(name, self.moved(spec.origin))
        if path and self.is_namespace(name.rpartition(".")[0]):
            folders = [self.moved(folder) for folder in path]
            if folders != list(path):
                return machinery.PathFinder.find_spec(name, folders) or self.spec_at(name, "")
        return None

    def is_namespace(self, package):
        return not getattr(sys.modules.get(package), "__file__", None)

    def spec_at(self, name, file):
        if not os.path.exists(file):
            # To answer None would let the checkout's copy stand in for one that was deleted.
            raise ModuleNotFoundError("No module named " + repr(name), name=name)
        return util.spec_from_file_location(name, file)


def start():
    """In a lane's venv this runs more than once, since later `.pth` files add more paths."""
    if not hasattr(sys, "plait_lanes"):
        sys.plait_lanes = {}
    if HERE not in sys.plait_lanes:
        with open(os.path.join(HERE, "lane.json")) as file:
            sys.plait_lanes[HERE] = LaneFinder(**json.load(file))
    sys.plait_lanes[HERE].take_over()


def run_the_one_that_this_hides():
    later = sys.path[sys.path.index(HERE) + 1 :] if HERE in sys.path else []
    spec = machinery.PathFinder.find_spec("sitecustomize", [p for p in later if p != HERE])
    if spec:
        spec.loader.exec_module(util.module_from_spec(spec))


start()
if __name__ == "sitecustomize":
    run_the_one_that_this_hides()
