"""What a person can do to a run. Each is the `plait` command that they would have typed.

So the rules are the command's own, and a leg that starts here outlives the server.
"""

import json
import os
from collections.abc import Callable
from typing import Annotated, TypeVar

import msgspec
from msgspec import Meta
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from plait.process.commands import run_command
from plait.process.environment import api_keys, python_module
from plait.web.pages import json_answer
from plait.web.site import folder_of

MOST_BODY_BYTES = 64 * 1024
_PATIENCE_SECONDS = 120

NodeId = Annotated[str, Meta(min_length=1, max_length=2000, pattern=r"\A[^\x00]*\Z")]


class _Body(msgspec.Struct, forbid_unknown_fields=True):
    pass


class _Decision(_Body):
    node: NodeId
    note: Annotated[str, Meta(pattern=r"\A[^\x00]*\Z")] = ""
    times_asked: int | None = None


class _Resume(_Body):
    wait: bool = False
    budget_usd: Annotated[float, Meta(ge=0)] | None = None
    max_calls: Annotated[int, Meta(ge=0)] | None = None
    reserve: Annotated[float, Meta(ge=0)] | None = None


class _Rerun(_Body):
    node: NodeId
    dry_run: bool = False


Body = TypeVar("Body", bound=_Body)


async def body_of(request: Request) -> bytes:
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > MOST_BODY_BYTES:
            raise HTTPException(400, f"the body is over {MOST_BODY_BYTES} bytes")
    return body


def _flags(**values: object) -> list[str]:
    """With `=`, so that no value can be taken for a flag."""
    given = {name: value for name, value in values.items() if value is not None}
    return [f"--{name.replace('_', '-')}={value}" for name, value in given.items()]


def _plait(verb: str, run_id: str, flags: list[str]) -> Response:
    # The command decides for itself whether its agents get these.
    keys = {name: os.environ[name] for name in api_keys()}
    argv = [*python_module("plait"), verb, *flags, "--json", "--", run_id]
    done = run_command(argv, env=keys, timeout=_PATIENCE_SECONDS)
    if done.exit_code:
        said = done.stderr.partition("plait: ")[2] or done.stderr
        is_idle = "nothing left to do" in done.stderr
        raise HTTPException(409, "this run has nothing left to do" if is_idle else said.strip())
    if "--dry-run=True" in flags:
        return json_answer({"ok": True, **json.loads(done.stdout)})
    return json_answer({"ok": True, "run_id": run_id}, 202)


def _action(path: str, verb: str, shape: type[Body], flags: Callable[[Body], list[str]]) -> Route:
    async def act(request: Request) -> Response:
        run_id = folder_of(request).id
        try:
            body = msgspec.json.decode(await body_of(request) or b"{}", type=shape)
        except (msgspec.MsgspecError, ValueError, RecursionError) as error:
            raise HTTPException(400, f"the body is not what {path} takes: {error}") from None
        words = flags(body) + ["--detach"] * (verb == "resume")
        return await run_in_threadpool(_plait, verb, run_id, words)

    return Route(path, act, methods=["POST"])


def _deciding(verdict: str) -> Route:
    def flags(body: _Decision) -> list[str]:
        return _flags(**{verdict: body.node}, note=body.note, times_asked=body.times_asked)

    return _action(f"/api/gate/{verdict}", "resume", _Decision, flags)


ROUTES = [
    _deciding("approve"),
    _deciding("reject"),
    _action("/api/stop", "stop", _Body, lambda _: []),
    _action("/api/resume", "resume", _Resume, lambda body: _flags(**msgspec.structs.asdict(body))),
    _action("/api/retry", "resume", _Body, lambda _: ["--retry-failed"]),
    _action(
        "/api/rerun", "resume", _Rerun, lambda b: _flags(**{"from": b.node}, dry_run=b.dry_run)
    ),
]
