"""Plait's plugin in DeepSeek Harness: a copy that every profile finds, and a row that loads it."""

import json
from pathlib import Path

import yaml

from plait.errors import PlaitError
from plait.hosts.install.changes import Plan, hook_argv, read_exactly
from plait.skills.places import host_folder

PACKAGE = "dsh-plait"
PLUGIN_SOURCE = Path(__file__).parent.parent.parent / "resources/dsh-plugin"


def patch_path() -> Path:
    return Path(host_folder("dsh"), "cordis.patch.yml")


def plan(*, wanted: bool) -> Plan:
    changes, path = Plan("dsh", wanted=wanted), patch_path()
    before = after = read_exactly(path)
    text, is_there = before or "", False
    while (shorter := _without_row(path, text)) != text:
        text, is_there = shorter, True
    if wanted and not (is_there and _row() in (before or "")):
        after = _with_row(path, text)
        if text and not text.endswith("\n") and after.endswith("\n"):
            changes.receipt.add("found no last newline")
    elif not wanted and is_there:
        if "found no last newline" in changes.receipt:
            text = text.removesuffix("\n").removesuffix("\r")
        after = None if not text.strip() and changes.has_made(path) else text
    # DSH reloads the patch as it changes, so the row must never name a package that is absent.
    if not wanted:
        changes.change(path, before, after, "the row that loads Plait's plugin")
    # A copy, since a link would dangle and stop DSH from starting if Plait were removed.
    for source in sorted(filter(Path.is_file, PLUGIN_SOURCE.iterdir())):
        copy = Path(host_folder("dsh"), "profiles/node_modules", PACKAGE, source.name)
        content = read_exactly(source) if wanted else None
        changes.change(copy, read_exactly(copy), content, "a file of Plait's plugin")
    if wanted:
        changes.change(path, before, after, "the row that loads Plait's plugin")
    return changes


def _row() -> str:
    """On one line and in JSON, so that it suits either style of YAML list."""
    entry = {"id": "plait", "name": PACKAGE, "config": {"argv": hook_argv("dsh")}}
    return json.dumps({"insert": [entry]}, ensure_ascii=False)


def _patches(path: Path, text: str) -> yaml.SequenceNode | None:
    """As nodes, because DSH's `!!js` values cannot be loaded here."""
    advice = "so it was left alone; mend it and try again"
    try:
        root = yaml.compose(text, yaml.SafeLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{path}:{mark.line + 1}" if mark else path
        problem = getattr(error, "problem", None) or "unreadable"
        raise PlaitError(f"{place}: not valid YAML ({problem}), {advice}") from None
    if root is None or (root.tag.endswith(":null") and not root.value):
        return None
    if not isinstance(root, yaml.SequenceNode):
        raise PlaitError(f"{path} is not a YAML list, {advice}")
    return root


def _with_row(path: Path, text: str) -> str:
    patches, newline = _patches(path, text), "\r\n" if "\r\n" in text else "\n"
    if patches and patches.flow_style:
        at = patches.value[-1].end_mark.index if patches.value else patches.end_mark.index - 1
        edited = text[:at] + ", " * bool(patches.value) + _row() + text[at:]
    else:
        at, margin = (
            (patches.end_mark.index, patches.start_mark.column) if patches else (len(text), 0)
        )
        opening = newline if text[:at].lstrip("\ufeff") and text[at - 1] != "\n" else ""
        edited = f"{text[:at]}{opening}{' ' * margin}- {_row()}{newline}{text[at:]}"
    if _without_row(path, edited) == edited:
        raise PlaitError(f"{path} was left alone; add this entry to its list yourself: {_row()}")
    return edited


def _without_row(path: Path, text: str) -> str:
    patches = _patches(path, text)
    items = patches.value if patches else []
    for index, item in enumerate(items):
        if not _is_our_patch(path, item):
            continue
        start, end = item.start_mark.index, _end_of(item)
        if not (patches and patches.flow_style):
            start = text.rfind("\n", 0, text.rfind("-", 0, start)) + 1 or text.startswith("\ufeff")
            end = text.find("\n", end) + 1 or len(text)
        elif index:
            start = items[index - 1].end_mark.index
        elif len(items) > 1:
            end = items[1].start_mark.index
        return text[:start] + text[end:]
    return text


def _is_our_patch(path: Path, patch: yaml.Node) -> bool:
    inserted = _field(patch, "insert")
    rows = inserted.value if isinstance(inserted, yaml.SequenceNode) else []
    is_ours = any((name := _field(row, "name")) and name.value == PACKAGE for row in rows)
    if is_ours and len(rows) > 1:
        raise PlaitError(
            f"{path}:{patch.start_mark.line + 1}: {PACKAGE} shares this entry with other plugins,"
            " so it was left alone; take its row out and try again"
        )
    return is_ours


def _field(node: yaml.Node, name: str) -> yaml.Node | None:
    pairs = node.value if isinstance(node, yaml.MappingNode) else []
    return next((value for key, value in pairs if key.value == name), None)


def _end_of(node: yaml.Node) -> int:
    """A block's own end lies past the comments that follow it."""
    if isinstance(node, yaml.CollectionNode) and not node.flow_style:
        last = node.value[-1]
        return _end_of(last[1] if isinstance(node, yaml.MappingNode) else last)
    return int(node.end_mark.index)
