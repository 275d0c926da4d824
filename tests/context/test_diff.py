"""`plait context diff`, and `cost` as a check."""

import json

import pytest

from plait.context.diff import compare
from tests.context.support import RULE, SKILL, lay_out, skill


@pytest.mark.parametrize(
    ("before", "after", "is_lost"),
    [
        ("Run the linter before each commit.", "- Run the **linter**\n  before each commit", False),
        (
            "NEVER push to the main branch.",
            "Don't push to the main branch, as CI deploys it.",
            False,
        ),
        ("You must always sort the imports.", "Sort imports.", False),
        ("Test with this:\n\n```\nmake  test\n```", "Test with `make test`.", False),
        ("# A heading\n\n<!-- A note for people. -->", "Hello.", False),
        ("Never push to the main branch.", "Always push to the main branch.", True),
        ("Serve the site on port 3000.", "Serve the site on port 30000.", True),
        (
            "Install the packages with `pnpm install`.",
            "Install the packages with `npm install`.",
            True,
        ),
        ("Sort the imports by name.", "<!-- Sort the imports by name. -->", True),
        ("提交前运行测试。保持简短。", "保持简短。", True),
    ],
)
def test_what_counts_as_lost(here, before, after, is_lost):
    lay_out(here, {"CLAUDE.md": before})
    here.init_git()
    lay_out(here, {"CLAUDE.md": after})
    assert len(compare(".", "HEAD", "claude").lost) == is_lost


def test_a_reorganised_project(box):
    before = """# Rules

Quote every SQL identifier. Keep secrets out of
the logs. Tag each release.

- Draw diagrams with Mermaid.
- Answer in Dutch.
- See @notes.txt
"""
    lay_out(box, {"CLAUDE.md": before, "notes.txt": "12345", ".gitignore": "*.local.md"})
    box.init_git()
    box.sh("git tag v1")
    after = "# Rules\n\nFor pictures, read docs/drawing.md.\n\n- See @notes.txt\n"
    moved = {
        "CLAUDE.md": after,
        RULE: "---\npaths: '*.sql'\n---\nQuote every SQL identifier.\n",
        SKILL: skill(body="Tag each release.", description="Releases"),
        "docs/drawing.md": "Draw diagrams with Mermaid.",
        "../.claude/CLAUDE.md": "Answer in Dutch.",
        "CLAUDE.local.md": "Git ignores this, so it is no change.",
        "CHANGELOG.md": "Keep secrets out of the logs.",
        "notes.txt": "12345 67",
    }
    lay_out(box, moved)
    status = box.sh("git status --porcelain; git count-objects")
    report = json.loads(box.plait("context diff v1 --json").stdout)
    assert report["removed"] == [
        {"path": "CLAUDE.md", "line": 3, "text": "Keep secrets out of the logs."}
    ]
    line = len("- tidy: Releases\n")
    assert [(f["path"], f["loaded"], f["chars_change"]) for f in report["files"]] == [
        (SKILL, "always", line),
        ("CLAUDE.md", "always", len(after) - len(before)),
        ("notes.txt", "always", 3),
        (RULE, "on-demand", len("Quote every SQL identifier.\n")),
        (SKILL, "on-demand", len("Tag each release.\n")),
    ]
    assert report["totals"]["always"]["chars_change"] == len(after) - len(before) + line + 3
    text = box.plait("context diff --strict", expect=1).stdout
    assert "HEAD:CLAUDE.md:3: Keep secrets out of the logs." in text
    assert box.sh("git status --porcelain; git count-objects") == status
    assert list((box.root / "tmp").iterdir()) == []


def test_a_folder_that_became_a_link(here):
    lay_out(here, {SKILL: skill()})
    here.init_git()
    here.sh("mv .claude/skills kept && ln -s ../kept .claude/skills")
    difference = compare(".", "HEAD", "claude")
    assert (difference.changes, difference.lost) == ([], [])


def test_bad_input(box):
    assert "not in a git repository" in box.plait("context diff", expect=1).stderr
    box.init_git()
    assert "'nowhere' names no commit" in box.plait("context diff nowhere", expect=1).stderr
    assert "has not changed" in box.plait("context diff").stdout


def test_a_limit_on_what_always_loads(box):
    lay_out(box, {"CLAUDE.md": "word " * 400, SKILL: skill(body="word " * 9000)})
    ledger = json.loads(box.plait("context cost --json").stdout)
    always = ledger["totals"]["always"]
    assert always["chars"] == 1999 + ledger["listing"]["chars"] + ledger["heading_chars"]
    text = box.plait(f"context cost --max-tokens {always['estimated_tokens']}").stdout
    assert "CLAUDE.md" in text and "Tokens are estimates" in text
    over = box.plait(f"context cost --max-tokens {always['estimated_tokens'] - 1}", expect=1)
    assert "over the limit" in over.stderr
