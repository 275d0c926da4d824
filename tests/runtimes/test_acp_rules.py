"""How Plait answers an ACP agent's requests, and reads its errors and its JSON."""

import pytest

from plait.runtimes.acp.permissions import Call, is_allowed
from plait.runtimes.acp.problems import problem_of_error
from plait.runtimes.acp.prompts import json_in
from plait.runtimes.interface import Request


def allows(call, *tools, mode="dontAsk", cwd="/lane"):
    request = Request(
        [], "", permission_mode=mode, allowed_tools=tools, readable_folders=("/skill",)
    )
    return is_allowed(call, request, cwd)


@pytest.mark.parametrize(
    "command",
    [
        "git diff",
        "git  diff --stat 'a;b' \"$HOME\" 2>&1",
        "git diff a\\ b >/dev/null && npm test | npm test",
        "make -j2 all",
        "git diff a\\ ",
        "git diff 'x' \"a | b\"",
    ],
)
def test_a_command_whose_every_part_is_listed_is_allowed(command):
    assert allows(
        Call("execute", command=command), "Bash(git diff:*), Bash(npm test)", "Bash(make * all)"
    )


@pytest.mark.parametrize(
    "command",
    [
        *("", "git difftool", "npm test -- -u", "X=1 git diff", "git diff 'open"),
        *(
            f"git diff {joint} rm x"
            for joint in (";", "&&", "||", "|", "&", "\n", "2>&1;", "&>/dev/null")
        ),
        *("git diff $(rm x)", 'git diff "$(rm x)"', "git diff `rm x`", 'git diff "`rm x`"'),
        *("git diff > x", "git diff >/dev/null/../../x", "git diff <(rm x)", "git diff ${x@P}"),
        *("git diff # '\nrm x # '", "git diff $'\\'' ; rm x #'", "git diff \\\\; rm x"),
    ],
)
def test_any_other_command_is_denied(command):
    assert not allows(
        Call("execute", command=command), "Bash(git diff:*)", "Bash(npm test)", "Edit"
    )


@pytest.mark.parametrize(
    "rule", ["Bash(ls *) ", "Bash(ls *),", "Bash(ls *), deploy", "Bash (ls *)", "Read Bash(ls *)\n"]
)
def test_a_loosely_written_rule_keeps_its_pattern(rule):
    assert allows(Call("execute", command="ls x"), rule)
    assert not allows(Call("execute", command="rm x"), rule)


def test_a_broken_rule_allows_nothing():
    for rule in ("Bash(ls *", "Bash(ls *) deploy", "Edit(a Bash"):
        assert not allows(Call("execute", command="rm x"), rule)


def test_modes_and_paths(tmp_path):
    edit, outside = Call("edit", paths=["src/a.py"]), Call("edit", paths=["src/a.py", "../b"])
    assert (
        allows(edit, "Write") and allows(edit, mode="acceptEdits") and allows(edit, "Edit(src/**)")
    )
    assert not (
        allows(edit, "Bash") or allows(edit, "Edit", mode="plan") or allows(edit, "Edit(/a.py)")
    )
    assert not (allows(outside, mode="acceptEdits") or allows(outside, "Edit(**)"))
    assert allows(outside, mode="bypassPermissions") and allows(outside, "Edit(//**)")
    assert not allows(Call("edit"), "Edit(**)", mode="acceptEdits")
    for path in ("~/.bashrc", "file:///etc/x", ".git/hooks/pre-commit"):
        assert not allows(Call("edit", paths=[path]), "Edit(**)", mode="acceptEdits")
    assert allows(Call("edit", paths=[".gitignore"]), mode="acceptEdits")
    (tmp_path / "src").symlink_to("/")
    assert not allows(edit, mode="acceptEdits", cwd=str(tmp_path))
    assert allows(Call("read", paths=["/skill/a", "b"])) and not allows(
        Call("read", paths=["/lanes"])
    )


def test_other_tools():
    fetch, mcp = Call("fetch", url="https://a.example/x"), Call("read", mcp_name="mcp__db__query")
    assert allows(fetch, "WebFetch(domain:a.example)") and not allows(
        fetch, "WebFetch(domain:example)"
    )
    assert allows(Call("search", 'Searching the web for: "x"'), "WebSearch")
    assert not allows(Call(title="delete_webhook"), "WebSearch")
    assert allows(mcp, "mcp__db") and not allows(mcp, "mcp__d", "Read")
    assert allows(Call(title="deploy"), "deploy") and not allows(
        Call(title="deploy"), "Bash", "Edit"
    )


@pytest.mark.parametrize(
    ("code", "message", "problem"),
    [
        (-32000, "Gemini API key is missing or not configured.", "logged_out"),
        (-32000, "the file is too large", "api_error"),
        (-32603, 'Internal error {"details": "401 nope"}', "logged_out"),
        (None, "Error: Authentication failed with provider (HTTP 401).", "logged_out"),
        (429, "Rate limit exceeded. Try again later.", "rate_limit"),
        (500, "You have exhausted your daily quota on this model.", "usage_limit"),
        (503, "no", "overload"),
        (None, "Error: 400 nope", "api_error"),
    ],
)
def test_an_error_is_told_from_the_work(code, message, problem):
    assert problem_of_error(code, message) == problem


def test_json_is_taken_only_if_there_is_one_value():
    for reply in ('{"a": 1}', 'So:\n{"a": 1}\n', 'So:\n```json\n{"a": 1}\n```\nDone.'):
        assert json_in(reply) == '{"a": 1}'
    for reply in ('{"a": 1}\n{"a": 2}', "```\n1\n```\nor\n```\n2\n```", 'Not {"a": 1}.'):
        assert json_in(reply) == reply
    for reply in ('Hoped:\n```\n{"a": 1}\n```\nFound:\n{"a": 0}', 'It is {"a": 0}, not\n{"a": 1}'):
        assert json_in(reply) == reply
