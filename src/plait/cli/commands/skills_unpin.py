from argparse import Namespace

from plait.cli.arguments import Parser
from plait.cli.output import err
from plait.cli.pins import names_argument, save_and_report, working_folder
from plait.hosts.selection import Selection
from plait.text import did_you_mean

EXAMPLES = "plait skills unpin house-style"


def configure(parser: Parser) -> None:
    names_argument(parser)
    parser.switch("--project", help="only this project's pin, and not one for all projects")


def execute(arguments: Namespace) -> int:
    def without(names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(name for name in names if name not in arguments.names)

    def unpin(now: Selection) -> Selection:
        cwd = working_folder()
        pinned = now.project_pins(cwd) if arguments.project else now.pins_in(cwd)
        for name in arguments.names:
            if name not in pinned:
                hint = did_you_mean(name, pinned, "there is nothing to unpin")
                where = " for this project" if arguments.project else ""
                err(f"plait: '{name}' is not pinned{where}; {hint}")
        here = {top: without(now.projects[top]) for top in now.projects_around(cwd)}
        selected = now.selected if arguments.project else without(now.selected)
        return now._replace(selected=selected, projects={**now.projects, **here})

    return save_and_report(arguments, unpin)
