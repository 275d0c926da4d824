"""Finds the module for a command line. Each has `EXAMPLES`, `configure` and `execute`."""

import gc
from importlib import import_module
from itertools import islice

from plait.cli.arguments import Parser
from plait.cli.output import err, out
from plait.errors import EXIT_DONE, EXIT_FAILED, PlaitError
from plait.text import did_you_mean

_SECTIONS = {
    "start here": {
        "demo": "See a checked run with a review round, in a throwaway repository",
        "init": "Write ready-made graphs into a project",
        "run": "Run a graph",
        "auto": "Plan a graph for a goal, then run it",
        "report": "Print one page on a run's tasks, starting with what needs you",
        "resume": "Continue a run: after a crash, a limit, a failure or a gate",
        "serve": "Open the web view of runs and skills",
    },
    "follow a run, and take its work": {
        "watch": "Replay a run's progress, then follow it",
        "wait": "Wait until a run pauses or ends, and exit as `run` would",
        "show": "Show a run's status and ledger",
        "logs": "Show what a node was asked, what it did and what it answered",
        "diff": "Show what a run, or one of its nodes, changed",
        "apply": "Bring a run's change into your checkout",
        "attach": "Open the agent's own CLI on a node's session",
        "stop": "Stop a run, and every process of it",
        "runs list": "List runs, newest first",
        "runs prune": "Remove old runs",
    },
    "write graphs": {
        "lint": "Find every problem in a graph",
        "draw": "Print a graph as a Mermaid flowchart",
        "schema": "Print the JSON Schema of a graph",
        "chat": "Talk about a project, and run a plan when you want something done",
    },
    "choose and measure skills": {
        "skills list": "List every skill, with its source and what it shadows",
        "skills route": "Find the right skill for a request, or say that none fits",
        "skills benchmark": "Score the router on your own labelled requests",
        "skills examples": "Show, add, or have your agent write example requests for skills",
        "skills validate": "Check a folder of skills, their manifests and their registry",
        "skills discover": "Write the registry of a folder of skills",
        "skills sync": "Write the registry, then validate",
        "skills bootstrap": "Draft manifests, write the registry and tell agents how to route",
        "skills pin": "Keep skills in force in every Claude Code, Codex and DSH session",
        "skills unpin": "Stop giving skills to sessions",
        "skills mode": "Choose whether pinned skills are kept current or given once",
        "skills suggest": "Turn on or off the routing of each prompt in a session",
        "skills status": "Show the pinned skills and the state of each",
        "skills audit": "Set how often each skill was used against what it costs",
        "skills eval": "Measure whether a skill fires, and whether it helps",
    },
    "check what agents load": {
        "context lint": "Check skills, agents, rules, CLAUDE.md and AGENTS.md",
        "context review": "Have an agent look for what a linter cannot judge",
        "context cost": "Show what a session in this folder loads, and what that costs",
        "context diff": "Show the change in cost since a git ref, and what was lost",
        "context new": "Write a clean starting file for a skill, an agent or a rule",
    },
    "set up": {
        "doctor": "Check the agent CLIs, their logins, git and Plait's home",
        "install": "Wire Plait into Claude Code, Codex or DeepSeek Harness",
        "uninstall": "Take Plait out of one of them again",
        "completion": "Print the script that gives a shell tab completion",
        "worker": "Do a run's work on this machine, for a driver elsewhere",
        "hook": "Answer a host's hook; the hosts call this",
        "version": "Print Plait's version",
    },
}
COMMANDS = {name: text for section in _SECTIONS.values() for name, text in section.items()}
_GROUPS = {name.split()[0] for name in COMMANDS if " " in name}

_EXAMPLES = """examples:
  plait demo
  plait lint graph.yaml
  plait run graph.yaml --input task="Fix the failing test"
  plait auto "Fix the failing test" --verify-cmd "pytest -q"
  plait resume last --approve ship
  plait skills route "proofread this chapter"

`plait COMMAND --help` has each command's flags. Exit codes: 0 done, 1 failed, 2 paused,
3 no build evidence."""
_HELP = ("help", "-h", "-help", "--help")


def overview() -> list[str]:
    about = "Plait runs graphs of coding agents on your own claude or codex login."
    lines, rows = ["usage: plait COMMAND [FLAGS]", "", about], iter(_table(COMMANDS))
    for title, section in _SECTIONS.items():
        lines += ["", f"{title}:", *islice(rows, len(section))]
    return [*lines, "", _EXAMPLES]


def _verbs_of(group: str) -> list[str]:
    verbs = {
        name.split()[1]: text for name, text in COMMANDS.items() if name.startswith(f"{group} ")
    }
    more = f"`plait {group} VERB --help` has each verb's flags."
    return [f"usage: plait {group} VERB [FLAGS]", "", "verbs:", *_table(verbs), "", more]


def _table(summaries: dict[str, str]) -> list[str]:
    width = max(map(len, summaries)) + 2
    return [f"  {name:<{width}}{summary}" for name, summary in summaries.items()]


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
    if words[0] in _HELP:
        out(*overview())
        return EXIT_DONE
    length = 2 if words[0] in _GROUPS else 1
    if length > len(words):
        err(*_verbs_of(words[0]))
        return EXIT_FAILED
    if length == 2 and words[1] in _HELP:
        out(*_verbs_of(words[0]))
        return EXIT_DONE
    if (name := " ".join(words[:length])) not in COMMANDS:
        hint = did_you_mean(
            name, COMMANDS, f"see `{' '.join(['plait', *words[: length - 1]])} --help`"
        )
        raise PlaitError(f"unknown command '{name}'; {hint}")
    arguments = parser_for(name).read([*leading, *words[length:]])
    gc.freeze()  # The command's modules are loaded, and none of them will become garbage.
    return int(arguments.execute(arguments))
