"""How the real `codex` meets outages and limits, and ends a turn badly."""

import json
import time
from dataclasses import replace

import pytest

from plait.runtimes import RUNTIMES
from plait.runtimes.interface import Request
from tests.real.test_codex import CODEX, shell
from tests.support.mock_api import Reply

AGENT = "nodes: [{id: a, prompt: Go}]"


def test_a_bad_gateway_and_a_dropped_connection_continue_the_thread(box, api):
    api.script += [shell("echo x >> steps"), Reply(status=502), Reply(drop="midway"), Reply("done")]
    box.run(AGENT, CODEX)
    assert "echo x >> steps" in api.bodies()[-1]
    assert (box.artifact("a"), box.show()["usage"]["output_tokens"]) == ("done", 200)


@pytest.mark.parametrize(
    ("kind", "header", "reason"),
    [
        ("usage_limit_reached", "workspace_owner_credits_depleted", "out of credits"),
        ("usage_limit_reached", "workspace_member_usage_limit_reached", "spend cap"),
        ("insufficient_quota", "", "Quota exceeded"),
        ("usage_not_included", "", "upgrade to Plus"),
    ],
)
def test_a_lack_of_funds_pauses_at_once_with_the_true_reason(box, api, kind, header, reason):
    headers = {"x-codex-rate-limit-reached-type": header}
    api.script += [Reply(status=429, error={"type": kind}, headers=headers)]
    assert reason in box.run(AGENT, f"{CODEX} --wait", expect=2).stdout


def test_a_limit_on_one_model_leaves_the_others_free(box, api):
    error = {"type": "usage_limit_reached", "resets_at": int(time.time()) + 3600}
    headers = {"x-codex-active-limit": "codex_x", "x-codex-x-limit-name": "GPT-5.3-Codex-Spark"}
    api.script += [Reply(status=429, error=error, headers=headers)]
    graph = "nodes: [{id: a, prompt: Go, model: gpt-5.3-codex-spark}, {id: b, prompt: Go}]"
    box.run(graph, f"{CODEX} --concurrency 1", expect=2)
    assert box.nodes() == {"a": None, "b": "PASS"}


def test_what_the_model_said_before_a_tool_call_is_not_its_answer(box, api):
    call = replace(shell("true"), preface="I will now run the tests")
    api.script += [call, Reply(is_empty=True)]
    assert "without a final answer" in box.run(AGENT, CODEX, expect=1).stdout
    assert "I will now run the tests" in box.plait("logs last a").stdout


def test_a_wrappers_banner_is_ignored(box, api):
    real = (box.bin / "codex").resolve()
    (box.bin / "codex").unlink()
    (box.bin / "codex").write_text(f'#!/bin/sh\necho Using node 1.2.3\n{real} "$@" && echo Bye\n')
    (box.bin / "codex").chmod(0o755)
    box.run("nodes: [{id: a, prompt: Go, effort: max}]", CODEX)
    assert (box.artifact("a"), api.requests[-1]["body"]["reasoning"]["effort"]) == ("ok", "max")


def test_an_effort_is_fitted_to_the_model_in_the_users_settings(box, api):
    settings = box.root / ".codex/config.toml"
    settings.write_text(f'model = "gpt-5.2"\n{settings.read_text()}')
    box.run("nodes: [{id: a, prompt: Go, effort: max}]", CODEX)
    sent = api.requests[-1]["body"]
    assert (sent["model"], sent["reasoning"]["effort"]) == ("gpt-5.2", "xhigh")


def test_each_listed_model_is_sent_the_nearest_effort_that_it_has(box, api):
    for model in json.loads(box.sh("codex debug models --bundled"))["models"]:
        levels = [level["effort"] for level in model["supported_reasoning_levels"]]
        for asked, sent in (("minimal", levels[0]), ("max", "max" if "max" in levels else "xhigh")):
            request = Request([], "", model=model["slug"], effort=asked)
            argv = RUNTIMES["codex"].launch(request, "", "").argv
            assert f'model_reasoning_effort="{sent}"' in argv, model["slug"]


def test_time_that_runs_out_in_the_clis_own_retries_is_no_timeout(box, api):
    settings = box.root / ".codex/config.toml"
    settings.write_text(
        settings.read_text().replace("stream_max_retries = 0", "stream_max_retries = 20")
    )
    api.script += [Reply(drop="midway", repeat=True)]
    box.graph("nodes: [{id: a, prompt: Go, timeout: 8s}]")
    driver = box.start(f"run g.yaml {CODEX}")
    assert any("trying again" in line for line in driver.stderr)
    api.script.clear()
    box.finish(driver)
