"""The commands that choose skills, and the core of the `/skill-injector/api` routes."""

import json
import os

import pytest

from plait.hosts.status import get_api, put_config


@pytest.fixture
def in_process(box, monkeypatch):
    monkeypatch.setattr(os, "environ", box.env)


def test_pinning_keeps_order_and_the_status_is_the_whole_snapshot(user, box):
    user.skill("style")
    user.skill("manual", header="disable-model-invocation: true\n")
    done = box.plait("skills pin style manual stile style a-plugin:skill")
    assert "did you mean 'style'?" in done.stderr and "plait install claude" in done.stderr
    box.plait("skills mode start-only")
    assert "not pinned" in box.plait("skills unpin a-plugin:skill never").stderr
    status = user.status()
    assert status["unresolved"][0].pop("reason")
    assert status == {
        "ok": True,
        "mode": "start-only",
        "selected": ["style", "manual", "stile"],
        "suggest": False,
        "available": [{"name": "style", "description": "About style."}],
        "unresolved": [{"name": "stile", "state": "unknown", "cached": False}],
        "missing": ["stile"],
        "injected": [],
        "canRemove": True,
    }
    line = "Skills: style, manual, stile · start-only · 1 unresolved\n"
    assert box.plait("skills status --line").stdout == line
    assert "stile   unknown" in box.plait("skills status").stdout


def test_a_bad_name_or_a_17th_pin_changes_nothing(user, box):
    sixteen = [f"s{number}" for number in range(16)]
    box.plait(["skills", "pin", *sixteen, "s0"])
    assert "limit is 16" in box.plait("skills pin more", expect=1).stderr
    assert "not a skill name" in box.plait("skills pin ../Etc", expect=1).stderr
    assert user.status()["selected"] == sixteen


def test_pins_made_at_the_same_time_all_count(user, box):
    for process in [box.start(f"skills pin s{number}") for number in range(4)]:
        box.finish(process)
    assert sorted(user.status()["selected"]) == ["s0", "s1", "s2", "s3"]


def test_an_invalid_stored_config_is_the_default_and_is_never_lost(user, box):
    user.choose("style", mode="sometimes")
    written = (box.home / "injector.json").read_text()
    done = box.plait("skills status --line")
    assert done.stdout == "Skills: none · each-prompt\n" and '"mode" must be' in done.stderr
    assert user.start() == "" and "injector.json" in user.log()
    box.plait("skills pin other")
    assert (box.home / "injector.json.invalid").read_text() == written


def test_without_a_scope_nothing_is_available_or_removable(user, in_process):
    user.skill("style")
    user.choose("style")
    status, body = get_api(None)
    assert (status, body["available"], body["canRemove"]) == (200, [], False)
    assert [row["state"] for row in body["unresolved"]] == ["no-scope"]


def test_put_saves_both_keys_and_leaves_suggestions_as_they_were(user, box, in_process):
    user.skill("style")
    user.choose("old", suggest=True)
    saved = put_config(b'{"mode": "start-only", "selected": ["style", "style"]}', str(box.work))
    assert saved == get_api(str(box.work)) == (200, user.status())
    assert (saved[1]["selected"], saved[1]["suggest"]) == (["style"], True)


@pytest.mark.parametrize(
    "body",
    [
        b"{",
        b"\xff",
        b"[]",
        b'{"mode": "each-prompt"}',
        b'{"selected": []}',
        b'{"mode": [], "selected": []}',
        b'{"mode": "each-prompt", "selected": "style"}',
        b'{"mode": "each-prompt", "selected": [1]}',
        b'{"mode": "each-prompt", "selected": ["style\\n"]}',
        b'{"mode": "each-prompt", "selected": [], "suggest": "yes"}',
        json.dumps({"mode": "each-prompt", "selected": [f"s{n}" for n in range(17)]}).encode(),
    ],
)
def test_put_refuses_a_bad_config(box, in_process, body):
    status, answer = put_config(body, None)
    assert (status, answer["ok"], list(answer)) == (400, False, ["ok", "error"])
    assert not (box.home / "injector.json").exists()


def test_put_answers_500_when_it_cannot_save(box, in_process):
    box.home.touch()
    status, answer = put_config(b'{"mode": "each-prompt", "selected": []}', None)
    assert (status, answer["ok"]) == (500, False) and str(box.home) in answer["error"]
