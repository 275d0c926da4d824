"""Whether `for_each` takes linear time: a two-node group over a list in a node's typed output."""

import argparse
import json
import sys
from functools import partial

from harness import ANSWER, COUNT_CALL, INIT, RESULT, Report, Sandbox, medians

STUB = COUNT_CALL + 'case "$*" in *--json-schema*) exec cat plan.jsonl ;; esac\n' + ANSWER
GRAPH = """\
name: fan-out
concurrency: 10
nodes:
  - id: plan
    prompt: List the tasks.
    output_schema:
      type: object
      required: [tasks]
      properties: {tasks: {type: array, items: {type: string}}}
  - id: each
    depends_on: [plan]
    for_each: "{{ outputs.plan.tasks }}"
    max_items: MAX_ITEMS
    nodes:
      - {id: work, prompt: "Do task {{ index }}: {{ item }}"}
      - id: review
        depends_on: [work]
        prompt: "Review {{ artifacts.work | inline }} against {{ item }}"
        success_check: {exit_zero: true, result_matches: ^DONE}
  - {id: report, depends_on: [each], prompt: "Sum up: {{ outputs.each }}"}
"""


def time_items(box: Sandbox, items: int) -> float:
    plan = RESULT | {"structured_output": {"tasks": [f"Mend module {n}" for n in range(items)]}}
    box.write("plan.jsonl", f"{json.dumps(INIT)}\n{json.dumps(plan)}\n")
    graph = box.write("g.yaml", GRAPH.replace("MAX_ITEMS", str(items)))
    return box.time_graph(graph, calls=2 * items + 2)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=500, help="ten times as many are run too")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    few, many = options.items, options.items * 10
    report = Report(f"Fan-out, two calls an item, 10 at once; medians of {options.repeats}")

    with Sandbox(STUB) as box:
        time_items(box, 2)  # The warm-up, which writes bytecode.
        trials = {items: partial(time_items, box, items) for items in (few, many)}
        seconds = medians(trials, options.repeats)

    for items, value in seconds.items():
        report.figure(f"{items:,} items", f"{value:.2f} s", f"{value / items * 1000:.1f} ms each")
    report.ratio(f"{many:,} items / {few:,} items", seconds[many] / seconds[few], 12)
    return report.exit_code


if __name__ == "__main__":
    sys.exit(main())
