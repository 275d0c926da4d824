"""Reading what the agent CLIs print."""

import json
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plait import schemas
from plait.runtimes import RUNTIMES, stream
from plait.runtimes.resets import reset_time
from plait.text import encode


@given(st.lists(st.text('a"\\\n é😀\ud83d', max_size=60), max_size=3), st.booleans())
def test_long_lines_read_like_short_ones_wherever_the_chunks_fall(
    tmp_path_factory, texts, is_ascii
):
    texts = texts if is_ascii else [encode(text).decode() for text in texts]
    path = tmp_path_factory.getbasetemp() / "lines"
    line = json.dumps({"t": texts}, ensure_ascii=is_ascii).encode()
    path.write_bytes(line + b'\n{"next": 1}\n' + line[:-1])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(stream, "_CHUNK", 13)
        patch.setattr(stream, "_LONG_STRING", 8)
        (_, first), (_, second) = stream.read_events(str(path), final=False)
        assert [stream.whole_text(text) for text in first["t"]] == [
            encode(text).decode() for text in texts
        ]
    assert second == {"next": 1}


WORDS = st.sampled_from(
    [
        *(
            "result",
            "system",
            "init",
            "assistant",
            "user",
            "rate_limit_event",
            "rejected",
            "tool_use",
            "text",
        ),
        *(
            "thread.started",
            "turn.completed",
            "turn.failed",
            "item.completed",
            "agent_message",
            "task_started",
        ),
        "You've hit your limit, resets 99:99pm (No/Where)",
    ]
)
KEYS = st.sampled_from(
    [
        *(
            "type",
            "subtype",
            "result",
            "is_error",
            "errors",
            "total_cost_usd",
            "usage",
            "message",
            "content",
        ),
        *(
            "permission_denials",
            "rate_limit_info",
            "status",
            "resetsAt",
            "unifiedWindows",
            "utilization",
            "item",
        ),
        *(
            "text",
            "error",
            "num_turns",
            "structured_output",
            "input",
            "name",
            "api_error_status",
            "changes",
        ),
    ]
)
VALUES = st.recursive(
    WORDS | st.none() | st.floats() | st.integers() | st.booleans(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=6,
)
EVENTS = st.builds(
    lambda kind, more: {**more, "type": kind}, WORDS, st.dictionaries(KEYS, VALUES, max_size=6)
)


@pytest.mark.parametrize("runtime", RUNTIMES.values(), ids=RUNTIMES)
@given(events=st.lists(EVENTS, max_size=4))
def test_any_events_give_an_answer_and_only_an_ending_gives_a_good_one(runtime, events):
    transcript = runtime.transcript()
    for event in events:
        transcript.feed(event)
        assert all(isinstance(step.text, str) for step in runtime.steps(event))
    assert isinstance(transcript.reply({"type": "array"}), str)
    assert transcript.answer("", 0).problem or {"result", "turn.completed"} & {
        e["type"] for e in events
    }


THREAD, DONE = {"type": "thread.started", "thread_id": "t"}, {"type": "turn.completed"}


def says(text):
    return {"type": "item.completed", "item": {"type": "agent_message", "text": text}}


@pytest.mark.parametrize(
    ("events", "problem"),
    [
        ([THREAD, says("1"), {"type": "error"}, says("2"), says("3"), DONE], ""),
        ([None, THREAD, says("3"), DONE, None], ""),
        ([THREAD, None, says("3"), DONE], "malformed"),
        ([says("3"), DONE], "malformed"),
        ([THREAD, says("3")], "malformed"),
        ([THREAD, says("3"), {"type": "turn.failed"}], "api_error"),
    ],
)
def test_codexs_last_message_is_its_answer_if_the_turn_completed(events, problem):
    transcript = RUNTIMES["codex"].transcript()
    for event in events:
        transcript.feed(event)
    assert (transcript.answer("", 0).problem, transcript.reply({"type": "integer"})) == (
        problem,
        "3",
    )


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("resets 5:20pm (UTC)", "2026-12-30 17:20"),
        ("resets 9am (UTC)", "2026-12-31 09:00"),
        ("resets 12pm (UTC)", "2026-12-30 12:00"),
        ("resets 10pm (Asia/Seoul)", "2026-12-30 13:00"),
        ("resets Jan 2, 12am (UTC)", "2027-01-02 00:00"),
        ("try again at Jan 3rd, 2027 9:35 PM (UTC).", "2027-01-03 21:35"),
        ("try again in 1 day 2 hours 5 minutes.", "2026-12-31 14:05"),
        ("resets 25:00", None),
        ("resets soon", None),
    ],
)
def test_reset_times_in_prose(message, expected):
    found = reset_time(message, datetime(2026, 12, 30, 12, 0, 30, tzinfo=UTC).timestamp())
    assert (found and datetime.fromtimestamp(found, UTC).strftime("%F %R")) == expected


def test_a_recursive_list_schema_survives_being_made_strict():
    fields = {
        "name": {"type": "string"},
        "parts": {"$ref": "#"},
        "owner": {"type": ["string", "null"]},
    }
    schema = {
        "type": "array",
        "items": {"$ref": "#/$defs/t"},
        "$defs": {"t": {"properties": fields, "required": ["name"]}},
    }
    sent = schemas.strict(schemas.as_object(schema))
    task = sent["$defs"]["t"]
    assert (task["required"], task["additionalProperties"]) == (["name", "parts", "owner"], False)
    assert task["properties"]["parts"]["anyOf"] == [
        {"$ref": "#/properties/value"},
        {"type": "null"},
    ]
    answer = {
        "value": [
            {"name": "a", "owner": None, "parts": [{"name": "b", "owner": "x", "parts": None}]}
        ]
    }
    assert schemas.without_strict_nulls(schemas.unwrap(answer, schema), schema) == [
        {"name": "a", "owner": None, "parts": [{"name": "b", "owner": "x"}]}
    ]
