"""Reads a graph file, and finds every problem in it at once."""

from collections.abc import Mapping
from typing import NamedTuple

from plait.capabilities import DEFAULT_RUNTIME
from plait.graph import conditions
from plait.graph.advice import advise
from plait.graph.check_advice import unfit_defaults
from plait.graph.check_loops import check_loops
from plait.graph.check_nodes import check_nodes
from plait.graph.check_references import check_references
from plait.graph.draft import Draft
from plait.graph.keys import AGENT_KEYS_AND_BUDGET, GRAPH, NODE
from plait.graph.model import Graph, Json, kind_of
from plait.graph.problems import Report, Source, Unreadable
from plait.graph.splice import Flat, Splice, Splicer
from plait.graph.tree import MAX_FILE_BYTES, Map, is_null, parse_tree
from plait.text import read_text


class Loaded(NamedTuple):
    graph: Graph | None  # None if there is an error.
    report: Report
    splices: list[Splice]
    draft: Draft | None = None


def load_graph(
    path: str, runtime: str = DEFAULT_RUNTIME, inputs: Mapping[str, str] | None = None
) -> Loaded:
    """With `inputs`, a placeholder that they leave unbound is an error too."""
    return parse_graph(Source(path, read_text(path, MAX_FILE_BYTES)), runtime, inputs)


def parse_graph(
    source: Source, runtime: str = DEFAULT_RUNTIME, inputs: Mapping[str, str] | None = None
) -> Loaded:
    report = Report()
    splicer = Splicer(source.path, report)
    try:
        tree = parse_tree(source, report)
        if not isinstance(tree, Map):
            message = "the file is empty" if is_null(tree) else "a graph must be a map"
            raise Unreadable(tree.place, message, "list its nodes under 'nodes'")
        data = GRAPH.decode(tree, "graph", report)
        flats = splicer.splice(tree)
    except Unreadable as error:
        report.error(*error.problem[:3])
        return Loaded(None, report, [])

    defaults = data.pop("defaults", {})
    if "sandbox" in data:
        defaults["sandbox"] = _sandbox(data["sandbox"], defaults.get("sandbox"))
    decoder = _Decoder(tree, defaults, runtime, report)
    data["nodes"] = decoder.nodes(flats)
    for node in decoder.conditional:
        known_inputs = {*data.get("inputs", ()), *(inputs or ())}
        node["when"] = conditions.normalize(node["when"], decoder.written, known_inputs)
    graph = Graph(data)

    draft = Draft(graph, tree, decoder.written, decoder.misread, report)
    check_nodes(draft, decoder.broken)
    check_loops(draft, {group: end for group, end in splicer.exits.items() if end in graph.by_id})
    check_references(draft, None if inputs is None else graph.bind(inputs))
    advise(draft)
    return Loaded(None if report.errors else graph, report, splicer.splices, draft)


def _sandbox(outer: Json | bool | None, own: Json | bool | None) -> Json | bool | None:
    """The inner one says whether there is a sandbox. Their paths add up."""
    if own is None or own is False:
        return outer if own is None else own
    paths = [p for one in (outer, own) if isinstance(one, dict) for p in one.get("write", ())]
    return {"write": paths} if paths else True


class _Decoder:
    """Decodes spliced nodes and gives them the graph's defaults."""

    def __init__(self, tree: Map, defaults: Json, runtime: str, report: Report) -> None:
        self.written: dict[str, Map] = {}
        self.broken: set[str] = set()
        self.misread: set[str] = set()
        self.conditional: list[Json] = []
        self._written_defaults = tree.get("defaults")
        self._defaults = {"runtime": runtime, **defaults}
        if entries := defaults.get("fallback"):
            # A model under `defaults` is one of that runtime's, whichever a node has.
            own = {"runtime": self._defaults["runtime"]}
            self._defaults["fallback"] = [own | entry if entry else entry for entry in entries]
        self._report = report

    def nodes(self, flats: list[Flat]) -> list[Json]:
        return [self._node(flat) for flat in flats]

    def _node(self, flat: Flat) -> Json:
        before = self._report.errors_raised
        data: Json = NODE.decode(flat.node, "node", self._report)
        if self._report.errors_raised > before:
            self.misread.add(data["id"])
        self.written[data["id"]] = flat.node
        if flat.is_broken:
            self.broken.add(data["id"])
            return data | {"allowed_tools": [], "output_schema": {}}
        if flat.members:
            data = {"for_each": [], **data, "nodes": self.nodes(flat.members)}
        else:
            data = self._with_defaults(data, flat.node)
        if flat.survives_halt:
            data["survives_halt"] = True
        if "when" in data:
            self.conditional.append(data)
        return data

    def _with_defaults(self, data: Json, written: Map) -> Json:
        kind = kind_of(data)
        calls_agent = kind == "agent" or (kind, data.get("on_conflict")) == ("merge", "resolve")
        unfit: tuple[str, ...] = () if calls_agent else AGENT_KEYS_AND_BUDGET
        if self._written_defaults:
            unfit += unfit_defaults(data)
        if data.get("runtime", self._defaults["runtime"]) != self._defaults["runtime"]:
            unfit += ("model", "effort", "agent", "budget_usd")
        defaults = {k: v for k, v in self._defaults.items() if k not in unfit and kind != "gate"}
        if isinstance(self._written_defaults, Map):
            self.written[data["id"]] = self._written_defaults.only(*defaults).under(written)
        merged = data | {key: value for key, value in defaults.items() if key not in data}
        if "sandbox" in merged:
            merged["sandbox"] = _sandbox(defaults.get("sandbox"), data.get("sandbox"))
        if "env" in merged:
            env = defaults.get("env", {}) | data.get("env", {})
            merged["env"] = {name: value for name, value in env.items() if value is not None}
        return merged
