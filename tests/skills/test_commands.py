"""`plait skills list`, `route` and `benchmark`."""

import json
import os
import pty
import subprocess
from contextlib import suppress

import pytest

from tests.skills.shelf import write_skill

COMMON = {"request", "status", "decision", "intent", "skill", "skills", "command", "confidence"}
COMMON |= {"reason", "validated", "ranking"}


def on_terminal(box, line):
    reader, writer = pty.openpty()
    process = box.start(line, stdout=writer)
    os.close(writer)
    shown = b""
    with open(reader, "rb", buffering=0) as screen, suppress(OSError):
        while data := screen.read(4096):
            shown += data
    return shown.decode().replace("\r\n", "\n") + box.finish(process).stderr


def test_a_group_lists_its_own_verbs(box):
    for line, expect in (("skills --help", 0), ("help skills", 0), ("skills", 1)):
        done = box.plait(line, expect)
        assert "  bootstrap  " in done.stdout + done.stderr
        assert "prune" not in done.stdout + done.stderr
    assert "route" not in box.plait("runs -h").stdout
    assert "did you mean 'skills route'?" in box.plait("skills rout", 1).stderr


def test_each_outcome_has_its_fields_and_exits_zero(box, stocked):
    for name in ("alpha", "beta"):
        stocked.add(name, "Crop holiday photos.")
    matched, tied, none = (
        json.loads(box.plait(["skills", "route", request, "--root", "."]).stdout)
        for request in ("merge PDFs", "crop photos", "hello")
    )
    assert set(matched) == COMMON | {"confidence_label", "available_commands", "alternatives"}
    assert (matched["decision"], matched["skills"]) == ("route", ["pdf"])
    assert set(matched["ranking"][0]) == {"skill", "confidence", "reason"}
    assert set(tied) == COMMON | {"selected", "candidates"}
    assert (tied["decision"], tied["skill"], tied["selected"]) == ("ambiguous", None, None)
    assert set(tied["candidates"][0]) == {"skill", "command", "confidence", "reason"}
    assert set(none) == COMMON
    assert (none["decision"], none["intent"], none["validated"]) == ("no_route", "unknown", False)


def test_a_terminal_gets_text_and_skill_text_stays_text(box, stocked):
    stocked.add("evil\x1b[2J", "Brew \x1b]0;title\x07 coffee", keywords=["\x1b[31m\nbrew"])
    shown = on_terminal(box, "skills route 'brew coffee' --root . --explain")
    assert shown.startswith("matched: evil\\x1b[2J")
    assert "against a bar of" in shown
    assert "\x1b" not in shown + on_terminal(box, "skills list --root .")


def test_an_empty_library_says_where_it_looked(box):
    for line in ("skills list", "skills route anything"):
        shown = on_terminal(box, line)
        for folder in (".claude/skills", "work/.claude/commands", ".codex/skills", ".dsh/skills"):
            assert f"{box.root}/{folder}" in shown


def test_list_shows_source_size_and_shadowing(box):
    user = write_skill(box.root / ".claude/skills/same", "The user's.")
    project = write_skill(box.work / ".claude/skills/same", "The project's.")
    rows = [line.split() for line in box.plait("skills list").stdout.splitlines()]
    assert ["same", "claude", "user", str(user.stat().st_size), "The", "user's."] in rows
    assert ["same", str(project), str(user)] in rows
    data = json.loads(box.plait("skills list --json").stdout)
    assert data["shadowed"][0]["shadowed_by"] == data["skills"][0]["path"] == str(user)
    assert json.loads(box.plait("skills list --json --host dsh").stdout)["skills"] == []


def test_given_folders_replace_the_defaults(box):
    write_skill(box.root / ".claude/skills/usual", "Usual.")
    for folder in ("a/same", "b/same", "b/other"):
        write_skill(box.work / folder, folder)
    data = json.loads(box.plait("skills list --json --skills-dir a --skills-dir b").stdout)
    assert [skill["description"] for skill in data["skills"]] == ["b/other", "a/same"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("route ' '", "the request is missing or empty"),
        ("route x --batch", "leave out REQUEST"),
        ("route x --skills-dir typo", "--skills-dir 'typo' does not exist"),
        ("list --root . --host codex", "leave out --host"),
        ("bootstrap --root typo", "--root 'typo' does not exist"),
        ("benchmark --gold typo", "cannot read typo"),
    ],
)
def test_misuse_is_named(box, line, message):
    assert message in box.plait(f"skills {line}", 1).stderr


def test_a_batch_answers_each_line_as_it_comes_and_sees_changes(box, stocked):
    process = box.start("skills route --batch --root .", stdin=subprocess.PIPE)

    def ask(line):
        process.stdin.write(line + "\n")
        process.stdin.flush()
        return json.loads(process.stdout.readline())

    assert ask('\ufeff{"request": "prune roses"}\r')["status"] == "no_match"
    stocked.add("garden", "Prune roses.")
    assert ask('\n{"request": "prune roses"}')["skill"] == "garden"
    assert "line 4 of stdin" in ask('{"request": 5}')["error"]
    process.stdin.write('{"request": "merge PDFs"}')
    assert json.loads(box.finish(process, 1).stdout)["skill"] == "pdf"


def test_answers_do_not_depend_on_the_process(box, stocked):
    line = "skills route 'merge PDF forms, plot charts, translate notes' --explain --root ."
    homes = [{"PYTHONHASHSEED": seed, "PLAIT_HOME": f"{box.home}{seed}"} for seed in "12"]
    assert len({box.plait(line, env=box.env | home).stdout for home in homes}) == 1


def test_benchmark_scores_both_forms_of_cases(box, stocked):
    cases = [
        {"prompt": "merge PDFs", "expected": "route", "skills": ["pdf"]},
        {"request": "merge the PDFs and plot a chart", "skills": ["charts", "pdf"]},
        {"query": "slow SQL", "gold": ["charts", "nobody"]},
        {"request": "hello", "skills": []},
    ]
    for text in (json.dumps({"cases": cases}, indent=1), "\n".join(map(json.dumps, cases))):
        box.write("gold", text)
        done = box.plait("skills benchmark --gold gold --root . --json")
        data = json.loads(done.stdout)
        assert [data[key] for key in ("correct", "right", "wrong", "fires")] == [3, 66.7, 33.3, 0]
        assert "not in the library: nobody" in done.stderr
    assert "matched sql-tuning" in box.plait("skills benchmark --gold gold --root .").stdout


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[]", "holds no case"),
        ('{"request": "a", "skills": []}\n{', "gold:2: not valid JSON"),
        ('[{"request": "a"}]', "case 1 needs 'skills'"),
        ('[{"request": "a", "expected": "yes"}]', "'expected' must be"),
    ],
)
def test_bad_cases_are_named(box, text, message):
    box.write("gold", text)
    assert message in box.plait("skills benchmark --gold gold", 1).stderr


def test_route_tells_of_a_file_that_it_could_not_read_until_it_is_mended(box):
    box.write("skills/pdf/SKILL.md", "---\nname: pdf\ndescription: Merge PDFs.\n---\n")
    box.write("skills/pdf/manifest.json", '{"keywords": ["stapler",]}')
    for _ in ("indexing", "from the index"):
        assert (
            "manifest.json:1: not valid JSON" in box.plait("skills route stapler --root .").stderr
        )
    box.write("skills/pdf/manifest.json", '{"keywords": ["stapler"]}')
    assert box.plait("skills route stapler --root .").stderr == ""
