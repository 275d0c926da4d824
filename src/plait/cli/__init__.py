"""The `plait` command. Each subcommand imports only what it needs, so that all start quickly."""

import atexit
import gc
import os
import sys

from plait import __version__


def run_program() -> None:
    """`main`, in a process that then ends without freeing its objects one by one."""
    codes: list[int] = []
    atexit.register(_end_process, codes)  # It runs last, after threads and other handlers.
    codes.append(main())
    sys.exit(codes[0])


def _end_process(codes: list[int]) -> None:
    try:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(codes[0])
    except (OSError, ValueError, AttributeError, IndexError):
        pass  # The interpreter's own ending deals with a broken stream or an exception.


def main() -> int:
    if sys.argv[1:] in (["version"], ["--version"]):
        print(f"plait {__version__}")
        return 0
    if sys.argv[1:2] == ["hook"] and {"-h", "-help", "--help"}.isdisjoint(sys.argv):
        from plait.hosts.hook import run_hook

        run_hook(sys.argv[2:])
    if sys.getfilesystemencoding() != "utf-8":
        # Graphs and replies are UTF-8, and their text goes into paths, commands and variables.
        os.execv(sys.executable, [sys.executable, "-Xutf8", *sys.orig_argv[1:]])
    # Most objects are modules or a run's records, which live to the end. Looking among them for
    # garbage as they are made would be a tenth of a short command.
    gc.set_threshold(50_000)
    if "_ARGCOMPLETE" in os.environ:
        from plait.cli.completing import complete

        complete()
    from plait.cli.boundary import asks_for_json, guarded
    from plait.cli.dispatch import dispatch

    return guarded(lambda: dispatch(sys.argv[1:]), as_json=asks_for_json(sys.argv[1:]))
