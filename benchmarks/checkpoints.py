"""What a checkpoint costs in a large repository, against `git status` there."""

import argparse
import itertools
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

from harness import PLAIT, Report, Sandbox, medians, require

from plait.lanes.checkpoints import changes, checkpoint
from plait.lanes.worktrees import add_worktree
from plait.variables import using_environment

NODES = "nodes: [{id: a, run: 'true'}, {id: b, depends_on: [a], run: 'true'}, %s]"
CHECKED = "{id: c, depends_on: [b], run: 'true', success_check: {verify: {command: 'true'}}}"


def fill(box: Sandbox, count: int) -> None:
    for number in range(count):
        path = box.work / f"part{number % 50}/module{number // 50 % 40}/file{number}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"line {number}\n" * 40)
    add = "git -c core.bigFileThreshold=1 add -A"  # Into one pack, as in a clone.
    box.run("sh", "-c", f"git init -q && {add} && git -c gc.auto=0 commit -qm start")


def timed(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def compare(box: Sandbox, report: Report, repeats: int, *, in_lane: bool) -> None:
    """`git status` always runs in the checkout, where it keeps its index fresh."""
    root, turns = box.root / "lane" if in_lane else box.work, itertools.count()
    if in_lane:
        add_worktree(str(box.work), str(root), "HEAD")

    def after_edits() -> float:
        turn = next(turns)
        for name in ("part1/module0/file1.txt", "part2/module0/file2.txt", "part3/new.txt"):
            Path(root, name).write_text(f"turn {turn}\n")
        return timed(lambda: checkpoint(str(root), "benchmark"))

    def status() -> float:
        return box.run("git", "status")

    def unchanged() -> float:
        return timed(lambda: checkpoint(str(root), "benchmark"))

    place = "a new lane" if in_lane else "the checkout"
    for name, trial in (("nothing changed", unchanged), ("3 files changed", after_edits)):
        seconds = medians({"status": status, "checkpoint": trial}, repeats)
        remark = f"git status {seconds['status'] * 1000:.0f} ms"
        report.figure(f"{place}, {name}", f"{seconds['checkpoint'] * 1000:.0f} ms", remark)
        report.ratio("  against git status", seconds["checkpoint"] / seconds["status"], 2)
    found = checkpoint(str(root))
    require(len(changes(str(root), found.head, found.files)) == 3, "the edits were not seen")


def large_file(report: Report, repeats: int) -> None:
    with Sandbox() as plain, Sandbox() as heavy:
        trials = {}
        for name, box in (("plain", plain), ("heavy", heavy)):
            graph = box.write("g.yaml", NODES % CHECKED)
            box.run("sh", "-c", "git init -q && git add -A && git commit -qm start")
            trials[name] = lambda box=box, graph=graph: box.run(PLAIT, "run", graph)
        (heavy.work / "data.bin").write_bytes(os.urandom(60 * 10**6))
        first, seconds = trials["heavy"](), medians(trials, repeats)
    report.figure("a run of 3 nodes and a check", f"{seconds['plain']:.2f} s")
    report.figure("  the first beside an untracked 60 MB file", f"{first:.2f} s")
    report.figure("  each later one", f"{seconds['heavy']:.2f} s")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=50_000)
    parser.add_argument("--repeats", type=int, default=15)
    options = parser.parse_args()
    report = Report(f"Checkpoints of {options.files:,} files, median of {options.repeats}")
    with Sandbox() as box, using_environment(box.env):
        fill(box, options.files)
        compare(box, report, options.repeats, in_lane=True)
        compare(box, report, options.repeats, in_lane=False)
    large_file(report, min(options.repeats, 5))
    return report.exit_code


if __name__ == "__main__":
    sys.exit(main())
