"""What a person can do to a run. A leg that starts here is detached, so it outlives the server."""

from collections.abc import Callable
from typing import Annotated, TypeVar

import msgspec
from msgspec import Meta
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from plait.app.events import Listener
from plait.app.options import ResumeOptions, checked
from plait.app.resume import preview_resume, resume_run
from plait.app.stop import stop_run
from plait.app.work import apply_work, changes_in, plan_apply
from plait.engine.decide import bound_reached
from plait.errors import PlaitError, describe_os_error
from plait.money import dollars
from plait.runs.catalog import read_run
from plait.runs.folder import RunFolder
from plait.text import counted
from plait.web.pages import json_answer
from plait.web.site import folder_of
from plait.web.words import usd

MOST_BODY_BYTES = 64 * 1024

NodeId = Annotated[str, Meta(min_length=1, max_length=2000, pattern=r"\A[^\x00]*\Z")]


class _Body(msgspec.Struct, forbid_unknown_fields=True):
    pass


class _Decision(_Body):
    node: NodeId
    note: Annotated[str, Meta(pattern=r"\A[^\x00]*\Z")] = ""
    times_asked: int | None = None


class _GateDecision(_Decision):
    trees: dict[str, str] | None = None


class _Skip(_Body):
    node: NodeId


class _Resume(_Body):
    wait: bool = False
    budget_usd: Annotated[float, Meta(ge=0)] | None = None
    max_calls: Annotated[int, Meta(ge=0)] | None = None
    reserve: Annotated[float, Meta(ge=0)] | None = None


class _Rerun(_Body):
    node: NodeId
    dry_run: bool = False


class _Apply(_Body):
    node: NodeId | None = None
    trees: list[str] | None = None
    dry_run: bool = False


Body = TypeVar("Body", bound=_Body)


async def body_of(request: Request) -> bytes:
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > MOST_BODY_BYTES:
            raise HTTPException(400, f"the body is over {MOST_BODY_BYTES} bytes")
    return body


class _Notes(Listener):
    """What a terminal would have printed before the leg began."""

    def __init__(self) -> None:
        self._notes: list[str] = []

    def note(self, text: str) -> None:
        self._notes.append(text)

    warn = note

    def as_json(self) -> dict[str, list[str]]:
        return {"notes": self._notes} if self._notes else {}


def _resume(folder: RunFolder, **given: object) -> Response:
    options = checked(ResumeOptions, given | {"detach": True, "is_from_server": True})
    run, how = resume_run(folder, options, listener := _Notes())
    if how == "idle":
        raise PlaitError("this run has nothing left to do")
    return json_answer({"ok": True, "run_id": run.folder.id, **listener.as_json()}, 202)


def _answer(folder: RunFolder, body: _Decision) -> Response:
    return _resume(folder, answer=body.node, note=body.note, times_asked=body.times_asked)


def _go_on(folder: RunFolder, body: _Resume) -> Response:
    run = read_run(folder)
    state, budget, calls = run.state, body.budget_usd, body.max_calls
    if run.status != "RUNNING" and bound_reached(state):
        if budget and dollars(budget) <= state.spent_usd:
            spent = usd(state.spent_usd)
            raise PlaitError(
                f"the budget is the run's total, so it must be above the {spent} spent"
            )
        if calls and calls <= state.calls:
            made = counted(state.calls, "call")
            raise PlaitError(f"the limit is the run's total, so it must be above the {made} made")
    return _resume(folder, **msgspec.structs.asdict(body))


def _apply(folder: RunFolder, body: _Apply) -> Response:
    state = read_run(folder).state
    if body.dry_run:
        works, warnings = plan_apply(state, body.node, body.trees)
        changes = [change for work in works for change in changes_in(state, work)]
        more = {"trees": [work.after for work in works]}
    else:
        _, changes, warnings = apply_work(state, body.node, Listener(), body.trees)
        more = {}
    found = {"changes": [change._asdict() for change in changes], "warnings": warnings}
    return json_answer({"ok": True, "repository": state.created.repository, **found, **more})


def _stop(folder: RunFolder, _: _Body) -> Response:
    stop_run(folder, Listener())
    return json_answer({"ok": True, "run_id": folder.id}, 202)


def _rerun(folder: RunFolder, body: _Rerun) -> Response:
    if not body.dry_run:
        return _resume(folder, rerun=[body.node])
    plan = preview_resume(folder, ResumeOptions(rerun=[body.node]), Listener())
    return json_answer({"ok": True, **plan})


def _action(path: str, shape: type[Body], do: Callable[[RunFolder, Body], Response]) -> Route:
    async def act(request: Request) -> Response:
        folder = folder_of(request)
        try:
            body = msgspec.json.decode(await body_of(request) or b"{}", type=shape)
        except (msgspec.MsgspecError, ValueError, RecursionError) as error:
            raise HTTPException(400, f"the body is not what {path} takes: {error}") from None
        try:
            return await run_in_threadpool(do, folder, body)
        except PlaitError as error:
            raise HTTPException(409, str(error)) from None
        except OSError as error:
            raise HTTPException(409, describe_os_error(error)) from None

    return Route(path, act, methods=["POST"])


def _deciding(verdict: str) -> Route:
    def decide(folder: RunFolder, body: _GateDecision) -> Response:
        given = {verdict: [body.node], "times_asked": body.times_asked, "trees": body.trees}
        return _resume(folder, **given, note=body.note)

    return _action(f"/api/gate/{verdict}", _GateDecision, decide)


ROUTES = [
    _deciding("approve"),
    _deciding("reject"),
    _action("/api/answer", _Decision, _answer),
    _action("/api/skip", _Skip, lambda folder, body: _resume(folder, skip=[body.node])),
    _action("/api/stop", _Body, _stop),
    _action("/api/resume", _Resume, _go_on),
    _action("/api/apply", _Apply, _apply),
    _action("/api/retry", _Body, lambda folder, _: _resume(folder, retry_failed=True)),
    _action("/api/rerun", _Rerun, _rerun),
]
