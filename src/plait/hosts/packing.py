"""Fits text into the hooks of one event. A host would cut a text that passed its cap."""

from collections.abc import Callable

from plait.hosts import messages
from plait.hosts.pins import Copy
from plait.text import encode

HOOKS_PER_EVENT = 6  # At most.
ROOM = 9_950

# Both cap at 10,000: Claude Code in UTF-16 units (here less the byte order mark), Codex in bytes.
SIZES: dict[str, Callable[[str], int]] = {
    "claude": lambda text: len(text.encode("utf-16", "surrogatepass")) // 2 - 1,
    "codex": lambda text: len(encode(text)),
}

_GAP = "\n\n"
_SMALLEST_PART = 500


def hooks_needed(host: str, copies: list[Copy]) -> int:
    """The fewest hooks for each event that deliver as many of these whole as any number could."""

    def delivered(hooks: int) -> int:
        texts = HookTexts(host, hooks)
        texts.add(messages.reminder(copy.name for copy in copies))
        return len(texts.add_pinned(copies)[0])

    if delivered(1) == len(copies):
        return 1
    return max(range(1, HOOKS_PER_EVENT + 1), key=delivered)


class HookTexts:
    """The texts of an event's hooks, and the skills that have a share in each."""

    def __init__(self, host: str, hooks: int) -> None:
        self._size = SIZES[host]
        self._hooks: list[list[tuple[str, str]]] = [[] for _ in range(hooks)]

    def texts(self) -> list[str]:
        return [_GAP.join(text for _, text in pieces) for pieces in self._hooks]

    def names(self) -> list[list[str]]:
        return [[name for name, _ in pieces if name] for pieces in self._hooks]

    def add(self, text: str, name: str = "", *, hooks: int | None = None) -> bool:
        """Into the first hook with room, if one of the first `hooks` has any."""
        for pieces in self._hooks[:hooks]:
            if self._size(text) <= self._room(pieces):
                pieces.append((name, text))
                return True
        return False

    def add_pinned(self, copies: list[Copy]) -> tuple[list[Copy], list[Copy]]:
        """Gives those that went in whole, and those that are named by their path."""
        # Each has its path in first, so that no large skill can crowd out a later one altogether.
        named = [copy for copy in copies if self.add(messages.pinned_by_path(copy), copy.name)]
        whole, by_path = [], []
        for copy in named:
            for pieces in self._hooks:
                pieces[:] = [piece for piece in pieces if piece[0] != copy.name]
            if self.add(messages.pinned(copy), copy.name) or self._add_in_parts(copy):
                whole.append(copy)
            else:
                self.add(messages.pinned_by_path(copy), copy.name)
                by_path.append(copy)
        return whole, by_path

    def _room(self, pieces: list[tuple[str, str]]) -> int:
        return ROOM - sum(self._size(text) + len(_GAP) for _, text in pieces)

    def _add_in_parts(self, copy: Copy) -> bool:
        most = len(self._hooks)
        wrapping = self._size(messages.pinned_part(copy, "", most, most))
        rest, parts = copy.body, []
        for pieces in self._hooks:
            if rest and (room := self._room(pieces) - wrapping) >= _SMALLEST_PART:
                text = self._start_of(rest, room)
                parts.append((pieces, text))
                rest = rest[len(text) :]
        if rest:
            return False
        for number, (pieces, text) in enumerate(parts, 1):
            pieces.append((copy.name, messages.pinned_part(copy, text, number, len(parts))))
        return True

    def _start_of(self, text: str, room: int) -> str:
        """As much as fits, ending with a line or a word where that wastes little."""
        start = text[:room]
        while (size := self._size(start)) > room:
            start = start[: len(start) * room // size]
        if len(start) < len(text):
            for boundary in "\n ":
                if end := start.rfind(boundary, len(start) * 3 // 4) + 1:
                    return start[:end]
        return start
