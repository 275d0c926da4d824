from argparse import Namespace

from plait.cli.arguments import Parser
from plait.cli.output import err, out, out_json
from plait.context.page import shown
from plait.context.starters import LAYOUTS, create, place_for, starter
from plait.errors import EXIT_DONE
from plait.invocation import command

EXAMPLES = """
plait context new skill release-notes --description "Writes release notes. Use when asked for them."
plait context new agent test-reader --user
plait context new rule migrations --paths "db/migrations/**"
"""


def configure(parser: Parser) -> None:
    add = parser.add_argument
    add("kind", choices=tuple(LAYOUTS), help="what to write")
    add("name", metavar="NAME", help="lower-case words joined by hyphens")
    add("--description", metavar="TEXT", default="", help="what it does, and when to use it")
    add("--paths", metavar="GLOB", action="append", default=[], help="load a rule only for these")
    add("--host", choices=("claude", "codex"), default="claude", help="in whose folder (claude)")
    parser.switch("--user", help="for all your projects, not this one")
    parser.json_switch()


def execute(arguments: Namespace) -> int:
    kind, name = arguments.kind, arguments.name
    path = place_for(kind, name, arguments.host, for_user=arguments.user)
    create(path, starter(kind, name, arguments.description, arguments.paths))
    if arguments.json:
        out_json({"kind": kind, "name": name, "path": str(path)})
    else:
        out(f"wrote {shown(str(path))}")
        err(
            "Fill it in, then check it:",
            f"  {command('context', 'lint', shown(str(path)), '--hints')}",
        )
    return EXIT_DONE
