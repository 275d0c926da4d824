from argparse import Namespace

from plait.cli.arguments import Parser
from plait.cli.output import err, out, out_json, out_table
from plait.cli.skills import chosen_router, chosen_verb, router_flags
from plait.errors import EXIT_DONE
from plait.skills.gold import FIGURES, figures_of, read_cases
from plait.text import counted, listed, one_line

EXAMPLES = """
plait skills benchmark --gold cases.json
plait skills benchmark --gold cases.jsonl --skills-dir ./skills --semantic --json
"""

_SHOWN = 20


def configure(parser: Parser) -> None:
    help = 'JSON or JSON lines of cases such as {"request": "...", "skills": ["name"]}'
    parser.add_argument("--gold", metavar="FILE", required=True, help=help)
    router_flags(parser)
    parser.json_switch()


def execute(arguments: Namespace) -> int:
    cases = read_cases(arguments.gold)
    with chosen_router(arguments, auto_refresh=False) as router:
        router.refresh()
        known = {skill.name for skill in router.skills()}
        route = chosen_verb(arguments, router)
        results = [(case, route(case.request)) for case in cases]
    named = {name for case in cases for name in (*case.skills, *case.alternatives)}
    if unknown := sorted(named - known):
        err(
            f"warning: {arguments.gold} names skills that are not in the library: {listed(unknown)}"
        )
    figures = figures_of(results)
    misses = [(case, answer) for case, answer in results if not case.is_met_by(answer)]
    correct = len(cases) - len(misses)
    if arguments.json:
        details = [{"case": case._asdict(), "answer": answer.as_json()} for case, answer in misses]
        out_json({"cases": len(cases), "correct": correct, **figures, "misses": details})
        return EXIT_DONE
    if misses:
        rows = [
            [
                one_line(case.request, 50),
                f"{case.status} {listed(case.skills, 3)}",
                f"{answer.status} {listed((e.skill for e in answer.plan or answer.candidates), 3)}",
            ]
            for case, answer in misses[:_SHOWN]
        ]
        out_table([["MISSED", "WANTED", "GOT"], *rows], coloured=1)
        out(
            *[f"and {len(misses) - _SHOWN:,} more; --json has them all"] * (len(misses) > _SHOWN),
            "",
        )
    out(f"{correct:,} of {counted(len(cases), 'case')} got the labelled decision and skills")
    for name, share in figures.items():
        if share is not None:
            out(f"  {name:<6}{share:6.1f}%  {FIGURES[name]}")
    return EXIT_DONE
