"""What the commands about pinned skills share."""

import os
from argparse import Namespace
from collections.abc import Callable, Iterable

from plait.cli.arguments import Parser
from plait.cli.output import command, err, out, out_json
from plait.errors import EXIT_DONE
from plait.hosts import status
from plait.hosts.selection import Selection, load_selection, selection_path
from plait.skills.places import HOSTS
from plait.text import did_you_mean


def names_argument(parser: Parser) -> None:
    parser.add_argument("names", nargs="+", metavar="NAME", help="as `plait skills list` shows it")
    parser.json_switch()


def working_folder() -> str | None:
    try:
        return os.getcwd()
    except OSError:
        return None


def status_line(selection: Selection, unresolved: int) -> str:
    parts = [", ".join(selection.selected) or "none", selection.mode]
    parts += ["suggestions on"] * selection.suggest + [f"{unresolved} unresolved"] * bool(
        unresolved
    )
    return f"Skills: {' · '.join(parts)}"


def save_and_report(
    arguments: Namespace, change: Callable[[Selection], Selection], added: Iterable[str] = ()
) -> int:
    _, problem = load_selection()
    selection = status.save(change)
    if problem:
        err(f"plait: {problem}; it is kept as {os.path.realpath(selection_path())}.invalid")
    snapshot = status.snapshot(working_folder())
    for row in snapshot["unresolved"]:
        if row["name"] in added:
            names = (skill["name"] for skill in snapshot["available"])
            hint = did_you_mean(row["name"], names) if row["state"] == "unknown" else ""
            detail = "; ".join(filter(None, (row["reason"], hint)))
            err(f"plait: '{row['name']}' is pinned, but {row['state']}: {detail}")
    if arguments.json:
        out_json(snapshot)
    else:
        out(status_line(selection, len(snapshot["missing"])))
    if (selection.selected or selection.suggest) and not _is_installed():
        err(f"No host is wired in yet: run `{command('install', 'claude')}`, or codex, or dsh.")
    return EXIT_DONE


def _is_installed() -> bool:
    from plait.hosts.install.changes import receipt_path

    return any(receipt_path(host).exists() for host in HOSTS)
