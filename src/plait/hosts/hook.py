"""`plait hook HOST`. Whatever happens it exits 0 in time, because exit 2 would block the prompt."""

import gc
import os
import sys
from types import FrameType

from plait.errors import PlaitError
from plait.light_typing import Any, NoReturn

# Less than any host is told to wait.
DEADLINE_SECONDS = 4

_MOST_INPUT_BYTES = 64 << 20
_USAGE = "usage: plait hook claude|codex|dsh [--home DIR] [--part K/N]"


def run_hook(words: list[str]) -> NoReturn:
    """It ends the process itself: the interpreter's tidying would add a tenth to the wait."""
    gc.disable()
    try:
        if not os.environ.get("PLAIT_JOB"):  # Inside a node, the graph chooses the skills.
            _serve(words)
    except BaseException as error:
        _give_up(words, error)
    os._exit(0)


def _give_up(words: list[str], error: BaseException) -> NoReturn:
    try:
        from plait.hosts.log import log

        log(" ".join(["hook", *words[:1]]), error)
    finally:
        os._exit(0)


def _serve(words: list[str]) -> None:
    import _signal as signal  # type: ignore[import-not-found]  # Without the slow enums.
    import json
    import zlib

    def on_deadline(_: int, frame: FrameType | None) -> None:
        place = f" in {frame.f_code.co_name}" if frame else ""
        _give_up(words, PlaitError(f"gave up after {DEADLINE_SECONDS} s{place}"))

    signal.signal(signal.SIGALRM, on_deadline)
    signal.alarm(DEADLINE_SECONDS)
    host, part, parts = _read_words(words)
    if os.isatty(0):
        raise PlaitError(f"a host calls this with JSON on stdin; see `plait install {host}`")
    raw = sys.stdin.buffer.read(_MOST_INPUT_BYTES)
    try:
        data = json.loads(raw.decode(errors="replace").removeprefix("\ufeff"))
    except (ValueError, RecursionError) as error:
        raise PlaitError(f"stdin is not JSON: {error}") from None
    if not isinstance(data, dict):
        raise PlaitError("stdin is not a JSON object")
    if output := _answer(host, data, zlib.crc32(raw), part, parts):
        sys.stdout.write(json.dumps(output) + "\n")
        sys.stdout.flush()


def _read_words(words: list[str]) -> tuple[str, int, int]:
    """The host, and which of how many hooks this is, from 0. `argparse` is slow to import."""
    spread = [piece for word in words for piece in word.split("=", word.startswith("--"))]
    host, *rest = spread or [""]
    flags = dict(zip(rest[::2], rest[1::2], strict=False))
    if folder := flags.pop("--home", ""):
        os.environ["PLAIT_HOME"] = folder
    part, _, parts = flags.pop("--part", "1/1").partition("/")
    is_numbered = part.isdecimal() and parts.isdecimal() and 1 <= int(part) <= int(parts) < 100
    if host not in ("claude", "codex", "dsh") or flags or len(rest) % 2 or not is_numbered:
        raise PlaitError(_USAGE)
    return host, int(part) - 1, int(parts)


def _answer(
    host: str, data: dict[str, Any], signature: int, part: int, parts: int
) -> dict[str, Any] | None:
    from plait.hosts.log import log
    from plait.hosts.selection import load_selection

    selection, problem = load_selection()
    if problem and not part:
        log(host, PlaitError(problem))
    if host == "dsh":
        from plait.hosts.dsh import answer_plugin

        return answer_plugin(data, selection)
    from plait.hosts.events import read_event
    from plait.hosts.rounds import answer

    return answer(read_event(host, data), selection, signature, part, parts)
