"""Paths that instructions name, against what git's history says of them."""

import re

import pytest

from plait.context import repository
from tests.context.support import RULE, SKILL, findings, lay_out, skill

CODE = "".join(f"RATE_{number} = {number}\n" for number in range(20))
COMMIT = "git add -A && git commit -qm change"


def told(box, text, change, name="CLAUDE.md"):
    lay_out(box, {name: text, "billing/rates.py": CODE, "billing/tax.py": CODE * 9})
    box.init_git()
    box.sh(change)
    return [(f.rule, re.sub(r"in \w+ \([\d-]+\)", "in C", f.message)) for f in findings()]


@pytest.mark.parametrize(
    ("change", "fate"),
    [
        (f"rm billing/rates.py && {COMMIT}", "deleted in C"),
        (f"git mv billing/rates.py 'tax é.py' && {COMMIT}", "moved to tax é.py in C"),
        (f"mkdir src && git mv billing src && {COMMIT}", "moved to src/billing/rates.py in C"),
        (
            f"git mv billing a && {COMMIT} && git mv a b && {COMMIT}",
            "moved to b/rates.py in C",
        ),
        (f"git mv billing a && {COMMIT} && rm -r a && {COMMIT}", "deleted in C"),
        (
            f"git switch -qc side && git mv billing a && {COMMIT} && git switch -q main"
            " && git merge -q --no-ff -m merge side",
            "moved to a/rates.py in C",
        ),
        ("git mv billing a", "moved to a/rates.py since the last commit"),
    ],
)
def test_it_says_where_a_file_went(here, change, fate):
    found = told(here, "Tax rates live in `billing/rates.py`.", change)
    assert found == [("stale-path", f"billing/rates.py was {fate}")]


@pytest.mark.parametrize(
    ("name", "text", "rule", "message"),
    [
        ("AGENTS.md", "Code is in billing/.", "stale-path", "billing/ was moved to pay in C"),
        (
            SKILL,
            skill(body="```sh\npython billing/tax.py\n```"),
            "stale-path",
            "to pay/tax.py in C",
        ),
        ("CLAUDE.md", "See [the code](/billing/).", "dead-link", "moved to pay in C"),
        (".claude/rules/r.md", "See `billing/tax.py:12`.", "stale-path", "to pay/tax.py in C"),
        ("CLAUDE.md", "See [`billing/tax.py`](billing/tax.py).", "dead-link", "to pay/tax.py in C"),
    ],
)
def test_each_kind_of_mention(here, name, text, rule, message):
    ((found_rule, found),) = told(here, text, f"git mv billing pay && {COMMIT}", name)
    assert found_rule == rule and found.endswith(message)


@pytest.mark.parametrize(
    ("text", "more"),
    [
        ("See `src/never/there.py`.", "true"),
        ("The build leaves `billing/rates.py`.", "echo billing/ > .gitignore"),
        ("`billing/rates.py` was removed.", "true"),
        ("Do not add `a/b.py`, `c/d.py` or `billing/rates.py`.", "true"),
        (f"{'Tax ' * 20}is no longer in\n`billing/rates.py`.", "true"),
        ("Never bring back:\n\n- `a.py`\n- `billing/rates.py`", "true"),
        ("## Changelog\n\nRates go in `billing/rates.py`.", "true"),
        ("Name it after its table, e.g. `billing/rates.py`.", "true"),
        ("```python\nopen('billing/rates.py')\n```", "true"),
        (
            "In `api/`, see `billing/rates.py`.",
            "mkdir -p api/billing && touch api/billing/rates.py",
        ),
        ("<!-- plait-ignore stale-path -->\nSee `billing/rates.py`.", "true"),
    ],
)
def test_examples_history_and_build_output_are_left_alone(here, text, more):
    assert told(here, text, f"rm -r billing && {more} && {COMMIT}") == []


def test_a_name_that_was_written_after_the_file_had_gone_is_a_hint(here):
    change = f"rm -r billing && {COMMIT} && echo '`billing/tax.py` 已删除' >> CLAUDE.md"
    told(here, "See `billing/rates.py`.\n", change)
    assert [(one.line, one.severity) for one in findings()] == [(1, "warning"), (2, "hint")]


@pytest.mark.parametrize(
    ("before", "after", "severities"),
    [
        ("See `answers.md`.", "true", ["warning"]),
        ("Read `out/[name]/answers.md`. Check `answers.md`.", "true", []),
        ("Hello.", "echo 'See `answers.md`.' > AGENTS.md && rm CLAUDE.md", ["hint"]),
    ],
)
def test_a_bare_name_may_mean_another_file(here, before, after, severities):
    lay_out(here, {"answers.md": "Yes."})
    told(here, before, f"rm answers.md && {COMMIT} && {after}")
    assert [one.severity for one in findings()] == severities


RATES = "Rates are in `billing/rates.py`."


@pytest.mark.parametrize(
    ("before", "after", "severity"),
    [
        (RATES, {"CLAUDE.md": f"{RATES} Entfällt."}, "hint"),
        (RATES, {"CLAUDE.md": "1. Rates are in\n   **`billing/rates.py`**"}, "warning"),
        (f"{RATES} {'Tax. ' * 20}", {"CLAUDE.md": f"{RATES} {'Tax. ' * 30}"}, "warning"),
        (RATES, {"CLAUDE.md": "", RULE: RATES}, "warning"),
        ("Hello.", {RULE: RATES}, "hint"),
    ],
)
def test_whoever_reworded_the_line_knew(here, before, after, severity):
    told(here, before, "rm billing/rates.py")
    lay_out(here, after)
    here.sh(COMMIT)
    assert [one.severity for one in findings()] == [severity]


@pytest.mark.parametrize(
    ("name", "text", "severities"),
    [
        (RULE, "## Code\n\n- `answers.md`", ["warning"]),
        (RULE, "Each `runs/ID/` holds `answers.md`.", ["hint"]),
        (RULE, "## In `runs/`\n\nRead `answers.md`.", ["hint"]),
        (RULE, "- `runs/`\n  - `log.txt`\n  - `answers.md`", ["hint"]),
        (RULE, "- `runs/`\n- `answers.md`", ["warning"]),
        (SKILL, skill(body="Read `answers.md`."), ["hint"]),
        (RULE, f"{RATES}\n\n```sh\ncp kit/rates.txt billing/rates.py\n```", ["hint"]),
        (RULE, f"{RATES}\n\n```sh\ngit show a:b   > billing/rates.py\n```", ["hint"]),
        (RULE, "```sh\ncp billing/rates.py out.txt\n```", ["warning"]),
        (RULE, "It tries:\n\n1. `pay/rates.py`\n2. `billing/rates.py`", ["hint"]),
        (RULE, "```\nbilling/rates.py:4:7: bad name\n```", []),
    ],
)
def test_the_text_around_a_name_may_show_that_another_file_is_meant(here, name, text, severities):
    lay_out(here, {"answers.md": "Yes."})
    told(here, text, f"rm answers.md && git mv billing pay && {COMMIT}", name)
    assert [one.severity for one in findings()] == severities


def test_a_path_that_several_files_name_is_one_finding(here):
    lay_out(here, {RULE: "# Tax\n\nSee `billing/rates.py`."})
    assert told(here, RATES, f"rm billing/rates.py && {COMMIT}") == [
        ("stale-path", "billing/rates.py was deleted in C (and so in CLAUDE.md:1)")
    ]


def test_a_committed_link_to_somebodys_own_file_is_a_hint(here):
    lay_out(here, {".claude/agents/README.md": "Ours."})
    (here.work / ".claude/agents/a.md").symlink_to("../../../private/a.md")
    (here.work / ".claude/agents/b.md").symlink_to("../../gone.md")
    here.init_git()
    assert [one.severity for one in findings()] == ["hint", "error"]


def test_history_that_was_read_ahead_goes_on_where_it_stopped(here, monkeypatch):
    monkeypatch.setattr(repository, "_COMMITS_AHEAD", 2)
    monkeypatch.setattr(repository, "_LATEST_COMMITS", ("rev-list", "-2", "HEAD"))
    wait = "for n in 1 2 3; do git commit -q --allow-empty -m $n; done"
    told(here, RATES, f"git mv billing/rates.py a.py && {COMMIT} && {wait} && git rm -qr billing")
    ahead = repository.Repository(str(here.work))
    ahead.read_ahead()
    fates = ahead.fates({"billing/rates.py", "billing/tax.py"}, ["CLAUDE.md"])
    assert fates["billing/rates.py"].moved_to == "a.py" and fates["billing/tax.py"] == ("", "")


def test_a_path_written_after_a_move_is_read_from_its_package(here):
    move = (
        f"mkdir -p apps/web && git mv billing apps/web && touch apps/web/package.json && {COMMIT}"
    )
    write = "mkdir -p .claude/rules && echo 'See `billing/tax.py`.' > .claude/rules/r.md"
    assert told(here, "See `billing/rates.py`.", f"{move} && {write} && {COMMIT}") == [
        ("stale-path", "billing/rates.py was moved to apps/web/billing/rates.py in C")
    ]


def test_a_deleted_folder_is_one_finding_for_each_file(here):
    lay_out(here, {".claude/rules/r.md": "Read `billing/tax.py`."})
    found = told(
        here, "See `billing/rates.py`.\nSee `billing/tax.py`.", f"rm -r billing && {COMMIT}"
    )
    assert sorted(message for _, message in found) == [
        "billing is gone: billing/rates.py, billing/tax.py were deleted in C",
        "billing/tax.py was deleted in C",
    ]


def test_a_folder_that_files_pass_through_is_a_hint(here):
    job = f"date +%N > billing/job.md && {COMMIT} && rm billing/job.md && {COMMIT}"
    jobs = f"for n in 1 2 3 4; do {job}; done"
    told(here, "Take a job from `billing/`.", f"{jobs} && rm -r billing && {COMMIT}")
    assert [one.severity for one in findings()] == ["hint"]


def test_a_folder_that_fills_and_empties_is_a_hint(here):
    fill = f"mkdir -p queue && date +%N > queue/job.md && {COMMIT}"
    empty = f"rm -r queue && {COMMIT}"
    told(here, "Take a job from `queue/`.", f"{fill} && {empty}")
    assert [one.severity for one in findings()] == ["warning"]
    here.sh(f"{fill} && {empty}")
    assert [one.severity for one in findings()] == ["hint"]


@pytest.mark.parametrize(
    ("more", "before", "after", "severity"),
    [
        ("", "true", "true", "hint"),
        ("Rates are in `billing/rates.py`.", "true", "true", "error"),
        ("", f"echo Ours. >> {SKILL} && {COMMIT}", "true", "error"),
        ("", "true", f"echo Ours. >> {SKILL}", "error"),
    ],
)
def test_a_skill_that_nobody_here_wrote(here, more, before, after, severity):
    wait = "for n in $(seq 10); do git commit -q --allow-empty -m $n; done"
    text = skill(body=f"See [the form](form.md). {more}")
    told(here, text, f"{before} && {wait} && {after}", SKILL)
    assert [(one.rule, one.severity) for one in findings()] == [("dead-link", severity)]


def test_a_published_skill_speaks_of_its_users_projects(here):
    text = skill(body="Read `billing/rates.py`.")
    assert told(here, text, f"rm -r billing && {COMMIT}", "skills/tidy/SKILL.md") == []


def test_an_old_move_is_found_in_a_long_history(here):
    told(here, "See `billing/rates.py` and `billing/tax.py`.", "true")
    steps = {300: "R billing/rates.py rates2.py\n", 700: "D billing/tax.py\n"}
    commit = "commit refs/heads/main\ncommitter t <t@example.com> 0 +0000\ndata 4\n{:04}\n{}"
    steps[0] = "from refs/heads/main^0\n"
    here.give("stream", "".join(commit.format(n, steps.get(n, "")) for n in range(2000)))
    here.sh("git fast-import --quiet < ../stream && git reset -q --hard")
    moved, deleted = (here.sh(f"git log --format=%h --grep={n:04}") for n in (300, 700))
    assert [one.message for one in findings()] == [
        f"billing/rates.py was moved to rates2.py in {moved} (1970-01-01)",
        f"billing/tax.py was deleted in {deleted} (1970-01-01)",
    ]


def test_a_submodule_that_is_not_checked_out_is_left_alone(here):
    link = f"git update-index --add --cacheinfo 160000,{'1' * 40},billing"
    text = "See `billing/rates.py` and [tax](billing/tax.py)."
    assert told(here, text, f"git rm -qr billing && mkdir billing && {link}") == []


@pytest.mark.parametrize(
    ("text", "rule", "severity"),
    [
        ("See [the client](../client/CLAUDE.md).", "dead-link", "hint"),
        ("See [my projects](../CLAUDE.md).", "dead-link", "hint"),
        ("See [my notes](notes/stack.md).", "dead-link", "hint"),
        ("See [the guide](../docs/a.txt).", "dead-link", "error"),
        ("See [the guide](guides/b.txt).", "dead-link", "error"),
        ("@/Users/ann/work/rules.md", "outside-import", "hint"),
        ("@../client/rules.md", "outside-import", "hint"),
        ("@../docs/a.txt", "dead-import", "error"),
        ("@/docs/b.txt", "dead-import", "error"),
    ],
)
def test_a_file_outside_the_repository_may_be_there_for_its_author(here, text, rule, severity):
    lay_out(here, {"CLAUDE.md": text, "docs/a.txt": "x"})
    (here.work / "notes").symlink_to("../private")
    (here.work / "guides").symlink_to("docs")
    here.init_git()
    assert [(one.rule, one.severity) for one in findings()] == [(rule, severity)]


@pytest.mark.parametrize(
    ("change", "remedy"),
    [
        ("touch billing/rates.rs", "did you mean billing/rates.rs?"),
        ("touch billing/rates.rs billing/rates.go", "mend or remove the mention"),
        ("touch billing/rates.pyc && echo '*.pyc' > .gitignore", "mend or remove the mention"),
        ("touch rates.rs", "mend or remove the mention"),
    ],
)
def test_a_file_rewritten_in_another_language_is_suggested(here, change, remedy):
    told(here, "See `billing/rates.py`.", f"rm billing/rates.py && {change} && {COMMIT}")
    assert [one.remedy for one in findings()] == [remedy]


@pytest.mark.parametrize(("locked", "severity"), [("tidy", "hint"), ("other", "warning")])
def test_a_stale_path_in_a_locked_skill_is_a_hint(here, locked, severity):
    lay_out(here, {"skills-lock.json": f'{{"skills": {{"{locked}": {{}}}}}}'})
    told(here, skill(body="See `billing/rates.py`."), f"git mv billing pay && {COMMIT}", SKILL)
    assert [(one.rule, one.severity) for one in findings()] == [("stale-path", severity)]
