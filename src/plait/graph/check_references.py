"""Errors in what placeholders and conditions refer to, so that none is found in mid-run."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from plait.graph import conditions
from plait.graph.check_nodes import leaves_lane
from plait.graph.draft import Draft
from plait.graph.model import Node, display_id, enclosing_fan_out, fan_out_depth
from plait.graph.placeholders import (
    ESCAPE,
    ITEM_KINDS,
    NODE_KINDS,
    Piece,
    Token,
    Unresolved,
    fill,
    sole_token,
    split_reference,
    tokens,
)
from plait.graph.problems import Place
from plait.graph.tree import locate
from plait.text import did_you_mean

_SHELL_KEYS = ("run", "command")


def check_references(draft: Draft, inputs: Mapping[str, str] | None) -> None:
    """With `inputs`, also what depends on their values."""
    for token in tokens(draft.graph.worktree_setup):
        place = locate(draft.tree, "worktree_setup").of(token.written)
        if token.kind not in ("", "inputs"):
            draft.report.error(place, "only inputs expand in 'worktree_setup'")
        elif token.kind and inputs is not None and token.name not in inputs:
            draft.report.error(place, *_unbound(draft, token.name))
    checker = _Checker(draft, inputs)
    for node in draft.graph.by_id.values():
        checker.check(node)


def _unbound(draft: Draft, name: str) -> tuple[str, str]:
    declared = draft.graph.inputs.get(name)
    about = f" ({declared.description})" if declared and declared.description else ""
    return f"input '{name}'{about} has no value", f"add --input {name}=VALUE"


class _Checker:
    def __init__(self, draft: Draft, inputs: Mapping[str, str] | None) -> None:
        self.draft = draft
        self.by_id = draft.graph.by_id
        self.inputs = inputs

    def check(self, node: Node) -> None:
        for path, template in node.templates():
            if "{{" not in template and "\0" not in template and not node.env:
                continue
            place = self.draft.place(node, *path)
            for token in tokens(template):
                if path == ("model",) and token.kind not in ("inputs", *ITEM_KINDS):
                    message = "only inputs, the item and its index expand in 'model'"
                    self.draft.error(node, place.of(token.written), message)
                for is_error, message, hint in self._faults(node, token):
                    # A gate's prompt is only shown, so nothing in it can fail a run.
                    say = self.draft.error if is_error and node.kind != "gate" else self.draft.warn
                    say(node, place.of(token.written), message, hint)
            if path[0] != "env" and path[-1] in _SHELL_KEYS:
                self._check_shell(node, template, place)
        if node.worktree and "{{" in node.cwd:
            self._check_cwd(node)
        if node.fan_out and isinstance(node.fan_out.source, str):
            self._check_source(node, node.fan_out.source)
        if node.when:
            self._check_condition(node)

    def _faults(self, node: Node, token: Token) -> Iterator[tuple[bool, str, str]]:
        if token.kind == "inputs":
            yield from self._input_faults(token.name)
        elif token.kind == "lanes":
            yield from self._lane_faults(node, token)
        elif token.kind in ITEM_KINDS:
            yield from self._item_faults(node, token)
        elif token.kind in NODE_KINDS:
            found = split_reference(token, self.by_id)
            if not found:
                yield self._no_such_node(token.name, token.written)
            elif token.kind == "feedback":
                yield from self._feedback_faults(node, token, self.by_id[found[0]])
            else:
                yield from self._result_faults(node, token.written, self.by_id[found[0]], found[1])

    def _no_such_node(self, name: str, written: str) -> tuple[bool, str, str]:
        literal = f"for literal braces write {ESCAPE}"
        hint = did_you_mean(name.partition(".")[0], map(display_id, self.by_id), literal)
        return True, f"{written} names no node", hint

    def _input_faults(self, name: str) -> Iterator[tuple[bool, str, str]]:
        declared = self.draft.graph.inputs
        if self.inputs is not None and name not in self.inputs:
            yield True, *_unbound(self.draft, name)
        if name not in declared:
            hint = did_you_mean(name, declared, "add it to 'inputs'")
            yield False, f"input '{name}' is not declared", hint

    def _lane_faults(self, node: Node, token: Token) -> Iterator[tuple[bool, str, str]]:
        lanes = self.draft.graph.lanes
        name, _, field = token.name.rpartition(".")
        is_own = any((name, depth) in lanes for depth in range(fan_out_depth(node.id) + 1))
        if field not in ("branch", "path"):
            yield True, f"{token.written} is not a lane's field", "end it with .branch or .path"
        elif is_own or any(
            re.fullmatch(re.escape(n) + r"-\d+" * depth, name) for n, depth in lanes
        ):
            return
        elif name in (names := sorted(lane for lane, _ in lanes)):
            yield True, f"there is one lane '{name}' for each item", f"name one, such as {name}-0"
        else:
            hint = did_you_mean(name, names, "set it as a node's 'worktree'")
            yield True, f"{token.written} names no lane", hint

    def _item_faults(self, node: Node, token: Token) -> Iterator[tuple[bool, str, str]]:
        if not (outer := enclosing_fan_out(node.id)):
            message = f"{token.written} is outside a for_each, so it stays as written"
            yield False, message, f"if you mean that, write its braces as {ESCAPE}"
        elif token.kind == "index" and token.name:
            yield True, "an index has no fields", "write {{ index }}"
        elif token.name:
            try:
                self._follow_item(self.by_id[outer], token)
            except Unresolved as error:
                yield True, str(error), ""

    def _follow_item(self, outer: Node, token: Token) -> None:
        from plait.graph.outputs import select

        assert outer.fan_out
        source, path = outer.fan_out.source, token.name.split(".")
        if isinstance(source, list):
            for item in source:
                select(item, path, token.written)
        elif (listing := sole_token(source)) and (found := split_reference(listing, self.by_id)):
            self._schema_at(self.by_id[found[0]], [*found[1], "0", *path], token.written)

    def _schema_at(self, node: Node, path: list[str], written: str) -> dict[str, Any]:
        from plait.graph.outputs import schema_at, schema_error

        if node.fan_out and path and path[0].isdigit() and node.fan_out.exit in self.by_id:
            return self._schema_at(self.by_id[node.fan_out.exit], path[1:], written)
        schema = {"type": "array"} if node.fan_out else node.output_schema
        if schema is None and path:
            name = display_id(node.id)
            raise Unresolved(f"{written}: '{name}' gives plain text; give it an 'output_schema'")
        if schema is None or schema_error(schema):
            return {} if schema else {"type": "string"}
        try:
            return schema_at(schema, path)
        except Unresolved as error:
            raise Unresolved(f"{written}: {error}") from None

    def _feedback_faults(
        self, node: Node, token: Token, declarer: Node
    ) -> Iterator[tuple[bool, str, str]]:
        name = display_id(declarer.id)
        if token.inline:
            yield True, f"{token.written} takes no filter", "feedback is always text"
        if not declarer.feedback:
            if "feedback" not in self.draft.written[declarer.id]:
                yield True, f"'{name}' has no 'feedback' to quote", "give it one"
        elif declarer.loop and all(n.loop != declarer.loop for n in self.draft.surroundings(node)):
            yield True, f"{token.written} is outside the loop of '{name}'", "use it inside the loop"

    def _result_faults(
        self, node: Node, written: str, other: Node, path: list[str]
    ) -> Iterator[tuple[bool, str, str]]:
        around, precedes = self.draft.surroundings(node), self.draft.ancestry.precedes
        if precedes(other.id, node.id):
            pass
        elif other in around or any(precedes(own.id, other.id) for own in around):
            # Lint only warns, as oh-my-graph's does. A run would pay for nodes and then fail.
            message = f"{written} is its own result or a later one, so it can never be there"
            yield self.inputs is not None, message, "name an earlier node"
        else:
            message = f"{written} may not exist yet: '{display_id(other.id)}' is not an ancestor"
            yield False, message, "add it to 'depends_on'"
        if path:
            try:
                self._schema_at(other, path, written)
            except Unresolved as error:
                yield True, str(error), ""

    def _stand_in(self, node: Node, token: Token) -> Piece:
        if token.kind == "inputs":
            return Piece((self.inputs or {}).get(token.name, "input"))
        if token.kind in ITEM_KINDS and not enclosing_fan_out(node.id):
            return Piece(token.written)
        if token.is_data:
            return Piece(token.written, "data")
        return Piece("0" if token.kind == "index" else "/path")

    def _data_variables(self, node: Node) -> list[str]:
        return [name for name, text in node.env.items() if any(t.is_data for t in tokens(text))]

    def _check_shell(self, node: Node, template: str, place: Place) -> None:
        pieces = fill(template, lambda token: self._stand_in(node, token))
        variables = self._data_variables(node)
        if not variables and all(p.origin == "author" and "\0" not in p.text for p in pieces):
            return None
        from plait.graph.shell import USE_THE_PATH, data_holes, variable_holes

        try:
            holes = data_holes(pieces) + variable_holes(pieces, variables)
        except Unresolved as error:
            return self.draft.error(node, place, str(error))
        for piece, hole in holes:
            where = place.of(piece.text)
            if hole.danger:
                message = f"{piece.text} cannot be passed safely {hole.danger}"
                self.draft.error(node, where, message, USE_THE_PATH)
            elif hole.interpreter:
                message = f"{hole.interpreter} would run {piece.text} as part of its code"
                self.draft.warn(node, where, message, "pass it as an argument after the code")
            elif template != node.run:
                message = f"{piece.text} lets a model's words into the check that judges it"
                hint = f"they arrive as one word and never run; if they are long, {USE_THE_PATH}"
                self.draft.warn(node, where, message, hint)
        return None

    def _check_cwd(self, node: Node) -> None:
        cwd = "".join(piece.text for piece in fill(node.cwd, lambda t: self._stand_in(node, t)))
        if leaves_lane(cwd) and not leaves_lane(node.cwd):
            hint = "with 'worktree', give a relative path inside it"
            self.draft.error(
                node, self.draft.place(node, "cwd"), "'cwd' leads out of the lane", hint
            )

    def _check_source(self, node: Node, source: str) -> None:
        place, token = self.draft.place(node, "for_each"), sole_token(source)
        if not token or token.kind not in ("outputs", "item", "inputs"):
            hint = 'write a list, or "{{ outputs.NODE.field }}"'
            self.draft.error(node, place, "'for_each' is not a list", hint)
        elif token.kind == "item" and not enclosing_fan_out(node.id):
            self.draft.error(node, place, f"{token.written} is outside any other for_each")
        elif token.kind == "outputs" and (found := split_reference(token, self.by_id)):
            try:
                kind = self._schema_at(self.by_id[found[0]], found[1], source).get("type")
            except Unresolved:
                return
            if isinstance(kind, str) and kind != "array":
                hint = "name a field that its 'output_schema' makes an array"
                self.draft.error(node, place, f"{token.written} is a {kind}, not a list", hint)

    def _check_condition(self, node: Node) -> None:
        place = self.draft.place(node, "when")
        if reason := conditions.syntax_error(node.when):
            hint = "write it without {{ }}" if "{{" in node.when else "the language is CEL"
            return self.draft.error(node, place, f"'when' is not valid: {reason}", hint)
        if conditions.mentions_item(node.when) and not enclosing_fan_out(node.id):
            self.draft.error(node, place, "'when' uses an item outside a for_each")
        for root, name, fields in conditions.references(node.when):
            written = ".".join((root, display_id(name), *fields))
            faults: list[tuple[bool, str, str]] = []
            if name and root == "inputs":
                is_optional = re.search(rf"has\(\s*inputs\.{re.escape(name)}\s*\)", node.when)
                faults += (f for f in self._input_faults(name) if not (f[0] and is_optional))
            elif name in self.by_id:
                path = fields if root == "outputs" else []
                faults += self._result_faults(node, written, self.by_id[name], path)
            elif name:
                faults.append(self._no_such_node(name, written))
            for is_error, message, hint in faults:
                (self.draft.error if is_error else self.draft.warn)(node, place, message, hint)
        return None
