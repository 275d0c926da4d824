"""Proof without a driver: Plait's own trees, experiments and rules, in this process.

It spares the start of a dozen processes for each case, and runs a tree that two cases share once.
"""

import hashlib
import multiprocessing
import os
import tempfile
from pathlib import Path

import msgspec
from harness import Json, Sandbox
from proof_cases import TIMEOUT, Case, tree_after

from plait.executor.experiment import conduct
from plait.proof import rules
from plait.proof.orders import Experiment, Findings
from plait.proof.trees import Trees


class Runs:
    """Runs a check on trees, and saves each result in `folder`."""

    def __init__(self, check: str, folder: Path) -> None:
        self.check, self._folder = check, folder
        folder.mkdir(parents=True, exist_ok=True)

    def of(self, box: Sandbox, tree: str, repeat: int = 0, reports: bool = True) -> Findings:
        key = repr((self.check, tree, repeat, reports))
        path = self._folder / hashlib.sha256(key.encode()).hexdigest()
        if not path.exists():
            child = multiprocessing.get_context("fork").Process(
                target=self._conduct, args=(box, tree, reports, path)
            )
            child.start()
            child.join()
        return msgspec.json.decode(path.read_bytes(), type=Findings)

    def _conduct(self, box: Sandbox, tree: str, reports: bool, path: Path) -> None:
        folder = Path(tempfile.mkdtemp(dir=box.root))
        os.environ.clear()
        os.environ.update(box.env)
        os.dup2(os.open(folder / "stdout", os.O_WRONLY | os.O_CREAT), 1)
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        root = str(folder / "work")
        order = Experiment(
            str(box.work), root, "", tree, True, self.check, root, {}, TIMEOUT, reports=reports
        )
        path.write_bytes(msgspec.json.encode(conduct(order, folder)))


def _result(run: Findings) -> rules.Result:
    passed, timed_out = run.exit_code == 0, run.exit_code is None
    return rules.Result(
        passed, run.tests, run.problem, timed_out, rewritten=run.rewritten, written=run.written
    )


def prove_directly(case: Case, runs: Runs) -> Json:
    """Gives the keys of `plait show --json` that the benchmark reads."""
    with Sandbox() as box:
        work = case.lay_out(box)
        before, after = tree_after(box, "true"), tree_after(box, work)
        if (own := runs.of(box, after)).exit_code != 0:
            return {"verdict": "FAIL", "proof": None, "proof_reason": "the check fails"}
        baseline = runs.of(box, before)
        tests = baseline.tests or ()
        trees = Trees(str(box.work), before, after, command=runs.check, cwd=".", baseline=tests)
        done = {rules.Experiment("baseline"): baseline}
        while True:
            results = {step: _result(run) for step, run in done.items()}
            step = rules.next_step(trees.change, results, has_hidden=False)
            if isinstance(step, rules.Verdict):
                break
            done[step] = runs.of(box, trees.tree(step.kind), step.repeat, step.reports)
        return {
            "verdict": "PASS",
            "proof": step.grade,
            "proof_reason": step.reason,
            "doubts": [doubt._asdict() for doubt in step.doubts],
            "touches_tests": bool(trees.change.tests),
            "check_seconds": own.seconds,
            "experiments": [{"kind": s.kind, "seconds": run.seconds} for s, run in done.items()],
        }
