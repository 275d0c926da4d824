"""The audit, on transcripts that the real `claude` wrote."""

import json
import subprocess

from tests.support.mock_api import Reply
from tests.trials.support import write_skill

SQL = "Tune slow SQL queries with indexes and query plans"


def test_every_kind_of_use_is_counted_once(box, api):
    def claude(prompt, *flags):
        argv = ["claude", "-p", "--output-format", "json", *flags]
        done = subprocess.run(
            argv,
            input=prompt,
            env=box.env,
            cwd=box.work,
            capture_output=True,
            text=True,
            check=True,
        )
        return json.loads(done.stdout)["session_id"]

    def load(name, when=""):
        return Reply(tool="Skill", input={"skill": name}, when=when)

    write_skill(box)
    tidy = write_skill(box, "tidy", about="Tidy prose")
    write_skill(box, "sql", about=SQL)
    write_skill(box, "style", "House rules. " * 1500, "House style")
    box.write("../.claude/commands/ship.md", "SHIP $ARGUMENTS")
    box.write(
        "../.claude/agents/aide.md", "---\nname: aide\ndescription: x\nskills: [tidy]\n---\nAIDE"
    )

    api.script += [load("notes"), load("no-such-skill")]
    first = claude("Write the release notes and a changelog entry")
    claude("/tidy now", "--resume", first)
    claude("/ship it", "--resume", first, "--fork-session")
    errand = {
        "subagent_type": "aide",
        "prompt": SQL,
        "description": "x",
        "run_in_background": False,
    }
    api.script += [Reply(tool="Agent", input=errand), load("notes", "AIDE")]
    claude("Delegate this")
    box.run("nodes: [{id: a, prompt: Write release notes and a changelog entry, skills: [notes]}]")
    box.plait("install claude")
    box.plait("skills pin style")
    api.script += [Reply(tool="Read", input={"file_path": str(tidy.resolve())})]
    missed = claude("My SQL queries are slow, tune them with indexes", "--allowedTools", "Read")

    stamps = "find ~/.claude -type f -exec cksum {} + | sort"
    before, requests = box.sh(stamps), len(api.requests)
    audit = json.loads(box.plait("skills audit --json").stdout)
    assert (box.sh(stamps), len(api.requests)) == (before, requests)
    skills = {skill["name"]: skill for skill in audit["skills"]}
    assert {name: skill["uses_by"] for name, skill in skills.items()} == {
        "notes": {"model": 2, "graph": 1},
        "tidy": {"user": 1, "agent": 1, "read": 1},
        "ship": {"user": 1},
        "style": {"hook": 1},
        "sql": {},
    }
    assert (audit["sessions"], audit["runs"], audit["prompts"]) == (4, 1, 3)
    assert (audit["other_skills"], audit["notes"]) == ({}, [])
    line = len(f"- sql: {SQL}\n")
    assert (skills["sql"]["sessions_listed"], skills["sql"]["listing_chars"]) == (4, line)
    assert skills["sql"]["listed_tokens"] == round(5 * line / 4)  # The subagent had one too.
    assert [(miss["skill"], miss["session_id"]) for miss in audit["missed"]] == [("sql", missed)]
    assert "sql  My SQL queries are slow" in box.plait("skills audit").stdout
