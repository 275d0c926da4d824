"""Puts data into a shell command as variables, so that the shell never reads it as syntax."""

import re
from typing import NamedTuple

from plait.graph.placeholders import Piece, Unresolved
from plait.graph.shell_scan import HOLE, Hole, scan

USE_THE_PATH = "read it from a file instead: {{ artifacts.NODE }} is the path"

# Linux takes 128 KiB in one variable; macOS takes 1 MiB in all of them together.
MAX_VALUE_BYTES = 128 * 1024 - 64


class ShellCommand(NamedTuple):
    text: str
    env: dict[str, str]


def _holes(pieces: list[Piece]) -> list[tuple[Piece, Hole | None]]:
    def needs_care(piece: Piece) -> bool:
        if piece.origin == "path":
            return re.fullmatch(r"[\w@%+=:,./~-]+", piece.text) is None
        return piece.origin == "data"

    if any("\0" in piece.text for piece in pieces if piece.origin != "data"):
        raise Unresolved("a shell command cannot hold a NUL character")
    if not any(map(needs_care, pieces)):
        return [(piece, None) for piece in pieces]
    holes = iter(scan("".join(HOLE if needs_care(piece) else piece.text for piece in pieces)))
    return [(piece, next(holes) if needs_care(piece) else None) for piece in pieces]


def data_holes(pieces: list[Piece]) -> list[tuple[Piece, Hole]]:
    return [(piece, hole) for piece, hole in _holes(pieces) if hole and piece.origin == "data"]


def variable_holes(pieces: list[Piece], names: list[str]) -> list[tuple[Piece, Hole]]:
    """Each of these variables, which hold data, that the command would run as code."""
    if not names:
        return []
    assignments = "".join(f"{name}={HOLE}\n" for name in names)
    holes = scan(assignments + "".join("x" if p.origin == "data" else p.text for p in pieces))
    return [(Piece(f"${n}", "data"), h) for n, h in zip(names, holes, strict=True) if h.danger]


def check_variable(value: str, what: str) -> None:
    if "\0" in value:
        raise Unresolved(f"{what} holds a NUL character, which no variable can; {USE_THE_PATH}")
    if (size := len(value.encode(errors="replace"))) > MAX_VALUE_BYTES:
        raise Unresolved(f"{what} is {size:,} bytes, too much for a variable; {USE_THE_PATH}")


def build_command(pieces: list[Piece]) -> ShellCommand:
    parts: list[str] = []
    env: dict[str, str] = {}
    for piece, hole in _holes(pieces):
        if hole is None:
            parts.append(piece.text)
        elif piece.origin == "path":
            parts.append(_quote_path(piece.text, hole))
        elif hole.danger:
            raise Unresolved(f"model text cannot be passed safely {hole.danger}; {USE_THE_PATH}")
        else:
            check_variable(piece.text, "the text for this command")
            name = f"PLAIT_TEXT_{len(env)}"
            env[name] = piece.text
            parts.append({"": '"${%s}"', '"': "${%s}", "'": "'\"${%s}\"'"}[hole.quote] % name)
    return ShellCommand("".join(parts), env)


def _quote_path(path: str, hole: Hole) -> str:
    import shlex

    return path if hole.in_heredoc else hole.quote + shlex.quote(path) + hole.quote
