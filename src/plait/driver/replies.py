"""A rehearsal's replies file: what each node answers, attempt by attempt."""

import re
from typing import Any

from plait.graph.keys import REPLY
from plait.graph.model import ANY_INDEX, Graph, Node
from plait.graph.outputs import as_json
from plait.graph.problems import Report, Unreadable
from plait.graph.shapes import Data
from plait.graph.tree import Items, Map, Scalar, Value, is_null, read_tree
from plait.text import did_you_mean, listed

Json = dict[str, Any]

EVERY_NODE = "*"


def names_for(node_id: str) -> list[str]:
    """What a replies file may call a node, most exact first: lanes/0/impl, lanes/impl, impl."""
    general = re.sub(rf"/(\d+|{ANY_INDEX})(?=/|$)", "", node_id)
    return [node_id, general, general.rpartition("/")[2]]


def load_replies(path: str, graph: Graph, report: Report) -> Json:
    try:
        tree = read_tree(path, report)
        if not isinstance(tree, Map) and not is_null(tree):
            raise Unreadable(tree.place, "replies must be a map", "write 'NODE: its reply'")
    except Unreadable as error:
        report.error(*error.problem[:3])
        return {}
    workers = [node for node in graph.by_id.values() if node.kind not in ("gate", "fan-out")]
    known = {name: node for node in workers for name in names_for(node.id)}
    replies: dict[str, list[Json]] = {}
    entries = tree.entries if isinstance(tree, Map) else {}
    for written, value in entries.items():
        name = written.replace("/*", "")
        node = known.get(name) or known.get(re.sub(r"/\d+(?=/|$)", f"/{ANY_INDEX}", name))
        if node or name == EVERY_NODE:
            turns = value.items if isinstance(value, Items) and value.items else [value]
            replies[name] = [_reply(turn, node, report) for turn in turns]
        elif not name.startswith("x-") and isinstance(tree, Map):
            names = (name for name in known if f"/{ANY_INDEX}" not in name)
            hint = did_you_mean(
                name, names, "a gate is decided with `plait resume`, as in a real run"
            )
            report.error(tree.keys[written], f"'{written}' is no node that gives a reply", hint)
    scripted = {name for key in replies for name in names_for(key)[:2]}
    silent = [n for n in workers if n.kind == "agent" and scripted.isdisjoint(names_for(n.id))]
    if silent and EVERY_NODE not in replies:
        message = f"no reply is scripted for {listed(names_for(node.id)[1] for node in silent)}"
        report.warn(tree.place, message, "each will answer with nothing")
    is_real = any(
        turn.get("shell") or turn.get("do") for turns in replies.values() for turn in turns
    )
    return {"replies": replies, "touches_files": is_real}


def _reply(value: Value, node: Node | None, report: Report) -> Json:
    if isinstance(value, Scalar):
        return {"reply": "" if is_null(value) else value.text}
    is_output = not isinstance(value, Map) or REPLY.keys.keys().isdisjoint(value.entries)
    if is_output and node and node.output_schema is not None:
        return {"reply": as_json(Data().decode(value, "output", report))}
    reply: Json = REPLY.decode(value, "reply", report) or {}
    if "output" in reply:
        reply["reply"] = as_json(reply.pop("output"))
    return reply
