"""`plait install` and `uninstall`, on files as people save them."""

import json
import os

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from plait.hosts.install import json_text, plan_install, plan_uninstall

FILES = {
    "claude": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "dsh": ".dsh/cordis.patch.yml",
}
THEIRS = {"hooks": [{"type": "command", "command": "echo mine"}]}
SAVED = [
    *((host, None) for host in FILES),
    ("claude", ""),
    ("claude", "{}"),
    ("claude", "{\n}\n"),
    ("claude", '{"hooks": {}}'),
    ("claude", '{\n  "hooks": { }\n}'),
    ("claude", '{"model":"é","n":1.50,"hooks":{"SessionStart":[ ]}}'),
    ("claude", '\ufeff{\r\n\t"env": {"A": "\\u00e9}"}\r\n}\r\n'),
    ("codex", json.dumps({"hooks": {"Stop": [THEIRS], "SessionStart": [THEIRS]}}, indent=4)),
    ("dsh", ""),
    ("dsh", "# Only a comment"),
    ("dsh", "# Mine\n[]\n"),
    ("dsh", "[{id: a, disabled: true}, ]"),
    ("dsh", "- id: a\n  config:\n    key: !!js process.env.KEY # why\n\n# The end"),
    ("dsh", "\ufeff---\r\n  - insert:\r\n      - {id: é, name: b}\r\n...\r\n"),
    ("dsh", "- id: a\n  config:\n    text: |\n      kept\n"),
]


@pytest.fixture
def in_process(box, monkeypatch):
    monkeypatch.setattr(os, "environ", box.env)


def save(box, host, text):
    path = box.root / FILES[host]
    if text is not None:
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


@pytest.mark.parametrize(("host", "text"), SAVED)
def test_install_merges_repeats_without_change_and_undoes_exactly(
    user, box, in_process, host, text
):
    path = save(box, host, text)
    before = user.files()
    plan_install(host).apply()
    installed = path.read_bytes().decode("utf-8-sig")
    if host == "dsh":
        *theirs, ours = yaml.load(installed, yaml.BaseLoader)
        assert theirs == (yaml.load(text or "", yaml.BaseLoader) or [])
        assert ours["insert"][0]["name"] == "dsh-plait"
    else:
        assert (
            "plait hook"
            in json.loads(installed)["hooks"]["SessionStart"][-1]["hooks"][0]["command"]
        )
        assert installed.count("echo mine") == (text or "").count("echo mine")
    assert plan_install(host).changes == []
    plan_uninstall(host).apply()
    assert user.files() == before and plan_uninstall(host).changes == []
    assert not box.home.exists()


@given(
    st.dictionaries(st.text(max_size=3), st.none() | st.text() | st.lists(st.text(), max_size=2)),
    st.sampled_from([None, 0, 2, "\t"]),
)
def test_removing_a_member_undoes_appending_it(data, indent):
    text = json.dumps(data, indent=indent, ensure_ascii=False)
    longer = json_text.append(text, (), [{"a": "]"}], "added")
    assert json.loads(longer) == data | {"added": [{"a": "]"}]}
    assert json_text.remove(longer, ("added",)) == text


def test_the_commands_say_what_they_change(user, box):
    before = user.files()
    assert (
        f"would create {box.root / FILES['codex']}" in box.plait("install codex --dry-run").stdout
    )
    assert user.files() == before and not box.home.exists()
    done = box.plait("install codex")
    assert "created" in done.stdout and "/hooks" in done.stdout
    assert "nothing changed" in box.plait("install codex").stdout
    (change,) = json.loads(box.plait("uninstall codex --json").stdout)["changes"]
    assert change["action"] == "delete" and user.files() == before


def test_what_the_user_adds_later_survives(box, in_process):
    plan_install("claude").apply()
    path = box.root / FILES["claude"]
    settings = json.loads(path.read_text()) | {"model": "opus"}
    settings["hooks"]["SessionStart"][0]["hooks"].insert(1, THEIRS["hooks"][0])
    path.write_text(json.dumps(settings, sort_keys=True))
    assert plan_install("claude").changes == []
    plan_uninstall("claude").apply()
    assert json.loads(path.read_text()) == {"model": "opus", "hooks": {"SessionStart": [THEIRS]}}


def test_a_patch_that_was_reformatted_is_still_undone(box, in_process):
    plan_install("dsh").apply()
    path = box.root / FILES["dsh"]
    path.write_text(yaml.dump(yaml.safe_load(path.read_text())) + "# Mine\n- id: a\n")
    plan_uninstall("dsh").apply()
    assert path.read_text() == "# Mine\n- id: a\n"


def test_a_linked_file_stays_linked_and_keeps_its_mode(box, in_process):
    real = box.write("dotfiles/settings.json", "{}")
    real.chmod(0o640)
    box.env["CLAUDE_CONFIG_DIR"] = str(box.work)
    (link := box.work / "settings.json").symlink_to(real)
    plan_install("claude").apply()
    assert (
        link.is_symlink() and "hooks" in real.read_text() and real.stat().st_mode & 0o777 == 0o640
    )


@pytest.mark.parametrize(
    ("host", "text", "cause"),
    [
        ("claude", '{\n"a": 1, // why\n}', "settings.json:2: not valid JSON"),
        ("claude", "[]", "not a JSON object"),
        ("claude", "{}".encode("utf-16"), "save it as UTF-8"),
        ("codex", '{"hooks": {"SessionStart": {}}}', "is not a list"),
        ("dsh", "- a: [\n", "not valid YAML"),
        ("dsh", "insert: []", "not a YAML list"),
    ],
)
def test_a_file_that_cannot_be_parsed_is_refused(user, box, host, text, cause):
    save(box, host, text)
    before = user.files()
    assert cause in box.plait(f"install {host}", expect=1).stderr
    assert user.files() == before


def test_the_hooks_need_no_path_and_block_nothing_once_plait_is_gone(user, box):
    box.home = box.root / "it's my home"
    box.env["PLAIT_HOME"] = str(box.home)
    user.skill("style")
    user.choose("style")
    box.plait("install claude")
    box.env |= {"PATH": "/nowhere", "PLAIT_HOME": ""}
    box.write("json.py", "raise SystemExit(2)")
    assert "BODY-OF-style" in user.installed_hooks("UserPromptSubmit", prompt="go")[0]
    (group,) = json.loads((box.root / FILES["claude"]).read_text())["hooks"]["SessionStart"]
    command = group["hooks"][0]["command"].replace("-m plait", "-m removed")
    assert box.sh(f"{command}; echo $?") == "1"


def test_doctor_tells_each_host_s_state(box):
    def doctor():
        checks = json.loads(box.plait("doctor --json", expect=None).stdout)["checks"]
        return {check["subject"]: f"{check['level']}: {check['message']}" for check in checks}

    assert "`plait install dsh`" in doctor()["dsh skills"]
    for host in FILES:
        box.plait(f"install {host}")
    path = box.root / FILES["claude"]
    path.write_text(path.read_text().replace("-P", "-E"))
    box.plait("hook claude")
    found = doctor()
    assert found["dsh skills"] == "ok: wired in" and "/hooks" in found["codex skills"]
    assert found["claude skills"].startswith("warning") and "not JSON" in found["hook log"]
    box.plait("install claude")
    assert doctor()["claude skills"] == "ok: wired in" and "-E" not in path.read_text()
