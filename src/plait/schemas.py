"""Fits a user's JSON Schema to what a model API accepts, and its answer back to the schema.

What is sent is only a guide for the model. The answer is checked against the user's own schema.
"""

from typing import Any

Json = dict[str, Any]
Path = tuple[str | int, ...]

_WRAPPER = "value"
_DEFINITIONS = ("$defs", "definitions")
_COMBINERS = ("anyOf", "oneOf", "allOf")
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
_STRICT_KEYWORDS = (
    *("type", "description", "title", "enum", "const", "$ref", "pattern"),
    *_BOUNDS,
    *("minItems", "maxItems"),
)
_TYPE_OF_VALUE = {
    str: "string",
    bool: "boolean",
    int: "integer",
    float: "number",
    type(None): "null",
    list: "array",
    dict: "object",
}
_TYPE_OF_KEYWORD = {
    "properties": "object",
    **dict.fromkeys(("items", "minItems", "maxItems"), "array"),
    **dict.fromkeys(("pattern", "format", "minLength", "maxLength"), "string"),
    **dict.fromkeys(_BOUNDS, "number"),
}


def _needs_wrapper(schema: Json) -> bool:
    combines = any(keyword in schema for keyword in _COMBINERS)
    return schema.get("type") != "object" or combines


def as_object(schema: Json) -> Json:
    """Both APIs want a plain object at the top."""
    if not _needs_wrapper(schema):
        return {key: value for key, value in schema.items() if key != "$schema"}

    def moved(value: Any) -> Any:
        if isinstance(value, list):
            return [moved(child) for child in value]
        if not isinstance(value, dict):
            return value
        copy = {key: moved(child) for key, child in value.items()}
        target = copy.get("$ref")
        if isinstance(target, str) and not target.startswith(("#/$defs", "#/definitions")):
            copy["$ref"] = f"#/properties/{_WRAPPER}{target[1:]}"
        return copy

    inner = moved({key: value for key, value in schema.items() if key != "$schema"})
    hoisted = {key: inner.pop(key) for key in _DEFINITIONS if key in inner}
    wrapper = {"properties": {_WRAPPER: inner}, "required": [_WRAPPER]}
    return {"type": "object", **wrapper, "additionalProperties": False, **hoisted}


def unwrap(value: Any, schema: Json) -> Any:
    is_wrapped = _needs_wrapper(schema) and isinstance(value, dict) and list(value) == [_WRAPPER]
    return value[_WRAPPER] if is_wrapped else value


def strict(schema: Any) -> Any:
    """Strict mode wants closed objects with every field required, so optional becomes nullable."""
    if not isinstance(schema, dict):
        return schema
    schema = _typed(schema)
    if "$ref" in schema and "properties" not in schema:  # Strict mode allows nothing beside it.
        schema = {key: schema[key] for key in ("$ref", *_DEFINITIONS) if key in schema}
    fitted = {key: schema[key] for key in _STRICT_KEYWORDS if key in schema}
    for key in _DEFINITIONS:
        if key in schema:
            fitted[key] = {name: strict(child) for name, child in schema[key].items()}
    if "items" in schema:
        fitted["items"] = strict(schema["items"])
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        fitted["anyOf"] = [strict(choice) for choice in choices]
    if "object" in _types(schema):
        required = schema.get("required", [])
        fields = {
            name: strict(child)
            if name in required
            else {"anyOf": [strict(child), {"type": "null"}]}
            for name, child in schema.get("properties", {}).items()
        }
        fitted |= {"properties": fields, "required": list(fields), "additionalProperties": False}
    return fitted


def unfit_place(schema: Any, path: Path = ()) -> tuple[Path, str] | None:
    """The first part of a valid schema that strict mode cannot express, and what it lacks."""
    schema = _typed(schema) if isinstance(schema, dict) else {}
    if not (_types(schema) or schema.keys() & {"$ref", "anyOf", "oneOf"}):
        return path, "type"
    if "array" in _types(schema) and not isinstance(schema.get("items"), dict):
        return path, "items"
    children: list[tuple[Path, Any]] = [(("items",), schema["items"])] if "items" in schema else []
    for key in ("properties", *_DEFINITIONS):
        children += (((key, name), child) for name, child in schema.get(key, {}).items())
    for key in ("anyOf", "oneOf"):
        children += (((key, index), child) for index, child in enumerate(schema.get(key, ())))
    return next(filter(None, (unfit_place(child, path + at) for at, child in children)), None)


def _types(schema: Json) -> list[str]:
    stated = schema.get("type", [])
    return stated if isinstance(stated, list) else [stated]


def _typed(schema: Json) -> Json:
    """With the type that its other keywords imply, and a lone `allOf` opened."""
    if len(parts := schema.get("allOf", ())) == 1 and isinstance(parts[0], dict):
        schema = parts[0] | {key: value for key, value in schema.items() if key != "allOf"}
    if "type" in schema or "$ref" in schema:
        return schema
    values = [schema["const"]] if "const" in schema else schema.get("enum", ())
    implied = [_TYPE_OF_VALUE[type(value)] for value in values]
    implied = implied or [kind for key, kind in _TYPE_OF_KEYWORD.items() if key in schema]
    kinds = list(dict.fromkeys(implied))
    return {"type": kinds if kinds[1:] else kinds[0], **schema} if kinds else schema


def without_strict_nulls(value: Any, schema: Json) -> Any:
    """Drops the nulls that stand for optional fields left out."""

    def variants(node: Any, depth: int = 0) -> list[Json]:
        if not isinstance(node, dict) or depth > 10:
            return []
        others = [other for key in _COMBINERS for other in node.get(key, [])]
        if isinstance(node.get("$ref"), str):
            target: Any = schema
            for step in node["$ref"].split("/")[1:]:
                target = target.get(step) if isinstance(target, dict) else None
            others.append(target)
        return [node, *(found for other in others for found in variants(other, depth + 1))]

    def clean(value: Any, nodes: list[Any]) -> Any:
        options = [option for node in nodes for option in variants(node)]
        if isinstance(value, list):
            return [clean(item, [option.get("items") for option in options]) for item in value]
        if not isinstance(value, dict):
            return value
        kept = {}
        for name, child in value.items():
            owners = [option for option in options if name in option.get("properties", {})]
            fields = [owner["properties"][name] for owner in owners]
            is_optional = owners and not any(name in owner.get("required", []) for owner in owners)
            is_nullable = any("null" in v.get("type", "") for f in fields for v in variants(f))
            if child is not None or not is_optional or is_nullable:
                kept[name] = clean(child, fields)
        return kept

    return clean(value, [schema])
