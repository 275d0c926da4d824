"""`plait context lint` and `new` as they are used: places, formats, fixes and suppression."""

import json
import os
import re
import shlex
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from plait.cli.dispatch import parser_for
from plait.context.findings import RULES
from plait.context.lint import findings_for
from plait.context.lint.fixing import fix_all
from plait.skills import Library
from tests.context.support import AGENT, RULE, SKILL, agent, findings, lay_out, skill

ROOT = Path(__file__).parent.parent.parent


def places(*paths, **options):
    return [(os.path.relpath(f.path), f.line, f.rule) for f in findings(*paths, **options)]


def test_levels_formats_and_exit_codes(box):
    lay_out(box, {SKILL: skill("name: Tidy\nagent: Plan")})
    done = box.plait("context lint")
    warning = "warning: 'agent' has no effect; add 'context: fork', or remove it [needs-fork]"
    assert done.stdout == f"{SKILL}:4: {warning}\n"
    assert done.stderr == "1 warning in 1 file. --hints shows 1 hint.\n"
    found = json.loads(box.plait("context lint --strict --hints --json", expect=1).stdout)[
        "findings"
    ]
    assert [(f["path"], f["line"], f["severity"]) for f in found] == [
        (SKILL, 3, "hint"),
        (SKILL, 4, "warning"),
    ]

    lay_out(box, {"a b, é/CLAUDE.md": "Hello\n\n[x](100%25%0A::error::\x1b.md)"})
    (line,) = box.plait("context lint 'a b, é' --format github", expect=1).stdout.splitlines()
    assert line.startswith("::error file=a b%2C é/CLAUDE.md,line=3,title=dead-link::")
    assert "100%25%0A" in line and "\x1b" not in line
    (run,) = json.loads(box.plait("context lint --format sarif", expect=1).stdout)["runs"]
    assert [rule["id"] for rule in run["tool"]["driver"]["rules"]] == ["dead-link", "needs-fork"]
    assert run["results"][1]["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "a%20b%2C%20%C3%A9/CLAUDE.md"},
        "region": {"startLine": 3},
    }


def test_settings_and_bad_input(box):
    lay_out(box, {SKILL: skill("agent: Plan"), "tests/data/CLAUDE.md": "@gone.md", "a.py": ""})
    box.settings('[context]\nignore = ["needs-fork"]\nexclude = ["tests/"]')
    assert box.plait("context lint --strict").stdout == ""
    for words, cause in (
        ("nowhere", "nowhere does not exist"),
        ("a.py", "not a Markdown file"),
        ("--ignore dead-lnk", "did you mean 'dead-link'"),
    ):
        assert cause in box.plait(f"context lint {words}", expect=1).stderr
    box.settings('[context]\nignore = "shouting"')
    assert "must be a list of strings" in box.plait("context lint", expect=1).stderr


def test_a_comment_covers_its_line_the_next_or_its_file(here):
    text = """
        @a.md <!-- plait-ignore dead-import -->
        @b.md

        <!-- plait-ignore -->

        @c.md
        @d.md <!-- plait-ignore shouting -->
        [x](gone.md)

        <!-- plait-ignore-file dead-link -- made by the build -->
        """
    here.write("CLAUDE.md", text)
    lay_out(here, {SKILL: skill("# plait-ignore needs-fork\nagent: Plan\nbackground: true")})
    assert places() == [
        (SKILL, 5, "needs-fork"),
        ("CLAUDE.md", 2, "dead-import"),
        ("CLAUDE.md", 7, "dead-import"),
    ]


def test_what_a_walk_takes_and_leaves(here):
    bad = "@gone.md"
    left = ("node_modules/x", "out", "env", ".claude/worktrees/w", ".claude/plugins/cache/p")
    lay_out(here, {f"{folder}/CLAUDE.md": bad for folder in left})
    lay_out(here, {"env/pyvenv.cfg": "", ".gitignore": "out\n.claude\n", "docs/agents/a.md": bad})
    lay_out(here, {"api/AGENTS.md": bad, RULE: bad, "../kept/SKILL.md": "No description"})
    lay_out(here, {SKILL: skill(body="Read agents/a.md"), ".claude/skills/tidy/agents/a.md": "x"})
    here.init_git()
    lay_out(here, {".claude/worktrees/w/.git": "gitdir: elsewhere"})
    (here.work / "api/CLAUDE.md").symlink_to("AGENTS.md")
    (here.work / ".claude/skills/linked").symlink_to(here.root / "kept")
    (here.work / ".claude/skills/loop").symlink_to("..")
    os.mkfifo(here.work / "AGENTS.md")
    assert places() == [
        (RULE, 1, "dead-import"),
        (".claude/skills/linked/SKILL.md", 1, "no-description"),
        ("AGENTS.md", 1, "unreadable"),
        ("api/AGENTS.md", 1, "dead-import"),
    ]
    assert places("docs/agents") == [("docs/agents/a.md", 1, "skipped-agent")]


def test_the_specification_binds_only_portable_skills(here):
    lay_out(here, {SKILL: skill("name: Tidy")})
    assert [findings(portable=it)[0].severity for it in (False, True)] == ["hint", "error"]


def test_an_overflow_gives_the_total_and_the_largest(here):
    for number in range(25):
        size = {7: 1420, 0: 460}.get(number, 440)
        lay_out(
            here,
            {f".claude/skills/s{number}/SKILL.md": skill(description="If you".ljust(size, "x"))},
        )
    found = next(one for one in findings() if one.rule == "listing-overflow")
    assert "total 12,000 characters" in found.message and "s7 (1,420), s0 (460)" in found.remedy
    lay_out(here, {".claude/settings.json": '{"model": "claude-sonnet-4-5"}'})
    assert any("lose theirs" in one.message for one in findings())


def test_fixes_keep_everything_else_and_repeat_as_nothing(box):
    windows = "\ufeff---\r\ndescription: Use when: café\r\nallowed_tools: Read\r\n---\r\nBody"
    files = {
        "../dotfiles/SKILL.md": windows,
        RULE: "---\nglobs:\n  - **/*.ts\n---\nThink step by step.\nKeep it. Take a deep breath.\n",
        AGENT: agent(description="Use when #1 fails").encode("utf-16"),
        "kit/.claude-plugin/plugin.json": "{}",
        "kit/agents/b.md": agent("hooks:\n  Stop: []\ntools: Edit"),
        "CLAUDE.md": "Ours.\n",
        "AGENTS.md": "Theirs.\n",
        ".gitignore": "out",
    }
    lay_out(box, files)
    (box.work / SKILL).parent.mkdir(parents=True)
    (box.work / SKILL).symlink_to(kept := box.root / "dotfiles/SKILL.md")
    kept.chmod(0o664)
    box.init_git()
    lay_out(box, {"CLAUDE.local.md": "Mine"})

    def left(flag):
        return [
            f["rule"]
            for f in json.loads(box.plait(f"context lint {flag} --hints --json").stdout)["findings"]
        ]

    def text(name):
        return (box.work / name).read_bytes().decode()

    assert left("--fix") == ["coaching", "coaching", "ignored-in-plugin"]
    assert text(SKILL) == windows.replace("Use when: café", '"Use when: café"').replace(
        "d_t", "d-t"
    )
    assert (box.work / SKILL).is_symlink() and kept.stat().st_mode & 0o777 == 0o664
    assert text(AGENT) == agent(description='"Use when #1 fails"')
    assert (
        text("CLAUDE.md") == "@AGENTS.md\n\nOurs.\n"
        and text(".gitignore") == "out\nCLAUDE.local.md\n"
    )
    assert left("--fix-removals") == ["coaching"]
    assert text(RULE) == '---\npaths:\n  - "**/*.ts"\n---\nKeep it. Take a deep breath.\n'
    assert text("kit/agents/b.md") == agent("tools: Edit")
    assert json.loads(box.plait("context lint --fix-removals --json").stdout)["fixed"] == []


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("Use when:\n  asked, as in this case: now", "Use when: asked, as in this case: now"),
        ("Use when asked.\n  Note: not for tests", "Use when asked. Note: not for tests"),
        ('"Use when asked to "tidy""', 'Use when asked to "tidy"'),
        ('"Tidy" when asked to "sort"', '"Tidy" when asked to "sort"'),
        ("'Use when it's messy'", "Use when it's messy"),
        ("`ruff` when C:\\x is named", "`ruff` when C:\\x is named"),
        ("Use when asked\n  model: haiku", None),
        ('"Use when asked', None),
    ],
)
def test_quoting_keeps_the_words_or_is_not_tried(here, written, meant):
    lay_out(here, {SKILL: (before := skill("effort: low", description=written))})
    _, left = fix_all(findings, may_remove=True)
    after = (here.work / SKILL).read_text()
    if meant:
        assert yaml.safe_load(after.split("---")[1]) == {"description": meant, "effort": "low"}
    else:
        assert after == before and [one.rule for one in left] == ["broken-front-matter"]


PIECES = (
    *(
        "---\n",
        "\n",
        "\r\n",
        "  ",
        "\t",
        "- ",
        ": ",
        " #",
        '"',
        "'",
        "`",
        "```",
        "[",
        "]",
        "{",
        "*",
    ),
    *(
        "description",
        "paths",
        "tools",
        "skills",
        "globs",
        "name",
        "&a ",
        "*a",
        "? ",
        "|",
        "é",
        "\x85",
    ),
    *(
        "@a.md",
        "](",
        ")",
        "<!--",
        "-->",
        "plait-ignore",
        "$1",
        "Think step by step.",
        "\u2028",
        "\\",
    ),
)


def test_no_text_breaks_a_lint_or_its_fixes(here):
    soup = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)

    @settings(max_examples=150)
    @given(soup, soup)
    def check(header, body):
        text = f"---\ndescription: {header}\n---\n{body}"
        lay_out(here, dict.fromkeys((SKILL, AGENT, RULE, "CLAUDE.md"), text))
        fix_all(findings, may_remove=True)
        assert fix_all(findings, may_remove=True)[0] == []

    check()


def test_findings_by_skill(here):
    lay_out(here, {SKILL: skill("agent: Plan"), "../.claude/commands/go.md": "Go."})
    found = findings_for(Library.installed().read().skills.values())
    assert {name: [f.rule for f in some] for name, some in found.items()} == {
        "go": [],
        "tidy": ["needs-fork"],
    }


def test_new_files_are_clean_and_replace_nothing(here):
    for words in (
        "skill 404 --description 'Use when: asked about \"#404\"'",
        "skill notes --host codex",
        "agent reader --user",
        "rule db --paths '**/*.sql' --paths 'db/{a,b}/**'",
        "rule style",
    ):
        here.plait(f"context new {words}")
    assert findings(".", "../.claude", portable=True) == []
    ledger = json.loads(here.plait("context cost --json").stdout)
    assert [(os.path.relpath(file["path"]), file["loaded"]) for file in ledger["files"]] == [
        (".claude/rules/style.md", "always"),
        (".claude/rules/db.md", "on-demand"),
        (".claude/skills/404/SKILL.md", "on-demand"),
        ("../.claude/agents/reader.md", "per-spawn"),
    ]
    assert "left alone" in here.plait("context new rule style", expect=1).stderr
    assert "such as my-skill" in here.plait("context new skill '../My Skill'", expect=1).stderr


def test_a_graph_is_warned_of_a_missing_agent_or_skill(box):
    lay_out(box, {SKILL: skill(), AGENT: agent(name="reader"), ".claude/agents/mute.md": "x"})
    box.graph("""
        nodes:
          - {id: a, prompt: Go, allowed_tools: [Read], agent: reader, skills: [tidy]}
          - {id: b, prompt: Go, allowed_tools: [Read], agent: Explore, skills: auto}
          - {id: c, prompt: Go, allowed_tools: [Read], agent: raeder, skills: [tidy, tidi]}
          - {id: d, prompt: Go, allowed_tools: [Read], agent: mute}
        """)
    agent_c, skill_c, agent_d = box.plait("lint g.yaml").stderr.splitlines()
    assert re.match(r"warning: g.yaml:4:55: .* no agent 'raeder' .* mean 'reader'", agent_c)
    assert re.match(r"warning: g.yaml:4:78: .* no skill 'tidi' .* mean 'tidy'", skill_c)
    assert agent_d.endswith("mute.md is skipped: it has no name and no description")


def test_all_that_plait_ships_passes_its_own_lint(box):
    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    words = [*shlex.split(hook["entry"])[1:], "--hints", "--json"]
    report = json.loads(box.plait(words, cwd=ROOT).stdout)
    shipped = [*ROOT.glob("plugin/skills/*/SKILL.md"), *ROOT.glob("plugin/agents/*.md")]
    assert report["findings"] == [] and report["files"] >= len(shipped) >= 4


def test_the_manual_and_the_authoring_skill_name_real_things():
    manual = (ROOT / "docs/context.md").read_text()
    assert [rule for rule in RULES if f"`{rule}`" not in manual] == []
    text = "\n".join(p.read_text() for p in ROOT.glob("plugin/skills/write-context/*.md"))
    commands = re.findall(r"`plait (context [a-z]+)([^`]*)`", text)
    assert len({name for name, _ in commands}) == 5
    for name, rest in commands:
        assert set(re.findall("--[a-z-]+", rest)) <= set(parser_for(name)._option_string_actions)


def test_retired_rules_may_still_be_named(box):
    lay_out(box, {SKILL: skill("author: x", "<!-- plait-ignore-file no-trigger -->\nDo it.")})
    box.settings('[context]\nignore = ["unknown-key"]')
    assert box.plait("context lint --hints --ignore many-examples").stdout == ""


def test_settings_faults_name_their_line_and_the_nearest_key(box):
    hooks = {"SesionStart": [{}], "Stop": [{"hooks": [{"type": "command", "comand": "x"}]}]}
    text = json.dumps({"hooks": hooks, "permisions": {}}, indent=1)
    lay_out(box, {".claude/settings.json": text, ".claude/settings.local.json": '{\n"a": 1,\n}'})
    found = json.loads(box.plait("context lint --json", expect=1).stdout)["findings"]
    assert [(one["line"], one["remedy"]) for one in found] == [
        (3, "did you mean 'SessionStart'?"),
        (11, "write 'command' for 'comand'"),
        (17, "did you mean 'permissions'?"),
        (2, "mend the JSON"),
    ]
    assert "trailing comma" in found[-1]["message"]
