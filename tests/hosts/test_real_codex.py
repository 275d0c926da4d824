"""Skills in sessions of the real `codex`, shown by what it sends to a mock model API."""

import json
import re
import subprocess

import pytest

from tests.support.mock_api import Reply
from tests.support.skills_user import PDF_PROMPT, lines


def ask_server(box, method, params):
    """As Codex's interactive client does."""
    calls = [
        {
            "id": 1,
            "method": "initialize",
            "params": {"clientInfo": {"name": "test", "version": "1"}},
        },
        {"id": 2, "method": method, "params": params},
    ]
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(["codex", "app-server"], env=box.env, cwd=box.work, **streams) as server:
        for call in calls:
            server.stdin.write(json.dumps(call).encode() + b"\n")
            server.stdin.flush()
            reply = next(r for r in map(json.loads, server.stdout) if r.get("id") == call["id"])
    return reply["result"]


def trust_hooks(box):
    """Saves what Codex saves when a person trusts hooks in /hooks."""
    hooks = ask_server(box, "hooks/list", {})["data"][0]["hooks"]
    with open(box.root / ".codex/config.toml", "a") as settings:
        for hook in hooks:
            settings.write(
                f'[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n'
            )


@pytest.fixture
def codex(box, api):
    """Gives the last request of a turn, and keeps the thread's id."""

    def turn(prompt, *words):
        env = box.env | {"PATH": f"{box.bin}:/usr/bin:/bin"}
        argv = ["codex", "exec", "--json", "--skip-git-repo-check", *words, "-"]
        done = subprocess.run(
            argv, input=prompt.encode(), env=env, cwd=box.work, capture_output=True, timeout=120
        )
        assert done.returncode == 0, done.stdout + done.stderr
        turn.thread = json.loads(done.stdout.splitlines()[0])["thread_id"]
        return api.bodies()[-1]

    box.plait("install codex")
    return turn


def test_hooks_wait_for_trust_then_give_one_copy_through_resumes_and_a_fork(user, box, api, codex):
    user.skill("style", "BODY-OF-style. Never $other.", host="codex")
    user.skill("other", host="codex")
    user.skill("gone", host="codex")
    box.plait("skills pin gone style")
    assert "BODY-OF" not in codex("untrusted")
    trust_hooks(box)
    assert re.search("codex skills +wired in", box.plait("doctor", expect=None).stdout)
    assert re.findall(r"BODY-OF-(\w+)", codex("first")) == ["gone", "style"]
    codex("second", "resume", codex.thread)
    user.delete("gone", host="codex")
    third = codex("third", "resume", codex.thread)
    assert (third.count("BODY-OF-style"), third.count("Keep following")) == (1, 3)
    assert user.states() == {"gone": ("unknown", False)}
    assert codex("forked", "fork", codex.thread).count("BODY-OF-style") == 1
    compacted = codex("full", "-c", "model_auto_compact_token_limit=500", "resume", codex.thread)
    assert re.findall(r"BODY-OF-(\w+)", compacted) == ["style"] and user.log() == ""


def test_a_resume_that_no_prompt_follows_loses_no_copy(user, box, codex):
    user.skill("style", host="codex")
    trust_hooks(box)
    codex("before the pin")
    user.choose("style")
    ask_server(box, "thread/resume", {"threadId": codex.thread})
    assert codex("after", "resume", codex.thread).count("BODY-OF-style") == 1


def test_a_large_skill_that_is_not_ascii_arrives_whole(user, box, codex):
    user.skill("large", body := lines("large", 16_000, "你好世界你好世界"), host="codex")
    box.plait("skills pin large")
    trust_hooks(box)
    request = codex("go")
    assert sorted(re.findall(r"large-\d{5}", request)) == re.findall(r"large-\d{5}", body)


def test_the_rollout_stands_in_for_a_lost_record_and_shows_invocations(user, box, codex):
    user.library(host="codex")
    user.choose("sourdough")
    user.suggestions_on()
    trust_hooks(box)
    codex("use $flaky-tests")
    for record in box.home.glob("sessions/*.json"):
        record.unlink()
    user.choose("sourdough", "flaky-tests", suggest=True)
    given = re.findall("BODY-OF-([a-z-]+)", codex(PDF_PROMPT, "resume", codex.thread))
    assert sorted(given) == ["flaky-tests", "pdf-forms", "sourdough"]


@pytest.mark.parametrize("inherited", ["none", "all"])
def test_a_subagent_has_one_copy(user, box, api, codex, inherited):
    user.skill("style", host="codex")
    user.choose("style")
    trust_hooks(box)
    task = {"task_name": "helper", "message": "SUB-TASK", "fork_turns": inherited}
    api.script += [
        Reply(tool="spawn_agent", namespace="collaboration", input=task),
        Reply(tool="wait_agent", namespace="collaboration", when='spawn_agent","namespace'),
    ]
    codex("MAIN-TASK")
    (request,) = (r for r in api.requests if "x-openai-subagent" in r["headers"])
    assert json.dumps(request["body"]).count("BODY-OF-style") == 1
