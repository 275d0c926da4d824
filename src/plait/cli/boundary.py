"""The one place where an error becomes a message and an exit code."""

import errno
import sys
from collections.abc import Callable

from plait import __version__
from plait.cli.output import err, prepare_streams
from plait.errors import EXIT_FAILED, PlaitError

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def guarded(command: Callable[[], int]) -> int:
    prepare_streams()
    try:
        if sys.platform == "win32":
            raise PlaitError("Plait needs Linux or macOS; on Windows, run it inside WSL")
        return command()
    except PlaitError as error:
        err(f"plait: {error}")
    except KeyboardInterrupt:
        err("plait: interrupted")
    except OSError as error:
        err(f"plait: {describe(error)}")
    except MemoryError:
        err("plait: out of memory; free some, then try again")
    except Exception as error:
        err(f"plait: internal error: {error!r}", _log_traceback())
    return EXIT_FAILED


def describe(error: OSError) -> str:
    where = f"{error.filename}: " if error.filename else ""
    advice = "; make room on the disk" if error.errno in _NO_ROOM else ""
    return f"{where}{error.strerror or error}{advice}"


def _log_traceback() -> str:
    import traceback

    from plait.files import make_folder, write_file
    from plait.home import home
    from plait.text import encode

    report = f"plait {__version__}, Python {sys.version}\n\n{traceback.format_exc()}"
    try:
        make_folder(home())
        write_file(home() / "error.log", encode(report))
    except OSError as error:
        return f"The details could not be saved ({describe(error)}):\n{report}"
    return f"This is a fault in Plait. The details are in {home() / 'error.log'}"
