"""Tab completion, through the script that bash loads."""

import shlex

import pytest

from tests.support.skills_user import User


def complete(box, line):
    script = f"""
        eval "$(plait completion bash)"
        COMP_LINE={shlex.quote(line)} COMP_POINT={len(line)} COMP_TYPE=9
        $(complete -p plait | sed -E 's/.*-F ([^ ]+).*/\\1/') plait
        printf '%s\\n' "${{COMPREPLY[@]}}"
    """
    return sorted(box.sh(f"bash -c {shlex.quote(script)}").split())


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("plait re", ["report", "resume"]),
        ("plait runs ", ["list", "prune"]),
        ("plait run g.yaml --reh", ["--rehearse"]),
        ("plait run g.yaml --runtime c", ["claude", "codex", "copilot"]),
        ("plait lint g", ["g.yaml"]),
        ("plait show nothing", []),
        ("plait logs last ", []),
    ],
)
def test_commands_flags_and_files(box, line, words):
    box.graph("")
    assert complete(box, line) == words


def test_runs_nodes_gates_and_skills(box):
    box.run("nodes: [{id: a, run: 'true'}, {id: ok, type: gate}]", expect=2)
    User(box).library()
    assert complete(box, "plait show ") == [box.folder.name, "last"]
    assert complete(box, "plait logs last ") == ["a", "ok"]
    assert complete(box, "plait resume last --approve ") == ["ok"]
    assert complete(box, "plait skills pin p") == ["pdf-forms", "postgres-vacuum"]
