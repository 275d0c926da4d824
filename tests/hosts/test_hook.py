"""`plait hook`, called as Claude Code and Codex call it."""

import fcntl
import json
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests.support.sandbox import PLAIT, wait_until
from tests.support.skills_user import PDF_PROMPT, TOPICS, context, lines


def test_each_prompt_gives_one_copy_then_reminders_and_a_new_copy_after_a_change(user):
    path = user.skill("style", "Use {{ braces }} & <b>$HOME</b>.")
    user.choose("style")
    output = user.hook("SessionStart", source="startup")
    assert output["systemMessage"] == "Plait: added pinned skill style"
    assert '<skill_content name="style">\n<skill_resources>' in context(output)
    assert f"{path.parent}\n" in context(output) and "description" not in context(output)
    assert "<skill_instructions>\nUse {{ braces }} & <b>$HOME</b>.\n</" in context(output)
    reminder = user.prompt()
    assert "style" in reminder and "\n" not in reminder
    assert user.start("resume") == ""
    user.skill("style", "Second edition.")
    assert "Second edition." in user.prompt() and user.prompt() == reminder
    assert "Second edition." in user.start("compact") and user.prompt() == reminder


def test_start_only_gives_a_skill_once_even_on_a_cold_start(user):
    user.skill("style")
    user.choose("style", mode="start-only")
    assert "BODY-OF-style" in user.prompt()
    user.skill("style", "Second edition.")
    assert [user.prompt(), user.start("resume"), user.start("compact")] == ["", "", ""]
    assert user.status()["injected"] == ["style"]
    assert "Second edition." in user.start(session_id="s2")


def test_a_compaction_while_nothing_is_pinned_still_counts(user):
    user.skill("style")
    user.choose("style")
    user.start()
    user.choose()
    assert user.start("compact") == ""
    user.choose("style")
    assert "BODY-OF-style" in user.prompt()


@pytest.mark.parametrize(("host", "prompt"), [("claude", "/style now"), ("codex", "use $style")])
def test_a_manual_invocation_counts_as_the_copy(user, host, prompt):
    user.skill("style", host=host)
    user.choose("style", mode="start-only")
    assert [user.prompt(prompt, host=host), user.prompt(host=host)] == ["", ""]


def test_naming_a_skill_that_the_host_cannot_invoke_does_not_count(user):
    user.skill("style", host="claude")
    user.choose("style")
    assert "BODY-OF-style" in user.prompt("use $style", host="codex")


def test_a_skill_that_was_suggested_by_path_is_given_once_it_is_pinned(user, box):
    user.library()
    user.skill("pdf-forms", lines("pdf", 12_000))
    user.suggestions_on()
    attachment = {"type": "hook_additional_context", "content": [user.prompt(PDF_PROMPT)]}
    path = box.write("t.jsonl", json.dumps({"type": "attachment", "attachment": attachment}))
    user.choose("pdf-forms")
    assert "pdf-00000" in user.start("resume", part="1/2", transcript_path=str(path))


def test_each_subagent_gets_one_copy(user):
    user.skill("style")
    user.choose("style")
    user.start()
    texts = [context(user.hook("SubagentStart", agent_id=agent)) for agent in "aba"]
    assert ["BODY-OF-style" in text for text in texts] == [True, True, False]


def test_an_unreadable_skill_keeps_its_last_good_copy_and_a_deleted_one_does_not(user):
    broken, _, _ = map(user.skill, ("broken", "gone", "fine"))
    user.choose("broken", "gone", "fine")
    user.start()
    broken.write_bytes(b"not text \0\1\2")
    user.delete("gone")
    output = user.hook("SessionStart", source="compact")
    assert re.findall(r"BODY-OF-(\w+)", context(output)) == ["broken", "fine"]
    assert "broken is load-failed" in output["systemMessage"]
    assert user.states() == {"broken": ("load-failed", True), "gone": ("unknown", False)}
    assert "systemMessage" not in user.hook("UserPromptSubmit", prompt="again")
    user.skill("gone", "Back again.")
    assert "Back again." in user.prompt()


def test_an_incomplete_listing_or_a_lost_folder_is_no_deletion(user, box):
    user.skill("style")
    user.choose("style")
    user.start()
    assert "BODY-OF-style" in user.start("compact", cwd=str(box.root / "lost"))
    shutil.rmtree(folder := box.root / ".claude/skills")
    folder.touch()
    assert "BODY-OF-style" in user.start("compact")
    assert user.states() == {"style": ("unavailable", True)}


def test_pins_are_found_by_each_host_s_rules_and_its_own_win(user, box):
    user.skill("both", "Claude's.")
    user.skill("both", "Codex's.", host="codex")
    renamed = user.skill("by-header", host="codex")
    renamed.parent.rename(renamed.parent.with_name("other-folder"))
    saved = box.write(".claude/skills/windows/SKILL.md", "")
    saved.write_bytes("---\r\ndescription: a: b\r\n---\r\nCafé\r\n".encode("utf-16"))
    user.skill("off")
    (box.root / ".claude/settings.json").write_text('{"skillOverrides": {"off": "off"}}')
    user.choose("both", "by-header", "windows", "off")
    for host, own in (("claude", "Claude's."), ("codex", "Codex's.")):
        bodies = re.findall("<skill_instructions>\n(.*)\n", user.start(host=host))
        assert bodies == [own, "BODY-OF-by-header.", "Café"]


@pytest.mark.parametrize(("host", "encoding"), [("claude", "utf-16-le"), ("codex", "utf-8")])
def test_large_skills_come_whole_in_parts_and_past_that_by_path(user, box, host, encoding):
    large = lines("large", 24_000, "ipsum 🧵 é")
    user.skill("large", large)
    huge = user.skill("huge", lines("huge", 90_000))
    user.skill("small")
    user.choose("large", "huge", "small")
    box.plait(f"install {host}")
    texts = user.installed_hooks("SessionStart", host, source="startup")
    unit = len("a".encode(encoding))
    assert max(len(text.encode(encoding)) // unit for text in texts) <= 10_000
    whole = "\n".join(texts)
    parts = re.findall(r'part="(\d)/\d">.*?<skill_instructions>\n(.*?)\n</skill_i', whole, re.S)
    assert "".join(text for _, text in sorted(parts)) == large.strip()
    assert str(huge) in whole and "huge-00000" not in whole and "BODY-OF-small" in whole
    reminder, *others = user.installed_hooks("UserPromptSubmit", host, prompt="go")
    assert "large, huge, small" in reminder and not any(others)


def test_a_skill_is_sent_again_if_one_of_its_hooks_never_ran(user):
    user.skill("large", lines("large", 15_000))
    user.choose("large")
    assert 'part="1/2"' in user.start(part="1/2")
    again = [user.prompt(part=part) for part in ("2/2", "1/2")]
    assert 'part="2/2"' in again[0] and 'part="1/2"' in again[1]


def test_a_suggestion_is_given_once_and_only_when_asked_for(user):
    user.library()
    assert user.prompt(PDF_PROMPT) == ""
    user.suggestions_on()
    assert user.hook("UserPromptSubmit", prompt="what time is it in Lisbon?") == {}
    output = user.hook("UserPromptSubmit", prompt=PDF_PROMPT)
    assert "BODY-OF-pdf-forms" in context(output) and "pdf-forms" in output["systemMessage"]
    assert user.prompt(PDF_PROMPT) == ""
    user.choose("pdf-forms", suggest=True)
    assert user.prompt(PDF_PROMPT, session_id="s2").count("BODY-OF-pdf-forms") == 1


def test_a_near_tie_is_named_in_one_line_and_a_manual_skill_never(user):
    user.library()
    user.skill("pdf-form", about=TOPICS["pdf-forms"])
    user.skill("sourdough", header="disable-model-invocation: true\n")
    user.suggestions_on()
    tie = user.prompt(PDF_PROMPT)
    assert "pdf-form (" in tie and "pdf-forms (" in tie and "\n" not in tie and "BODY" not in tie
    assert user.prompt(PDF_PROMPT) == ""
    assert user.prompt("plan my sourdough baking: starter feeding and hydration") == ""


def test_suggestions_stay_under_the_cap_and_name_what_was_left_out(user):
    user.library()
    large = user.skill("pdf-forms", lines("pdf", 30_000))
    three = ["sourdough", "postgres-vacuum", "flaky-tests"]
    paths = [user.skill(name, lines(name, 4_000)) for name in three]
    user.suggestions_on()
    text = user.prompt(PDF_PROMPT)
    assert str(large) in text and len(text) < 1000
    text = user.prompt(", then ".join(f"use the {name} skill" for name in three))
    assert len(text) <= 10_000 and text.count("</skill_content>") == 2 and str(paths[2]) in text


def test_a_cold_index_is_built_in_the_background_and_follows_changes(user):
    user.library()
    user.choose(suggest=True)
    assert "BODY-OF-pdf-forms" in wait_until(lambda: user.prompt(PDF_PROMPT))
    user.skill("knitting", about="Chart knitting patterns: cables, gauge and yarn weight.")
    assert wait_until(lambda: "BODY-OF-knitting" in user.prompt("chart a cable knitting pattern"))


def test_an_edit_counts_at_a_prompt_and_a_new_manifest_once_a_session_starts(user):
    user.library()
    user.suggestions_on()
    folder = user.skill("sourdough", about="Chart knitting patterns: cables and gauge.").parent
    assert wait_until(lambda: "BODY-OF-sourdough" in user.prompt("chart a cable knitting pattern"))
    (folder / "manifest.json").write_text('{"use_when": ["mend a torn sock"]}')
    user.start(session_id="s2")
    assert wait_until(lambda: "BODY-OF" in user.prompt("mend my torn sock", session_id="s2"))


def test_a_prompt_that_meets_the_indexer_at_work_keeps_its_pins_and_logs_no_fault(user, box):
    user.library()
    user.choose("sourdough")
    user.suggestions_on()
    with closing(sqlite3.connect(next(box.home.glob("skills/*.sqlite")))) as db:
        db.execute("BEGIN EXCLUSIVE")
        assert "BODY-OF-sourdough" in user.start() and "BODY-OF" not in user.prompt(PDF_PROMPT)
    assert "BODY-OF-pdf-forms" in user.prompt(PDF_PROMPT) and user.log() == ""


def test_the_router_finds_skills_that_a_listing_s_budget_would_cut(user):
    names = [f"{word}-care" for word in ["fern", "orchid", "bonsai", "cactus", "tulip"]]
    for number in range(20):
        user.skill(f"filler-{number}", about=f"Topic{number} " + "general advice " * 32)
    for name in names:
        user.skill(name, about="general advice " * 30 + f"on {name[:-5]} watering and repotting")
    user.suggestions_on()
    for name in names:
        assert f"BODY-OF-{name}" in user.prompt(f"{name[:-5]} care: watering and repotting")


def test_nothing_happens_inside_a_node_and_no_agent_is_ever_started(user, box):
    user.library()
    user.skill("run-graph", about="Run a Plait graph of agents to review a change.")
    user.choose("sourdough")
    user.suggestions_on()
    request = "run a Plait graph of agents to review this change"
    assert "BODY-OF-run-graph" in user.prompt(request) and box.calls() == []
    box.give("event", user.payload("UserPromptSubmit", session_id="s2", prompt=request).decode())
    box.run(f"nodes: [{{id: a, run: 'plait hook claude < {box.root}/event'}}]")
    assert box.artifact("a") == ""


@pytest.mark.parametrize(
    ("words", "stdin", "cause"),
    [
        ("claude", b"", "not JSON"),
        ("claude", b"\xff\xfe{", "not JSON"),
        ("codex", b"[]", "not a JSON object"),
        ("claude", b'{"hook_event_name": 1}', "needs a hook_event_name"),
        ("dsh", b"{}", "the action must be"),
        ("", b"{}", "usage"),
        ("gemini", b"{}", "usage"),
        ("claude --part 3/2", b"{}", "usage"),
        ("claude --newer-flag", b"{}", "usage"),
    ],
)
def test_bad_input_exits_0_and_is_logged(user, words, stdin, cause):
    assert user.call([PLAIT, "hook", *words.split()], stdin) == {}
    assert cause in user.log() and "Traceback" not in user.log()


def test_damage_to_plait_s_own_files_costs_no_pin(user, box):
    user.library()
    user.choose("sourdough")
    user.suggestions_on()
    user.start()
    for path in [*box.home.glob("sessions/*.json"), *box.home.glob("skills/*")]:
        path.write_text("damaged " * 100)
    assert "BODY-OF-sourdough" in user.prompt()
    box.settings("[router")
    assert "BODY-OF-sourdough" in user.prompt(session_id="../../odd id\ud800")
    shutil.rmtree(box.home / "sessions")
    (box.home / "sessions").touch()
    assert "BODY-OF-sourdough" in user.prompt()
    assert "config.toml" in user.log() and "sessions" in user.log()


def test_it_gives_up_in_time_on_an_open_stdin_or_a_held_lock(user, box):
    user.skill("style")
    user.choose("style")
    user.start()
    with open(box.home / "sessions/claude-s1.lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        starved, locked_out = (box.start("hook claude", stdin=subprocess.PIPE) for _ in range(2))
        locked_out.communicate(user.payload("UserPromptSubmit", prompt="go").decode(), timeout=60)
        assert (starved.wait(60), locked_out.returncode) == (0, 0)
    assert user.log().count("gave up after") == 2


def test_only_the_latest_200_sessions_are_remembered(user, box):
    user.skill("style")
    user.choose("style")
    user.start(session_id="oldest")
    folder = box.home / "sessions"
    for number in range(199):
        shutil.copy(folder / "claude-oldest.json", folder / f"claude-{number}.json")
    user.start(session_id="newest")
    kept = {path.stem for path in folder.glob("*.json")}
    assert len(kept) == 200 and "claude-newest" in kept and "claude-oldest" not in kept


def test_a_prompt_imports_nothing_slow(user, box):
    user.library()
    user.choose("sourdough")
    user.suggestions_on()

    def slow_imports():
        argv = [sys.executable, "-X", "importtime", "-m", "plait", "hook", "claude"]
        stdin = user.payload("UserPromptSubmit", prompt="hello there")
        done = subprocess.run(argv, input=stdin, env=box.env, capture_output=True, check=True)
        assert "sourdough" in context(json.loads(done.stdout))
        modules = set(re.findall(r"\| +(\S+)\n", done.stderr.decode()))
        return modules & {
            "argparse",
            "asyncio",
            "charset_normalizer",
            "msgspec",
            "pathlib",
            "psutil",
            "sqlite3",
            "subprocess",
            "typing",
            "yaml",
        }

    slow_imports()  # The first may have to parse the pinned skill.
    wait_until(lambda: not slow_imports(), 10)
