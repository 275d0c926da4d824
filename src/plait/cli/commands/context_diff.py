import os
from argparse import Namespace
from typing import Any

from plait.cli.arguments import Parser
from plait.cli.output import out, out_json, out_table
from plait.context.diff import Difference, compare
from plait.errors import EXIT_DONE, EXIT_FAILED
from plait.text import counted, listed, one_line, tokens_in

EXAMPLES = """
plait context diff
plait context diff origin/main --strict
"""


def configure(parser: Parser) -> None:
    add = parser.add_argument
    add("ref", metavar="REF", nargs="?", default="HEAD", help="what to compare with (HEAD)")
    add("--host", choices=("claude", "codex"), default="claude", help="whose session (claude)")
    parser.switch("--strict", help="exit 1 if an instruction survives nowhere")
    parser.json_switch()


def execute(arguments: Namespace) -> int:
    difference = compare(os.getcwd(), arguments.ref, arguments.host)
    if arguments.json:
        out_json({"ref": arguments.ref, **_as_json(difference)})
    else:
        _show(difference, arguments.ref)
    return EXIT_FAILED if arguments.strict and difference.lost else EXIT_DONE


def _sizes(before: int, after: int) -> dict[str, int]:
    return {
        "chars_before": before,
        "chars_after": after,
        "chars_change": after - before,
        "estimated_tokens_change": tokens_in(after - before),
    }


def _as_json(difference: Difference) -> dict[str, Any]:
    return {
        "root": difference.root,
        "commit": difference.commit,
        "totals": {name.replace("-", "_"): _sizes(*it) for name, it in difference.totals.items()},
        "files": [
            {"path": path, "loaded": loaded, "part": part, **_sizes(before, after)}
            for path, loaded, part, before, after in difference.changes
        ],
        "newly_dropped": difference.newly_dropped,
        "removed": [lost._asdict() for lost in difference.lost],
    }


def _show(difference: Difference, ref: str) -> None:
    def row(loaded: str, before: int, after: int, name: str) -> list[str]:
        change = after - before
        return [
            loaded,
            f"{before:,}",
            f"{after:,}",
            f"{change:+,}",
            f"{tokens_in(change):+,}",
            name,
        ]

    rows = [["LOADED", "CHARS THEN", "NOW", "CHANGE", "~TOKENS", "FILE"]]
    for loaded, sizes in difference.totals.items():
        if changes := [change for change in difference.changes if change.loaded == loaded]:
            for path, _, part, before, after in changes:
                rows.append(row(loaded, before, after, path + " (listing)" * (part == "listing")))
            rows.append(row(loaded, *sizes, "all of the repository's"))
    if difference.changes:
        out_table(rows, 0)
    else:
        out(f"The cost has not changed since {ref}.")
    if difference.newly_dropped:
        out("", f"The listing now has no room to describe {listed(difference.newly_dropped)}.")
    if lost := difference.lost:
        out("", f"{counted(len(lost), 'instruction')} removed, and found nowhere else:")
        out(*(f"  {ref}:{path}:{line}: {one_line(text, 300)}" for path, line, text in lost))
    else:
        out("No instruction was lost.")
