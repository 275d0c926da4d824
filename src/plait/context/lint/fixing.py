"""Applying fixes. A file keeps its line ends, its byte order mark, its mode and any link to it."""

import os
import re
import stat
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from plait.context.findings import Finding, Fix
from plait.context.page import Page
from plait.errors import PlaitError
from plait.files import replacing

_MOST_ROUNDS = 50


def fix_all(
    check: Callable[[], list[Finding]], *, may_remove: bool
) -> tuple[list[Finding], list[Finding]]:
    """Those that were fixed, and those that remain. One fix can uncover or settle another."""
    fixed: list[Finding] = []
    for _ in range(_MOST_ROUNDS):
        findings = check()
        by_file: dict[str, list[Finding]] = {}
        for one in findings:
            if one.fix and (may_remove or not one.fix.is_removal):
                by_file.setdefault(os.path.realpath(one.fix.path), []).append(one)
        if not (done := [one for path, some in by_file.items() for one in _mend(path, some)]):
            return fixed, findings
        fixed += done
    return fixed, check()


def _mend(path: str, findings: list[Finding]) -> list[Finding]:
    page = Page(path, "import") if os.path.exists(path) else None
    if page and not page.decoded.is_unicode:
        return []  # That is a guess, and a wrong one would damage the text.
    if page and not os.access(path, os.W_OK):
        raise PlaitError(f"{path} is read-only, so it was left alone; make it writable")
    written = page.decoded.text if page else ""
    lines, done = re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", written), []
    newline = found[0] if (found := re.search(r"\r\n|\r|\n", written)) else "\n"
    untouched = len(lines) + 2
    fixes = {one.fix: one for one in findings if one.fix}
    for fix in sorted(fixes, key=lambda fix: (-(fix.line or len(lines) + 1), -fix.replaced)):
        if (line := fix.line or len(lines) + 1) + fix.replaced <= untouched:
            _splice(lines, fix, line - 1, newline)
            untouched = line
            done.append(fixes[fix])
    keeps_bom = page and page.decoded.has_bom and page.decoded.encoding == "utf_8"
    keeps_bom = keeps_bom and not any(fix.drops_bom for fix in fixes)
    data = "".join(lines).encode("utf-8-sig" if keeps_bom else "utf-8")
    if page and data == page.data:
        return []
    with replacing(Path(path), sync=True) as file:
        file.write(data)
        before = os.stat(path) if page else None
        os.fchmod(file.fileno(), stat.S_IMODE(before.st_mode) if before else 0o644)
        with suppress(PermissionError):
            os.fchown(file.fileno(), *((before.st_uid, before.st_gid) if before else (-1, -1)))
    return done[::-1]


def _splice(lines: list[str], fix: Fix, start: int, newline: str) -> None:
    if start and not lines[start - 1].endswith(("\r", "\n")):
        lines[start - 1] += newline
    lines[start : start + fix.replaced] = [line + newline for line in fix.lines]
