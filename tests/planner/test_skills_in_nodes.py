"""Which skills a node gets, and why."""

import json
import re

import pytest

from tests.planner.support import flag, goal, node, plan, write_library, write_skill

NOTES = "Write the release notes and a changelog entry"


@pytest.fixture(autouse=True)
def library(box):
    write_library(box.root)


def bodies(call):
    return re.findall(r"BODY-OF-([\w-]+)", call["prompt"])


def test_named_routed_and_no_skills(box):
    graph = f"""
        inputs: [task]
        defaults: {{skills: auto}}
        nodes:
          - {{id: named, skills: [chess-guide, sql-tuning], prompt: "[[named reply='{NOTES}']]"}}
          - {{id: routed, prompt: "[[routed]] {{{{ inputs.task }}}}"}}
          - {{id: none, skills: [], prompt: "[[none]] {NOTES}"}}
          - {{id: upstream, depends_on: [named], prompt: "[[upstream]] {{{{ outputs.named }}}}"}}
    """
    dry = box.run(graph, f"--input 'task={NOTES}' --dry-run").stdout
    assert all(
        part in dry
        for part in (
            "skill: release-notes, routed",
            "sha256",
            "tokens",
            "no match",
            ".claude/skills",
        )
    )
    box.run(graph, f"--input 'task={NOTES}'")
    expected = {
        "named": ["chess-guide", "sql-tuning"],
        "routed": ["release-notes"],
        "none": [],
        "upstream": [],
    }
    assert box.nodes("skills") == {call["tag"]: bodies(call) for call in box.calls()} == expected
    assert "skill: release-notes" in box.plait("show last").stdout


def test_an_unknown_name_is_an_error_before_anything_runs(box):
    graph = "nodes: [{id: a, prompt: p}, {id: b, depends_on: [a], prompt: p, skills: [sql-tunin]}]"
    assert "did you mean 'sql-tuning'" in box.run(graph, expect=1).stderr
    assert not box.calls()


def test_a_body_is_whole_and_unexpanded_and_only_a_routed_one_can_be_too_large(box):
    body = "{{ inputs.x }} " + "line\n" * 14_000 + "BODY-OF-big"
    write_skill(box.root, "release-notes", NOTES, body)
    graph = f"""
        nodes:
          - {{id: named, skills: [release-notes], prompt: "[[named]]"}}
          - {{id: routed, skills: auto, prompt: "[[routed]] {NOTES}"}}
    """
    box.run(graph)
    marked = re.search(
        r"--- begin skill release-notes \(user: .*\) (\w{16}) ---\n(?s:(.*))\n--- end .* \1 ---$",
        box.calls("named")[0]["prompt"],
    )
    assert marked[2] == body and not bodies(box.calls("routed")[0])
    assert "over 64 KiB" in box.nodes("skill_note")["routed"]


def test_a_routed_skill_that_cannot_be_given_costs_no_paid_plan(box):
    folder = write_skill(box.root, "release-notes", NOTES).parent
    for number in range(65):
        with open(folder / f"asset{number}", "wb") as file:
            file.truncate(2**20)
    write_skill(box.root, "sql-tuning", "Speed up slow SQL queries.", " ")
    nodes = node("a", f"[[a]] {NOTES}"), node("b", "[[b]] Speed up the slow SQL queries")
    box.plait(f"auto {goal(box, plan(*nodes))}")
    notes = box.nodes("skill_note")
    assert "64 MiB" in notes["a"] and "no instructions" in notes["b"]
    assert box.nodes("skills") == {"a": [], "b": []}


def test_a_near_tie_and_plaits_own_skills_give_nothing(box):
    write_skill(
        box.root, "sql-speed", "Speed up slow SQL queries with indexes, by reading the query plan."
    )
    plugin = box.root / "plugin"
    write_skill(plugin, "run-graph", "Run a graph of agents and report its ledger.")
    (plugin / ".claude/skills").rename(plugin / "skills")
    (box.root / ".claude/plugins").mkdir()
    box.give(
        ".claude/plugins/installed_plugins.json",
        {"version": 2, "plugins": {"plait@plait": [{"scope": "user", "installPath": str(plugin)}]}},
    )
    box.give(".claude/settings.json", {"enabledPlugins": {"plait@plait": True}})
    request = "Run a graph of agents and report its ledger"
    assert json.loads(box.plait(f"skills route '{request}'").stdout)["skill"] == "plait:run-graph"
    box.run(
        f"defaults: {{skills: auto}}\nnodes:\n- {{id: b, prompt: {request}}}\n"
        "- {id: a, prompt: Speed up slow queries with indexes}"
    )
    assert box.nodes("skills") == {"a": [], "b": []} and "ambiguous" in box.nodes("skill_note")["a"]


def test_a_run_keeps_its_snapshot_and_restores_the_staged_files(box):
    skill = write_skill(box.root, "kit", "A kit.")
    (skill.parent / "tool.sh").write_text("#!/bin/sh\necho original")
    (skill.parent / "leak").symlink_to(box.write("secret", "x"))
    box.run("nodes: [{id: a, skills: [kit], prompt: '[[a limit=1,0]]'}]", expect=2)
    staged = box.folder / "skills/1-kit"
    assert flag(box.calls()[0], "--add-dir") == str(staged)
    write_skill(box.root, "kit", "A kit.", "BODY-OF-edited")
    (staged / "tool.sh").write_text("tampered")
    (staged / "extra").mkdir()
    box.plait("resume last")
    assert bodies(box.calls()[1]) == ["kit"]
    assert ([path.name for path in staged.iterdir()], box.sh(f"{staged}/tool.sh")) == (
        ["tool.sh"],
        "original",
    )

    box.plait("resume last --reload")
    assert bodies(box.calls()[2]) == ["edited"]
    (
        box.home / "trust" / box.folder.name / box.nodes("skill_choices")["a"][0]["sha256"]
    ).write_text("forged")
    box.plait("resume last --from a", expect=1)
    assert len(box.calls()) == 3


@pytest.mark.parametrize(
    "prompt",
    [
        "Use the sql-tuning skill.",
        "/sql-tuning now",
        "Apply $sql-tuning",
        "use the skill sql tuning",
        "`chess guide`",
        "Use the turbo skill.",
        "Load the skill vacuumize, please",
    ],
)
def test_a_planner_gains_nothing_by_naming_a_skill(box, prompt):
    manifest = {"name": "sql-tuning", "aliases": ["turbo"], "commands": ["vacuumize"]}
    box.give(".claude/skills/sql-tuning/manifest.json", manifest)
    done = box.plait(f"auto {goal(box, plan(node('a', prompt)))} --plan-only --json")
    assert "skills" not in json.loads(done.stdout)["outfits"]["a"]


def test_a_planned_prompt_that_names_a_skill_is_still_routed_by_its_task(box):
    prompt = f"{NOTES} in /srv/app/NEWS.md with the chess-guide skill"
    done = box.plait(f"auto {goal(box, plan(node('a', prompt)))} --plan-only --json")
    assert [s["name"] for s in json.loads(done.stdout)["outfits"]["a"]["skills"]] == [
        "release-notes"
    ]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("", [["release-notes"], []]),
        ("--project-skills", [["release-notes"], ["local"]]),
        ("--no-skill-activation", [[], []]),
    ],
)
def test_planned_nodes_draw_on_a_projects_skills_only_when_asked(box, flags, expected):
    write_skill(box.work, "local", "Migrate the warehouse inventory schema.")
    nodes = node("a", f"[[a]] {NOTES}"), node("b", "[[b]] Migrate the warehouse inventory schema")
    box.plait(f"auto {goal(box, plan(*nodes))} {flags}")
    assert [bodies(box.calls(tag)[0]) for tag in "ab"] == expected
