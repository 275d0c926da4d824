"""Finding runs by what their cards show."""

import re
from collections.abc import Iterator

from plait.web.index import Entry

Groups = dict[str, list[Entry]]


def matching(groups: Groups, query: str) -> Groups:
    """The runs that match every word. `issue=142`, `issue: 142` and `#142` work as typed."""
    for word in re.findall(r"[^\s=:#]+", query.casefold()):
        groups = next(filter(_has_any, _readings(groups, word)), {name: [] for name in groups})
    return groups


def _has_any(groups: Groups) -> bool:
    return any(groups.values())


def _readings(groups: Groups, word: str) -> Iterator[Groups]:
    """Ids and folders are full of digits, so a number means them only if it is nothing else."""
    if word.isdecimal():
        whole = re.compile(rf"(?<!\d){word}(?!\d)").search
        yield {name: [e for e in found if whole(e.words)] for name, found in groups.items()}
    yield {
        name: [e for e in found if word in e.words or word in e.folder or word in e.id.casefold()]
        for name, found in groups.items()
    }
