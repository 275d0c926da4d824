"""Decides which requests may read runs, and which may act on them.

A browser sends a cookie to every port of a host, even to a dev server that an agent wrote. So the
cookie does not contain the token, and allows only reading. An action needs the token in a header.
"""

import hmac
import re
import time

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from plait.home import run_roots
from plait.process.companions import is_called_from_job
from plait.text import encode
from plait.web.address import Address
from plait.web.pages import refusal
from plait.web.site import Site

_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d{1,5})?", re.IGNORECASE)
_TICKET_SECONDS = 120
_COOKIE_SECONDS = 30 * 86400
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "content-security-policy": _POLICY,
    "x-frame-options": "DENY",
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "cross-origin-opener-policy": "same-origin",
}


def _is_same(given: str, secret: str) -> bool:
    return hmac.compare_digest(encode(given), secret.encode())


class Guard:
    def __init__(self, app: ASGIApp, address: Address, site: Site) -> None:
        self._app, self._address, self._site = app, address, site
        self._cookie_name = f"plait-{address.port}"
        self._cookie = hmac.digest(address.token.encode(), b"read", "sha256").hex()
        self._ticket_ends = time.monotonic() + _TICKET_SECONDS

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        is_static = scope["path"].startswith("/static/")
        headers = _HEADERS | {"cache-control": "no-cache" if is_static else "no-store"}
        answer = self._turn_away_strangers(request)
        if not answer and not is_static:
            is_read = request.method in ("GET", "HEAD")
            answer = self._check_read(request) if is_read else await self._check_act(request)
            if not answer:
                self._site.last_seen = time.monotonic()
                headers |= self._cookie_for(request)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                added = [(name.encode(), value.encode()) for name, value in headers.items()]
                message["headers"] = [*message.get("headers", ()), *added]
            await send(message)

        await (answer or self._app)(scope, receive, send_with_headers)

    def _turn_away_strangers(self, request: Request) -> Response | None:
        host = request.headers.get("host", "")
        if not _OWN_HOST.fullmatch(host):
            return refusal(request, 403, "this view answers only at 127.0.0.1 and localhost")
        if request.headers.get("origin", f"http://{host}") != f"http://{host}":
            return refusal(request, 403, "only this view's own pages may ask")
        return None

    def _check_read(self, request: Request) -> Response | None:
        given = request.headers.get("x-omg-token") or request.query_params.get("token", "")
        if _is_same(given, self._address.ticket) and time.monotonic() < self._ticket_ends:
            self._ticket_ends = 0
            return RedirectResponse(f"/?token={self._address.token}", 303)
        if not given and _is_same(request.cookies.get(self._cookie_name, ""), self._cookie):
            return None
        return self._check_token(request, given)

    async def _check_act(self, request: Request) -> Response | None:
        if refused := self._check_token(request, request.headers.get("x-omg-token", "")):
            return refused
        assert request.client
        roots = tuple(f"{root}/" for root in run_roots())
        if await run_in_threadpool(
            is_called_from_job, request.client.port, lambda job: job.startswith(roots)
        ):
            return refusal(request, 403, "this is for a person, and cannot be done from a node")
        return None

    def _check_token(self, request: Request, given: str) -> Response | None:
        if _is_same(given, self._address.token):
            return None
        problem = "that token is not this view's" if given else "this view needs its token"
        advice = "open the address that Plait printed, or send its token as X-OMG-Token"
        return refusal(request, 403 if given else 401, f"{problem}; {advice}")

    def _cookie_for(self, request: Request) -> dict[str, str]:
        if "token" not in request.query_params:
            return {}
        rules = f"Path=/; Max-Age={_COOKIE_SECONDS}; HttpOnly; SameSite=Strict"
        return {"set-cookie": f"{self._cookie_name}={self._cookie}; {rules}"}
