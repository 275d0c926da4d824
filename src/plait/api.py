"""Plait from Python: `run`, `resume`, `show` and `stop`. docs/python.md has examples.

Each blocks until it has its answer, in any thread, and raises `PlaitError` where the command
would print an error. A run that fails or pauses is an answer, and no error.
"""

import os
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict, TypeVar, Unpack, overload

from msgspec.structs import replace

from plait.app import reports
from plait.app.events import Listener
from plait.app.options import Options, ResumeOptions, RunOptions, checked
from plait.app.resume import preview_resume, resume_run
from plait.app.start import prepare_run, start_run
from plait.app.stop import stop_run
from plait.engine.records import Record
from plait.engine.state import RunState
from plait.errors import PlaitError, describe_os_error
from plait.runs import catalog
from plait.runs.catalog import find_run, read_run
from plait.runs.inbox import Stop, post
from plait.text import did_you_mean, well_formed

__all__ = ["Node", "PlaitError", "Run", "resume", "run", "show", "stop"]

Json = dict[str, Any]
_Path = str | os.PathLike[str]
_Names = str | Sequence[str]
_Answer = TypeVar("_Answer")


@dataclass(frozen=True)
class _View:
    json: Json = field(repr=False)
    """All that `plait show --json` says of it. Each key is an attribute too."""

    def __getattr__(self, name: str) -> Any:
        try:
            return vars(self)["json"][name]
        except KeyError:
            raise AttributeError(name) from None


@dataclass(frozen=True)
class Node(_View):
    verdict: str | None
    provenance: str | None
    cost_usd: float | None


@dataclass(frozen=True)
class Run(_View):
    run_id: str
    status: str
    cost_usd: float | None
    nodes: dict[str, Node] = field(repr=False)


class _Keywords(TypedDict, total=False):
    inputs: Mapping[str, str]
    runtime: str | None
    concurrency: int | None
    budget_usd: float | None
    max_calls: int | None
    reserve: float | None
    wait: bool
    wait_limits: bool
    detach: bool
    use_api_key: bool
    allow_extra_usage: bool
    sandbox: bool
    temporal: str | None
    git_remote: str | None
    progress: bool
    on_event: Callable[[Json], object] | None


class _RunKeywords(_Keywords, total=False):
    cwd: _Path | None
    continue_on_fail: bool
    rehearse: _Path | None


class _ResumeKeywords(_Keywords, total=False):
    approve: _Names
    reject: _Names
    answer: str | None
    note: str | None
    skip: _Names
    retry_failed: bool
    rerun: _Names
    reload: bool
    take_env: _Names
    verify_cmd: str | None
    verify_timeout: str | None


@overload
def run(path: _Path, *, dry_run: Literal[False] = False, **given: Unpack[_RunKeywords]) -> Run: ...
@overload
def run(path: _Path, *, dry_run: Literal[True], **given: Unpack[_RunKeywords]) -> Json: ...
def run(path: _Path, *, dry_run: bool = False, **given: Unpack[_RunKeywords]) -> Run | Json:
    """As `plait run`. Its paths are relative to `cwd`, in which the graph runs."""
    options, listener = _options(RunOptions, given, _RunKeywords), _listener(given)
    cwd = os.path.realpath(given.get("cwd") or ".")
    if not os.path.isdir(cwd):
        raise PlaitError(f"cwd: {cwd} is not a folder")
    file = os.path.join(cwd, path) if given.get("cwd") else os.fspath(path)
    if options.rehearse is not None:
        options = replace(options, rehearse=os.path.join(cwd, options.rehearse))
    if dry_run:
        return _call(lambda: reports.outline(*prepare_run(file, options, cwd, listener)[:2]))
    return _call(lambda: _view(start_run(file, options, cwd, listener).run), listener)


@overload
def resume(
    run_id: str, *, dry_run: Literal[False] = False, **given: Unpack[_ResumeKeywords]
) -> Run: ...
@overload
def resume(run_id: str, *, dry_run: Literal[True], **given: Unpack[_ResumeKeywords]) -> Json: ...
def resume(run_id: str, *, dry_run: bool = False, **given: Unpack[_ResumeKeywords]) -> Run | Json:
    """As `plait resume`; `rerun` is its `--from`."""
    options, listener = _options(ResumeOptions, given, _ResumeKeywords), _listener(given)
    if dry_run:
        return _call(lambda: preview_resume(find_run(run_id), options, listener))
    return _call(lambda: _view(resume_run(find_run(run_id), options, listener).run), listener)


def show(run_id: str) -> Run:
    """As `plait show`. The id may be `last`, or any unique part of one."""
    return _call(lambda: _view(read_run(find_run(run_id))))


def stop(run_id: str) -> Run:
    """As `plait stop`. It returns once every process of the run has ended."""
    return _call(lambda: _view(stop_run(find_run(run_id), Listener()).run))


def _view(stored: catalog.Run) -> Run:
    data = reports.details(stored)
    nodes = {
        name: Node(node, node["verdict"], node["provenance"], node["cost_usd"])
        for name, node in data["nodes"].items()
    }
    return Run(data, data["run_id"], data["status"], data["cost_usd"], nodes)


def _options(kind: type[Options], given: Mapping[str, Any], keywords: type) -> Options:
    known, values = keywords.__annotations__, {}
    for name, value in given.items():
        if name not in known:
            hint = did_you_mean(name, known, f"there are {', '.join(known)}")
            raise PlaitError(f"unknown option '{name}'; {hint}")
        if isinstance(value, str) and known[name] == _Names:
            value = [value]
        elif isinstance(value, Mapping):
            value = {key: _text(text) for key, text in value.items()}
        if value is not None:
            values[name] = _text(value)
    return checked(kind, values)


def _text(value: object) -> object:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return well_formed(value) if isinstance(value, str) else value


class _Following(Listener):
    """Knows which run it is told of, and passes that run's events on."""

    on_event: Callable[[Json], object] | None = None
    run_id = ""

    def recorded(self, state: RunState, record: Record, events: list[Json], is_call: bool) -> None:
        self.run_id = state.id
        super().recorded(state, record, events, is_call)
        if self.on_event and not is_call:
            for event in events:
                self.on_event(event)


def _listener(given: _Keywords) -> _Following:
    listener = _Following()
    if given.get("progress"):
        from plait.cli.terminal import Terminal

        class Printing(_Following, Terminal):
            pass

        listener = Printing(spares_stdout=True)
    listener.on_event = given.get("on_event")
    return listener


def _call(work: Callable[[], _Answer], listener: _Following | None = None) -> _Answer:
    """In a thread of its own, which has no event loop and takes none of the caller's signals."""
    answer: Future[_Answer] = Future()

    def do() -> None:
        try:
            answer.set_result(work())
        except OSError as error:
            answer.set_exception(PlaitError(describe_os_error(error)))
        except BaseException as error:
            answer.set_exception(error)

    threading.Thread(target=do, name="plait", daemon=True).start()
    try:
        return answer.result()
    except KeyboardInterrupt:
        # As in a terminal, Ctrl-C stops the run. A second one leaves it to be resumed.
        while listener and not answer.done():
            if listener.run_id:
                post(listener.run_id, Stop())
            wait([answer], timeout=1)
        raise
