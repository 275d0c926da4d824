"""Has test runners report each test, through the environment alone.

So it works behind `make`, `npm test` or a script. The hooks are in `resources/reporters`.
"""

import os
import shlex
import shutil
import threading
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from plait.proof import inventory
from plait.proof.inventory import Test
from plait.resources import RESOURCES

_HOOKS = RESOURCES / "reporters"
# pytest expands the variable, which is set only where a test has itself started pytest.
_PYTEST_REPORT = "pytest$PYTEST_CURRENT_TEST"
_XML_START = b"<?xml"
_PIPE_END = b"\0"

_NODE_OPTION = '--require "{}"'.format(str(_HOOKS / "preload.cjs").replace('"', r"\""))
# A command may set these variables for itself, so a stand-in for the program adds to them again.
_PYTHON = f'export PYTHONPATH={shlex.quote(str(_HOOKS / "python"))}"${{PYTHONPATH:+:$PYTHONPATH}}"'
_SHIMS = {
    "python": _PYTHON,
    "python3": _PYTHON,
    "node": f'export NODE_OPTIONS="$NODE_OPTIONS "{shlex.quote(_NODE_OPTION)}',
    "cargo": (
        'if [ "$1" = test ]; then\n'
        "  for word; do shift\n"
        '    case $word in -q | --quiet) ;; *) set -- "$@" "$word" ;; esac\n'
        "  done\n"
        "fi"
    ),
}


class Reporters:
    """For one run of a check. `folder` is new, and outside the files that are checked."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._shims = folder / "bin"
        self._shims.mkdir(parents=True)
        # A pipe, since a command may run pytest twice and each would overwrite a file.
        os.mkfifo(folder / _PYTEST_REPORT)
        self._pipe = os.open(folder / _PYTEST_REPORT, os.O_RDWR)
        self._piped = bytearray()
        self._reader = threading.Thread(target=self._drain, daemon=True)
        self._reader.start()

    def _drain(self) -> None:
        while not self._piped.endswith(_PIPE_END):
            self._piped += os.read(self._pipe, 1 << 16)

    def variables(self, env: Mapping[str, str]) -> dict[str, str]:
        """What to set, on top of `env`."""

        def joined(separator: str, *parts: str | None) -> str:
            return separator.join(filter(None, parts))

        for name, lines in _SHIMS.items():
            if shutil.which(name, path=env.get("PATH")):
                self._write_shim(name, lines)
        report = shlex.quote(f"--junitxml={self._folder / _PYTEST_REPORT}")
        pytest = f"{report} -o junit_family=xunit1 --continue-on-collection-errors"
        return {
            "PLAIT_REPORTS": str(self._folder),
            "PATH": joined(":", str(self._shims), env.get("PATH")),
            "PYTHONPATH": joined(":", str(_HOOKS / "python"), env.get("PYTHONPATH")),
            "PYTEST_ADDOPTS": joined(" ", env.get("PYTEST_ADDOPTS"), pytest),
            "NODE_OPTIONS": joined(" ", env.get("NODE_OPTIONS"), _NODE_OPTION),
            "GOFLAGS": joined(" ", env.get("GOFLAGS"), "-v"),
        }

    def _write_shim(self, name: str, lines: str) -> None:
        """It leaves PATH first, or a version manager that searches PATH would call it again."""
        own = shlex.quote(f"{self._shims}:")
        leave = (
            f'while [ "${{PATH#*{own}}}" != "$PATH" ]; do\n'
            f"  PATH=${{PATH%%{own}*}}${{PATH#*{own}}}\n"
            "done"
        )
        (shim := self._shims / name).write_text(f'#!/bin/sh\n{leave}\n{lines}\nexec {name} "$@"\n')
        shim.chmod(0o700)

    def collect(self, root: Path, output: str, written: Iterable[Path]) -> list[Test] | None:
        """None if nothing reported. `written` are the check's own files that may be JUnit XML."""
        os.write(self._pipe, _PIPE_END)
        self._reader.join()
        os.close(self._pipe)
        documents = bytes(self._piped[:-1]).split(_XML_START)[1:]
        reports = [inventory.from_junit(_XML_START + document) for document in documents]
        for pattern, read in (("*.json", inventory.from_jest), ("*.lines", inventory.from_lines)):
            for path in sorted(self._folder.glob(pattern)):
                with suppress(msgspec.DecodeError):  # Its runner died while it wrote.
                    reports.append(read(path.read_bytes()))
        # A runner's own file, or its output, would list the same tests a second time.
        if all(report is None for report in reports):
            reports = [inventory.from_junit(path.read_bytes()) for path in written]
        if all(report is None for report in reports):
            reports = [inventory.from_output(output)]
        if all(report is None for report in reports):
            return None
        return [_without(root, test) for report in reports for test in report or ()]


def _without(root: Path, test: Test) -> Test:
    """Each experiment has a folder of its own, which must not make its tests look different."""
    file, group, name = (part.replace(f"{root}/", "").replace(str(root), ".") for part in test.id)
    return replace(test, file=file, group=group, name=name)
