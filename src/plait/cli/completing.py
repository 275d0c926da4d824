"""Answers a shell's request for completions. It builds only the parser of the command at hand."""

import argparse
import os
from collections.abc import Callable, Iterable
from contextlib import suppress

import argcomplete
from argcomplete.completers import DirectoriesCompleter, FilesCompleter

from plait.cli.dispatch import COMMANDS, parser_for
from plait.errors import PlaitError

_RUNS = 20

Finder = Callable[[argparse.Namespace], Iterable[str]]


def _runs(_: argparse.Namespace) -> Iterable[str]:
    from plait.runs.catalog import run_names

    return ["last", *(name for name, _ in run_names()[:_RUNS])]


def _nodes(arguments: argparse.Namespace, *, only_gates: bool = False) -> Iterable[str]:
    from plait.runs.catalog import find_run, read_run

    nodes = read_run(find_run(arguments.run or "last")).state.in_order()
    return [node.id for node in nodes if node.is_asking or not only_gates]


def _skills(_: argparse.Namespace) -> Iterable[str]:
    from plait.skills import Library, Router

    with Router(Library.installed(os.getcwd())) as router:
        return [skill.name for skill in router.skills()]


def _pins(_: argparse.Namespace) -> Iterable[str]:
    from plait.hosts.selection import load_selection

    return load_selection()[0].pins_in(os.getcwd())


def _completer(command: str, action: argparse.Action) -> Callable[..., Iterable[str]]:
    if action.metavar in ("FILE", "PATH", "REPLIES"):
        return FilesCompleter()
    if action.metavar == "DIR":
        return DirectoriesCompleter()
    names: dict[str, Finder] = {"skills unpin": _pins}
    names |= {f"skills {verb}": _skills for verb in ("pin", "eval", "examples", "suggest")}
    finders: dict[object, Finder | None] = {
        "RUN": _runs,
        "NODE": _nodes,
        "GATE": lambda arguments: _nodes(arguments, only_gates=True),
        "NAME": None if action.option_strings else names.get(command),
    }

    def find(parsed_args: argparse.Namespace, **_: object) -> Iterable[str]:
        with suppress(PlaitError, OSError):
            if finder := finders.get(action.metavar):
                return finder(parsed_args)
        return []

    return find


def complete() -> None:
    """Prints to the shell's own descriptor, and exits."""
    typed = os.environ.get("COMP_LINE", "").split()
    top = argparse.ArgumentParser("plait")
    levels = {"": top.add_subparsers()}
    for command, summary in COMMANDS.items():
        group, _, verb = command.rpartition(" ")
        if group not in levels:
            levels[group] = levels[""].add_parser(group).add_subparsers()
        parents = [parser_for(command)] if typed[1 : 2 + bool(group)] == command.split() else []
        parser = levels[group].add_parser(verb, help=summary, parents=parents, add_help=False)
        for action in parser._actions:
            if action.nargs != 0 and not action.choices:
                setattr(action, "completer", _completer(command, action))  # noqa: B010
    argcomplete.autocomplete(top, always_complete_options=False)
