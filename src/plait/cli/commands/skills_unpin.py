from argparse import Namespace

from plait.cli.arguments import Parser
from plait.cli.output import err
from plait.cli.pins import names_argument, save_and_report
from plait.hosts.selection import Selection
from plait.text import did_you_mean

EXAMPLES = "plait skills unpin house-style"


def configure(parser: Parser) -> None:
    names_argument(parser)


def execute(arguments: Namespace) -> int:
    def unpin(now: Selection) -> Selection:
        for name in arguments.names:
            if name not in now.selected:
                hint = did_you_mean(name, now.selected, "there is nothing to unpin")
                err(f"plait: '{name}' is not pinned; {hint}")
        return now._replace(selected=tuple(n for n in now.selected if n not in arguments.names))

    return save_and_report(arguments, unpin)
