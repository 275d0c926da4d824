"""What users stored with a release opens whole in every later one."""

import json
import shutil

import pytest

from plait.engine.records import FORMAT
from tests.support.stored import FORMATS, STORED, restore_run

every_format = pytest.mark.parametrize("version", FORMATS)


def known_then(now, then):
    """`now` without the keys that were added later."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: known_then(now[key], then[key]) for key in then if key in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(known_then, now, then))
    return now


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_current_format_has_its_fixtures():
    assert f"format-{FORMAT}" in FORMATS


@every_format
@pytest.mark.parametrize(
    ("name", "status"), [("finished", "PASS"), ("paused", "PAUSED"), ("abandoned", "ABANDONED")]
)
def test_a_run_reads_as_it_did_and_reading_changes_nothing(box, version, name, status):
    shown = restore_run(box, version, name)
    before = contents(box.folder)
    assert known_then(box.show(), shown) == shown
    assert [run["status"] for run in json.loads(box.plait("runs list --json").stdout)] == [status]
    assert "Café" in box.plait("logs last build").stdout
    assert "each/1" in box.plait("watch last", expect=int(name == "abandoned")).stdout
    assert contents(box.folder) == before


@every_format
@pytest.mark.parametrize("name", ["paused", "abandoned"])
def test_an_unfinished_run_ends_without_repeating_a_call(box, version, name):
    restore_run(box, version, name)
    box.plait("resume last", expect=2)
    box.plait("resume last --approve ok --note Fine")
    assert [(call["tag"], call["saw"]) for call in box.calls()] == [
        ("ship", ["Fine", "Café", "Short sentences."])
    ]
    run = box.show()
    assert (run["status"], run["cost_usd"], run["cost_unknown"]) == ("PASS", 0.55, False)


@every_format
def test_the_settings_still_act(box, version):
    box.home.mkdir()
    for name in ("config.toml", "injector.json"):
        shutil.copy(STORED / version / name, box.home)
    box.env["ANTHROPIC_API_KEY"] = "made-up"
    done = box.run("nodes: [{id: a, prompt: '[[a]]'}]", "--concurrency 20")
    assert "max_concurrency" not in done.stderr
    assert box.calls()[0]["keys"] == ["ANTHROPIC_API_KEY"]
    assert (box.work / "notified").read_text() == "PASS\n"
    status = json.loads(box.plait("skills status --json").stdout)
    assert (status["selected"], status["mode"], status["suggest"]) == (
        ["house-style"],
        "start-only",
        True,
    )
