"""A graph's inputs on the command line, and showing what loading it found."""

import argparse
import os
from collections.abc import Iterator
from contextlib import contextmanager

from plait.app.events import Listener
from plait.cli.arguments import Parser
from plait.cli.output import err, out
from plait.errors import InvalidFile, PlaitError
from plait.graph.model import MAX_PROMPT_BYTES
from plait.graph.splice import Splice
from plait.text import decode, read_text, well_formed


def _pair(text: str) -> tuple[str, str]:
    name, has_value, value = text.partition("=")
    if not (name and has_value):
        raise argparse.ArgumentTypeError(f"write NAME=VALUE, not '{text}'")
    return well_formed(name), value


def argument_text(argument: str) -> str:
    """Under a locale that is not UTF-8, the bytes of a command line arrive as escapes."""
    if argument.isascii():
        return argument
    import locale

    return decode(os.fsencode(argument), locale.getencoding()).text


def _literal_input(text: str) -> tuple[str, str]:
    name, value = _pair(text)
    return name, argument_text(value)


def _file_input(text: str) -> tuple[str, str]:
    name, path = _pair(text)
    return name, read_text("/dev/stdin" if path == "-" else path, MAX_PROMPT_BYTES)


def add_inputs(parser: Parser) -> None:
    for flag, value, read, help in (
        ("--input", "NAME=VALUE", _literal_input, "an input; may be repeated"),
        ("--input-file", "NAME=PATH", _file_input, "an input that is a file's text"),
    ):
        parser.add_argument(
            flag, metavar=value, type=read, dest="inputs", action="append", default=[], help=help
        )


def describe_splice(splice: Splice) -> str:
    fragment = splice.fragment
    facts = {
        "nodes": splice.ids,
        "overridden": splice.overridden,
        "tools from with": splice.bound_tools,
    }
    notes = "".join(f"; {label}: {', '.join(names)}" for label, names in facts.items() if names)
    description = " ".join(fragment.description.split())
    return f"fragment: {splice.node} uses {fragment.name} ({fragment.path}): {description}{notes}"


class Notes(Listener):
    """Prints notes and warnings, each once."""

    def __init__(self) -> None:
        self._said: set[str] = set()

    def note(self, text: str) -> None:
        self._once(f"note: {text}")

    def warn(self, text: str) -> None:
        self._once(f"warning: {text}")

    def _once(self, line: str) -> None:
        if line not in self._said:
            self._said.add(line)
            err(line)


@contextmanager
def errors_as_results() -> Iterator[None]:
    """For a command that is asked what is wrong with a file: its errors go to stdout."""
    try:
        yield
    except InvalidFile as error:
        out(*error.problems)
        raise PlaitError(error.summary) from None
