"""Answers one hook of Claude Code or Codex.

An event runs several hooks at once, since each has a cap. The first to get the session's lock plans
the texts of all: that is a round. Each hook then takes its own text from it.
"""

from plait.hosts.events import EVENTS, Event
from plait.hosts.pins import copies_of
from plait.hosts.selection import Selection
from plait.hosts.sessions import MAIN_AGENT, UNDELIVERED, Session, open_session
from plait.hosts.turn import Turn
from plait.light_typing import Any
from plait.text import well_formed

_KEPT_SUBAGENTS = 200


def answer(
    event: Event, selection: Selection, signature: int, part: int, parts: int
) -> dict[str, Any] | None:
    """`signature` is the same for all hooks of one event, and `part` counts from 0."""
    is_idle = not (selection.pins_in(event.cwd) or selection.suggest)
    # A compaction must be noted even then, for a skill that is pinned again later.
    if event.name not in EVENTS or (is_idle and event.source != "compact"):
        return None
    with open_session(event.host, event.session_id) as session:
        round_ = session["rounds"].get(event.agent)
        if not round_ or round_["signature"] != signature or part in round_["taken"]:
            round_ = _plan_round(event, selection, session, parts) | {"signature": signature}
            session["rounds"][event.agent] = round_
        round_["taken"].append(part)
        text, _ = round_["waiting"].pop(str(part), ("", []))
        notice = round_.pop("notice", "") if part == 0 else ""
        if parts > 1 and event.agent == MAIN_AGENT:
            _note_whether_complete(event, session)
    output: dict[str, Any] = {}
    if text:
        context = {"hookEventName": event.name, "additionalContext": well_formed(text)}
        output["hookSpecificOutput"] = context
    if notice:
        output["systemMessage"] = notice
    return output or None


def _note_whether_complete(event: Event, session: Session) -> None:
    from plait.hosts.overflow import mark_complete

    is_lacking = UNDELIVERED in session["given"].get(MAIN_AGENT, {}).values()
    is_open = is_lacking or session["is_guess"] or session["rounds"][MAIN_AGENT]["waiting"]
    mark_complete(event.host, event.session_id, None if is_open else copies_of(session))


def _plan_round(event: Event, selection: Selection, session: Session, hooks: int) -> dict[str, Any]:
    given = session["given"].get(event.agent, {})
    # A hook of the last round that never came has left these skills incomplete.
    for _, names in session["rounds"].pop(event.agent, {"waiting": {}})["waiting"].values():
        given |= dict.fromkeys(names, UNDELIVERED)
    for agent in [agent for agent in session["given"] if agent != MAIN_AGENT][:-_KEPT_SUBAGENTS]:
        del session["given"][agent]
        session["rounds"].pop(agent, None)
    turn = Turn(event, selection, session, hooks)
    turn.plan()
    shares = enumerate(zip(turn.output.texts(), turn.output.names(), strict=True))
    waiting = {str(part): share for part, share in shares if share[0]}
    # These will not come, so one that does is for a later prompt with the same words.
    taken = list(range(turn.running, hooks))
    return {"taken": taken, "waiting": waiting, "notice": turn.notice()}
