from argparse import Namespace

from plait.cli.arguments import Parser
from plait.cli.pins import names_argument, save_and_report, this_project
from plait.hosts.selection import Selection

EXAMPLES = """
plait skills pin house-style
plait skills pin test-first my-plugin:review
plait skills pin --project docker
"""


def configure(parser: Parser) -> None:
    names_argument(parser)
    parser.switch("--project", help="only in this repository, or outside one in this folder")


def execute(arguments: Namespace) -> int:
    def pin(now: Selection) -> Selection:
        if not arguments.project:
            return now._replace(selected=(*now.selected, *arguments.names))
        names = (*now.projects.get(top := this_project(), ()), *arguments.names)
        return now._replace(projects={**now.projects, top: names})

    return save_and_report(arguments, pin, arguments.names)
