"""An agent of the user's own, which knows only the three methods that ACP requires."""

import json
import signal

import pytest

from plait.runtimes import RUNTIMES
from plait.runtimes.activity import Activity
from tests.support.sandbox import STUBS, is_alive, wait_until

BROKEN = ("chatty", "silent", "logged-out", "flaky")


@pytest.fixture(autouse=True)
def agents(box):
    ways = {"mine": "", "lasting": "lasting", **{way: way for way in BROKEN}}
    box.settings(
        "".join(
            f'[runtimes.{name}]\ncommand = ["{STUBS}/acp-agent", "{way}"]\n'
            for name, way in ways.items()
        )
    )


def graph(*nodes, **keys):
    nodes = [{"runtime": "mine"} | node for node in nodes]
    return json.dumps({"on_fail": "continue", "nodes": nodes, **keys})


def test_a_minimal_agent_works_within_its_tools_and_without_keys(box):
    box.env |= {"MISTRAL_API_KEY": "k", "OPENAI_API_KEY": "k"}
    script = "> say Looking.\n> ask touch yes\n> ask touch yes; rm g.yaml\n> edit x\n> say Done é"
    done = box.run(
        graph(
            {"id": "a", "prompt": script, "allowed_tools": ["Bash(touch:*)"], "effort": "low"},
            {"id": "b", "run": "test $MISTRAL_API_KEY = k"},
        )
    )
    assert box.artifact("a") == "Done é" and box.sh("ls") == "g.yaml\nyes"
    assert "1 tool call denied: Bash(touch yes; rm g.yaml)" in done.stdout
    assert "mine did not ask before Edit(x)" in done.stderr and "no effort 'low'" in done.stderr
    assert "1 call of unknown cost" in done.stdout and "MISTRAL_API_KEY" in done.stderr
    assert not [name for name in box.calls()[0]["env"] if name.endswith("API_KEY")]
    log = box.plait("logs last a").stdout
    assert (
        "  Looking.\n> Bash(touch yes)\n  | it completed\n" in log and "! The node does not" in log
    )
    job = next(box.folder.glob("attempts/*-a"))
    shown = [
        (a.subject, a.has_failed) for a in Activity(job, RUNTIMES["mine"]).read() if a.arguments
    ]
    assert shown == [("touch yes", False), ("touch yes; rm g.yaml", True)]
    assert not box.processes()
    box.run(graph({"id": "a", "prompt": "p"}), "--use-api-key")
    assert box.calls()[-1]["env"]["MISTRAL_API_KEY"] == "k"


def test_only_a_turn_that_ends_with_an_answer_passes(box):
    endings = {
        "> say PASS\n> stop max_tokens": "the model ran out of tokens",
        "> say PASS\n> edit x": "without a final answer",
        "> say PASS\n> announce make": "without a final answer",
        "> ask true\n> say PASS\n> ask true": "without a final answer",
        '> raw {"jsonrpc": "2.0", "id": 2, "res\n> wait never': "is not JSON",
        '> raw {"jsonrpc": "2.0", "id": null, "error": "huh"}\n> wait never': "could not read",
        "> say FAIL\n> late PASS": "does not match",
        "> say PASS\n> error no such model": "no such model",
        "> say PASS\n> exit 0": "exited with code 0 in the middle of its turn: Welcome! Type a question. last words",
        '> say PASS\n> raw {"jsonrpc": "2.0", "met': "one of its messages is not JSON",
    }
    check = {"success_check": {"result_matches": "PASS"}}
    nodes = [{"id": f"n{n}", "prompt": script} | check for n, script in enumerate(endings)]
    nodes.append({"id": "model", "prompt": "p", "model": "big"})
    box.run(graph(*nodes, defaults={"allowed_tools": ["Bash"]}), expect=1)
    details = box.nodes("detail").values()
    for detail, wanted in zip(details, [*endings.values(), "no model 'big'"], strict=True):
        assert wanted in detail
    assert set(box.nodes().values()) == {"FAIL"}


def test_a_turn_that_a_denial_ended_goes_on_though_another_call_followed(box):
    box.run(graph({"id": "a", "prompt": "> ask rm x\n> ask true", "allowed_tools": ["Bash(true)"]}))
    assert "not permitted" in box.calls()[1]["prompt"] and box.artifact("a") == "ok"


def test_copilots_limit_is_no_reply_and_leads_to_the_fallback(box):
    box.settings(f'[runtimes.copilot]\ncommand = ["{STUBS}/acp-agent"]')
    # As Copilot CLI 1.0.102 says it, before `end_turn`.
    script = (
        "> chunk Info: Request failed due to a transient API error. Retrying...\n"
        "> chunk Error: Failed to get response from the AI model; Last error: 429 no\n"
        "> chunk  "
    )
    node = {"id": "a", "runtime": "copilot", "prompt": script, "fallback": [{"runtime": "claude"}]}
    assert "by copilot (rate_limit), then claude" in box.run(graph(node)).stdout


def test_another_model_goes_on_at_a_quota_and_attach_opens_its_session(box):
    box.settings(f'[runtimes.gemini]\ncommand = ["{STUBS}/acp-agent", "lasting", "--acp"]')
    box.env["GEMINI_API_KEY"] = "k"
    script = "> run make\n> on flash error You have exhausted your daily quota\n> say Done"
    node = {"id": "a", "runtime": "gemini", "model": "flash", "prompt": script, "worktree": "w"}
    box.init_git()
    done = box.run(graph(node | {"fallback": [{"model": "flash-lite"}]}))
    assert "by gemini flash (usage_limit), then gemini flash-lite" in done.stdout
    assert "gemini did not ask before Bash(make)" in done.stderr
    assert [call["opened_by"] for call in box.calls()] == ["session/new", "session/load"]
    said = box.plait("attach last a").stdout
    assert f"attached lasting --resume s {box.folder}/worktrees/w None" in said


def test_a_question_is_answered_and_its_session_outlasts_a_lost_login(box):
    nodes = [
        {"id": name, "runtime": name, "prompt": "> edit x\n> say QUESTION: Which?", "may_ask": True}
        for name in ("mine", "lasting")
    ]
    box.run(graph(*nodes), expect=2)
    box.write("logged-out", "")
    assert "not logged in" in box.plait("resume last --answer lasting --note BLUE", 2).stderr
    (box.work / "logged-out").unlink()
    box.plait("resume last --answer mine --note RED", 2)
    calls = {"RED" in call["prompt"]: call for call in box.calls()[2:]}
    assert calls[False]["opened_by"] == "session/load" and "BLUE" in calls[False]["prompt"]
    assert "was begun" in calls[True]["prompt"]
    assert "cannot open a session of mine" in box.plait("attach last mine", 1).stderr


def test_a_fallback_added_to_a_paused_run_repeats_nothing(box):
    nodes = [
        {"id": "a", "prompt": "p"},
        {"id": "b", "prompt": "> error Usage limit reached", "depends_on": ["a"]},
    ]
    box.run(graph(*nodes), expect=2)
    box.graph(graph(*nodes, defaults={"fallback": [{"runtime": "claude"}]}))
    assert "then claude" in box.plait("resume last --reload").stdout
    assert box.nodes("attempts")["a"] == 1


def test_a_schema_is_asked_for_and_checked_and_data_is_no_command(box):
    schema = {"output_schema": {"type": "object", "required": ["word"]}}
    box.run(
        graph(
            {"id": "a", "prompt": '> say Here:\\n```json\\n{"word": "/quit"}\\n```'} | schema,
            {"id": "b", "prompt": "{{ outputs.a.word }}", "depends_on": ["a"]} | schema,
        ),
        expect=1,
    )
    assert box.nodes("cause") == {"a": None, "b": "output_error"}
    first, second = (call["prompt"] for call in box.calls())
    assert '"required": ["word"]' in first and second.startswith("Task:\n/quit")


def test_a_broken_agent_gets_a_clear_error(box):
    nodes = [{"id": way, "runtime": way, "prompt": "p"} for way in BROKEN]
    box.graph(graph(*nodes))
    run, doctor = box.start("run g.yaml"), box.start("doctor")
    assert "Log in with" in "".join((done := box.finish(run, 2)).stdout + done.stderr)
    details, report = box.nodes("detail"), box.finish(doctor, None).stdout
    printed = "and what it printed is not ACP: Welcome! Type a question."
    assert f"exited with code 2, {printed}" in details["chatty"]
    assert box.nodes()["flaky"] == "PASS" and len(box.calls()) == 1
    assert "gave no answer in" in details["silent"]
    assert "✓ mine login" in report and "! logged-out login not logged in" in report
    assert report.count(printed) == 2 and not box.processes()


def test_an_attempt_is_timed_out_and_stopped_and_is_told_when_it_goes_on(box):
    node = {"id": "a", "prompt": "> edit x\n> wait go\n> say Done"}
    box.graph(graph(node))
    driver = box.start("run g.yaml")
    wait_until(
        lambda: any('"call"' in p.read_text() for p in box.home.glob("runs/*/*/*/stdout")), 90
    )
    driver.send_signal(signal.SIGINT)
    box.finish(driver, None)
    assert not is_alive(box.calls()[0]["pid"])
    box.write("go", "")
    box.plait("resume last")
    assert ["was begun" in call["prompt"] for call in box.calls()] == [False, True]
    box.run(graph(node | {"prompt": "> say PASS\n> wait never", "timeout": "4s"}), expect=1)
    assert box.nodes("cause") == {"a": "timeout"} and not box.processes()


def test_what_cannot_hold_is_refused_before_anything_is_spent(box):
    box.graph(graph({"id": "a", "prompt": "p", "allowed_tools": ["Read"]}, planned=True))
    assert (
        "cannot be held" in box.plait("lint g.yaml", 1).stdout + box.plait("run g.yaml", 1).stderr
    )
    assert "cannot be held" in box.plait("auto --runtime mine goal", 1).stderr
    for table, wanted in {
        '[runtimes.mine]\ncommand = ["./agent"]': "must be a whole path",
        '[runtimes.mine]\ncommand = "agent --acp"': "must be a list of words",
        '[runtimes.mine]\ncommand = ["absent"]': "`absent` is not on PATH",
        '[runtimes.mine]\ncommand = ["true"]': "does not know what mine must write",
        '[runtimes.claude]\ncommand = ["x"]': "has a runtime of its own",
        "": "'mine' is not a known value of 'runtime'",
    }.items():
        box.settings(table)
        assert wanted in box.run(graph({"id": "a", "prompt": "p"}), "--sandbox", 1).stderr
    assert not box.calls()


def test_a_native_run_imports_nothing_of_acp(box):
    box.env["PYTHONPROFILEIMPORTTIME"] = "1"
    box.graph("nodes: [{id: a, prompt: p, allowed_tools: []}]")
    imports = box.plait("run g.yaml").stderr + box.plait("logs last a").stderr
    modules = [line.split()[-1] for line in imports.splitlines() if line.startswith("import time")]
    assert "plait.runtimes.claude" in modules
    assert not [name for name in modules if "acp" in name or "pydantic" in name]
