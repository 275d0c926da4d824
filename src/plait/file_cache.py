"""Keeps what was parsed from a file, so that the prompt hook need not import a parser."""

import json
import os
import zlib
from collections.abc import Callable
from contextlib import suppress

from plait import __version__
from plait.files import replacing
from plait.home import in_home
from plait.light_typing import Any


def cached(name: str, data: bytes, parse: Callable[[], Any]) -> Any:
    """What `parse` makes of `data`, which must be plain JSON values. Each `name` keeps one result.

    Nothing is kept until Plait has a home.
    """
    folder = in_home("parsed")
    path = f"{folder}/{zlib.crc32(os.fsencode(name)):08x}.json"
    key = [__version__, name, len(data), zlib.crc32(data), zlib.adler32(data)]
    with suppress(OSError, ValueError, TypeError), open(path, "rb") as file:
        kept_key, value = json.load(file)
        if kept_key == key:
            return value
    value = parse()
    with suppress(OSError, ValueError, TypeError, RecursionError):
        with suppress(FileExistsError):
            os.mkdir(folder, 0o700)
        # YAML's aliases can make a small file a vast value, so the text is given up on early.
        pieces, room = [], 8 * len(data) + 4096
        for piece in json.JSONEncoder().iterencode([key, value]):
            if (room := room - len(piece)) < 0:
                return value
            pieces.append(piece)
        with replacing(path) as draft:
            draft.write("".join(pieces).encode())
    return value
