"""A trial as an ordinary run: a node for each attempt, isolated as a planned node is."""

import os
import shlex
from collections.abc import Iterator
from pathlib import Path

import msgspec

from plait.capabilities import capabilities_of
from plait.driver.calls import prompt_from
from plait.driver.skill_files import folder_name
from plait.driver.staging import Snapshot
from plait.driver.starting import describe_run
from plait.engine.records import Definition, Json, Outfit, RunCreated, SkillChoice
from plait.files import make_folder
from plait.graph.model import Graph
from plait.graph.placeholders import ESCAPE
from plait.planner.ceilings import for_assessor, for_node
from plait.process.environment import python_module
from plait.runs.trust import trust_folder
from plait.runs.writer import new_run_id
from plait.skills import Skill
from plait.text import encode, tokens_in
from plait.trials.cases import Task
from plait.trials.design import KEY, Slot
from plait.trials.firing import write_listing
from plait.trials.trial import Trial
from plait.trials.versions import Version

# Worktrees of one repository share Claude Code's memory, so one attempt could teach the next.
_FRESH = {"CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1", "CLAUDE_CODE_DISABLE_CLAUDE_MDS": "1"}
_READING = ("Read", "Glob", "Grep")
_WORKTREES = python_module("plait.trials.worktrees")


def _listings_folder(run_id: str) -> Path:
    return trust_folder(run_id) / "listings"


def _judges_folder(run_id: str) -> Path:
    """Empty, and outside the repository, whose branches name the arms."""
    return trust_folder(run_id) / "judge"


def prepare_run(trial: Trial, flags: Json) -> RunCreated:
    """Keeps the skill as it is now, and gives the run's first record."""
    trial.require_repository()
    run_id, snapshot, design = new_run_id(), Snapshot(), trial.design
    tasks = {task.id: task for task in trial.cases.tasks}
    subject = trial.versions["with"].skill
    given = {
        arm: [_stage(version, subject, number, snapshot)]
        for number, (arm, version) in enumerate(trial.versions.items() if tasks else (), 1)
    }
    working = for_node(tuple(trial.cases.allowed_tools), loads_user_config=False, has_library=False)
    choosing = for_node(_READING, loads_user_config=False, has_library=True)
    choosing["setting_sources"] = "project"
    judging = for_assessor(trial.cases.runtime)
    nodes, outfits = [], {}
    for slot in design.slots():
        if slot.case.kind == "helping":
            nodes += [_attempt(trial, slot, tasks[slot.case.id]), _diff(trial, slot)]
            outfits[slot.node] = Outfit(working, skills=given.get(slot.arm.name, []))
            if slot.case.needs_evidence:
                nodes.append(_evidence(slot))
            if slot.case.expectations:
                nodes.append(_judge(trial, slot, _judges_folder(run_id)))
                outfits[slot.judge_node] = Outfit(judging)
        else:
            project = _listings_folder(run_id) / slot.arm.name
            nodes.append(_agent(trial, slot) | {"cwd": _literal(str(project))})
            outfits[slot.node] = Outfit(choosing)
    data = {"name": f"trial of {design.skill}", "on_fail": "continue", "nodes": nodes}
    graph = Graph(data | {"worktree_setup": _setup(trial), KEY: msgspec.to_builtins(design)})
    definition = Definition(graph.data, "", "", outfits=outfits, staged=snapshot.staged)
    created = describe_run(
        graph,
        definition,
        trial.cwd,
        runtime=trial.cases.runtime,
        continue_on_fail=True,
        flags=flags,
    )
    # The commit that the diffs are taken from, even if HEAD has moved while the user was asked.
    created.run_id, created.base_commit = run_id, trial.base_commit
    snapshot.keep(run_id)
    if trial.judge_calls:
        make_folder(_judges_folder(run_id))
    if len(design.cases) > len(tasks):
        can = capabilities_of(trial.cases.runtime)
        for arm in trial.versions:
            project = _listings_folder(run_id) / arm
            write_listing(can, project, arm, trial.versions, trial.catalog.skills.values())
    return created


def _literal(text: str) -> str:
    return text.replace("{{", ESCAPE)


def _stage(version: Version, subject: Skill, number: int, snapshot: Snapshot) -> SkillChoice:
    """The agent is told neither which version it has, nor the folder that holds the checks."""
    folder = f"skills/{number}-{folder_name(subject)}" if version.files else ""
    for path, content in version.files.items():
        snapshot.stage(f"{folder}/{path}", content)
    body = encode(version.document.body.strip("\n"))
    reason, digest = f"on trial, from {version.label}", snapshot.hold(body)
    return SkillChoice(
        subject.name,
        reason,
        subject.source,
        "SKILL.md",
        len(body),
        digest,
        tokens_in(len(body)),
        folder,
    )


def _agent(trial: Trial, slot: Slot) -> Json:
    cases = trial.cases
    return {
        "id": slot.node,
        "prompt": _literal(slot.case.prompt),
        "runtime": cases.runtime,
        "model": cases.model,
        "effort": cases.effort,
        "timeout": cases.timeout,
        "budget_usd": cases.attempt_budget_usd,
        "env": _FRESH,
    }


def _attempt(trial: Trial, slot: Slot, task: Task) -> Json:
    check: Json = {"exit_zero": True, "result_matches": task.reply_matches}
    if task.check:
        command = _literal(f"{_export(trial)}\n{task.check}")
        check["verify"] = {"command": command, "timeout": task.check_timeout}
    cwd = os.path.relpath(trial.cwd, trial.repository)
    own: Json = {"worktree": slot.node, "cwd": "" if cwd == "." else _literal(cwd)}
    own |= {key: value for key in ("model", "timeout") if (value := getattr(task, key))}
    own["env"] = _FRESH | {name: _literal(value) for name, value in task.env.items()}
    return _agent(trial, slot) | own | {"success_check": check}


def _evidence(slot: Slot) -> Json:
    start = _literal(shlex.join(python_module("plait.trials.evidence")))
    return {
        "id": slot.evidence_node,
        "depends_on": [slot.node],
        "trigger_rule": "all_done",
        "run": f'{start} "$PLAIT_RUN_ID" {slot.node}',
        "timeout": "5m",
        "output_schema": {"type": "object"},
    }


def _judge(trial: Trial, slot: Slot, folder: Path) -> Json:
    def record(properties: Json) -> Json:
        return {"type": "object", "properties": properties, "required": list(properties)}

    opinion = record({"evidence": {"type": "string"}, "met": {"type": "boolean"}})
    return _agent(trial, slot) | {
        "id": slot.judge_node,
        "depends_on": [slot.evidence_node],
        "when": f'outputs["{slot.evidence_node}"].is_gradable',
        "prompt": prompt_from("judge", material=f"{{{{ outputs.{slot.evidence_node}.material }}}}"),
        "model": trial.cases.judge_model or trial.cases.model,
        "cwd": _literal(str(folder)),
        "permission_mode": "plan",
        "output_schema": record(dict.fromkeys(slot.case.statement_keys, opinion)),
    }


def _diff(trial: Trial, slot: Slot) -> Json:
    """So that a trial leaves no worktrees behind, and a repeated attempt gets a new one."""
    start = _literal(shlex.join([*_WORKTREES, "collect", trial.repository]))
    lane = " ".join(f"{{{{ lanes.{slot.node}.{part} }}}}" for part in ("path", "branch"))
    node: Json = {"id": slot.diff_node, "run": f"{start} {lane} {trial.base_commit}"}
    if slot.case.needs_evidence:  # Until that is gathered, the worktree is all there is of it.
        return node | {"depends_on": [slot.evidence_node]}
    return node | {"depends_on": [slot.node], "trigger_rule": "all_done"}


def _export(trial: Trial) -> str:
    """In the command and not in the node's environment, which the agent shares."""
    folder = os.path.dirname(trial.cases.path) or trial.cwd
    return f"export PLAIT_TRIAL_DIR={shlex.quote(folder)}"


def _copying(trial: Trial, task: Task) -> Iterator[str]:
    for name, source in task.files.items():
        target = f"./{os.path.relpath(os.path.join(trial.cwd, name), trial.repository)}"
        yield shlex.join(["mkdir", "-p", os.path.dirname(target)])
        yield shlex.join(["cp", "-R", f"{source}/." if os.path.isdir(source) else source, target])


def _setup(trial: Trial) -> str:
    if not trial.cases.tasks:
        return ""
    root, steps = f"{trial.repository}/", []
    # A skill's folder that holds the working folder is the project too, and must stay.
    hidden = [
        path.removeprefix(root)
        for path in trial.copies
        if path.startswith(root) and not f"{trial.cwd}/".startswith(f"{path}/")
    ]
    steps += [shlex.join([*_WORKTREES, "hide", *hidden])] if hidden else []
    steps += [f"(\n{trial.cases.setup}\n)"] if trial.cases.setup else []
    for task in trial.cases.tasks:
        if own := " &&\n".join(filter(None, (*_copying(trial, task), task.setup))):
            steps.append(f'case "$PLAIT_LANE" in {task.id}.*) (\n{own}\n) esac')
    if any(case.needs_evidence for case in trial.design.cases):
        steps.append(shlex.join([*_WORKTREES, "mark"]))
    return _literal(" &&\n".join([_export(trial), *steps])) if steps else ""
