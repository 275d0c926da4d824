"""Files as editors save them, in folders as people name them."""

import json

import pytest

FILES = {
    "my graph.yaml": "name: café\nnodes:\n  - id: a\n    use: f\n  - id: b\n    prompt: |\n      un\n      deux é\n",
    "fragments/f.yaml": "fragment: f\ndescription: x\nnode:\n  prompt:\tRésumé\n  skills: auto\n",
    "replies.yaml": "a: déjà vu\nb: fini\n",
    ".claude/skills/cv/SKILL.md": "---\nname: cv\ndescription: Polish a résumé. Use when asked to.\n---\nVoilà.\n",
    ".claude/skills/cv/manifest.json": '{\n\t"aliases": ["lébenslauf"]\n}\n',
    "CLAUDE.md": "# Café\n\n-\tRead [this](gône.md).\n",
    "../../plait-home/config.toml": 'max_concurrency =\t2\nnotify = "echo prêt >told"\n',
}
FORMS = {
    "plain": str.encode,
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda text: ("\ufeff" + text).encode("utf-16-be"),
}
ASCII_LOCALE = {"LANG": "C", "LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}


@pytest.mark.parametrize(
    ("form", "locale"), [*((form, {}) for form in FORMS), ("plain", ASCII_LOCALE)]
)
def test_every_kind_of_file_gives_the_same_result(box, form, locale):
    box.work = box.work / "mon équipe"
    box.env |= locale
    for name, text in FILES.items():
        box.write(name, "").write_bytes(FORMS[form](text))
    box.plait("run 'my graph.yaml' --rehearse replies.yaml")
    assert (box.show()["name"], box.artifact("a")) == ("café", "déjà vu")
    box.plait("run 'my graph.yaml'")
    assert sorted(call["prompt"][:10] for call in box.calls())[1] == "un\ndeux é\n"
    assert '"concurrency":2' in (box.folder / "journal.jsonl").read_text()
    assert (box.work / "told").read_text() == "prêt\n"
    assert json.loads(box.plait("skills route lébenslauf").stdout)["skill"] == "cv"
    found = json.loads(box.plait("context lint --json", expect=1).stdout)["findings"]
    assert [(f["line"], "gône.md" in f["message"]) for f in found if f["rule"] == "dead-link"] == [
        (3, True)
    ]
    assert ("wrong-encoding" in [finding["rule"] for finding in found]) == form.startswith("utf-16")


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("g.yaml", b"```yaml\nnodes: [{id: a, run: x}]\n```\n", "remove the ``` lines"),
        (
            "g.yaml",
            "name:\u00a0x\nnodes: [{id: a, run: x}]\n".encode(),
            "line 1 has a no-break space",
        ),
        (
            "g.yaml",
            "nodes:\n\u00a0\u00a0- id: a\n    run: x\n".encode(),
            "line 2 has a no-break space",
        ),
        ("g.yaml", b"nodes:\n\t- {id: a, run: x}\n", "indent with spaces"),
        ("g.yaml", "nodes:\n  - {id: a, run: é}\n".encode("cp1252"), "g.yaml:2: not utf-8 text"),
        (
            "../plait-home/config.toml",
            "notify =\u00a0'x'\n".encode(),
            "line 1 has a no-break space",
        ),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(box, name, data, cause):
    box.graph("nodes: [{id: a, run: 'true'}]")
    box.write(name, "").write_bytes(data)
    assert cause in box.plait("run g.yaml", expect=1).stderr
