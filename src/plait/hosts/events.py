"""A hook event of Claude Code or Codex. Both send the same JSON."""

from plait.errors import PlaitError
from plait.light_typing import Any, NamedTuple

SESSION_START, PROMPT, SUBAGENT_START = EVENTS = (
    "SessionStart",
    "UserPromptSubmit",
    "SubagentStart",
)


class Event(NamedTuple):
    host: str
    name: str
    session_id: str
    agent: str
    """A subagent's id. Empty for the main agent."""
    cwd: str
    transcript: str
    source: str
    """Why a session starts: `startup`, `resume`, `fork`, `compact` or `clear`."""
    prompt: str


def read_event(host: str, data: dict[str, Any]) -> Event:
    keys = (
        "hook_event_name",
        "session_id",
        "agent_id",
        "cwd",
        "transcript_path",
        "source",
        "prompt",
    )
    event = Event(host, *(text if isinstance(text := data.get(key), str) else "" for key in keys))
    if not (event.name and event.session_id):
        raise PlaitError("the hook's JSON needs a hook_event_name and a session_id")
    if event.name == SUBAGENT_START and not event.agent:
        raise PlaitError("a SubagentStart event needs an agent_id")
    return event
