"""Order, cycles and paths among nodes, given each one's parents. Unknown parents are ignored."""

from collections.abc import Iterable, Mapping, Sequence

Parents = Mapping[str, Sequence[str]]


def sort(parents: Parents) -> tuple[list[str], list[list[str]]]:
    """The nodes with parents first, and the cycles that were met on the way."""
    done: dict[str, None] = {}
    cycles: list[list[str]] = []
    for root in parents:
        if root in done:
            continue
        path = {root: iter(parents[root])}
        stack = [root]
        while stack:
            parent = next(path[stack[-1]], None)
            if parent is None:
                del path[stack[-1]]
                done[stack.pop()] = None
            elif parent in path:
                if len(cycles) < 20:
                    cycles.append(stack[stack.index(parent) :])
            elif parent in parents and parent not in done:
                path[parent] = iter(parents[parent])
                stack.append(parent)
    return list(done), cycles


def reachable(edges: Parents, starts: Iterable[str]) -> set[str]:
    """The starts, and all that the edges lead to from them."""
    seen = set(starts)
    stack = list(seen)
    while stack:
        for other in edges.get(stack.pop(), ()):
            if other not in seen:
                seen.add(other)
                stack.append(other)
    return seen


def loop_bodies(parents: Parents, arcs: Mapping[str, str]) -> dict[str, list[str]]:
    """For each arc to a strict ancestor, the nodes on a path from its target to its declarer."""
    order, _ = sort(parents)
    rank = {node: position for position, node in enumerate(order)}
    bodies = {}
    for declarer, target in arcs.items():
        if target not in rank or rank[target] >= rank[declarer]:
            continue
        above, stack = {declarer}, [declarer]
        while stack:
            for parent in parents[stack.pop()]:
                if parent not in above and rank.get(parent, -1) >= rank[target]:
                    above.add(parent)
                    stack.append(parent)
        body = {target: None}
        for node in sorted(above, key=rank.__getitem__):
            if any(parent in body for parent in parents[node]):
                body[node] = None
        if declarer in body:
            bodies[declarer] = list(body)
    return bodies


class Ancestry:
    """Answers many "is this an ancestor of that" questions with one bit set for each node."""

    def __init__(self, parents: Parents) -> None:
        self._parents = parents
        self._rank: dict[str, int] = {}
        self._above: dict[str, int] = {}

    def precedes(self, ancestor: str, node: str) -> bool:
        if ancestor in self._parents.get(node, ()):
            return True
        if not self._rank:
            self._index()
        rank = self._rank.get(ancestor)
        return rank is not None and bool(self._above.get(node, 0) >> rank & 1)

    def _index(self) -> None:
        for rank, node in enumerate(sort(self._parents)[0]):
            bits = 0
            for parent in self._parents[node]:
                if parent in self._rank:
                    bits |= self._above[parent] | 1 << self._rank[parent]
            self._rank[node], self._above[node] = rank, bits
