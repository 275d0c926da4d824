import json
import os
import re
import shutil
from argparse import Namespace
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from plait import __version__
from plait.cli.arguments import Parser
from plait.cli.output import out, out_json
from plait.errors import EXIT_DONE, EXIT_FAILED, PlaitError
from plait.executor.versions import too_old, version_in
from plait.home import home
from plait.hosts.install.health import check_hosts
from plait.invocation import command
from plait.own_runtimes import own_runtimes, runtime_names
from plait.process.commands import run_command
from plait.process.confining import require_support
from plait.process.environment import api_keys, child_environment
from plait.runtimes import RUNTIMES
from plait.runtimes.interface import Runtime
from plait.settings import Settings, load_settings
from plait.text import MIB, listed, one_line

EXAMPLES = "plait doctor"

_OLDEST_GIT = (2, 31)
_LOW_DISK_BYTES = 500 * MIB
_SYMBOLS = {"ok": "✓", "warning": "!", "error": "✗"}


class Finding(NamedTuple):
    subject: str
    level: str
    message: str


def configure(parser: Parser) -> None:
    parser.json_switch()


def execute(arguments: Namespace) -> int:
    findings = [Finding("plait", "ok", __version__)]
    try:
        settings, names = load_settings(), runtime_names()
    except PlaitError as error:
        settings, names = Settings(), []
        findings.append(Finding("settings", "error", str(error)))
    agents = [
        finding for runtime in RUNTIMES.values() for finding in check_agent(runtime, settings)
    ]
    others = (name for name in names if name not in RUNTIMES)
    found = [n for n in others if n in own_runtimes() or shutil.which(RUNTIMES[n].program)]
    with ThreadPoolExecutor() as threads:
        for some in threads.map(lambda name: _check_acp(name, settings.use_api_key), found):
            agents += some
    if not any(f.subject.endswith("login") and f.level == "ok" for f in agents):
        agents.append(
            Finding("agents", "error", "none is logged in, so graphs can only be rehearsed")
        )
    findings += [*agents, *_keys(settings, found), _git(), _home(), _sandbox(settings)]
    findings += map(Finding._make, check_hosts(command()))
    is_well = all(finding.level != "error" for finding in findings)
    if arguments.json:
        out_json({"ok": is_well, "checks": [finding._asdict() for finding in findings]})
    else:
        out(*(f"{_SYMBOLS[f.level]} {f.subject:<14} {f.message}" for f in findings))
    return EXIT_DONE if is_well else EXIT_FAILED


def check_agent(runtime: Runtime, settings: Settings) -> Iterator[Finding]:
    name = runtime.program
    if not (path := shutil.which(name)):
        yield Finding(name, "warning", f"not on PATH; {runtime.install_hint}")
        return
    version = run_command([name, "--version"], timeout=20)
    if version.exit_code:
        yield Finding(name, "warning", f"{path} does not start: {one_line(version.stderr, 200)}")
        return
    number = version_in(runtime, version.stdout)
    if reason := too_old(runtime, number):
        yield Finding(name, "error", reason)
        return
    # A wrapper script may print lines of its own first.
    named = next((line for line in version.stdout.splitlines() if version_in(runtime, line)), None)
    yield Finding(name, "ok", f"{one_line(named or version.stdout, 60)} at {path}")
    env = child_environment(keep_api_keys=settings.use_api_key)
    login = run_command([name, *runtime.login_check], env=env, timeout=20)
    if login.exit_code:
        yield Finding(f"{name} login", "warning", f"not logged in; run `{runtime.login_hint}`")
        return
    yield Finding(f"{name} login", "ok", "logged in")
    yield Finding(f"{name} billing", *_billing(login.stdout, login.stderr))


def _check_acp(name: str, keeps_keys: bool) -> list[Finding]:
    from plait.executor.acp_probe import probe

    runtime = RUNTIMES[name]
    if not (path := shutil.which(runtime.program)):
        return [
            Finding(name, "warning", f"{runtime.program} is not on PATH; {runtime.install_hint}")
        ]
    version, problem, message = probe(name, keeps_keys)
    if problem not in ("", "logged_out"):
        return [Finding(name, "warning", one_line(message, 400))]
    login = (
        ("warning", f"not logged in; run `{runtime.login_hint}`") if problem else ("ok", "ready")
    )
    return [Finding(name, "ok", f"{version} at {path}".strip()), Finding(f"{name} login", *login)]


def _billing(stdout: str, stderr: str) -> tuple[str, str]:
    """From the CLI's own account of its login. That can hold part of a key, so none is repeated."""
    try:
        status = dict(json.loads(stdout[max(0, stdout.find("\n{")) :]))
    except (ValueError, TypeError):
        status = {}
    if (provider := status.get("apiProvider", "firstParty")) != "firstParty":
        return "warning", f"through {provider}, which charges for each call"
    if source := status.get("apiKeySource"):
        return "warning", f"an API key ({source}), so each call is charged"
    if re.search("(?i)api[ _]key", status.get("authMethod") or stdout + stderr):
        return "warning", "an API key, so each call is charged"
    if status.get("loggedIn") or "ChatGPT" in stdout + stderr:
        return "ok", "your subscription"
    return "warning", "unknown: the CLI does not say"


def _keys(settings: Settings, runtimes: list[str]) -> Iterator[Finding]:
    if (keys := api_keys(runtimes)) and settings.use_api_key:
        yield Finding("API keys", "warning", f"agents get {listed(keys)}, as use_api_key is set")
    elif keys:
        yield Finding("API keys", "ok", f"agents do not get {listed(keys)} without --use-api-key")


def _git() -> Finding:
    answer = run_command(["git", "--version"])
    if not (found := re.search(r"(\d+)\.(\d+)\S*", answer.stdout)):
        return Finding("git", "warning", "not found; worktree lanes need it")
    if (int(found[1]), int(found[2])) < _OLDEST_GIT:
        oldest = ".".join(map(str, _OLDEST_GIT))
        return Finding("git", "warning", f"{found[0]}; worktree lanes need {oldest} or newer")
    return Finding("git", "ok", found[0])


def _sandbox(settings: Settings) -> Finding:
    try:
        name = require_support()
    except PlaitError as error:
        return Finding("sandbox", "error" if settings.sandbox else "warning", str(error))
    use = "every run uses it" if settings.sandbox else "--sandbox uses it"
    return Finding("sandbox", "ok", f"{name}; {use}")


def _home() -> Finding:
    path = home()
    nearest = next(folder for folder in (path, *path.parents) if folder.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        return Finding("home", "error", f"cannot write to {path}; set PLAIT_HOME to another folder")
    if (free := shutil.disk_usage(nearest).free) < _LOW_DISK_BYTES:
        return Finding("home", "warning", f"{path} has only {free // MIB} MiB free")
    if path.exists() and path.stat().st_mode & 0o077:
        return Finding("home", "warning", f"other users can look into {path}; chmod 700 it")
    return Finding("home", "ok", f"{path}, {free // MIB // 1024:,} GiB free")
