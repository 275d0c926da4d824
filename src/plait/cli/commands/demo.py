import os
import shlex
import sys
import tempfile
from argparse import Namespace
from pathlib import Path

from plait.capabilities import (
    DEFAULT_RUNTIME,
)
from plait.cli.arguments import Parser
from plait.cli.commands.doctor import check_agent
from plait.cli.dispatch import dispatch
from plait.cli.output import out
from plait.invocation import command
from plait.process.git import git
from plait.resources import resource_files
from plait.runtimes import RUNTIMES
from plait.settings import load_settings

EXAMPLES = """
plait demo
plait demo --rehearse
"""

_AUTHOR = ("-c", "user.name=Plait demo", "-c", "user.email=plait@localhost")


def configure(parser: Parser) -> None:
    parser.switch("--rehearse", help="use scripted replies, without asking")
    parser.switch("--no-web", help="open no web view")


def execute(arguments: Namespace) -> int:
    project = _make_project()
    out(
        f"In {project} there is now a small repository with a failing test.",
        "An agent mends it, Plait runs the test itself, and a reviewer can send it back once.",
        "Plait also proves the pass, so an agent that changes the test instead is caught.",
    )
    words = ["run", "graph.yaml", "--input", f"python={shlex.quote(sys.executable)}"]
    if arguments.rehearse or not _wants_the_real_thing():
        out("This is a rehearsal: the replies are scripted and free, and the checks are real.")
        words += ["--rehearse", "replies.yaml"]
    words += ["--temporal=off"] + ["--no-web"] * arguments.no_web
    out("")
    os.chdir(project)
    exit_code = dispatch(words)
    out("", "To see the evidence behind a verdict:", f"  {command('logs', 'last', 'implement')}")
    out("Or, in a browser:", f"  {command('serve', 'last')}")
    out("To get graphs for your own project:", f"  {command('init')}")
    return exit_code


def _make_project() -> str:
    project = tempfile.mkdtemp(prefix="plait-demo-")
    for name, content in resource_files("demo").items():
        Path(project, name).write_bytes(content)
    git(project, "init", "--quiet")
    git(project, "add", "--all", "--force")
    git(
        project, *_AUTHOR, "commit", "--quiet", "--no-verify", "--no-gpg-sign", "--message", "Start"
    )
    return project


def _wants_the_real_thing() -> bool:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        return False
    findings = {f.subject: f for f in check_agent(RUNTIMES[DEFAULT_RUNTIME], load_settings())}
    if not (billing := findings.get("claude billing")):
        out("No logged-in claude was found.")
        return False
    try:
        answer = input(f"Run it on your claude, for about $1 at most ({billing.message})? [y/N] ")
    except EOFError:
        return False
    return answer.strip().lower() in ("y", "yes")
