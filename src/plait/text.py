"""Reading, shortening and suggesting text."""

import os
import re
from collections.abc import Iterable

from plait.errors import PlaitError
from plait.light_typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from json import JSONDecodeError

MIB = 1 << 20

_SECONDS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}


class Span(NamedTuple):
    """A stretch of a prompt. Data came from a model or a command, and must never expand."""

    text: str
    is_data: bool = False


class Decoded(NamedTuple):
    text: str
    encoding: str
    """Python's name for it, such as `utf_8`, `utf_16` or `cp1252`."""
    has_bom: bool

    @property
    def is_unicode(self) -> bool:
        """Any other encoding is only a guess."""
        return self.encoding.startswith("utf")


def decode(data: bytes, legacy: str = "cp1252") -> Decoded:
    """The text of bytes that a person saved, in UTF-8, UTF-16, UTF-32 or else `legacy`.

    The library is slow to import, so the prompt hook reads through `plait.file_cache`.
    """
    from json import detect_encoding

    from charset_normalizer import from_bytes

    # Left to judge by the look of the text, it takes short or colourful UTF-8 for UTF-16. With
    # these options the first encoding that fits every byte wins, and Latin-1 fits any.
    match = from_bytes(
        data,
        cp_isolation=[detect_encoding(data).removesuffix("-sig"), legacy, "latin_1"],
        steps=1,
        chunk_size=1,
        threshold=float("inf"),
        preemptive_behaviour=False,
    )[0]
    return Decoded(str(match), match.encoding, match.bom)


def read_bytes(path: str | os.PathLike[str], limit: int) -> bytes:
    try:
        with open(path, "rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise PlaitError(f"cannot read {path}: {error.strerror}") from None
    if len(data) > limit:
        raise PlaitError(f"{path} is larger than the limit of {limit // MIB} MiB")
    return data


def read_text(path: str | os.PathLike[str], limit: int) -> str:
    """A file that a person wrote. It may hold commands, so a guess at its encoding is refused."""
    decoded = decode(read_bytes(path, limit))
    if not decoded.is_unicode:
        line = re.split(r"[^\0-\x7f]", decoded.text, maxsplit=1)[0].count("\n") + 1
        raise PlaitError(f"{path}:{line}: not utf-8 text; save it as UTF-8")
    return decoded.text


def with_line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def pasting_hint(text: str) -> str:
    """For text that did not parse: what copying it from a page or a chat may have left in it."""
    # After an indented line, a fence is likelier part of a prompt.
    if fence := re.match(r"(?:\S.*\n|[ \r]*\n)*? *(```|~~~)", text[:2000]):
        return f"remove the {fence[1]} lines around it, and any words outside them"
    if found := re.search(r'(?m)^[ \w"[{-]*[:=]? ?[\u00a0\u2007\u202f]', text):
        line = text.count("\n", 0, found.end()) + 1
        return f"line {line} has a no-break space; type a plain one in its place"
    return ""


def json_fault(error: "JSONDecodeError") -> tuple[int, str]:
    """The line, and the cause in a person's words."""
    text, line = error.doc, error.lineno
    before, after = text[: error.pos].rstrip(), text[error.pos :].lstrip()
    # Since 3.13 Python points at a trailing comma, and before that at what follows it.
    if before.endswith(",") and after.startswith(("}", "]")):
        return before.count("\n") + 1, "it has a trailing comma"
    if re.match(r",\s*[]}]", after) or (after.startswith(",") and before.endswith(("}", "]"))):
        return line, "it has a trailing comma"
    if after.startswith(("//", "/*", "#")):
        return line, "it has a comment"
    return line, (pasting_hint(text) or error.msg) if text.strip() else "it is empty"


def invalid_json(path: str | os.PathLike[str], error: "JSONDecodeError") -> str:
    line, cause = json_fault(error)
    return f"{path}:{line}: not valid JSON: {cause}"


def encode(text: str) -> bytes:
    """UTF-8, with U+FFFD for the half characters that JSON and command lines can hold."""
    try:
        return text.encode()
    except UnicodeEncodeError:
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").encode()


def well_formed(text: str) -> str:
    """With U+FFFD for its half characters, so that it can be stored and sent."""
    return text if text.isascii() else encode(text).decode()


def without_escapes(text: str) -> str:
    """A command's output without its colours and titles. Do this before it is cut."""
    return re.sub(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))", "", text)


def shared_start(first: str, second: str) -> int:
    """How many characters they begin with alike."""
    differing = (i for i, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differing, min(len(first), len(second)))


def one_line(text: str, width: int) -> str:
    line = " ".join(text[: width * 8].split())
    return line if len(line) <= width else line[: width - 1] + "…"


def tokens_in(characters: int) -> int:
    """An estimate. The models' tokenizers are not public, and differ from one to the next."""
    return round(characters / 4)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def listed(names: Iterable[str], most: int = 12) -> str:
    names = list(names)
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def did_you_mean(word: str, known: Iterable[str], otherwise: str = "") -> str:
    import difflib
    import itertools

    close = difflib.get_close_matches(word[:200], itertools.islice(known, 500), n=1)
    return f"did you mean '{close[0]}'?" if close else otherwise


def parse_duration(text: str, *, days: bool = False) -> float | None:
    """Seconds in text such as `90s`, `1.5h` or `1h30m`."""
    units = {**_SECONDS, "d": 86400, "w": 7 * 86400} if days else _SECONDS
    group = rf"([0-9]{{1,18}}(?:\.[0-9]*)?|\.[0-9]+)({'|'.join(units)})"
    if text == "0":
        return 0.0
    parts = re.findall(group, text)
    if not parts or text not in (sign + "".join(map("".join, parts)) for sign in ("", "+", "-")):
        return None
    seconds = sum(float(number) * units[unit] for number, unit in parts)
    return -seconds if text.startswith("-") else seconds


def format_duration(seconds: float) -> str:
    if seconds < 59.95:
        return f"{seconds:.1f}s".replace(".0s", "s")
    minutes, rest = divmod(round(seconds), 60)
    if minutes < 60:
        return f"{minutes}m{rest:02}s" if rest else f"{minutes}m"
    return f"{minutes // 60}h{minutes % 60:02}m"
