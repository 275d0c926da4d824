"""What passes between Plait and the client in a job: an order in, and lines of events out.

The events are a stored format. Each has a `type`:

    agent     it speaks the protocol: `version`
    prompted  the prompt is on its way to `model`; `session` is set if it can be taken up later
    working   the first sign of life since then
    text      a whole message
    call      a tool call: `call` (its id), `name` and `arguments`
    result    how that `call` ended: `text` and `failed`
    denied    Plait refused the call `name`
    note      something of the node's that the agent did not honour
    cost      `usd`, for the session so far
    end       `problem`, `message`, `usage`, `see_stderr`; the reply is the `text` before it
"""

from msgspec import Struct

from plait.runtimes.interface import Request


class Order(Struct, frozen=True):
    runtime: str
    command: list[str]
    request: Request | None = None  # Without one, a session is only opened.
