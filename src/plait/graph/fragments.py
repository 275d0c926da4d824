"""Fragment files: reading them, checking them, and binding their substitutions."""

import os
import re
from typing import NamedTuple

from plait.errors import PlaitError
from plait.graph.keys import FRAGMENT
from plait.graph.placeholders import TOKEN
from plait.graph.problems import Report, Unreadable
from plait.graph.shapes import is_name
from plait.graph.tree import (
    Items,
    Map,
    Scalar,
    Value,
    check_size,
    check_weight,
    is_null,
    locate,
    map_scalars,
    read_tree,
    scalars,
)
from plait.text import did_you_mean

MAX_CHAIN = 3

WITH_TOKEN = r"\{\{\s*with\.([A-Za-z0-9._-]+)\s*\}\}"
LOOKS_LIKE_WITH = r"(?i)\{\{\s*with\.[^{}]*\}\}"
_SITE_KEYS = ("id", "depends_on", "feedback", "cwd", "worktree", "runs_on", "nodes")


class Fragment(NamedTuple):
    name: str
    path: str
    description: str
    substitutions: list[str]
    tree: Map

    @property
    def node(self) -> Map | None:
        node = self.tree.get("node")
        return node if isinstance(node, Map) else None


class Library:
    """The fragments beside one graph. A fragment with errors is reported once and not used."""

    def __init__(self, graph_path: str, report: Report) -> None:
        self.folder = os.path.join(os.path.dirname(graph_path), "fragments")
        self.report = report
        self._read: dict[str, Fragment | None] = {}

    def find(self, use: Value, chain: tuple[str, ...]) -> Fragment | None:
        if not isinstance(use, Scalar) or not is_name(use.text):
            self.report.error(use.place, "'use' must be a fragment's name", "such as 'review'")
            return None
        name, path = use.text, os.path.join(self.folder, f"{use.text}.yaml")
        trail = " -> ".join((*chain, name))
        if name in chain:
            self.report.error(use.place, f"fragments use each other in a cycle: {trail}")
        elif len(chain) >= MAX_CHAIN:
            self.report.error(use.place, f"fragments nest more than {MAX_CHAIN} deep: {trail}")
        elif not os.path.exists(path):
            files = os.listdir(self.folder) if os.path.isdir(self.folder) else []
            hint = did_you_mean(f"{name}.yaml", sorted(files), "create it")
            self.report.error(use.place, f"fragment '{name}' has no file {path}", hint)
        else:
            if name not in self._read:
                self._read[name] = self._load(name, path, use)
            return self._read[name]
        return None

    def _load(self, name: str, path: str, use: Scalar) -> Fragment | None:
        errors_before = len(self.report.errors)
        try:
            tree = read_tree(path, self.report, allow_aliases=False)
        except Unreadable as error:
            self.report.error(*error.problem[:3])
            return None
        except PlaitError as error:
            self.report.error(use.place, str(error))
            return None
        head = FRAGMENT.decode(tree, "fragment file", self.report)
        if not head or not isinstance(tree, Map):
            return None
        fragment = Fragment(name, path, head["description"], head.get("substitutions", []), tree)
        if head["fragment"] != name:
            message = f"the fragment is called '{head['fragment']}' but its file is {name}.yaml"
            self.report.error(locate(tree, "fragment"), message, "make them the same")
        if not fragment.description.strip():
            self.report.error(locate(tree, "description"), "the description is blank")
        _check_form(fragment, self.report)
        _check_with_tokens(fragment, self.report)
        return fragment if len(self.report.errors) == errors_before else None


def _check_form(fragment: Fragment, report: Report) -> None:
    tree = fragment.tree
    if ("node" in tree) == ("nodes" in tree):
        report.error(tree.place, "a fragment has either 'node' or 'nodes'", "keep exactly one")
    elif "nodes" in tree:
        if "exit" not in tree:
            report.error(tree.place, "a fragment with 'nodes' needs 'exit'", "name its last node")
        for node in tree.items("nodes"):
            if isinstance(node, Map):
                _refuse_keys(node, ("cwd", "worktree"), report)
                if isinstance(node.get("depends_on"), Items) and not node.items("depends_on"):
                    place = locate(node, "depends_on")
                    report.error(place, "'depends_on' is empty in a fragment", "leave it out")
    elif not fragment.node:
        report.error(locate(tree, "node"), "'node' must be a map of a node's keys")
    else:
        _refuse_keys(fragment.node, _SITE_KEYS, report)
        if "exit" in tree:
            report.error(tree.keys["exit"], "'exit' goes with 'nodes', not 'node'", "remove it")


def _refuse_keys(node: Map, keys: tuple[str, ...], report: Report) -> None:
    for key in keys:
        if key in node:
            hint = "set it where the fragment is used"
            report.error(node.keys[key], f"this fragment cannot set '{key}'", hint)


def _check_with_tokens(fragment: Fragment, report: Report) -> None:
    used = set()
    for scalar in scalars(fragment.tree.only("node", "nodes")):
        for written in re.findall(LOOKS_LIKE_WITH, TOKEN.sub("", scalar.text)):
            match = re.fullmatch(WITH_TOKEN, written)
            place = scalar.place.of(written)
            if not match:
                hint = "write {{ with.NAME }}, in lower case and with no filter"
                report.error(place, f"{written} is not a valid substitution", hint)
            elif match[1] not in fragment.substitutions:
                hint = did_you_mean(match[1], fragment.substitutions, "add it to 'substitutions'")
                report.error(place, f"substitution '{match[1]}' is not declared", hint)
            else:
                used.add(match[1])
    for position, name in enumerate(fragment.substitutions):
        if name not in used:
            place = locate(fragment.tree, "substitutions", position)
            report.warn(place, f"substitution '{name}' is never used", "use it or remove it")


def bindings(fragment: Fragment, site: Map, report: Report) -> dict[str, Value] | None:
    """The site's `with`, if it gives exactly the fragment's substitutions."""
    given = site.get("with") or Map({}, {}, locate(site, "use"))
    if not isinstance(given, Map):
        report.error(given.place, "'with' must be a map", "write with: {NAME: VALUE}")
        return None
    missing = [name for name in fragment.substitutions if name not in given.entries]
    extra = [name for name in given.entries if name not in fragment.substitutions]
    for name in extra:
        hint = did_you_mean(name, fragment.substitutions, "remove it")
        message = f"fragment '{fragment.name}' has no substitution '{name}'"
        report.error(given.keys[name], message, hint)
    for name in missing:
        message = f"fragment '{fragment.name}' needs a value for '{name}'"
        report.error(given.place, message, "add it under 'with'")
    return None if missing or extra else given.entries


def substitute(node: Map, bound: dict[str, Value], report: Report) -> Map:
    def fill(scalar: Scalar) -> Value:
        if whole := re.fullmatch(WITH_TOKEN, scalar.text):
            return bound.get(whole[1], scalar)
        names = re.findall(WITH_TOKEN, scalar.text)
        check_weight(sum(bound[name].weight for name in names if name in bound), scalar.place)
        return scalar.with_text(re.sub(WITH_TOKEN, as_text, scalar.text))

    def as_text(match: re.Match[str]) -> str:
        value = bound.get(match[1])
        if value is None:
            return match[0]
        if isinstance(value, Scalar):
            return "" if is_null(value) else value.text
        message = f"'{match[1]}' is used inside longer text, so it cannot be a list or a map"
        report.error(value.place, message, "give it as text")
        return ""

    if not bound:
        return node
    filled = map_scalars(node, fill)
    assert isinstance(filled, Map)
    check_size(filled)
    return filled
