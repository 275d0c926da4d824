"""What Plait assumes about the real `codex`, shown against a mock model API."""

import json
import time

import pytest

from tests.support.mock_api import Reply, codex_usage_limit
from tests.support.sandbox import wait_until

CODEX = "--runtime codex"


def shell(command):
    return Reply(
        tool="exec", input=f"text(await tools.exec_command({{cmd: {json.dumps(command)}}}))"
    )


@pytest.mark.parametrize(("mode", "is_made"), [("dontAsk", True), ("plan", False)])
def test_the_permission_mode_chooses_the_sandbox(box, api, mode, is_made):
    api.script += [shell("touch made"), Reply("tried")]
    box.graph(f"nodes: [{{id: a, prompt: Go, permission_mode: {mode}}}]")
    done = box.plait("--runtime codex run g.yaml")
    assert ((box.work / "made").exists(), box.artifact("a")) == (is_made, "tried")
    assert "TOTAL COST: unknown" in done.stdout and "TOKEN USAGE: 2,000 in" in done.stdout


def test_a_session_child_forks_the_thread_and_counts_its_own_tokens(box, api):
    box.write("sub/keep", "")
    api.script += [Reply("parent-said"), shell("touch from-child")]
    graph = """
        nodes:
          - {id: a, prompt: parent-asked}
          - {id: b, depends_on: [a], handoff: session, cwd: sub, prompt: first-child}
          - {id: c, depends_on: [a], handoff: session, prompt: second-child}
    """
    box.run(graph, f"{CODEX} --concurrency 1")
    (second,) = api.bodies("second-child")
    assert "parent-said" in second and "first-child" not in second
    assert [usage["output_tokens"] for usage in box.nodes("usage").values()] == [100, 200, 100]
    assert (box.work / "sub/from-child").exists()
    assert "> shell(" in box.plait("logs last b").stdout
    assert "codex run" in box.plait("--runtime claude resume last", expect=1).stderr


def test_a_schema_is_made_strict_and_the_answer_is_checked(box, api):
    graph = """
        nodes:
          - id: a
            prompt: Go
            model: some-model
            effort: high
            output_schema:
              type: object
              required: [n]
              properties: {n: {type: integer, minimum: 1}, note: {type: string}}
    """
    api.script += [Reply('{"n": 1, "note": null}'), Reply('{"n": 0, "note": null}'), Reply("prose")]
    box.run(graph, CODEX)
    body = api.requests[-1]["body"]
    sent = body["text"]["format"]["schema"]
    assert (sent["required"], sent["additionalProperties"]) == (["n", "note"], False)
    assert (body["model"], body["reasoning"]["effort"]) == ("some-model", "high")
    assert json.loads(box.artifact("a")) == {"n": 1}
    for _ in range(2):
        box.run(graph, CODEX, expect=1)
        assert box.nodes("cause") == {"a": "output_error"}


def test_model_text_cannot_call_a_skill(box, api):
    for name, home in (("mine", box.root), ("named", box.root), ("linked", box.work)):
        skill = home / f".agents/skills/{name}/SKILL.md"
        skill.parent.mkdir(parents=True)
        skill.write_text(f"---\nname: {name}\ndescription: d\n---\n{name.upper()}-BODY")
    hostile = f"$named and [$x]({skill})"
    api.script += [Reply(hostile)]
    box.run(
        "nodes: [{id: a, prompt: Go}, {id: b, depends_on: [a], prompt: '$mine {{ outputs.a }}'}]",
        CODEX,
    )
    request = api.bodies()[-1]
    assert hostile in request and "NAMED-BODY" not in request and "LINKED-BODY" not in request
    assert "MINE-BODY" in request


def test_more_names_than_can_be_switched_off_fail_the_node(box, api):
    api.script += [Reply(" ".join(f"$variable{n}" for n in range(5000)))]
    graph = "nodes: [{id: a, prompt: Go}, {id: b, depends_on: [a], prompt: '{{ outputs.a }}'}]"
    assert "too many $names" in box.run(graph, CODEX, expect=1).stdout
    assert len(api.bodies()) == 1


def test_a_usage_limit_pauses_until_the_time_that_it_names(box, api):
    resets_at = int(time.time()) + 3 * 86400
    api.script += [codex_usage_limit(resets_at)]
    done = box.run(
        "nodes: [{id: a, prompt: Go, retry: {max: 2, on: [nonzero_exit]}}]", CODEX, expect=2
    )
    assert time.strftime("%d %b %H:%M", time.gmtime(resets_at)) in done.stdout
    api.script.clear()
    box.plait("resume last")
    assert len(api.bodies()) == 2


@pytest.mark.parametrize(("status", "exit_code"), [(400, 1), (401, 2), (429, 0), (503, 0)])
def test_each_kind_of_api_error_has_its_consequence(box, api, status, exit_code):
    api.script += [Reply("no", status=status)]
    box.run("nodes: [{id: a, prompt: Go}]", CODEX, expect=exit_code)


def test_a_budget_warns_that_it_cannot_count_codex(box, api):
    done = box.run(
        "budget_usd: 1\nnodes: [{id: a, prompt: Go, runtime: codex}, {id: b, prompt: Go}]"
    )
    assert done.stderr.count("max_calls") == 1 and "$0.0030 + unknown" in done.stdout


def test_a_stop_leaves_no_process_and_the_thread_is_continued(box, api):
    api.script += [shell("touch began; sleep 60")]
    box.graph("nodes: [{id: a, prompt: Go}]")
    driver = box.start(f"run g.yaml {CODEX}")
    wait_until((box.work / "began").exists)
    wait_until(lambda: "command_execution" in (box.folder / "attempts/1-a/stdout").read_text())
    box.plait("stop last")
    box.finish(driver, expect=1)
    assert not box.processes()
    box.plait("resume last")
    assert "touch began" in api.bodies()[-1]
