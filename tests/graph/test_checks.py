"""Each error and each piece of advice, and a near miss that draws neither."""

import re

import pytest

from plait.graph.load import load_graph


def graph(*nodes, top=""):
    """Each node is its id and any further keys. Agents get a prompt and tools that draw no advice."""
    lines = []
    for node in nodes:
        name, _, keys = node.partition(" ")
        is_agent = not re.search(r"\brun:|type: (gate|merge)|nodes:", keys)
        base = "<<: {prompt: p, allowed_tools: []}, " * is_agent
        lines.append(f"  - {{{base}id: {name}, {keys}}}")
    return f"{top}\nnodes:\n" + "\n".join(lines)


def back(target):
    return f"feedback: {{rerun: {target}, max: 1}}"


def quoting(*declarers):
    return "prompt: '" + " ".join(f"{{{{ feedback.{name} }}}}" for name in declarers) + "'"


TYPED = "a output_schema: {properties: {n: {type: integer}, l: {type: array, items: {properties: {k: {}}}}}}"


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        (["a", "a"], "duplicate id"),
        (["a depends_on: [a]"], "cycle: a -> a"),
        (["a prompt: ' '"], "has no prompt"),
        (["a run: x, prompt: y"], "both 'run' and 'prompt'"),
        (["a runtime: codex, agent: x"], "codex has no agents"),
        (["a agent: x, fallback: [{runtime: codex}]"], "codex has no agents"),
        (["a fallback: [codex]"], "a list of maps"),
        (["a fallback: [{}]"], "names no runtime and no model"),
        (["a fallback: [{runtime: codex, prompt: x}]"], "unknown key 'prompt'"),
        (["a fallback: [{model: '{{ item }}'}]"], "nothing expands"),
        (["a fallback: [{runtime: codex}]", "b depends_on: [a], handoff: session"], "not fork"),
        (["a runtime: dsh, permission_mode: plan"], "never asks"),
        (["g type: gate", "b depends_on: [g], handoff: session"], "no session"),
        (["a", "b depends_on: [a], handoff: session, runtime: codex"], "cannot take over"),
        (["a worktree: w, cwd: /tmp"], "out of the lane"),
        (["a worktree: w, cwd: x/../.."], "out of the lane"),
        (["a worktree: w.lock"], "cannot name a branch"),
        (["a commit: true"], "needs a lane"),
        (["a", "m type: merge, depends_on: [a], worktree: w"], "no lane to merge"),
        (["a worktree: w", "m type: merge, depends_on: [a]"], "lane of its own"),
        (["a", f"b {back('a')}"], "not an ancestor"),
        (["a", f"b depends_on: [a], {back('b')}"], "not an ancestor"),
        (["a", f"b depends_on: [a], {back('a')}", f"c depends_on: [b], {back('b')}"], "overlaps"),
        (
            ["a", "g type: gate, depends_on: [a]", f"c depends_on: [g], {back('a')}"],
            "gate is inside",
        ),
        (
            ["a", f"b depends_on: [a], {back('a')}", "c depends_on: [a]"],
            "middle of a feedback loop",
        ),
        (
            ["s", "a depends_on: [s], handoff: session", f"b depends_on: [a], {back('a')}"],
            "from outside",
        ),
        (["a prompt: '{{ feedback.b | inline }}'", f"b depends_on: [a], {back('a')}"], "no filter"),
        ([f"a {quoting('b')}", "b depends_on: [a]"], "no 'feedback' to quote"),
        (
            ["a", f"b depends_on: [a], {back('a')}", f"c depends_on: [b], {quoting('b')}"],
            "outside the loop",
        ),
        (["plan", "b prompt: '{{ artifacts.plna }}'"], "did you mean 'plan'"),
        (["a prompt: '{{ lanes.w.path }}'"], "names no lane"),
        (["a worktree: w, for_each: [1]", "b prompt: '{{ lanes.w.path }}'"], "such as w-0"),
        (["a", "b depends_on: [a], prompt: '{{ outputs.a.x }}'"], "give it an 'output_schema'"),
        ([TYPED, "b depends_on: [a], prompt: '{{ outputs.a.m }}'"], "no field 'm'"),
        ([TYPED, "b depends_on: [a], when: outputs.a.m > 1"], "no field 'm'"),
        ([TYPED, "b depends_on: [a], for_each: '{{ outputs.a.n }}'"], "not a list"),
        (
            [TYPED, "b depends_on: [a], for_each: '{{ outputs.a.l }}', prompt: '{{ item.j }}'"],
            "no field 'j'",
        ),
        (["a for_each: [{k: 1}, {}], prompt: '{{ item.k }}'"], "no 'k'"),
        (["a for_each: [1, 2], max_items: 1"], "more than max_items"),
        (["a for_each: some words"], "not a list"),
        (["a output_schema: {type: lst}"], "not a valid JSON Schema"),
        (["a output_schema: {$ref: 'other.json'}"], "not a place in this schema"),
        (["a when: 'inputs.n > 2'"], "int(inputs.NAME)"),
        (["a", "b depends_on: [a], when: verdicts.a == 'pass'"], "never 'pass'"),
        (
            ["a", "b depends_on: [a], env: {X: '{{ outputs.a }}'}, run: 'sh -c \"echo $X\"'"],
            "$X cannot",
        ),
        (["a when: '1 +'"], "'when' is not valid"),
        (["a when: '1 + 1'"], "not true or false"),
        (["a when: outputs.gone == 1"], "names no node"),
        (["a when: item == 1"], "outside a for_each"),
        (["g nodes: [{id: x, run: x}, {id: y, run: y}]"], "several nodes"),
        (["g nodes: [{id: x, run: x}], model: m"], "cannot be set on a group"),
        (
            ["a", "g for_each: [1], nodes: [{id: x, run: x, depends_on: [a]}]"],
            "outside its for_each",
        ),
        (
            ["a", "b depends_on: [a], run: 'eval {{ outputs.a }}'"],
            "{{ artifacts.NODE }} is the path",
        ),
    ],
)
def test_error(load, nodes, message):
    (error,) = load(graph(*nodes)).report.errors
    assert message in str(error)


def test_two_loops_that_would_wait_for_each_other_are_refused(load):
    nodes = ["a", "b", f"a1 depends_on: [a], {back('a')}", f"b1 depends_on: [b], {back('b')}"]
    nodes += [f"a2 depends_on: [a, b1], {back('a')}", f"b2 depends_on: [b, a1], {back('b')}"]
    assert "wait for each other" in str(load(graph(*nodes)).report.errors[0])


def test_inputs_can_make_a_command_unsafe_or_leave_a_lane(load):
    text = graph(
        "a",
        "b depends_on: [a], run: '{{ inputs.x }} {{ outputs.a }}'",
        "c worktree: w, cwd: '{{ inputs.y }}'",
    )
    assert load(text).graph and load(text, {"x": "echo", "y": "sub"}).graph
    assert len(load(text, {"x": "sh -c", "y": "/tmp"}).report.errors) == 2


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        (["a prompt: '{{ input.x }}'"], "not a placeholder"),
        (["a prompt: '{{ Inputs.x }}'"], "not a placeholder"),
        (["a prompt: '{{ inputs.x | upper }}'"], "not a placeholder"),
        (["a prompt: '{{ with.x }}'"], "outside a fragment"),
        (["a prompt: '{{ inputs.y }}'"], "not declared"),
        (["a prompt: '{{ item }}'"], "outside a for_each"),
        (["a prompt: '{{ artifacts.a }}'"], "its own result"),
        (["a", "b prompt: '{{ artifacts.a }}'"], "not an ancestor"),
        (["g type: gate, prompt: '{{ artifacts.gone }}'"], "names no node"),
        (["g type: gate, success_check: {exit_zero: true}"], "no effect on a gate"),
        (["a", "b depends_on: [a], handoff: session, cwd: x"], "another directory"),
        (
            ["a", "b depends_on: [a], handoff: session, retry: {max: 1, on: [timeout]}"],
            "new session",
        ),
        (["a prompt: 'Start your reply with OK'"], "nothing checks"),
        (["a success_check: {result_matches: x}"], "exit code unchecked"),
        (["a allowed_tools: null"], "no 'allowed_tools'"),
        (["a retry: {max: 1}"], "never retries"),
        (["a budget_usd: -1"], "negative budget"),
        (["a budget_usd: 1, runtime: codex"], "max_calls"),
        (["a budget_usd: 1, fallback: [{runtime: opencode}]"], "cannot stop at a budget"),
        (["a allowed_tools: [Read], fallback: [{runtime: codex}]"], "may edit files"),
        (["a allowed_tools: [], runtime: dsh"], "limits nothing"),
        (["a runtime: gemini, effort: low"], "takes no 'effort'"),
        (["a", "A"], "only by case"),
        (
            ["a worktree: w, success_check: {verify: {command: x, cwd: sub}}"],
            "outside the node's lane",
        ),
        (
            ["a", "b depends_on: [a], success_check: {verify: {command: 'x {{ outputs.a }}'}}"],
            "model's words",
        ),
        (["a", "b depends_on: [a], run: 'python3 -c \"{{ outputs.a }}\"'"], "python3 would run"),
        (["a", f"b depends_on: [a], {back('a')}, {quoting('b')}"], "never see its feedback"),
        (
            [
                "s",
                f"a depends_on: [s], {quoting('r')}",
                "b depends_on: [s]",
                f"r depends_on: [a, b], {back('a')}",
            ],
            "judges 'b' too, which its loop never reruns; rerun 's'",
        ),
    ],
)
def test_advice(load, nodes, message):
    loaded = load(graph(*nodes, top="inputs: [x]"))
    (warning,) = loaded.report.warnings
    assert loaded.graph and message in str(warning)


@pytest.mark.parametrize(
    "nodes",
    [
        ["a prompt: '{{ github.sha }} {{ inputs.x | inline }} {{ \"{{\" }} input.x }}'"],
        ["a", "b depends_on: [a]", "c depends_on: [b], prompt: '{{ artifacts.a }}'"],
        ["a allowed_tools: null, success_check: {verify: {command: x}}"],
        ["a allowed_tools: null, permission_mode: bypassPermissions"],
        ["a prompt: 'Reply with exactly OK', success_check: {exit_zero: true, result_matches: OK}"],
        ["s", f"a depends_on: [s], {quoting('r')}", f"r depends_on: [a, s], {back('a')}"],
        [
            f"a {quoting('b', 'c')}",
            f"b depends_on: [a], {back('a')}",
            f"c depends_on: [b], {back('a')}",
        ],
        [f"a {quoting('g')}", f"g type: gate, depends_on: [a], {back('a')}"],
        ["a.b output_schema: {type: object}", "c depends_on: [a.b], prompt: '{{ outputs.a.b.x }}'"],
        [
            TYPED,
            "b depends_on: [a], when: 'outputs.a.l.all(item, item.k != \"outputs.x\") && outputs.a.l.size() > 0'",
        ],
        ["a worktree: w, cwd: sub, for_each: [1], prompt: '{{ lanes.w.branch }} {{ index }}'"],
    ],
)
def test_nothing_to_say(load, nodes):
    assert load(graph(*nodes, top="inputs: [x]")).report.problems == []


def test_a_default_fallback_means_the_default_runtimes_models(load):
    top = "defaults: {model: opus, effort: low, fallback: [{runtime: codex}, {model: sonnet}]}"
    nodes = load(graph("a", "b runtime: codex", "c fallback: []", "d run: x", top=top)).graph.nodes
    assert [list(node.fallback) for node in nodes] == [
        [("codex", "", ""), ("claude", "sonnet", "low")],
        [("claude", "sonnet", "")],
        [],
        [],
    ]


def test_defaults_reach_only_the_nodes_that_they_fit(load):
    text = graph(
        "a",
        "b runtime: codex",
        "c run: x",
        "g type: gate",
        top="defaults: {model: haiku, timeout: 1s}",
    )
    loaded = load(text)
    assert [(node.model, node.timeout) for node in loaded.graph.nodes] == [
        ("haiku", 1),
        ("", 1),
        ("", 1),
        ("", 1200),
    ]
    assert not loaded.report.problems


def test_a_result_that_can_never_be_there_stops_a_run_but_not_lint(load):
    text = graph("a prompt: '{{ artifacts.b }}'", "b depends_on: [a]")
    assert load(text).graph and not load(text, {}).graph


def test_a_typing_mistake_draws_no_second_complaint(tmp_path):
    (path := tmp_path / "g.yaml").write_text(
        "nodes: [{id: a, promt: x}, {id: b, type: gaet}, {id: c, allowed_tools: []}]"
    )
    messages = [problem.message for problem in load_graph(str(path)).report.problems]
    assert ["promt" in messages[0], "gaet" in messages[1], messages[2:]] == [
        True,
        True,
        ["node 'c': has no prompt"],
    ]
