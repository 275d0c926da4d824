import os
import time
from argparse import ArgumentTypeError, Namespace
from collections.abc import Iterator

import msgspec

from plait.cli.arguments import Parser
from plait.cli.output import err, out, out_json, out_table
from plait.errors import EXIT_DONE
from plait.invocation import command
from plait.text import counted, listed, one_line, parse_duration, tokens_in
from plait.usage.audit import (
    DEFAULT_PROMPTS,
    LEAST_SESSIONS,
    Audit,
    SkillUse,
    audit,
)

EXAMPLES = """
plait skills audit
plait skills audit --since 14d --json
"""

_MOST = 10


def _age(text: str) -> float:
    if (seconds := parse_duration(text, days=True)) is None or seconds <= 0:
        raise ArgumentTypeError(f"'{text}' is not an age; write one such as 30d or 12h")
    return seconds


def _prompts(text: str) -> int:
    if not text.isdecimal() or len(text) > 9:
        raise ArgumentTypeError(f"'{text}' is not a whole number from 0 up")
    return int(text)


def configure(parser: Parser) -> None:
    add = parser.add_argument
    add("--since", metavar="AGE", type=_age, help="only this far back, such as 30d (default: all)")
    help = f"route this many of the newest prompts (default: {DEFAULT_PROMPTS})"
    add("--prompts", metavar="N", type=_prompts, default=DEFAULT_PROMPTS, help=help)
    parser.json_switch()


def execute(arguments: Namespace) -> int:
    since = time.time() - arguments.since if arguments.since else 0
    found = audit(os.getcwd(), since=since, prompts=arguments.prompts)
    if arguments.json:
        out_json(msgspec.to_builtins(found))
        return EXIT_DONE
    out(_summary(found), "")
    if found.skills:
        heading = [
            "SKILL",
            "USES",
            "SESSIONS",
            "LAST USED",
            "~LISTING",
            "~BODY",
            "~SPENT",
            "ADVICE",
        ]
        out_table([heading, *map(_row, found.skills)], coloured=7)
        out(
            "", "~ marks estimated tokens: in every session, in each use, and over this whole time."
        )
    else:
        out("Claude Code has no skills of yours in this folder.")
    out(*_advice(found), *_misses(found))
    if others := [f"{name} ({uses:,})" for name, uses in found.other_skills.items()]:
        out("", f"Used, but not installed here: {listed(others)}")
    err(*(f"note: {one_line(note, 1000)}" for note in found.notes))
    return EXIT_DONE


def _summary(found: Audit) -> str:
    runs = counted(found.runs, "Plait run")
    if not (found.first_at and found.last_at):
        return f"Found no sessions in {found.folder}, and {runs}."
    period = f"from {found.first_at[:10]} to {found.last_at[:10]}"
    return f"Read {counted(found.sessions, 'session')} {period} in {found.folder}, and {runs}."


def _row(skill: SkillUse) -> list[str]:
    ways = ", ".join(f"{count:,} {how}" for how, count in skill.uses_by.items())
    return [
        skill.name,
        ways or "0",
        f"{skill.sessions_listed:,}",
        (skill.last_used or "never")[:10],
        f"{tokens_in(skill.listing_chars):,}",
        f"{tokens_in(skill.body_chars):,}",
        f"{skill.listed_tokens + skill.loaded_tokens:,}",
        f"{skill.advice.replace('_', ' ')}: {skill.reason}",
    ]


def _advice(found: Audit) -> Iterator[str]:
    for advice, title, how in (
        ("remove", "Remove, as used under once a month", "Delete it"),
        (
            "manual_only",
            "Make manual-only, as the model seldom or never picks them",
            "The model then no longer loads one by itself; /NAME still does.\n"
            "  Add `disable-model-invocation: true` to its front matter",
        ),
    ):
        if skills := [skill for skill in found.skills if skill.advice == advice]:
            saved = tokens_in(sum(skill.listing_chars for skill in skills))
            plugins = any(skill.source == "plugin" for skill in skills)
            yield from ("", f"{title}: {listed(skill.name for skill in skills)}")
            yield f"  That frees about {counted(saved, 'token')} of every session's listing."
            yield f"  {how}{'; for one from a plugin, disable the plugin' * plugins}."
            for skill in (skill for skill in skills if skill.source == "plugin"):
                yield f"  {skill.name}: {skill.reason}"
    if found.skills and found.sessions < LEAST_SESSIONS:
        yield from ("", f"Advice needs {LEAST_SESSIONS} sessions or more.")


def _misses(found: Audit) -> Iterator[str]:
    if not found.missed:
        return
    among = f"of the newest {counted(found.prompts_routed, 'prompt')}"
    yield from ("", f"The router sees a skill that never fired in {len(found.missed):,} {among}:")
    for miss in found.missed[:_MOST]:
        yield f"  {miss.at[:10]}  {miss.skill}  {one_line(miss.prompt, 80)}"
    if more := len(found.missed[_MOST:]):
        yield f"  and {more:,} more; --json has them all"
    yield "Such a skill may need a better description rather than removal. To have it offered:"
    yield f"  {command('skills', 'suggest', 'on')}"
