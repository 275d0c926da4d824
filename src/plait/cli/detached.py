"""The driver of a detached leg. Its arguments are the run's folder and its lock's descriptor."""

import os
import sys
from pathlib import Path

from plait.app.execute import continue_detached
from plait.cli.boundary import guarded
from plait.cli.results import present
from plait.cli.terminal import Terminal
from plait.runs.folder import RunFolder
from plait.runs.lock import Lock
from plait.settings import load_settings


def main(path: str, descriptor: int) -> int:
    os.set_inheritable(descriptor, False)
    result = continue_detached(RunFolder(Path(path)), Lock(descriptor), load_settings(), Terminal())
    return present(result, as_json=False)


if __name__ == "__main__":
    raise SystemExit(guarded(lambda: main(sys.argv[1], int(sys.argv[2]))))
