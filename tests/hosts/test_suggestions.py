"""When the prompt hook speaks, and `plait skills route --suggest`, which answers as it would."""

import json

import pytest

from tests.support.skills_user import PDF_PROMPT

DOCKER = "build and debug the Docker image"


@pytest.fixture
def library(user):
    user.skill("docker", about="Build and debug Docker images and containers.")
    user.skill("pdf-forms")
    return user


def test_when_unsure_it_names_the_skill_once_and_gives_it_when_sure(library):
    library.skill("sourdough")
    library.suggestions_on()
    line = library.prompt("my container exits at once")
    assert "docker (" in line and "\n" not in line and "BODY" not in line
    assert library.prompt("the container exits") == ""
    assert "BODY-OF-docker" in library.prompt(DOCKER)


@pytest.mark.parametrize(
    ("header", "body"),
    [
        ("context: fork\n", "Triage it."),
        ("", "Triage ticket $ARGUMENTS."),
        ("", "Triage it. Branch: !`git branch --show-current`"),
    ],
)
def test_a_skill_that_must_be_invoked_is_not_pasted(user, header, body):
    user.skill("triage", body, about="Triage a support ticket and set its priority.", header=header)
    user.suggestions_on()
    said = user.prompt("triage support ticket 4411 and set its priority")
    assert "triage" in said and "Skill tool" in said and body not in said


def test_a_muted_skill_is_silent_and_no_other_takes_its_place(library, box):
    library.skill("images", about="Build and debug images.")
    library.suggestions_on()
    assert "1 muted" in box.plait("skills suggest off docker").stdout
    assert library.prompt(DOCKER) == "" and "BODY-OF-pdf-forms" in library.prompt(PDF_PROMPT)
    assert library.status()["muted"] == ["docker"]
    box.plait("skills suggest on docker")
    assert "docker" in library.prompt(DOCKER)


def test_route_suggest_answers_as_the_hook_does(library, box):
    library.skill("sourdough")
    library.skill("flaky-tests", header="disable-model-invocation: true\n")
    library.suggestions_on()
    box.plait("skills suggest off sourdough")
    prompts = {
        DOCKER: "matched",
        "my container exits at once": "ambiguous",
        f"/review {DOCKER}": "no_match",
        "plan sourdough baking and starter feeding": "no_match",
        "find the cause of these flaky tests": "no_match",
    }
    lines = "".join(json.dumps({"request": prompt}) + "\n" for prompt in prompts)
    with box.write("prompts.jsonl", lines).open() as stdin:
        done = box.plait("skills route --suggest --batch", stdin=stdin)
    assert [json.loads(line)["status"] for line in done.stdout.splitlines()] == [*prompts.values()]
    for number, (prompt, status) in enumerate(prompts.items()):
        said = library.prompt(prompt, session_id=f"s{number}")
        assert status == ("matched" if "BODY-OF" in said else "ambiguous" if said else "no_match")


def test_a_pin_can_hold_for_one_project(library, box):
    (elsewhere := box.root / "elsewhere").mkdir()
    (box.work / ".git").mkdir()
    (below := box.work / "src").mkdir()
    box.plait("skills pin --project docker")
    assert "BODY-OF-docker" in library.start(cwd=str(below))
    assert library.start(cwd=str(elsewhere), session_id="s2") == ""
    status = library.status()
    assert (status["selected"], status["project_selected"]) == ([], ["docker"])
    box.plait("skills unpin docker")
    assert library.start(session_id="s3") == ""


@pytest.mark.parametrize("name", ["db_backup", "My Skill.v2"])
def test_any_listed_name_can_be_pinned(user, box, name):
    user.skill(name)
    box.plait(["skills", "pin", name])
    assert f"BODY-OF-{name}" in user.start()
    assert "not a skill name" in box.plait(["skills", "pin", "No Such"], expect=1).stderr
