"""Flags, output and the commands that only read."""

import json
import os
import pty
import re
import stat
import subprocess
import sys
from contextlib import suppress

import jsonschema
import pytest

from plait.cli.boundary import guarded
from plait.cli.dispatch import COMMANDS, parser_for
from tests.support.sandbox import PLAIT, wait_until

ONE = (
    "name: one\nnodes: [{id: a, prompt: '[[a]] «{{ inputs.x }}»', allowed_tools: []}]\ninputs: [x]"
)


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_help_with_examples(name):
    assert re.search(r"examples:\n  .*plait ", parser_for(name).format_help())


def test_help_starts_with_the_few_commands_that_a_new_user_needs(box):
    text = box.plait("--help").stdout.partition("examples:")[0]
    first = text.partition("start here:\n")[2].partition("\n\n")[0]
    assert [line.split()[0] for line in first.splitlines()][:3] == ["demo", "init", "run"]
    assert len(first.splitlines()) < 10
    assert sorted(re.findall(r"(?m)^  (\w+(?: \w+)?)  ", text)) == sorted(COMMANDS)


def test_help_and_version(box):
    for line in ("--help", "help run", "run -h", "runs --help", "runs list -help"):
        assert "usage: plait" in box.plait(line).stdout
    assert "usage: plait" in box.plait("", expect=1).stderr
    assert (
        box.plait("version").stdout
        == f"plait {json.loads(box.plait('version --json').stdout)['version']}\n"
    )


@pytest.mark.parametrize(
    "line",
    [
        "run -input x=-1 -concurrency=2 -no-web g.yaml",
        "run g.yaml --input x=old --input=x=-1 --dry-run=false",
        "--runtime claude run --concurrency -1 --dry-run --dry-run=0 --input x=-1 -- g.yaml",
    ],
)
def test_flags_in_every_spelling(box, line):
    box.graph(ONE)
    box.plait(line)
    assert [call["saw"] for call in box.calls()] == [["-1"]]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run g.yaml junk --dry-run", "junk"),
        ("run g.yaml --dry-rn", "did you mean '--dry-run'"),
        ("run g.yaml --input x", "NAME=VALUE"),
        ("run g.yaml --input x=1 --budget-usd nan", "not a number"),
        ("run g.yaml --input x=1 --dry-run=maybe", "true or false"),
        ("run g.yaml --input-file x=missing", "cannot read missing"),
        ("run .", "Is a directory"),
        ("--runtime codex show last", "--runtime"),
        ("resume last --approve a --reject b", "not allowed with"),
        ("rnu g.yaml", "did you mean 'run'"),
        ("show ..", "no run '..'"),
    ],
)
def test_misuse_exits_1_and_runs_nothing(box, line, message):
    box.graph(ONE)
    assert message in box.plait(line, expect=1).stderr
    assert not box.calls()


def test_bad_settings_are_named(box):
    box.settings("max_concurency = 3")
    assert "did you mean 'max_concurrency'" in box.run(ONE, "--input x=1", expect=1).stderr


def test_lint_lists_every_problem_with_its_place(box):
    box.graph(
        "nodes:\n  - id: a\n    promt: hi\n    colour: red\n  - {id: b, depends_on: [aa], run: x}"
    )
    done = box.plait("lint g.yaml", expect=1)
    assert "g.yaml:3:5: unknown key 'promt'; did you mean 'prompt'?" in done.stdout
    assert (
        "g.yaml:5:26: node 'b': depends on 'aa', which is not a node; did you mean 'a'?"
        in done.stdout
    )
    assert "warning: g.yaml:4:5: unknown key 'colour'" in done.stderr
    report = json.loads(box.plait("lint g.yaml --json", expect=1).stdout)
    assert (report["valid"], report["findings"][0]["line"]) == (False, 3)


def test_dry_run_lists_the_nodes_and_writes_nothing(box):
    assert re.search(r"^a +claude", box.run(ONE, "--dry-run --input x=1").stdout, re.M)
    assert not box.home.exists()


def test_schema_accepts_what_the_decoder_does_and_no_near_miss(box):
    validator = jsonschema.Draft202012Validator(json.loads(box.plait("schema").stdout))
    validator.check_schema(validator.schema)
    node = {
        "id": "a",
        "for_each": [1],
        "x-note": 1,
        "nodes": [{"id": "b", "run": "x", "timeout": "1h30m"}],
    }
    assert validator.is_valid({"inputs": {"x": None}, "nodes": [node]})
    assert not validator.is_valid({"nodes": [{"id": "a", "sucess_check": {}}]})


def test_draw_keeps_text_out_of_the_syntax(box):
    box.graph("""
        nodes:
          - {id: end, prompt: p}
          - {id: check, depends_on: [end], run: x, when: 'outputs.end != "]<b>"', feedback: {rerun: end, max: 2}}
          - {id: each, depends_on: [check], for_each: [1], run: x}
    """)
    lines = [line.strip() for line in box.plait("draw g.yaml").stdout.splitlines()]
    assert {'n0("end")', "n0 --> n1", 'n1 -.->|"feedback, max 2"| n0', "n1 --> n2"} <= set(lines)
    assert lines[0] == "flowchart TD" and not any("<b>" in line for line in lines)


def test_runs_are_listed_newest_first_and_found_by_a_part_of_their_id(box):
    box.run("name: first\nnodes: [{id: g, type: gate}]", expect=2)
    first = box.folder.name
    for number in range(20):
        box.sh(f"cp -r {box.home}/runs/{first} {box.home}/runs/1999-{number:02}")
    box.run(ONE, "--input x=1")
    listed = json.loads(box.plait("runs list --json").stdout)
    assert len(listed) == 20 and len(json.loads(box.plait("runs list --all --json").stdout)) == 22
    assert [(run["name"], run["status"], run["cost_usd"]) for run in listed[:2]] == [
        ("one", "PASS", 0.01),
        ("first", "PAUSED", 0),
    ]
    assert "nodes" not in listed[0]
    assert box.show(first[-11:])["name"] == "first"
    assert "several runs" in box.plait("show 1999", expect=1).stderr


def test_watch_replays_every_leg(box):
    box.run("nodes: [{id: g, type: gate}, {id: a, depends_on: [g], prompt: '[[a]]'}]", expect=2)
    box.plait("resume last --approve g")
    assert box.plait("watch last").stdout.splitlines()[-3:-1] == [
        "✓ a PASS (exit-only) $0.0100",
        "-- passed",
    ]
    assert [
        json.loads(line) for line in box.plait("watch last --json").stdout.splitlines()
    ] == box.events()


def test_logs_follows_a_node_through_its_attempts(box):
    box.graph("""
        nodes:
          - id: a
            prompt: "[[a sh='echo hi' until=go reply=first,second exit=1,0]]"
            retry: {max: 1, on: [nonzero_exit]}
    """)
    driver = box.start("run g.yaml")
    wait_until(box.calls)
    follower = box.start("logs last a -f")
    while "Bash(echo hi)" not in follower.stdout.readline():
        pass
    box.give("go")
    box.finish(driver)
    rest = follower.stdout.read()
    assert rest.index("first") < rest.index("attempt 2") < rest.index("== passed")
    assert "== nonzero_exit" in box.plait("logs last a --attempt 1").stdout


def test_the_feed_and_the_state_file_have_oh_my_graphs_shape(box):
    graph = """
        name: shape
        nodes:
          - {id: a, prompt: "[[a exit=1,0]] {{ inputs.x }}", timeout: 90s, retry: {max: 1, on: [nonzero_exit]}}
          - {id: g, type: gate, depends_on: [a]}
    """
    box.run(graph, "--input x=1", expect=2)
    assert re.fullmatch(r"\d{8}-\d{6}\.\d{9}-\d+", box.folder.name)
    kinds = (
        "run_started node_started node_retried node_passed node_started gate_paused run_finished"
    )
    assert [event["event"] for event in box.events()] == kinds.split()
    assert all(
        e["schema"] == 3 and e["run_id"] == box.folder.name and e["ts"].endswith("Z")
        for e in box.events()
    )
    assert (box.events()[3]["retries"], box.events()[3]["session_id"]) == (
        1,
        box.calls()[1]["session"],
    )
    state = json.loads((box.folder / "state.json").read_text())
    assert state["gate"] == {"paused_at": "g", "decisions": {"g": "pause"}}
    assert (state["inputs"], state["graph"]["on_fail"], state["graph"]["nodes"][0]["timeout"]) == (
        {"x": "1"},
        "halt",
        "90s",
    )
    record = state["nodes"].pop("a")
    assert not state["nodes"] and isinstance(record["duration"], int) and record["duration"] > 1e6
    assert record["artifact_path"] == str(box.folder / "a.out")
    assert re.fullmatch(r"oh-my-graph-lock 1\n\d+\n", (box.folder / "resume.lock").read_text())
    modes = {stat.S_IMODE(path.stat().st_mode) for path in [box.home, *box.home.rglob("*")]}
    assert modes == {0o600, 0o700}


def test_output_into_a_closed_pipe_stops_no_run(box):
    box.graph(
        "nodes: [{id: a, prompt: '[[a sleep=0.2]]'}, {id: b, depends_on: [a], prompt: '[[b]]'}]"
    )
    box.sh("(plait run g.yaml 2>&1; echo $? > code) | head -1")
    assert ((box.work / "code").read_text(), box.show()["status"]) == ("0\n", "PASS")


def test_an_open_stdin_does_not_reach_a_node(box):
    box.graph("nodes: [{id: a, prompt: '[[a]]'}, {id: b, run: cat}]")
    assert box.start("run g.yaml", stdin=subprocess.PIPE).wait(timeout=60) == 0


NOISY = "[/x] [bold] 😀 \x1b]0;title\x07\x1b[2J"


@pytest.mark.parametrize(
    "locale",
    [{"PYTHONIOENCODING": "cp1252"}, {"LANG": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}],
)
def test_any_text_prints_on_any_terminal(box, locale):
    box.give("text", NOISY)
    box.env |= locale
    graph = """
        nodes:
          - {id: a, prompt: "[[a from=text]] «{{ inputs.x }}»"}
          - {id: b, depends_on: [a], run: "printf %s {{ outputs.a }} é"}
          - {id: g, type: gate, depends_on: [b]}
    """
    printed = box.run(graph, "--input x=é", expect=2).stdout + box.plait("logs last a").stdout
    assert "[/x] [bold]" in printed and "\x1b" not in printed
    assert (box.artifact("b"), box.calls()[0]["saw"]) == (NOISY + "é", ["é"])


def on_a_terminal(box, line, once=None, then=None, keys=b""):
    ours, theirs = pty.openpty()
    env = box.env | {"TERM": "xterm", "COLUMNS": "120", "LINES": "30"}
    process = box.start(line, stdin=theirs, stdout=theirs, stderr=theirs, env=env)
    os.close(theirs)
    os.write(ours, keys)
    screen = b""
    with open(ours, "rb", buffering=0) as terminal, suppress(OSError):
        while data := terminal.read(4096):
            screen += data
            if once and once in screen:
                then()
    return process.wait(), screen.decode()


def test_a_terminal_shows_each_running_node_and_its_tool(box):
    tool = "until test -f ../go; do sleep 0.05; done # [/x]"
    box.graph(f"nodes: [{{id: a, prompt: \"[[a sh='{tool} ']]\", timeout: 30s}}]")
    exit_code, screen = on_a_terminal(box, "run g.yaml", b"[/x])", lambda: box.give("go"))
    assert exit_code == 0 and f"Bash({tool})" in screen and "RUNNING" in screen
    assert "\x1b[32mPASS (exit-only)" in screen
    box.env["NO_COLOR"] = "1"
    assert not re.search(r"\x1b\[3\dm", on_a_terminal(box, "run g.yaml")[1])


def test_the_demo_rehearses_with_real_checks(box):
    done = box.plait("demo")
    assert "rehearsal" in done.stdout and "the check exited 1" in done.stderr
    assert "passes only because test_slug.py changed" in done.stderr
    assert box.nodes("proof")["implement"] == "proven"
    assert box.nodes("provenance") == {"implement": "verified", "review": "self-reported"}
    assert (box.nodes("round")["review"], box.calls()) == (1, [])


def test_the_demo_offers_the_real_thing_on_a_terminal(box):
    _, screen = on_a_terminal(box, "demo", keys=b"y\n")
    assert "Run it on your claude" in screen and box.calls()
    assert (box.show()["rehearsal"], box.nodes()["implement"]) == (False, "FAIL")


def test_printed_commands_work_where_plait_is_not_on_the_path(box):
    box.env["PATH"] = box.env["PATH"].replace(f"{PLAIT.parent}:", "")
    done = box.run("nodes: [{id: g, type: gate}]", expect=2)
    box.sh(next(line for line in done.stdout.splitlines() if "--approve" in line))


@pytest.mark.parametrize("is_writable", [True, False])
def test_an_unexpected_error_goes_to_a_log(tmp_path, monkeypatch, capsys, is_writable):
    def fail():
        raise ValueError("half a character: \udc80")

    (tmp_path / "file").touch()
    monkeypatch.setenv("PLAIT_HOME", str(tmp_path / ("home" if is_writable else "file/home")))
    assert guarded(fail) == 1
    assert ("Traceback" in capsys.readouterr().err) is not is_writable
    assert (tmp_path / "home/error.log").exists() is is_writable


def test_quick_commands_import_nothing_slow(box):
    box.graph(ONE)
    argv = [sys.executable, "-X", "importtime", "-m", "plait", "lint", "g.yaml"]
    imports = subprocess.run(
        argv, cwd=box.work, env=box.env, capture_output=True, text=True, check=True
    ).stderr
    assert not re.search(r"\| +(asyncio|msgspec|rich|jsonschema|psutil)$", imports, re.M)
