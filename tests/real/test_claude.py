"""What Plait assumes about the real `claude`, shown against a mock model API."""

import time

import pytest

from tests.support.mock_api import Reply, claude_limit_headers
from tests.support.sandbox import wait_until

# What the CLI charges for one of the mock's replies.
PRICE = 0.003


def bash(command, when="", **more):
    return Reply(tool="Bash", input={"command": command, **more}, when=when)


def model_calls(api):
    return len(api.bodies())


def test_a_tool_writes_a_file_that_the_check_finds(box, api):
    api.script += [bash("touch made"), Reply("I made it")]
    box.run("""
        nodes:
          - id: a
            prompt: Make the file.
            allowed_tools: ["Bash(touch *)"]
            success_check: {verify: {command: test -f made && echo found}}
    """)
    assert (box.nodes("provenance"), box.artifact("a")) == ({"a": "verified"}, "I made it")
    log = box.plait("logs last a").stdout
    positions = [
        log.index(part) for part in ("Make the file.", "> Bash(touch made)", "I made it", "  found")
    ]
    assert positions == sorted(positions) and log.count("I made it") == 1


def test_session_children_fork_their_parent_and_the_costs_add_up(box, api):
    api.script += [Reply("parent-said", when="parent-asked")]
    box.run(
        """
        nodes:
          - {id: a, prompt: parent-asked}
          - {id: b, depends_on: [a], handoff: session, prompt: first-child}
          - {id: c, depends_on: [a], handoff: session, prompt: second-child}
          - {id: d, depends_on: [b], handoff: session, prompt: grandchild}
    """,
        "--concurrency 1",
    )
    (second,), (grandchild,) = api.bodies("second-child"), api.bodies("grandchild")
    assert "parent-asked" in second and "parent-said" in second and "first-child" not in second
    assert "parent-said" in grandchild and "first-child" in grandchild
    assert set(box.nodes("cost_usd").values()) == {PRICE}
    assert (box.show()["cost_usd"], box.show()["usage"]["output_tokens"]) == (4 * PRICE, 400)


def test_a_denied_tool_shows_and_can_fail_the_node(box, api):
    api.script += [bash("touch made"), Reply("All done")]
    done = box.run("nodes: [{id: a, prompt: Go, success_check: {no_denials: true}}]", expect=1)
    assert "denied: Bash(touch made)" in done.stdout
    assert not (box.work / "made").exists()


def test_a_budget_stop_fails_the_node_at_its_true_cost(box, api):
    api.script += [bash("touch made")]
    box.run("nodes: [{id: a, prompt: Go, allowed_tools: [Bash], budget_usd: 0.001}]", expect=1)
    assert (box.nodes("cause"), box.show()["cost_usd"]) == ({"a": "budget_exceeded"}, PRICE)


def test_the_runs_budget_stops_an_agent_which_goes_on_once_it_is_raised(box, api):
    api.script += [bash("echo x >> steps"), bash("echo dropped >> steps"), Reply("finished")]
    box.run("nodes: [{id: a, prompt: Go, allowed_tools: [Bash]}]", "--budget-usd 0.005", expect=2)
    box.plait("resume last --budget-usd 1")
    assert "echo x >> steps" in api.bodies()[-1]
    assert (box.artifact("a"), box.show()["cost_usd"]) == ("finished", 0.009)


def test_a_prompt_of_a_megabyte_arrives_whole(box, api):
    text = "".join(f"line {number} é " for number in range(80_000)) + "end"
    box.write("big.txt", text)
    box.run("nodes: [{id: a, prompt: '{{ inputs.text }}'}]", "--input-file text=big.txt")
    assert len(text) > 1_000_000 and api.bodies(text)


@pytest.mark.parametrize("status", [400, 403])
def test_an_api_error_fails_the_node_whatever_its_checks(box, api, status):
    api.script += [Reply("broken", status=status, repeat=True)]
    box.run("nodes: [{id: a, prompt: Go, success_check: {result_matches: '.*'}}]", expect=1)
    assert box.nodes("cause") == {"a": "nonzero_exit"}
    assert str(status) in box.nodes("detail")["a"]


@pytest.mark.parametrize("status", [429, 500, 503, 529])
def test_a_busy_service_is_tried_again(box, api, status):
    api.script += [Reply("busy", status=status)]
    box.run("nodes: [{id: a, prompt: Go}]")
    assert box.nodes("attempts") == {"a": 2}


def test_a_prompt_that_never_reaches_the_model_fails(box, api):
    box.run("nodes: [{id: a, prompt: /clear}]", expect=1)
    assert (box.nodes("cause"), model_calls(api)) == ({"a": "output_error"}, 0)


def test_a_logged_out_cli_pauses_the_run(box, api):
    token = box.env.pop("CLAUDE_CODE_OAUTH_TOKEN")
    assert "claude auth login" in box.run("nodes: [{id: a, prompt: Go}]", expect=2).stdout
    assert "not logged in" in box.plait("doctor", expect=1).stdout
    box.env["CLAUDE_CODE_OAUTH_TOKEN"] = token
    assert "your subscription" in box.plait("doctor").stdout
    box.plait("resume last")


def test_a_key_in_the_clis_own_settings_is_reported(box, api):
    (box.root / ".claude").mkdir()
    box.give(".claude/settings.json", {"env": {"ANTHROPIC_API_KEY": "made-up"}})
    assert "bills an API key" in box.run("nodes: [{id: a, prompt: Go}]").stderr
    assert "each call is charged" in box.plait("doctor").stdout


@pytest.mark.parametrize(
    ("prompt", "expanded"),
    [
        ("{{ artifacts.a | inline }}", []),
        ("{{ artifacts.a | inline }} and see @own.txt, please", ["OWN-FILE"]),
        ("/mine on @own.txt and {{ artifacts.a | inline }}", ["OWN-FILE", "MINE-BODY"]),
        ("Read @{{ outputs.name }} and {{ artifacts.a | inline }}", []),
    ],
)
def test_only_the_authors_own_mentions_and_commands_expand(box, api, prompt, expanded):
    hostile = f"/theirs then @{box.root}/secret.txt and @secret.txt"
    box.give("secret.txt", "SECRET-FILE")
    box.write("secret.txt", "SECRET-FILE")
    box.write("own.txt", "OWN-FILE")
    for name in ("mine", "theirs"):
        box.write(
            f".claude/commands/{name}.md",
            f"---\ndescription: d\n---\n{name.upper()}-BODY $ARGUMENTS",
        )
    api.script += [Reply(hostile)]
    box.run(f"""
        nodes:
          - {{id: a, prompt: Go}}
          - {{id: name, run: printf secret.txt}}
          - {{id: b, depends_on: [a, name], prompt: "{prompt}"}}
    """)
    request = api.bodies()[-1]
    assert hostile in request
    assert [
        m for m in ("OWN-FILE", "MINE-BODY", "SECRET-FILE", "THEIRS-BODY") if m in request
    ] == expanded


def test_model_effort_and_agent_reach_the_request(box, api):
    box.write(".claude/agents/critic.md", "---\nname: critic\ndescription: d\n---\nCRITIC-PROMPT")
    box.run("nodes: [{id: a, prompt: Go, model: opus, effort: low, agent: critic}]")
    body = api.requests[-1]["body"]
    assert "opus" in body["model"] and body["output_config"]["effort"] == "low"
    assert api.bodies("CRITIC-PROMPT")


def test_a_list_schema_is_wrapped_for_the_api_and_unwrapped_again(box, api):
    api.script += [Reply(tool="StructuredOutput", input={"value": ["x"]})]
    graph = "nodes: [{id: a, prompt: Go, output_schema: {type: array, items: {type: string}}}]"
    box.run(graph)
    (tool,) = (
        tool for tool in api.requests[-1]["body"]["tools"] if tool["name"] == "StructuredOutput"
    )
    assert (tool["input_schema"]["type"], box.artifact("a")) == ("object", '["x"]')
    box.run(graph, expect=1)
    assert box.nodes("cause") == {"a": "output_error"}


def test_the_answer_comes_after_a_background_task(box, api):
    api.script += [bash("sleep 6.5", run_in_background=True), Reply("started"), Reply("finished")]
    box.run("nodes: [{id: a, prompt: Go, allowed_tools: [Bash]}]")
    assert (box.artifact("a"), box.show()["cost_usd"]) == ("finished", 0.009)


def test_a_limit_that_resets_soon_is_waited_out_in_the_same_session(box, api):
    def limit_after_the_tool():
        wait_until((box.work / "began").exists)
        resets_at = int(time.time()) + 2
        api.script += [
            Reply("limit", status=429, headers=claude_limit_headers("rejected", resets_at))
        ]
        box.give("go")
        return resets_at

    api.script += [bash("touch began; until test -f ../go; do sleep 0.05; done")]
    box.graph("nodes: [{id: a, prompt: Go, allowed_tools: [Bash]}]")
    driver = box.start("run g.yaml --wait")
    resets_at = limit_after_the_tool()
    box.finish(driver)
    assert api.requests[-1]["time"] >= resets_at and "touch began" in api.bodies()[-1]
    assert (box.nodes("attempts"), box.show()["cost_usd"]) == ({"a": 2}, 2 * PRICE)


def test_a_reserve_reads_the_real_usage_window(box, api):
    api.script += [Reply(headers=claude_limit_headers("allowed", int(time.time()) + 3600, 0.9))]
    box.run(
        "nodes: [{id: a, prompt: Go}, {id: b, depends_on: [a], prompt: Go}]",
        "--reserve 20",
        expect=2,
    )
    assert model_calls(api) == 1


def test_a_timeout_leaves_no_tool_process_and_keeps_the_cost(box, api):
    api.script += [
        bash("tail -f /dev/null", run_in_background=True),
        bash("touch began; (setsid tail -f began &); tail -f began"),
    ]
    box.run("nodes: [{id: a, prompt: Go, allowed_tools: [Bash], timeout: 10s}]", expect=1)
    assert (box.work / "began").exists() and not box.processes()
    assert (box.nodes("cause"), box.show()["cost_usd"]) == (
        {"a": "timeout"},
        model_calls(api) * PRICE,
    )


def test_a_killed_drivers_agent_is_adopted(box, api):
    api.script += [bash("touch began; until test -f ../go; do sleep 0.05; done"), Reply("finished")]
    box.graph("nodes: [{id: a, prompt: Go, allowed_tools: [Bash]}]")
    driver = box.start("run g.yaml")
    wait_until((box.work / "began").exists)
    driver.kill()
    driver.communicate(timeout=60)
    assert box.show()["agents_alive"] == 1
    resume = box.start("resume last")
    wait_until(lambda: box.show()["status"] == "RUNNING")
    box.give("go")
    box.finish(resume)
    assert (box.artifact("a"), model_calls(api), box.show()["cost_usd"]) == (
        "finished",
        2,
        2 * PRICE,
    )


def test_a_stopped_agent_whose_session_is_gone_starts_afresh(box, api):
    api.script += [bash("touch began; tail -f began")]
    box.graph("nodes: [{id: a, prompt: Go, allowed_tools: [Bash]}]")
    driver = box.start("run g.yaml")
    wait_until((box.work / "began").exists)
    box.plait("stop last")
    box.finish(driver, expect=1)
    box.sh("rm -r ~/.claude/projects")
    box.plait("resume last")
    assert box.show()["cost_usd"] == 2 * PRICE
