"""What placeholders, conditions and lists stand for at this point in a run."""

import json
import os
from functools import lru_cache
from pathlib import Path
from typing import Any

from plait.engine import records as r
from plait.engine.decide import Question
from plait.engine.nodes import NodeState, Phase
from plait.engine.state import RunState
from plait.executor.interface import Locate
from plait.graph import conditions
from plait.graph.model import MAX_NODES, MAX_PROMPT_BYTES, lane_instance, with_indices
from plait.graph.outputs import as_json, as_text, select
from plait.graph.placeholders import (
    Piece,
    Token,
    Unresolved,
    fill,
    sole_token,
    split_reference,
    tokens,
)
from plait.runs.folder import RunFolder
from plait.text import MIB, encode, one_line

TOO_LONG = (
    f"with its placeholders filled, the text is over the limit of {MAX_PROMPT_BYTES // MIB} MiB; "
    "pass a path instead: {{ artifacts.NODE }}"
)


@lru_cache(maxsize=16)
def _parsed(path: Path, version: tuple[int, ...]) -> Any:
    """Every item of a fan-out may ask for the same output."""
    return json.loads(path.read_bytes())


def branch_of(state: RunState, lane: str) -> str:
    return f"{'omg' if state.created.imported else 'plait'}/{state.id}/{lane}"


class Values:
    def __init__(self, state: RunState, folder: RunFolder, locate: Locate = str) -> None:
        self._locate = locate
        self._state = state
        self._folder = folder

    def pieces(self, template: str, node: NodeState) -> list[Piece]:
        room = MAX_PROMPT_BYTES

        def piece_of(token: Token) -> Piece:
            nonlocal room
            piece = self._piece(token, node)
            # Counted as it grows: a short template can name a long text a thousand times.
            if (room := room - len(piece.text)) < 0:
                raise Unresolved(TOO_LONG)
            return piece

        return fill(template, piece_of)

    def text(self, template: str, node: NodeState) -> str:
        return "".join(piece.text for piece in self.pieces(template, node))

    def with_inputs(self, template: str) -> str:
        return "".join(piece.text for piece in fill(template, self._input))

    def _input(self, token: Token) -> Piece:
        if token.name not in self._state.inputs:
            raise Unresolved(f"input '{token.name}' has no value")
        return Piece(self._state.inputs[token.name])

    def _piece(self, token: Token, node: NodeState) -> Piece:
        if token.kind == "inputs":
            return self._input(token)
        if token.kind == "lanes":
            return Piece(self._lane(token, node), "path")
        if token.kind in ("item", "index") and not node.group:
            return Piece(token.written)
        if token.kind == "index":
            return Piece(str(node.indices[-1]))
        if token.kind in ("item", "outputs"):
            return Piece(encode(as_text(self._value(token, node))).decode(), "data")
        other, _ = self._referent(token, node)
        if token.kind == "feedback":
            return Piece(
                _read(self._folder.feedback(other.id)) if other.has_feedback else "", "data"
            )
        path = self._artifact(other, node)
        if token.inline:
            return Piece(_read(path) if path else "", "data")
        return Piece(self._locate(str(path)) if path else os.devnull, "path")

    def lanes_named(self, node: NodeState) -> list[str]:
        """Those whose path it is given, if they have been made."""
        named = (t for _, text in node.node.templates() for t in tokens(text) if t.kind == "lanes")
        names = (self._lane_name(token, node) for token in named if token.name.endswith(".path"))
        return [name for name in names if name in self._state.lanes]

    def _lane(self, token: Token, node: NodeState) -> str:
        name, is_branch = self._lane_name(token, node), token.name.endswith(".branch")
        path = self._locate(str(self._folder.lane(name)))  # A worker needs it for its branch too.
        return branch_of(self._state, name) if is_branch else path

    def _lane_name(self, token: Token, node: NodeState) -> str:
        name = token.name.rpartition(".")[0]
        for depth in range(len(node.indices), 0, -1):
            if (name, depth) in self._state.graph.lanes:
                return lane_instance(name, node.indices[:depth])
        return name

    def _referent(self, token: Token, node: NodeState) -> tuple[NodeState, list[str]]:
        if not (found := split_reference(token, self._state.graph.by_id)):
            raise Unresolved(f"{token.written} names no node")
        return self._state.nodes[with_indices(found[0], node.indices)], found[1]

    def _artifact(self, other: NodeState, reader: NodeState) -> Path | None:
        """None for a node that ended without a result, where the reader runs all the same."""
        if other.phase is Phase.PASSED:
            return self._folder.artifact(other.id)
        if other.phase is Phase.SKIPPED or (other.is_settled and self._follows_failure(reader)):
            return None
        raise Unresolved(f"'{other.id}' has no result yet; add it to 'depends_on'")

    def _follows_failure(self, node: NodeState) -> bool:
        seen, stack = {node.id}, [node]
        while stack:
            if (current := stack.pop()).survives_halt:
                return True
            parents = [parent for parent in self._state.parents(current) if parent.id not in seen]
            seen.update(parent.id for parent in parents)
            stack += parents
        return False

    def result(self, node: NodeState) -> Any:
        """A passed node's output: parsed if it is typed, else its text."""
        path = self._folder.artifact(node.id)
        if node.node.kind == "gate" or (node.node.output_schema is None and not node.node.fan_out):
            return _read(path, limit=None)
        try:
            found = path.stat()
            return _parsed(path, (found.st_ino, found.st_mtime_ns, found.st_size))
        except (OSError, ValueError) as error:
            raise Unresolved(f"cannot read the output of '{node.id}' in {path}: {error}") from None

    def _value(self, token: Token, node: NodeState) -> Any:
        if token.kind == "item":
            return select(node.item, token.name.split(".") if token.name else [], token.written)
        other, path = self._referent(token, node)
        return self._artifact(other, node) and select(self.result(other), path, token.written)

    def answer(self, question: Question) -> r.Record:
        node = question.node
        try:
            if question.about == "for_each":
                return r.FannedOut(node.id, self._items(node))
            if conditions.evaluate(node.node.when, self._variables(node)):
                return r.ConditionMet(node.id)
            return r.NodeSkipped(node.id, f"not so: {one_line(node.node.when, 200)}")
        except Unresolved as error:
            return r.NodeFailed(node.id, "unprepared", str(error))

    def _variables(self, node: NodeState) -> dict[str, Any]:
        state = self._state
        found: dict[str, Any] = {"inputs": state.inputs, "outputs": {}, "verdicts": {}}
        for root, name, _ in conditions.references(node.node.when):
            if root == "inputs":
                continue
            settled = (top.id for top in state.graph.nodes if state.nodes[top.id].is_settled)
            for key in [name] if name else settled:
                other = state.nodes[with_indices(key, node.indices)]
                if not other.is_settled:
                    raise Unresolved(f"'{other.id}' has not ended yet; add it to 'depends_on'")
                if root == "verdicts":
                    found[root][key] = other.verdict
                else:
                    found[root][key] = self.result(other) if other.phase is Phase.PASSED else None
        return found | ({"item": node.item, "index": node.indices[-1]} if node.group else {})

    def _items(self, node: NodeState) -> list[Any]:
        fan_out = node.node.fan_out
        assert fan_out
        items: Any = fan_out.source
        if isinstance(items, list):
            items = [self._literal(item, node) for item in items]
        elif token := sole_token(items):
            items = (
                self._listed_input(token) if token.kind == "inputs" else self._value(token, node)
            )
        if not isinstance(items, list):
            raise Unresolved(f"'for_each' needs a list, not {one_line(as_json(items), 80)}")
        if len(items) > fan_out.max_items:
            raise Unresolved(
                f"the list has {len(items):,} items, more than max_items ({fan_out.max_items}); "
                "raise it, then resume with --reload"
            )
        if self._state.live_nodes + len(items) * len(fan_out.nodes) > MAX_NODES:
            raise Unresolved(f"{len(items):,} items would pass the limit of {MAX_NODES:,} nodes")
        return list(json.loads(encode(as_json(items))))

    def _literal(self, item: Any, node: NodeState) -> Any:
        if isinstance(item, dict):
            return {key: self._literal(value, node) for key, value in item.items()}
        if isinstance(item, list):
            return [self._literal(value, node) for value in item]
        return self.text(item, node) if isinstance(item, str) else item

    def _listed_input(self, token: Token) -> Any:
        try:
            return json.loads(self._input(token).text)
        except ValueError:
            raise Unresolved(f"input '{token.name}' must be a JSON list, such as [1, 2]") from None


def _read(path: Path, limit: int | None = MAX_PROMPT_BYTES) -> str:
    try:
        if limit and path.stat().st_size > limit:
            raise Unresolved(
                f"{path.name} is over the limit of {limit // MIB} MiB for inline text; "
                "pass its path instead: {{ artifacts.NODE }}"
            )
        return path.read_bytes().decode(errors="replace")
    except OSError as error:
        raise Unresolved(f"cannot read {path}: {error.strerror}") from None
