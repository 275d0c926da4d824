"""What the real `claude` finds in a lane, and what it leaves outside one."""

import json

from tests.support.mock_api import Reply


def test_claude_has_the_checkouts_local_settings_and_the_lanes_python(box, api):
    box.write(".gitignore", "g.yaml\n.claude/settings.local.json\nCLAUDE.local.md\n")
    box.write("calc.py", "")
    box.init_git()
    box.write("CLAUDE.local.md", "Only on this machine.")
    box.write(".claude/settings.local.json", json.dumps({"env": {"FROM_SETTINGS": "local"}}))
    box.env["PYTHONPATH"] = str(box.work)
    look = "cd /; printenv FROM_SETTINGS; python -c 'import calc; print(calc.__file__)'"
    api.script += [Reply(tool="Bash", input={"command": look}), Reply("Seen.")]
    box.run("nodes: [{id: a, worktree: w, prompt: Look., allowed_tools: [Bash]}]")
    sent = api.bodies()[-1]
    assert f"local\\n{box.folder}/worktrees/w/calc.py" in sent and "Only on this machine." in sent


def test_a_subagents_own_worktree_is_named(box, api):
    agent = "---\nname: helper\ndescription: Helps.\nisolation: worktree\n---\nYou are the helper."
    box.write(".claude/agents/helper.md", agent)
    box.init_git()
    task = {"subagent_type": "helper", "description": "Write", "prompt": "Write it."}
    api.script += [
        Reply(tool="Bash", input={"command": "touch made"}, when="You are the helper."),
        Reply(tool="Agent", input=task),
    ]
    box.run(
        "nodes: [{id: a, worktree: w, commit: true, prompt: Go., allowed_tools: [Agent, Bash]}]"
    )
    (made,) = box.work.glob(".claude/worktrees/*/made")
    assert f"a subagent left its work in {made.parent}" in box.nodes("detail")["a"]
