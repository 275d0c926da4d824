"""Lays out boxes of any size in layers, parents above children, with few crossings."""

import itertools
import math
from collections import defaultdict
from functools import lru_cache
from typing import NamedTuple

from plait.graph import topology

Point = tuple[float, float]

GAP, LAYER_GAP = 24, 40
_SWEEPS = 4
_MOST_BENDS = 5000
_WIDEST_ROW = 8


class Box(NamedTuple):
    width: float
    height: float
    parents: tuple[int, ...]
    margin: float = 0  # Kept free on its right.


class Layout(NamedTuple):
    width: float
    height: float
    corners: list[Point]  # The top left of each box.
    # By parent and child. Each point is joined to the next by a curve that starts and ends upright.
    edges: dict[tuple[int, int], list[Point]]


def ranks(parents: list[tuple[int, ...]]) -> list[int]:
    """Each node's layer. One with no parent stands just above its first child."""
    named = {str(node): [str(parent) for parent in above] for node, above in enumerate(parents)}
    found = [0] * len(parents)
    first_child: dict[int, int] = {}
    for node in map(int, topology.sort(named)[0]):
        found[node] = max((found[parent] + 1 for parent in parents[node]), default=0)
        for parent in parents[node]:
            first_child[parent] = min(first_child.get(parent, found[node]), found[node])
    return [
        rank if parents[node] else max(0, first_child.get(node, 1) - 1)
        for node, rank in enumerate(found)
    ]


class _Layers:
    """The boxes in each layer, with an empty box wherever an edge passes through the layer."""

    def __init__(self, boxes: tuple[Box, ...]) -> None:
        self.boxes, self.rank = list(boxes), ranks([box.parents for box in boxes])
        self.rows: list[list[int]] = [[] for _ in range(max(self.rank) + 1)]
        for node, rank in enumerate(self.rank):
            self.rows[rank].append(node)
        # A layer of hundreds would be a line too long to look at, so it is folded into a block.
        self.columns = max(_WIDEST_ROW, math.isqrt(max(map(len, self.rows)) // 2))
        self.folded = {rank for rank, row in enumerate(self.rows) if len(row) > self.columns}
        self.above: dict[int, list[int]] = defaultdict(list)
        self.below: dict[int, list[int]] = defaultdict(list)
        self.paths: dict[tuple[int, int], list[int]] = {}
        edges = [(parent, child) for child, box in enumerate(boxes) for parent in box.parents]
        has_bends = sum(self.rank[b] - self.rank[a] - 1 for a, b in edges) <= _MOST_BENDS
        for parent, child in edges:
            passed = range(self.rank[parent] + 1, self.rank[child]) if has_bends else ()
            path = [parent, *(self._bend(r) for r in passed if r not in self.folded), child]
            self.paths[parent, child] = path
            for upper, lower in itertools.pairwise(path):
                self.below[upper].append(lower)
                self.above[lower].append(upper)

    def _bend(self, rank: int) -> int:
        self.boxes.append(Box(0, 0, ()))
        self.rank.append(rank)
        self.rows[rank].append(len(self.rank) - 1)
        return len(self.rank) - 1

    def centres(self) -> dict[int, float]:
        """Sweeps down and up, drawing each box towards its neighbours in the layers just swept."""
        x: dict[int, float] = {}
        for sweep in range(2 * _SWEEPS + 1):
            neighbours = self.below if sweep % 2 else self.above
            for rank in range(len(self.rows))[:: -1 if sweep % 2 else 1]:
                row = self.rows[rank]
                wished = {
                    node: sum(near) / len(near) if near else x.get(node, 0)
                    for node in row
                    for near in [[x[other] for other in neighbours[node] if other in x]]
                }
                row.sort(key=lambda node: round(wished[node], 3))
                middle = sum(wished.values()) / max(1, len(row))
                for line in self.lines(rank):
                    wishes = [middle if rank in self.folded else wished[node] for node in line]
                    x.update(zip(line, self._spread(line, wishes), strict=True))
                if rank in self.folded:
                    row.sort()
        return x

    def lines(self, rank: int) -> list[list[int]]:
        if rank not in self.folded:
            return [self.rows[rank]]
        row = sorted(self.rows[rank])
        return [row[start : start + self.columns] for start in range(0, len(row), self.columns)]

    def _spread(self, line: list[int], wishes: list[float]) -> list[float]:
        """As near their wishes as they can stand in this order: boxes that touch move as one."""
        offsets, edge = [], 0.0
        for box in (self.boxes[node] for node in line):
            offsets.append(edge + box.width / 2)
            edge += box.width + box.margin + GAP
        blocks: list[tuple[float, int]] = []
        for wish, offset in zip(wishes, offsets, strict=True):
            shift, count = wish - offset, 1
            while blocks and blocks[-1][0] > shift:
                other, more = blocks.pop()
                shift, count = (shift * count + other * more) / (count + more), count + more
            blocks.append((shift, count))
        shifts = [shift for shift, count in blocks for _ in range(count)]
        return [shift + offset for shift, offset in zip(shifts, offsets, strict=True)]


@lru_cache(maxsize=64)
def lay_out(boxes: tuple[Box, ...]) -> Layout:
    if not boxes:
        return Layout(0, 0, [], {})
    layers = _Layers(boxes)
    x, every = layers.centres(), layers.boxes
    left = min(x[node] - box.width / 2 for node, box in enumerate(every))
    x = {node: round(centre - left) for node, centre in x.items()}
    top: dict[int, float] = {}
    floor: dict[int, float] = {}
    y = 0.0
    for line in (line for rank in range(len(layers.rows)) for line in layers.lines(rank)):
        height = max((every[node].height for node in line), default=0)
        top |= dict.fromkeys(line, y)
        floor |= dict.fromkeys(line, y + height)
        y += height + LAYER_GAP

    def points(path: list[int]) -> list[Point]:
        first, *bends, last = path
        found = [(x[first], top[first] + every[first].height), (x[first], floor[first])]
        found += [(x[bend], level[bend]) for bend in bends for level in (top, floor)]
        return list(dict.fromkeys([*found, (x[last], top[last])]))

    return Layout(
        max(x[node] + box.width / 2 + box.margin for node, box in enumerate(every)),
        y - LAYER_GAP,
        [(x[node] - box.width / 2, top[node]) for node, box in enumerate(boxes)],
        {edge: points(path) for edge, path in layers.paths.items()},
    )
