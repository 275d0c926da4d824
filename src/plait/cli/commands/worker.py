import asyncio
import os
from argparse import Namespace

from plait.app.preflight import note_removed_keys
from plait.cli.arguments import Parser, whole_number
from plait.cli.graphs import Notes
from plait.cli.output import err, out, out_json
from plait.driver.clusters import check_address, require_temporal
from plait.errors import EXIT_DONE, PlaitError
from plait.process.git import repository_root
from plait.settings import load_settings
from plait.text import counted, listed

EXAMPLES = """
plait worker --temporal 127.0.0.1:7233
plait worker --temporal 127.0.0.1:7233 --slots 8 --label gpu
"""


def configure(parser: Parser) -> None:
    add = parser.add_argument
    add("--temporal", metavar="HOST:PORT", help="the Temporal server (default: the setting)")
    add(
        "--slots",
        metavar="N",
        type=whole_number(1, 1000),
        default=4,
        help="jobs at once (default: 4)",
    )
    add("--label", metavar="LABEL", action="append", default=[], help="for nodes' runs_on")
    parser.switch("--use-api-key", help="keep API keys in the agents' environment")
    parser.switch("--json", help="print the worker's name as a line of JSON once it is ready")


def execute(arguments: Namespace) -> int:
    settings, slots, labels = load_settings(), arguments.slots, arguments.label
    if not (address := arguments.temporal or settings.temporal):
        raise PlaitError("a worker needs a server; give --temporal HOST:PORT")
    check_address(address)
    require_temporal("`plait worker`")
    if not (repository := repository_root(os.getcwd())):
        raise PlaitError(f"{os.getcwd()} is not in a git repository; run this in a project's clone")
    from plait.cluster.worker.serving import serve

    keeps_keys = settings.use_api_key or arguments.use_api_key
    note_removed_keys(Notes(), keeps_keys)

    def ready(name: str) -> None:
        if arguments.json:
            out_json({"worker": name, "slots": slots, "labels": labels}, indent=None)
        else:
            labelled = f" and the labels {listed(labels)}" if labels else ""
            out(f"Worker {name} is ready, with {counted(slots, 'slot')}{labelled}.")
        err(f"Whoever can reach this namespace at {address} can run commands here as you.")

    asyncio.run(
        serve(address, repository, slots, labels, keep_api_keys=keeps_keys, ready=ready, say=err)
    )
    return EXIT_DONE
