"""Trials through the real CLIs."""

import json
import shlex
import time

from tests.support.mock_api import Reply, claude_limit_headers
from tests.trials.support import (
    NOTES,
    evaluate,
    latest,
    passes,
    printed_resume,
    states,
    write_skill,
)

TASK = "notes --task 'Do the work' --check 'test -f done'"


def work_when(text):
    """Every session whose request holds the text does the task, and then stops."""
    write = Reply(
        tool="Write", input={"file_path": "done", "content": "x\n"}, when=text, repeat=True
    )
    return [Reply(when='"tool_result"', repeat=True), write]


def test_a_skill_that_decides_the_outcome_is_a_gain(box, api):
    write_skill(box, under=".claude/skills")
    write_skill(box, "other", about="OTHER-SKILL")
    box.write("CLAUDE.md", "PROJECT-MEMORY")
    box.init_git()
    api.script += work_when("SKILL-BODY")
    done = box.plait(f"skills eval {TASK} --runs 4")
    assert done.stderr.index("This trial makes 8 calls") < done.stderr.index("▶")
    assert "GAIN: +100 points (95% interval +15 to +100)" in done.stdout
    result = latest(box)
    assert passes(result) == {"with": (4, 4), "without": (0, 4)}
    assert [arm["mean_cost_usd"] for arm in result["measures"][0]["arms"]] == [0.006, 0.003]
    assert (result["calls"], result["cost_usd"]) == (8, 0.036)
    for leak in (NOTES, "OTHER-SKILL", "PROJECT-MEMORY", "test -f done", "MEMORY.md"):
        assert not api.bodies(leak), leak
    assert "+++ b/done" in box.artifact("task-1.with.1.diff")
    assert box.sh("git worktree list | wc -l; git branch; git status --short") == "1\n* main"


def test_a_skill_with_no_link_to_the_outcome_is_no_evidence(box, api):
    write_skill(box)
    box.init_git()
    api.script += work_when("Do the easy work")
    more = "--task 'Do the easy work' --check 'test -f done'"
    done = box.plait(f"skills eval {TASK} {more} --runs 2")
    assert "NO EVIDENCE of a difference: +0 points" in done.stdout
    assert passes(latest(box)) == {"with": (2, 4), "without": (2, 4)}


def test_a_limit_or_an_api_error_is_no_failure_of_the_skill(box, api):
    write_skill(box)
    box.init_git()
    headers = claude_limit_headers("rejected", int(time.time()) + 3600)
    outage = Reply("broken", status=400, when='"tool_result"', repeat=True)
    api.script += [Reply("limit", status=429, headers=headers), outage, *work_when("SKILL-BODY")]
    result = evaluate(box, f"{TASK} --runs 1 --concurrency 1", expect=2)
    assert (result["status"], set(states(result).values())) == ("unfinished", {"pending"})

    # The work is done before the API breaks, so only a new worktree makes a new attempt fair.
    done = box.plait("resume last", expect=1)
    assert "NOT MEASURED" in done.stdout and "--retry-failed" not in done.stdout
    assert states(latest(box)) == {"task-1.with.1": "not_counted", "task-1.without.1": "failed"}
    api.script.clear()
    before = len(api.bodies())
    box.plait(printed_resume(done.stdout), expect=None)
    assert len(api.bodies()) == before + 1
    assert (latest(box)["status"], passes(latest(box))) == (
        "done",
        {"with": (0, 1), "without": (0, 1)},
    )


def test_live_firing_compares_two_descriptions_among_the_users_skills(box, api):
    write_skill(box, about="NEW-WORDS", more="allowed-tools: Bash\n")
    write_skill(box, "rival", about="RIVAL-WORDS")
    write_skill(box, "manual", about="MANUAL-WORDS", more="disable-model-invocation: true\n")
    write_skill(box, "draft", about="OLD-WORDS")
    api.script += [
        Reply(when='"tool_result"', repeat=True),
        Reply(tool="Skill", input={"skill": "rival"}, when="UNRELATED", repeat=True),
        Reply(tool="Skill", input={"skill": "notes"}, when="NEW-WORDS", repeat=True),
    ]
    flags = "--should FITTING --should-not UNRELATED --against draft"
    result = evaluate(box, f"notes --live --runs 1 {flags}")
    assert passes(result, 0) == {"with": (1, 1), "against": (0, 1)}
    assert passes(result, 1) == {"with": (1, 1), "against": (1, 1)}
    for body in api.bodies():
        assert body.count("RIVAL-WORDS") == body.count("NEW-WORDS") + body.count("OLD-WORDS") == 1
        assert "MANUAL-WORDS" not in body and "SKILL-BODY" not in body
    audit = json.loads(box.plait("skills audit --json").stdout)
    assert audit["transcripts"] == audit["sessions"] == 0
    box.plait("runs prune --older-than 0")
    audit = json.loads(box.plait("skills audit --json").stdout)
    assert (audit["transcripts"], audit["sessions"], audit["other_skills"]) == (4, 0, {})


def test_a_trial_on_codex(box, api):
    # An isolated node ignores the user's settings, where the mock's address is.
    provider = f'model_providers.mock={{name="mock",base_url="{api.url}/v1",wire_api="responses"}}'
    settings = (
        'model_provider="mock"',
        provider,
        "analytics.enabled=false",
        "features.plugins=false",
    )
    flags = shlex.join(word for setting in settings for word in ("-c", setting))
    real = (box.bin / "codex").resolve()
    (box.bin / "codex").unlink()
    (box.bin / "codex").write_text(f'#!/bin/sh\nshift\nexec {real} exec {flags} "$@"\n')
    (box.bin / "codex").chmod(0o755)
    write_skill(box, under=".agents/skills")
    box.write("t.yaml", "{runtime: codex, runs: 1, tasks: [{prompt: Do it, reply_matches: RIGHT}]}")
    box.init_git()
    api.script += [Reply("RIGHT", when="SKILL-BODY")]
    result = evaluate(box, "notes --cases t.yaml")
    assert passes(result) == {"with": (1, 1), "without": (0, 1)}
    assert (result["cost_usd"], result["measures"][0]["arms"][0]["mean_tokens"]) == (None, 1100)
    assert not api.bodies("notes/SKILL.md")


def test_the_real_cli_judges_shipped_cases_without_knowing_the_arm(box, api):
    write_skill(box)
    case = {"prompt": "Do the work", "expectations": ["STATEMENT"]}
    box.write("../.claude/skills/notes/evals/evals.json", json.dumps({"evals": [case]}))
    box.write("CLAUDE.md", "PROJECT-MEMORY")
    box.init_git()

    def opinion(met, when):
        answer = {"statement_1": {"evidence": "Seen.", "met": met}}
        return Reply(tool="StructuredOutput", input=answer, when=when)

    api.script += [opinion(True, "+++ b/done"), opinion(False, "STATEMENT")]
    api.script += work_when("SKILL-BODY")
    result = evaluate(box, "notes --runs 1 --concurrency 1")
    assert passes(result) == {"with": (1, 1), "without": (0, 1)}
    assert len(judged := api.bodies("STATEMENT")) >= 2
    for leak in ("SKILL-BODY", "PROJECT-MEMORY", ".with.", ".without.", "_with", "notes/"):
        assert not [body for body in judged if leak in body], leak
