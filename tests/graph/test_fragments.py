"""Splicing single, multi-node and nested fragments."""

import pytest

from plait.cli.graphs import describe_splice

SINGLE = """
substitutions: [what, tools]
node:
  prompt: "Check {{ with.what }}"
  allowed_tools: "{{ with.tools }}"
  success_check: {exit_zero: true, result_matches: OK}
"""
PAIR = """
substitutions: [what]
exit: look
nodes:
  - {id: do, prompt: "{{ with.what }} {{ feedback.look }}"}
  - {id: look, depends_on: [do], prompt: "{{ artifacts.do | inline }}", feedback: {rerun: do, max: 1}}
"""


def test_a_single_node_takes_typed_values_and_whole_overrides(load):
    loaded = load(
        """
        nodes:
          - id: a
            use: single
            with: {what: "{{ with.tools }} {{ inputs.x }}", tools: [Read, Bash]}
            success_check: {no_denials: true}
        """,
        single=SINGLE,
    )
    (node,) = loaded.graph.nodes
    assert (node.prompt, node.allowed_tools) == (
        "Check {{ with.tools }} {{ inputs.x }}",
        ("Read", "Bash"),
    )
    assert (node.check.no_denials, node.check.result_matches) == (True, "")
    assert describe_splice(loaded.splices[0]) == (
        "fragment: a uses single (fragments/single.yaml): about single; "
        "overridden: success_check; tools from with: Read, Bash"
    )


def test_ids_are_prefixed_but_bound_values_are_not(load):
    graph = load(
        """
        nodes:
          - {id: do, prompt: outer}
          - {id: p, use: pair, with: {what: "{{ artifacts.do }}"}, depends_on: [do], worktree: w}
          - {id: after, depends_on: [p], prompt: "{{ artifacts.p | inline }}"}
        """,
        pair=PAIR,
    ).graph
    _, do, look, after = graph.nodes
    assert (do.id, do.depends_on, do.prompt) == (
        "p/do",
        ("do",),
        "{{ artifacts.do }} {{ feedback.p/look }}",
    )
    assert (look.depends_on, look.feedback.rerun, look.worktree) == (("p/do",), "p/do", "w")
    assert (after.depends_on, after.prompt) == (("p/look",), "{{ artifacts.p/look | inline }}")


def test_fragments_nest_and_exits_resolve_all_the_way(load):
    outer = """
        substitutions: [task]
        exit: inner
        nodes:
          - {id: first, prompt: go}
          - {id: again, depends_on: [first], use: alias}
          - {id: inner, depends_on: [again], use: pair, with: {what: "{{ with.task }} {{ artifacts.first }}"}}
    """
    alias = "node: {use: single, with: {what: '{{ artifacts.first }}', tools: []}, timeout: 1s}"
    graph = load(
        "nodes: [{id: o, use: outer, with: {task: 007}}, {id: z, depends_on: [o], prompt: p}]",
        outer=outer,
        pair=PAIR,
        single=SINGLE,
        alias=alias,
    ).graph
    assert list(graph.by_id) == ["o/first", "o/again", "o/inner/do", "o/inner/look", "z"]
    assert (graph.by_id["o/again"].prompt, graph.by_id["o/again"].timeout) == (
        "Check {{ artifacts.o/first }}",
        1,
    )
    assert graph.by_id["o/inner/do"].prompt.startswith("007 {{ artifacts.o/first }}")
    assert graph.by_id["z"].depends_on == ("o/inner/look",)


USE_PAIR = "{id: p, use: pair, with: {what: x}}"


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ("{id: p, use: piar}", "did you mean 'pair.yaml'"),
        ("{id: p, use: ../pair}", "a fragment's name"),
        ("{id: p, use: pair}", "needs a value for 'what'"),
        ("{id: p, use: pair, with: {what: x, more: y}}", "no substitution 'more'"),
        ("{id: p, use: pair, with: {what: [x]}}", "inside longer text"),
        ("{id: p, use: pair, with: {what: x}, timeout: 1s}", "cannot be set on a group"),
        ("{id: p, use: single, with: {what: x, tools: []}, prompt: y}", "beside 'use'"),
        ("{id: p, prompt: x, with: {what: x}}", "needs 'use'"),
        ("{id: p, use: pair, with: {what: '{{ artifacts.p }}'}}", "this very fragment"),
        ("{id: p, use: pair, with: {what: '{{ artifacts.do }}'}}", "names no node"),
        (USE_PAIR + ", {id: p, prompt: x}", "duplicate id"),
        (USE_PAIR + ", {id: z, prompt: x, depends_on: [p/look]}", "reaches inside"),
        (USE_PAIR + ", {id: z, prompt: '{{ artifacts.p/do }}'}", "reaches inside"),
        (USE_PAIR + ", {id: z, prompt: '{{ feedback.p }}'}", "several nodes"),
        (
            USE_PAIR + ", {id: z, prompt: x, depends_on: [p], feedback: {rerun: p, max: 1}}",
            "several nodes",
        ),
    ],
)
def test_errors_where_a_fragment_is_used(load, nodes, message):
    (error,) = load(f"nodes: [{nodes}]", pair=PAIR, single=SINGLE).report.errors
    assert message in str(error)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("", "either 'node' or 'nodes'"),
        ("node: [x", "not valid YAML"),
        ("node: {prompt: x}\nexit: a", "'exit' goes with"),
        ("node: {prompt: x, cwd: y}", "cannot set 'cwd'"),
        ("node: {prompt: '{{ with.x }}'}", "not declared"),
        ("substitutions: [x]\nnode: {prompt: '{{ with.x | inline }}'}", "not a valid substitution"),
        ("substitutions: [x]\nnode: {prompt: '{{ With.x }}'}", "not a valid substitution"),
        ("node: {prompt: &p x, model: *p}", "YAML alias"),
        ("node: {use: f}", "cycle: f -> f"),
        ("node: {use: pair, with: {what: x}}", "which has 'nodes'"),
        ("node: {use: two}", "more than 3 deep"),
        ("nodes: [{id: a, prompt: x}]", "needs 'exit'"),
        ("exit: b\nnodes: [{id: a, prompt: x}]", "not a node here"),
        ("exit: a\nnodes: [{id: a, prompt: x, depends_on: []}]", "is empty"),
        ("exit: a\nnodes: [{id: a, prompt: x, worktree: w}]", "cannot set 'worktree'"),
        ("exit: a\nnodes: [{id: a, prompt: x, depends_on: [s]}]", "has no node 's'"),
        ("exit: a\nnodes: [{id: a, use: nosy}]", "has no node 's'"),
        (
            "exit: a\nnodes: [{id: a, prompt: x}, {id: b, prompt: x, depends_on: [a], feedback: {rerun: a, max: 1}}]",
            "is the exit",
        ),
    ],
)
def test_errors_in_a_fragment_are_placed_in_its_file(load, body, message):
    others = {
        "two": "node: {use: three}",
        "three": "node: {use: nosy}",
        "nosy": "node: {prompt: '{{ artifacts.s }}'}",
    }
    (error,) = load(
        "nodes: [{id: s, prompt: x}, {id: p, use: f}]", f=body, pair=PAIR, **others
    ).report.errors
    assert message in str(error) and str(error).startswith("fragments/")


def test_an_unused_substitution_is_advice(load):
    loaded = load("nodes: [{id: p, use: f, with: {x: 1}}]", f="substitutions: [x]\nnode: {run: go}")
    assert "never used" in str(loaded.report.warnings[0]) and loaded.graph


def test_fragments_cannot_multiply_past_the_node_limit(load):
    def forty(keys):
        return "exit: n0\nnodes:\n" + "".join(f"- {{id: n{n}, {keys}}}\n" for n in range(40))

    loaded = load(
        "nodes: [{id: p, use: a}]", a=forty("use: b"), b=forty("use: c"), c=forty("run: x")
    )
    assert "20,000 nodes" in str(loaded.report.errors[0])
