"""Turns a run's graph into shapes to draw: boxes for its own page, and dots for the dashboard."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

from plait.engine.nodes import NodeState, Phase
from plait.runs.accounts import real
from plait.runs.catalog import Run
from plait.text import counted, format_duration, one_line
from plait.web.captions import Captions
from plait.web.layout import GAP, Box, Layout, Point, lay_out, ranks
from plait.web.words import Look, kind_of, node_look, usd

WIDTH, HEIGHT = 216, 54
_PADDING, _CAPTION, _ARC_ROOM = 14, 26, 30
_URGENT_FIRST = ("wait", "fail", "live", "idle", "pass")
_MINI_WIDTH, _MINI_HEIGHT, _MINI_COLUMNS, _MINI_ROWS = 300, 64, 16, 4


class Arc(NamedTuple):
    path: str
    x: float
    y: float
    declarer: NodeState


class Tile(NamedTuple):
    node: NodeState
    look: Look
    name: str
    facts: str
    width: float
    height: float
    items: list["Item"]  # Of a fan-out that is open.


class Drawing(NamedTuple):
    width: float
    height: float
    tiles: list[tuple[Point, Tile]]
    edges: list[tuple[str, bool]]  # Each path, and whether work has come along it.
    arcs: list[Arc]


class Item(NamedTuple):
    x: float
    y: float
    caption: str
    drawing: Drawing


def top_nodes(run: Run) -> list[NodeState]:
    return [run.state.nodes[node.id] for node in run.state.graph.nodes]


def _parents(nodes: list[NodeState]) -> list[tuple[int, ...]]:
    place = {node.id: index for index, node in enumerate(nodes)}
    return [tuple(place[p] for p in node.node.depends_on if p in place) for node in nodes]


def draw(run: Run, nodes: list[NodeState], is_open: Callable[[NodeState], bool]) -> Drawing:
    tiles = [_tile(run, node, is_open) for node in nodes]
    arcs_to = Counter(node.node.loop for node in nodes if node.node.feedback)
    boxes = tuple(
        Box(tile.width, tile.height, parents, count and (count + 0.8) * _ARC_ROOM)
        for tile, parents in zip(tiles, _parents(nodes), strict=True)
        for count in [arcs_to[tile.node.node.loop]]
    )
    layout = lay_out(boxes)
    edges = [(_curve(way), nodes[a].phase is Phase.PASSED) for (a, _), way in layout.edges.items()]
    placed = list(zip(layout.corners, tiles, strict=True))
    arcs = list(_arcs(layout, tiles))
    width = max([layout.width, *(arc.x + _ARC_ROOM * 0.8 for arc in arcs)])
    return Drawing(width, layout.height, placed, edges, arcs)


def _curve(points: list[Point]) -> str:
    path = "M{:.0f} {:.0f}".format(*points[0])
    for (x0, y0), (x1, y1) in pairwise(points):
        middle = (y0 + y1) / 2
        path += f"C{x0:.0f} {middle:.0f} {x1:.0f} {middle:.0f} {x1:.0f} {y1:.0f}"
    return path


def _arcs(layout: Layout, tiles: list[Tile]) -> Iterator[Arc]:
    """Each goes round the right of its loop, the longer ones outside the shorter."""
    loops: dict[str, dict[str, Point]] = {}
    for (x, y), tile in zip(layout.corners, tiles, strict=True):
        if loop := tile.node.node.loop:
            loops.setdefault(loop, {})[tile.node.id] = (x + tile.width, y + HEIGHT / 2)
    drawn: Counter[str] = Counter()
    declarers = [tile.node for tile in tiles if tile.node.node.feedback and tile.node.node.loop]
    for node in sorted(declarers, key=lambda node: loops[node.node.loop][node.id][1]):
        sides = loops[node.node.loop]
        (x0, y0), (x1, y1) = sides[node.id], sides[node.node.loop]
        drawn[node.node.loop] += 1
        far = max(x for x, _ in sides.values()) + drawn[node.node.loop] * _ARC_ROOM
        path = f"M{x0:.0f} {y0:.0f}H{far - 10:.0f}q10 0 10-10V{y1 + 10:.0f}q0-10-10-10H{x1 + 1:.0f}"
        yield Arc(path, far, y0 - 44, node)


def _tile(run: Run, node: NodeState, is_open: Callable[[NodeState], bool]) -> Tile:
    look = node_look(run, node)
    name = node.id.removeprefix(f"{node.group.id}/{node.indices[-1]}/") if node.group else node.id
    name = name if len(name) <= 20 else f"{name[:8]}…{name[-11:]}"
    tile = Tile(node, look, name, _facts(run, node, look), WIDTH, HEIGHT, [])
    if not (node.members and is_open(node)):
        return tile
    members = [list(group) for _, group in groupby(node.members, lambda member: member.indices)]
    drawings = [draw(run, nodes, is_open) for nodes in members]
    width = max(drawing.width for drawing in drawings) + GAP
    height = max(drawing.height for drawing in drawings) + _CAPTION + _PADDING
    columns = min(len(drawings), max(3, math.ceil(math.sqrt(len(drawings) * height / width))))
    caption_of = Captions(28)
    items = [
        Item(
            _PADDING + index % columns * width,
            HEIGHT + _CAPTION + index // columns * height,
            f"{index} · {caption_of(nodes[0])}",
            drawing,
        )
        for index, (nodes, drawing) in enumerate(zip(members, drawings, strict=True))
    ]
    return tile._replace(
        width=columns * width - GAP + 2 * _PADDING,
        height=HEIGHT + math.ceil(len(items) / columns) * height,
        items=items,
    )


def _facts(run: Run, node: NodeState, look: Look) -> str:
    facts = [look.label]
    if node.items is not None:
        done = sum(end.phase is Phase.PASSED for end in run.state.exits(node))
        waiting = sum(member.phase is Phase.WAITING for member in node.with_members())
        facts = [f"{waiting} need you" if waiting else look.label]
        facts.append(f"{done}/{counted(len(node.items), 'item')}")
    elif node.is_settled and node.attempts:
        spent = real(run.state, node.cost).usd
        facts.append(usd(spent) if spent else format_duration(node.seconds))
    else:
        facts.append(kind_of(node))
    return one_line(" · ".join(facts), 28)


class Dot(NamedTuple):
    x: float
    y: float
    look: Look
    title: str


class Mini(NamedTuple):
    dots: list[Dot]
    lines: str


def miniature(run: Run) -> Mini:
    """From left to right. In a large graph a dot stands for many nodes, and shows the worst."""
    nodes = top_nodes(run)
    parents = _parents(nodes)
    rank = ranks(parents)
    depth = max(rank, default=0) + 1
    count = min(depth, _MINI_COLUMNS)
    columns: list[list[int]] = [[] for _ in range(count)]
    for index in range(len(nodes)):
        columns[rank[index] * count // depth].append(index)
    step = min(44, (_MINI_WIDTH - 20) / max(1, count - 1))
    spots: dict[int, Point] = {}
    dots = []
    for number, column in enumerate(columns):
        column.sort(key=lambda i: min((spots[p][1] for p in parents[i] if p in spots), default=0))
        rows = min(_MINI_ROWS, math.ceil(len(column) * count / depth))
        for row in range(rows):
            share = column[row * len(column) // rows : (row + 1) * len(column) // rows]
            x = round(10 + number * step)
            y = round(_MINI_HEIGHT / 2 + (row - (rows - 1) / 2) * (16 if rows > 3 else 22))
            spots |= dict.fromkeys(share, (x, y))
            looks = ((node_look(run, nodes[index]), nodes[index].id) for index in share)
            look, name = min(looks, key=lambda pair: _URGENT_FIRST.index(pair[0].tone))
            more = f" (and {len(share) - 1:,} more)" * (len(share) > 1)
            dots.append(Dot(x, y, look, f"{name}: {look.label}{more}"))
    joined = {(spots[p], spots[child]) for child, above in enumerate(parents) for p in above}
    lines = (
        f"M{x0} {y0}C{(x0 + x1) / 2} {y0} {(x0 + x1) / 2} {y1} {x1} {y1}"
        for (x0, y0), (x1, y1) in sorted(joined)
        if x0 != x1
    )
    return Mini(dots, "".join(lines))
