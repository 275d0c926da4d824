"""A schema reaches Codex in a form that its API takes, or lint refuses it."""

import json

import pytest

from plait import schemas
from plait.graph.load import parse_graph
from plait.graph.problems import Source


def with_field(field):
    return {"type": "object", "properties": {"f": field}, "required": ["f"]}


def errors(schema, runtime):
    node = {"id": "a", "prompt": "p", "runtime": runtime, "output_schema": schema}
    loaded = parse_graph(Source("g.json", json.dumps({"nodes": [node]})))
    return "" if loaded.graph else str(loaded.report.problems)


@pytest.mark.parametrize(
    ("field", "kind"),
    [
        ({"enum": ["a", "b"]}, "string"),
        ({"enum": ["a", None, True]}, ["string", "null", "boolean"]),
        ({"const": 1}, "integer"),
        ({"minimum": 0}, "number"),
        ({"items": {"pattern": "x"}}, "array"),
        ({"allOf": [{"properties": {"g": {"const": 0.5}}}], "description": "d"}, "object"),
    ],
)
def test_a_missing_type_is_inferred(field, kind):
    sent = schemas.strict(with_field(field))
    assert sent["properties"]["f"]["type"] == kind
    assert not errors(with_field(field), "codex")


@pytest.mark.parametrize(
    ("field", "message"),
    [
        ({"type": "array"}, "'output_schema.properties.f' has no 'items'"),
        ({"description": "anything"}, "'output_schema.properties.f' has no 'type'"),
        (True, "'output_schema.properties.f' has no 'type'"),
        ({"anyOf": [{"const": 1}, {"items": {}}]}, "properties.f.anyOf.1.items' has no 'type'"),
    ],
)
def test_what_cannot_be_fitted_is_refused_for_codex_alone(field, message):
    assert message in errors(with_field(field), "codex")
    assert not errors(with_field(field), "claude")


@pytest.mark.parametrize("field", [{"$ref": "#/$defs/t"}, {"allOf": [{"$ref": "#/$defs/t"}]}])
def test_a_described_reference_goes_alone_and_its_optional_fields_may_be_left_out(field):
    definitions = {"$defs": {"t": {"properties": {"note": {"type": "string"}}}}}
    schema = with_field(field | {"description": "d"}) | definitions
    assert schemas.strict(schema)["properties"]["f"] == {"$ref": "#/$defs/t"}
    assert schemas.without_strict_nulls({"f": {"note": None}}, schema) == {"f": {}}
