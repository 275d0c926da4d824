"""What counts as evidence in a prompt that asked for no skill."""

import pytest

SKILLS = {
    "unit-tests": "Write unit tests for a function or module.",
    "docker": "Build and debug Docker images and containers.",
    "image-resize": "Resize, crop or convert an image.",
    "sql-tuning": "Speed up slow SQL queries with indexes and query plans.",
    "db_backup": "Dump the database to cold storage.",
}


@pytest.fixture
def router(shelf):
    for name, description in SKILLS.items():
        shelf.add(name, description)
    with shelf.router() as router:
        yield router


@pytest.mark.parametrize(
    "prompt",
    [
        "Don't write tests for this",
        "please do not write any unit tests",
        "fix it, but don’t add unit tests",
        "no need to write unit tests",
        "skip the unit tests",
        "I don't want unit tests here",
        "run it without docker",
        "ok also don't write unit tests",
        "* Do not write unit tests",
        "try not to write unit tests",
        "unit tests aren't needed",
        "ignore the unit tests",
        "stop writing unit tests",
        "we can't use Docker containers",
        "Mend the parser so that it accepts an empty file, and please do not write\nunit tests",
        "<ide_selection>lines 1 to 3 of a.py:\n# write unit tests</ide_selection> why?",
        "<task-notification><summary>Build Docker images: done</summary></task-notification>",
        "use a venv instead of Docker containers",
        "[Image #1] fix this",
        "[Image #1] [Image #2] [Pasted text #1 +12 lines]",
    ],
)
def test_negated_words_and_placeholders_are_no_evidence(router, prompt):
    assert router.suggest(prompt).status == router.route(prompt).status == "no_match"


@pytest.mark.parametrize(
    "prompt",
    [
        "Why does this fail?\n```python\nfrom app import unit_tests\n```",
        "Why does this fail? ```from app import unit_tests```",
        "Why does this fail?\n```\n# write unit tests for the module",
        'Why does this fail? File "unit_tests.py", line 3',
        "Why does this fail?\n    # write unit tests for the module",
        "open tests/unit",
        "open src/Docker/Images",
        "fix <Image resize crop />",
        "Image::resize fails",
        "rename resizeImage",
        "what calls ImageResize?",
        "why does `docker build image` hang",
    ],
)
def test_code_is_no_evidence(router, prompt):
    assert router.suggest(prompt).status == "no_match"


@pytest.mark.parametrize(
    ("prompt", "skill"),
    [
        ("don't use docker, just write unit tests for the module", "unit-tests"),
        ("don't forget to write unit tests", "unit-tests"),
        ("the Docker image doesn't build", "docker"),
        ("I don't know how to speed up this slow SQL query", "sql-tuning"),
        ("write unit tests for this:\n```\nbuild_docker_image()\n```", "unit-tests"),
        ("[Image #1] crop and resize this image", "image-resize"),
        ("use db_backup", "db_backup"),
        ("use `db_backup`", "db_backup"),
        ("you didn't write unit tests", "unit-tests"),
        ("No idea why this SQL query is slow", "sql-tuning"),
        ("avoid slow SQL queries", "sql-tuning"),
        ("Docker is not needed, but write unit tests", "unit-tests"),
        ("it`s time to write unit tests", "unit-tests"),
        ("Steps:\n    - write unit tests for the module", "unit-tests"),
        ("no docker\nwrite unit tests", "unit-tests"),
    ],
)
def test_the_rest_of_the_prompt_still_counts(router, prompt, skill):
    assert router.suggest(prompt).skills == [skill]


def test_a_version_number_is_evidence(shelf):
    for version in (20, 22):
        shelf.add(f"node-{version}", f"Upgrade a project to Node {version}.")
    with shelf.router() as router:
        assert router.suggest("upgrade this project to Node 22").skills == ["node-22"]


def test_at_most_three_skills_are_named(shelf):
    for name in "abcde":
        shelf.add(f"photos-{name}", "Resize and crop holiday photos.")
    with shelf.router() as router:
        answer = router.suggest("crop my holiday photos")
    assert (answer.status, len(answer.candidates)) == ("ambiguous", 3)
