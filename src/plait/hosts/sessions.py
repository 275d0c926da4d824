"""What is remembered of each session from one short-lived hook to the next."""

import json
import os
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from plait.files import remove_file, replacing
from plait.home import in_home
from plait.hosts.log import log
from plait.light_typing import Any, TypedDict
from plait.locks import locked

KEPT_SESSIONS = 200
MAIN_AGENT = ""
# In place of a version: it never arrived whole, or it did and was then compacted away.
UNDELIVERED, COMPACTED = "owed", "compacted"


class Session(TypedDict):
    cwd: str
    copies: dict[str, Any]
    """The last good `Copy` of each pinned skill."""
    unresolved: dict[str, list[str]]
    """The state and the reason of each pinned skill that is not ready."""
    watched: dict[str, Any]
    """What would show that those two are out of date."""
    given: dict[str, dict[str, str]]
    """For each agent, the version that it was given of each skill."""
    rounds: dict[str, Any]
    """For each agent, the texts of its latest event, which several hooks share out."""
    mentioned: list[str]
    """Suggestions and warnings that are not to be repeated."""
    is_guess: bool
    """`given` came from a session that is only presumed to be this one's parent."""


def new_session(cwd: str = "") -> Session:
    return Session(
        cwd=cwd,
        copies={},
        unresolved={},
        watched={},
        given={},
        rounds={},
        mentioned=[],
        is_guess=False,
    )


def is_first_mention(session: Session, subject: str) -> bool:
    """It also records the mention."""
    if is_first := subject not in session["mentioned"]:
        session["mentioned"].append(subject)
    return is_first


def sessions_folder() -> str:
    return in_home("sessions")


def session_path(host: str, session_id: str) -> str:
    is_plain = session_id.isascii() and session_id.replace("-", "").isalnum()
    if not is_plain or len(session_id) > 100:
        session_id = f"_{zlib.crc32(ascii(session_id).encode()):08x}"
    return f"{sessions_folder()}/{host}-{session_id}.json"


def _lock_of(path: str) -> str:
    return path.removesuffix(".json") + ".lock"


def complete_mark_of(path: str) -> str:
    return path.removesuffix(".json") + ".complete"


def read_session(path: str) -> Session | None:
    try:
        with open(path, "rb") as file:
            data: Session = json.load(file)
    except (OSError, ValueError, RecursionError):
        return None
    shape = new_session().items()
    is_whole = isinstance(data, dict) and all(type(data.get(k)) is type(v) for k, v in shape)
    return data if is_whole else None


def recent_sessions(host: str = "*") -> Iterator[Session]:
    """The most recently active first."""
    return filter(None, map(read_session, _newest_first(host)))


def _newest_first(host: str) -> list[str]:
    import glob

    dated = []
    for path in glob.glob(f"{glob.escape(sessions_folder())}/{host}-*.json"):
        with suppress(OSError):
            dated.append((os.stat(path).st_mtime_ns, path))
    return [path for _, path in sorted(dated, reverse=True)]


@contextmanager
def open_session(host: str, session_id: str) -> Iterator[Session]:
    """Holds the record's lock, and saves it at the end. It works without a disk, but forgets."""
    path = session_path(host, session_id)
    with ExitStack() as stack:
        with suppress(OSError):
            stack.enter_context(locked(_lock_of(path)))
        stored = read_session(path)
        session = stored or new_session()
        try:
            yield session
        except (TypeError, ValueError, LookupError, AttributeError):
            # The record may be the cause, and would then fail every later prompt too.
            remove_file(path)
            raise
        try:
            with replacing(path) as file:
                file.write(json.dumps(session).encode())
            if not stored:
                _evict()
        except OSError as error:
            log(host, error)


def _evict() -> None:
    if len(os.listdir(sessions_folder())) > KEPT_SESSIONS:
        for path in _newest_first("*")[KEPT_SESSIONS:]:
            for file in (path, _lock_of(path), complete_mark_of(path)):
                remove_file(file)
