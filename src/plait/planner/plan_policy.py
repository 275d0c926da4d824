"""What a planner may write. Every key of a graph is allowed, bounded or refused."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from plait.capabilities import (
    CAPABILITIES,
    capabilities_of,
)
from plait.graph import keys
from plait.graph.problems import Report
from plait.graph.shapes import Fields
from plait.graph.tree import Map, locate
from plait.text import listed, parse_duration

MAX_NODES = 50
MAX_REPEATS = 3


class Rights(NamedTuple):
    tools: list[str]
    runtime: str


class KeyPolicy(NamedTuple):
    kind: str
    rule: str = ""
    holds: Callable[[Any, Rights], bool] = lambda value, rights: True


ALLOWED = KeyPolicy("allowed")


def _refused(reason: str) -> KeyPolicy:
    return KeyPolicy("refused", reason, lambda value, rights: False)


def _bounded(rule: str, holds: Callable[[Any, Rights], bool]) -> KeyPolicy:
    return KeyPolicy("bounded", rule, holds)


def _at_most(duration: str) -> KeyPolicy:
    most = parse_duration(duration) or 0
    return _bounded(
        f"it is {duration} at most", lambda text, _: (parse_duration(text) or 0) <= most
    )


_MODELS = "; ".join(
    f"{', '.join(can.plan_models[:-1])} or {can.plan_models[-1]}, on {name}"
    for name, can in CAPABILITIES.items()
    if can.plan_models
)
_SHELL = _refused("only the user gives Plait a command or an environment")
_PLACE = _refused("only the user says where work happens")
_CHOICE = _refused("Plait chooses agents and skills")
_PROOF = _refused("Plait proves the user's check, and only the user says how")
_SHAPE = _refused("a plan is a flat list of nodes that all run")
_SANDBOX = _bounded("it can only be true", lambda value, _: value is True)
_REPEATS = _bounded(f"it is {MAX_REPEATS} at most", lambda count, _: count <= MAX_REPEATS)

POLICY: dict[Fields, dict[str, KeyPolicy]] = {
    keys.GRAPH: {
        **dict.fromkeys(("name", "version", "concurrency", "on_fail", "planned"), ALLOWED),
        **dict.fromkeys(("budget_usd", "max_calls", "nodes"), ALLOWED),
        "inputs": _bounded(
            "it is a list of names, with no defaults", lambda v, _: isinstance(v, list)
        ),
        "worktree_setup": _SHELL,
        "worktree_copy": _PLACE,
        "sandbox": _SANDBOX,
        "defaults": _SHAPE,
    },
    keys.NODE: {
        **dict.fromkeys(("id", "depends_on", "prompt", "handoff", "budget_usd", "effort"), ALLOWED),
        **dict.fromkeys(("success_check", "retry", "feedback", "may_ask"), ALLOWED),
        "type": _bounded("every node is an agent", lambda kind, _: kind == "claude-run"),
        "runtime": _bounded("it is the run's own", lambda name, rights: name == rights.runtime),
        "model": _bounded(
            f"it is {_MODELS}",
            lambda name, rights: name in capabilities_of(rights.runtime).plan_models,
        ),
        "permission_mode": _bounded("it is never a bypass", lambda m, _: m != "bypassPermissions"),
        "allowed_tools": _bounded(
            "each entry is exactly one of the allowed tools",
            lambda tools, rights: set(tools) <= set(rights.tools),
        ),
        "timeout": _at_most("2h"),
        "sandbox": _SANDBOX,
        "fallback": _refused("only the user says which subscriptions are used"),
        **dict.fromkeys(("run", "env"), _SHELL),
        **dict.fromkeys(("cwd", "worktree", "runs_on", "commit"), _PLACE),
        **dict.fromkeys(("agent", "skills"), _CHOICE),
        **dict.fromkeys(("prove", "protect", "hidden_tests", "test_paths", "test_report"), _PROOF),
        **dict.fromkeys(("use", "with", "nodes", "exit", "for_each", "max_items"), _SHAPE),
        **dict.fromkeys(("when", "trigger_rule", "output_schema", "need", "on_conflict"), _SHAPE),
    },
    keys.CHECK: {
        **dict.fromkeys(("exit_zero", "result_matches", "no_denials"), ALLOWED),
        "verify": _SHELL,
    },
    keys.RETRY: {"max": _REPEATS, "on": ALLOWED, "backoff": _at_most("10m")},
    keys.FEEDBACK: {"max": _REPEATS, "rerun": ALLOWED},
}


def vet(tree: Map, rights: Rights, report: Report) -> None:
    """Reports all that a planner may not write. The ordinary checks come on top of this."""
    nodes = [node for node in tree.items("nodes") if isinstance(node, Map)]
    if len(nodes) > MAX_NODES:
        report.error(locate(tree, "nodes"), f"a plan has {MAX_NODES} nodes at most")
    for subject, holder, fields in [("", tree, keys.GRAPH), *_parts(nodes)]:
        for key in (key for key in holder.entries if key in fields.keys and key in holder):
            policy = POLICY[fields][key]
            value = fields.keys[key].shape.decode(holder.entries[key], key, Report())
            if policy.kind == "refused":
                message = f"{subject}a plan cannot set '{key}'"
                report.error(holder.keys[key], message, policy.rule)
            elif value is not None and not policy.holds(value, rights):
                wrong = (
                    [t for t in value if t not in rights.tools] if key == "allowed_tools" else []
                )
                message = f"{subject}'{key}' is out of bounds ({listed(wrong) or value})"
                report.error(holder.keys[key], message, f"in a plan {policy.rule}")
    for node in nodes:
        if not node.items("allowed_tools"):
            message = f"node '{node.text('id')}': lists no 'allowed_tools'"
            report.error(node.place, message, "a planned node has only the tools that it lists")


def _parts(nodes: list[Map]) -> Iterator[tuple[str, Map, Fields]]:
    for node in nodes:
        subject = f"node '{node.text('id')}': "
        yield subject, node, keys.NODE
        for key, child in node.entries.items():
            shape = keys.NODE.keys[key].shape if key in keys.NODE.keys else None
            if isinstance(shape, Fields) and isinstance(child, Map):
                yield subject, child, shape
