"""The user's `notify` command."""

import os

from plait.engine import proofs
from plait.engine.state import RunState
from plait.process.commands import run_command
from plait.runs import proof_report
from plait.settings import Settings
from plait.text import one_line

_TIMEOUT = 30


def notify(settings: Settings, state: RunState, status: str, detail: str) -> str:
    """Gives the reason if the command failed. All that it is told arrives in variables."""
    if not settings.notify or state.is_rehearsal:
        return ""
    found = "".join(f"{line}. " for line in proof_report.run_lines(state))
    message = f"{state.graph.name or state.id}: {status}, {state.cost.describe()}. {found}{detail}"
    env = {
        "PLAIT_RUN_ID": state.id,
        "PLAIT_STATUS": status,
        "PLAIT_DOUBTS": str(len(proofs.doubted(state))),
        "PLAIT_MESSAGE": one_line(message.replace("\0", ""), 1000),
    }
    cwd = state.created.cwd if os.path.isdir(state.created.cwd) else None
    done = run_command(["sh", "-c", settings.notify], cwd=cwd, env=env, timeout=_TIMEOUT)
    return one_line(f"exit {done.exit_code} {done.stderr}", 200) if done.exit_code else ""
