"""A request as the text of a prompt, and the JSON in a reply."""

import json
import re
from contextlib import suppress

from plait.runtimes.interface import Request

_SCHEMA = (
    "\n\nYour final message must be one JSON value and nothing else. "
    "It must fit this JSON Schema:\n"
)
_FENCED = r"(?ms)^```(?:json)?[ \t]*\r?\n(.*?)^```"
_AFTER_PROSE = r"(?ms)^([{\[].*)"
_ANOTHER = r'(?m)^```|[{\[]\s*"|^\[[\d\s,.-]*\]\s*$'


def prompt_text(request: Request) -> str:
    text = "".join(span.text for span in request.prompt)
    first = next((span for span in request.prompt if span.text.strip()), None)
    # Agents take a prompt that starts like this for a command of their own.
    if first and first.is_data and text.lstrip().startswith(("/", "$", "!")):
        text = f"Task:\n{text}"
    if request.output_schema is not None:
        text += _SCHEMA + json.dumps(request.output_schema, ensure_ascii=False)
    return text


def json_in(reply: str) -> str:
    """Models add fences and a word of introduction. With a choice of values, none is taken."""
    found = re.search(_FENCED, reply) or re.search(_AFTER_PROSE, reply)
    is_alone = found and not re.search(
        _ANOTHER, f"{reply[: found.start()]}\n{reply[found.end() :]}"
    )
    for text in (reply, found[1]) if found and is_alone else (reply,):
        with suppress(ValueError, RecursionError):
            json.loads(text)
            return text.strip()
    return reply
