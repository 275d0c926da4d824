import os
import sys
from argparse import ArgumentTypeError, Namespace
from collections import Counter
from collections.abc import Iterator

import msgspec

from plait.app.options import LegOptions
from plait.app.prepare import require_valid
from plait.app.trials import start_trial
from plait.capabilities import (
    NATIVE_RUNTIMES,
    capabilities_of,
)
from plait.cli.arguments import Parser, whole_number
from plait.cli.graphs import Notes, argument_text
from plait.cli.leg_flags import add_leg_flags, options_from
from plait.cli.output import err, out, out_json, out_table
from plait.cli.results import present
from plait.cli.terminal import Terminal
from plait.cli.trial_report import describe_routing, describe_trial, points, sensitivity
from plait.driver.starting import require_program
from plait.errors import EXIT_DONE, PlaitError
from plait.graph.problems import Report
from plait.skills import Library, Skill
from plait.text import counted
from plait.trials.cases import DEFAULT_PATH, FOLDER, Cases, Task, read_cases
from plait.trials.results import TrialResult, past_trials
from plait.trials.shipped import Reader, find_shipped, named_by
from plait.trials.trial import Trial, design_trial
from plait.trials.versions import find_skill, other_version, read_version

EXAMPLES = """
plait skills eval pdf --should "merge these PDFs" --should-not "plot the data"
plait skills eval pdf --task "Merge a.pdf and b.pdf into ab.pdf" --check "qpdf --check ab.pdf"
plait skills eval pdf --dry-run
plait skills eval pdf --live --budget-usd 10
plait skills eval pdf --against HEAD
"""


def _words(text: str) -> str:
    if not text.strip():
        raise ArgumentTypeError("it is empty")
    return argument_text(text)


def configure(parser: Parser) -> None:
    add = parser.add_argument
    add("name", metavar="NAME", help="a skill's name, or the path of its folder")
    add(
        "--cases",
        metavar="FILE",
        help=f"prompts and tasks (default: those in the skill's {FOLDER}/)",
    )
    for flag, value, help in (
        ("--should", "PROMPT", "a prompt on which it should fire"),
        ("--should-not", "PROMPT", "a prompt on which it should not"),
        ("--task", "PROMPT", "work that it should help with"),
        ("--check", "COMMAND", "exits 0 if that task is done"),
    ):
        add(
            flag,
            metavar=value,
            type=_words,
            action="append",
            default=[],
            help=f"{help}; repeatable",
        )
    add("--allow-tool", metavar="RULE", action="append", default=[], help="one more tool for tasks")
    add("--only", choices=("firing", "helping"), help="measure just this")
    parser.switch("--scaffold", help="run the scaffold scripts of shipped cases")
    parser.switch("--live", help="measure firing in agent sessions too")
    add("--against", metavar="VERSION", help="compare with this git ref, path or skill")
    add(
        "--runs",
        metavar="N",
        type=whole_number(1),
        help="attempts at each case, in each arm (default: 5)",
    )
    add("--runtime", choices=NATIVE_RUNTIMES, help="the agent CLI (default: claude)")
    add("--model", metavar="MODEL", help="as the agent CLI names it")
    parser.switch("--dry-run", help="ask the router, state the number of calls, and stop")
    parser.switch("--yes", help="do not ask before spending")
    parser.switch("--past", help="list the skill's earlier trials instead")
    add_leg_flags(parser)


def execute(arguments: Namespace) -> int:
    cwd = os.getcwd()
    library = Library.installed(cwd)
    catalog = library.read()
    if arguments.past and (results := past_trials(arguments.name)):
        return _list_past(arguments.name, results, arguments.json)  # Even if the skill is gone.
    skill = find_skill(arguments.name, catalog.skills)
    if arguments.past:
        return _list_past(skill.name, past_trials(skill.name), arguments.json)
    cases, against = _cases(skill, arguments), None
    if arguments.against is not None:
        against = other_version(arguments.against, skill, catalog.skills, cases.path)
    version = read_version(skill, cases.path)
    trial = design_trial(version, against, cases, library, catalog, cwd, live=arguments.live)
    err(*(f"warning: {warning}" for warning in trial.warnings()))
    if trial.calls and not arguments.dry_run:
        return _run(trial, arguments)
    result = TrialResult(skill.name, trial.design.arms, trial.design.routed)
    if arguments.json:
        plan = {"planned_calls": trial.calls, "judge_calls": trial.judge_calls}
        more = {"cases": trial.design.cases, "notes": cases.notes}
        out_json(msgspec.to_builtins(result) | plan | msgspec.to_builtins(more))
    else:
        out(*describe_trial(result), *(["", *_bill(trial)] if trial.calls else []))
    return EXIT_DONE


def _cases(skill: Skill, arguments: Namespace) -> Cases:
    """Cases on the command line take the place of the file's, whose settings still hold."""
    default = os.path.join(skill.folder, DEFAULT_PATH) if skill.folder else ""
    path, cases = arguments.cases, Cases()
    shipped = [] if path is None else named_by(path)
    if (path is not None and not shipped) or os.path.exists(default):
        found = read_cases(path := default if path is None or shipped else path, report := Report())
        require_valid(report, path, Notes())
        assert found
        cases = found
    cases.allowed_tools += arguments.allow_tool
    if len(arguments.task) != len(arguments.check):
        raise PlaitError("each --task needs one --check: a command that exits 0 if it is done")
    if arguments.should or arguments.should_not or arguments.task:
        cases.should_fire, cases.should_not_fire = arguments.should, arguments.should_not
        cases.tasks = [
            Task("", *pair) for pair in zip(arguments.task, arguments.check, strict=True)
        ]
    elif shipped or (arguments.cases is None and not cases.tasks):
        if shipped:
            cases.should_fire, cases.should_not_fire, cases.tasks = [], [], []
        reader = Reader(skill, cases, runs_scaffolds=arguments.scaffold)
        for source in shipped or find_shipped(skill):
            reader.add(source)
    if arguments.only == "firing":
        cases.tasks = []
    elif arguments.only == "helping":
        cases.should_fire = cases.should_not_fire = []
    if not (cases.should_fire or cases.should_not_fire or cases.tasks):
        flags = {"firing": "--should PROMPT", "helping": "--task PROMPT --check COMMAND"}
        wanted = flags.get(arguments.only) or " or ".join(flags.values())
        file = f"list cases in {path or default}" if path or default else "give --cases FILE"
        err(*(f"warning: {note}" for note in cases.notes))
        raise PlaitError(f"there is nothing to try {skill.name} on; give {wanted}, or {file}")
    if is_another := arguments.runtime not in (None, cases.runtime):
        cases.runtime, cases.model, cases.judge_model = arguments.runtime, "", ""
    for task in cases.tasks:
        task.model = "" if arguments.model or is_another else task.model
        task.runs = 0 if arguments.runs else task.runs
    cases.runs, cases.model = arguments.runs or cases.runs, arguments.model or cases.model
    return cases


def _bill(trial: Trial) -> Iterator[str]:
    design, cases = trial.design, trial.cases
    calls = counted(trial.calls, "call")
    yield f"This trial makes {calls} to {cases.runtime}, each a whole session:"
    groups = Counter((case.kind, design.runs_of(case)) for case in design.cases)
    for (kind, runs), count in groups.items():
        arms = [arm.name for arm in design.arms_of(kind)]
        what = counted(count, "task" if kind == "helping" else f"{kind} prompt")
        each = f" x 2 arms ({', '.join(arms)})" * (len(arms) > 1)
        yield f"  {what} x {counted(runs, 'run')}{each}"
        if each and sum(other == kind for other, _ in groups) == 1:
            yield f"    {sensitivity(count * runs)}"
    if trial.judge_calls:
        judgements = counted(trial.judge_calls, "call")
        yield f"  {judgements} to a judge of written expectations, whose results are model-judged"
    if budget := cases.attempt_budget_usd * capabilities_of(cases.runtime).holds_budget:
        yield f"At ${budget:g} for each, that is about ${budget * trial.calls:.2f} at most."


def _is_agreed() -> bool:
    err("Go on? [y/N]")
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _run(trial: Trial, arguments: Namespace) -> int:
    trial.require_repository()
    require_program(trial.cases.runtime)
    asks = not arguments.yes and os.isatty(0) and os.isatty(2)
    if asks and trial.design.routed:
        err(*describe_routing(trial.design.routed), "")
    err(*_bill(trial))
    if asks and not _is_agreed():
        raise PlaitError("Nothing was spent.")
    terminal = Terminal(spares_stdout=arguments.json or arguments.detach)
    result = start_trial(trial, options_from(arguments, LegOptions), terminal)
    return present(result, arguments.json)


def _list_past(name: str, results: list[TrialResult], as_json: bool) -> int:
    rows = [["RUN", "VERSION", "MEASURE", "PASSED", "VERDICT"]]
    for result in results:
        for measure in result.measures:
            passed = ", ".join(f"{a.passed}/{a.attempts} {a.arm}" for a in measure.arms)
            gap = f": {points(measure.difference)}" if measure.difference else ""
            verdict = measure.verdict.replace("_", " ") + gap
            kind = measure.kind + " (model-judged)" * (measure.basis == "model-judged")
            rows.append([result.run_id or "", result.arms[0].sha256[:12], kind, passed, verdict])
    if as_json:
        out_json(msgspec.to_builtins(results))
    elif results:
        out_table(rows, coloured=4)
    else:
        out(f"{name} has had no trial that called an agent.")
    return EXIT_DONE
