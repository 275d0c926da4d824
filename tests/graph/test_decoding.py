"""YAML decoded by target type, as people really save it."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plait.errors import PlaitError
from plait.graph.keys import CHECK, FEEDBACK, GRAPH, NODE, RETRY, VERIFY
from plait.graph.load import parse_graph
from plait.graph.patterns import matches
from plait.graph.problems import Source
from plait.text import parse_duration


def one(keys):
    return f"nodes: [{{id: a, prompt: p, allowed_tools: [], {keys}}}]"


@pytest.mark.parametrize(
    ("keys", "read", "value"),
    [
        ("model: 1.10", lambda n: n.model, "1.10"),
        ("retry: {max: 010, on: [timeout, null]}", lambda n: n.retry[:2], (8, ("timeout",))),
        ("retry: {max: 2.7}", lambda n: n.retry.max, 2),
        ("budget_usd: 1e-2", lambda n: n.budget_usd, 0.01),
        ("budget_usd: -1", lambda n: n.budget_usd, 0),
        ("success_check: {exit_zero: 'yes'}", lambda n: n.check.exit_zero, True),
        ("success_check: {exit_zero: off}", lambda n: n.check.exit_zero, False),
        ("timeout: 1h30m", lambda n: n.timeout, 5400),
        ("timeout: ~, cwd: null, handoff: ''", lambda n: (n.timeout, n.cwd), (1200, "")),
        ("cwd: 'null'", lambda n: n.cwd, "null"),
        ("<<: [{cwd: x, prompt: other}, {cwd: y}]", lambda n: (n.cwd, n.prompt), ("x", "p")),
    ],
)
def test_accepted(load, keys, read, value):
    assert read(load(one(keys)).graph.nodes[0]) == value


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("retry: {max: '2'}", "must be a number"),
        ("retry: {max: -1}", "0 or more"),
        ("retry: {on: [timeut]}", "did you mean 'timeout'"),
        ("budget_usd: .inf", "must be a number"),
        ("success_check: {exit_zero: 'true'}", "true or false"),
        ("success_check: {exit_zero: 1}", "true or false"),
        ("success_check: {verify: make}", "must be a map"),
        ("success_check: {verify: {}}", "has no 'command'"),
        ("success_check: {verify: {command: ' '}}", "blank"),
        ("success_check: {verify: {command: x, timeout: 11m}}", "10m at most"),
        (r"success_check: {result_matches: '(a)\1'}", "RE2"),
        ("depends_on: a", "write depends_on: [a]"),
        ("timeout: 30", "not a duration"),
        ("timeout: 1d", "not a duration"),
        ("timeout: 0s", "above zero"),
        ("permission_mode: default", "not a known value"),
        ("agent: ' x'", "space around"),
        ("cwd: [x]", "must be text"),
        ("cwd: {{ inputs.x }}", "in quotes"),
        ("cwd: x, cwd: y", "duplicate key"),
        ("env: {'A B': x}", "not a valid name"),
        ("worktree: ../x", "not a valid worktree"),
        ("cwd: *nowhere", "no anchor"),
        ("sucess_check: {}", "did you mean 'success_check'"),
        ("dependsOn: []", "did you mean 'depends_on'"),
        ("retry: {mx: 1}", "did you mean 'max'"),
        ("verify: {command: x}", "wrong place"),
        ("success_check: {for_each: [1]}", "wrong place"),
    ],
)
def test_refused(load, keys, message):
    (error,) = load(one(keys)).report.errors
    assert message in str(error)


@pytest.mark.parametrize("key", ["colour", "notes", "name", "description", "tags", "owner"])
def test_another_unknown_key_only_warns_and_an_x_key_is_silent(load, key):
    loaded = load(one(f"{key}: 1, x-{key}: 1"))
    (warning,) = loaded.report.warnings
    assert loaded.graph and f"'{key}'" in str(warning)


TEXT = "nodes:\n  - id: a\n    prompt: |\n      café 😀\n      two\n"


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.replace("\n", "\r\n").encode(),
        f"---\n{TEXT}---\nnot: [read".encode(),
        json.dumps({"nodes": [{"id": "a", "prompt": "café 😀\ntwo\n"}]}, indent="\t").encode(),
    ],
)
def test_files_as_people_save_them(load, data):
    assert load(data).graph.nodes[0].prompt == "café 😀\ntwo\n"


def test_another_encoding_and_tabs_are_named(load):
    with pytest.raises(PlaitError, match=r"g\.yaml:2: not utf-8"):
        load("nodes:\n- {id: a, prompt: café}".encode("latin-1"))
    assert "not tabs" in str(load(b"nodes:\n\t- id: a").report.errors[0])


def test_a_placeholder_is_found_inside_a_block(load):
    (error,) = load(
        "nodes:\n- id: a\n  prompt: |\n    one\n    two {{ artifacts.b }}"
    ).report.errors
    assert str(error.place) == "g.yaml:5:9"


LAUGHS = "x-0: &a0 [x]\n" + "".join(f"x-{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12))
DEEP_BY_ALIAS = "x-0: &a0 []\n" + "".join(f"x-{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(200))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("nodes: " + "[" * 100_000, "nested deeper"),
        (DEEP_BY_ALIAS, "nested deeper"),
        (LAUGHS, "grows past"),
        ("nodes:\n" + "".join(f"- {{id: n{n}}}\n" for n in range(20_001)), "20,000 nodes"),
        (f"nodes: [{{id: a, prompt: {'x' * (8 << 20)}y}}]", "8 MiB"),
    ],
    ids=["nesting", "nesting by alias", "aliases", "nodes", "prompt"],
)
def test_limits(load, text, message):
    assert message in str(load(text.encode()).report.errors[0])


def test_a_file_over_the_limit(load):
    with pytest.raises(PlaitError, match="16 MiB"):
        load(b"#" * ((16 << 20) + 1))


@pytest.mark.parametrize(
    ("pattern", "text", "is_match"),
    [
        ("^OK$", "OK\n", False),
        ("(?m)^OK$", "OK\n", True),
        (r"\d", "٣", False),
        (r"^\pL$", "é", True),
        ("a(?i)b", "aB", True),
    ],
)
def test_patterns_are_re2(pattern, text, is_match):
    assert matches(pattern, text.encode()) is is_match


@pytest.mark.parametrize(
    ("text", "seconds"), [("1.5h", 5400), ("300ms", 0.3), ("1m30s", 90), ("h", None), ("1 s", None)]
)
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


WORDS = st.sampled_from(
    [
        *(
            "a",
            "b",
            "a/b",
            "gate",
            "merge",
            "session",
            "codex",
            "1s",
            "object",
            "true",
            "",
            "\0",
            "all_done",
        ),
        *(
            "{{ item.x }}",
            "{{ outputs.a.x }}",
            "{{ feedback.b }}",
            "{{ lanes.a.path }}",
            "$(( {{ item }}",
        ),
        *("outputs.a.x", "{{ with.x }}", "{{ artifacts.b | inline }}", "{{ inputs.a }}", "#"),
    ]
)
INNER_KEYS = [key for fields in (CHECK, VERIFY, RETRY, FEEDBACK) for key in fields.keys]
KEYS = st.sampled_from([*INNER_KEYS, "id", "type", "properties", "$ref", "items", "default"])
VALUES = st.recursive(
    WORDS | st.none() | st.integers(-1, 2) | st.booleans(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=5,
)


def nodes(inner):
    keys = st.dictionaries(st.sampled_from(list(NODE.keys)), VALUES | inner, max_size=4)
    return st.lists(
        st.builds(lambda name, more: {"id": name, **more}, st.sampled_from("ab"), keys), max_size=3
    )


@settings(max_examples=600)
@given(nodes(nodes(VALUES)), st.dictionaries(st.sampled_from(list(GRAPH.keys)), VALUES, max_size=2))
def test_any_structure_gives_a_graph_or_errors(listed, top):
    loaded = parse_graph(Source("nowhere/g.json", json.dumps({"nodes": listed, **top})), inputs={})
    assert bool(loaded.graph) is not bool(loaded.report.errors)


@given(st.text(":-[]{},&*!|>'\"#%@`?\\ \n\tnodes<\x85\ufeff\x00"))
def test_any_text_gives_errors_with_a_place(text):
    assert parse_graph(Source("g.yaml", text)).report.errors[0].place.line >= 1
