"""`plait.api`, from programs that run in the sandbox."""

import re
import signal
import subprocess
import sys
import textwrap

import pytest

from plait import api
from plait.cli.dispatch import parser_for
from tests.support.sandbox import is_alive, wait_until
from tests.test_docs import PAGES, ROOT

GATED = """
    nodes:
      - {id: a, prompt: "[[a cost=0.25]] «{{ inputs.task }}»", allowed_tools: []}
      - {id: ok, type: gate, depends_on: [a]}
      - {id: b, depends_on: [ok], run: pwd}
    inputs: [task]
"""


def start(box, program):
    argv = [sys.executable, "-Werror", "-c", "from plait import api\n" + textwrap.dedent(program)]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(argv, cwd=box.work, env=box.env, text=True, **streams)


def python(box, program):
    return box.finish(start(box, program))


def test_the_manuals_examples_hold_and_print_nothing(box):
    page = PAGES[ROOT / "docs/python.md"]
    box.write("release.yaml", re.search(r"```yaml\n(.*?)```", page, re.S)[1])
    done = python(box, "\n".join(re.findall(r"```python\n(.*?)```", page, re.S)))
    assert (done.stdout, done.stderr) == ("", "")
    assert len(list(box.home.glob("runs/*"))) == 4


def test_a_run_is_told_in_the_words_of_show(box):
    box.graph(GATED)
    program = """
        import json
        run = api.run("g.yaml", inputs={"task": "x"}, budget_usd=2)
        assert (run.status, run.cost_usd, run.nodes["ok"].verdict) == ("PAUSED", 0.25, None)
        assert api.resume("last", rerun="a", dry_run=True)["rerun"] == ["a"]
        run = api.resume(run.run_id, approve="ok")
        assert run == api.show("last") == api.stop("last") and run.nodes["a"].attempts == 1
        print(json.dumps(run.json, indent=2))
    """
    assert python(box, program).stdout == box.plait("show last --json").stdout


def test_runs_go_side_by_side_in_threads_and_in_an_event_loop(box):
    for name in "abc":
        box.write(f"{name}/g.yaml", GATED)
    program = """
        import asyncio, os, signal
        from concurrent.futures import ThreadPoolExecutor
        from pathlib import Path

        def whole(name):
            run = api.run("g.yaml", cwd=Path(name), inputs={"task": name})
            run = api.resume(run.run_id, approve=["ok"])
            return Path(run.nodes["b"].artifact).read_text().strip()

        async def main():
            return whole("c")

        before = os.getcwd(), dict(os.environ), signal.getsignal(signal.SIGTERM)
        folders = [*ThreadPoolExecutor().map(whole, "ab"), asyncio.run(main())]
        assert folders == [os.path.abspath(name) for name in "abc"]
        assert before == (os.getcwd(), dict(os.environ), signal.getsignal(signal.SIGTERM))
    """
    python(box, program)
    assert sorted(call["saw"][0] for call in box.calls()) == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("call", "said"),
    [
        ("run('none.yaml')", "none.yaml"),
        ("run('g.yaml')", "input 'task' has no value"),
        ("run('g.yaml', budget=1)", "did you mean 'budget_usd'"),
        ("run('g.yaml', budget_usd=-1)", "budget_usd: Expected `float` >= 0"),
        ("run('g.yaml', inputs={'task': 3})", "inputs[...]: Expected `str`"),
        ("run('g.yaml', runtime='nope')", "unknown runtime 'nope'"),
        ("run('g.yaml', cwd='nowhere')", "is not a folder"),
        ("resume('last', note='x')", "--note goes with"),
        ("show('nothing')", "there is no run 'nothing'"),
    ],
)
def test_misuse_raises_with_the_cause(box, monkeypatch, call, said):
    box.graph(GATED)
    monkeypatch.chdir(box.work)
    monkeypatch.setenv("PLAIT_HOME", str(box.home))
    with pytest.raises(api.PlaitError, match=re.escape(said)):
        eval(call, vars(api))


def test_a_refused_resume_leaves_the_run_free(box):
    box.run(GATED, "--input task=x", expect=2)
    program = """
        try:
            api.resume("last", rerun="nope")
        except api.PlaitError:
            print(api.resume("last", approve="ok").status)
    """
    assert python(box, program).stdout == "PASS\n"


def test_progress_goes_to_stderr_when_asked_for(box):
    box.graph(GATED)
    done = python(box, "api.run('g.yaml', inputs={'task': 'x'}, progress=True)")
    assert done.stdout == "" and "✓ a PASS" in done.stderr


def test_ctrl_c_stops_the_run_and_its_agent(box):
    box.graph("nodes: [{id: a, prompt: '[[a until=never]]'}]")
    program = start(box, "try:\n api.run('g.yaml')\nexcept KeyboardInterrupt:\n print('stopped')")
    (call,) = wait_until(box.calls)
    program.send_signal(signal.SIGINT)
    assert box.finish(program).stdout == "stopped\n"
    assert box.show()["detail"] == "stopped" and not is_alive(call["pid"])


@pytest.mark.parametrize(
    ("name", "keywords"), [("run", "_RunKeywords"), ("resume", "_ResumeKeywords")]
)
def test_every_flag_is_a_keyword(name, keywords):
    flags = {action.dest for action in parser_for(name)._actions if action.option_strings}
    for_terminals = {"help", "json", "no_web", "dry_run", "times_asked", "no_skill_activation"}
    assert flags - for_terminals - set(getattr(api, keywords).__annotations__) == set()
