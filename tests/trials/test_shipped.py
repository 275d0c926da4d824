"""Cases in other tools' formats, and the judge of written expectations."""

import json

import pytest

from tests.trials.support import evaluate, latest, passes, printed_resume, write_skill

SKILL = "../.claude/skills/notes"


@pytest.fixture
def project(box):
    write_skill(box, body="«skill»")
    box.init_git()
    for name, met in (("yes", True), ("no", False)):
        box.give(name, {"statement_1": {"evidence": "Seen.", "met": met}})
    return box


def evals(box, **item):
    text = json.dumps({"skill_name": "notes", "evals": [{"id": 1, **item}]})
    return box.write(f"{SKILL}/evals/evals.json", text)


def test_skill_creators_cases_run_with_a_blind_judge(project):
    project.write(f"{SKILL}/evals/files/in.txt", "input")
    project.write(f"{SKILL}/data.txt", "")
    evals(
        project,
        prompt="[[t sh='cp evals/files/in.txt out.txt; echo $PWD >> out.txt']]",
        expected_output="A copy",
        files=["evals/files/in.txt"],
        expectations=["[[judge from=yes,no]] Copies @/etc/hostname {{ item }}"],
        difficulty="hard",
    )
    plan = evaluate(project, "notes --dry-run")
    assert (plan["planned_calls"], plan["judge_calls"], project.calls()) == (20, 10, [])
    assert plan["notes"][0].endswith("evals.json: not honoured: 'difficulty'")
    result = evaluate(project, "notes --runs 1 --concurrency 1")
    assert [measure["basis"] for measure in result["measures"]] == ["model-judged"]
    assert passes(result) == {"with": (1, 1), "without": (0, 1)}
    assert (result["calls"], result["cost_usd"]) == (4, 0.04)
    first, second = project.calls("judge")
    assert first["prompt"] == second["prompt"] and "+input" in first["prompt"]
    assert first["cwd"] == second["cwd"] and "{{ item }}" in first["prompt"]
    assert first["args"][first["args"].index("--tools") + 1] == ""
    assert "model-judged" in project.plait("show last").stdout


def test_a_check_and_a_rubric_are_reported_apart_and_a_lost_judgement_alone_is_repeated(project):
    task = {"prompt": "[[t]]", "check": "false", "rubric": "[[judge from=yes exit=1,0]]"}
    project.write(f"{SKILL}/evals/trial.yaml", json.dumps({"runs": 1, "tasks": [task]}))
    said = project.plait("skills eval notes --concurrency 1", expect=1).stdout
    again = printed_resume(said)
    assert "task-1.with.1.judge" in again
    project.plait(again)
    result = latest(project)
    assert [measure["basis"] for measure in result["measures"]] == ["verified", "model-judged"]
    assert passes(result, 0) == {"with": (0, 1), "without": (0, 1)}
    assert passes(result, 1) == {"with": (1, 1), "without": (1, 1)}
    assert (len(project.calls("t")), len(project.calls("judge"))) == (2, 3)


CASE = """
    schema_version: "1.1"
    name: write it
    runs: 1
    execution:
      prompt: "[[t reply=Added,Nothing sh='cat seed > CHANGES.md']]"
      max_turns: 5
      allowed_tools: [Read, Bash]
      env: {EVAL_MODE: x, PATH: /nowhere}
    context: {scaffold_script: seed.sh}
    graders:
      - {name: says, type: regex, pattern: "^(?<verb>added)", flags: i}
      - {name: holds, type: regex, pattern: "^- ", flags: m, match: "count:2", target: {source: file, path: CHANGES.md}}
      - {name: made, type: file_exists, path: "**/*.md"}
      - {name: not-the-seed, type: file_exists, path: seed, exists: false}
      - {name: ran, type: tool_used, tool: Bash, input_match: '"command":"cat', max: 1}
      - {name: fired, type: tool_used, tool: Skill, input_match: notes}
      - {name: gold, type: baseline, criteria: No worse}
"""


def test_a_plugins_cases_run_with_their_graders(box):
    write_skill(box, under="kit/skills")
    box.write("kit/.claude-plugin/plugin.json", '{"name": "kit"}')
    box.write("kit/evals/write/case.yaml", CASE)
    box.write(
        "kit/evals/write/seed.sh", "ls kit/evals/write && exit 1; printf -- '- a\\n- b\\n' > seed"
    )
    box.write("kit/evals/other/prompt.md", "Do something else.")
    grader = "---\ntype: tool_used\ntool: Skill\ninput_match: deploy\n---\n"
    box.write("kit/evals/other/graders/fired.md", grader)
    box.init_git()
    notes = " ".join(evaluate(box, "kit/skills/notes --dry-run")["notes"])
    unhonoured = ("another skill", "max_turns", "PATH", "Bash", "scaffold_script", "baseline")
    assert [word for word in unhonoured if word not in notes] == []
    result = evaluate(box, "kit/skills/notes --scaffold --concurrency 1")
    assert [(one["state"], one["detail"]) for one in result["attempts"]] == [
        ("passed", ""),
        ("failed", "it did not pass the graders says"),
    ]
    assert len(result["routed"]) == 1 and result["calls"] == 2


def test_cases_names_either_format_even_outside_a_repository(box):
    write_skill(box)
    box.write("one/prompt.md", "---\nruns: 2\n---\nWrite the notes.")
    box.write("one/graders/good.md", "---\ntype: llm\n---\nNames each change.")
    box.write("mine.json", '{"evals": [{"prompt": "Write.", "expected_output": "Notes"}]}')
    for path, calls in (("one/prompt.md", 8), ("one", 8), ("mine.json", 20)):
        assert evaluate(box, f"notes --cases {path} --dry-run")["planned_calls"] == calls


def test_a_skill_that_must_not_fire_may_say_so_in_quotes(box):
    write_skill(box)
    grader = '{type: tool_used, tool: Skill, input_match: notes, min: "0", max: "0"}'
    box.write("one/case.yaml", f"prompt: Bake bread.\ngraders: [{grader}]")
    (routed,) = evaluate(box, "notes --cases one")["routed"]
    assert not routed["should_fire"]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("evals.json", '{"evals": [\n{"prompt": "a"},\n]}', ":2: not valid JSON: it has a trail"),
        ("prompt.md", "---\nruns: 2\nname: a: b\n---\nWrite.", "prompt.md:3: not valid YAML"),
    ],
)
def test_a_case_that_does_not_parse_names_its_line(box, name, text, cause):
    write_skill(box)
    box.write(f"one/{name}", text)
    assert cause in box.plait("skills eval notes --cases one --dry-run", expect=1).stderr


def test_a_plugin_may_keep_evals_json_beside_its_skills(box):
    write_skill(box, under="kit/skills")
    box.write("kit/.claude-plugin/plugin.json", '{"name": "kit"}')
    box.write("kit/evals/in.txt", "")
    cases = [{"prompt": "Write.", "expected_output": "Notes", "files": ["evals/in.txt"]}]
    box.write("kit/evals/evals.json", json.dumps(cases))
    assert evaluate(box, "kit/skills/notes --dry-run")["planned_calls"] == 20
    box.write("kit/evals/evals.json", json.dumps({"skill_name": "other", "evals": cases}))
    assert "another skill" in box.plait("skills eval kit/skills/notes --dry-run", expect=1).stderr


@pytest.mark.parametrize(
    ("item", "cause"),
    [
        ({"files": ["../../../work"]}, "is outside"),
        ({"files": ["evals/gone.txt"]}, "there is no evals/gone.txt"),
        ({"expectations": "Good"}, "evals.json: Expected `array`"),
    ],
)
def test_bad_cases_name_their_cause(project, item, cause):
    evals(project, prompt="Write.", expected_output="Notes", **item)
    assert cause in project.plait("skills eval notes --dry-run", expect=1).stderr
