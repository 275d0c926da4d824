"""Coming back to a session of the real CLIs: with an answer, and in person."""

import json

import pytest

from plait.capabilities import CAPABILITIES
from tests.support.mock_api import Reply


@pytest.mark.parametrize("runtime", ["claude", "codex"])
def test_an_answer_goes_on_in_the_session_that_asked(box, api, runtime):
    api.script += [Reply("I looked.\nQUESTION: Which port?"), Reply("Done")]
    graph = "nodes: [{id: a, prompt: first-words, may_ask: true, allowed_tools: []}]"
    box.run(graph, f"--runtime {runtime}", expect=2)
    box.plait("resume last --answer a --note 'port-8080 @g.yaml'")
    (request,) = api.bodies("port-8080")
    assert "first-words" in request and "I looked." in request
    assert "may_ask" not in request, "the answer's @path was expanded"
    assert (box.artifact("a"), box.show()["usage"]["output_tokens"]) == ("Done", 200)


def test_attach_finds_the_session_of_a_closed_lane(box, api):
    box.init_git()
    api.script += [Reply("said-at-night"), Reply("said-in-the-morning")]
    box.run("nodes: [{id: a, worktree: w, prompt: Go, allowed_tools: []}]")
    # With no terminal, claude answers one prompt from its input.
    assert "said-in-the-morning" in box.sh("echo and-now | plait attach last a")
    assert "said-at-night" in api.bodies("and-now")[0]


def test_attach_keeps_codex_from_its_shared_server(box, api):
    box.run("nodes: [{id: a, prompt: Go}]", "--runtime codex")
    real = (box.bin / "codex").resolve()
    (box.bin / "codex").unlink()
    script = f'#!/bin/sh\ncase "$*" in *--help|--version) exec {real} "$@";; esac; echo "$*"'
    box.write("../bin/codex", script).chmod(0o755)
    session = box.nodes("session_id")["a"]
    assert box.plait("attach last a").stdout == f"resume --no-daemon {session}\n"


def test_codex_sessions_differ_in_the_ledger(box, api):
    ledger = box.run("nodes: [{id: a, prompt: Go}, {id: b, prompt: Go}]", "--runtime codex").stdout
    first, second = (row.split() for row in ledger.splitlines() if row.startswith(("a ", "b ")))
    ids = list(box.nodes("session_id").values())
    shown = [word.strip("…") for word in first + second if len(word) > 7]
    assert [sum(word in one for one in ids) for word in shown if word in "".join(ids)] == [1, 1]


def test_lint_knows_every_tool_that_claude_offers(box, api):
    box.run("nodes: [{id: a, prompt: Go, permission_mode: acceptEdits}]")
    offered = {tool["name"] for tool in json.loads(api.bodies()[0])["tools"]}
    offered.discard("DeferredToolPlaceholder")  # It stands for those not loaded yet.
    assert "Bash" in offered and offered <= set(CAPABILITIES["claude"].tools)
