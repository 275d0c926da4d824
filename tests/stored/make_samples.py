"""Makes the samples that `test_stored_sandboxes.py` reads, by running a release.

From the root of this clone, with the Python that the release is installed in:

    RELEASE/.venv/bin/python -m tests.stored.make_samples format-1

A sample that exists is left alone. Those of format 1 were made by commit a926e41.
"""

import base64
import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.planner.support import goal, node, plan, write_skill
from tests.support.sandbox import PLAIT, Sandbox, wait_until
from tests.support.stored import STORED
from tests.support.stored_sandbox import with_paths

LANES_AT_A_GATE = """
    name: lanes
    worktree_setup: echo "$PLAIT_LANE" >> "$HOME/set-up"; echo built > ignored.txt
    concurrency: 1
    nodes:
      - {id: code, worktree: code, prompt: "[[code write=code.txt cost=0.25]]", commit: true}
      - id: polish
        depends_on: [code]
        worktree: code
        prompt: "[[polish write=code.txt sh='echo Café > new.txt; echo 1 > added.txt; git add added.txt']]"
        success_check: {verify: {command: grep -q polish code.txt}}
      - {id: docs, worktree: docs, prompt: "[[docs write=docs.txt]]", commit: true}
      - {id: ok, type: gate, depends_on: [polish, docs], prompt: "Merge it?"}
      - id: finish
        depends_on: [ok]
        worktree: code
        prompt: "[[finish write=code.txt]] «{{ artifacts.ok | inline }}»"
        commit: true
      - {id: all, type: merge, depends_on: [finish, docs], worktree: result}
"""

AGENT_IN_A_LANE = """
    name: lane
    defaults: {worktree: code}
    nodes:
      - {id: draft, prompt: "[[draft write=code.txt cost=0.25]]", commit: true}
      - id: build
        depends_on: [draft]
        prompt: "[[build sh='echo begun >> half.txt' until=go, write=code.txt reply=Café cost=0.5]]"
        success_check: {verify: {command: grep -q build code.txt}}
        commit: true
      - {id: ship, depends_on: [build], prompt: "[[ship]] «{{ artifacts.build | inline }}»"}
"""

TRIAL = """
    runs: 2
    tasks:
      - id: a
        prompt: "[[t sh='ls -A >> $HOME/seen; echo work >> done' until=,go,]]"
        check: test -f done
"""


def start_repository(box):
    box.write(".gitignore", "ignored.txt\n")
    box.sh("git init -q -b main --template= . && git add -A && git commit -qm start")


def paused_lanes(box):
    """At a gate. One lane has a commit and changed, staged and new files. A merge is to come."""
    box.graph(LANES_AT_A_GATE)
    start_repository(box)
    box.plait("run g.yaml", expect=2)
    return box.show()


def kill_driver_during_build(box):
    box.graph(AGENT_IN_A_LANE)
    start_repository(box)
    driver = box.start("run g.yaml")
    wait_until(lambda: any(map(Path.read_text, box.home.glob("runs/*/worktrees/code/half.txt"))))
    driver.kill()
    driver.wait()


def abandoned_lane(box):
    """The driver was killed while an agent worked in a lane. The agent then finished alone."""
    kill_driver_during_build(box)
    box.give("go")
    wait_until(lambda: not box.processes())
    return box.show()


def abandoned_lane_lost_agent(box):
    """The same, but the keeper and the agent died too, as they do in a power cut."""
    kill_driver_during_build(box)
    processes = box.processes()
    for process in processes:
        process.suspend()  # So that the keeper cannot record the agent's death.
    for process in processes:
        process.kill()
    wait_until(lambda: not box.processes())
    return box.show()


def between_cycles(box):
    """The first cycle was assessed, and the driver was killed before it made the second run."""
    start_repository(box)
    words = goal(
        box,
        plan(node("a", "[[a write=one cost=0.25]]", ["Write"])),
        {"goal_met": False, "remaining": "«the docs»", "evidence": "one is written"},
        plan(node("b", "[[b write=two cost=0.5]]", ["Write"])),
        {"goal_met": True, "remaining": "", "evidence": "both are written"},
    )
    # The driver waits for this command at just that point.
    box.settings("notify = 'cd $TMPDIR; touch ended; while test -f ended; do sleep 0.1; done'")
    check = """--verify-cmd 'test -f one && echo checked >> "$HOME/checks"'"""
    driver = box.start(f"auto {words} --max-cycles 3 --isolate --budget-usd 5 {check}")
    wait_until((box.root / "tmp/ended").exists)
    driver.kill()
    driver.wait()
    (box.root / "tmp/ended").unlink()
    (box.home / "config.toml").unlink()
    wait_until(lambda: not box.processes())
    return box.show()


def saved_plan(box):
    """A plan that was never run. It is valid only with the flags that it was made with."""
    start_repository(box)
    words = goal(box, plan(node("a", "[[a write=one]]", ["Write", "WebFetch"])))
    box.plait(
        f"auto {words} --plan-only --isolate --allow-tool WebFetch --verify-cmd 'test -f one'"
    )
    (path,) = box.home.glob("plans/*/graph.json")
    return json.loads(box.plait(f"run {path} --dry-run --json").stdout)


def stopped_trial(box):
    """Of four attempts, one has been judged and one was stopped while at work in its lane."""
    write_skill(box.work, "notes", "Write release notes.", body="«Short sentences.»")
    box.write(".claude/skills/notes/evals/trial.yaml", TRIAL)
    start_repository(box)
    driver = box.start("skills eval notes --concurrency 1 --yes")
    wait_until(lambda: list(box.home.glob("runs/*/worktrees/a.without.1/done")))
    box.plait("stop last")
    box.finish(driver, expect=1)
    wait_until(lambda: not box.processes())
    past = json.loads(box.plait("skills eval notes --past --json").stdout)
    return {"run": box.show(), "past": past}


def sample_of(box, shown):
    sample = {"files": {}, "binary": {}, "folders": [], "shown": shown}
    disposable = (box.bin, box.root / "tmp", box.home / "skills")
    for path in sorted(box.root.rglob("*")):
        name = str(path.relative_to(box.root))
        if any(map(path.is_relative_to, disposable)):
            continue
        if path.is_dir():
            sample["folders"] += [] if any(path.iterdir()) else [name]
            continue
        try:
            sample["files"][name] = path.read_bytes().decode()
        except UnicodeDecodeError:
            sample["binary"][name] = base64.b64encode(path.read_bytes()).decode()
    python = PLAIT.read_text().splitlines()[0].removeprefix("#!")
    return with_paths(sample, {str(box.root): "/ROOT", python: "/PYTHON"})


def main(version):
    makers = (
        *(paused_lanes, abandoned_lane, abandoned_lane_lost_agent),
        *(between_cycles, saved_plan, stopped_trial),
    )
    for make in makers:
        target = STORED / version / f"{make.__name__.replace('_', '-')}.json"
        if target.exists():
            continue
        with TemporaryDirectory() as root:
            box = Sandbox(Path(root))
            try:
                sample = sample_of(box, make(box))
            finally:
                box.close()
        text = json.dumps(sample, indent=1, ensure_ascii=False)
        target.write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
