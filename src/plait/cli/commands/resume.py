from argparse import SUPPRESS, Namespace

from plait.app.options import ResumeOptions
from plait.app.resume import preview_resume, resume_run
from plait.cli.arguments import Parser
from plait.cli.graphs import add_inputs
from plait.cli.leg_flags import add_cluster_flags, add_leg_flags, options_from
from plait.cli.output import out_json
from plait.cli.results import present
from plait.cli.terminal import Terminal
from plait.errors import EXIT_DONE
from plait.runs.catalog import find_run

EXAMPLES = """
plait resume last
plait resume last --approve ship --note "Looks right"
plait resume last --retry-failed
plait resume last --skip each/2
plait resume last --from review
plait resume last --reload --dry-run
"""


def configure(parser: Parser) -> None:
    add = parser.add_argument
    parser.run_id()
    what = parser.add_mutually_exclusive_group().add_argument
    what("--approve", metavar="GATE", action="append", default=[], help="pass a waiting gate")
    what("--reject", metavar="GATE", action="append", default=[], help="fail it, or send it back")
    what("--answer", metavar="NODE", help="answer its question with --note, and let it go on")
    what("--retry-failed", action="store_true", help="run failed nodes again")
    add("--note", metavar="TEXT", help="an answer, or a note that becomes the gate's artifact")
    help = "give up a failed node, or an item such as each/2, and go on without it"
    add("--skip", metavar="NODE", action="append", default=[], help=help)
    add("--from", metavar="NODE", dest="rerun", action="append", default=[], help="rerun from here")
    parser.switch("--reload", help="read the graph again, and rerun what changed or failed")
    add_inputs(parser)
    help = "use this shell's value of a variable, and not the one that the run began with"
    add("--take-env", metavar="NAME", action="append", default=[], help=help)
    parser.switch("--dry-run", help="only print what would run")
    add_leg_flags(parser)
    add_cluster_flags(parser)
    parser.runtime("must be the run's own")
    add("--verify-cmd", metavar="COMMAND", help="a plan's check; oh-my-graph's runs need it again")
    add("--verify-timeout", metavar="DURATION", help="for that check; 10m at most")
    parser.switch("--no-skill-activation", help=SUPPRESS)
    add("--times-asked", type=int, help=SUPPRESS)


def execute(arguments: Namespace) -> int:
    options, terminal = options_from(arguments, ResumeOptions), Terminal.for_leg(arguments)
    folder = find_run(arguments.run)
    if not arguments.dry_run:
        return present(resume_run(folder, options, terminal), arguments.json)
    plan = preview_resume(folder, options, terminal)
    out_json(plan) if arguments.json else terminal.reopening(plan)
    return EXIT_DONE
