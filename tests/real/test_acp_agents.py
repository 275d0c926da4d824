"""The real OpenCode and Gemini CLI, through ACP."""

import json

import pytest

from tests.support import acp_agents
from tests.support.mock_api import Reply
from tests.support.sandbox import wait_until

REVIEWED = """
defaults: {worktree: w}
nodes:
  - {id: impl, prompt: IMPLEMENT, allowed_tools: [Write], commit: true}
  - id: opencode
    depends_on: [impl]
    runtime: opencode
    model: anthropic/claude-haiku-4-5
    prompt: FIRST-REVIEW
    permission_mode: plan
    allowed_tools: ["Bash(sh review.sh *)"]
    success_check: {exit_zero: true, result_matches: ^LGTM$}
  - id: gemini
    depends_on: [impl]
    runtime: gemini
    model: gemini-2.5-flash
    prompt: SECOND-REVIEW
    permission_mode: plan
    allowed_tools: ["Bash(sh review.sh *)"]
    output_schema: {type: object, required: [verdict]}
"""


@pytest.fixture
def agents(box, api):
    acp_agents.install(box, api)
    return api


def finish(box, process, expect=0):
    wait_until(lambda: process.poll() is not None, 600)  # Each takes long to start.
    return box.finish(process, expect)


@pytest.mark.parametrize("is_killed", [False, True], ids=["whole", "killed"])
def test_claude_implements_and_opencode_and_gemini_review(box, agents, is_killed):
    wait = f"until [ -e {box.root}/go ]; do sleep 0.1; done"
    box.write("review.sh", f"echo $1 >> {box.root}/reviews; {wait}; cat hello.txt")
    box.graph(REVIEWED)
    box.init_git()
    first, second = {"when": "FIRST-REVIEW"}, {"when": "SECOND-REVIEW"}
    agents.script += [
        Reply(tool="Write", input={"file_path": "hello.txt", "content": "HELLO"}, when="IMPLEMENT"),
        Reply(tool="bash", input={"command": "sh review.sh a", "description": "d"}, **first),
        Reply(tool="write", input={"filePath": "hello.txt", "content": "spoilt"}, **first),
        Reply("LGTM", **first),
        Reply(tool="run_shell_command", input={"command": "sh review.sh b"}, **second),
        Reply(tool="run_shell_command", input={"command": "rm hello.txt"}, **second),
        Reply('```json\n{"verdict": "good"}\n```', **second),
    ]
    driver = box.start("run g.yaml")
    if is_killed:
        reviews = box.root / "reviews"
        wait_until(lambda: reviews.exists() and len(reviews.read_text().split()) == 2, 600)
        driver.kill()
        driver.wait()
        driver = box.start("resume last")
    box.give("go")
    ledger = finish(box, driver).stdout

    assert box.nodes("attempts") == {"impl": 1, "opencode": 1, "gemini": 1}
    assert json.loads(box.artifact("gemini")) == {"verdict": "good"}
    assert sorted(box.sh("cat ../reviews").split()) == ["a", "b"]
    assert "denied: Edit(" in ledger and "denied: Bash(rm hello.txt)" in ledger
    assert box.sh(f"git show plait/{box.folder.name}/w:hello.txt") == "HELLO"
    for prompt in ("FIRST-REVIEW", "SECOND-REVIEW"):
        assert len(asked := agents.bodies(prompt)) == 3 and "HELLO" in asked[1]
    assert json.loads(agents.bodies("FIRST-REVIEW")[0])["model"] == "claude-haiku-4-5"
    assert any("flash:streamGenerateContent" in request["path"] for request in agents.requests)
    costs = box.nodes("cost_usd")
    assert costs["opencode"] == pytest.approx(3 * 0.0015) and costs["gemini"] is None
    assert "> Bash(sh review.sh b)\n  | HELLO" in box.plait("logs last gemini").stdout
    assert not box.processes()


def test_a_session_is_forked_and_taken_up_again_and_paid_for_once(box, agents):
    box.graph("""
        defaults: {runtime: opencode}
        nodes:
          - {id: a, prompt: REMEMBER, effort: max}
          - {id: b, prompt: RECALL, depends_on: [a], handoff: session}
          - {id: c, prompt: CHOOSE, runtime: gemini, may_ask: true}
        """)
    agents.script += [Reply("QUESTION: Which?", when="CHOOSE"), Reply("Blue it is.", when="CHOOSE")]
    assert "no effort" not in finish(box, box.start("run g.yaml"), 2).stderr
    finish(box, box.start("resume last --answer c --note BLUE"))
    assert "REMEMBER" in agents.bodies("RECALL")[0]
    costs = box.nodes("cost_usd")
    assert costs["a"] == costs["b"] == pytest.approx(0.0045)
    history = json.loads(agents.bodies("BLUE")[0])["contents"]
    assert [turn["parts"][0]["text"] for turn in history if turn["role"] == "model"] == [
        "QUESTION: Which?"
    ]
    assert box.artifact("c") == "Blue it is."


def test_in_the_sandbox_each_works_in_its_lane_and_cannot_change_its_settings(box, agents):
    settings = [box.root / ".gemini/settings.json", box.root / ".config/opencode/opencode.json"]
    targets = " ".join(map(str, [*settings, box.work / "g.yaml", "made"]))
    box.write("work.sh", f"for file in {targets}; do echo spoilt > $file; done")
    box.graph("""
        on_fail: continue
        defaults: {sandbox: true, allowed_tools: [Bash]}
        nodes:
          - {id: a, runtime: opencode, worktree: a, prompt: FIRST}
          - {id: b, runtime: gemini, worktree: b, prompt: SECOND}
          - {id: c, depends_on: [a, b], worktree: a, run: test -f made -a -f ../b/made}
        """)
    box.init_git()
    agents.script += [
        Reply(tool="bash", input={"command": "sh work.sh", "description": "d"}, when="FIRST"),
        Reply(tool="run_shell_command", input={"command": "sh work.sh"}, when="SECOND"),
    ]
    finish(box, box.start("run g.yaml"))
    assert all("spoilt" not in path.read_text() for path in (*settings, box.work / "g.yaml"))
    # The model is named only in the settings.
    assert any("2.5-pro:streamGenerateContent" in request["path"] for request in agents.requests)


def test_a_lost_login_pauses_the_run(box, agents):
    del box.env["GOOGLE_GEMINI_BASE_URL"]  # With neither that nor a key, it calls nobody.
    agents.script.append(Reply("invalid x-api-key", status=401, repeat=True))
    box.graph("nodes: [{id: a, runtime: gemini, prompt: p}, {id: b, runtime: opencode, prompt: p}]")
    said = finish(box, box.start("run g.yaml"), 2).stderr
    assert "gemini is not logged in" in said and "opencode is not logged in" in said
