"""What `plait report` costs beside `plait show`, on a run of 1,000 items in a git repository."""

import argparse
import sys
from functools import partial

from harness import PLAIT, Report, Sandbox, medians, require

GRAPH = """\
name: backlog
on_fail: continue
nodes:
  - id: each
    for_each: ITEMS
    nodes:
      - {id: work, prompt: "{{ item }}", allowed_tools: []}
      - {id: test, depends_on: [work], run: "echo {{ item }} >notes; test {{ index }} != 7"}
"""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    report = Report(f"The report of {options.items:,} items; medians of {options.repeats}")

    with Sandbox() as box:
        items = [f"Mend module {number}" for number in range(options.items)]
        graph = box.write("g.yaml", GRAPH.replace("ITEMS", str(items)))
        box.run("sh", "-c", "git init -q . && git add -A && git commit -qm start")
        require(box.start(PLAIT, "run", graph).wait() == 1, "one item should have failed")
        lines = [verb + form for form in ("", " --json") for verb in ("show last", "report last")]
        trials = {line: partial(box.run, PLAIT, *line.split()) for line in lines}
        seconds = medians(trials, options.repeats)
        box.run(PLAIT, "report", "last")
        page = box.output()

    require("Mend module 7`" in page, "the page does not name the task that failed")
    for line, value in seconds.items():
        report.figure(line, f"{value:.2f} s")
    for form in ("", " --json"):
        ratio = seconds[f"report last{form}"] / seconds[f"show last{form}"]
        report.ratio(f"report{form} / show{form}", ratio, 2)
    report.target("lines on the page", str(page.count("\n")), "under 100", page.count("\n") < 100)
    return report.exit_code


if __name__ == "__main__":
    sys.exit(main())
