"""Printing. Nothing printed can steer the terminal, and a closed pipe stops no run."""

import os
import re
import sys
from collections.abc import Sequence
from typing import Any, TextIO

_CONTROLS = "[\x00-\x08\x0b-\x1f\x7f-\x9f]"
_PLAIN_SYMBOLS = str.maketrans("▶…↻✓✗⏸↷·", ">~@+x=--")
_COLOURS = {"PASS": 32, "FAIL": 31, "ABANDONED": 31, "PAUSED": 33, "WAITING": 33, "RUNNING": 36}


def prepare_streams() -> None:
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115
        if hasattr(stream := getattr(sys, name), "reconfigure"):
            stream.reconfigure(encoding=_terminal_encoding(), errors="backslashreplace")


def _terminal_encoding() -> str | None:
    """Plait restarts in UTF-8 mode where the locale has another encoding. The terminal does not."""
    if "utf8" not in sys._xoptions or "PYTHONIOENCODING" in os.environ:
        return None
    import locale

    return locale.getencoding()


def printable(text: str, stream: TextIO) -> str:
    if not text.isprintable():
        text = re.sub(_CONTROLS, lambda char: f"\\x{ord(char[0]):02x}", text.replace("\r\n", "\n"))
    return text if "utf" in stream.encoding.lower() else text.translate(_PLAIN_SYMBOLS)


def _write(stream: TextIO, text: str) -> None:
    try:
        stream.write(text)
        stream.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        if stream is sys.stdout and not isinstance(error, BrokenPipeError):
            err(f"plait: cannot write to stdout: {error.strerror}")


def out(*lines: str) -> None:
    _write(sys.stdout, "".join(printable(line, sys.stdout) + "\n" for line in lines))


def err(*lines: str) -> None:
    _write(sys.stderr, "".join(printable(line, sys.stderr) + "\n" for line in lines))


def out_json(value: Any, *, indent: int | None = 2) -> None:
    import json

    out(json.dumps(value, indent=indent))


def has_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def out_table(rows: Sequence[Sequence[str]], coloured: int) -> None:
    """The first row is the heading. The first word of column `coloured` chooses its colour."""
    cells = [[printable(" ".join(cell.split()), sys.stdout) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    is_coloured, lines = has_colour(sys.stdout), []
    for row in cells:
        padded = [cell.ljust(width) for cell, width in zip(row[:-1], widths, strict=False)]
        padded.append(row[-1])
        if is_coloured and (colour := _COLOURS.get(row[coloured].partition(" ")[0])):
            padded[coloured] = f"\x1b[{colour}m{padded[coloured]}\x1b[0m"
        lines.append("  ".join(padded).rstrip() + "\n")
    _write(sys.stdout, "".join(lines))


def indented(text: str, margin: str = "    ") -> list[str]:
    return [margin + line for line in text.strip("\n").splitlines()]
