import sys
from argparse import Namespace

from plait.cli.arguments import Parser, whole_number
from plait.cli.output import err, out, out_json
from plait.errors import EXIT_DONE

EXAMPLES = """
plait serve
plait serve last
plait serve --port 0 --no-open
"""


def configure(parser: Parser) -> None:
    add = parser.add_argument
    add("run", metavar="RUN", nargs="?", help="open this run, and not the dashboard")
    add(
        "--port",
        metavar="N",
        type=whole_number(0, 65535, "port"),
        default=8642,
        help="0 for any free one (default: 8642)",
    )
    parser.switch("--no-open", help="do not open a browser")
    parser.switch("--json", help="print the address and the token as a line of JSON")


def execute(arguments: Namespace) -> int:
    from plait.process.companions import open_browser
    from plait.runs.catalog import find_run
    from plait.web.address import Address, listen
    from plait.web.server import Server

    run_id = "" if arguments.run is None else find_run(arguments.run).id
    with listen(arguments.port) as listener:
        address = Address.of(listener)
        server = Server(address, run_id)
        if arguments.json:
            out_json(
                {"url": address.url, "port": address.port, "token": address.token}, indent=None
            )
        else:
            out(address.url)
        err("Only this machine can reach it. Ctrl-C ends the view, and leaves runs running.")
        if sys.stdout.isatty() and not arguments.no_open:
            open_browser(address.url_for_browser)
        server.serve_on(listener)
    return EXIT_DONE
