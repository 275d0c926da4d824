"""Text stays text, and typed values have one form each."""

import hashlib
import json

import pytest

HOSTILE = (
    "a 'b' \"c\" $(touch marker) `touch marker` ; touch marker\n\\n * $HOME {{ inputs.x }} é😀\n"
)


def test_model_text_reaches_a_shell_intact(box):
    box.give("text", HOSTILE)
    box.run(r"""
        nodes:
          - {id: a, prompt: "[[a from=text]]"}
          - id: b
            depends_on: [a]
            env: {TEST_TEXT: "{{ outputs.a }}"}
            run: |
              printf %s {{ outputs.a }} > bare
              printf %s "$TEST_TEXT" > variable
            success_check:
              verify:
                command: |
                  printf %s "{{ artifacts.a | inline }}" > double
                  printf %s '{{ artifacts.a | inline }}' > single
    """)
    for name in ("bare", "variable", "double", "single"):
        assert (box.work / name).read_text() == HOSTILE
    assert not (box.work / "marker").exists()


def test_a_megabyte_goes_by_path_and_inline_but_not_into_a_command(box):
    box.give("big", text := "0123456789abcde\n" * 65536)
    graph = """
        on_fail: continue
        nodes:
          - {id: a, prompt: "[[a from=big]]"}
          - {id: script, depends_on: [a], run: "cat {{ artifacts.a }}"}
          - {id: agent, depends_on: [a], prompt: "[[agent]] «{{ artifacts.a | inline }}»"}
          - {id: pasted, depends_on: [a], run: "echo {{ outputs.a }}"}
    """
    box.run(graph, expect=1)
    digests = {
        hashlib.sha256(t.encode()).digest()
        for t in (text, box.artifact("script"), *box.calls("agent")[0]["saw"])
    }
    assert len(digests) == 1
    assert "{{ artifacts.NODE }} is the path" in box.nodes("detail")["pasted"]


def test_a_reply_larger_than_any_buffer_is_kept_exactly(box):
    box.give("big", text := 'é😀 "q" \\ \n' * 400_000)
    graph = """
        on_fail: continue
        nodes:
          - {id: a, prompt: "[[a from=big]]", success_check: {exit_zero: true, result_matches: '\\\\ \\n$'}}
          - {id: b, depends_on: [a], prompt: "{{ outputs.a }} {{ outputs.a }}"}
    """
    box.run(graph, expect=1)
    assert box.artifact("a") == text
    assert "over the limit of 8 MiB" in box.nodes("detail")["b"]


def test_a_path_with_spaces_is_one_word(box):
    box.env["PLAIT_HOME"] = str(box.root / "it's a home")
    graph = """
        nodes:
          - {id: a, run: printf x}
          - id: b
            depends_on: [a]
            run: cat {{ artifacts.a }} "{{ artifacts.a }}" '{{ artifacts.a }}' > seen
    """
    box.run(graph)
    assert (box.work / "seen").read_text() == "xxx"


VALUE = {"list": [1, "é"], "map": {"k": "v"}, "zero": 0, "no": False, "nil": None, "text": 'a "b"'}
TYPED = """
nodes:
  - {id: a, prompt: "[[a result=result]]", output_schema: {type: object}}
  - {id: b, depends_on: [a], prompt: "[[b]] %s"}
"""


def test_each_kind_of_value_has_its_form(box):
    box.give("result", {"structured_output": VALUE})
    box.run(TYPED % " ".join(f"«{{{{ outputs.a.{path} }}}}»" for path in [*VALUE, "list.1"]))
    assert box.calls("b")[0]["saw"] == [
        '[1, "é"]',
        '{"k": "v"}',
        "0",
        "false",
        "null",
        'a "b"',
        "é",
    ]


def test_a_missing_field_is_an_error(box):
    box.give("result", {"structured_output": VALUE})
    box.run(TYPED % "{{ outputs.a.map.other }}", expect=1)
    assert "there is no 'other'" in box.nodes("detail")["b"]
    assert (box.tags(), box.show()["cost_unknown"]) == (["a"], False)


@pytest.mark.parametrize("work", ["prompt: '[[a reply=prose]]'", "run: echo [1]", "run: echo NaN"])
def test_an_answer_that_does_not_fit_its_schema_is_an_output_error(box, work):
    box.run(f"nodes:\n- id: a\n  {work}\n  output_schema: {{type: [object, number]}}", expect=1)
    assert box.nodes("cause") == {"a": "output_error"}


def test_a_retry_is_told_why_its_answer_was_invalid(box):
    box.give("bad", {"structured_output": {"value": [1]}})
    box.give("good", {"structured_output": {"value": ["x"]}})
    box.run("""
        nodes:
          - id: a
            prompt: "[[a result=bad,good]]"
            output_schema: {type: array, items: {type: string}}
            retry: {max: 1, on: [output_error]}
    """)
    assert "$[0]: 1 is not of type 'string'" in box.calls()[1]["prompt"]
    assert json.loads(box.artifact("a")) == ["x"]


def test_inputs_defaults_and_literal_braces(box):
    box.write("long.txt", "from a file\n")
    graph = """
        inputs: {a: {default: 1.10}, b: {default: unused}, c: {description: A long one}}
        defaults: {model: haiku, effort: low, env: {TEST_A: "{{ inputs.a }}", TEST_B: shared}}
        nodes:
          - id: x
            model: opus
            env: {TEST_B: own}
            prompt: '[[x]] «{{ inputs.a }}» «{{ inputs.b }}» «{{ inputs.c }}» «{{ "{{" }} inputs.a }}» «{{ item }}»'
    """
    assert "A long one" in box.run(graph, expect=1).stderr
    box.run(graph, "--input b=given --input-file c=long.txt")
    (call,) = box.calls()
    assert call["saw"] == ["1.10", "given", "from a file\n", "{{ inputs.a }}", "{{ item }}"]
    assert call["env"] == {"TEST_A": "1.10", "TEST_B": "own"}
    assert "--model opus --effort low" in " ".join(call["args"])
