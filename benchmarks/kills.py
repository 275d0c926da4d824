"""Kills the driver at random moments, resumes, and counts what was lost or done twice.

The seed fixes each moment as a share of an undisturbed run's time. What the driver is doing just
then still depends on the machine.
"""

import argparse
import random
import shutil
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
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
PATIENCE_SECONDS = 300


class Call(NamedTuple):
    node: str
    turn: int
    cents: int


class Damage(NamedTuple):
    failed: int
    repeated_calls: int
    processes_left: int
    wrong_ledgers: int


@contextmanager
def project() -> Iterator[Sandbox]:
    with Sandbox(STUB) as box:
        box.write("g.yaml", GRAPH)
        box.run("sh", "-c", "git init -q && git add g.yaml && git commit -qm start")
        yield box


def kill_after(box: Sandbox, seconds: float, *words: str) -> int:
    """Runs `plait` and gives its status, which is -SIGKILL unless it ended first."""
    driver = box.start(PLAIT, *words)
    with suppress(subprocess.TimeoutExpired):
        driver.wait(seconds)
    driver.kill()
    return driver.wait()


def logged_calls(box: Sandbox) -> list[Call]:
    rows = map(str.split, box.calls.read_text().splitlines())
    return [Call(node, int(turn), int(cents)) for node, turn, cents in rows]


def assess(box: Sandbox, status: int) -> Damage:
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
    return Damage(int(not has_passed), len(calls) - len(set(calls)), left, int(not is_honest))


def time_undisturbed() -> float:
    with project() as box:
        seconds = box.run(PLAIT, "run", "g.yaml")
        damage = assess(box, 0)
        require(not any(damage), f"a run that nobody killed has {damage}")
    return seconds


def trial(chance: random.Random, span: float, tally: Counter[str]) -> Damage | None:
    """Gives nothing if the kill found no run to interrupt."""
    first, second = chance.uniform(0, span), chance.uniform(0, span / 2)
    delay = chance.choice([0, chance.uniform(0, span / 2)])
    kills_twice = chance.random() < 1 / 3
    with project() as box:
        if (status := kill_after(box, first, "run", "g.yaml")) != -SIGKILL:
            require(status == 0, f"a run ended by itself with {status}: {box.output('stderr')}")
            tally["drawn again: the run was over"] += 1
            return None
        if not (folder := next(box.runs.glob("[0-9]*"), None)):
            is_clean = not box.count_leftovers() and not logged_calls(box)
            require(is_clean, "work began before the run had a folder")
            tally["drawn again: no run folder yet, and no call"] += 1
            return None
        tally["resumed after a delay"] += bool(delay)
        time.sleep(delay)
        if kills_twice:
            status = kill_after(box, second, "resume", folder.name)
            tally["killed a second time"] += status == -SIGKILL
        if status == -SIGKILL:
            status = kill_after(box, PATIENCE_SECONDS, "resume", folder.name)
        if any(damage := assess(box, status)):
            print(f"The kill at {first:.3f} s left {damage}; see {box.keep()}", file=sys.stderr)
        return damage


def one_kill(span: float, seed: str) -> tuple[Damage, Counter[str]]:
    chance, tally = random.Random(seed), Counter[str]()
    while (damage := trial(chance, span, tally)) is None:
        pass
    return damage, tally


def total_of(damages: list[Damage]) -> Damage:
    return Damage(*map(sum, zip(*damages, strict=True)))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--at-once", type=int, default=1, help="runs side by side")
    options = parser.parse_args()
    kills = options.kills
    report = Report(f"{kills} kills of a run with 12 nodes and {CALLS} calls; seed {options.seed}")

    time_undisturbed()  # The warm-up, which writes bytecode.
    with ThreadPoolExecutor(options.at_once) as pool:
        span = statistics.median(pool.map(lambda _: time_undisturbed(), range(3 * options.at_once)))
    tally, damages = Counter[str](), list[Damage]()
    with ThreadPoolExecutor(options.at_once) as pool:
        seeds = (f"{options.seed}.{number}" for number in range(kills))
        for damage, counts in pool.map(partial(one_kill, span), seeds):
            damages.append(damage)
            tally += counts
            if len(damages) % 10 == 0:
                print(f"After {len(damages)}: {total_of(damages)}", file=sys.stderr, flush=True)

    total = total_of(damages)
    report.figure("an undisturbed run", f"{span:.2f} s")
    for name, count in sorted(tally.items()):
        report.figure(name, str(count))
    report.target("resumed to PASS", f"{kills - total.failed} of {kills}", "all", not total.failed)
    for name, count in (
        ("calls made twice", total.repeated_calls),
        ("processes left", total.processes_left),
        ("ledgers that differ from the stub's log", total.wrong_ledgers),
    ):
        report.target(name, str(count), "0", not count)
    return report.exit_code


if __name__ == "__main__":
    sys.exit(main())
