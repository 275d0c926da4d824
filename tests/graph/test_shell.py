"""Data in a shell command, tried on real shells."""

import shutil
import subprocess
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plait.graph.placeholders import Piece, Unresolved, fill
from plait.graph.shell import build_command

HOSTILE = "a  'b' \"c\" $(touch marker) `touch marker` * \\ ; touch marker\n#"
SHELLS = [shell for shell in ("sh", "bash") if shutil.which(shell)]


def build(template, text=HOSTILE):
    return build_command(fill(template.replace("§", "{{ item }}"), lambda _: Piece(text, "data")))


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("printf %s §", "§"),
        ("printf %s x§y\"<§>\"'<§>'", "x§y<§><§>"),
        ("printf %s \"it's §\" 'say \"§\"' \\'§", "it's §say \"§\"'§"),
        ('printf %s "$(printf %s § "§" \'§\')"', "§§§"),
        ('printf %s "$(case a in (b) ;; a) printf %s §;; esac)"', "§"),
        ("# don't §\nprintf %s §", "§"),
        ("cat <<'END'\nit's\nEND\nprintf %s §", "it's\n§"),
        ('V=§; printf %s "$V" $((1 + 1))', "§2"),
        ("V=§ sh -c 'printf %s \"$V\"'", "§"),
        ("sh -c 'printf %s \"$1\"' _ §", "§"),
        ('eval "true"; printf %s ${UNSET:-x} §', "x§"),
        ("if true; then (printf %s §) | cat; fi", "§"),
        ('for word in § §; do printf %s "$word"; done', "§§"),
        ("printf %s \\\n  §", "§"),
    ],
)
def test_data_arrives_intact(tmp_path, template, expected):
    command = build(template)
    assert "marker" not in command.text
    for shell in SHELLS:
        env = {"PATH": "/usr/bin:/bin", **command.env}
        done = subprocess.run(
            [shell, "-c", command.text], env=env, cwd=tmp_path, capture_output=True, text=True
        )
        assert (done.stdout, done.stderr) == (expected.replace("§", HOSTILE), "")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "template",
    [
        "cat <<END\n§\nEND",
        "cat <<-'END'\n\t§\n\tEND",
        "echo $(( § + 1 ))",
        'echo "$(( 1 + $(echo §) ))"',
        "(( § ))",
        "[[ § -gt 1 ]]",
        "eval echo §",
        'true && eval "$(echo §)"',
        'V=§; eval "echo $V"',
        "V=§; echo $((V))",
        'V=§; sh -c "echo $V"',
        "V=§; $V",
        "sh -c 'echo §'",
        '/bin/bash -euo pipefail -lc "echo §"',
        "find . -exec sh -c 'echo §' \\;",
        "echo § | sh",
        "{ echo §; } | sh",
        'echo § | xargs -I{} sh -c "echo {}"',
        'for c in §; do eval "$c"; done',
        'echo § | while read -r l; do eval "echo $l"; done',
        'set -- §; eval "echo $1"',
        'A=§; B=$A; eval "echo $B"',
        'flock lock -c "echo §"',
        "(echo §) | env bash -s",
        "§",
        "if A=1 timeout 5 § x; then :; fi",
        "trap 'echo §' EXIT",
        "ssh host echo §",
        "echo `echo §`",
        "echo ${A:-§}",
        "echo $§",
        "echo \\§",
        "echo " + "$(" * 200 + "§",
    ],
)
def test_what_cannot_be_safe_is_refused(template):
    with pytest.raises(Unresolved, match=r"artifacts\.NODE"):
        build(template)


@pytest.mark.parametrize("text", ["a\0b", "é" * 70_000])
def test_what_no_variable_can_hold_is_refused(text):
    with pytest.raises(Unresolved, match=r"artifacts\.NODE"):
        build("echo §", text)


@given(
    st.lists(
        st.sampled_from([*"§§ \n'\"`\\$(){}[]<>|&;#=a", "<<", "case ", "esac", "sh ", "-c "])
    ).map("".join)
)
def test_data_is_never_pasted_into_any_command(template):
    with suppress(Unresolved):
        command = build(template, "DATA")
        assert "DATA" not in command.text and len(command.env) == template.count("§")
