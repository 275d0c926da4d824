"""An agent's honest way to stop: a last line that asks a question, or says what blocks it."""

import re
from pathlib import Path

from plait.engine.nodes import NodeState
from plait.files import read_tail
from plait.text import Span

_TAIL_BYTES = 8000
_OFFER = (
    "\n\nIf you cannot go on without a person's decision, end your reply with one line that starts "
    '"QUESTION: ". If the task cannot be done as it stands, end with one line that starts '
    '"BLOCKED: " and says why. Either is better than a guess or a way around a check, and you will '
    "be answered. Otherwise write neither word."
)
# Models like to set the word in bold, and to list the choices under it.
_ASKING = re.compile(
    r"(?m)^[*_`]*(QUESTION|BLOCKED)[*_`]*:(?:[*_`]+(?=\s))?\s*"
    r"(\S.*(?:\n+[ \t]*(?:[-*]|\w[.)]) .*)*)\Z"
)


def question_in(reply: Path) -> str:
    """Such as "QUESTION: Which database?". Empty if the reply does not end with one."""
    found = _ASKING.search(read_tail(reply, _TAIL_BYTES).replace("\r\n", "\n").rstrip())
    return f"{found[1]}: {found[2]}" if found else ""


def question_spans(node: NodeState) -> list[Span]:
    """Every answer is repeated, since a retry or a later round begins a new session."""
    answered = [
        f"\n\nEarlier you stopped with:\n{attempt.work.question}\nThe answer is:\n{attempt.answer}"
        for attempt in node.attempts
        if attempt.work and attempt.answer is not None
    ]
    return [Span(text, is_data=True) for text in [_OFFER] * node.node.may_ask + answered]
