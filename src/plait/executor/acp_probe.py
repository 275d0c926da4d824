"""Opens a session with an ACP agent, to see that it works and has a login. It asks no model."""

import json
from tempfile import TemporaryDirectory

import msgspec

from plait.process.commands import run_command
from plait.process.environment import child_environment, is_key_of
from plait.runtimes.acp.events import Order
from plait.runtimes.acp.runtime import CLIENT, Acp


def probe(runtime: str, keeps_keys: bool) -> tuple[str, str, str]:
    """Its version, and a problem with its message. The client holds its own deadlines."""
    agent = Acp(runtime)
    order = msgspec.json.encode(Order(runtime, agent.command))
    env = child_environment(keep_api_keys=keeps_keys)
    env |= {name: "" for name in env if is_key_of(runtime, name) and not keeps_keys}
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        done = run_command(CLIENT, cwd=folder, env=env | {"PWD": folder}, stdin=order, timeout=None)
    version, transcript = "", agent.transcript()
    for event in map(json.loads, done.stdout.splitlines()):
        version = event.get("version", version)
        transcript.feed(event)
    answer = transcript.answer(done.stderr[-300:].strip(), 0)
    return version, answer.problem, answer.message
