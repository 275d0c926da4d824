from argparse import Namespace

from plait.cli.arguments import Parser
from plait.cli.pins import save_and_report
from plait.hosts.selection import Selection

EXAMPLES = """
plait skills suggest on
plait skills suggest off docker
"""


def configure(parser: Parser) -> None:
    parser.add_argument("state", choices=("on", "off"), help="whether each prompt is routed")
    help = "mute or unmute only these skills; the model can still choose a muted one itself"
    parser.add_argument("names", nargs="*", metavar="NAME", help=help)
    parser.json_switch()


def execute(arguments: Namespace) -> int:
    def switch(now: Selection) -> Selection:
        if not arguments.names:
            return now._replace(suggest=arguments.state == "on")
        if arguments.state == "off":
            return now._replace(muted=(*now.muted, *arguments.names))
        return now._replace(muted=tuple(name for name in now.muted if name not in arguments.names))

    return save_and_report(arguments, switch)
