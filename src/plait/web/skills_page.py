"""The Skills page, and the injector's routes.

A section is a function here and a template of the same name in `templates/skills/`.
"""

from collections.abc import Callable
from typing import NamedTuple

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from plait.errors import PlaitError
from plait.hosts import status
from plait.hosts.selection import MOST_PINS
from plait.web.actions import body_of
from plait.web.evidence import MOST_BYTES
from plait.web.pages import Context, json_answer, page, paged
from plait.web.shelf import Stock
from plait.web.site import site_of

_ROWS = 50


class Section(NamedTuple):
    name: str
    column: str  # "main" or "side".
    build: Callable[[Request, Stock], Context]  # Its template finds this as `section`.


def _router(request: Request, stock: Stock) -> Context:
    text = request.query_params.get("request", "")
    return {"answer": stock.router.route(text) if text.strip() else None}


def _library(request: Request, stock: Stock) -> Context:
    skills = stock.skills
    for word in request.query_params.get("find", "").casefold().split():
        skills = [s for s in skills if word in f"{s.name} {s.source} {s.description}".casefold()]
    chosen = next((s for s in stock.skills if s.name == request.query_params.get("skill")), None)
    try:
        body = chosen.read().body[:MOST_BYTES] if chosen else ""
    except PlaitError as error:
        body = str(error)
    return {
        "shown": paged(request, skills, _ROWS),
        "largest": max((skill.size for skill in stock.skills), default=0),
        "places": list(dict.fromkeys(place.path for place in stock.router.library.places)),
        "chosen": chosen,
        "body": body,
    }


def _settings(_: Request, stock: Stock) -> Context:
    return {"most": MOST_PINS, "unresolved": {r["name"]: r for r in stock.snapshot["unresolved"]}}


SECTIONS = [
    Section("router", "main", _router),
    Section("library", "main", _library),
    Section("settings", "side", _settings),
]


def show(request: Request) -> Response:
    shelf = site_of(request).shelf
    stock = shelf.stock()

    def build() -> Context:
        sections = [(section, section.build(request, stock)) for section in SECTIONS]
        return {"stock": stock, "snapshot": stock.snapshot, "cwd": shelf.cwd, "sections": sections}

    facts = (hash(tuple(stock.skills)), stock.snapshot, stock.problem)
    return page(request, "skills.html", facts, build)


def snapshot(request: Request) -> Response:
    shelf = site_of(request).shelf
    shelf.forget()
    code, body = status.get_api(shelf.cwd)
    return json_answer(body, code)


async def save(request: Request) -> Response:
    cwd = site_of(request).shelf.cwd
    code, body = await run_in_threadpool(status.put_config, await body_of(request), cwd)
    return json_answer(body, code)


ROUTES = [
    Route("/skills", show),
    Route("/skill-injector/api", snapshot),
    Route("/skill-injector/api/config", save, methods=["PUT"]),
]
