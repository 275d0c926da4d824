"""How `plait runs list` slows down as runs pile up."""

import argparse
import sys
import time
from functools import partial
from pathlib import Path

from harness import PLAIT, Report, Sandbox, medians, require

NEWEST = 20
NODES = 12


def fill(box: Sandbox, count: int) -> None:
    """Makes one real run and copies it under older ids, without the attempts' folders."""
    chain = "".join(
        f"  - {{id: n{n}, depends_on: [n{n - 1}], prompt: Go on.}}\n" for n in range(1, NODES)
    )
    graph = box.write("g.yaml", f"name: chain\nnodes:\n  - {{id: n0, prompt: Begin.}}\n{chain}")
    box.run(PLAIT, "run", graph)
    model = Path(box.require_pass(NODES)["folder"])
    files = {path.name: path.read_bytes() for path in model.iterdir() if path.is_file()}
    now = time.time()
    for hours in range(1, count):
        name = time.strftime("%Y%m%d-%H%M%S.000000000-1", time.gmtime(now - hours * 3600))
        (box.runs / name).mkdir()
        for file, data in files.items():
            (box.runs / name / file).write_bytes(data.replace(model.name.encode(), name.encode()))


def time_list(box: Sandbox, rows: int, *flags: str) -> float:
    seconds = box.run(PLAIT, "runs", "list", *flags)
    passed = box.output().count("PASS")
    require(passed == rows, f"{passed} runs are listed as passed, not {rows}")
    return seconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--few", type=int, default=100)
    parser.add_argument("--many", type=int, default=10_000)
    parser.add_argument("--repeats", type=int, default=21)
    parser.add_argument("--all-repeats", type=int, default=3, help="repeats of `runs list --all`")
    options = parser.parse_args()
    few, many = options.few, options.many
    report = Report(
        f"Listing runs of {NODES} nodes; medians of {options.repeats}, "
        f"and of {options.all_repeats} with --all"
    )

    with Sandbox() as small, Sandbox() as large:
        boxes = {few: small, many: large}
        for count, box in boxes.items():
            fill(box, count)
        trials = {n: partial(time_list, box, min(n, NEWEST)) for n, box in boxes.items()}
        medians(trials, 1)  # The warm-up, which writes bytecode.
        newest = medians(trials, options.repeats)
        trials = {n: partial(time_list, box, n, "--all") for n, box in boxes.items()}
        every = medians(trials, options.all_repeats)

    for count in boxes:
        report.figure(f"runs list, {count:,} runs", f"{newest[count]:.3f} s")
        report.figure(f"runs list --all, {count:,} runs", f"{every[count]:.3f} s")
    report.ratio(f"{many:,} runs / {few:,} runs", newest[many] / newest[few], 2)
    report.figure("the same with --all", f"{every[many] / every[few]:.2f}x")
    return report.exit_code


if __name__ == "__main__":
    sys.exit(main())
