"""Each decoder, given anything at all, has an answer or a clear error. Graphs and streams have their own tests."""

import json
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plait.cli.dispatch import dispatch
from plait.driver.replies import load_replies
from plait.errors import PlaitError
from plait.graph.keys import REPLY
from plait.graph.load import parse_graph
from plait.graph.problems import Report, Source
from plait.hosts.history import skills_in
from plait.hosts.selection import parse_selection
from plait.runtimes.resets import reset_time
from plait.settings import Settings, load_settings
from plait.skills import Thresholds
from plait.skills.document import read_document
from plait.skills.gold import read_cases
from plait.skills.manifest import PHRASE_LISTS, read_manifest
from tests.cli.test_moving_over import old_run
from tests.support.stored import FORMATS, restore_run

SCALARS = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(),
    st.text(max_size=8),
    st.sampled_from(["a", "1s", "\ud800"]),
)


def json_with(*keys):
    names = st.sampled_from(keys) | st.text(max_size=3)
    return st.recursive(
        SCALARS,
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(names, inner, max_size=4),
        max_leaves=12,
    )


def files_with(*keys):
    return st.binary(max_size=40) | json_with(*keys).map(lambda value: json.dumps(value).encode())


def text_of(*parts):
    return st.lists(st.sampled_from(parts) | st.text(max_size=3), max_size=14).map("".join)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("input") / "file"

    def save(data):
        path.write_bytes(data)
        return str(path)

    return save


@pytest.fixture
def in_box(box, monkeypatch):
    for name in ("HOME", "PLAIT_HOME"):
        monkeypatch.setenv(name, box.env[name])
    box.home.mkdir()
    return box


FRONT_MATTER = text_of(
    "---\n", "name: ", "description: ", "\n", "[", "{", "&a ", "*a", "|\n", "  ", '"', ": ", "? "
)


@given(st.binary(max_size=40) | FRONT_MATTER.map(str.encode))
def test_a_skill(saved, data):
    with suppress(PlaitError):
        document = read_document(saved(data))
        assert isinstance(document.text_of("description"), str) and "\r" not in document.body


@given(files_with("name", "intents", "commands", "_bootstrap", *PHRASE_LISTS))
def test_a_manifest(saved, data):
    manifest, faults = read_manifest(saved(data))
    phrases = (
        [phrase for found in manifest.phrases.values() for phrase in found] if manifest else []
    )
    assert all(isinstance(text, str) and text for text in (*phrases, *faults))


@given(files_with("cases", "request", "skills", "gold", "expected", "alternatives", "ordered"))
def test_labelled_requests(saved, data):
    with suppress(PlaitError):
        assert all(isinstance(case.request, str) for case in read_cases(saved(data)))


GRAPH = parse_graph(
    Source("g", "nodes: [{id: a, prompt: x}, {id: b, prompt: x, output_schema: {type: array}}]")
).graph


@given(files_with("a", "b", "*", *REPLY.keys))
def test_a_replies_file(saved, data):
    with suppress(PlaitError):
        report = Report()
        assert "replies" in load_replies(saved(data), GRAPH, report) or report.errors


@given(json_with("mode", "selected", "suggest"))
def test_the_pins(value):
    with suppress(PlaitError):
        assert all(isinstance(name, str) for name in parse_selection(value).selected)


@given(
    st.lists(
        json_with("type", "attachment", "content", "message", "payload", "role", "toolUseResult"),
        max_size=3,
    )
)
def test_a_hosts_transcript(saved, rows):
    lines = "".join(
        json.dumps({"clue": "<skill>", "type": "user"} | {"message": row}) + "\n" for row in rows
    )
    assert skills_in(saved(lines.encode())) == {}


@given(
    text_of(
        "resets ",
        "try again at ",
        "in ",
        "3",
        "25",
        ":99",
        "pm",
        " (",
        "UTC",
        "../x",
        ")",
        "Feb 30",
        ", 0000",
    )
)
def test_a_message_about_a_limit(message):
    assert isinstance(reset_time(message, 1.8e9), float | None)


def test_the_settings(in_box):
    keys = (f"{key} = " for key in (*Settings.__struct_fields__, *Thresholds._fields))
    toml = text_of(
        *keys, "[router]\n", "\n", "1", "-1", "nan", "true", '"a"', "[", "]", "{}", "2026-01-01"
    )

    @given(st.binary(max_size=20) | toml.map(str.encode))
    def check(data):
        (in_box.home / "config.toml").write_bytes(data)
        with suppress(PlaitError):
            assert load_settings().max_concurrency >= 1
        with suppress(PlaitError):
            assert all(0 <= value <= 1 for value in Thresholds.from_settings())

    check()


def places_in(value, route=()):
    children = (
        value.items()
        if isinstance(value, dict)
        else enumerate(value)
        if isinstance(value, list)
        else ()
    )
    return [
        place
        for key, child in children
        for place in [(*route, key), *places_in(child, (*route, key))]
    ]


def changed(value, route, new):
    copy = holder = json.loads(json.dumps(value))
    for key in route[:-1]:
        holder = holder[key]
    holder[route[-1]] = new
    return copy


def damage_to(value):
    return st.builds(
        changed, st.just(value), st.sampled_from(places_in(value)), json_with("id", "nodes")
    )


def assert_every_view_answers(node):
    for line in (
        "show last",
        "show last --json",
        "runs list",
        f"logs last {node}",
        "resume last --dry-run",
    ):
        with suppress(PlaitError):
            assert dispatch(line.split()) in (0, 1, 2)


def test_a_damaged_journal(in_box):
    restore_run(in_box, FORMATS[-1], "paused")
    journal = Path(in_box.folder / "journal.jsonl")
    records = [json.loads(line) for line in journal.read_bytes().splitlines()]
    with_gaps = st.lists(st.sampled_from(records), max_size=12).map(
        lambda rest: [records[0], *rest]
    )

    @settings(max_examples=150)
    @given(damage_to(records) | with_gaps)
    def check(damaged):
        journal.write_text("".join(json.dumps(record) + "\n" for record in damaged))
        assert_every_view_answers("build")

    check()


def test_a_damaged_run_of_oh_my_graph(in_box):
    snapshot = old_run(in_box) / "state.json"

    @given(damage_to(json.loads(snapshot.read_text())))
    def check(damaged):
        snapshot.write_text(json.dumps(damaged))
        assert_every_view_answers("a")

    check()
