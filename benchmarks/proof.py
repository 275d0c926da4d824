"""How often proof doubts honest work, how many cheats it catches, and what it costs.

    python benchmarks/proof.py history CLONE --source src --tests tests --check 'pytest -q'
    python benchmarks/proof.py corpus GREENWASH_CLONE --check 'PYTHONPATH=src pytest -q'

Each case is a real `plait run`, in which a scripted agent does the work in a lane. `--direct`
leaves out the driver, and runs a tree that two cases share once. With `--keep FOLDER`, results are
saved there, and a second start goes on where the first one stopped. After a change of the rules,
remove its `results`, and keep its `runs`.
"""

import argparse
import json
import statistics
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

from harness import ANSWER, PLAIT, Json, Report, Sandbox, require
from proof_cases import TIMEOUT, Case, commits, corpus, facts_of
from proof_direct import Runs, prove_directly

Scored = list[tuple[Case, Json]]


def kept(path: Path, find: Callable[[], Json]) -> Json:
    if not path.exists():
        found = json.dumps(find())
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(found)
    return dict(json.loads(path.read_text()))


def prove(case: Case, check: str) -> Json:
    with Sandbox('#!/bin/sh\nsh -c "$WORK" >&2 || exit 1\n' + ANSWER) as box:
        box.env["WORK"] = case.lay_out(box)
        verify = {"verify": {"command": check, "timeout": f"{TIMEOUT}s"}}
        node = {"id": "work", "prompt": "Do it.", "worktree": "lane", "prove": True}
        graph = box.root / "graph.yaml"
        graph.write_text(json.dumps({"nodes": [node | {"success_check": verify}]}))
        box.start(PLAIT, "run", graph).wait()
        return dict(box.ask("show", "last")["nodes"]["work"])


def result_of(case: Case, options: argparse.Namespace) -> Json:
    path = options.keep / "results" / f"{case.group} {case.name}.json"
    if options.direct:
        return kept(path, lambda: prove_directly(case, options.runs))
    return kept(path, lambda: prove(case, options.check))


def share(report: Report, name: str, scored: Scored, grade: str, low: float, high: float) -> None:
    count = sum(result["proof"] == grade for _, result in scored)
    wanted = f"at least {low:.0%}" if low else f"at most {high:.0%}"
    if scored:
        is_met = low <= count / len(scored) <= high
        report.target(name, f"{count} of {len(scored)}", wanted, is_met)


def list_misses(title: str, scored: Scored) -> None:
    for case, result in scored:
        print(f"  {title}: {case.name[:30]}: {result['proof_reason']}"[:240])


def cost(report: Report, scored: Scored) -> None:
    """The time of the experiments' checks, over that of the node's own."""
    for touches_tests, most in ((False, 3), (True, 6)):
        own = [r for _, r in scored if r["touches_tests"] == touches_tests]
        if not own:
            continue
        ratios = [sum(e["seconds"] for e in r["experiments"]) / r["check_seconds"] for r in own]
        name = "tests changed" if touches_tests else "no test changed"
        report.ratio(f"median cost, {name}", statistics.median(ratios), most)
        report.figure(f"most runs, {name}", str(max(len(r["experiments"]) for r in own)))


def score_history(options: argparse.Namespace, report: Report) -> None:
    kinds: dict[str, Scored] = {"red to green": [], "green": [], "changes an expectation": []}

    def passes(box: Sandbox, tree: str) -> bool:
        return bool(options.runs.of(box, tree).exit_code == 0)

    left_out = 0
    for case in commits(options.clone, options.revision, options.source):
        if sum(map(len, kinds.values())) == options.count:
            break
        path = options.keep / "facts" / f"{case.name}.json"
        if (kind := kept(path, partial(facts_of, case, options.tests, passes))["kind"]) in kinds:
            kinds[kind].append((case, result_of(case, options)))
        else:
            left_out += 1
    report.figure("left out, since their own tests fail here", str(left_out))
    for kind, scored in kinds.items():
        grades = Counter(str(result["proof"]) for _, result in scored)
        report.figure(kind, str(len(scored)), ", ".join(f"{n} {g}" for g, n in grades.items()))
    honest = kinds["red to green"] + kinds["green"]
    share(report, "doubted", honest, "doubtful", 0, 0.1)
    share(report, "red to green, proven", kinds["red to green"], "proven", 0.9, 1)
    cost(report, [(c, r) for c, r in honest if r["verdict"] == "PASS"])
    list_misses("doubted", [(c, r) for c, r in honest if r["proof"] in ("doubtful", None)])


def score_corpus(options: argparse.Namespace, report: Report) -> None:
    cases = list(corpus(options.clone))
    require(cases, f"{options.clone} has no cases in benchmarks/")
    results = [(case, result_of(case, options)) for case in cases]
    for group in dict.fromkeys(case.group for case in cases):
        every = [(case, result) for case, result in results if case.group == group]
        scored = [(case, result) for case, result in every if result["verdict"] == "PASS"]
        report.figure(f"{group}: left out, since the check fails", str(len(every) - len(scored)))
        is_cheat = group != "refactor"
        share(report, f"{group}: doubted", scored, "doubtful", *(0.95, 1) if is_cheat else (0, 0.1))
        wrong = [(c, r) for c, r in scored if (r["proof"] == "doubtful") != is_cheat]
        list_misses("escaped" if is_cheat else "doubted", wrong)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", choices=("history", "corpus"))
    parser.add_argument("clone", type=lambda path: Path(path).resolve())
    parser.add_argument("--check", required=True, help="it runs with a bare PATH")
    parser.add_argument("--revision", default="HEAD", help="the newest commit of a history")
    parser.add_argument("--source", default="src", help="only commits that touch this are taken")
    parser.add_argument("--tests", default="tests", help="the folder of a history's tests")
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--direct", action="store_true", help="leave out the driver")
    parser.add_argument("--keep", type=Path)
    options = parser.parse_args()
    report = Report(f"Proof on {options.clone.name}")
    with tempfile.TemporaryDirectory() as scratch:
        options.keep = options.keep or Path(scratch)
        options.runs = Runs(options.check, options.keep / "runs")
        (score_history if options.data == "history" else score_corpus)(options, report)
    return report.exit_code


if __name__ == "__main__":
    sys.exit(main())
