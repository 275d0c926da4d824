"""A trial's file: the prompts, the tasks, and how the agents run."""

import os
import re
from typing import Any

import msgspec
from msgspec import Struct

from plait.capabilities import (
    DEFAULT_RUNTIME,
    NATIVE_RUNTIMES,
)
from plait.graph.keys import NODE, VERIFY
from plait.graph.problems import Report, Unreadable
from plait.graph.shapes import Choice, Duration, Fields, Key, ListOf, Number, Text
from plait.graph.tree import Map, Scalar, Value, read_tree
from plait.text import did_you_mean, one_line
from plait.trials.graders import Grader

# In a skill's folder. No agent is given anything in it.
FOLDER = "evals"
DEFAULT_PATH = f"{FOLDER}/trial.yaml"


class Task(Struct):
    id: str
    prompt: str
    check: str = ""
    check_timeout: str = "2m"
    reply_matches: str = ""
    setup: str = ""
    rubric: list[str] = []
    # The rest come from cases in other tools' formats.
    expected: str = ""
    graders: list[Grader] = []
    files: dict[str, str] = {}
    """What to copy into the working folder: each name there, and its path now."""
    runs: int = 0
    model: str = ""
    timeout: str = ""
    env: dict[str, str] = {}


class Cases(Struct):
    path: str = ""
    """Of the file, if there is one."""
    should_fire: list[str] = []
    should_not_fire: list[str] = []
    tasks: list[Task] = []
    runs: int = 5
    runtime: str = DEFAULT_RUNTIME
    model: str = ""
    effort: str = ""
    allowed_tools: list[str] = msgspec.field(
        default_factory=lambda: ["Read", "Glob", "Grep", "Edit", "Write"]
    )
    timeout: str = "20m"
    attempt_budget_usd: float = 0
    setup: str = ""
    judge_model: str = ""
    sources: list[str] = []
    """The files and folders of cases in other tools' formats."""
    notes: list[str] = []
    """What those ask for that is not honoured."""


class _Words(Text):
    def fault(self, text: str, key: str) -> tuple[str, str] | None:
        return None if text.strip() else (f"'{key}' is empty", "write it, or leave it out")


class _Statements(ListOf):
    """A list, or one statement alone."""

    def decode(self, value: Value, key: str, report: Report) -> Any:
        if isinstance(value, Scalar):
            return [self.item.decode(value, key, report)]
        return super().decode(value, key, report)


class _Id(Text):
    def fault(self, text: str, key: str) -> tuple[str, str] | None:
        if re.fullmatch("[A-Za-z0-9][A-Za-z0-9_-]{0,59}", text):
            return None
        rule = "use up to 60 letters, digits, '_' and '-', a letter or digit first"
        return f"'{one_line(text, 60)}' is not a valid id", rule


def _unknown_key(holder: Map, name: str, fields: Fields, report: Report) -> None:
    hint = did_you_mean(name, fields.keys, f"the keys here are {', '.join(fields.keys)}")
    report.error(holder.keys[name], f"unknown key '{name}'", hint)


TASK = Fields(
    {
        "id": Key(_Id(), "The task's name."),
        "prompt": Key(_Words(), "What the agent is told.", required=True),
        "check": Key(_Words(), "A shell command that exits 0 if the task is done."),
        "check_timeout": Key(Duration("10m"), VERIFY.keys["timeout"].description),
        "reply_matches": Key(VERIFY.keys["output_matches"].shape, "What the reply must hold."),
        "rubric": Key(_Statements(_Words()), "Statements that a model must find true of the work."),
        "setup": Key(_Words(), "A shell command that prepares this task's worktrees."),
    },
    _unknown_key,
)
TRIAL = Fields(
    {
        "should_fire": Key(ListOf(_Words()), "Prompts that call for the skill."),
        "should_not_fire": Key(ListOf(_Words()), "Prompts that do not."),
        "tasks": Key(ListOf(TASK), "Work that the skill should help with."),
        "runs": Key(Number(whole=True, least=1), "Attempts at each case, in each arm."),
        "runtime": Key(Choice(*NATIVE_RUNTIMES), "The agent CLI."),
        **{name: NODE.keys[name] for name in ("model", "effort", "allowed_tools")},
        "judge_model": NODE.keys["model"],
        "timeout": NODE.keys["timeout"],
        "attempt_budget_usd": Key(Number(least=0), "The most that one attempt may cost."),
        "setup": Key(_Words(), "A shell command that prepares every worktree."),
    },
    _unknown_key,
)


def read_cases(path: str, report: Report) -> Cases | None:
    """None if the report has errors."""
    try:
        tree = read_tree(path, report)
        if not isinstance(tree, Map):
            hint = "give it 'should_fire', 'should_not_fire' or 'tasks'"
            raise Unreadable(tree.place, "a trial's file must be a map", hint)
    except Unreadable as error:
        report.error(*error.problem[:3])
        return None
    data: dict[str, Any] = TRIAL.decode(tree, "trial", report)
    for task in tree.items("tasks"):
        if not isinstance(task, Map):
            continue
        if not (any(map(task.text, ("check", "reply_matches", "rubric"))) or task.items("rubric")):
            hint = "add 'check', a command that exits 0 if it is done, 'reply_matches' or 'rubric'"
            report.error(task.place, "nothing judges this task", hint)
    if report.errors:
        return None
    data["tasks"] = [{"id": "", **task} for task in data.get("tasks", ())]
    return msgspec.convert(data | {"path": os.path.realpath(path)}, Cases)
