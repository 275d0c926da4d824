"""`plait skills bootstrap`, `discover`, `sync` and `validate`."""

import json
import shutil

import pytest

from plait.errors import PlaitError
from plait.skills.bootstrapping import bootstrap
from plait.skills.registry import REGISTRY, Root
from plait.skills.validating import validate
from tests.skills.shelf import write_skill


def snapshot(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


def ask(box, line, expect=0):
    return json.loads(box.plait(f"skills {line}", expect).stdout)


def check(box):
    return validate(Root(str(box.work)))


def test_an_empty_folder_works(box):
    assert ask(box, "validate")["ok"]
    assert ask(box, "bootstrap")["changed"] == [] and not list(box.work.iterdir())
    assert ask(box, "sync")["skills_checked"] == 0
    assert ask(box, "route hello --root .")["status"] == "no_match"


@pytest.mark.parametrize(
    ("folder", "root", "existing", "guide"),
    [
        (".claude", ".", "", "CLAUDE.md"),
        (".claude", ".claude", "", "CLAUDE.md"),
        (".claude", ".", ".claude/CLAUDE.md", ".claude/CLAUDE.md"),
        (".claude", ".", "AGENTS.md", "AGENTS.md"),
        (".agents", ".", "CLAUDE.md", "AGENTS.md"),
    ],
)
def test_a_hosts_folder_is_found_and_its_own_instructions_are_written(
    box, folder, root, existing, guide
):
    write_skill(box.work / folder / "skills/docker", "Build Docker images.")
    if existing:
        box.write(existing, "Our rules.\n")
    assert check(box).skills_checked == 1
    assert ask(box, f"route docker --root {root}")["skill"] == "docker"
    bootstrap(str(box.work / root), force=False)
    guides = [path for path in box.work.rglob("*.md") if "plait:skills" in path.read_text()]
    assert guides == [box.work / guide] and "--root" not in guides[0].read_text()
    assert bootstrap(str(box.work / root), force=False) == [] and check(box).errors == []


def test_a_skill_that_two_hosts_share_is_no_clash(box):
    for folder in (".claude", ".codex"):
        file = write_skill(box.work / folder / "skills/docker", "Build Docker images.")
    (box.work / ".dsh").symlink_to(file.parents[2])
    assert check(box) == ([], [], 2, 0)


def test_a_second_run_changes_no_byte_and_the_folder_can_move(box, stocked):
    assert len(ask(box, "bootstrap")["changed"]) == 8
    moved = box.root / "moved"
    shutil.copytree(box.work, moved)
    shutil.rmtree(stocked.path)
    before = snapshot(moved)
    assert not any(str(box.root).encode() in data for data, _ in before.values())
    for verb in ("bootstrap", "bootstrap --force", "sync", "discover"):
        assert not ask(box, f"{verb} --root {moved}")["changed"]
    assert snapshot(moved) == before
    entry = json.loads((moved / REGISTRY).read_text())["skills"][0]
    assert entry["manifest"] == "skills/charts/manifest.json"


def test_a_draft_is_marked_and_invents_no_command(box, shelf):
    description = "Use for 'ship it' or 'rollout'. Not for local builds."
    file = shelf.add("deploy", description, "See /usr/bin, and/or type /launch.")
    bootstrap(str(box.work), force=False)
    draft = json.loads(file.with_name("manifest.json").read_text())
    assert draft["_bootstrap"] == {"generated": True, "needs_review": True}
    assert (draft["commands"], draft["not_when"]) == ([], ["local builds"])
    assert "rollout" in draft["keywords"]
    assert "1 drafted manifest to review: deploy" in check(box).warnings[0]


def test_a_draft_changes_no_answer_until_it_is_reviewed(box, stocked):
    file = stocked.add("deploy", "Use for 'canary rollout'.").with_name("manifest.json")
    before = stocked.route("canary rollout")
    bootstrap(str(box.work), force=False)
    assert stocked.route("canary rollout") == before
    file.write_text(file.read_text().replace('"needs_review": true', '"needs_review": false'))
    assert stocked.route("canary rollout").confidence > before.confidence


def test_force_drafts_again_only_what_nobody_has_reviewed(box, shelf):
    for name, needs_review in (("draft", True), ("reviewed", False)):
        shelf.add(name, name, _bootstrap={"generated": True, "needs_review": needs_review})
    shelf.add("own", "Own.", keywords=["mine"])
    shelf.add("foreign", "Foreign.", version=3)
    shelf.put("broken/manifest.json", "{")
    shelf.add("broken", "Broken.")
    assert bootstrap(str(box.work), force=False) == [REGISTRY, "agent.md"]
    assert bootstrap(str(box.work), force=True) == ["skills/draft/manifest.json"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_the_section_is_merged_into_an_existing_agents_file(box, stocked, encoding):
    real, guide = box.work / "CLAUDE.md", box.work / "AGENTS.md"
    real.write_bytes(own := "# Café\r\nOur rules.".encode(encoding))
    real.chmod(0o640)
    guide.symlink_to(real)
    bootstrap(str(box.work), force=False)
    assert real.read_bytes().startswith(own)
    text = real.read_bytes().decode(encoding) + "After.\r\n"
    assert text.count("\n") == text.count("\r\n")
    real.write_bytes(text.replace("Choosing a skill", "Old words").encode(encoding))
    bootstrap(str(box.work), force=False)
    assert real.read_bytes() == text.encode(encoding)
    assert (guide.is_symlink(), real.stat().st_mode & 0o777) == (True, 0o640)
    assert not (box.work / "agent.md").exists()


def test_half_a_section_is_refused_before_anything_is_written(box, stocked):
    box.write("agent.md", "<!-- plait:skills:begin -->\nMy own text.")
    before = snapshot(box.work)
    with pytest.raises(PlaitError, match="mend or remove them"):
        bootstrap(str(box.work), force=False)
    assert snapshot(box.work) == before


def test_a_stale_damaged_or_other_version_registry_is_named(box, stocked):
    assert "pdf" in ask(box, "sync")["missing_manifests"]
    stocked.add("garden", "Prune roses.")
    stocked.add("pdf", "Sign forms.")
    shutil.rmtree(stocked.path / "charts")
    (error,) = ask(box, "validate", 1)["errors"]
    assert "is stale (added: garden; removed: charts; changed: pdf)" in error
    for text, message in (('{"schema_version": 7}', "schema version 7"), ("{", "is damaged")):
        box.write(REGISTRY, text)
        assert message in check(box).errors[0]
    assert ask(box, "sync")["ok"]


def test_faults_in_manifests_are_errors(box, shelf):
    shelf.add("twice", "Roses.", commands=["go", {"name": "go"}], conflicts_with=["renamd"])
    shelf.add("renamed", "Ferns.")
    shelf.put("renamed/manifest.json", '{"name": "other", "keywords": []}')
    shelf.put("lonely/manifest.json", "{}")
    result = check(box)
    assert result.errors == [
        "skills/lonely has a manifest.json but no SKILL.md",
        "skills/renamed/manifest.json: the name 'other' must be its folder's, 'renamed'",
        "skills/twice/manifest.json: the command 'go' is declared twice",
    ]
    assert "no skill 'renamd'; did you mean 'renamed'?" in result.warnings[0]
    assert (result.skills_checked, result.commands_registered) == (2, 1)


@pytest.mark.parametrize(
    ("path", "is_hard_coded"),
    [
        ("~/.claude/skills/tool/run.py", True),
        (".agents/skills/tool/run.py", True),
        ("/Users/ann/work/skills/tool/run.py", True),
        ("C:\\Users\\ann\\skills\\tool\\run.py", True),
        ("${CLAUDE_SKILL_DIR}/run.py", False),
        ("scripts/run.py", False),
        ("https://example.com/home/skills/tool", False),
    ],
)
def test_hard_coded_install_paths_are_named(box, shelf, path, is_hard_coded):
    shelf.add("tool", "A tool.", f"Run `python {path}`.")
    found = [warning.partition(" is hard-coded")[0] for warning in check(box).warnings]
    assert found == [f"skills/tool/SKILL.md:5: the install path {path}"] * is_hard_coded


def test_skills_that_would_be_confused_are_named(box, stocked):
    assert check(box).warnings == []
    stocked.add("pdf-two", "Split, merge and rotate PDF documents, and fill their forms quickly.")
    stocked.add("alpha", "Roses.", use_when=["prune the hedge"])
    stocked.add("beta", "Ferns.", intents={"cut": ["prune hedges"]})
    assert [warning.partition(":")[0] for warning in check(box).warnings] == [
        "alpha, beta would be confused",
        "pdf-two would be confused with pdf",
    ]
