"""What Plait adds to each call: independent nodes on an instant stub, against xargs and LangGraph.

Each command is timed from its start to its exit. For Plait that includes reading the graph, the
synced journal, a folder for each attempt and the ledger. For LangGraph it includes its imports,
so its `invoke` is also timed alone.
"""

import argparse
import statistics
import subprocess
import sys
import venv
from functools import partial
from pathlib import Path

from harness import HERE, PLAIT, Report, Sandbox, medians

CONCURRENCY = 10


def install_langgraph() -> Path:
    """Gives the interpreter that has it."""
    folder, requirements = HERE.parent / ".tools/langgraph", HERE / "langgraph-requirements.txt"
    python, stamp = folder / "bin/python", folder / "stamp"
    wanted = sys.version + requirements.read_text()
    if not stamp.exists() or stamp.read_text() != wanted:
        print(f"Installing LangGraph into {folder} ...", file=sys.stderr)
        venv.create(folder, clear=True, symlinks=True, with_pip=True)
        pip = [str(python), "-m", "pip", "install", "-qq", "--disable-pip-version-check"]
        subprocess.run([*pip, "-r", requirements], check=True)
        stamp.write_text(wanted)
    return python


def write_graph(box: Sandbox, nodes: int) -> Path:
    lines = "".join(f"  - {{id: n{n}, prompt: Do task {n}.}}\n" for n in range(nodes))
    return box.write(f"{nodes}.yaml", f"name: wide\nconcurrency: {CONCURRENCY}\nnodes:\n{lines}")


def time_plait(box: Sandbox, nodes: int) -> float:
    return box.time_graph(write_graph(box, nodes), nodes)


def time_xargs(box: Sandbox, nodes: int) -> float:
    tasks = box.write("tasks", "task\n" * nodes)
    seconds = box.run("xargs", f"-P{CONCURRENCY}", "-n1", box.claude, stdin=tasks)
    box.require_calls(nodes)
    return seconds


def time_langgraph(box: Sandbox, python: Path, nodes: int, invokes: list[float]) -> float:
    seconds = box.run(python, HERE / "langgraph_rival.py", str(nodes), str(CONCURRENCY))
    invokes.append(float(box.output()))
    box.require_calls(nodes)
    return seconds


def compare(other: Path, nodes: int, repeats: int) -> int:
    """The disk and the host vary more than two versions do, so the two take turns."""

    def timed(program: Path, count: int) -> float:
        seconds = box.run(program, "run", write_graph(box, count))
        box.require_pass(count)
        return seconds

    report = Report(f"{nodes:,} independent nodes, {CONCURRENCY} at once; medians of {repeats}")
    with Sandbox() as box:
        for program in (PLAIT, other):
            timed(program, CONCURRENCY)  # The warm-up, which writes bytecode.
        trials = {"this": partial(timed, PLAIT, nodes), "other": partial(timed, other, nodes)}
        seconds = medians(trials, repeats)
    for name, value in seconds.items():
        report.figure(f"{name} plait", f"{value:.2f} s")
    report.ratio("this / other", seconds["this"] / seconds["other"], 1)
    return report.exit_code


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=1000, help="ten times as many are run too")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--no-langgraph", action="store_true", help="leave it out")
    parser.add_argument("--against", type=Path, help="only compare with this other plait")
    options = parser.parse_args()
    if options.against:
        return compare(options.against, options.nodes, options.repeats)
    nodes, invokes = options.nodes, list[float]()
    python = None if options.no_langgraph else install_langgraph()
    report = Report(f"Independent nodes, {CONCURRENCY} at once; medians of {options.repeats}")

    with Sandbox() as box:
        time_plait(box, CONCURRENCY)  # The warm-up, which writes bytecode.
        trials = {
            "xargs": partial(time_xargs, box, nodes),
            "plait": partial(time_plait, box, nodes),
            "tenfold": partial(time_plait, box, nodes * 10),
        }
        if python:
            time_langgraph(box, python, CONCURRENCY, [])
            trials["langgraph"] = partial(time_langgraph, box, python, nodes, invokes)
        seconds = medians(trials, options.repeats)
        # In runs of their own, because sampling takes processor time.
        peaks = []
        for _ in range(options.repeats):
            peaks.append(box.peak_megabytes(write_graph(box, nodes)))
            box.require_pass(nodes)

    plait = seconds["plait"]
    report.figure(f"xargs -P{CONCURRENCY}, {nodes:,} calls", f"{seconds['xargs']:.2f} s")
    report.figure(f"plait run, {nodes:,} nodes", f"{plait:.2f} s")
    report.figure(f"plait run, {nodes * 10:,} nodes", f"{seconds['tenfold']:.2f} s")
    report.ratio("Plait / xargs", plait / seconds["xargs"], 5)
    report.ratio(f"{nodes * 10:,} nodes / {nodes:,} nodes", seconds["tenfold"] / plait, 12)
    report.memory(peaks, 80)
    if python:
        whole, invoke = seconds["langgraph"], statistics.median(invokes)
        report.figure(f"LangGraph, {nodes:,} tasks", f"{whole:.2f} s")
        report.figure("LangGraph's invoke alone", f"{invoke:.2f} s")
        report.target("Plait / LangGraph", f"{plait / whole:.2f}x", "under 1x", plait < whole)
        report.figure("Plait, start-up included / invoke alone", f"{plait / invoke:.2f}x")
    return report.exit_code


if __name__ == "__main__":
    sys.exit(main())
