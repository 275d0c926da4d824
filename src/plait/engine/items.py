"""A fan-out's items: which have passed, which are left out, and which a `need` takes."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from typing import Any, NamedTuple

from plait.engine.nodes import NodeState, Phase
from plait.graph.placeholders import Piece, Token, fill


class Item(NamedTuple):
    group: NodeState
    number: int
    members: list[NodeState]

    @property
    def id(self) -> str:
        return f"{self.group.id}/{self.number}"

    @property
    def nodes(self) -> list[NodeState]:
        """With those of the fan-outs inside it."""
        return [node for member in self.members for node in member.with_members()]

    @property
    def is_out(self) -> bool:
        """Whether its lane stays out of a merge. Work that passed after a gap counts as sound."""
        return self.number in self.group.dropped or any(
            member.phase is Phase.FAILED
            or (member.left_out and not any(c.phase is Phase.PASSED for c in member.children))
            for member in self.members
        )

    @property
    def has_passed(self) -> bool:
        phases = {member.phase for member in self.members}
        is_done = Phase.PASSED in phases and phases <= {Phase.PASSED, Phase.SKIPPED}
        return is_done and not self.is_out


def items_of(group: NodeState) -> Iterator[Item]:
    for number, members in groupby(group.members, lambda member: member.indices[-1]):
        yield Item(group, number, list(members))


def why_dropped(node: NodeState) -> str:
    """Why an item around the node is left out; empty if none is."""
    while group := node.group:
        if reason := group.dropped.get(node.indices[-1]):
            return reason
        node = group
    return ""


def may_fail(node: NodeState) -> bool:
    """Inside a fan-out with `need`, a failure is no reason to halt."""
    return bool(node.group and (node.group.need or may_fail(node.group)))


def choose(group: NodeState) -> list[int] | None:
    """The items that meet a `need`, proven ones first. None until there are enough.

    An item with a doubt is taken only when no better one can come.
    """
    passed = [item for item in items_of(group) if item.has_passed]
    ranked = sorted((_rank(item), item.number) for item in passed)[: group.need]
    if len(ranked) < group.need or (group.open_members and ranked[-1][0][0]):
        return None
    return sorted(number for _, number in ranked)


def _rank(item: Item) -> tuple[bool, bool]:
    nodes = item.nodes
    return any(node.doubts for node in nodes), all(node.grade != "proven" for node in nodes)


def filled_model(template: str, inputs: dict[str, str], item: Any, indices: tuple[int, ...]) -> str:
    """The template itself if it does not come to a plain name. An item may be a model's text."""

    def value_of(token: Token) -> Piece:
        if token.kind == "inputs":
            return Piece(inputs[token.name])
        if token.kind == "index":
            return Piece(str(indices[-1]))
        value = item
        for key in filter(None, token.name.split(".")):
            value = value[int(key) if isinstance(value, list) else key]
        return Piece(value if isinstance(value, str) else token.written)

    with suppress(LookupError, TypeError, ValueError):
        name = "".join(piece.text for piece in fill(template, value_of))
        if re.fullmatch(r"(\w[\w.:/@\[\]-]*)?", name):
            return name
    return template
