"""Short names for a fan-out's items, which keep whatever tells them apart."""

import re
from itertools import pairwise

from plait.app.tasks import item_text
from plait.engine.nodes import NodeState
from plait.graph.outputs import as_text
from plait.text import one_line, shared_start

_READ = 2000  # Of an item's text.


class Captions:
    """Works each fan-out through once, so keep one for no longer than a request."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._by_group: dict[str, list[str]] = {}

    def __call__(self, node: NodeState) -> str:
        """Of the item that a node belongs to; empty if there is none."""
        if not (group := node.group) or node.is_retired or not group.items:
            return ""
        if group.id not in self._by_group:
            self._by_group[group.id] = _shortened(_texts(group.items), self._width)
        return self._by_group[group.id][node.indices[-1]]


def _texts(items: list[object]) -> list[str]:
    """A map with no title of its own is shown by the values that differ."""
    texts, maps = list(map(item_text, items)), [item for item in items if isinstance(item, dict)]
    is_titled = len(set(texts)) == len(texts) and texts != list(map(as_text, items))
    if len(maps) == len(items) and not is_titled:
        same = {key for key, value in maps[0].items() if all(m.get(key) == value for m in maps)}
        parts = ([as_text(v) for k, v in m.items() if k not in same or not maps[1:]] for m in maps)
        texts = [" · ".join(part) or text for part, text in zip(parts, texts, strict=True)]
    return [one_line(text, _READ) for text in texts]


def _shortened(texts: list[str], width: int) -> list[str]:
    """A text that is too long loses the start that it shares with another, in whole words."""
    ordered = sorted(set(texts))
    shared = dict.fromkeys(ordered, 0)
    for pair in pairwise(ordered):
        for text in pair:
            shared[text] = max(shared[text], shared_start(*pair))
    return [_from_difference(text, shared[text], width) for text in texts]


def _from_difference(text: str, shared: int, width: int) -> str:
    if len(text) <= width or shared < width // 2:
        return one_line(text, width)
    earliest = min(shared - width // 3, len(text) - width + 1)
    starts = (match.end() for match in re.finditer(r"[\s/_.:-]", text[:shared]))
    start = next((place for place in starts if place >= earliest), earliest)
    return one_line(f"…{text[start:]}", width)
