from argparse import Namespace

from plait.cli.arguments import Parser
from plait.cli.output import err, out, out_json, out_table
from plait.cli.pins import status_line, working_folder
from plait.errors import EXIT_DONE
from plait.hosts.pins import copies_of
from plait.hosts.selection import load_selection
from plait.hosts.status import preview_session, snapshot, snapshot_of
from plait.invocation import command
from plait.skills.places import HOSTS

EXAMPLES = """
plait skills status
plait skills status --line
"""


def configure(parser: Parser) -> None:
    help = "whose skill wins when two hosts have one of a name (default: claude)"
    parser.add_argument("--host", choices=HOSTS, default="claude", help=help)
    parser.switch("--line", help="print one line, for a status line")
    parser.json_switch()


def execute(arguments: Namespace) -> int:
    selection, problem = load_selection()
    if problem:
        err(f"plait: {problem}; nothing is pinned until that is mended")
    if arguments.json:
        out_json(snapshot(working_folder(), arguments.host))
        return EXIT_DONE
    session = preview_session(selection, working_folder(), arguments.host)
    out(status_line(selection, len(session["unresolved"])))
    if arguments.line:
        return EXIT_DONE
    if selection.muted:
        out(f"Never suggested: {', '.join(selection.muted)}")
    if not (pins := selection.pins_in(working_folder())):
        out(f"`{command('skills', 'list')}` shows what you can pin.")
        return EXIT_DONE
    details = {copy.name: ["ready", copy.path] for copy in copies_of(session)}
    for name, (state, reason) in session["unresolved"].items():
        details[name] = [state, reason + "; its last good copy is used" * (name in details)]
    rows = [[n if n in selection.selected else f"{n} (this project)", *details[n]] for n in pins]
    out("")
    out_table([["SKILL", "STATE", "DETAIL"], *rows], 1)
    if injected := snapshot_of(selection, session, None)["injected"]:
        out("", f"Given in the latest session: {', '.join(injected)}")
    return EXIT_DONE
