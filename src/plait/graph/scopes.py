"""Names inside fragments and groups become full ids, such as `review/apply` or `lanes/_/test`."""

from collections.abc import Callable
from typing import NamedTuple

from plait.graph import conditions
from plait.graph.model import ANY_INDEX, MAX_NODES, display_id
from plait.graph.placeholders import NODE_KINDS, Token, rewrite, split_reference
from plait.graph.problems import Place, Report, Unreadable
from plait.graph.shapes import Name
from plait.graph.tree import Items, Map, Scalar, Value, map_scalars
from plait.text import did_you_mean


class Scope:
    """The ids of one list of nodes. A group can also name what is around it; a fragment cannot."""

    def __init__(self, prefix: str = "", outer: "Scope | None" = None, fragment: str = "") -> None:
        self.prefix = prefix
        self.outer = outer
        self.fragment = fragment
        self.ids: set[str] = set()

    def __contains__(self, name: object) -> bool:
        return name in self.ids or (self.outer is not None and name in self.outer)

    def full_id(self, name: str, place: Place, report: Report) -> str:
        if "/" in name:
            hint = "name the group or fragment itself, which stands for its exit"
            report.error(place, f"'{name}' reaches inside a group or fragment", hint)
        elif name in self.ids:
            return self.prefix + name
        elif self.outer:
            return self.outer.full_id(name, place, report)
        elif self.fragment:
            hint = did_you_mean(name, sorted(self.ids), "pass outside values through 'with'")
            report.error(place, f"fragment '{self.fragment}' has no node '{name}'", hint)
        return name


class Entry(NamedTuple):
    """A written node whose names are resolved, with the nodes of its inline group."""

    node: Map
    scope: Scope
    members: list["Entry"]

    def changed(self, change: Callable[[Map], Map]) -> "Entry":
        return Entry(change(self.node), self.scope, [m.changed(change) for m in self.members])


def inner_prefix(node: Map) -> str:
    return f"{node.text('id')}/{ANY_INDEX}/" if "for_each" in node else f"{node.text('id')}/"


def resolve_list(holder: Map, scope: Scope, report: Report) -> list[Entry]:
    """The nodes under `holder`, whose ids join `scope`."""
    nodes = _named_nodes(holder, report)
    scope.ids.update(nodes)
    entries = []
    for name, written in nodes.items():
        node = resolve_names(written.without("nodes"), scope, report)
        node = node.updated({"id": Scalar(scope.prefix + name, written.entries["id"].place)})
        members = []
        if "nodes" in written:
            members = resolve_list(written, Scope(inner_prefix(node), scope), report)
            node = node.updated({"nodes": Items([], written.entries["nodes"].place)})
        entries.append(Entry(node, scope, members))
    return entries


def check_node_count(count: int, place: Place) -> None:
    if count > MAX_NODES:
        message = f"the graph has more than the limit of {MAX_NODES:,} nodes"
        raise Unreadable(place, message, "split it")


def _named_nodes(holder: Map, report: Report) -> dict[str, Map]:
    listed = holder.get("nodes")
    check_node_count(len(holder.items("nodes")), (listed or holder).place)
    if listed and not isinstance(listed, Items):
        report.error(listed.place, "'nodes' must be a list", "start each node with '- id: NAME'")
    elif not holder.items("nodes"):
        report.error((listed or holder).place, "there are no nodes", "list some under 'nodes'")
    nodes: dict[str, Map] = {}
    for node in holder.items("nodes"):
        if not isinstance(node, Map):
            report.error(node.place, "a node must be a map", "write '- id: NAME'")
        elif not (written := node.get("id")):
            report.error(node.place, "this node has no 'id'", "give it a name")
        elif name := Name().decode(written, "id", report):
            if name in nodes:
                hint = f"it is first used on line {nodes[name].entries['id'].place.line}"
                report.error(written.place, f"duplicate id '{name}'", hint)
            else:
                nodes[name] = node
    return nodes


def resolve_names(node: Map, scope: Scope, report: Report) -> Map:
    def in_token(token: Token, scalar: Scalar) -> str:
        if token.kind not in NODE_KINDS:
            return token.written
        name, path = split_reference(token, scope) or (token.name, [])
        if "/" not in name and not scope.prefix:
            return token.written
        full_id = scope.full_id(name, scalar.place.of(token.written), report)
        return token.renamed(".".join((full_id, *path)))

    def in_text(scalar: Scalar) -> Scalar:
        return scalar.with_text(rewrite(scalar.text, lambda token: in_token(token, scalar)))

    def edge(value: Value) -> Value:
        if not isinstance(value, Scalar):
            return value
        return value.with_text(scope.full_id(value.text, value.place, report))

    changes: dict[str, Value] = {}
    if parents := node.items("depends_on"):
        changes["depends_on"] = Items(list(map(edge, parents)), node.entries["depends_on"].place)
    if isinstance(feedback := node.get("feedback"), Map) and (target := feedback.get("rerun")):
        changes["feedback"] = feedback.updated({"rerun": edge(target)})
    if isinstance(when := node.get("when"), Scalar) and scope.prefix:
        changes["when"] = when.with_text(
            conditions.rename(when.text, scope, lambda n: scope.full_id(n, when.place, report))
        )
    resolved = map_scalars(node, in_text)
    assert isinstance(resolved, Map)
    return resolved.updated(changes)


def resolve_exits(node: Map, exits: dict[str, str], ids: set[str], report: Report) -> Map:
    """Lets the id of a spliced group stand for its exit."""

    def in_token(token: Token, scalar: Scalar) -> str:
        found = split_reference(token, ids) if token.kind in NODE_KINDS else None
        if not found or found[0] not in exits:
            return token.written
        if token.kind == "feedback":
            message = f"'{display_id(found[0])}' is several nodes, so it has no feedback"
            report.error(scalar.place.of(token.written), message, "quote it inside the group")
            return "feedback"  # Any plain word, so that it causes no second error.
        return token.renamed(".".join((exits[found[0]], *found[1])))

    def in_text(scalar: Scalar) -> Scalar:
        return scalar.with_text(rewrite(scalar.text, lambda token: in_token(token, scalar)))

    changes: dict[str, Value] = {}
    if parents := node.items("depends_on"):
        edges = [
            p.with_text(exits.get(p.text, p.text)) if isinstance(p, Scalar) else p for p in parents
        ]
        changes["depends_on"] = Items(edges, node.entries["depends_on"].place)
    if isinstance(when := node.get("when"), Scalar):
        changes["when"] = when.with_text(
            conditions.rename(when.text, ids, lambda n: exits.get(n, n))
        )
    resolved = map_scalars(node, in_text)
    assert isinstance(resolved, Map)
    return resolved.updated(changes)
