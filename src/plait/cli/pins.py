"""What the commands about pinned skills share."""

import os
from argparse import Namespace
from collections.abc import Callable, Collection

from plait.cli.arguments import Parser
from plait.cli.output import err, out, out_json
from plait.errors import EXIT_DONE, PlaitError
from plait.hosts import status
from plait.hosts.selection import Selection, load_selection, selection_path
from plait.invocation import command
from plait.text import did_you_mean


def names_argument(parser: Parser) -> None:
    parser.add_argument("names", nargs="+", metavar="NAME", help="as `plait skills list` shows it")
    parser.json_switch()


def working_folder() -> str | None:
    try:
        return os.getcwd()
    except OSError:
        return None


def this_project() -> str:
    from plait.skills.hosts import git_root

    cwd = os.path.realpath(".")
    return git_root(cwd) or cwd


def status_line(selection: Selection, unresolved: int) -> str:
    parts = [", ".join(selection.pins_in(working_folder())) or "none", selection.mode]
    parts += ["suggestions on"] * selection.suggest
    parts += [f"{len(selection.muted)} muted"] * bool(selection.muted)
    parts += [f"{unresolved} unresolved"] * bool(unresolved)
    return f"Skills: {' · '.join(parts)}"


def save_and_report(
    arguments: Namespace, change: Callable[[Selection], Selection], added: Collection[str] = ()
) -> int:
    from plait.hosts.install.changes import is_any_host_wired

    before, problem = load_selection()
    selection = status.save(change, working_folder())
    if problem:
        err(f"plait: {problem}; it is kept as {os.path.realpath(selection_path())}.invalid")
    snapshot = status.snapshot(working_folder())
    names = [skill["name"] for skill in snapshot["available"]]
    for row in snapshot["unresolved"]:
        if row["name"] in added:
            hint = did_you_mean(row["name"], names) if row["state"] == "unknown" else ""
            detail = "; ".join(filter(None, (row["reason"], hint)))
            err(f"plait: '{row['name']}' is pinned, but {row['state']}: {detail}")
    for name in selection.muted:
        if name not in before.muted and name not in names:
            hint = did_you_mean(name, names, "no such skill can be suggested here")
            err(f"plait: '{name}' is muted, but is not listed; {hint}")
    if added:
        _add_needed_hooks()
    if arguments.json:
        out_json(snapshot)
    else:
        out(status_line(selection, len(snapshot["missing"])))
    if (selection.selected or selection.projects or selection.suggest) and not is_any_host_wired():
        err(f"No host is wired in yet: run `{command('install', 'claude')}`, or codex, or dsh.")
    return EXIT_DONE


def _add_needed_hooks() -> None:
    from plait.hosts.install import add_needed_hooks
    from plait.hosts.install.health import TRUST_ADVICE

    for host in ("claude", "codex"):
        try:
            if add_needed_hooks(host):
                advice = f"; {TRUST_ADVICE} again" if host == "codex" else ""
                err(f"Added hooks to {host}, so large skills reach new sessions whole{advice}.")
        except (PlaitError, OSError) as error:
            err(f"plait: cannot check that {host} has enough hooks for the pins: {error}")
