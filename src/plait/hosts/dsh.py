"""Answers Plait's plugin in DeepSeek Harness, which brings that host's live catalogue with it.

A request has an `action`, and if an agent is known its `session_id`, `cwd` and `catalog`. Each
reply has `selected`. If the catalogue was not asked for one of those, the reply says `again`.
"""

import os
from collections.abc import Iterator
from contextlib import nullcontext
from typing import Any

from plait.errors import PlaitError
from plait.hosts import messages
from plait.hosts.history import INVOKED
from plait.hosts.log import log
from plait.hosts.packing import ROOM
from plait.hosts.pins import Copy, Listing, copies_of, update_states
from plait.hosts.selection import EACH_PROMPT, Selection
from plait.hosts.sessions import MAIN_AGENT, Session, is_first_mention, new_session, open_session
from plait.hosts.status import respond, save_config, snapshot_of

Json = dict[str, Any]


def answer_plugin(request: Json, selection: Selection) -> Json:
    action, catalog = request.get("action"), request.get("catalog")
    pins = selection.pins_in(cwd := request.get("cwd") or "")
    if action == "save":
        status, body = respond(lambda: save_config(request["body"], cwd).as_json())
        return {
            "selected": body.get("selected", selection.selected),
            "status": status,
            "body": body,
        }
    if action not in ("section", "messages", "status"):
        raise PlaitError("the action must be section, messages, status or save")
    reply: Json = {"selected": pins}
    if catalog and not set(pins) <= set(catalog["asked"]):
        return reply | {"again": True}
    session_id = request.get("session_id")
    with open_session("dsh", session_id) if session_id else nullcontext(new_session()) as session:
        session["cwd"], session["watched"] = cwd, {}
        update_states(session, pins, _listing(catalog) if catalog else None)
        if action == "section":
            copies = copies_of(session) if selection.mode == EACH_PROMPT else []
            reply["text"] = "\n\n".join(map(messages.block, copies))
        elif action == "messages":
            reply["messages"] = list(_messages(request, selection, session))
        else:
            reply["snapshot"] = snapshot_of(selection, session, catalog and catalog["available"])
    return reply


def _listing(catalog: Json) -> Listing:
    loaded = {name: Copy(name, body, base) for name, (body, base) in catalog["loaded"].items()}
    return Listing(loaded, catalog["failed"], catalog["gap"])


def _messages(request: Json, selection: Selection, session: Session) -> Iterator[Json]:
    given = session["given"].setdefault(MAIN_AGENT, {})
    given |= {name: INVOKED for name in request["history"] if name not in given}
    if selection.mode != EACH_PROMPT:
        for copy in copies_of(session):
            if copy.name not in given:
                given[copy.name] = copy.version
                yield {"name": copy.name, "text": messages.block(copy)}
    if selection.suggest and request["prompt"] and os.path.isdir(session["cwd"]):
        try:
            yield from _suggestions(request, selection, session)
        except Exception as error:  # No fault in routing may cost a pinned skill.
            log("dsh", error)


def _suggestions(request: Json, selection: Selection, session: Session) -> Iterator[Json]:
    """The router reads files, so this offers those that the live catalogue has too."""
    from plait.hosts.disk import library_for
    from plait.hosts.suggesting import suggest

    cwd, given = session["cwd"], session["given"][MAIN_AGENT]
    live = {name for name, _ in request["catalog"]["available"]}
    silent = {*selection.pins_in(cwd), *given, *selection.muted}
    matches, candidates = suggest("dsh", cwd, library_for("dsh", cwd), request["prompt"], silent)
    for copy in matches:
        if copy.name in live and len(text := messages.suggested(copy)) <= ROOM:
            given[copy.name] = copy.version
            yield {"name": copy.name, "text": text}
        elif copy.name in live and is_first_mention(session, f"path {copy.name}"):
            yield {"text": messages.suggested_by_path(copy)}
    candidates = {name: path for name, path in candidates.items() if name in live}
    if candidates and is_first_mention(session, f"named {next(iter(candidates))}"):
        yield {"text": messages.candidates(candidates)}
