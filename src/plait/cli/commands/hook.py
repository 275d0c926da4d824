"""Only its help comes from here: `main` passes a host's call straight on, which is quicker."""

from argparse import Namespace

from plait.cli.arguments import Parser
from plait.hosts.hook import run_hook
from plait.skills.places import HOSTS

EXAMPLES = """
echo '{"hook_event_name": "SessionStart", "session_id": "try", "cwd": "."}' | plait hook claude
"""


def configure(parser: Parser) -> None:
    parser.add_argument("host", choices=HOSTS, help="whose JSON is on stdin")
    parser.add_argument("--home", metavar="DIR", default="", help="Plait's home")
    help = "which of an event's hooks this is, when several share out its text (default: 1/1)"
    parser.add_argument("--part", metavar="K/N", default="1/1", help=help)


def execute(arguments: Namespace) -> int:
    run_hook([arguments.host, "--home", arguments.home, "--part", arguments.part])
