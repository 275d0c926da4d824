"""Where a hook says what went wrong, since it may not disturb its host."""

import os
import time
from contextlib import suppress

from plait.errors import PlaitError
from plait.files import make_folder, private
from plait.home import in_home
from plait.text import MIB, encode, one_line


def log_path() -> str:
    return in_home("hook.log")


def log(who: str, error: BaseException) -> None:
    """The last line of an entry says when and why. A fault in Plait has its traceback before it."""
    text = f"{time.strftime('%Y-%m-%d %H:%M:%S')} {who}: {one_line(str(error), 500)}\n"
    if not isinstance(error, PlaitError | OSError):
        import traceback

        text = "".join(traceback.format_exception(error)) + text
    with suppress(OSError):
        os.write(2, encode(f"plait: {text}"))
    with suppress(OSError):
        make_folder(in_home())
        if os.path.exists(path := log_path()) and os.path.getsize(path) > MIB:
            os.replace(path, f"{path}.old")
        with open(path, "ab", opener=private) as file:
            file.write(encode(text))
