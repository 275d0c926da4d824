"""Kills the driver at random moments, resumes, and counts what was lost or done twice.

Each run is killed several times. A kill comes a few milliseconds after the journal has reached a
random length, so kills spread over the whole run however slow the machine is. The seed fixes those
lengths. What the driver is doing just then still depends on the machine.
"""

import argparse
import json
import os
import random
import shutil
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from itertools import count
from signal import SIGKILL
from typing import NamedTuple

from harness import HERE, PLAIT, SCRIPT, Report, Sandbox, require

STUB = f'{SCRIPT}exec "{sys.executable}" -IS "{HERE}/kills_stub.py" "$@"\n'
GRAPH = """\
name: kills
concurrency: 4
nodes:
  - {id: plan, prompt: plan the work}
  - {id: detail, depends_on: [plan], handoff: session, prompt: detail the plan}
  - {id: survey, depends_on: [plan], prompt: survey the code}
  - id: flaky
    depends_on: [plan]
    prompt: flaky and strict
    success_check: {exit_zero: true, result_matches: ^DONE}
    retry: {max: 1, on: [result_mismatch]}
  - id: build
    depends_on: [detail]
    worktree: lane
    commit: true
    prompt: "build it {{ feedback.review }}"
    success_check:
      verify: {command: sleep 0.05 && test -s build.txt}
  - id: review
    depends_on: [build]
    worktree: lane
    commit: true
    prompt: "review this, and be strict: {{ artifacts.build | inline }}"
    success_check: {exit_zero: true, result_matches: ^DONE}
    feedback: {rerun: build, max: 1}
  - id: docs
    depends_on: [survey]
    prompt: docs for it
    success_check:
      verify: {command: sleep 0.05 && test -s docs.txt}
  - {id: examples, depends_on: [survey], prompt: examples for it}
  - {id: audit, depends_on: [flaky], prompt: audit it}
  - {id: publish, depends_on: [docs, examples], run: 'echo publish 1 0 >>"$CALLS"; sleep 0.05'}
  - {id: gather, depends_on: [review, publish, audit], prompt: gather the results}
  - {id: report, depends_on: [gather], handoff: session, prompt: report on them}
"""
# Twelve nodes, one retry, and a second round of the loop's two.
CALLS = 15
PATIENCE_SECONDS = 1800
POLL_SECONDS = 0.02
# The share of resumes that are also killed as they start, while they lock and read the run.
EARLY_SHARE = 0.1
KILLS = "kills of a driver at work"
DAMAGE = (
    "runs that did not pass",
    "calls made twice",
    "processes left",
    "ledgers that differ from the stub's log",
)


class Call(NamedTuple):
    node: str
    turn: int
    cents: int


@contextmanager
def project() -> Iterator[Sandbox]:
    with Sandbox(STUB) as box:
        box.write("g.yaml", GRAPH)
        box.run("sh", "-c", "git init -q && git add g.yaml && git commit -qm start")
        yield box


def journal_size(box: Sandbox) -> int:
    """It is asked very often, and a glob would cost as much as the run."""
    with suppress(FileNotFoundError):
        for name in filter(lambda name: name[0].isdigit(), os.listdir(box.runs)):
            return os.path.getsize(f"{box.runs}/{name}/journal.jsonl")
    return 0


def await_journal(box: Sandbox, driver: "subprocess.Popen[bytes]", size: float) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while driver.poll() is None and journal_size(box) <= size:
        require(time.monotonic() < deadline, f"the run in {box.root} has stalled")
        time.sleep(POLL_SECONDS)


def kill_after(driver: "subprocess.Popen[bytes]", seconds: float) -> int:
    """Gives its status, which is -SIGKILL unless it ended first."""
    with suppress(subprocess.TimeoutExpired):
        driver.wait(seconds)
    driver.kill()
    return driver.wait()


def logged_calls(box: Sandbox) -> list[Call]:
    rows = map(str.split, box.calls.read_text().splitlines())
    return [Call(node, int(turn), int(cents)) for node, turn, cents in rows]


def assess(box: Sandbox, status: int) -> dict[str, int]:
    left = box.count_leftovers()
    for stream in ("stdout", "stderr"):
        shutil.copy(box.root / stream, box.root / f"last-leg.{stream}")
    run, calls = box.ask("show", "last"), logged_calls(box)
    attempts, cents = Counter(call.node for call in calls), Counter[str]()
    for call in calls:
        cents[call.node] += call.cents
    is_honest = (
        not run["cost_unknown"]
        and run["cost_usd"] == cents.total() / 100
        and all(
            (node["attempts"], node["cost_usd"]) == (attempts[name], cents[name] / 100)
            for name, node in run["nodes"].items()
        )
    )
    has_passed = status == 0 and run["status"] == "PASS" and len(set(calls)) == CALLS
    counts = (int(not has_passed), len(calls) - len(set(calls)), left, int(not is_honest))
    return dict(zip(DAMAGE, counts, strict=True))


def undisturbed_journal_size() -> int:
    with project() as box:
        box.run(PLAIT, "run", "g.yaml")
        damage = assess(box, 0)
        require(not any(damage.values()), f"a run that nobody killed has {damage}")
        return journal_size(box)


def drive(box: Sandbox, chance: random.Random, sizes: list[float], tally: Counter[str]) -> int:
    words = ["run", "g.yaml"]
    for size in sizes:
        began, written = time.monotonic(), journal_size(box)
        driver = box.start(PLAIT, *words)
        await_journal(box, driver, written)
        start_up = time.monotonic() - began
        await_journal(box, driver, size)
        if (status := kill_after(driver, chance.uniform(0, 0.05))) != -SIGKILL:
            return status
        tally[KILLS] += 1
        words = ["resume", "last"]
        if chance.random() < EARLY_SHARE:
            status = kill_after(box.start(PLAIT, *words), start_up * chance.uniform(0.7, 1))
            if status != -SIGKILL:
                return status
            tally["further kills of a resume as it starts"] += 1
        if chance.random() < 0.5:
            tally["resumes after a delay"] += 1
            time.sleep(chance.uniform(0, 1))
    return kill_after(box.start(PLAIT, *words), PATIENCE_SECONDS)


def trial(seed: str, kills: int, whole_size: int) -> Counter[str]:
    chance, tally = random.Random(seed), Counter(runs=1)
    sizes = sorted(chance.uniform(0, whole_size) for _ in range(kills))
    with project() as box:
        damage = assess(box, drive(box, chance, sizes, tally))
        if any(damage.values()):
            print(f"Run {seed} left {damage}; see {box.keep()}", file=sys.stderr)
    tally.update(damage)
    return tally


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=1000, help="at least this many in all")
    parser.add_argument("--each", type=int, default=8, help="kills of one run, at most")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--at-once", type=int, default=1, help="runs side by side")
    options = parser.parse_args()
    report = Report(f"Kills of runs with 12 nodes and {CALLS} calls; seed {options.seed}")

    size, total = undisturbed_journal_size(), Counter[str]()
    with ThreadPoolExecutor(options.at_once) as pool:
        trials = (pool.submit(trial, f"{options.seed}.{n}", options.each, size) for n in count())
        pending = {next(trials) for _ in range(options.at_once)}
        while pending:
            finished, pending = wait(pending, return_when=FIRST_COMPLETED)
            for future in finished:
                total.update(future.result())
                print(json.dumps(total, sort_keys=True), file=sys.stderr, flush=True)
                if total[KILLS] < options.kills:
                    pending.add(next(trials))

    for name in sorted(total.keys() - DAMAGE):
        report.figure(name, str(total[name]))
    for name in DAMAGE:
        report.target(name, str(total[name]), "0", not total[name])
    return report.exit_code


if __name__ == "__main__":
    sys.exit(main())
