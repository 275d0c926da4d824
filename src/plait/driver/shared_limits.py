"""Runs in one home tell each other of a usage limit whose end is known."""

import hashlib
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import msgspec
from msgspec.structs import replace

from plait.engine import records as r
from plait.engine.holds import Demand, covers, extra_usage_hold, scope
from plait.files import make_folder, remove_file, replacing
from plait.home import home, run_roots
from plait.process.environment import child_environment, is_api_key, is_key_of
from plait.runs.writer import RunWriter
from plait.runtimes import RUNTIMES


class SharedLimits:
    """Each limit is a file in `limits/`. They are only hints, so one that fails is passed over.

    A resumed run ignores those from before its leg: the user may have changed plan or login.
    """

    def __init__(self, writer: RunWriter, *, keeps_keys: bool) -> None:
        self._state = state = writer.state
        # A single call, such as a chat's, has no resume with which to overrule a limit.
        self._is_run = writer.folder.path.parent in run_roots()
        self._variables = child_environment(keep_api_keys=keeps_keys)
        self._keeps_keys = keeps_keys
        self._since = time.time() if state.legs > 1 else 0
        self._seen: set[tuple[str, float | None]] = set()
        # A worker has a login of its own.
        self._is_on = not (state.is_rehearsal or state.flags.get("temporal"))
        self._demands = {Demand(node.runtime, node.model.lower()) for node in state.graph.agents}
        self._folders = {name: self._folder(name) for name in {d.runtime for d in self._demands}}

    def _folder(self, runtime: str) -> Path:
        """One for each login, as far as variables tell logins apart. No credential is read."""
        variables = self._variables
        login = [variables.get(name) for name in RUNTIMES[runtime].account_variables]
        login += sorted(
            n for n in variables if is_api_key(n) or (self._keeps_keys and is_key_of(runtime, n))
        )
        return (
            home() / "limits" / f"{runtime}-{hashlib.sha256(ascii(login).encode()).hexdigest()[:8]}"
        )

    def publish(self, record: r.Record) -> None:
        """For each record, once it has been applied."""
        if not (self._is_on and isinstance(record, r.HoldPlaced | r.WorkFinished)):
            return
        with suppress(OSError):
            if isinstance(record, r.HoldPlaced) and record.reason == "usage_limit":
                self._write(record)
            elif isinstance(record, r.WorkFinished) and record.session:
                self._learn_from(record)

    def _learn_from(self, work: r.WorkFinished) -> None:
        node = self._state.nodes[work.node]
        started = node.attempts[-1].started
        if work.is_extra_usage:
            self._write(replace(extra_usage_hold(started, work), model=work.limited_model))
        elif work.end == "exited" and not work.problem:
            for path, hold in self._read(started.runtime):
                if hold.at < started.at and covers(hold, self._state.demand(node)):
                    remove_file(path)

    def _write(self, hold: r.HoldPlaced) -> None:
        if hold.until and not hold.is_guess and self._is_new(hold):
            make_folder(folder := self._folder(hold.runtime))
            with replacing(folder / f"{quote(scope(hold), safe='')}.json") as file:
                # Another project's default model may be another one.
                file.write(msgspec.json.encode(replace(hold, aliases=[], at=time.time())))

    def _is_new(self, hold: r.HoldPlaced) -> bool:
        is_new = (key := (scope(hold), hold.until)) not in self._seen
        self._seen.add(key)
        return is_new

    def _read(self, runtime: str) -> Iterator[tuple[Path, r.HoldPlaced]]:
        if os.path.isdir(folder := self._folders.get(runtime) or self._folder(runtime)):
            for path in folder.glob("*.json"):
                with suppress(OSError, msgspec.DecodeError):
                    yield path, msgspec.json.decode(path.read_bytes(), type=r.HoldPlaced)

    def news(self) -> Iterator[r.HoldPlaced]:
        """The limits that other runs have met, and that cover some node of this one."""
        state = self._state
        for runtime in self._folders if self._is_on and self._is_run else ():
            for _, hold in self._read(runtime):
                is_current = hold.at >= self._since and (hold.until or 0) > time.time()
                is_allowed = hold.reason == "extra_usage" and state.limits.allows_extra_usage
                if not is_current or is_allowed or scope(hold) in state.holds:
                    continue
                if self._is_new(hold) and any(covers(hold, demand) for demand in self._demands):
                    yield replace(hold, message=f"{hold.message} (another run met this)")
