"""A decoded graph that is still being checked, with the place of everything in it."""

from functools import cached_property

from plait.graph.model import Graph, Node, display_id, enclosing_fan_out, parents_of
from plait.graph.problems import Place, Report
from plait.graph.topology import Ancestry, loop_bodies
from plait.graph.tree import Map, Scalar, locate


class Draft:
    def __init__(
        self, graph: Graph, tree: Map, written: dict[str, Map], misread: set[str], report: Report
    ) -> None:
        """A `misread` node has a key or a value that was refused, and may only seem to lack one."""
        self.misread = misread
        self.graph = graph
        self.tree = tree
        self.written = written
        self.report = report

    def place(self, node: Node, *path: str | int) -> Place:
        return locate(self.written[node.id], *path)

    def edge(self, node: Node, parent: str) -> Place:
        edges = self.written[node.id].items("depends_on")
        places = (e.place for e in edges if isinstance(e, Scalar) and e.text == parent)
        return next(places, self.place(node, "depends_on"))

    def error(self, node: Node, place: Place, message: str, suggestion: str = "") -> None:
        self.report.error(place, f"node '{display_id(node.id)}': {message}", suggestion)

    def warn(self, node: Node, place: Place, message: str, suggestion: str = "") -> None:
        self.report.warn(place, f"node '{display_id(node.id)}': {message}", suggestion)

    def parents(self, node: Node) -> list[Node]:
        """The nodes that a fan-out starts with have the fan-out's parents."""
        by_id = self.graph.by_id
        while not node.depends_on and (outer := enclosing_fan_out(node.id)):
            node = by_id[outer]
        return [by_id[parent] for parent in node.depends_on if parent in by_id]

    @cached_property
    def edges(self) -> dict[str, tuple[str, ...]]:
        return {n.id: tuple(p.id for p in self.parents(n)) for n in self.graph.by_id.values()}

    @cached_property
    def ancestry(self) -> Ancestry:
        return Ancestry(self.edges)

    @cached_property
    def bodies(self) -> dict[str, list[str]]:
        """The body of each sound feedback arc, by its declarer."""
        found: dict[str, list[str]] = {}
        for siblings in self.graph.siblings():
            if arcs := {node.id: node.feedback.rerun for node in siblings if node.feedback}:
                found |= loop_bodies(parents_of(siblings), arcs)
        return found

    def surroundings(self, node: Node) -> list[Node]:
        """The node, then each fan-out around it."""
        outer = enclosing_fan_out(node.id)
        return [node, *self.surroundings(self.graph.by_id[outer])] if outer else [node]
