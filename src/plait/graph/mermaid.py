"""A graph as a Mermaid flowchart."""

import re
from collections.abc import Iterator

from plait.graph.model import Graph, Node, display_id
from plait.text import one_line

_BRACKETS = {"agent": "(%s)", "command": "[%s]", "gate": "{{%s}}", "merge": "[/%s\\]"}


def flowchart(graph: Graph) -> str:
    # Ids such as `end` are keywords there, so nodes go by number.
    handles = {node_id: f"n{number}" for number, node_id in enumerate(graph.by_id)}
    return "\n".join(["flowchart TD", *_lines(graph.nodes, handles, "    ")])


def _label(*lines: str) -> str:
    def escape(line: str) -> str:
        return re.sub(r"[^\w ./:,=()*-]", lambda char: f"#{ord(char[0])};", one_line(line, 50))

    return '"' + "<br/>".join(escape(line) for line in lines if line) + '"'


def _lines(nodes: tuple[Node, ...], handles: dict[str, str], indent: str) -> Iterator[str]:
    for node in nodes:
        name, when = display_id(node.id), node.when and f"when {node.when}"
        if node.fan_out:
            source = node.fan_out.source
            each = source.strip("{} ") if isinstance(source, str) else f"{len(source)} items"
            title = _label(f"{name}: for each of {each}", when)
            yield f"{indent}subgraph {handles[node.id]} [{title}]"
            yield from _lines(node.fan_out.nodes, handles, indent + "    ")
            yield f"{indent}end"
        else:
            label = _label(name, node.worktree and f"lane: {node.worktree}", when)
            yield indent + handles[node.id] + _BRACKETS[node.kind] % label
    for node in nodes:
        arrow = "==>|session|" if node.forks_session else "-->"
        yield from (f"{indent}{handles[p]} {arrow} {handles[node.id]}" for p in node.depends_on)
        if node.feedback:
            label = _label(f"feedback, max {node.feedback.max}")
            yield f"{indent}{handles[node.id]} -.->|{label}| {handles[node.feedback.rerun]}"
