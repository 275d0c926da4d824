"""How to call this installation of Plait."""

import os
import sys


def command(*words: str) -> str:
    """A Plait command that works when it is pasted."""
    import shlex
    import shutil

    program = ["plait"]
    if not shutil.which("plait"):
        is_script = os.path.basename(sys.argv[0]) == "plait"
        program = [os.path.abspath(sys.argv[0])] if is_script else [sys.executable, "-m", "plait"]
    return shlex.join([*program, *words])
