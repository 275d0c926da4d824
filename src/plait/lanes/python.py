"""A lane's own Python environments, which use the user's packages and the lane's code.

Each is a *layer*: a venv with no packages of its own, which adds the user's to its path. So it
takes no time to make, and whatever is installed in the lane goes into the layer.
"""

import json
import os
import re
import shlex
import shutil
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from importlib.metadata import Distribution, distributions
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote, urlparse

from plait.errors import PlaitError
from plait.lanes.checkpoints import terminated
from plait.lanes.environment import python_hook
from plait.lanes.ignored import copy_missing, is_inside, is_venv
from plait.lanes.worktrees import common_folder, private_folder, remove_folder
from plait.process.commands import run_command
from plait.process.git import GitError, git
from plait.resources import RESOURCES
from plait.text import listed

_COMPILED = (".so", ".pyd", ".dylib")
_GENERATED = (".py", ".pyi", *_COMPILED)
# For a long path, or one with a space, installers write three lines that `sh` can read too.
_SCRIPT_HEADER = re.compile(rb"#!(/bin/sh\n'''exec' .*python.*\n' '''|/\S*/python[\d.]*( -\w+)?)\n")
_DESCRIBE = """
import json, sys, sysconfig
folders = [p for p in sys.path if p.endswith(("site-packages", "dist-packages"))]
print(json.dumps([sys.executable, sys.prefix, sysconfig.get_path("scripts"), folders]))
"""
_MAKE_VENV = """
import sys, venv
venv.create(sys.argv[1], symlinks=True)
"""


class Interpreter(NamedTuple):
    program: str
    prefix: str
    scripts: str
    site_folders: list[str]


def _ask(program: str, *arguments: str) -> str:
    # With -E, the lane's own `sitecustomize` stays out of it. The folder has nothing to import.
    done = run_command([program, "-E", "-c", *arguments], cwd="/")
    if done.exit_code:
        raise PlaitError(f"{program} does not work: {done.stderr.strip()[-300:]}")
    return done.stdout


def _describe(program: str) -> Interpreter:
    try:
        return Interpreter(*json.loads(_ask(program, _DESCRIBE).splitlines()[-1]))
    except (ValueError, IndexError):
        raise PlaitError(f"{program} does not answer as Python does") from None


class PythonProject:
    def __init__(self, checkout: str, root: str, ignored: list[str]) -> None:
        self._checkout, self._root, self._ignored = checkout, root, ignored
        wanted = ("*.py", "*pyproject.toml", "*requirements*.txt")
        self._files = git(root, "ls-files", "-z", "--", *wanted).split("\0")[:-1]
        self._venvs = [path for path in ignored if is_venv(f"{checkout}/{path}")]
        self._hook = python_hook(root)
        self._active: Interpreter | None = None
        self._layer = f"{private_folder(root)}/venv"
        self._compiled: set[str] = set()
        self.warnings: list[str] = []

    def before_setup(self) -> str:
        """Gives the layer on the active environment, or nothing if none is called for."""
        if not self._files:
            return ""
        if program := shutil.which("python") or shutil.which("python3"):
            self._active = self._lay(program, self._layer)
        self._write_hook({})
        return self._layer if self._active else ""

    def after_setup(self) -> str:
        """Stands in for each venv of the checkout. Gives the environment to activate."""
        if not self._files:
            return ""
        active, seen = self._layer if self._active else "", [self._active]
        for path in self._venvs:
            original, own = f"{self._checkout}/{path}", f"{self._root}/{path}"
            is_active = bool(self._active and os.path.samefile(self._active.prefix, original))
            if os.path.islink(own) and not is_inside(own, self._root):
                os.unlink(own)  # An install would go through it, into the user's own.
            if not os.path.lexists(own) and os.path.isdir(os.path.dirname(own)):
                seen.append(self._lay(f"{self._layer if is_active else original}/bin/python", own))
            if is_active and is_venv(own):
                active = own
        folders = [folder for found in seen if found for folder in found.site_folders]
        for venv in (self._layer, *(f"{self._root}/{name}" for name in (*self._venvs, ".venv"))):
            folders += map(str, Path(venv).glob("lib/python*/site-packages"))
        self._copy_generated_files()
        self._write_hook(dict(self._installed_copies(list(dict.fromkeys(folders)))))
        if self._compiled:
            self.warnings.append(
                f"lanes use {listed(sorted(self._compiled), 3)} as it was compiled for your "
                "checkout; a check must build it again to see a change to its source"
            )
        return active

    def _write_hook(self, packages: dict[str, str]) -> None:
        checkout = os.path.realpath(self._checkout)
        shared = [f"{checkout}/{path}" for path in self._ignored]
        shared += map(os.path.realpath, self._active.site_folders if self._active else ())
        settings = {
            "checkout": checkout,
            "lane": os.path.realpath(self._root),
            "shared": [common_folder(self._root), *filter(os.path.isdir, shared)],
            "packages": packages,
        }
        os.makedirs(self._hook, exist_ok=True)
        Path(self._hook, "lane.json").write_text(json.dumps(settings))
        shutil.copy(RESOURCES / "lane_python/sitecustomize.py", self._hook)

    def _lay(self, program: str, layer: str) -> Interpreter | None:
        """Makes a layer on an interpreter's environment, and describes that interpreter."""
        try:
            below = _describe(program)
            if not os.path.exists(f"{layer}/.gitignore"):
                _make_layer(below, layer, self._hook)
        except PlaitError as error:
            remove_folder(layer)
            self.warnings.append(f"lanes get no Python environment of their own, since {error}")
            return None
        return below

    def _copy_generated_files(self) -> None:
        """Such as the `_version.py` that a build writes into a package."""
        folders = {os.path.dirname(file) for file in self._files if file.endswith("__init__.py")}
        wanted = (path for path in self._ignored if path.endswith(_GENERATED))
        paths = [p for p in wanted if ".cpython-" in p or os.path.dirname(p) in folders - {""}]
        paths = [path for path in paths if os.path.isdir(os.path.dirname(f"{self._root}/{path}"))]
        paths = [path for path in paths if not os.path.lexists(f"{self._root}/{path}")]
        copy_missing(self._checkout, self._root, paths)
        self._compiled.update(path for path in paths if path.endswith(_COMPILED))

    def _installed_copies(self, site_folders: list[str]) -> Iterator[tuple[str, str]]:
        """Each module of the project that is installed as a copy, with its file in the lane."""
        projects = self._projects()
        for installed in distributions(path=site_folders):
            folder = self._source_of(installed, projects)
            if folder is None:
                continue
            if _is_editable(installed) and _is_built_elsewhere(installed):
                self._compiled.add(installed.name)
            for module, file in _top_modules(installed):
                if source := self._find(folder, file):
                    self._fill_in(installed, file, source)
                    yield module, f"{self._root}/{source}"
                elif not _is_editable(installed) and not file.endswith(_COMPILED):
                    self.warnings.append(
                        f"in lanes, `import {module}` gives the installed copy, since its source "
                        "was not found; install the project in worktree_setup"
                    )

    def _projects(self) -> dict[str, str]:
        """The folder of each project in the repository, by its name."""
        found: dict[str, str] = {}
        for file in sorted(self._files, key=len):
            if os.path.basename(file) == "pyproject.toml":
                with suppress(OSError, ValueError, KeyError, TypeError):
                    data = tomllib.loads(Path(self._root, file).read_text("utf-8"))
                    name = (data.get("project") or data["tool"]["poetry"])["name"]
                    found.setdefault(_normal(name), os.path.dirname(file))
        return found

    def _source_of(self, installed: Distribution, projects: dict[str, str]) -> str | None:
        url = urlparse(_origin(installed).get("url", ""))
        for top in (self._root, self._checkout):
            if url.scheme == "file" and os.path.isdir(path := unquote(url.path)):
                inner = os.path.relpath(os.path.realpath(path), os.path.realpath(top))
                if not inner.startswith("..") and os.path.isdir(f"{self._root}/{inner}"):
                    return "" if inner == "." else inner
        folder = projects.get(_normal(installed.metadata["Name"] or ""))
        # A project's test data can bear the name of a package that it really uses.
        return None if folder and re.search("test|fixture|example|vendor", folder) else folder

    def _find(self, folder: str, file: str) -> str:
        inside = (path for path in self._files if path.startswith(folder and f"{folder}/"))
        found = (path for path in inside if f"/{path}".endswith(f"/{file}"))
        return min(found, key=lambda path: (path.count("/"), "src/" not in path), default="")

    def _fill_in(self, installed: Distribution, file: str, source: str) -> None:
        """Gives a package of the lane the ignored files that its build made."""
        package, above = os.path.dirname(file), source.removesuffix(file)
        files = (str(path) for path in installed.files or () if path.is_relative_to(package))
        wanted = [above + path for path in files if package and path.endswith(_GENERATED)]
        missing = [path for path in wanted if not os.path.lexists(f"{self._root}/{path}")]
        with suppress(GitError):  # It fails if none of them is ignored.
            listing = git(self._root, "check-ignore", "-z", "--stdin", stdin=terminated(missing))
            paths = listing.split("\0")[:-1]
            inner = [path.removeprefix(above) for path in paths]
            copy_missing(str(installed.locate_file("")), f"{self._root}/{above}", inner)
            self._compiled.update(path for path in paths if path.endswith(_COMPILED))


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _origin(installed: Distribution) -> dict[str, str]:
    try:
        return dict(json.loads(installed.read_text("direct_url.json") or "{}"))
    except ValueError:
        return {}


def _is_editable(installed: Distribution) -> bool:
    return "editable" in _origin(installed).get("dir_info", "")


def _top_modules(installed: Distribution) -> Iterator[tuple[str, str]]:
    """Each outermost module or package that it put among the packages, with its file."""
    files = [PurePosixPath(path) for path in installed.files or () if path.suffix == ".py"]
    if _is_editable(installed):
        names = installed.read_text("top_level.txt") if _is_strict(installed) else None
        for name in (names or "").split():
            yield from ((name, f"{name}.py"), (name, f"{name}/__init__.py"))
        return
    packages = {path.parent for path in files if path.name == "__init__.py"}
    for path in files:
        module = path.parent if path.name == "__init__.py" else path.with_suffix("")
        if all(map(str.isidentifier, module.parts)) and not packages & set(module.parents):
            yield ".".join(module.parts), str(path)


def _is_built_elsewhere(installed: Distribution) -> bool:
    """scikit-build puts extensions in the venv, and meson's loader keeps them in `build`."""
    names = (path.name for path in installed.files or ())
    return any(name.endswith((*_COMPILED, "_editable_loader.py")) for name in names)


def _is_strict(installed: Distribution) -> bool:
    """setuptools' strict kind of editable install leads to a folder of links in `build`."""
    paths = (path for path in installed.files or () if path.suffix == ".pth")
    return any(b"/build/__editable__." in path.read_binary() for path in paths)


def _make_layer(below: Interpreter, layer: str, hook: str) -> None:
    remove_folder(layer)
    _ask(below.program, _MAKE_VENV, layer)
    lines = [f"import site; site.addsitedir({folder!a})" for folder in below.site_folders]
    # The hook is on PYTHONPATH too, but a command may set that itself.
    file = f"{hook}/sitecustomize.py"
    start = f"exec(open({file!a}).read(), {{'__file__': {file!a}, '__name__': 'plait_lane'}})"
    site_folder = next(Path(layer).glob("lib/*/site-packages"))
    (site_folder / "~plait-lane.pth").write_text("\n".join([*lines, f"import sys; {start}\n"]))
    for script in Path(below.scripts).glob("*"):
        if not os.path.lexists(own := Path(layer, "bin", script.name)):
            _copy_script(script, own, below)
    Path(layer, ".gitignore").write_text("*\n")  # Written last: the layer is whole.


def _copy_script(script: Path, own: Path, below: Interpreter) -> None:
    """A Python script comes to start the layer's Python. Another program is called where it is.

    Neither is a link, which an installer would write through.
    """
    with suppress(OSError), script.open("rb") as file:
        header = _SCRIPT_HEADER.match(start := file.read(1024))
        if header and (is_venv(below.prefix) or os.fsencode(f"{below.prefix}/") in header[0]):
            python = shlex.quote(str(own.with_name("python")))
            first = f"#!/bin/sh\n'''exec' {python} \"$0\" \"$@\"\n' '''\n"
            own.write_bytes(os.fsencode(first) + start[header.end() :] + file.read())
        elif is_venv(below.prefix):
            own.write_bytes(os.fsencode(f'#!/bin/sh\nexec {shlex.quote(str(script))} "$@"\n'))
        else:
            return
        own.chmod(script.stat().st_mode)
