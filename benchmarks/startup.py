"""How quickly `plait version` and `plait lint` finish, against the bare interpreter."""

import argparse
import sys
from functools import partial
from pathlib import Path

from harness import PLAIT, Report, Sandbox, Word, medians, require

GRAPH = """\
name: fix-and-review
inputs:
  task: {description: What to change}
  test: {default: pytest -q}
nodes:
  - id: plan
    prompt: "Plan this change: {{ inputs.task }}"
    permission_mode: plan
    allowed_tools: [Read, Grep]
  - id: implement
    depends_on: [plan]
    prompt: |
      Carry out this plan: {{ artifacts.plan | inline }}
      {{ feedback.review }}
    allowed_tools: [Read, Edit, Write]
    success_check:
      verify: {command: "{{ inputs.test }}", timeout: 5m}
    retry: {max: 1, on: [verify_failed]}
  - id: review
    depends_on: [implement]
    prompt: Review the change. Start with LGTM if it is sound.
    allowed_tools: [Read, "Bash(git diff *)"]
    success_check: {exit_zero: true, result_matches: '^LGTM\\b'}
    feedback: {rerun: implement, max: 2}
  - {id: ship, type: gate, depends_on: [review]}
"""


def time_command(box: Sandbox, expected: str, *argv: Word) -> float:
    seconds = box.run(*argv)
    said, warned = box.output(), box.output("stderr")
    require(said.startswith(expected) and not warned, f"{argv} printed {said + warned!r}")
    return seconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=51)
    parser.add_argument("--against", type=Path, help="another plait, whose lint is timed too")
    options = parser.parse_args()
    repeats = options.repeats
    report = Report(f"Start-up; medians of {repeats}")

    with Sandbox() as box:
        box.write("g.yaml", GRAPH)
        timed = partial(time_command, box)
        trials = {
            "python -c pass": partial(timed, "", sys.executable, "-c", "pass"),
            "plait version": partial(timed, "plait ", PLAIT, "version"),
            "plait lint": partial(timed, "g.yaml: valid", PLAIT, "lint", "g.yaml"),
        }
        if options.against:
            trials["the other's"] = partial(timed, "g.yaml: ", options.against, "lint", "g.yaml")
        medians(trials, 1)  # The warm-up, which writes bytecode.
        seconds = medians(trials, repeats)
        box.require_calls(0)

    for name, value in seconds.items():
        report.figure(name, f"{value * 1000:.1f} ms")
    for name, most in (("plait version", 2.5), ("plait lint", 7)):
        report.ratio(f"{name} / python -c pass", seconds[name] / seconds["python -c pass"], most)
    if options.against:
        ratio = seconds["plait lint"] / seconds["the other's"]
        report.figure("plait lint / the other's", f"{ratio:.2f}x")
    return report.exit_code


if __name__ == "__main__":
    sys.exit(main())
