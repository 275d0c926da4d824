"""Skills in sessions of the real `claude`, shown by what it sends to a mock model API."""

import json
import re
import subprocess
import uuid
from pathlib import Path

import pytest

from plait.cli.dispatch import COMMANDS, parser_for
from tests.support.mock_api import Reply
from tests.support.sandbox import read_lines
from tests.support.skills_user import PDF_PROMPT, lines

ROOT = Path(__file__).parent.parent.parent


@pytest.fixture
def claude(box, api):
    """Gives the last request of a turn. The hooks do not find Plait on PATH."""

    def turn(prompt, *flags):
        env = box.env | {"PATH": f"{box.bin}:/usr/bin:/bin"}
        argv = ["claude", "-p", *flags]
        done = subprocess.run(
            argv, input=prompt.encode(), env=env, cwd=box.work, capture_output=True, timeout=120
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return api.bodies()[-1]

    box.plait("install claude")
    return turn


def test_one_copy_through_resumes_a_deletion_and_a_compaction(user, box, api, claude):
    secret = box.write("secret.txt", "NEVER-INLINED")
    user.skill("style", f"BODY-OF-style. See @{secret} and {{{{x}}}}.")
    user.skill("gone")
    box.plait("skills pin gone style")
    claude("first")
    assert [api.bodies()[0].count(f"BODY-OF-{name}") for name in ("style", "gone")] == [1, 1]
    claude("second", "--continue")
    user.delete("gone")
    third = claude("third", "--continue")
    assert third.count("BODY-OF-style") == 1 and "NEVER-INLINED" not in third
    assert third.count("Keep following") == 3 and user.states() == {"gone": ("unknown", False)}
    claude("/compact", "--continue")
    after = claude("fourth", "--continue")
    assert (after.count("BODY-OF-style"), after.count("BODY-OF-gone")) == (1, 0)
    assert user.log() == ""


def test_a_copy_that_no_prompt_followed_is_given_again(user, box, claude):
    user.skill("large", body := lines("large", 15_000))
    claude("before the pin")
    box.plait("skills pin large")
    streamed = ("--input-format", "stream-json", "--output-format", "stream-json", "--verbose")
    claude("", "--continue", *streamed)
    (record,) = box.home.glob("sessions/*.json")
    assert "large" in json.loads(record.read_text())["given"][""]
    for prompt in ("after a resume that was left at once", "and once more"):
        request = claude(prompt, "--continue")
        assert sorted(re.findall(r"large-\d{5}", request)) == re.findall(r"large-\d{5}", body)


def test_a_30_kb_skill_reaches_the_agent_and_its_subagent_whole(user, box, api, claude):
    user.skill("large", body := lines("large", 30_000, 'é "x"'))
    box.plait("skills pin large")
    task = {"description": "Look", "prompt": "SUB-TASK", "run_in_background": False}
    api.script.append(Reply(tool="Agent", input=task))
    claude("MAIN-TASK")
    subagent = next(text for text in api.bodies("SUB-TASK") if "MAIN-TASK" not in text)
    for request in (api.bodies()[0], subagent):
        assert sorted(re.findall(r"large-\d{5}", request)) == re.findall(r"large-\d{5}", body)


def test_a_fork_inherits_from_its_own_parent(user, claude):
    parent = str(uuid.uuid4())
    user.skill("style")
    user.skill("later")
    user.choose("style")
    claude("parent", "--session-id", parent)
    user.choose("style", "later")
    claude("a newer session")
    forked = claude("fork", "--resume", parent, "--fork-session")
    assert (forked.count("BODY-OF-style"), forked.count("BODY-OF-later")) == (1, 1)
    claude("fork of the fork", "--continue", "--fork-session")
    again = claude("once more", "--continue")
    assert (again.count("BODY-OF-style"), again.count("BODY-OF-later")) == (1, 1)


def test_the_transcript_stands_in_for_a_lost_record_and_shows_invocations(user, box, api, claude):
    names = ("style", "typed", "called")
    for name in names:
        user.skill(name)
    user.choose("style", mode="start-only")
    api.script.append(Reply(tool="Skill", input={"skill": "called"}))
    claude("/typed")
    for record in box.home.glob("sessions/*.json"):
        record.unlink()
    user.choose(*names, mode="start-only")
    resumed = claude("again", "--continue")
    assert [resumed.count(f"BODY-OF-{name}") for name in names] == [1, 1, 1]


def test_one_prompt_draws_a_suggestion_and_another_does_not(user, box, claude):
    user.library()
    user.suggestions_on()
    assert "BODY-OF" not in claude("what time is it in Lisbon?")
    assert re.findall("BODY-OF-[a-z-]+", claude(PDF_PROMPT, "--continue")) == ["BODY-OF-pdf-forms"]
    (transcript,) = box.root.glob(".claude/projects/*/*.jsonl")
    rows = [row.get("attachment", {}) for row in read_lines(transcript)]
    notices = [row["content"] for row in rows if row.get("type") == "hook_system_message"]
    assert notices == ["Plait: added suggested skill pdf-forms"]


def test_a_node_gets_no_pinned_skill(user, box, api, claude):
    user.skill("style")
    user.choose("style")
    box.run("nodes: [{id: a, prompt: Go}]")
    assert api.bodies() and not api.bodies("BODY-OF-style")


def test_the_plugin_validates_installs_and_runs_a_graph(box, api):
    for folder in (ROOT, ROOT / "plugin"):
        box.sh(f"claude plugin validate --strict '{folder}'")
    box.sh(f"claude plugin marketplace add '{ROOT}' && claude plugin install plait@plait")
    box.graph("nodes: [{id: a, run: touch made}]")
    api.script.append(Reply(tool="Bash", input={"command": "plait run g.yaml"}))
    box.sh("echo '/graph run g.yaml' | claude -p --permission-mode dontAsk")
    first = api.bodies()[0]
    assert "typed these words" in first and "plait:run-graph" in first
    assert (box.work / "made").exists()
    box.sh("echo hello | claude -p --agent plait:graph-engineer")
    assert "You build and operate Plait graphs" in json.dumps(api.requests[-1]["body"]["system"])


def test_the_plugin_s_example_and_commands_are_real(box):
    text = "\n".join(path.read_text() for path in (ROOT / "plugin").rglob("*.md"))
    box.graph(re.search(r"```yaml\n(.*?)```", text, re.S)[1])
    assert box.plait("lint g.yaml").stderr == ""
    for name, rest in re.findall(r"`plait ((?:context |skills |runs )?[a-z]+)([^`]*)`", text):
        assert name in COMMANDS
        assert set(re.findall("--[a-z-]+", rest)) <= set(parser_for(name)._option_string_actions)
