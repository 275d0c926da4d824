"""What `context lint` and `context review` share: their flags, and printing findings."""

import os
from argparse import Namespace
from collections import Counter
from typing import Any
from urllib.parse import quote

from plait import __version__
from plait.cli.arguments import Parser
from plait.cli.output import out, out_json
from plait.context.claude_setup import ClaudeSetup
from plait.context.findings import RULES, SEVERITIES, Finding
from plait.context.page import shown
from plait.context.suppression import Choices
from plait.context.targets import Targets, find_targets
from plait.errors import EXIT_DONE, EXIT_FAILED
from plait.text import counted

Json = dict[str, Any]

_SARIF_LEVELS = {"error": "error", "warning": "warning", "hint": "note"}
_GITHUB_LEVELS = _SARIF_LEVELS | {"hint": "notice"}


def add_finding_flags(parser: Parser) -> None:
    add = parser.add_argument
    add("paths", metavar="PATH", nargs="*", help="files or folders (default: this project)")
    add("--ignore", metavar="RULE", action="append", default=[], help="turn a rule off")
    add("--exclude", metavar="GLOB", action="append", default=[], help="leave these files out")
    parser.switch("--strict", help="exit 1 on warnings too")
    add("--format", choices=("text", "json", "sarif", "github"), help="how to print (text)")
    parser.json_switch()


def choices_from(arguments: Namespace) -> Choices:
    ignored = [name.strip() for names in arguments.ignore for name in names.split(",")]
    return Choices.with_settings(ignored, arguments.exclude)


def targets_from(arguments: Namespace, choices: Choices) -> Targets:
    paths = arguments.paths
    if not paths:
        memory = ClaudeSetup(".").memory_path
        paths = [".", memory] if memory and os.path.isfile(memory) else ["."]
    return find_targets(paths, choices.exclude)


def format_of(arguments: Namespace) -> str:
    return "json" if arguments.json else arguments.format or "text"


def as_json(one: Finding) -> Json:
    return one._replace(path=shown(one.path), fix=None)._asdict() | {
        "fix": one.fix and ("removal" if one.fix.is_removal else "safe")
    }


def as_text(one: Finding) -> str:
    text = " ".join(f"{one.message}; {one.remedy}".split())
    return f"{shown(one.path)}:{one.line}: {one.severity}: {text} [{one.rule}]"


def report(arguments: Namespace, findings: list[Finding], **more: Any) -> int:
    """Prints them, and gives the exit code. `more` goes into the JSON."""
    match format_of(arguments):
        case "json":
            out_json({"findings": list(map(as_json, findings)), **more})
        case "sarif":
            out_json(_as_sarif(findings))
        case "github":
            out(*map(_as_annotation, findings))
        case _:
            out(*map(as_text, findings))
    failing = SEVERITIES[: 1 + arguments.strict]
    return EXIT_FAILED if any(one.severity in failing for one in findings) else EXIT_DONE


def summary(findings: list[Finding], files: int) -> str:
    counts = Counter(one.severity for one in findings)
    found = ", ".join(counted(counts[level], level) for level in SEVERITIES if counts[level])
    return f"{found or 'Nothing found'} in {counted(files, 'file')}."


def _as_annotation(one: Finding) -> str:
    def escaped(text: str, also: str = "") -> str:
        return "".join(f"%{ord(char):02X}" if char in f"%\r\n{also}" else char for char in text)

    place = f"file={escaped(shown(one.path), ':,')},line={one.line},title={one.rule}"
    return f"::{_GITHUB_LEVELS[one.severity]} {place}::{escaped(f'{one.message}; {one.remedy}')}"


def _as_sarif(findings: list[Finding]) -> Json:
    rules = [
        {"id": name, "shortDescription": {"text": RULES[name].summary}}
        for name in sorted({one.rule for one in findings})
    ]
    driver = {"name": "plait", "version": __version__, "rules": rules}
    run = {"tool": {"driver": driver}, "results": list(map(_as_result, findings))}
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return {"$schema": schema, "version": "2.1.0", "runs": [run]}


def _as_result(one: Finding) -> Json:
    path = shown(one.path)
    uri = "file://" * os.path.isabs(path) + quote(os.fsencode(path))
    place = {"artifactLocation": {"uri": uri}, "region": {"startLine": one.line}}
    return {
        "ruleId": one.rule,
        "level": _SARIF_LEVELS[one.severity],
        "message": {"text": f"{one.message}; {one.remedy}"},
        "locations": [{"physicalLocation": place}],
    }
