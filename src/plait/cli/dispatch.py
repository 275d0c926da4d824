"""Finds the module for a command line. Each has `EXAMPLES`, `configure` and `execute`."""

from importlib import import_module

from plait.cli.arguments import Parser
from plait.cli.output import err, out
from plait.errors import EXIT_DONE, EXIT_FAILED, PlaitError
from plait.text import did_you_mean

COMMANDS = {
    "demo": "See a checked run with a review round, in a throwaway repository",
    "init": "Write ready-made graphs into a project",
    "lint": "Find every problem in a graph",
    "draw": "Print a graph as a Mermaid flowchart",
    "schema": "Print the JSON Schema of a graph",
    "run": "Run a graph",
    "resume": "Continue a run: after a crash, a limit, a failure or a gate",
    "stop": "Stop a run, and every process of it",
    "runs list": "List runs, newest first",
    "runs prune": "Remove old runs",
    "show": "Show a run's status and ledger",
    "watch": "Replay a run's progress, then follow it",
    "logs": "Show what a node was asked, what it did and what it answered",
    "doctor": "Check the agent CLIs, their logins, git and Plait's home",
    "version": "Print Plait's version",
}

_EXAMPLES = """examples:
  plait demo
  plait lint graph.yaml
  plait run graph.yaml --input task="Fix the failing test"
  plait resume last --approve ship

`plait COMMAND --help` has each command's flags. Exit codes: 0 done, 1 failed, 2 paused."""
_HELP = ("help", "-h", "-help", "--help")


def overview() -> list[str]:
    about = "Plait runs graphs of coding agents on your own claude or codex login."
    commands = [f"  {name:<12}{summary}" for name, summary in COMMANDS.items()]
    return ["usage: plait COMMAND [FLAGS]", "", about, "", "commands:", *commands, "", _EXAMPLES]


def parser_for(name: str) -> Parser:
    module = import_module(f"plait.cli.commands.{name.replace(' ', '_')}")
    parser = Parser(name, f"{COMMANDS[name]}.", module.EXAMPLES)
    module.configure(parser)
    parser.set_defaults(execute=module.execute)
    return parser


def dispatch(words: list[str]) -> int:
    leading: list[str] = []
    if words and words[0].partition("=")[0] in ("--runtime", "-runtime"):
        length = 1 if "=" in words[0] else 2
        leading, words = words[:length], words[length:]
    if not words:
        err(*overview())
        return EXIT_FAILED
    if words[0] in _HELP and len(words) > 1:
        words = [*words[1:], "--help"]
    if words[0] in _HELP or (words[0] == "runs" and words[-1] in _HELP and len(words) == 2):
        out(*overview())
        return EXIT_DONE
    length = 2 if words[0] == "runs" else 1
    if (name := " ".join(words[:length])) not in COMMANDS:
        hint = did_you_mean(name, COMMANDS, "see `plait --help`")
        raise PlaitError(f"unknown command '{name}'; {hint}")
    arguments = parser_for(name).read([*leading, *words[length:]])
    return int(arguments.execute(arguments))
