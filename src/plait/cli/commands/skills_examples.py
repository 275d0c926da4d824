from argparse import Namespace

from plait.capabilities import DEFAULT_RUNTIME, NATIVE_RUNTIMES
from plait.cli.arguments import Parser, at_least_zero
from plait.cli.output import err, out, out_json
from plait.cli.skills import chosen_library, library_flags
from plait.errors import EXIT_DONE, EXIT_FAILED, PlaitError
from plait.invocation import command
from plait.skills import Skill
from plait.skills.examples import changing_examples, load_examples
from plait.text import counted, did_you_mean, one_line

EXAMPLES = """
plait skills examples --write --dry-run
plait skills examples --write --model haiku
plait skills examples docker --add "my container exits at once"
plait skills examples docker
"""


def configure(parser: Parser) -> None:
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="only these skills (default: all)")
    add("--add", metavar="REQUEST", help="keep a request that should have found this skill")
    add("--remove", metavar="REQUEST", help="drop one of this skill's examples")
    parser.switch("--write", help="have your agent write five for each skill that has none yet")
    parser.switch("--dry-run", help="with --write, only say how many calls it would take")
    add("--runtime", choices=NATIVE_RUNTIMES, help=f"the agent CLI that writes ({DEFAULT_RUNTIME})")
    add("--model", metavar="MODEL", help="the model that writes (the CLI's own default)")
    add("--max-calls", metavar="N", type=at_least_zero, default=10, help="refuse to need more (10)")
    add("--budget-usd", metavar="USD", type=at_least_zero, help="pause at this cost")
    parser.switch("--use-api-key", help="keep API keys in the agent's environment")
    library_flags(parser)
    parser.json_switch()


def execute(arguments: Namespace) -> int:
    is_edit = arguments.add is not None or arguments.remove is not None
    if is_edit and (len(arguments.names) != 1 or arguments.write):
        raise PlaitError("--add and --remove take one skill's NAME, and no --write")
    if arguments.dry_run and not arguments.write:
        raise PlaitError("--dry-run goes with --write")
    known = chosen_library(arguments).read().skills
    for name in arguments.names:
        if name not in known:
            hint = did_you_mean(name, known, "`plait skills list` shows those that there are")
            raise PlaitError(f"there is no skill '{name}'; {hint}")
    skills = [known[name] for name in dict.fromkeys(arguments.names or known)]
    if arguments.write:
        return _write(arguments, skills)
    if is_edit:
        _edit(skills[0], arguments.add, arguments.remove)
    _show(skills, as_json=arguments.json)
    return EXIT_DONE


def _edit(skill: Skill, added: str | None, removed: str | None) -> None:
    with changing_examples() as examples:
        if added is not None:
            examples.add(skill.name, added)
        if removed is not None:
            examples.remove(skill.name, skill.read(), removed)


def _show(skills: list[Skill], *, as_json: bool) -> None:
    examples = load_examples()
    found = {skill.name: examples.of(skill.name, skill.read()) for skill in skills}
    if as_json:
        out_json({"skills": [{"name": name, "examples": texts} for name, texts in found.items()]})
        return
    for name, texts in found.items():
        out(*([one_line(name, 200), *(f"  {one_line(t, 300)}" for t in texts)] if texts else ()))
    if bare := sum(not texts for texts in found.values()):
        writing = command("skills", "examples", "--write", "--dry-run")
        err(f"Plait keeps no examples for {counted(bare, 'skill')}; see `{writing}`")


def _write(arguments: Namespace, skills: list[Skill]) -> int:
    from plait.app.examples import plan_examples, write_examples
    from plait.app.options import LegOptions
    from plait.app.reports import higher_bounds
    from plait.cli.terminal import Terminal

    plan, runtime = plan_examples(skills), arguments.runtime or DEFAULT_RUNTIME
    summary = f"{counted(plan.skills, 'skill')} without examples: {counted(plan.calls, 'call')}"
    summary += f" left in run {plan.unfinished.state.id}" if plan.unfinished else f" to {runtime}"
    report = {"skills": plan.skills, "calls": plan.calls, "written": 0, "run_id": None}
    if arguments.dry_run or not plan.skills:
        out_json(report) if arguments.json else out(summary)
        return EXIT_DONE
    if 0 < arguments.max_calls < plan.calls:
        raise PlaitError(f"{summary}; name fewer skills, or allow it with --max-calls {plan.calls}")
    err(summary)
    options = LegOptions(budget_usd=arguments.budget_usd, use_api_key=arguments.use_api_key)
    result = write_examples(plan, runtime, arguments.model, options, Terminal(spares_stdout=True))
    state, left = result.run.state, plan_examples(skills).skills
    written, cost = plan.skills - left, state.cost
    if arguments.json:
        out_json(report | {"written": written, "run_id": state.id, "cost_usd": cost.as_number()})
    else:
        out(f"Kept examples for {counted(written, 'skill')}. Cost: {cost.describe()}.")
    if not left:
        return EXIT_DONE
    why = (state.finished and state.finished.detail) or "the agent wrote none"
    higher = higher_bounds(state) if result.run.status == "PAUSED" else []
    again = f"With {' '.join(higher)}, the" if higher else "The"  # A run's budget is its total.
    err(f"plait: {counted(left, 'skill')} left: {why}. {again} same command goes on from here.")
    return result.exit_code or EXIT_FAILED
