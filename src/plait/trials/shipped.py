"""The cases that a skill's author shipped, for skill-creator or for `claude plugin eval`."""

import json
import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import yaml
from msgspec import Struct

from plait.errors import PlaitError
from plait.front_matter import locate
from plait.skills import Skill
from plait.text import MIB, invalid_json, listed, pasting_hint, read_text, with_line_feeds
from plait.trials.cases import FOLDER, Cases, Task
from plait.trials.graders import Grader, compiled, fault_of

Json = dict[str, Any]
Shape = TypeVar("Shape")

_CASE_FILES = ("case.yaml", "prompt.md")
_FOR_PEOPLE = ("schema_version", "description", "tags", "plugins", "expected_outcome")


class _Statement(Struct):
    text: str = ""
    description: str = ""


class _Eval(Struct):
    """One item of skill-creator's `evals`."""

    prompt: str
    id: int | str = ""
    name: str = ""
    expected_output: str = ""
    files: list[str] = []
    expectations: list[str | _Statement] = []
    assertions: list[str | _Statement] = []


class _PluginCase(Struct):
    """A case of `claude plugin eval`, with `execution` and `context` merged into it."""

    name: str
    prompt: str = ""
    runs: int = 0
    model: str = ""
    timeout_seconds: int = 0
    allowed_tools: list[str] = []
    env: dict[str, str] = {}
    scaffold_script: str = ""
    graders: list[Json] = []


def find_shipped(skill: Skill) -> list[str]:
    """In the skill's own `evals`, and in its plugin's."""
    folder = Path(skill.path).parent
    owners = [folder] if skill.folder else []
    owners += [top for top in list(folder.parents)[:2] if (top / ".claude-plugin").is_dir()][:1]
    own = [str(path) for owner in owners if (path := owner / FOLDER / "evals.json").is_file()]
    return [*own, *(case for owner in owners for case in _cases_in(owner / FOLDER))]


def _cases_in(folder: Path) -> list[str]:
    found = (
        path for name in _CASE_FILES for up in ("", "*/", "*/*/") for path in folder.glob(up + name)
    )
    return sorted({str(path.parent) for path in found})


def named_by(path: str) -> list[str]:
    """The shipped cases that `--cases` names. None, if it is a file of Plait's own format."""
    if os.path.isdir(path):
        own = [file] if os.path.isfile(file := os.path.join(path, "evals.json")) else []
        return own + _cases_in(Path(path))
    if os.path.basename(path) == "evals.json" and os.path.isfile(path):
        return [path]
    if os.path.basename(path) in _CASE_FILES and os.path.isfile(path):
        return [os.path.dirname(os.path.abspath(path))]
    is_theirs = re.search(
        r'(?m)"evals"\s*:|^"?(?:evals|schema_version)"?:', read_text(path, 16 * MIB)
    )
    return [path] if is_theirs else []


class Reader:
    """Adds shipped cases to `cases`, with a note for all that it cannot honour."""

    def __init__(self, skill: Skill, cases: Cases, *, runs_scaffolds: bool) -> None:
        self._skill, self._cases, self._runs_scaffolds = skill, cases, runs_scaffolds
        self._source = ""

    def add(self, source: str) -> None:
        self._source = source
        self._cases.sources.append(os.path.realpath(source))
        if os.path.isdir(source):
            self._add_plugin_case(source, _merged_case(source))
        elif "evals" in (data := _load(source, read_text(source, 16 * MIB))):
            name = self._skill.name.rpartition(":")[2]
            if self._plugin_of(source) and data.get("skill_name", name) != name:
                self._note("left out, as its cases are for another skill")
                return
            self._note_unknown(data, ("skill_name", "evals"))
            for number, item in enumerate(self._typed(data["evals"], list[Json]), 1):
                self._add_eval(number, item)
        else:
            self._add_plugin_case(os.path.dirname(os.path.abspath(source)), _flat(data))

    def _plugin_of(self, source: str) -> str:
        """The plugin, if the file is in its `evals` and not in the skill's own."""
        owner = os.path.dirname(os.path.dirname(os.path.realpath(source)))
        is_own = self._skill.folder and owner == os.path.realpath(self._skill.folder)
        return owner if not is_own and os.path.isdir(f"{owner}/.claude-plugin") else ""

    def _note(self, text: str) -> None:
        if (note := f"{self._source}: {text}") not in self._cases.notes:
            self._cases.notes.append(note)

    def _note_unknown(self, data: Json, known: tuple[str, ...]) -> None:
        if unknown := [f"'{key}'" for key, value in data.items() if key not in known and value]:
            self._note(f"not honoured: {listed(unknown)}")

    def _typed(self, value: Any, shape: type[Shape]) -> Shape:
        try:
            return msgspec.convert(value, shape, strict=False)
        except msgspec.ValidationError as error:
            raise PlaitError(f"{self._source}: {error}") from None

    def _add_task(self, name: str, task: Task) -> None:
        if not (task.prompt.strip() and (task.rubric or task.graders)):
            self._note(f"'{name}' is left out, as it has no prompt or nothing to judge it by")
            return
        stem = task.id = re.sub(r"[^A-Za-z0-9_]+", "-", name).strip("-_")[:50] or "case"
        taken = {other.id.lower() for other in self._cases.tasks}
        for number in range(2, len(taken) + 2):
            task.id = f"{stem}-{number}" if task.id.lower() in taken else task.id
        self._cases.tasks.append(task)

    def _add_eval(self, number: int, item: Json) -> None:
        self._note_unknown(item, (*_Eval.__struct_fields__, "eval_name"))
        one = self._typed({key: value for key, value in item.items() if value is not None}, _Eval)
        written = (*one.expectations, *one.assertions)
        texts = (s if isinstance(s, str) else s.text or s.description for s in written)
        rubric = [text for text in texts if text.strip()]
        if not rubric and one.expected_output:
            rubric = [f"The result fits this description: {one.expected_output}"]
        top = self._plugin_of(self._source) or self._skill.folder or os.path.dirname(self._source)
        files = {os.path.normpath(name): self._inside(top, name) for name in one.files}
        prompt = one.prompt + f"\n\nInput files: {', '.join(files)}" * bool(files)
        task = Task("", prompt, rubric=rubric, expected=one.expected_output, files=files)
        self._add_task(f"eval-{number if one.id == '' else one.id}", task)

    def _inside(self, folder: str, name: str) -> str:
        """A stranger's cases must not hand the agent any other file of yours."""
        top = os.path.realpath(folder)
        is_plain = "\0" not in name and not os.path.normpath(name).startswith(("/", ".."))
        if not (is_plain and (path := os.path.realpath(f"{top}/{name}")).startswith(f"{top}/")):
            raise PlaitError(f"{self._source}: '{name}' is outside {folder}; move it there")
        if not os.path.exists(path):
            raise PlaitError(f"{self._source}: there is no {name} in {folder}")
        return path

    def _add_plugin_case(self, folder: str, data: Json) -> None:
        case = self._typed({"name": os.path.basename(folder)} | data, _PluginCase)
        graders = [{k: v for k, v in one.items() if v is not None} for one in case.graders]
        triggers = [self._typed(one | {"name": ""}, Grader) for one in graders if _is_trigger(one)]
        ours = [grader for grader in triggers if self._names_this_skill(grader)]
        if not ours and any(grader.min for grader in triggers):
            self._note("left out, as it is a case for another skill")
            return
        self._note_unknown(data, (*_PluginCase.__struct_fields__, *_FOR_PEOPLE))
        # A task is given the skill outright, so whether it would be chosen is measured apart.
        for grader in ours[:1] if case.prompt and not self._skill.is_manual_only else ():
            should = self._cases.should_not_fire if grader.max == 0 else self._cases.should_fire
            should.append(case.prompt)
        task = Task("", case.prompt, runs=max(case.runs, 0), model=case.model)
        task.timeout = f"{case.timeout_seconds}s" if case.timeout_seconds > 0 else ""
        task.env = {
            name: text for name, text in case.env.items() if re.fullmatch(r"EVAL_\w*", name)
        }
        if others := case.env.keys() - task.env.keys():
            self._note(f"not honoured: {listed(sorted(others))} in 'env', as only EVAL_ names are")
        for written in (one for one in graders if not _is_trigger(one)):
            self._add_grader(task, written)
        if ours and not (task.rubric or task.graders):
            return
        if lacking := [
            t for t in case.allowed_tools if t not in (*self._cases.allowed_tools, "Skill")
        ]:
            self._note(
                f"not honoured: {listed(lacking)} in 'allowed_tools'; grant with --allow-tool"
            )
        if case.scaffold_script and self._runs_scaffolds:
            task.setup = f"bash {shlex.quote(self._inside(folder, case.scaffold_script))}"
        elif case.scaffold_script:
            self._note("not honoured: 'scaffold_script'; read it, then add --scaffold to run it")
        self._add_task(case.name, task)

    def _names_this_skill(self, grader: Grader) -> bool:
        short = self._skill.name.rpartition(":")[2]
        plugins = (top.name for top in list(Path(self._skill.path).parents)[2:3])
        names = (self._skill.name, short, *(f"{plugin}:{short}" for plugin in plugins))
        try:
            pattern = compiled(grader.input_match)
        except re.error:
            return False
        return any(pattern.search(f'{{"skill":"{name}"}}') for name in names)

    def _add_grader(self, task: Task, written: Json) -> None:
        name, kind = str(written.get("name", written.get("type"))), written.get("type")
        if written.get("weight", 1) not in (1, "1"):
            self._note("not honoured: 'weight', as an attempt must pass every grader")
        if written.get("arm") == "with-only":
            fault = "it is for one arm only"
        elif kind == "llm":
            fault = "" if str(written.get("criteria") or "").strip() else "it has no 'criteria'"
            task.rubric += [] if fault else [str(written["criteria"]).strip()]
            if written.get("focus", "last_message") != "last_message":
                self._note("not honoured: 'focus', as the judge sees the reply, calls and changes")
        elif kind in ("regex", "file_exists", "tool_used", "tool_order"):
            grader = self._typed(written | {"name": name}, Grader)
            task.graders += [] if (fault := fault_of(grader)) else [grader]
        else:
            fault = f"Plait has no graders of type '{kind}'"
        if fault:
            self._note(f"not honoured: the grader '{name}', as {fault}")


def _is_trigger(grader: Json) -> bool:
    return (grader.get("type"), grader.get("tool")) == ("tool_used", "Skill")


def _load(path: str, text: str) -> Json:
    try:
        data = json.loads(text) if path.endswith(".json") else yaml.safe_load(text) or {}
    except json.JSONDecodeError as error:
        raise PlaitError(invalid_json(path, error)) from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        cause = pasting_hint(text) or error.problem
        raise PlaitError(f"{path}:{line}: not valid YAML: {cause}") from None
    except (ValueError, yaml.YAMLError, RecursionError) as error:
        raise PlaitError(f"{path}: {' '.join(str(error).split())}") from None
    if isinstance(data, list) and path.endswith("evals.json"):
        return {"evals": data}
    if not isinstance(data, dict):
        raise PlaitError(f"{path} must hold a map, such as one with 'evals'")
    return data


def _flat(data: Json) -> Json:
    inner = (data[key] for key in ("execution", "context") if isinstance(data.get(key), dict))
    pairs = (*data.items(), *(pair for part in inner for pair in part.items()))
    return {k: v for k, v in pairs if k not in ("execution", "context") and v is not None}


def _page(path: Path) -> tuple[Json, str]:
    text = with_line_feeds(read_text(path, MIB))
    header = locate(text)
    above = "\n" * text.count("\n", 0, header.start)  # So that an error names the file's line.
    return _load(str(path), above + header.source), text[header.body_start :].strip()


def _merged_case(folder: str) -> Json:
    """`prompt.md` overrides `case.yaml`, and the files in `graders` come after its graders."""
    data: Json = {}
    if os.path.isfile(path := f"{folder}/case.yaml"):
        data = _flat(_load(path, read_text(path, MIB)))
    if os.path.isfile(path := f"{folder}/prompt.md"):
        keys, body = _page(Path(path))
        data |= _flat(keys) | ({"prompt": body} if body else {})
    if isinstance(graders := data.get("graders", []), list):
        data["graders"] = [*graders, *_graders_in(Path(folder, "graders"))]
    return data


def _graders_in(folder: Path) -> Iterator[Json]:
    for path in sorted(folder.glob("*.md")):
        keys, body = _page(path)
        if keys:
            yield {
                "name": path.stem,
                "pattern" if keys.get("type") == "regex" else "criteria": body,
            } | keys
