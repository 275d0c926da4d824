"""Hands decisions and new limits to a running leg, and makes sure that it took them."""

import time

from plait.engine import records as r
from plait.errors import PlaitError
from plait.runs.catalog import stored_records
from plait.runs.folder import RunFolder
from plait.runs.inbox import Answer, Decision, Message, post
from plait.runs.lock import Lock, try_lock

_DELIVERY_SECONDS = 30


def deliver(folder: RunFolder, messages: list[Message]) -> Lock | None:
    """If the leg ends first, gives its lock instead."""
    if not folder.journal.exists():
        raise PlaitError(f"oh-my-graph is running run {folder.id}; wait for it to end")
    sent, posted = time.time(), [post(folder.id, message) for message in messages]
    try:
        while any(path.exists() for path in posted):
            if lock := try_lock(folder.lock):
                if all(path.exists() for path in posted):
                    return lock
                with lock:
                    break
            if time.time() > sent + _DELIVERY_SECONDS:
                raise PlaitError(f"the leg that holds run {folder.id} does not answer; try again")
    finally:
        for path in posted:
            path.unlink(missing_ok=True)
    taken = [record for record in stored_records(folder)[0] if record.at >= sent]
    decided = {(x.node, x.approved, x.note) for x in taken if isinstance(x, r.GateDecided)}
    answered = {(x.node, x.note) for x in taken if isinstance(x, r.QuestionAnswered)}
    for one in messages:
        if isinstance(one, Decision) and (one.gate, one.approved, one.note) not in decided:
            cause = "moved on, or its files changed," if one.trees else "moved on"
            raise PlaitError(f"gate '{one.gate}' {cause} before your decision reached it")
        if isinstance(one, Answer) and (one.node, one.note) not in answered:
            raise PlaitError(f"'{one.node}' moved on before your answer reached it")
    return None
