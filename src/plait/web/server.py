"""Puts the routes together, and serves them."""

import socket
from contextlib import suppress
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from plait.errors import PlaitError
from plait.web import actions, cards, dashboard, review, run_api, run_page, skills_page
from plait.web.access import Guard
from plait.web.address import Address
from plait.web.pages import refusal_for
from plait.web.site import Site


def _routes(site: Site) -> list[BaseRoute]:
    of_a_run = [Route("/", run_page.show), Route("/api/patch", review.patch)]
    of_a_run += [*run_api.ROUTES, *actions.ROUTES]
    return [
        Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
        *(of_a_run if site.run_id else [Route("/", dashboard.show)]),
        Route("/runs", dashboard.show),
        Mount("/run/{run}", routes=of_a_run),
        *cards.ROUTES,
        *skills_page.ROUTES,
    ]


class Server(uvicorn.Server):
    def __init__(self, address: Address, run_id: str = "") -> None:
        """With a run, that run's routes also sit at the root."""
        self.site = Site(run_id, lambda: self.should_exit)
        handlers = dict.fromkeys((HTTPException, PlaitError, OSError), refusal_for)
        app = Starlette(routes=_routes(self.site), exception_handlers=handlers)
        app.state.site = self.site
        config = uvicorn.Config(
            Guard(app, address, self.site),
            lifespan="off",
            ws="none",
            log_level="error",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=3,
        )
        super().__init__(config)

    def serve_on(self, listener: socket.socket) -> None:
        with suppress(KeyboardInterrupt):
            self.run([listener])
