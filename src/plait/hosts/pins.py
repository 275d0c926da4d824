"""The five states of a pinned skill, and which text of it is served in each."""

import zlib
from collections.abc import Iterable

from plait.hosts.sessions import Session
from plait.light_typing import NamedTuple
from plait.text import encode


class Copy(NamedTuple):
    """A skill's text, as it was read at some time."""

    name: str
    body: str
    base: str
    """Where its other files are."""
    path: str = ""
    host: str = ""
    """In whose folders it was found."""
    needs_invoking: bool = False

    @property
    def version(self) -> str:
        return f"{zlib.crc32(encode(self.base + self.body)):08x}"


class Listing(NamedTuple):
    """What one look at a host's skills found for the pinned names."""

    loaded: dict[str, Copy]
    failed: dict[str, str]
    """Why each of these, though listed, could not be read."""
    gap: str = ""
    """Why the listing is incomplete, if it is."""


def update_states(session: Session, names: Iterable[str], listing: Listing | None) -> None:
    """Brings the session's copies and states up to date. Without a listing there is no scope."""
    last_good = session["copies"]
    session["copies"], session["unresolved"] = {}, {}
    for name in names:
        if listing and name in listing.loaded:
            session["copies"][name] = listing.loaded[name]
            continue
        state, _ = session["unresolved"][name] = _state_and_reason(name, listing)
        if state != "unknown" and name in last_good:
            session["copies"][name] = last_good[name]


def _state_and_reason(name: str, listing: Listing | None) -> list[str]:
    if listing is None:
        return ["no-scope", "no session or project is known yet"]
    if name in listing.failed:
        return ["load-failed", listing.failed[name]]
    if listing.gap:
        return ["unavailable", listing.gap]
    return ["unknown", "no skill of this name is installed and switched on here"]


def copies_of(session: Session) -> list[Copy]:
    """Those that are served, in the order of their pins."""
    return [Copy(*fields) for fields in session["copies"].values()]
