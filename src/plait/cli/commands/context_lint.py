import os
from argparse import Namespace

from plait.cli.arguments import Parser
from plait.cli.findings import (
    add_finding_flags,
    as_json,
    choices_from,
    format_of,
    report,
    summary,
    targets_from,
)
from plait.cli.output import err, out_json, out_table
from plait.context.findings import LINT_RULES, RULES, Finding
from plait.context.page import shown
from plait.context.repository import Repositories
from plait.errors import EXIT_DONE
from plait.process.git import repository_root
from plait.text import counted

EXAMPLES = """
plait context lint
plait context lint ~/.claude --hints
plait context lint --fix
plait context lint --strict --format github
"""


def configure(parser: Parser) -> None:
    add_finding_flags(parser)
    parser.switch("--hints", help="show hints too")
    parser.switch("--portable", help="hold every skill to the Agent Skills specification")
    parser.switch("--fix", help="make the mechanical changes")
    parser.switch("--fix-removals", help="as --fix, and also delete lines that do nothing")
    parser.switch("--rules", help="list the rules")


def execute(arguments: Namespace) -> int:
    if arguments.rules:
        return _list_rules(format_of(arguments) == "json")
    choices, files = choices_from(arguments), 0

    def check() -> list[Finding]:
        nonlocal files
        repositories = Repositories()
        if not arguments.paths and (root := repository_root(os.getcwd())):
            repositories[root].read_ahead()
        from plait.context.lint import lint  # The rules load while git works.

        targets = targets_from(arguments, choices)
        files = sum(map(len, targets))
        return lint(targets, choices, portable=arguments.portable, repositories=repositories)

    if arguments.fix or arguments.fix_removals:
        from plait.context.lint.fixing import fix_all

        fixed, findings = fix_all(check, may_remove=arguments.fix_removals)
    else:
        fixed, findings = [], check()
    err(*(f"fixed {shown(one.fix.path)} [{one.rule}]" for one in fixed if one.fix))
    wanted = [one for one in findings if arguments.hints or one.severity != "hint"]
    exit_code = report(arguments, wanted, files=files, fixed=list(map(as_json, fixed)))
    if format_of(arguments) == "text":
        err(" ".join([summary(wanted, files), *_offers(wanted, len(findings) - len(wanted))]))
    return exit_code


def _offers(findings: list[Finding], hidden: int) -> list[str]:
    removals = [one.fix.is_removal for one in findings if one.fix]
    offers = {
        f"--fix mends {removals.count(False):,}.": removals.count(False),
        f"--fix-removals deletes {removals.count(True):,}.": removals.count(True),
        f"--hints shows {counted(hidden, 'hint')}.": hidden,
    }
    return [offer for offer, count in offers.items() if count]


def _list_rules(as_json: bool) -> int:
    rules = [
        {"rule": name, "command": "lint" if name in LINT_RULES else "review", **rule._asdict()}
        for name, rule in RULES.items()
    ]
    if as_json:
        out_json({"rules": rules})
    else:
        out_table([list(map(str.upper, rules[0])), *(list(rule.values()) for rule in rules)], 0)
    return EXIT_DONE
