"""Each kind of file has one reader, so every command gets the same from it."""

import json
import random

import pytest

from plait.context import globs
from plait.engine.records import PlanOptions
from plait.errors import PlaitError
from plait.file_cache import cached
from plait.locks import locked
from plait.planner.agents import mappable_agents, staged
from plait.skills.bootstrapping import bootstrap
from plait.skills.document import read_cached_document, read_document
from plait.skills.gold import read_cases
from plait.skills.manifest import read_manifest
from plait.text import decode

UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-be"]


@pytest.fixture(autouse=True)
def _in_the_sandbox(box, monkeypatch):
    for name in ("HOME", "PLAIT_HOME"):
        monkeypatch.setenv(name, box.env[name])
    monkeypatch.delenv("CLAUDE_CONFIG_DIR", raising=False)


@pytest.mark.parametrize("encoding", [*UNICODE, "cp1252"])
def test_no_text_is_taken_for_another_encoding(encoding):
    pieces = ["café ", "a: 1\n", "\x1b[31m", "{}[]", "€5", "“q”", "$$$$", "# coding: cp1252\n"]
    pieces += ["→ ✓ ", "日本語", "😀"] * (encoding in UNICODE)
    chance = random.Random(1)
    for _ in range(200):
        text = "ab" + "".join(chance.choices(pieces, k=chance.randrange(8)))
        assert decode(text.encode(encoding)).text == text


def test_a_skill_in_an_unknown_encoding_loads_with_a_warning(box):
    path = box.write("SKILL.md", "")
    path.write_bytes("---\ndescription: tea\n---\nお茶、どうぞ".encode("shift_jis"))
    document = read_document(str(path))
    assert document.header == {"description": "tea"}
    assert document.problems == (f"{path}: not UTF-8; save it as UTF-8",)


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("bom", ["", "\ufeff"])
def test_bootstrap_keeps_a_wide_encoding(box, encoding, bom):
    box.write("skills/tea/SKILL.md", "---\ndescription: Brew tea\n---\nSlowly.\n")
    (guide := box.work / "AGENTS.md").write_bytes(f"{bom}# Café\n".encode(encoding))
    bootstrap(str(box.work), force=False)
    assert guide.read_bytes().decode(encoding).startswith(f"{bom}# Café\n\n<!-- plait:skills:begin")


@pytest.mark.parametrize(
    "line",
    [
        "description:\u00a0Brew tea",
        "description:\u00a0Brew tea: slowly",
        "description\u00a0: Brew tea",
        "description: 'Brew tea'\u202f",
        "description: >\u00a0\n  Brew tea",
    ],
)
def test_a_no_break_space_in_a_header_is_named_and_fixed(box, line):
    path = box.write(".claude/skills/tea/SKILL.md", f"---\nname: tea\n{line}\n---\nSlowly.\n")
    document = read_document(str(path))
    assert document.text_of("description").startswith("Brew tea")
    assert f"{path}:3: the front matter is not valid YAML; a no-break space" in document.problems[0]
    assert "no-break space" in box.plait("context lint", 1).stdout
    box.plait("context lint --fix")
    assert not read_document(str(path)).problems


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("```json\n%s\n```\n", "remove the ``` lines around it"),
        ("Here you are:\n\n```json\n%s\n```\n", "and any words outside them"),
        ("~~~\n%s\n~~~\n", "remove the ~~~ lines"),
        ('%s\n{"request":\u00a0"b", "skills": []}', "line 2 has a no-break space"),
        ('%s\n[{"request": "b", "skills": []},\n]', ":2: not valid JSON: it has a trailing comma"),
        ('%s,\n{"request": "b", "skills": []}', ":1: not valid JSON: it has a trailing comma"),
        ("// Mine\n%s", ":1: not valid JSON: it has a comment"),
        ("%s\n# More\n", ":2: not valid JSON: it has a comment"),
    ],
)
def test_what_pasting_left_in_a_gold_file_is_named(box, text, cause):
    path = box.write("gold.json", text % '[{"request": "a", "skills": []}]')
    with pytest.raises(PlaitError, match=cause):
        read_cases(str(path))


def test_spaces_around_a_gold_skills_name_are_no_part_of_it(box):
    case = {"request": "a", "skills": [" tea "], "alternatives": ["coffee\u00a0"]}
    (read,) = read_cases(str(box.write("gold.json", json.dumps(case))))
    assert (read.skills, read.alternatives) == (["tea"], ["coffee"])


def test_a_manifests_trailing_comma_is_named(box):
    path = box.write("manifest.json", '{"examples": [\n"brew tea",\n]}')
    assert read_manifest(str(path))[1] == [f"{path}:2: not valid JSON: it has a trailing comma"]


def test_colour_codes_in_a_header_are_named_and_fixed(box):
    text = "---\nname: tea\ndescription: {}\n---\nSlowly.\n"
    path = box.write(".claude/skills/tea/SKILL.md", text.format("\x1b[32mBrew tea\x1b[0m"))
    document = read_document(str(path))
    assert document.text_of("description") == "Brew tea"
    assert document.problems[0].startswith(f"{path}:3:") and "colour codes" in document.problems[0]
    assert "colour codes" in box.plait("context lint --hints").stdout
    box.plait("context lint --hints --fix")
    assert path.read_text() == text.format("Brew tea")


def test_the_planner_and_cost_see_the_same_agents(box):
    agent = "---\nname: {}\n{}tools: Read Grep\n---\nLook.\n"
    box.write("../.claude/agents/team/scout.md", agent.format("scout", "description: Looks\n"))
    box.write("../.claude/agents/mute.md", agent.format("mute", ""))
    (scout,) = mappable_agents(str(box.work), PlanOptions())
    assert b"Read, Grep" in staged(scout)
    cost = json.loads(box.plait("context cost --json").stdout)
    assert [agent["name"] for agent in cost["agents"]] == [scout.name]


@pytest.mark.parametrize(
    ("glob", "path", "matches"),
    [
        (r"app/\[id\]/**", "app/[id]/page.tsx", True),
        ("**/" * 12 + "b", "a/" * 20 + "c", False),
        ("**/CLAUDE.md", "/home/me/.work/CLAUDE.md", True),
        ("src/*.{ts,tsx}", "src/a.tsx", True),
        ("src/*.ts", "src/deep/a.ts", False),
        ("{a,b}" * 30, "a" * 30, False),
    ],
)
def test_globs(glob, path, matches):
    assert globs.matches(glob, path) is matches


def test_the_cache_follows_the_bytes_and_survives_damage(box):
    box.home.mkdir(exist_ok=True)
    assert [cached("a", data, lambda n=n: n) for n, data in enumerate([b"x", b"x", b"y"])] == [
        0,
        0,
        2,
    ]
    (entry,) = (box.home / "parsed").iterdir()
    entry.write_text("[")
    assert cached("a", b"y", lambda: 3) == 3
    bomb = "".join(f"k{n + 1}: &k{n + 1} [*k{n}, *k{n}]\n" for n in range(60))
    path = box.write("SKILL.md", f"---\nk0: &k0 x\n{bomb}---\nBody")
    assert read_cached_document(str(path)).body == "Body"


def test_a_held_lock_is_refused(box):
    for path in (str(box.work), str(box.work / "new/lock")):
        with locked(path), pytest.raises(BlockingIOError), locked(path, wait=False):
            pass
