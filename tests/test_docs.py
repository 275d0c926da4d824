"""The manual's examples load, and its references are whole."""

import re
from pathlib import Path

import pytest

from plait.cli.dispatch import COMMANDS, parser_for
from plait.graph import keys
from plait.graph.load import load_graph

ROOT = Path(__file__).parent.parent
PAGES = {
    path: path.read_text(encoding="utf-8") for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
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
    assert name.split()[-1] in MANUAL and not [flag for flag in flags if flag not in MANUAL]


def test_every_link_leads_somewhere():
    for page, text in PAGES.items():
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            linked = page.parent / target if target else page
            headings = re.findall("^#+ (.*)", linked.read_text(encoding="utf-8"), re.M)
            assert anchor in (
                "",
                *(re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings),
            )
