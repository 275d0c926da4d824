"""Renders pages, and makes the links and paging that they share.

A page stays current by polling its own address with the version that it has. If the view has
changed, the answer is the whole view. So a page that lost its connection misses no update and
applies none twice.
"""

import hashlib
import json
import math
import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar
from urllib.parse import quote, urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from plait.text import counted, encode, format_duration, one_line
from plait.web import words
from plait.web.markdown import markdown

Row = TypeVar("Row")
Context = dict[str, Any]

_SERVER = os.urandom(8).hex()

templates = Environment(
    loader=PackageLoader("plait.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
templates.filters |= {
    "markdown": lambda text: markdown(words.visible(text)),
    "visible": words.visible,
    "exact": words.exact,
    "question": words.question_of,
    "money": words.money,
    "usd": words.usd,
    "compact": words.compact,
    "iso": words.iso,
    "duration": format_duration,
    "counted": counted,
    "one_line": one_line,
    "grouped": "{:,}".format,
    "run_url": lambda run_id: f"/run/{quote(encode(run_id), safe='')}/",
}


class Paged(NamedTuple, Generic[Row]):
    rows: Sequence[Row]
    number: int
    pages: int


def number_in(request: Request, name: str, otherwise: int) -> int:
    given = request.query_params.get(name, "")
    return int(given) if given.isdecimal() and len(given) < 10 else otherwise


def paged(request: Request, rows: Sequence[Row], size: int) -> Paged[Row]:
    pages = max(1, math.ceil(len(rows) / size))
    number = min(max(1, number_in(request, "page", 1)), pages)
    return Paged(rows[(number - 1) * size : number * size], number, pages)


def _link(query: dict[str, str], **changes: object) -> str:
    """This view's address with some parts changed. An empty part is left out."""
    return "?" + urlencode({k: v for k, v in (query | changes).items() if v}, safe="/,")


def _render(request: Request, template: str, version: str, context: Context) -> bytes:
    query = {name: value for name, value in request.query_params.items() if name != "token"}
    theme = request.cookies.get("plait-theme", "")
    shared = {"query": query, "link": partial(_link, query), "version": version, "theme": theme}
    return encode(templates.get_template(template).render(shared | context))


def page(request: Request, template: str, facts: object, build: Callable[[], Context]) -> Response:
    """`facts` are cheap to get, and differ whenever the page would."""
    digest = hashlib.blake2s(ascii((_SERVER, facts)).encode(), digest_size=8).hexdigest()
    headers = {"etag": f'"{digest}"'}
    if request.headers.get("if-none-match") == headers["etag"]:
        return Response(status_code=304, headers=headers)
    return HTMLResponse(_render(request, template, headers["etag"], build()), headers=headers)


def json_answer(value: object, status: int = 200) -> Response:
    """In ASCII, since text from a file's name can hold what UTF-8 cannot."""
    return Response(json.dumps(value), status, media_type="application/json")


def refusal(request: Request, status: int, message: str) -> Response:
    if "text/html" not in request.headers.get("accept", ""):
        return json_answer({"ok": False, "error": message}, status)
    context = {"status": status, "message": message}
    return HTMLResponse(_render(request, "refusal.html", "", context), status)


def refusal_for(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return refusal(request, error.status_code, error.detail)
    return refusal(request, 500, str(error))
