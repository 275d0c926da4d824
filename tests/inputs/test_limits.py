"""Past each documented limit comes a clear refusal, within a cap on memory and on processor time."""

import json
import os
import resource
import sys

import pytest

MIB = 1 << 20


def cap():
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_DATA, (700 * MIB, 700 * MIB))


def capped(box, line, expect=1):
    done = box.plait(line, expect, preexec_fn=cap)
    return done.stdout + done.stderr


def commands(count):
    return "nodes:\n" + "".join(f"- {{id: n{number}, run: x}}\n" for number in range(count))


def aliases():
    doubled = "".join(f"x-{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
    return f"x-0: &a0 [x]\n{doubled}{commands(1)}"


def nested_fan_outs():
    node, items = "{id: leaf, run: x}", list(range(50))
    for _ in range(6):
        node = f"{{id: each, for_each: {items}, nodes: [{node}]}}"
    return f"nodes: [{node}]"


GRAPHS = {
    "bytes": (lambda: commands(1) + "#" * 16 * MIB, "limit of 16 MiB"),
    "values": (lambda: f"x-list: [{'a,' * 7 * MIB}]\n{commands(1)}", "1,000,000 values"),
    "aliases": (aliases, "grows past 64 MiB"),
    "nesting": (lambda: "nodes: " + "[" * 8 * MIB, "nested deeper than the limit of 100"),
    "nesting by maps": (lambda: "nodes: " + "{a: " * MIB, "nested deeper than the limit of 100"),
    "nodes": (lambda: commands(150_000), "limit of 20,000 nodes"),
    "nested fan-outs": (nested_fan_outs, "limit of 20,000 nodes"),
    "prompt": (lambda: f"nodes: [{{id: a, prompt: {'x' * (8 * MIB + 1)}}}]", "limit of 8 MiB"),
}


@pytest.mark.parametrize("limit", GRAPHS)
def test_a_graph_past_a_limit_is_refused(box, limit):
    text, message = GRAPHS[limit]
    (box.work / "g.yaml").write_text(text())
    assert message in capped(box, "lint g.yaml")


def test_a_graph_at_the_limit_is_taken(box):
    (box.work / "g.yaml").write_text(commands(20_000))
    capped(box, "lint g.yaml", expect=0)


def test_an_endless_file_is_refused(box):
    assert "limit of 16 MiB" in capped(box, "lint /dev/zero")
    box.graph(commands(1))
    assert "limit of 8 MiB" in capped(box, "run g.yaml --input-file x=/dev/zero")


def test_fragments_that_multiply_are_refused(box):
    for name, inner in (("a", "use: b"), ("b", "use: c"), ("c", "run: x")):
        nodes = ", ".join(f"{{id: n{number}, {inner}}}" for number in range(500))
        box.write(
            f"fragments/{name}.yaml",
            f"fragment: {name}\ndescription: d\nexit: n0\nnodes: [{nodes}]",
        )
    box.graph("nodes: [{id: top, use: a}]")
    assert "limit of 20,000 nodes" in capped(box, "lint g.yaml")


def test_a_prompt_that_grows_past_the_limit_starts_no_call(box):
    prompt = "{{ artifacts.big | inline }}" * 2000
    box.graph(f"""
        nodes:
          - {{id: big, run: "head -c 7000000 /dev/zero | tr '\\\\0' x"}}
          - {{id: reader, depends_on: [big], prompt: "{prompt}"}}
    """)
    assert "over the limit of 8 MiB" in capped(box, "run g.yaml")
    assert box.calls() == []


def test_a_list_that_would_pass_the_node_limit_starts_nothing(box):
    box.write("items.json", json.dumps(list(range(300_000))))
    box.graph(
        "nodes: [{id: each, for_each: '{{ inputs.x }}', max_items: 1000000, prompt: '[[a]] {{ item }}'}]"
    )
    assert "limit of 20,000 nodes" in capped(box, "run g.yaml --input-file x=items.json")
    assert box.calls() == []


def test_a_huge_skill_is_skipped_with_a_note(box):
    box.write("skills/small/SKILL.md", "---\nname: small\ndescription: Merge PDF files.\n---\nBody")
    os.truncate(box.write("skills/huge/SKILL.md", "---\nname: huge\n---\n"), 4096 * MIB)
    listed = capped(box, "skills list --skills-dir skills", expect=0)
    assert "small" in listed and "huge/SKILL.md is larger than the limit of 1 MiB" in listed


def test_too_many_skills_are_refused(box):
    # Links cost far less than files, and some file systems allow only 65,000 to one file.
    folder = box.root / ".claude/commands"
    folder.mkdir(parents=True)
    originals = [box.write(f"original{number}.md", "Do it.") for number in range(4)]
    for number in range(100_001):
        os.link(originals[number % 4], f"{folder}/c{number}.md")
    assert "past the limit of 100,000 skills" in capped(box, "skills route anything")
