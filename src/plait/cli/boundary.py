"""The one place where an error becomes a message and an exit code."""

import sys
from collections.abc import Callable, Sequence
from itertools import takewhile

from plait import __version__
from plait.cli.output import err, out_json, prepare_streams
from plait.errors import EXIT_FAILED, InvalidFile, PlaitError, describe_os_error


def guarded(command: Callable[[], int], *, as_json: bool = False) -> int:
    prepare_streams()
    more = []
    try:
        if sys.platform == "win32":
            raise PlaitError("Plait needs Linux or macOS; on Windows, run it inside WSL")
        return command()
    except InvalidFile as error:
        err(*error.problems)
        return fail(error.summary, as_json, details=error.problems)
    except PlaitError as error:
        message = str(error)
    except KeyboardInterrupt:
        message = "interrupted"
    except OSError as error:
        message = describe_os_error(error)
    except MemoryError:
        message = "out of memory; free some, then try again"
    except Exception as error:
        message, more = f"internal error: {error!r}", [_log_traceback()]
    return fail("\n".join([message, *more]), as_json)


def fail(message: str, as_json: bool, code: int = EXIT_FAILED, details: Sequence[str] = ()) -> int:
    err(f"plait: {message}")
    if as_json:
        out_json({"error": "\n".join([message, *details])}, indent=None)
    return code


def asks_for_json(words: list[str]) -> bool:
    """Read from the bare words, since the error may be that they do not parse."""
    flags = (word.partition("=") for word in takewhile("--".__ne__, words))
    values = [value for name, _, value in flags if name in ("--json", "-json")]
    return bool(values) and values[-1].lower() not in ("0", "f", "false")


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
        return f"The details could not be saved ({describe_os_error(error)}):\n{report}"
    return f"This is a fault in Plait. The details are in {home() / 'error.log'}"
