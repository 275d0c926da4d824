"""Each case in cases.toml must behave as cases.json says that oh-my-graph 0.11 did."""

import json
import tomllib
from pathlib import Path

import pytest

from tests.support.sandbox import read_lines

HERE = Path(__file__).parent
CASES = tomllib.loads((HERE / "cases.toml").read_text(encoding="utf-8"))
RECORDED = json.loads((HERE / "cases.json").read_text())


def verdicts(box):
    found = {}
    for feed in box.home.glob("runs/*/events.jsonl"):
        for event in read_lines(feed):
            if event["event"] == "node_passed":
                found[event["node_id"]] = f"PASS {event['provenance']}"
            elif event["event"] == "node_failed":
                found[event["node_id"]] = "FAIL"
    return found


def calls(box):
    """By tag, with each path reduced to what is the same in every run."""
    by_tag = {}
    for call in box.calls():
        cwd = Path(call["cwd"])
        is_lane = not cwd.is_relative_to(box.work)
        seen = {
            "saw": [f"path:{Path(s).name}" if s.startswith("/") else s for s in call["saw"]],
            "cwd": f"lane:{cwd.name}" if is_lane else str(cwd.relative_to(box.work)),
            "resumes": call["resumes"],
            "keys": call["keys"],
        }
        by_tag.setdefault(call["tag"], []).append({k: v for k, v in seen.items() if v and v != "."})
    return by_tag


@pytest.mark.parametrize("name", CASES)
def test_case(box, name):
    case = CASES[name]
    box.env["OMG_HOME"] = box.env.pop("PLAIT_HOME")
    box.env |= {"ANTHROPIC_API_KEY": "made-up", "Anthropic_Auth_Token": "made-up"}
    for path, text in {"g.yaml": case["graph"], **case.get("files", {})}.items():
        box.write(path, text)
    if case.get("git"):
        box.init_git()
    exits = []
    for step in case.get("steps", ["run g.yaml"]):
        run_id = next((run.name for run in box.home.glob("runs/*")), "none")
        exits.append(box.plait(step.replace("$RUN", run_id), expect=None).returncode)
    assert {"exits": exits, "verdicts": verdicts(box), "calls": calls(box)} == RECORDED[name]
