import json
import sys
from argparse import Namespace
from collections.abc import Callable

from plait.cli.arguments import Parser
from plait.cli.output import err, out, out_json, out_table
from plait.cli.skills import chosen_router, chosen_verb, router_flags, wants_json
from plait.errors import EXIT_DONE, EXIT_FAILED, PlaitError
from plait.invocation import command
from plait.skills import Answer, Router
from plait.text import one_line

EXAMPLES = """
plait skills route "proofread this chapter" --explain
plait skills route "my container exits at once" --suggest
plait skills route "plot last month's sales" --skills-dir ./skills --json
echo '{"request": "merge these PDFs"}' | plait skills route --batch
"""


def configure(parser: Parser) -> None:
    parser.add_argument("request", metavar="REQUEST", nargs="*", help="what you want done")
    parser.switch("--batch", help='answer each {"request": ...} line of stdin with a line of JSON')
    parser.switch("--explain", "--debug", help="show how each skill was scored")
    parser.switch("--json", help="print JSON, as when stdout is not a terminal")
    router_flags(parser)


def execute(arguments: Namespace) -> int:
    if arguments.batch and arguments.request:
        raise PlaitError("--batch reads its requests from stdin; leave out REQUEST")
    request = " ".join(arguments.request)
    if not arguments.batch and not request.strip():
        raise PlaitError("the request is missing or empty; see `plait skills route --help`")
    with chosen_router(arguments, auto_refresh=False) as router:
        router.refresh()
        if faults := router.faults():
            more = f" (and {len(faults) - 1:,} more in `plait skills list`)" * (len(faults) > 1)
            err(f"note: {one_line(faults[0], 1000)}{more}")
        route = chosen_verb(arguments, router)
        if arguments.batch:
            return _answer_lines(router, route, arguments.explain)
        answer = route(request)
        if wants_json(arguments):
            out_json(answer.as_json(explain=arguments.explain))
            return EXIT_DONE
        _show(answer, router, arguments.explain)
        if not answer.ranking and not router.skills():
            places = dict.fromkeys(place.path for place in router.library.places)
            err("There is no skill in:", *(f"  {path}" for path in places))
        elif answer.status != "matched" and not arguments.explain and answer.ranking:
            err(f"To see why: {command(*sys.argv[1:3], '--explain', *sys.argv[3:])}")
    return EXIT_DONE


def _answer_lines(router: Router, route: Callable[[str], Answer], explain: bool) -> int:
    """A bad line gets an `error` line, so that the answers stay in step with the requests."""
    code, number, unfinished = EXIT_DONE, 0, bytearray()
    is_open = sys.stdin is not None
    while is_open:
        chunk = sys.stdin.buffer.read1(1 << 16)  # type: ignore[union-attr]
        is_open = bool(chunk)
        unfinished += chunk
        if is_open and b"\n" not in chunk:
            continue
        lines = unfinished.split(b"\n")
        unfinished = lines.pop() if is_open else bytearray()
        router.refresh()  # Once for all the requests that have arrived by now.
        for line in lines:
            number += 1
            if not line.strip():
                continue
            if (request := _request_in(line)) is not None:
                out_json(route(request).as_json(explain=explain), indent=None)
                continue
            problem = f'line {number} of stdin is not UTF-8 JSON like {{"request": "text"}}'
            out_json({"error": problem}, indent=None)
            err(f"plait: {problem}")
            code = EXIT_FAILED
    return code


def _request_in(line: bytearray) -> str | None:
    try:
        request = json.loads(line)["request"]
    except (ValueError, KeyError, TypeError, RecursionError):
        return None
    return request if isinstance(request, str) else None


def _show(answer: Answer, router: Router, explain: bool) -> None:
    if answer.plan:
        jobs = (job.skill + (f" ({job.command})" if job.command else "") for job in answer.plan)
        out(one_line(f"matched: {', then '.join(jobs)}", 400))
    else:
        out(one_line(f"{answer.status.replace('_', ' ')}: {answer.reason}", 400))
    shown = answer.ranking if explain else answer.plan or answer.candidates
    if shown:
        out("")
        rows = [[entry.skill, f"{entry.confidence:.2f}", entry.reason] for entry in shown]
        out_table([["SKILL", "CONFIDENCE", "WHY"], *rows], coloured=1)
    if explain:
        for entry in shown:
            lines = (f"  {one_line(step, 200)}" for step in entry.steps)
            out("", one_line(f"{entry.skill}: {entry.path}", 400), *lines)
        limits = (f"{name} {value}" for name, value in router.thresholds._asdict().items())
        out("", f"thresholds: {', '.join(limits)}")
