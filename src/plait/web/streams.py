"""Server-sent events, for scripts and for tools that were written for oh-my-graph."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from plait.errors import PlaitError
from plait.web.site import site_of


def event(data: str, *, name: str = "", position: int | None = None) -> str:
    head = f"event: {name}\n" * bool(name) + f"id: {position}\n" * (position is not None)
    return head + "".join(f"data: {line}\n" for line in data.split("\r")) + "\n"


def stream(request: Request, news: Callable[[], str], seconds: float) -> Response:
    """Asks for `news` again at once if there was some, and otherwise after a wait."""

    async def chunks() -> AsyncIterator[str]:
        site = site_of(request)
        while not site.is_closing():
            try:
                text = await run_in_threadpool(news)
            except (PlaitError, OSError) as error:
                yield event(json.dumps({"error": str(error)}), name="stream_error")
                return
            if text:
                yield text
            else:
                await asyncio.sleep(seconds)

    return StreamingResponse(chunks(), media_type="text/event-stream")
