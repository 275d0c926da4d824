"""The manual's examples load, and its references are whole."""

import re
import runpy
import shlex
from pathlib import Path

import pytest

from plait.cli.dispatch import COMMANDS, parser_for
from plait.graph import keys
from plait.graph.load import load_graph
from plait.settings import Settings
from tests.support.mock_api import Reply

ROOT = Path(__file__).parent.parent
PAGES = {
    path: path.read_text(encoding="utf-8") for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
}
MANUAL = "\n".join(PAGES.values())
EXAMPLES = [
    b for b in re.findall(r"```yaml\n(.*?)```", MANUAL, re.S) if re.search("^nodes:", b, re.M)
]


@pytest.mark.parametrize("example", sorted(EXAMPLES), ids=lambda text: text[:30])
def test_an_example_graph_draws_no_warning(tmp_path, example):
    if name := re.match(r"fragment: (\S+)", example):
        (tmp_path / "fragments").mkdir()
        (tmp_path / f"fragments/{name[1]}.yaml").write_text(example)
        example = f"nodes: [{{id: a, use: {name[1]}, with: {{file: a.md}}}}]"
    (tmp_path / "g.yaml").write_text(example)
    assert load_graph(str(tmp_path / "g.yaml")).report.problems == []


def test_every_key_is_documented():
    shapes = (keys.GRAPH, keys.NODE, keys.CHECK, keys.VERIFY, keys.RETRY, keys.FEEDBACK, keys.REPLY)
    names = {*keys.CAUSES, *(name for shape in shapes for name in shape.keys)}
    assert not [name for name in names if not re.search(rf"[`{{ ]{name}[`:]", MANUAL)]


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_and_flag_is_documented(name):
    flags = set(re.findall(r"(?<![\w-])--[a-z][a-z-]+", parser_for(name).format_usage()))
    assert re.search(rf"plait {name}\b|`{name.split()[-1]}\b", MANUAL)
    assert not [flag for flag in flags if not re.search(rf"{flag}(?![\w-])", MANUAL)]


def test_the_table_of_runtimes_is_as_the_code_has_it():
    script = runpy.run_path(str(ROOT / "scripts/runtime-table"))
    assert script["table"]() in PAGES[script["PAGE"]], "run scripts/runtime-table"


def test_every_setting_is_documented():
    assert not [
        name for name in Settings.__struct_fields__ if not re.search(rf"`\[?{name}\]?`", MANUAL)
    ]


def test_every_example_command_parses():
    blocks = re.findall(r"```sh\n(.*?)```", MANUAL, re.S) + [
        parser_for(name).epilog for name in COMMANDS
    ]
    lines = [line for block in blocks for line in re.findall(r"(?m)^ *plait ([^|>\n]*)", block)]
    assert len(lines) > 100
    for words in (shlex.split(line, comments=True) for line in lines):
        length = 1 if words[0] in COMMANDS else 2
        parser_for(" ".join(words[:length])).read(words[length:])


def test_every_flag_in_the_manual_is_one_of_plaits():
    known = {flag for name in COMMANDS for flag in parser_for(name)._option_string_actions}
    named = set(
        re.findall(r"`(--[a-z][a-z-]+)", MANUAL.replace(PAGES[ROOT / "docs/performance.md"], ""))
    )
    assert named - known == {"--flag", "--as-shipped"}  # A stand-in, and a benchmark's.


def test_the_tutorial_can_be_followed(box, api):
    """On the real `claude`. Each block is typed in, or saved, and what follows must be in the output."""
    api.script += [
        Reply(tool="Write", input={"file_path": "greet.sh", "content": text})
        if text
        else Reply("Done.")
        for text in (
            'echo "Hi, $1"\n',
            "",
            'echo "Hello, $1!"\n',
            "",
            '# Greets.\necho "Hello, $1!"\n',
            "",
        )
    ]
    said = ""
    for kind, text in re.findall(r"```(\w+)\n(.*?)```", PAGES[ROOT / "docs/tutorial.md"], re.S):
        if kind == "yaml":
            box.write(text.split()[1], text)
        elif kind == "sh":
            said = box.sh(f"exec 2>&1\n{text}true")
        else:
            assert not [line for line in text.splitlines() if line not in said], said
    greeting = box.show(sorted(path.name for path in box.home.glob("runs/[0-9]*"))[1])
    assert (greeting["status"], greeting["nodes"]["write"]["attempts"]) == ("PASS", 3)
    assert box.show()["status"] == "PASS" and box.sh("cat colour") == "blue"
    assert (box.work / "greet.sh").read_text().startswith("# Greets.")


def test_the_projects_own_context_files_pass_its_lint(box):
    assert (
        box.plait("context lint --strict --hints --json AGENTS.md plugin", cwd=ROOT).stdout.count(
            '"rule"'
        )
        == 0
    )


def test_every_link_leads_somewhere():
    for page, text in PAGES.items():
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            linked = page.parent / target if target else page
            headings = re.findall(
                "^#+ (.*)", linked.read_text(encoding="utf-8", errors="replace"), re.M
            )
            assert anchor in (
                "",
                *(re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings),
            )
