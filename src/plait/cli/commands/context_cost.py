import os
from argparse import Namespace
from collections.abc import Iterator
from typing import Any, get_args

from plait.cli.arguments import Parser, at_least_zero
from plait.cli.output import err, out, out_json
from plait.context.cost import session_cost
from plait.context.ledger import Entry, Ledger, Loaded
from plait.context.page import is_inside, shown
from plait.errors import EXIT_DONE, EXIT_FAILED
from plait.text import counted, listed, tokens_in

EXAMPLES = """
plait context cost
plait context cost --host codex --json
plait context cost --max-tokens 6000
"""

_TITLES = {"always": "ALWAYS", "on-demand": "ON DEMAND", "per-spawn": "PER SPAWN"}
_MOST_ROWS = 10

Row = tuple[str, int, str]


def configure(parser: Parser) -> None:
    add = parser.add_argument
    add("--host", choices=("claude", "codex"), default="claude", help="whose session (claude)")
    add("--model", default="", help="the Claude model, which sets the skill listing's budget")
    add("--max-tokens", metavar="N", type=at_least_zero, help="exit 1 if more than N always load")
    parser.switch("--all", help="list every file, not just the largest")
    parser.json_switch()


def execute(arguments: Namespace) -> int:
    ledger = session_cost(os.getcwd(), arguments.host, model=arguments.model)
    if arguments.json:
        out_json(_as_json(ledger))
    else:
        _show(ledger, None if arguments.all else _MOST_ROWS)
    always, limit = tokens_in(ledger.chars("always")), arguments.max_tokens
    if limit is not None and always > limit:
        err(f"plait: about {always:,} tokens always load, which is over the limit of {limit:,.0f}")
        return EXIT_FAILED
    return EXIT_DONE


def _sized(chars: int) -> dict[str, int]:
    return {"chars": chars, "estimated_tokens": tokens_in(chars)}


def _as_json(ledger: Ledger) -> dict[str, Any]:
    listing = ledger.listing
    return {
        "host": ledger.host,
        "cwd": ledger.cwd,
        "totals": {when.replace("-", "_"): _sized(ledger.chars(when)) for when in get_args(Loaded)},
        "files": [entry._asdict() | _sized(entry.chars) for entry in ledger.files],
        "listing": {
            **_sized(listing.chars),
            "bundled_chars": listing.bundled_chars,
            "budget_chars": listing.budget,
            "dropped": [skill.name for skill in listing.dropped],
        },
        "skills": [skill._asdict() for skill in ledger.skills],
        "agents": [agent._asdict() for agent in ledger.agents],
        "prompt_chars": ledger.prompt_chars,
        "heading_chars": ledger.heading_chars,
        "skipped": [skipped._asdict() for skipped in ledger.skipped],
        "uncounted": ledger.uncounted,
    }


def _short(path: str) -> str:
    path, home = shown(path), os.path.expanduser("~")
    return f"~/{os.path.relpath(path, home)}" if is_inside(path, home) else path


def _rows(ledger: Ledger, loaded: Loaded, most: int | None) -> Iterator[Row]:
    entries, rest = ledger.entries(loaded), list[Entry]()
    spawns = {agent.path: agent.spawn_chars for agent in ledger.agents}
    if loaded != "always":
        entries.sort(key=lambda entry: -entry.chars)
        entries, rest = entries[:most], entries[most:] if most else []
    for entry in entries:
        note = entry.note or f"{entry.source} {entry.kind}"
        if entry.kind in ("skill", "command"):
            note = f"{entry.source} {entry.kind} {entry.note}"
        elif entry.kind == "agent":
            note = f"agent {entry.note}; {spawns[entry.path]:,} with all that it is given"
        yield _short(entry.path), entry.chars, note
    if rest:
        yield f"and {len(rest):,} more", sum(entry.chars for entry in rest), "--all lists them"
    if loaded == "always":
        yield from _lists(ledger)


def _lists(ledger: Ledger) -> Iterator[Row]:
    listing = ledger.listing
    count = counted(sum(bool(skill.listed_chars) for skill in ledger.skills), "skill")
    budget = f"; the budget is {listing.budget:,}" if listing.budget else ""
    yield (
        "the skill listing",
        listing.chars,
        f"{count}, and {listing.bundled_chars:,} bundled{budget}",
    )
    if ledger.agents:
        yield "the agent listing", ledger.agent_listing_chars, counted(len(ledger.agents), "agent")
    if ledger.heading_chars:
        yield "headings", ledger.heading_chars, "what the host writes around these"
    if ledger.prompt_chars:
        yield "Plait's reminder", ledger.prompt_chars, "again with each prompt"


def _show(ledger: Ledger, most: int | None) -> None:
    table = []
    for loaded in get_args(Loaded):
        if rows := list(_rows(ledger, loaded, most)):
            table.append([_TITLES[loaded], f"{'CHARS':>9}", f"{'~TOKENS':>8}", ""])
            for name, chars, note in [*rows, ("total", ledger.chars(loaded), "")]:
                table.append([name, f"{chars:>9,}", f"{tokens_in(chars):>8,}", note])
            table.append([""] * 4)
    width = max(len(row[0]) for row in table)
    out(*(f"{name:<{width}}{chars}{count}  {note}".rstrip() for name, chars, count, note in table))
    if dropped := [skill.name for skill in ledger.listing.dropped]:
        names = listed(dropped, most or len(dropped))
        out(f"The listing is full, so these lose their descriptions: {names}")
    out(*(f"Not loaded: {_short(path)}: {reason}" for path, reason in ledger.skipped[:most]))
    if most and len(ledger.skipped) > most:
        out(f"Not loaded: {len(ledger.skipped) - most:,} more, which --all lists")
    out(*(f"Not counted: {text}" for text in ledger.uncounted))
    out("Tokens are estimates, at 4 characters each. The host's own prompt and tools are extra.")
