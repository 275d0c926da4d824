"""Typed output: JSON Schemas, paths into values, and how a value reads as text."""

import json
from typing import Any

from plait.graph.placeholders import Unresolved
from plait.text import did_you_mean, listed, one_line

Json = dict[str, Any]


def _validator(schema: Json) -> Any:
    from jsonschema import Draft202012Validator, validators

    return validators.validator_for(schema, Draft202012Validator)


def schema_error(schema: Json) -> tuple[list[str | int], str] | None:
    """The path to what is wrong in a schema, and the reason."""
    from jsonschema import SchemaError

    if not isinstance(schema.get("$schema", ""), str):
        return ["$schema"], "'$schema' must be text"
    try:
        _validator(schema).check_schema(schema)
    except SchemaError as error:
        return list(error.absolute_path), one_line(error.message, 200)
    for target in _references(schema):
        if _follow(schema, target) is None:
            return [], f"'$ref: {target}' is not a place in this schema"
    return None


def _references(value: Any) -> list[str]:
    if isinstance(value, list):
        return [target for child in value for target in _references(child)]
    if not isinstance(value, dict):
        return []
    own = [value["$ref"]] if isinstance(value.get("$ref"), str) else []
    return own + _references(list(value.values()))


def _follow(root: Json, target: str) -> Any:
    if target != "#" and not target.startswith("#/"):
        return None
    steps = [step.replace("~1", "/").replace("~0", "~") for step in target.split("/")[1:]]
    try:
        return select(root, steps, target)
    except Unresolved:
        return None


def answer_error(schema: Json, answer: bytes) -> str:
    """Why the answer does not fit the schema; empty if it does."""
    from jsonschema.exceptions import best_match
    from referencing import Registry

    def refuse(constant: str) -> None:
        raise ValueError(f"{constant} is not a JSON value")

    try:
        value = json.loads(answer, parse_constant=refuse)
        # An empty registry keeps the validator from fetching anything.
        error = best_match(_validator(schema)(schema, registry=Registry()).iter_errors(value))
    except ValueError as reason:
        return f"the answer is not JSON: {reason}"
    except RecursionError:
        return "the answer, or its schema, is nested too deeply to check"
    if error is None:
        return ""
    fault = one_line(f"{error.json_path}: {error.message}", 200)
    return f"the answer does not fit output_schema at {fault}"


def schema_at(root: Json, path: list[str]) -> Json:
    """The schema of the value at `path`; empty where the schema leaves that open."""
    schema: Any = root
    for step in [*path, None]:
        if isinstance(schema, dict) and "$ref" in schema:
            schema = _follow(root, schema["$ref"])
        if not isinstance(schema, dict):
            return {}
        if step is not None:
            schema = _child_schema(schema, step)
    return dict(schema)


def _child_schema(schema: Json, step: str) -> Any:
    properties, kind = schema.get("properties", {}), schema.get("type")
    if step in properties:
        return properties[step]
    if kind == "array":
        if not step.isdigit():
            raise Unresolved(f"a list has no field '{step}'; use an index such as 0")
        return {} if "prefixItems" in schema else schema.get("items", {})
    if isinstance(kind, str) and kind != "object":
        raise Unresolved(f"a value of type {kind} has no field '{step}'")
    openings = ("additionalProperties", "patternProperties", "allOf", "anyOf", "oneOf", "if")
    if properties and not any(schema.get(opening) for opening in openings):
        hint = did_you_mean(step, properties, f"it has {listed(properties)}")
        raise Unresolved(f"the schema has no field '{step}'; {hint}")
    return {}


def select(value: Any, path: list[str], written: str) -> Any:
    for step in path:
        if isinstance(value, dict) and step in value:
            value = value[step]
        elif isinstance(value, list) and step.isdigit() and int(step) < len(value):
            value = value[int(step)]
        else:
            raise Unresolved(f"{written}: there is no '{step}' in {one_line(as_json(value), 80)}")
    return value


def as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else as_json(value)
