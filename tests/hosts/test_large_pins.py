"""A host caps each hook's text, so a large pinned skill needs several hooks."""

import json
import shlex
import sys

from tests.support.skills_user import context, lines

EVENTS = ("SessionStart", "UserPromptSubmit", "SubagentStart")


def entries(box):
    hooks = json.loads((box.root / ".claude/settings.json").read_text())["hooks"]
    return [len(hooks[event][0]["hooks"]) for event in EVENTS]


def prompt(user, **fields):
    return "".join(user.installed_hooks("UserPromptSubmit", prompt="go on", **fields))


def holds(text, body):
    return all(text.count(line) == 1 for line in body.splitlines())


def test_three_entries_do_until_a_pin_needs_more(user, box):
    user.skill("small")
    user.skill("large", body := lines("large", 32_000))
    box.plait("install claude")
    box.plait("skills pin small")
    assert entries(box) == [1, 1, 1]
    assert "Added hooks to claude" in box.plait("skills pin --project large").stderr
    assert entries(box) == [4, 4, 4] and holds(prompt(user), body)
    box.plait("skills unpin large")
    box.plait("install claude")
    assert entries(box) == [1, 1, 1]


def test_a_skill_that_outgrows_the_hooks_is_named_by_its_path(user, box):
    user.skill("style")
    user.choose("style")
    box.plait("install claude")
    path = user.skill("style", lines("grown", 25_000))
    output = user.hook("UserPromptSubmit", prompt="go on")
    assert str(path) in str(output) and "`plait install claude`" in output["systemMessage"]
    assert "need more hooks" in box.plait("doctor", expect=None).stdout


def test_extra_hooks_start_only_for_a_session_that_lacks_a_skill(user, box):
    user.skill("large", lines("first", 15_000))
    user.choose("large")
    box.plait("install claude")
    user.installed_hooks("SessionStart", source="startup")
    assert "Keep following" in prompt(user)
    settings = json.loads((box.root / ".claude/settings.json").read_text())
    extra = settings["hooks"]["UserPromptSubmit"][0]["hooks"][1]["command"]
    before = (record := box.home / "sessions/claude-s1.json").stat()
    user.call(["/bin/sh", "-c", extra], user.payload("UserPromptSubmit", prompt="other"))
    assert record.stat().st_mtime_ns == before.st_mtime_ns
    user.skill("large", body := lines("second", 15_000))
    assert holds(prompt(user), body) and holds(prompt(user, session_id="s2"), body)


def test_the_six_hooks_of_version_0_1_0_keep_working(user, box):
    hook = f"{shlex.quote(sys.executable)} -P -Xutf8 -m plait hook claude --home {box.home} --part"
    guard = f"test ! -e {box.home}/sessions/overflow || "
    hooks = {}
    for event in EVENTS:
        others = [guard * (event == "UserPromptSubmit") + f"{hook} {n}/6" for n in range(2, 7)]
        commands = [{"type": "command", "command": line} for line in (f"{hook} 1/6", *others)]
        hooks[event] = [{"hooks": commands}]
    user.skill("style")
    (box.root / ".claude/settings.json").write_text(json.dumps({"hooks": hooks}))
    box.plait("skills pin style")
    assert "BODY-OF-style" in prompt(user)
    path = user.skill("style", body := lines("grown", 25_000))
    assert str(path) in prompt(user)
    # The same words again, and the first hook is the last to start.
    stdin = user.payload("UserPromptSubmit", prompt="go on")
    entries_backwards = reversed(hooks["UserPromptSubmit"][0]["hooks"])
    said = [user.call(["/bin/sh", "-c", entry["command"]], stdin) for entry in entries_backwards]
    assert holds("".join(map(context, said)), body)
    assert entries(box) == [6, 6, 6] and "wired to another" not in box.plait("doctor", None).stdout
