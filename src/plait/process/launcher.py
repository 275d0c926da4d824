"""Confines itself with nono, and then becomes a command.

    python -I -S launcher.py LIBRARY [KIND:PATH]... -- COMMAND...

A path of kind `w` can be written, and one of kind `r` read, except for any of kind `x` below it.
If the command cannot start, the reason is added to the job's status file, which has kind `s`.
With no command it says what confines it. Every attempt waits for this, so it imports little.
"""

import _signal  # type: ignore[import-not-found]
import os
import sys
from importlib.machinery import ExtensionFileLoader, ModuleSpec

CANNOT_START = 125


def is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")


def without(top: str, excluded: list[str]) -> list[str]:
    """The fewest paths that cover `top` and none of these. A grant covers all that is below it."""
    below = [path for path in excluded if is_within(path, top)]
    if not below:
        return [top]
    if top in below:
        return []
    try:
        entries = [entry.path for entry in os.scandir(top) if not entry.is_symlink()]
    except OSError:
        return []
    return [path for entry in entries for path in without(entry, below)]


def _confine(library: str, paths: dict[str, list[str]]) -> str:
    # Its package would import pydantic too, which takes sixty times as long.
    loader = ExtensionFileLoader("nono_py._nono_py", library)
    nono = loader.create_module(ModuleSpec(loader.name, loader, origin=library))
    loader.exec_module(nono)
    if not (support := nono.support_info()).is_supported:
        raise RuntimeError(support.details)
    if sys.platform == "linux" and not nono.detect_abi().has_truncate:
        raise RuntimeError("before Linux 6.2, Landlock lets any file be emptied")
    granted = nono.CapabilitySet()
    for kind, mode in (("r", nono.AccessMode.READ), ("w", nono.AccessMode.READ_WRITE)):
        for path in (path for top in paths[kind] for path in without(top, paths["x"])):
            try:  # noqa: SIM105
                (granted.allow_path if os.path.isdir(path) else granted.allow_file)(path, mode)
            except (OSError, ValueError):
                pass  # It has gone, or cannot be opened, and so is not granted.
    try:
        nono.apply(granted)
    except RuntimeError:
        if all(os.path.exists(grant.resolved) for grant in granted.fs_capabilities()):
            raise
        return _confine(library, paths)  # Something in a busy folder, such as /tmp, went meanwhile.
    return f"Landlock {nono.detect_abi().version}" if sys.platform == "linux" else "Seatbelt"


def main(library: str, *words: str) -> int:
    paths: dict[str, list[str]] = {kind: [] for kind in "rwxs"}
    for word in words[: words.index("--")]:
        paths[word[0]].append(word[2:])
    command = words[words.index("--") + 1 :]
    status = [os.open(path, os.O_WRONLY | os.O_APPEND) for path in paths["s"]]
    try:
        name = _confine(library, paths)
    except (ImportError, OSError, RuntimeError) as error:
        return _fail(status, error=f"the sandbox cannot be set up: {error}")
    if not command:
        print(name)
        return 0
    for number in (_signal.SIGPIPE, _signal.SIGXFSZ):  # Python ignores them, which is inherited.
        _signal.signal(number, _signal.SIG_DFL)
    try:
        os.execvp(command[0], command)
    except OSError as error:
        reason = f"cannot start {command[0]}: {error.strerror}"
        return _fail(status, error=reason, program_missing=True)


def _fail(status: list[int], **facts: object) -> int:
    import json

    for descriptor in status:
        os.write(descriptor, f"\n{json.dumps(facts)}".encode())
    print(facts["error"], file=sys.stderr)
    return CANNOT_START


if __name__ == "__main__":
    raise SystemExit(main(*sys.argv[1:]))
