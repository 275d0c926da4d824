"""A forked session holds what its parent was given, but no host tells a hook who the parent is."""

import json
from contextlib import suppress

from plait.hosts.history import is_written
from plait.hosts.sessions import MAIN_AGENT, Session, read_session, recent_sessions, session_path
from plait.text import MIB


def inherit(session: Session, host: str, transcript: str) -> None:
    if host == "codex":
        parent = _named_in_rollout(transcript)
    elif is_written(transcript):
        return  # It repeats the parent's rows, which is all that is needed.
    else:
        # Claude Code writes the transcript only after the first prompt, which then settles it.
        nearby = (other for other in recent_sessions(host) if other["cwd"] == session["cwd"])
        parent = _named_on_command_line() or next(nearby, None)
        session["is_guess"] = True
    if parent:
        session["given"][MAIN_AGENT] = parent["given"].get(MAIN_AGENT, {})
        session["copies"], session["mentioned"] = parent["copies"], parent["mentioned"]


def _named_in_rollout(transcript: str) -> Session | None:
    with suppress(OSError, ValueError, LookupError, TypeError), open(transcript, "rb") as file:
        parent = json.loads(file.readline(MIB))["payload"]["forked_from_id"]
        return read_session(session_path("codex", str(parent)))
    return None


def _named_on_command_line() -> Session | None:
    """As in `claude --resume ID --fork-session`."""
    import psutil

    with suppress(psutil.Error, SystemError):  # psutil 7.2 can raise that on macOS.
        # The host is this process's parent, or that of the shell in between.
        for process in psutil.Process().parents()[:2]:
            if "--fork-session" in (words := process.cmdline()):
                ids = (word.removeprefix("--resume=") for word in words)
                parents = (read_session(session_path("claude", word)) for word in ids)
                return next(filter(None, parents), None)
    return None
