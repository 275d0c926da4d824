"""From a skill and its cases to a design, validated before any paid call."""

import os
from collections import Counter
from typing import NamedTuple

from plait.capabilities import (
    capabilities_of,
    runtimes_where,
)
from plait.driver.skill_files import folder_name
from plait.errors import PlaitError
from plait.graph.model import MAX_NODES
from plait.process.commands import run_command
from plait.process.git import commit_of, repository_root, uncommitted
from plait.skills import Catalog, Library
from plait.trials.cases import FOLDER, Cases, Task
from plait.trials.design import Arm, Case, Design, Kind, Routed
from plait.trials.firing import route_prompts
from plait.trials.versions import Version

MAX_CALLS = MAX_NODES // 2  # An attempt at a task is two nodes, and a judgement two more.


class Trial(NamedTuple):
    design: Design
    cases: Cases
    versions: dict[str, Version]
    """By arm."""
    catalog: Catalog
    cwd: str
    repository: str
    base_commit: str

    @property
    def calls(self) -> int:
        return sum(map(self.design.attempts_at, self.design.cases)) + self.judge_calls

    @property
    def judge_calls(self) -> int:
        return sum(self.design.attempts_at(case) for case in self.design.cases if case.expectations)

    @property
    def copies(self) -> list[str]:
        """Every path at which an agent could find the skill or the trial's checks."""
        skills = [version.skill for version in self.versions.values()]
        installed = (*self.catalog.skills.values(), *self.catalog.shadowed)
        skills += (skill for skill in installed if skill.name == self.design.skill)
        paths = [skill.folder or skill.path for skill in skills]
        paths += [skill.path for skill in skills] + [self.cases.path] * bool(self.cases.path)
        paths += self.cases.sources
        paths += [os.path.join(skill.folder, FOLDER) for skill in skills if skill.folder]
        return sorted({*paths, *map(os.path.realpath, paths)})

    def warnings(self) -> list[str]:
        found = list(self.cases.notes)
        hashes = [arm.sha256 for arm in self.design.arms]
        if len(set(hashes)) == 1:
            found.append("the two versions are the same")
        if self.cases.tasks and self.base_commit:
            changes = uncommitted(self.repository)
            paths = (f"{self.repository}/{p}".rstrip("/") for p in (*changes[0], *changes[1]))
            hidden = tuple(f"{path}/" for path in self.copies if path != self.repository)
            if any(not f"{path}/".startswith(hidden) for path in paths):
                found.append("the worktrees start from HEAD, without your uncommitted changes")
        return found

    def require_repository(self) -> None:
        if self.cases.tasks and not self.base_commit:
            raise PlaitError(
                f"tasks run in worktrees, and {self.cwd} is not in a git repository with a commit; "
                "run the trial from one"
            )


def design_trial(
    version: Version,
    against: Version | None,
    cases: Cases,
    library: Library,
    catalog: Catalog,
    cwd: str,
    *,
    live: bool,
) -> Trial:
    subject = version.skill
    versions = {"with": version} | ({"against": against} if against else {})
    arms = [Arm(name, found.label, found.sha256) for name, found in versions.items()]
    arms += [] if against else [Arm("without")]
    for number, task in enumerate(cases.tasks, 1):
        task.id = task.id or f"task-{number}"
    paid = [_helping_case(task, cases) for task in cases.tasks]
    routed: list[Routed] = []
    if cases.should_fire or cases.should_not_fire:
        for arm, found in versions.items():
            if found.skill.is_manual_only:
                raise PlaitError(
                    f"{found.label} is manual-only, so it never fires; add --only helping"
                )
            routed += route_prompts(arm, versions, library, cases)
    if live:
        paid += _live_cases(cases)
    repository = repository_root(cwd) or ""
    base_commit = (repository and commit_of(repository, "HEAD")) or ""
    design = Design(subject.name, folder_name(subject), arms, cases.runs, paid, routed)
    trial = Trial(design, cases, versions, catalog, cwd, repository, base_commit)
    _require_sound(trial, live)
    return trial


def _helping_case(task: Task, cases: Cases) -> Case:
    graders = task.graders
    if not capabilities_of(cases.runtime).takes_tool_list:
        graders = [grader for grader in graders if not grader.needs_trace]
    if graders != task.graders:
        cases.notes.append(f"{task.id}: not honoured on {cases.runtime}: graders of tool calls")
    is_verified = bool(task.check or task.reply_matches or graders)
    if not (is_verified or task.rubric):
        raise PlaitError(f"nothing can judge '{task.id}' on {cases.runtime}; use another runtime")
    return Case(
        task.id, "helping", task.prompt, is_verified, graders, task.rubric, task.expected, task.runs
    )


def _live_cases(cases: Cases) -> list[Case]:
    """Their nodes pass whether or not the skill fires, so their ids claim nothing."""
    prompts: list[tuple[Kind, str]] = [("should_fire", prompt) for prompt in cases.should_fire]
    prompts += (("should_not_fire", prompt) for prompt in cases.should_not_fire)
    return [Case(f"prompt-{number}", *prompt) for number, prompt in enumerate(prompts, 1)]


def _require_sound(trial: Trial, live: bool) -> None:
    cases, ids = trial.cases, Counter(case.id.lower() for case in trial.design.cases)
    if repeated := [name for name, count in ids.items() if count > 1]:
        raise PlaitError(f"two cases have the id '{repeated[0]}'; rename one")
    if trial.calls > MAX_CALLS:
        raise PlaitError(f"{trial.calls:,} calls are over the limit of {MAX_CALLS:,}; lower --runs")
    graded = (case for case in trial.design.cases if case.graders and not case.expectations)
    if 2 * trial.calls + sum(map(trial.design.attempts_at, graded)) > MAX_NODES:
        raise PlaitError(f"this trial is over the limit of {MAX_NODES:,} nodes; lower --runs")
    if live and not trial.design.routed:
        raise PlaitError("--live needs prompts: 'should_fire' or 'should_not_fire'")
    for task in cases.tasks:
        _require_valid_shell(task)
    can = capabilities_of(cases.runtime)
    if live and not can.reports_skill_loads:
        able = runtimes_where(lambda other: other.reports_skill_loads)
        raise PlaitError(f"--live needs {able}: {cases.runtime} does not say when it loads a skill")
    if cases.tasks and can.skills_host and not can.hides_user_skills:
        _require_not_installed(trial, can.skills_host)


def _require_valid_shell(task: Task) -> None:
    """Otherwise every attempt would be paid for, and then fail."""
    if "\0" in task.check:
        raise PlaitError(f"the check of '{task.id}' holds a NUL character")
    if (parsed := run_command(["sh", "-n", "-c", task.check])).exit_code:
        raise PlaitError(f"the check of '{task.id}' is not valid for sh: {parsed.stderr.strip()}")


def _require_not_installed(trial: Trial, host: str) -> None:
    """A runtime that always loads the user's own skills would have this one in both arms."""
    seen = Library.installed(trial.cwd, hosts=[host], sources=("user", "managed")).read().skills
    names = {v.document.text_of("name") or v.skill.name for v in trial.versions.values()}
    for skill in seen.values():
        if skill.name in names:
            raise PlaitError(
                f"{host} would offer {skill.path} in both arms; for the trial, move "
                f"its folder out of {host}'s and give that path as NAME"
            )
