from argparse import Namespace

from plait.app.options import LegOptions
from plait.app.reviews import review_batches
from plait.capabilities import (
    DEFAULT_RUNTIME,
    NATIVE_RUNTIMES,
)
from plait.cli.arguments import Parser, at_least_zero
from plait.cli.findings import (
    add_finding_flags,
    choices_from,
    format_of,
    report,
    summary,
    targets_from,
)
from plait.cli.output import err, out, out_json
from plait.cli.terminal import Terminal
from plait.context.review import plan_batches
from plait.context.suppression import unsuppressed
from plait.driver.starting import require_program
from plait.errors import EXIT_DONE, EXIT_FAILED, EXIT_PAUSED, PlaitError
from plait.money import total
from plait.text import counted, tokens_in

EXAMPLES = """
plait context review
plait context review CLAUDE.md .claude/rules --json
plait context review ~/.claude --dry-run
"""


def configure(parser: Parser) -> None:
    add = parser.add_argument
    add_finding_flags(parser)
    add("--runtime", choices=NATIVE_RUNTIMES, help="the agent CLI that reviews (claude)")
    add("--max-calls", metavar="N", type=at_least_zero, default=10, help="refuse to need more (10)")
    add("--budget-usd", metavar="USD", type=at_least_zero, help="pause at this cost")
    parser.switch("--dry-run", help="only say how many calls it would take")
    parser.switch("--again", help="ask anew about files that were reviewed as they are")
    parser.switch("--use-api-key", help="keep API keys in the agent's environment")


def execute(arguments: Namespace) -> int:
    choices, runtime = choices_from(arguments), arguments.runtime or DEFAULT_RUNTIME
    targets = targets_from(arguments, choices)
    err(*(f"note: {one.path} is left out: {one.message}" for one in targets.unreadable))
    batches = plan_batches(targets.pages, runtime)
    due = [batch for batch in batches if arguments.again or not batch.is_answered]
    size = tokens_in(sum(len(text) for batch in due for text in batch.quotes.values()))
    plan = f"{counted(len(targets.pages), 'file')}: {counted(len(due), 'call')} to {runtime}"
    plan += f", with about {size:,} tokens of them" if due else ""
    if reused := len(batches) - len(due):
        plan += f"; {counted(reused, 'earlier answer')} can be used again"
    if arguments.dry_run:
        if format_of(arguments) == "json":
            out_json({"files": len(targets.pages), "calls": len(due), "estimated_tokens": size})
        else:
            out(plan)
        return EXIT_DONE
    if 0 < arguments.max_calls < len(due):
        raise PlaitError(f"{plan}; name fewer files, or allow it with --max-calls {len(due)}")
    if due:
        require_program(runtime)
    err(f"Reviewing {plan}")
    options = LegOptions(budget_usd=arguments.budget_usd, use_api_key=arguments.use_api_key)
    outcomes = review_batches(batches, options, Terminal(), again=arguments.again)
    found = (one for outcome in outcomes for one in outcome.findings)
    findings = unsuppressed(found, targets.pages, choices)
    cost, ending = total(o.cost for o in outcomes), outcomes[-1].ending if outcomes else None
    discarded = sum(outcome.discarded for outcome in outcomes)
    exit_code = report(
        arguments,
        findings,
        files=len(targets.pages),
        complete=not ending,
        discarded=discarded,
        cost_usd=cost.as_number(),
        cost_unknown=bool(cost.unknown),
    )
    if discarded:
        err(f"note: {counted(discarded, 'finding')} quoted nothing in the files, and went unshown")
    if ending:
        err(f"plait: the review is not complete: {ending.detail}")
        err(f"Cost: {cost.describe()}. The same command goes on from here.")
        return EXIT_PAUSED if ending.outcome == "paused" else EXIT_FAILED
    err(f"{summary(findings, len(targets.pages))} Cost: {cost.describe()}.")
    return exit_code
