"""A graph with its fragments spliced and its defaults applied.

`Graph.data` is the same graph as plain data, which is what a run stores.
"""

from collections.abc import Iterator, Mapping
from types import MappingProxyType
from typing import Any, Literal, NamedTuple

from plait.capabilities import Capabilities, capabilities_of
from plait.graph import topology
from plait.text import parse_duration

Json = dict[str, Any]
Kind = Literal["agent", "command", "gate", "merge", "fan-out"]

MAX_NODES = 20_000
MAX_PROMPT_BYTES = 8 << 20
DEFAULT_MAX_ITEMS = 50
# In the id of a node inside `for_each`, this segment stands for the item's index.
ANY_INDEX = "_"


class Verify(NamedTuple):
    command: str
    cwd: str
    timeout: float
    expect_exit: int
    output_matches: str


class Check(NamedTuple):
    exit_zero: bool = False
    result_matches: str = ""
    no_denials: bool = False
    verify: Verify | None = None


class Hidden(NamedTuple):
    source: str
    inside: str  # Where in the project the files go.
    command: str  # If it is not the check's own.


class Proving(NamedTuple):
    is_on: bool = False
    is_strict: bool = False
    protect: tuple[str, ...] = ()
    hidden: Hidden | None = None
    test_paths: tuple[str, ...] = ()
    report: str = ""

    @property
    def is_asked(self) -> bool:
        return self.is_on or bool(self.protect)


class Retry(NamedTuple):
    max: int = 0
    on: tuple[str, ...] = ()
    backoff: float = 0


class Feedback(NamedTuple):
    rerun: str
    max: int


class Fallback(NamedTuple):
    runtime: str
    model: str
    effort: str


class FanOut(NamedTuple):
    source: str | list[Any]
    max_items: int
    nodes: tuple["Node", ...]
    exit: str
    need: int = 0  # How many items must pass; 0 for all.


class Node(NamedTuple):
    id: str
    kind: Kind
    depends_on: tuple[str, ...]
    prompt: str
    run: str
    cwd: str
    env: Mapping[str, str]
    runtime: str
    model: str
    effort: str
    agent: str
    skills: tuple[str, ...] | Literal["auto"]
    allowed_tools: tuple[str, ...]
    permission_mode: str
    budget_usd: float
    timeout: float
    forks_session: bool
    worktree: str
    runs_on: str
    commit: bool
    output_schema: Json | None
    check: Check
    proving: Proving
    retry: Retry
    feedback: Feedback | None
    when: str
    trigger_rule: str
    survives_halt: bool
    fan_out: FanOut | None
    data: Json
    commit_message: str = ""
    may_ask: bool = False
    on_conflict: str = "fail"
    # The further paths that it may write; None if it does not ask for the sandbox.
    sandbox: tuple[str, ...] | None = None
    fallback: tuple[Fallback, ...] = ()
    # The target of the feedback loop that it is part of.
    loop: str = ""
    # Its parents, and every node that could still send one of them back.
    waits_for: tuple[str, ...] = ()

    @property
    def calls_agent(self) -> bool:
        return self.kind == "agent" or self.on_conflict == "resolve"

    @property
    def can(self) -> Capabilities:
        return capabilities_of(self.runtime)

    @property
    def choices(self) -> tuple["Node", ...]:
        """Itself, and then the node that each of its fallbacks would make it."""
        if not self.fallback:
            return (self,)
        return self, *(self._replace(**entry._asdict(), fallback=()) for entry in self.fallback)

    @property
    def is_proved(self) -> bool:
        return self.proving.is_on and bool(self.run or self.check.verify)

    def templates(self) -> Iterator[tuple[tuple[str, ...], str]]:
        """Each text in which placeholders expand, with its path of keys."""
        found = [(("prompt",), self.prompt), (("run",), self.run), (("cwd",), self.cwd)]
        yield from (entry for entry in found if entry[1])
        for name, value in self.env.items():
            yield ("env", name), value
        if verify := self.check.verify:
            yield ("success_check", "verify", "command"), verify.command
            yield ("success_check", "verify", "cwd"), verify.cwd
        if hidden := self.proving.hidden:
            yield ("hidden_tests", "from"), hidden.source
            yield ("hidden_tests", "command"), hidden.command
        if "{{" in self.model:
            yield ("model",), self.model
        if self.commit_message:
            yield ("commit",), self.commit_message
        if self.fan_out:
            yield from ((("for_each",), text) for text in _texts(self.fan_out.source))

    def instance(self, indices: tuple[int, ...]) -> "Node":
        """This node of a fan-out, for one item. Nested fan-outs give several indices."""
        feedback = self.feedback
        return self._replace(
            id=with_indices(self.id, indices),
            depends_on=tuple(with_indices(name, indices) for name in self.depends_on),
            waits_for=tuple(with_indices(name, indices) for name in self.waits_for),
            loop=with_indices(self.loop, indices),
            feedback=feedback and Feedback(with_indices(feedback.rerun, indices), feedback.max),
            worktree=self.worktree and lane_instance(self.worktree, indices),
        )


class Input(NamedTuple):
    default: str | None
    description: str


class Graph:
    def __init__(self, data: Json) -> None:
        self.data = data
        self.name: str = data.get("name") or ""
        self.inputs = _inputs(data.get("inputs") or [])
        self.concurrency: int = data.get("concurrency") or 0
        self.halts_on_failure: bool = data.get("on_fail") != "continue"
        self.budget_usd: float = max(data.get("budget_usd") or 0, 0)
        self.max_calls: int = data.get("max_calls") or 0
        self.is_planned = bool(data.get("planned"))
        self.worktree_setup: str = data.get("worktree_setup") or ""
        self.worktree_copy: list[str] = data.get("worktree_copy") or []
        # A trial removes each lane itself, and decides what its agents are to load.
        self.is_trial = "x-trial" in data
        self.nodes = _nodes(data.get("nodes") or [])
        # With the nodes inside fan-outs.
        self.by_id = {node.id: node for node in _walk(self.nodes)}
        self.has_sandbox = any(node.sandbox is not None for node in self.by_id.values())
        # Each lane's name, with the number of fan-outs around a node that uses it.
        self.lanes = {(n.worktree, fan_out_depth(n.id)) for n in self.by_id.values() if n.worktree}

    @property
    def runtimes(self) -> list[str]:
        return sorted({node.runtime for node in self.agents})

    @property
    def agents(self) -> list[Node]:
        """Each node that calls an agent, once for each of its choices."""
        return [one for node in self.by_id.values() if node.calls_agent for one in node.choices]

    def siblings(self) -> Iterator[tuple[Node, ...]]:
        """The top-level nodes, then those of each fan-out. Edges stay within one of these."""
        yield self.nodes
        yield from (node.fan_out.nodes for node in self.by_id.values() if node.fan_out)

    def bind(self, given: Mapping[str, str]) -> dict[str, str]:
        defaults = {name: i.default for name, i in self.inputs.items() if i.default is not None}
        return {**defaults, **given}


def with_indices(node_id: str, indices: tuple[int, ...]) -> str:
    for index in indices:
        node_id = node_id.replace(f"/{ANY_INDEX}", f"/{index}", 1)
    return node_id


def lane_instance(name: str, indices: tuple[int, ...]) -> str:
    return "-".join((name, *map(str, indices)))


def enclosing_fan_out(node_id: str) -> str:
    """The id of the innermost `for_each` around a node; empty at the top level."""
    return node_id.rpartition(f"/{ANY_INDEX}")[0]


def fan_out_depth(node_id: str) -> int:
    return node_id.count(f"/{ANY_INDEX}")


def display_id(node_id: str) -> str:
    return node_id.replace(f"/{ANY_INDEX}", "/*")


def kind_of(data: Json) -> Kind:
    if "for_each" in data:
        return "fan-out"
    if data.get("type") == "gate":
        return "gate"
    if data.get("type") == "merge":
        return "merge"
    return "command" if "run" in data else "agent"


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for child in value.values() if isinstance(value, dict) else value:
            yield from _texts(child)


def _walk(nodes: tuple[Node, ...]) -> Iterator[Node]:
    for node in nodes:
        yield node
        if node.fan_out:
            yield from _walk(node.fan_out.nodes)


def _inputs(declared: list[str] | dict[str, Json | None]) -> dict[str, Input]:
    specs = declared if isinstance(declared, dict) else dict.fromkeys(declared)
    return {
        name: Input((spec or {}).get("default"), (spec or {}).get("description", ""))
        for name, spec in specs.items()
    }


def _nodes(entries: list[Json]) -> tuple[Node, ...]:
    nodes = {entry["id"]: _node(entry) for entry in entries}
    arcs = {node.id: node.feedback.rerun for node in nodes.values() if node.feedback}
    if not arcs:
        return tuple(nodes.values())
    bodies = topology.loop_bodies(parents_of(tuple(nodes.values())), arcs)
    loop_of = {member: arcs[declarer] for declarer, body in bodies.items() for member in body}
    declarers: dict[str, list[str]] = {}
    for declarer in bodies:
        declarers.setdefault(arcs[declarer], []).append(declarer)

    def wired(node: Node) -> Node:
        own = loop_of.get(node.id, "")
        loops = dict.fromkeys(loop_of.get(parent, own) for parent in node.depends_on)
        judges = [judge for loop in loops if loop != own for judge in declarers[loop]]
        return node._replace(loop=own, waits_for=tuple(dict.fromkeys([*node.depends_on, *judges])))

    return tuple(map(wired, nodes.values()))


def parents_of(siblings: tuple[Node, ...]) -> dict[str, tuple[str, ...]]:
    return {node.id: node.depends_on for node in siblings}


_NO_ENV: Mapping[str, str] = MappingProxyType({})
_NO_CHECK, _NO_PROVING, _NO_RETRY = Check(), Proving(), Retry()


def _node(data: Json) -> Node:
    get, kind = data.get, kind_of(data)
    parents = tuple(dict.fromkeys(get("depends_on") or ()))
    check, retry, feedback = get("success_check"), get("retry"), get("feedback")
    return Node(
        id=data["id"],
        kind=kind,
        depends_on=parents,
        waits_for=parents,
        prompt=get("prompt") or "",
        run=get("run") or "",
        cwd=get("cwd") or "",
        env=get("env") or _NO_ENV,
        runtime=get("runtime") or "",
        model=get("model") or "",
        effort=get("effort") or "",
        agent=get("agent") or "",
        skills="auto" if get("skills") == "auto" else tuple(dict.fromkeys(get("skills") or ())),
        allowed_tools=tuple(get("allowed_tools") or ()),
        permission_mode=get("permission_mode") or "dontAsk",
        budget_usd=max(get("budget_usd") or 0, 0),
        timeout=_seconds(get("timeout"), 20 * 60),
        forks_session=get("handoff") == "session",
        worktree=get("worktree") or "",
        runs_on=get("runs_on") or "",
        commit=bool(get("commit")),
        commit_message=data["commit"] if isinstance(get("commit"), str) else "",
        # A reply in a schema has no last line to ask in.
        may_ask=bool(get("may_ask")) and get("output_schema") is None,
        on_conflict=(kind == "merge" and get("on_conflict")) or "fail",
        fallback=_fallback(data) if get("fallback") else (),
        sandbox=_sandbox(get("sandbox")),
        output_schema=get("output_schema"),
        check=_check(check) if check and kind != "gate" else _NO_CHECK,
        proving=_proving(data),
        retry=_retry(retry) if retry else _NO_RETRY,
        feedback=Feedback(feedback["rerun"], feedback["max"]) if feedback else None,
        when=get("when") or "",
        trigger_rule=get("trigger_rule") or "all_success",
        survives_halt=get("trigger_rule") == "all_done" or "survives_halt" in data,
        fan_out=_fan_out(data) if kind == "fan-out" else None,
        data=data,
    )


def _fallback(data: Json) -> tuple[Fallback, ...]:
    """A model or an effort does not carry over to another runtime. Repeats are left out."""
    own = Fallback(*(data.get(key) or "" for key in Fallback._fields))
    entries = {own[:2]: own}
    for entry in data["fallback"]:
        runtime = entry.get("runtime") or own.runtime
        model, effort = own[1:] if runtime == own.runtime else ("", "")
        one = Fallback(runtime, entry.get("model") or model, entry.get("effort") or effort)
        entries.setdefault(one[:2], one)
    return tuple(entries.values())[1:]


def _sandbox(data: Json | bool | None) -> tuple[str, ...] | None:
    if isinstance(data, dict):
        return tuple(data.get("write") or ())
    return () if data else None


def _seconds(text: str | None, default: float) -> float:
    return (text and parse_duration(text)) or default


def _check(data: Json) -> Check:
    verify = data.get("verify")
    return Check(
        bool(data.get("exit_zero")),
        data.get("result_matches") or "",
        bool(data.get("no_denials")),
        _verify(verify) if verify else None,
    )


def _verify(data: Json) -> Verify:
    return Verify(
        data["command"],
        data.get("cwd") or "",
        _seconds(data.get("timeout"), 2 * 60),
        data.get("expect_exit") or 0,
        data.get("output_matches") or "",
    )


def _proving(data: Json) -> Proving:
    prove, hidden = data.get("prove"), data.get("hidden_tests")
    if not (prove or hidden or data.get("protect")):
        return _NO_PROVING
    hidden = {"from": hidden} if hidden and isinstance(hidden, str) else hidden
    return Proving(
        bool(prove or hidden),
        prove == "strict",
        tuple(data.get("protect") or ()),
        Hidden(*(hidden.get(key) or "" for key in ("from", "to", "command"))) if hidden else None,
        tuple(data.get("test_paths") or ()),
        data.get("test_report") or "",
    )


def _retry(data: Json) -> Retry:
    return Retry(
        data.get("max") or 0, tuple(data.get("on") or ()), _seconds(data.get("backoff"), 0)
    )


def _fan_out(data: Json) -> FanOut:
    source = data["for_each"]
    # The bound is there for lists that a model wrote.
    default = len(source) if isinstance(source, list) else DEFAULT_MAX_ITEMS
    nodes, need = _nodes(data["nodes"]), data.get("need") or 0
    return FanOut(source, data.get("max_items", default), nodes, data["exit"], need)
