"""Rules about Claude Code's settings and manifests."""

import os
from collections.abc import Iterator
from typing import Any

from plait.context import facts, setting_facts
from plait.context.findings import Finding, finding
from plait.context.lint.hooks import check_hooks
from plait.context.lint.json_file import JsonFile
from plait.context.lint.links import near_miss
from plait.context.lint.spelling import nearest
from plait.context.walking import is_plugin
from plait.errors import PlaitError
from plait.skills.claude_settings import Json, as_list, read_json, table
from plait.text import listed

_TYPES = {
    dict: "an object",
    list: "a list",
    str: "text",
    bool: "true or false",
    int: "a number",
    float: "a number",
}
_COMPONENTS = ("skills", "commands", "agents", "hooks", "mcpServers", "outputStyles", "lspServers")


def check_config(path: str) -> Iterator[Finding]:
    try:
        file = JsonFile(path)
    except PlaitError as error:
        yield finding(path, 1, "unreadable", str(error).replace(path, "this file"), "mend it")
        return
    name = os.path.basename(path)
    if name == "hooks.json" and _is_only_a_marketplace(os.path.dirname(file.folder)):
        return  # Claude Code does not read it, so it is there for another tool.
    if file.fault:
        line, reason = file.fault
        rule = (
            "broken-manifest" if name in ("plugin.json", "marketplace.json") else "broken-settings"
        )
        message = f"this is not valid JSON ({reason}), so Claude Code drops the whole file"
        yield finding(path, line, rule, message, "mend the JSON")
    elif name.startswith("settings"):
        yield from _check_settings(file)
    elif name == "hooks.json":
        yield from _check_hooks_file(file)
    elif name == "plugin.json":
        yield from _check_components(file, file.data, os.path.dirname(file.folder), ())
    elif name == "marketplace.json":
        yield from _check_marketplace(file)


def _is_only_a_marketplace(folder: str) -> bool:
    market = read_json(f"{folder}/.claude-plugin/marketplace.json")
    sources = [table(plugin).get("source") for plugin in as_list(market.get("plugins"))]
    is_listed = any(source in (".", "./") or not isinstance(source, str) for source in sources)
    has_manifest = os.path.exists(f"{folder}/.claude-plugin/plugin.json")
    return bool(sources) and not (is_listed or has_manifest)


def _check_settings(file: JsonFile) -> Iterator[Finding]:
    permissions = table(file.data.get("permissions"))
    yield from _check_keys(file, (), file.data, setting_facts.KEYS)
    yield from _check_keys(file, ("permissions",), permissions, setting_facts.PERMISSION_KEYS)
    yield from _check_types(file, (), file.data, setting_facts.TYPES)
    yield from _check_types(file, ("permissions",), permissions, setting_facts.PERMISSION_TYPES)
    modes = facts.CHOICES["permissionMode"]
    if (mode := permissions.get("defaultMode", "default")) not in modes:
        message = f"there is no mode '{mode}', so Claude Code drops the whole file"
        remedy = f"write {nearest(str(mode), modes) or f'one of {listed(modes)}'}"
        yield file.finding(("permissions", "defaultMode"), "broken-settings", message, remedy)
    yield from check_hooks(file, file.data.get("hooks", {}), os.path.dirname(file.folder))


def _check_keys(
    file: JsonFile, route: tuple[str, ...], values: Json, known: tuple[str, ...]
) -> Iterator[Finding]:
    invented = []
    for key in values:
        # JSON has no comments, so people write them as keys.
        if key in known or not key[:1].isalpha() or key.lower() in ("comment", "description"):
            continue
        remedy = "" if route else setting_facts.MISPLACED.get(key, "")
        if not remedy and (meant := nearest(key, known)):
            remedy = f"did you mean '{meant}'?"
        if remedy:
            message = f"Claude Code ignores '{key}' here"
            found = file.finding((*route, key), "ignored-setting", message, remedy)
            # Nothing is lost with such a value, but a misspelt key would be filled in some day.
            is_idle = key in setting_facts.MISPLACED and values[key] in _idle_values(file, key)
            yield found.only_a_hint(is_idle)
        else:
            invented.append(key)
    if invented:
        names = listed((f"'{key}'" for key in invented), 6)
        message = f"Claude Code {facts.CLAUDE_VERSION} has no setting {names}"
        remedy = "remove what no other tool reads"
        yield file.finding((*route, invented[0]), "ignored-setting", message, remedy)


def _idle_values(file: JsonFile, key: str) -> list[Any]:
    """Those that would change nothing in the right place: empty, or in force already."""
    in_force = setting_facts.PERMISSION_DEFAULTS | table(file.data.get("permissions"))
    return [{}, [], in_force.get(key, {})]


def _check_types(
    file: JsonFile, route: tuple[str, ...], values: Json, types: dict[str, str]
) -> Iterator[Finding]:
    for key, wanted in types.items():
        if values.get(key) is not None and _TYPES[type(values[key])] != wanted:
            message = f"'{key}' is not {wanted}, so Claude Code drops the whole file"
            yield file.finding((*route, key), "broken-settings", message, f"write {wanted}")


def _check_hooks_file(file: JsonFile) -> Iterator[Finding]:
    owner = os.path.dirname(file.folder) if file.folder.endswith("/hooks") else file.folder
    if is_plugin(owner):
        # Another host's hooks may be kept under the same name, and then have a version.
        if "version" not in file.data:
            yield from check_hooks(file, file.data.get("hooks", {}), owner)
    elif file.data and not read_json(f"{owner}/settings.json").get("hooks"):
        message = "only a plugin has a hooks.json, so these hooks never run"
        yield file.finding((), "dead-hook", message, "move them to 'hooks' in settings.json")


def _check_marketplace(file: JsonFile) -> Iterator[Finding]:
    top = os.path.dirname(file.folder)
    base = table(file.data.get("metadata")).get("pluginRoot")
    for entry in map(table, as_list(file.data.get("plugins"))):
        if not isinstance(source := entry.get("source"), str):
            continue
        folders = [os.path.normpath(os.path.join(top, str(b), source)) for b in (".", base or ".")]
        if folder := next(filter(os.path.isdir, folders), None):
            yield from _check_components(file, entry, folder, ("plugins", str(entry.get("name"))))
        elif source.startswith(".") or base:
            message = f"there is no folder {source}, so this plugin cannot be installed"
            remedy = near_miss(folders[-1]) or "mend the path"
            yield file.finding(("plugins", source), "broken-manifest", message, remedy)


def _check_components(
    file: JsonFile, declared: Json, plugin: str, route: tuple[str, ...]
) -> Iterator[Finding]:
    for key in _COMPONENTS:
        paths: list[Any] = as_list(declared.get(key))
        for path in (path for path in paths if isinstance(path, str) and "://" not in path):
            if not os.path.exists(full := os.path.normpath(os.path.join(plugin, path))):
                message = f"'{key}' names {path}, which is not there"
                remedy = near_miss(full) or "mend or remove the path"
                yield file.finding((*route, key, path), "broken-manifest", message, remedy)
    if isinstance(hooks := declared.get("hooks"), dict):
        yield from check_hooks(file, hooks.get("hooks", hooks), plugin)
