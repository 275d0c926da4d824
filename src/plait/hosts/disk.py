"""Looks for pinned skills in the hosts' folders. It needs no index, so a cold start finds them."""

import os
import zlib
from collections.abc import Iterable, Iterator, Sequence

from plait.errors import PlaitError
from plait.hosts.pins import Copy, Listing, update_states
from plait.hosts.sessions import Session
from plait.skills import Library, Skill
from plait.skills.document import Document, read_cached_document
from plait.skills.library import distinct
from plait.skills.places import HOSTS
from plait.skills.scanning import Found, Scan, stamp_of
from plait.skills.skill import load, needs_invoking

_HEADER_BYTES = 8192


def library_for(host: str, cwd: str) -> Library:
    """A pin holds in every host, so the others' folders count too, after this host's own.

    Folders below `cwd` are left out: searching them would slow every prompt.
    """
    return Library.installed(cwd, hosts=dict.fromkeys((host, *HOSTS)), nested=False)


def copy_of(skill: Skill, document: Document) -> Copy:
    if not document.body.strip():
        raise PlaitError(f"{skill.path} holds no instructions")
    folder = os.path.dirname(skill.path)
    is_for_claude = skill.host == "claude" and not skill.is_manual_only
    body, must_invoke = document.body.strip("\n"), is_for_claude and needs_invoking(document)
    return Copy(skill.name, body, folder, skill.path, skill.host, must_invoke)


def refresh(session: Session, names: Sequence[str], library: Library, *, force: bool) -> None:
    """Without `force`, it reads nothing unless a file or folder that matters has changed."""
    subject = zlib.crc32(ascii((names, library)).encode())
    watched = session["watched"]
    may_hold = not force and watched.get("subject") == subject
    if may_hold and all(stamp_of(path) == stamp for path, stamp in watched["stamps"].items()):
        return
    try:
        scan = Scan(library.places)
    except PlaitError as error:
        session["watched"] = {}
        update_states(session, names, Listing({}, {}, str(error)))
        return
    gap = next((note for note in scan.notes if note.startswith("cannot read")), "")
    listing, files = Listing({}, {}, gap), list(distinct(scan.found))
    unrelated = {path for found in files for path in _paths_of(found)}
    for name in names:
        known = Copy(*session["copies"][name]).path if name in session["copies"] else ""
        for found in _candidates(name, files, known):
            unrelated.difference_update(_paths_of(found))
            if _try_loading(name, found, known, listing):
                break
        if name not in listing.loaded and (path := _unlisted_file(name, library, files)):
            listing.failed.setdefault(name, f"{path} is not a file that can be read")
    update_states(session, names, listing)
    stamps = {path: stamp for path, stamp in scan.stamps.items() if path not in unrelated}
    session["watched"] = {"subject": subject, "stamps": stamps}


def _paths_of(found: Found) -> tuple[str, ...]:
    """Those whose changes concern only this skill."""
    return (found.path, found.manifest, folder) if (folder := found.own_folder) else (found.path,)


def _name_by_path(found: Found) -> str:
    return f"{found.place.plugin}:{found.name}" if found.place.plugin else found.name


def _candidates(name: str, files: Iterable[Found], known: str) -> Iterator[Found]:
    for found in files:
        if name in found.place.switched_off or found.path in found.place.switched_off:
            continue
        is_named = _name_by_path(found) == name or found.path == known
        if is_named or (found.place.names_by_header and _header_mentions(found.path, name)):
            yield found


def _header_mentions(path: str, name: str) -> bool:
    """Far quicker than parsing the front matter of every skill."""
    try:
        with open(path, "rb") as file:
            return name.encode() in file.read(_HEADER_BYTES).replace(b"\0", b"")
    except OSError:
        return False


def _try_loading(name: str, found: Found, known: str, listing: Listing) -> bool:
    try:
        loaded = load(found, read_cached_document)
        if loaded.skill.name == name:
            listing.loaded[name] = copy_of(loaded.skill, loaded.document)
    except PlaitError as error:
        if _name_by_path(found) == name or found.path == known:
            listing.failed.setdefault(name, str(error))
    return name in listing.loaded


def _unlisted_file(name: str, library: Library, files: Iterable[Found]) -> str:
    """A SKILL.md that the scan passed over, such as a link that leads nowhere."""
    listed = {found.path for found in files}
    places = (place for place in library.places if place.layout != "commands" and not place.plugin)
    paths = (f"{place.path}/{name}/SKILL.md" for place in places)
    return next((path for path in paths if path not in listed and os.path.lexists(path)), "")
