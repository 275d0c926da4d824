"""The state that a server keeps between requests, and how a request finds its run and node."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from starlette.exceptions import HTTPException
from starlette.requests import Request

from plait.engine.nodes import NodeState
from plait.runs.catalog import Run, run_named
from plait.runs.folder import RunFolder
from plait.web.index import Index
from plait.web.skill_cache import SkillCache
from plait.web.watching import Watched, Watcher


class Site:
    def __init__(self, run_id: str, is_closing: Callable[[], bool]) -> None:
        self.run_id = run_id
        self.is_closing = is_closing
        self.last_seen = 0.0
        self.watcher = Watcher()
        self.index = Index(self.watcher)
        self.skill_cache = SkillCache()


def site_of(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


def folder_of(request: Request) -> RunFolder:
    run_id = request.path_params.get("run") or site_of(request).run_id
    if not (folder := run_named(run_id)):
        raise HTTPException(404, f"there is no run '{run_id}'; it may have been pruned")
    return folder


@contextmanager
def run_of(request: Request) -> Iterator[Watched]:
    with site_of(request).watcher.watch(folder_of(request)) as watched:
        yield watched


def node_of(request: Request, run: Run) -> NodeState:
    if not (node := run.state.nodes.get(node_id := request.query_params.get("node", ""))):
        raise HTTPException(404, f"run {run.folder.id} has no node '{node_id}'")
    return node
