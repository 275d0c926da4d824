"""Files as people really save them."""

import os

import pytest

from plait.errors import PlaitError

GOOD = "---\nname: odd\ndescription: Brew café coffee\n---\nThe body.\n"


@pytest.mark.parametrize(
    "data",
    [
        GOOD.encode("utf-8-sig"),
        GOOD.replace("\n", "\r\n").encode("utf-16"),
        GOOD.encode("utf-16-be"),
        GOOD.encode("cp1252"),
        GOOD.replace("\n", "\r\n"),
        "\n" + GOOD.replace("---\n", "--- \n"),
        GOOD.replace("Brew café", ">-\n  Brew café\n "),
        GOOD.replace("Brew café", "|\n  Brew café\n "),
        GOOD.replace("Brew café coffee", "[Brew, café, coffee]"),
        GOOD.replace("name: odd", "name: 2026-13-45\nhint: [a] [b]\nx: !!python/object:a b"),
        GOOD.replace("name: odd", "deep: " + "[" * 100_000),
    ],
    ids=range(11),
)
def test_spellings_of_one_skill(stocked, data):
    stocked.put("odd/SKILL.md", data)
    skill = stocked.read().skills["odd"]
    assert (skill.description, skill.read().body) == ("Brew café coffee", "The body.\n")
    assert stocked.route("brew coffee").skill == "odd"


def test_an_unquoted_colon_is_read_and_noted(shelf):
    path = shelf.put("odd/SKILL.md", GOOD.replace("Brew café", "Use when: brewing\n  fresh"))
    catalog = shelf.read()
    assert catalog.skills["odd"].description == "Use when: brewing fresh coffee"
    assert catalog.notes[0].startswith(f"{path}:3: the front matter is not valid YAML")


def test_without_front_matter_the_first_line_describes_it(shelf):
    shelf.put("odd/skill.MD", "\n# Brew coffee\n\nSlowly.")
    assert shelf.read().skills["odd"].description == "Brew coffee"


def test_the_folder_names_a_skill_and_its_other_name_calls_it(shelf):
    shelf.put("folder/SKILL.md", GOOD)
    assert shelf.route("/odd").skill == "folder"


def test_skills_nest_and_the_shallower_wins(shelf):
    for name in ("outer", "outer/parts/inner", "group/outer", "node_modules/x", ".trash/y"):
        shelf.put(f"{name}/SKILL.md", GOOD)
    catalog = shelf.read()
    assert list(catalog.skills) == ["inner", "outer"]
    assert [skill.folder for skill in catalog.shadowed] == [str(shelf.path / "group/outer")]


def test_no_broken_file_hides_the_rest(stocked):
    stocked.put("huge/SKILL.md", GOOD + "x" * 2**20)
    stocked.put("binary/SKILL.md", b"\x89PNG\r\n\0\0\0")
    stocked.put("folder/SKILL.md/file", "")
    stocked.put("empty/SKILL.md", "")
    stocked.put(os.fsdecode(b"bad\xff/SKILL.md"), GOOD)
    stocked.put("pipe/other", "")
    os.mkfifo(stocked.path / "pipe/SKILL.md")
    (stocked.path / "up").symlink_to(stocked.path)
    (stocked.path / "pdf/again").symlink_to("..")
    (stocked.path / "self").symlink_to("self")
    (stocked.path / "gone").symlink_to("nowhere")
    catalog = stocked.read()
    assert len(catalog.skills) == 8
    assert not catalog.shadowed
    for note in ("larger than the limit", "not a text file", "self: the link", "gone: the link"):
        assert note in "\n".join(catalog.notes)
    assert stocked.route("merge PDFs").skill == "pdf"
    assert stocked.route("brew coffee").skill == os.fsdecode(b"bad\xff")


@pytest.mark.parametrize(
    ("manifest", "note"),
    [
        ('{"id": "x", "version": 1, "targets": {}, "keywords": ["zebra"]}', None),
        ('{"manifest_version": 3, "commands": {"zebra": {}}}', None),
        ("[1, 2]", None),
        ('{\n"keywords": [,]}', "manifest.json:2: not valid JSON"),
        ('{"keywords": 3, "intents": [1], "commands": [{}]}', "'keywords' must be a list"),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=range(6),
)
def test_a_foreign_or_broken_manifest_leaves_its_skill_routable(stocked, manifest, note):
    stocked.put("pdf/manifest.json", manifest)
    notes = "\n".join(stocked.read().notes)
    assert note in notes if note else not notes
    assert stocked.route("merge PDFs").skill == "pdf"
    assert stocked.route("zebra").status == "no_match"


def test_too_many_skills_are_refused(stocked, monkeypatch):
    monkeypatch.setattr("plait.skills.scanning.MOST_SKILLS", 3)
    with pytest.raises(PlaitError, match="past the limit of 3 skills"):
        stocked.route("merge PDFs")
