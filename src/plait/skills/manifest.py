"""The optional `manifest.json` beside a SKILL.md. What is wrong in it is left out, not fatal."""

import json

from plait.errors import PlaitError
from plait.light_typing import Any, NamedTuple
from plait.text import MIB, invalid_json, read_bytes

PHRASE_LISTS = (
    "keywords",
    "aliases",
    "capabilities",
    "use_when",
    "not_when",
    "objects",
    "actions",
    "conflicts_with",
    "examples",
)
_OWN_KEYS = frozenset({*PHRASE_LISTS, "intents", "commands", "_bootstrap"})


class Manifest(NamedTuple):
    name: str
    description: str
    phrases: dict[str, list[str]]
    """Each of `PHRASE_LISTS`."""
    intents: dict[str, list[str]]
    commands: dict[str, list[str]]
    """Each command's keywords."""
    is_drafted: bool
    needs_review: bool


def read_manifest(path: str) -> tuple[Manifest | None, list[str]]:
    """The manifest and its faults. Another tool's file of that name gives neither."""
    try:
        data = json.loads(read_bytes(path, MIB))
    except PlaitError as error:
        return None, [str(error)]
    except UnicodeDecodeError:
        return None, [f"{path}: not utf-8 text; save it as UTF-8"]
    except json.JSONDecodeError as error:
        return None, [invalid_json(path, error)]
    except (RecursionError, ValueError):
        return None, [f"{path}: not valid JSON: it is nested too deeply or a number is too long"]
    if not isinstance(data, dict) or _is_foreign(data):
        return None, []
    faults: list[str] = []
    intents = data.get("intents") or {}
    if not isinstance(intents, dict):
        faults.append("'intents' must map each id to a list of phrases")
        intents = {}
    marks = marks if isinstance(marks := data.get("_bootstrap"), dict) else {}
    manifest = Manifest(
        name=_text(data.get("name")),
        description=_text(data.get("description")),
        phrases={key: _phrases(data.get(key), key, faults) for key in PHRASE_LISTS},
        intents={key: _phrases(value, f"intents.{key}", faults) for key, value in intents.items()},
        commands=_commands(data.get("commands") or [], faults),
        is_drafted=marks.get("generated") is True,
        needs_review=marks.get("needs_review") is True,
    )
    return manifest, [f"{path}: {fault}" for fault in faults]


def _is_foreign(data: dict[str, Any]) -> bool:
    """Package and extension manifests have `keywords` or `commands` too, among much else."""
    own, others = data.keys() & _OWN_KEYS, data.keys() - _OWN_KEYS - {"name", "description"}
    if own - {"keywords", "commands", "capabilities", "actions", "examples"}:
        return False
    return bool(others) and (len(others) > len(own) or not all(type(data[k]) is list for k in own))


def _text(value: Any) -> str:
    return " ".join(value.split()) if isinstance(value, str) else ""


def _phrases(value: Any, key: str, faults: list[str]) -> list[str]:
    items = [] if value is None else value if isinstance(value, list) else [value]
    if not isinstance(value, list | None) or not all(isinstance(item, str) for item in items):
        faults.append(f"'{key}' must be a list of strings")
    return [text for item in items if (text := _text(item))]


def _commands(value: Any, faults: list[str]) -> dict[str, list[str]]:
    if not isinstance(value, list):
        faults.append("'commands' must be a list")
        return {}
    commands: dict[str, list[str]] = {}
    for item in value:
        command = item if isinstance(item, dict) else {"name": item}
        if not (name := _text(command.get("name"))):
            faults.append("each command must be a string, or an object with a 'name'")
        elif name in commands:
            faults.append(f"the command '{name}' is declared twice")
        else:
            commands[name] = _phrases(command.get("keywords"), f"{name}.keywords", faults)
    return commands
