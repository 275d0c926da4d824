"""The audit's advice, and transcripts that are not as they should be."""

import json
import os
import time
import tracemalloc
import uuid
from datetime import UTC, datetime

import pytest

from plait.usage.audit import audit
from tests.trials.support import write_skill

DAY = 86400
NOW = time.time() + 90 * DAY  # A file cannot be made to look old, so the sessions come later.


def listing(*names):
    content = "\n".join(f"- {name}: one\n- two" for name in names)
    attachment = {"type": "skill_listing", "content": content, "names": names}
    return {"type": "attachment", "attachment": attachment}


def use(name):
    return {"type": "user", "toolUseResult": {"success": True, "commandName": name}}


def said(content, **more):
    return {"type": "user", "message": {"role": "user", "content": content}, **more}


def typed(name):
    return said(f"<command-name>/{name}</command-name>")


@pytest.fixture
def session(box, monkeypatch):
    monkeypatch.setenv("HOME", str(box.root))
    monkeypatch.setenv("PLAIT_HOME", str(box.home))
    monkeypatch.delenv("CLAUDE_CONFIG_DIR", raising=False)

    def write(*rows, days_ago=0, cwd=box.work):
        at = datetime.fromtimestamp(NOW - days_ago * DAY, UTC).isoformat()
        rows = [{"uuid": str(uuid.uuid4()), "timestamp": at, "cwd": str(cwd)} | r for r in rows]
        text = "".join(json.dumps(row) + "\n" for row in rows)
        path = box.write(f"../.claude/projects/p/{uuid.uuid4()}.jsonl", text)
        os.utime(path, (NOW, NOW))
        return path

    return write


def figures(box, field, **options):
    return {skill.name: getattr(skill, field) for skill in audit(str(box.work), **options).skills}


def test_advice_follows_use_and_waits_for_enough_of_it(box, session):
    for name in ("daily", "weekly", "idle", "new", "preloaded", "plug:in", "unseen"):
        write_skill(box, name)
    write_skill(box, "local", under=".claude/skills")
    for name, age in (("forgotten", 90), ("fresh", 1)):
        path = write_skill(box, name, more="disable-model-invocation: true\n")
        os.utime(path, (NOW - age * DAY,) * 2)
    preload = said("<command-name>preloaded</command-name>", isMeta=True)
    for day in range(30):
        names = ["daily", "weekly", "idle", "preloaded", "local", "plug:in", *["new"] * (day < 3)]
        uses = [use("weekly"), typed("plug:in"), preload] * (day % 7 == 0)
        session(listing(*names), use("daily"), *uses, days_ago=day)
        session(listing("local"), use("local"), days_ago=day, cwd=f"{box.work}-other")
    assert figures(box, "advice") == {
        **dict.fromkeys(("daily", "weekly", "preloaded"), "keep"),
        "plug:in": "manual_only",
        **dict.fromkeys(("idle", "local", "forgotten"), "remove"),
        **dict.fromkeys(("new", "fresh", "unseen"), "too_early"),
    }
    assert audit(str(box.work)).other_skills == {"local": 30}
    assert figures(box, "listing_chars")["plug:in"] == len("- plug:in: one\n- two\n")
    assert figures(box, "uses", since=NOW - 13.5 * DAY)["daily"] == 14
    assert figures(box, "advice", since=NOW - 13.5 * DAY)["idle"] == "manual_only"
    assert (
        "Remove, as used under once a month: local, idle, forgotten"
        in box.plait("skills audit").stdout
    )


def test_a_miss_is_a_typed_prompt_in_a_session_that_listed_the_skill(box, session):
    write_skill(box)
    write_skill(box, "sql", about="Tune slow SQL queries with indexes")
    ask = "write the release notes and a changelog entry"
    session(listing("notes"), said(f"{ask}, older"), days_ago=1)
    blocks = [{"type": "text", "text": text} for text in ("<ide_selection>x", f"{ask} \x1b[2J")]
    session(listing("notes"), said(blocks))
    session(listing("notes"), said(ask), use("notes"), days_ago=2)
    session(listing("sql"), said(ask), days_ago=2)
    marks = ("isMeta", "isSidechain", "isCompactSummary")
    session(listing("notes"), *(said(ask, **{mark: True}) for mark in marks))
    session(
        listing("notes"), said(f"<bash-stdout>{ask}"), said("<command-name>/clear</command-name>")
    )
    found = audit(str(box.work))
    assert [miss.prompt for miss in found.missed] == [f"{ask} \x1b[2J", f"{ask}, older"]
    assert found.other_skills == {}
    assert [figures(box, "missed", prompts=most)["notes"] for most in (0, 1)] == [0, 1]
    assert "\x1b" not in box.plait("skills audit").stdout


def test_transcripts_without_listings_are_taken_to_have_had_todays(box, session):
    write_skill(box)
    for day in range(10):
        session(said("write the release notes"), *[use("notes")] * (day < 2), days_ago=day)
    found = audit(str(box.work))
    assert (found.skills[0].reason, len(found.missed)) == ("2 uses in 10 sessions", 8)
    assert "today's is taken" in found.notes[0]


def test_odd_and_huge_lines_lose_nothing_else_and_are_not_held(box, session):
    write_skill(box)
    odd = [use("notes") | {"timestamp": 5}, said(None), said([1]), said("\ud800"), use(["notes"])]
    odd += [{"type": "attachment", "attachment": {"type": "skill_listing", "names": 1}}]
    huge = use("notes") | {"message": "x" * 30_000_000}
    path = session(listing("notes"), *odd, huge, use("notes"))
    with path.open("ab") as file:
        file.write(b'["user"]\n\xff"user"\n\n' + json.dumps(use("notes")).encode()[:-5])
    (path.parent / "folder.jsonl").mkdir()
    tracemalloc.start()
    found = audit(str(box.work))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (found.skills[0].uses, found.notes) == (2, ["skipped 2 damaged lines"])
    assert peak < 15_000_000


def test_a_new_user_is_told_where_nothing_was_found(box):
    assert f"Found no sessions in {box.root}/.claude/projects" in box.plait("skills audit").stdout


def month(session, *rows):
    for day in range(30):
        session(*rows, days_ago=day)


def test_a_suggestion_is_no_use(box, session):
    write_skill(box, "docker")
    content = ["[Plait] Suggested skill docker, version 0123abcd. Use it if it suits the request."]
    attachment = {"type": "hook_additional_context", "content": content}
    month(session, listing("docker"), {"type": "attachment", "attachment": attachment})
    (skill,) = audit(str(box.work)).skills
    assert (skill.uses, skill.suggested, skill.advice) == (0, 30, "remove")
    assert skill.reason == "0 uses in 29 days, besides 30 suggestions by Plait"


def test_what_something_else_needs_is_kept(box, session):
    names = ("pinned", "preloaded", "shared", "helper", "idle")
    for name in names:
        write_skill(box, name)
    write_skill(box, "busy", "Run ../helper/go.py")
    box.plait("skills pin pinned")
    box.write("../.claude/agents/a.md", "---\nname: a\ndescription: d\nskills: [preloaded]\n---\n")
    (box.root / ".agents").mkdir()
    (box.root / ".agents/skills").mkdir()
    (box.root / ".agents/skills/shared").symlink_to(box.root / ".claude/skills/shared")
    month(session, listing(*names, "busy"), use("busy"))
    assert [name for name, advice in figures(box, "advice").items() if advice != "keep"] == ["idle"]


def test_a_plugin_goes_only_if_no_part_of_it_is_in_use(box, session):
    names = ("hooked", "spawned", "sibling", "idle")
    for name in names:
        write_skill(box, "unused", under=f"../{name}/skills")
        box.write(f"../{name}/agents/a.md", "Help.")
    write_skill(box, "busy", under="../sibling/skills")
    box.write("../hooked/hooks/hooks.json", '{"hooks": {"SessionStart": [{}]}}')
    installs = {f"{name}@m": [{"installPath": str(box.root / name)}] for name in names}
    box.write("../.claude/plugins/installed_plugins.json", json.dumps({"plugins": installs}))
    box.write(
        "../.claude/settings.json", json.dumps({"enabledPlugins": dict.fromkeys(installs, True)})
    )
    call = {"type": "tool_use", "name": "Agent", "input": {"subagent_type": "spawned:a"}}
    spawn = {"type": "assistant", "message": {"content": [call]}}
    month(
        session,
        listing("sibling:busy", *(f"{name}:unused" for name in names)),
        use("sibling:busy"),
        spawn,
    )
    advice, reasons = figures(box, "advice"), figures(box, "reason")
    assert [name for name in advice if advice[name] != "keep"] == ["idle:unused"]
    assert reasons["hooked:unused"].endswith("lose its hook on SessionStart, agent hooked:a")
    assert reasons["idle:unused"].endswith("also lose its unused agent idle:a")
