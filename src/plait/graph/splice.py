"""Flattens fragments and inline groups. What remains nested is each `for_each` and its nodes."""

from typing import NamedTuple

from plait.graph import conditions
from plait.graph.fragments import Fragment, Library, bindings, substitute
from plait.graph.keys import NODE
from plait.graph.model import ANY_INDEX, display_id
from plait.graph.placeholders import ITEM_KINDS, split_reference, tokens
from plait.graph.problems import Report
from plait.graph.scopes import (
    Entry,
    Scope,
    check_node_count,
    inner_prefix,
    resolve_exits,
    resolve_list,
    resolve_names,
)
from plait.graph.tree import Items, Map, Scalar, Value, check_weight, locate, scalars
from plait.text import did_you_mean

_FAN_OUT_KEYS = ("id", "depends_on", "for_each", "max_items", "need", "when", "trigger_rule")
_GROUP_KEYS = (*_FAN_OUT_KEYS, "cwd", "worktree", "runs_on", "env", "sandbox")


class Flat(NamedTuple):
    node: Map
    members: list["Flat"]
    # Its error is already reported. It is kept so that what names it causes no more.
    is_broken: bool = False
    survives_halt: bool = False  # It is in a group whose rule is all_done.


class Splice(NamedTuple):
    node: str
    fragment: Fragment
    ids: list[str]
    overridden: list[str]
    bound_tools: list[str]


class Splicer:
    def __init__(self, graph_path: str, report: Report) -> None:
        self.report = report
        self.splices: list[Splice] = []
        # The exit of each group that was flattened away.
        self.exits: dict[str, str] = {}
        self._library = Library(graph_path, report)
        self._ids: set[str] = set()
        self._weight = 0

    def splice(self, graph: Map) -> list[Flat]:
        entries = resolve_list(graph, Scope(), self.report)
        flats = self._flatten(entries, ())
        return self._with_exits(flats, self._ids | set(self.exits)) if self.exits else flats

    def _with_exits(self, flats: list[Flat], ids: set[str]) -> list[Flat]:
        return [
            flat._replace(
                node=resolve_exits(flat.node, self.exits, ids, self.report),
                members=self._with_exits(flat.members, ids),
            )
            for flat in flats
        ]

    def _flatten(self, entries: list[Entry], chain: tuple[str, ...]) -> list[Flat]:
        return [flat for entry in entries for flat in self._expand(entry, chain)]

    def _expand(self, entry: Entry, chain: tuple[str, ...]) -> list[Flat]:
        node = entry.node
        if "use" in node:
            return self._use(entry, chain) or [self._broken(node)]
        if "with" in node:
            self.report.error(node.keys["with"], "'with' needs 'use'", "name the fragment")
        if "nodes" in node:
            self._refuse_other_keys(node, "nodes", "exit")
            return self._group(node, node, entry.members, chain) or [self._broken(node)]
        return [self._single(node)]

    def _keep(self, node: Map, members: list[Flat]) -> Flat:
        self._ids.add(node.text("id"))
        self._weight += node.weight
        check_weight(self._weight, node.place)
        check_node_count(len(self._ids), node.place)
        return Flat(node, members)

    def _broken(self, node: Map) -> Flat:
        return self._keep(node.only("id", "depends_on"), [])._replace(is_broken=True)

    def _single(self, node: Map) -> Flat:
        if "for_each" not in node:
            return self._keep(node, [])
        if "feedback" in node:
            hint = "put both ends of the loop in a 'nodes' group under the for_each"
            self.report.error(node.keys["feedback"], "a for_each cannot have 'feedback'", hint)
        member_id = Scalar(f"{node.text('id')}/{ANY_INDEX}", node.entries["id"].place)
        member = node.without(*_FAN_OUT_KEYS, "feedback").updated({"id": member_id})
        return self._fan_out(node, [self._keep(member, [])], member_id)

    def _fan_out(self, site: Map, members: list[Flat], exit_id: Scalar) -> Flat:
        node = site.only(*_FAN_OUT_KEYS).updated({"exit": exit_id})
        if conditions.mentions_item(site.text("when")):
            node = node.without("when")
            members = [_enter(member, site.only("when")) for member in members]
        return self._keep(node, members)

    def _group(
        self, site: Map, holder: Map, entries: list[Entry], chain: tuple[str, ...]
    ) -> list[Flat]:
        exit_id = self._exit(holder, inner_prefix(site), entries)
        members = [_inherit(flat, site) for flat in self._flatten(entries, chain)]
        if not exit_id:
            return []
        exit_id = exit_id.with_text(self.exits.get(exit_id.text, exit_id.text))
        if "for_each" in site:
            return [self._fan_out(site, members, exit_id)]
        self.exits[site.text("id")] = exit_id.text
        return [_enter(flat, site.only("depends_on", "when", "trigger_rule")) for flat in members]

    def _exit(self, holder: Map, prefix: str, entries: list[Entry]) -> Scalar | None:
        names = [entry.node.text("id").removeprefix(prefix) for entry in entries]
        place, name = locate(holder, "exit"), holder.text("exit")
        if "exit" not in holder:
            edges = (edge for entry in entries for edge in entry.node.items("depends_on"))
            parents = {edge.text for edge in edges if isinstance(edge, Scalar)}
            sinks = [name for name in names if prefix + name not in parents]
            if len(sinks) > 1:
                message = f"this group ends in several nodes ({', '.join(sinks)})"
                self.report.error(place, message, "name the one that gives its result in 'exit'")
            return Scalar(prefix + (sinks or names)[-1], place) if names else None
        if name not in names:
            hint = did_you_mean(name, names, "name one of its own nodes")
            self.report.error(place, f"the exit '{name}' is not a node here", hint)
            return None
        return Scalar(prefix + name, place)

    def _refuse_other_keys(self, site: Map, *allowed: str) -> None:
        for key in site.entries:
            if key in NODE.keys and key in site and key not in (*_GROUP_KEYS, *allowed):
                message = f"'{key}' cannot be set on a group of nodes"
                self.report.error(site.keys[key], message, "set it on the nodes inside")
            elif key not in NODE.keys and not key.startswith("x-"):
                NODE.on_unknown(site, key, NODE, self.report)

    def _bind(self, site: Map, chain: tuple[str, ...]) -> tuple[Fragment, dict[str, Value]] | None:
        if "prompt" in site:
            hint = "the fragment has the prompt; pass text to it through 'with'"
            self.report.error(site.keys["prompt"], "'prompt' cannot stand beside 'use'", hint)
        fragment = self._library.find(site.entries["use"], chain)
        bound = bindings(fragment, site, self.report) if fragment else None
        return (fragment, bound) if fragment and bound is not None else None

    def _use(self, entry: Entry, chain: tuple[str, ...]) -> list[Flat]:
        site = entry.node
        if not (found := self._bind(site, chain)):
            return []
        fragment, bound = found
        if fragment.node:
            node = self._merge(site, entry.scope, fragment, bound, chain)
            return [self._single(node)] if node else []
        self._refuse_other_keys(site, "use", "with", "prompt")
        self._check_bound(site, fragment, bound)
        scope = Scope(inner_prefix(site), fragment=fragment.name)
        entries = [
            written.changed(lambda node: substitute(node, bound, self.report))
            for written in resolve_list(fragment.tree, scope, self.report)
        ]
        ids = [display_id(entry.node.text("id")) for entry in entries]
        tools = _bound_tools(fragment.tree.items("nodes"), bound)
        self.splices.append(Splice(display_id(site.text("id")), fragment, ids, [], tools))
        return self._group(site, fragment.tree, entries, (*chain, fragment.name))

    def _merge(
        self,
        site: Map,
        scope: Scope,
        fragment: Fragment,
        bound: dict[str, Value],
        chain: tuple[str, ...],
    ) -> Map | None:
        """The site's keys over those of a single-node fragment."""
        assert fragment.node
        own = site.without("use", "with")
        overridden = [key for key in own.entries if key in own and key in fragment.node]
        tools = [] if "allowed_tools" in own else _bound_tools([fragment.node], bound)
        self.splices.append(Splice(display_id(site.text("id")), fragment, [], overridden, tools))
        base = substitute(resolve_names(fragment.node, scope, self.report), bound, self.report)
        if "use" not in base:
            if "with" in base:
                self.report.error(base.keys["with"], "'with' needs 'use'", "name the fragment")
            return base.under(own)
        chain = (*chain, fragment.name)
        if not (found := self._bind(base, chain)):
            return None
        if not found[0].node:
            message = f"a single-node fragment cannot use '{found[0].name}', which has 'nodes'"
            self.report.error(locate(base, "use"), message)
            return None
        merged = self._merge(base.updated({"id": site.entries["id"]}), scope, *found, chain)
        return merged and merged.under(own)

    def _check_bound(self, site: Map, fragment: Fragment, bound: dict[str, Value]) -> None:
        nodes = fragment.tree.items("nodes")
        fans_out = any(isinstance(node, Map) and "for_each" in node for node in nodes)
        for scalar in (scalar for value in bound.values() for scalar in scalars(value)):
            for token in tokens(scalar.text):
                place = scalar.place.of(token.written)
                if token.kind in ITEM_KINDS and fans_out:
                    message = f"{token.written} would mean the item of the fragment's own for_each"
                    self.report.error(place, message, "pass it on through an earlier node")
                elif token.kind in ("artifacts", "outputs") and split_reference(
                    token, [site.text("id")]
                ):
                    message = f"{token.written} is the result of this very fragment"
                    self.report.error(place, message, "name an earlier node")


def _inherit(flat: Flat, site: Map) -> Flat:
    """Gives a node the group's directory, lane and variables, unless it has its own."""
    if flat.members:
        return flat._replace(members=[_inherit(member, site) for member in flat.members])
    node = site.only("cwd", "worktree", "runs_on", "env", "sandbox").under(flat.node)
    outer, own = site.get("env"), flat.node.get("env")
    if isinstance(outer, Map) and isinstance(own, Map):
        node = node.updated({"env": outer.under(own)})
    return flat._replace(node=node)


def _enter(flat: Flat, entrance: Map) -> Flat:
    """Gives a group's condition to all its nodes, and its parents and rule to the first ones."""
    if entrance.text("trigger_rule") == "all_done":
        flat = flat._replace(survives_halt=True)
    if flat.node.items("depends_on"):
        node = entrance.only("when").under(flat.node)
    else:
        node = entrance.under(flat.node.without("depends_on"))
    if "when" in entrance and "when" in flat.node:
        both = f"({entrance.text('when')}\n) && ({flat.node.text('when')}\n)"
        node = node.updated({"when": Scalar(both, locate(flat.node, "when"))})
    return flat._replace(node=node)


def _bound_tools(nodes: list[Value], bound: dict[str, Value]) -> list[str]:
    """The tool grants that the site chose, which a reader of the fragment cannot see."""
    found: list[str] = []
    for node in nodes:
        tools = node.get("allowed_tools") if isinstance(node, Map) else None
        if tools and any("{{" in scalar.text for scalar in scalars(tools)):
            holder = Map({"tools": Items([tools], tools.place)}, {}, tools.place)
            found += (scalar.text for scalar in scalars(substitute(holder, bound, Report())))
    return list(dict.fromkeys(found))
