"""What is checked, said and arranged before a leg spends anything."""

import shutil

import pytest

from tests.support.sandbox import STUBS, wait_until

AGENT = "nodes: [{id: a, prompt: '[[a]]'}]"


def install(box, name, script):
    (box.bin / name).unlink(missing_ok=True)
    (box.bin / name).write_text(f"#!/bin/sh\n{script}\n")
    (box.bin / name).chmod(0o755)


def claude_that_says(box, version):
    """Behind a wrapper with a banner. It notes each time that it is asked."""
    (box.root / "version").write_text(version)
    answer = 'echo >> "$HOME/asked"; echo "$(cat "$HOME/version") (Claude Code)"; exit'
    lines = ["echo Using node 1.2.3", f'[ "$1" = --version ] && {{ {answer}; }}']
    install(box, "claude", "\n".join([*lines, f'exec {STUBS}/claude "$@"']))


def test_a_cli_that_is_too_old_is_refused_by_name(box):
    claude_that_says(box, "2.1.247")
    for said in (box.run(AGENT, expect=1).stderr, box.plait("doctor", expect=1).stdout):
        assert "claude 2.1.247 is too old: before 2.1.248" in said
    assert not box.calls()
    box.give("version", "2.1.248")
    box.run(AGENT)
    said = box.plait("doctor", expect=None).stdout
    assert "2.1.248 (Claude Code)" in said and "your subscription" in said and "Using" not in said


def test_an_old_codex_is_refused_only_where_it_is_needed(box):
    install(box, "codex", "echo codex-cli 0.99.0")
    box.run(AGENT)
    assert "codex 0.99.0 is too old" in box.run(AGENT, "--runtime codex", expect=1).stderr


def test_a_version_is_remembered_until_the_program_changes(box):
    box.settings("")
    claude_that_says(box, "2.10.0")
    box.run(AGENT)
    box.run(AGENT)
    assert (box.root / "asked").read_text() == "\n"
    claude_that_says(box, "1.0.0")
    box.run(AGENT, expect=1)


@pytest.mark.parametrize(
    ("program", "desktop", "setting", "is_held"),
    [
        ("caffeinate", "", "", True),
        ("caffeinate", "", "keep_awake = false", False),
        ("systemd-inhibit", "GNOME", "", True),
    ],
)
def test_the_machine_is_kept_awake_for_as_long_as_the_driver_lives(
    box, program, desktop, setting, is_held
):
    if program != "caffeinate" and shutil.which("caffeinate"):
        program = "caffeinate"
    awake = box.root / "awake"
    install(box, program, f'for last; do :; done; touch {awake}; "$last"; rm {awake}')
    box.env["XDG_CURRENT_DESKTOP"] = desktop
    box.settings(setting)
    box.graph("nodes: [{id: a, prompt: '[[a until=go]]'}]")
    driver = box.start("run g.yaml")
    wait_until(box.calls)
    wait_until(lambda: awake.exists() == is_held)
    driver.kill()
    wait_until(lambda: not awake.exists())


def test_a_resume_checks_the_version_again(box):
    box.run("nodes: [{id: g, type: gate}, {id: a, depends_on: [g], prompt: '[[a]]'}]", expect=2)
    claude_that_says(box, "2.0.0")
    assert "too old" in box.plait("resume last --approve g", expect=1).stderr
    assert (box.show()["status"], box.calls()) == ("PAUSED", [])
