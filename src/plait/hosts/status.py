"""The snapshot that `plait skills status` and the `/skill-injector/api` routes give."""

import json
import os
import re
from collections.abc import Callable, Iterable
from typing import Any

from plait.errors import PlaitError
from plait.files import remove_file
from plait.hosts.overflow import flag_overflow, overflow_flag
from plait.hosts.pins import copies_of, update_states
from plait.hosts.selection import (
    START_ONLY,
    InvalidSelection,
    Selection,
    change_selection,
    load_selection,
    not_a_name,
    parse_selection,
)
from plait.hosts.sessions import MAIN_AGENT, UNDELIVERED, Session, new_session, recent_sessions

Json = dict[str, Any]
Response = tuple[int, Json]

_USUAL_NAME = "[a-z0-9]+(?:[-_:][a-z0-9]+)*"


def snapshot_of(
    selection: Selection, session: Session, available: Iterable[tuple[str, str]] | None
) -> Json:
    """`available` has names and descriptions, and is None while there is no scope."""
    given = session["given"].get(MAIN_AGENT, {}) if selection.mode == START_ONLY else {}
    later = {"muted": selection.muted, "project_selected": selection.project_pins(session["cwd"])}
    return {
        "ok": True,
        "mode": selection.mode,
        "selected": list(selection.selected),
        "suggest": selection.suggest,
        "available": [{"name": name, "description": text} for name, text in available or ()],
        "unresolved": [
            {"name": name, "state": state, "reason": reason, "cached": name in session["copies"]}
            for name, (state, reason) in session["unresolved"].items()
        ],
        "missing": list(session["unresolved"]),
        "injected": [name for name, version in given.items() if version != UNDELIVERED],
        "canRemove": available is not None,
        **{key: list(names) for key, names in later.items() if names},
    }


def preview_session(selection: Selection, cwd: str | None, host: str = "claude") -> Session:
    """The latest session's record, as its next prompt would leave it if it came in `cwd`."""
    session = next(recent_sessions(), None) or new_session()
    names, session["cwd"] = selection.pins_in(cwd), cwd or ""
    if names and cwd and os.path.isdir(cwd):
        from plait.hosts.disk import library_for, refresh

        refresh(session, names, library_for(host, cwd), force=False)
        flag_overflow(copies_of(session))
    else:
        update_states(session, names, None)
    return session


def snapshot(cwd: str | None, host: str = "claude") -> Json:
    """By the skills on disk for a session in `cwd`."""
    from plait.hosts.disk import library_for
    from plait.skills import Router, Thresholds

    selection, _ = load_selection()
    available = None
    if cwd and os.path.isdir(cwd):
        with Router(library_for(host, cwd), Thresholds()) as router:
            skills = router.skills()
        available = [(s.name, s.description) for s in skills if not s.is_manual_only]
    return snapshot_of(selection, preview_session(selection, cwd, host), available)


def save(change: Callable[[Selection], Selection], cwd: str | None) -> Selection:
    def checked(before: Selection) -> Selection:
        after = parse_selection(change(before)._asdict())
        new = {*after.pins_in(cwd), *after.muted} - {*before.pins_in(cwd), *before.muted}
        # A usual name may be pinned before its skill is installed. Any other must be listed.
        if odd := {name for name in new if not re.fullmatch(_USUAL_NAME, name)}:
            from plait.skills import Library

            if unlisted := odd - Library.installed(cwd or "/").read().skills.keys():
                raise not_a_name(min(unlisted))
        return after

    selection = change_selection(checked)
    remove_file(overflow_flag())  # The next look at the pins raises it again if need be.
    return selection


def save_config(body: bytes | str, cwd: str | None) -> Selection:
    try:
        data = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise InvalidSelection(f"the body is not JSON: {error}") from None
    return save(lambda before: parse_selection(data, before), cwd)


def respond(action: Callable[[], Json]) -> Response:
    try:
        return 200, action()
    except (PlaitError, OSError) as error:
        status = 400 if isinstance(error, InvalidSelection) else 500
        return status, {"ok": False, "error": str(error)}


def get_api(cwd: str | None) -> Response:
    """`GET /skill-injector/api`. The server checks who asks, and sends `no-store`."""
    return respond(lambda: snapshot(cwd))


def put_config(body: bytes | str, cwd: str | None) -> Response:
    """`PUT /skill-injector/api/config`."""

    def save_then_look() -> Json:
        save_config(body, cwd)
        return snapshot(cwd)

    return respond(save_then_look)
