"""Loading a graph for a command, and showing what loading found."""

import argparse
import os
from collections.abc import Callable

from plait.cli.arguments import Parser
from plait.cli.output import err
from plait.errors import PlaitError
from plait.graph.load import Loaded, load_graph
from plait.graph.model import MAX_PROMPT_BYTES, Graph
from plait.graph.problems import Report
from plait.graph.splice import Splice
from plait.text import counted, encode, read_text


def _pair(text: str) -> tuple[str, str]:
    name, has_value, value = text.partition("=")
    if not (name and has_value):
        raise argparse.ArgumentTypeError(f"write NAME=VALUE, not '{text}'")
    return encode(name).decode(), value


def argument_text(argument: str) -> str:
    """Under a locale that is not UTF-8, the bytes of a command line arrive as escapes."""
    typed = os.fsencode(argument)
    try:
        return typed.decode()
    except UnicodeDecodeError:
        import locale

        return typed.decode(locale.getencoding(), "replace")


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


def load(path: str, runtime: str, inputs: dict[str, str] | None = None, cwd: str = "") -> Loaded:
    """A plan that is not exactly as Plait saved it is checked as a planner's answer would be."""
    loaded = load_graph(path, runtime, inputs)
    if not (loaded.draft and loaded.draft.graph.is_planned):
        return loaded
    from plait.driver.starting import file_hash
    from plait.planner import plans

    if plans.is_as_saved(digest := file_hash(path)):
        return loaded
    message = "this plan is not as Plait saved it, so the flags that it was made with are gone"
    hint = "once you have reviewed it, delete 'planned' to lift a plan's limits"
    loaded.report.warn(loaded.draft.tree.keys["planned"], message, hint)
    return plans.vetted(loaded, plans.options_for(digest), cwd or os.getcwd(), runtime)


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


def show_problems(
    report: Report, show_error: Callable[..., None], most_warnings: int | None = None
) -> None:
    warnings = report.warnings
    err(*(f"warning: {problem}" for problem in warnings[:most_warnings]))
    if hidden := len(warnings) - len(warnings[:most_warnings]):
        err(f"warning: and {hidden:,} more, which `plait lint` lists")
    show_error(*map(str, report.errors))


def accept(
    loaded: Loaded, path: str, show_error: Callable[..., None], most_warnings: int | None = None
) -> Graph:
    show_problems(loaded.report, show_error, most_warnings)
    if not loaded.graph:
        raise PlaitError(f"{path} has {counted(len(loaded.report.errors), 'error')}")
    return loaded.graph
