"""Changed files in words."""

from plait.lanes.checkpoints import Change


def describe_changes(changes: list[Change]) -> list[str]:
    return [f"{change.status:<9}{change.path} ({_lines(change)})" for change in changes]


def _lines(change: Change) -> str:
    return "binary" if change.added is None else f"+{change.added} -{change.removed}"
