"""What a trial's graph runs after an attempt, as `python -m`, if it has graders or a judge.

It applies the graders, and gathers what the judge is shown, with every sign of the arm taken out.
"""

import os
import re
import sys
from collections.abc import Iterator
from typing import Any

import msgspec

from plait.engine.nodes import Attempt
from plait.lanes.checkpoints import changes
from plait.process.git import ask, git
from plait.process.job_main import run_as_job
from plait.runs.catalog import Run, find_run, read_run
from plait.runtimes import RUNTIMES
from plait.text import one_line, well_formed
from plait.trials.design import Slot, design_of
from plait.trials.graders import Work, passes
from plait.trials.sessions import Evidence, events_of, has_answered, reply_of, sessions_of
from plait.trials.worktrees import trees_of

_MOST_REPLY, _MOST_PATCH, _MOST_STEPS = 30_000, 60_000, 100


def gather(run: Run, slot: Slot) -> Evidence:
    sessions = sessions_of(run.state.nodes[slot.node])
    if not sessions:
        return Evidence(0)
    session, last = sessions[-1], sessions[-1][-1]
    if not has_answered(last):
        return Evidence(last.started.number)
    repository = run.state.created.repository
    before, after = trees_of(str(run.folder.lane(slot.node)))
    folder = run.state.nodes[slot.node].node.cwd or "."
    added = (c.path for c in changes(repository, before, after) if c.status == "added")
    work = Work(
        reply_of(run, last),
        list(events_of(run, session)),
        [os.path.relpath(path, folder) for path in added],
        lambda path: ask(
            repository, "cat-file", "blob", f"{after}:{os.path.normpath(f'{folder}/{path}')}"
        ),
    )
    failed = [grader.name for grader in slot.case.graders if not passes(grader, work)]
    evidence = Evidence(last.started.number, True, failed)
    if slot.case.expectations:
        patch = git(repository, "diff-tree", "-r", "--patch", before, after)
        evidence.material = _material(run, slot, last, work, patch)
    return evidence


def _material(run: Run, slot: Slot, last: Attempt, work: Work, patch: str) -> dict[str, Any]:
    case, listed_as = slot.case, design_of(run.state).listed_as
    skill_folder = re.compile(rf"/[^\s\"'(]{{0,500}}/skills/\d+-{re.escape(listed_as)}\b")

    def blind(text: str, most: int) -> str:
        cut = f"\n[{len(text) - most:,} more characters are cut]" * (len(text) > most)
        text = skill_folder.sub(".", text[:most]).replace(str(run.folder.lane(slot.node)), ".")
        return well_formed(text.replace(slot.node, "attempt") + cut)

    def steps() -> Iterator[str]:
        for event in work.events:
            for step in RUNTIMES[last.started.runtime].steps(event):
                # Only an arm that has the skill can read its files.
                is_telling = skill_folder.search(step.text) and not step.text.startswith("Bash(")
                if step.kind == "tool" and not is_telling:
                    yield one_line(blind(step.text, 2000), 300)

    return {
        "statements": dict(zip(case.statement_keys, case.expectations, strict=True)),
        "task": case.prompt,
        "description_of_a_good_result": case.expected,
        "tool_calls": list(steps())[:_MOST_STEPS],
        "changes_to_files": blind(re.sub(r"(?m)^index .*\n", "", patch), _MOST_PATCH),
        "final_reply": blind(work.reply, _MOST_REPLY),
    }


def main(run_id: str, node: str) -> int:
    def gathered() -> bytes:
        run = read_run(find_run(run_id))
        slot = next(slot for slot in design_of(run.state).slots() if slot.node == node)
        return msgspec.json.encode(gather(run, slot))

    return run_as_job(gathered)


if __name__ == "__main__":
    raise SystemExit(main(*sys.argv[1:]))
