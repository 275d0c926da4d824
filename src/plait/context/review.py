"""Asks a model about the rules that take judgement, and checks what it says against the files."""

import hashlib
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from msgspec.structs import replace

from plait.context.claude_setup import ClaudeSetup
from plait.context.findings import REVIEW_RULES, Finding, finding
from plait.context.instructions import Instructions
from plait.context.page import Page, shown
from plait.driver.calls import Question, create_call, finish_call, prompt_from
from plait.driver.leg import Driver
from plait.driver.prompts import fenced
from plait.engine import records as r
from plait.engine.state import fold
from plait.errors import PlaitError
from plait.home import home
from plait.money import FREE, Cost
from plait.planner import ceilings
from plait.runs.catalog import trusted_records
from plait.runs.folder import RunFolder
from plait.runs.lock import try_lock
from plait.runs.trust import forget
from plait.runs.writer import RunWriter
from plait.text import encode, one_line, well_formed

_CALL_CHARS, _COMPARED_CHARS = 80_000, 40_000
_KEPT_SECONDS = 30 * 86400

_TEXT, _NUMBER = {"type": "string"}, {"type": "integer"}
_FIELDS = {
    "file": _NUMBER,
    "line": _NUMBER,
    "quote": _TEXT,
    "rule": {"type": "string", "enum": list(REVIEW_RULES)},
    "message": _TEXT,
    "remedy": _TEXT,
}
_FINDING = {"type": "object", "required": list(_FIELDS), "properties": _FIELDS}
_SCHEMA = {
    "type": "object",
    "required": ["findings"],
    "properties": {"findings": {"type": "array", "items": _FINDING}},
}


class Piece(NamedTuple):
    """A file with numbered lines, or as much of one as a call holds."""

    page: Page
    text: str


class Batch(NamedTuple):
    """The material of one call."""

    reviewed: list[Piece]
    compared: list[Piece]
    runtime: str

    @property
    def quotes(self) -> dict[str, str]:
        roles = [""] * len(self.reviewed) + [", for comparison"] * len(self.compared)
        pieces = enumerate(zip([*self.reviewed, *self.compared], roles, strict=True), 1)
        return {
            f"file {number} ({page.kind}{role})": f"{shown(page.path)!r}\n{text}"
            for number, ((page, text), role) in pieces
        }

    def prompt(self, files: str) -> str:
        rules = "\n".join(f"- {name}: {rule.summary}." for name, rule in REVIEW_RULES.items())
        return well_formed(prompt_from("context_review", rules=rules, files=files))

    @property
    def folder(self) -> RunFolder:
        """Named for the question, so that the same one is never paid for twice."""
        digest = hashlib.sha256(encode(self.runtime + self.prompt(repr(self.quotes))))
        return RunFolder(home() / "reviews" / f"review-{digest.hexdigest()[:24]}")

    @property
    def is_answered(self) -> bool:
        return self.folder.artifact("reviewer").exists()


class Outcome(NamedTuple):
    findings: list[Finding]
    discarded: int
    """Findings whose quotation is not in the file."""
    cost: Cost
    """Of this time's calls alone."""
    ending: r.LegFinished | None = None
    """Why there is no answer, if there is none."""


def plan_batches(pages: list[Page], runtime: str) -> list[Batch]:
    """Files that load together come first, so that they share a call."""
    groups: list[list[Piece]] = []
    room = 0
    for page in sorted(pages, key=lambda page: page.kind in ("skill", "command", "agent")):
        for piece in _pieces(page):
            if len(piece.text) > room:
                groups.append([])
                room = _CALL_CHARS
            groups[-1].append(piece)
            room -= len(piece.text)
    loaded = Instructions(ClaudeSetup(".")).pages.values()
    always = [page for page in loaded if not page.header.is_scoped() and page.kind != "memory"]
    return [Batch(group, _for_comparison(always, group), runtime) for group in groups]


def _pieces(page: Page) -> Iterator[Piece]:
    lines, size = list[str](), 0
    for number, line in enumerate(page.lines, 1):
        if not line.strip():
            continue
        numbered = f"{number}|{line}"[:_CALL_CHARS]
        if lines and size + len(numbered) > _CALL_CHARS:
            yield Piece(page, "\n".join(lines))
            lines, size = [], 0
        lines.append(numbered)
        size += len(numbered) + 1
    if lines:
        yield Piece(page, "\n".join(lines))


def _for_comparison(always: list[Page], group: list[Piece]) -> list[Piece]:
    present, room, pieces = {piece.page.real_path for piece in group}, _COMPARED_CHARS, []
    for piece in (
        piece for page in always if page.real_path not in present for piece in _pieces(page)
    ):
        if len(piece.text) <= room:
            pieces.append(piece)
            room -= len(piece.text)
    return pieces


def review(batch: Batch, limits: r.Limits, driver_for: Callable[[RunWriter], Driver]) -> Outcome:
    folder, before = batch.folder, FREE
    if folder.path.exists():
        before = fold(trusted_records(folder, needs_checksum=True)[0]).cost
    else:
        question = Question(
            "reviewer",
            batch.prompt(fenced(batch.quotes)),
            _SCHEMA,
            ceilings.for_assessor(batch.runtime),
        )
        # Not in the project, whose AGENTS.md would then instruct the reviewer.
        create_call(folder, question, batch.runtime, str(folder.path.parent))
    if limits.budget_usd is not None:  # The call counts its own earlier legs.
        limits = replace(limits, budget_usd=limits.budget_usd + before.usd)
    reply = finish_call(folder, limits, driver_for)
    whole = reply.state.cost
    cost = Cost(whole.usd - before.usd, whole.unknown - before.unknown, whole.usage - before.usage)
    if reply.text is None:
        return Outcome([], 0, cost, reply.ending)
    if not isinstance(claims := (reply.value or {}).get("findings"), list):
        discard(folder)
        unusable = f"the reviewer's answer has no list of findings: {one_line(reply.text, 200)}"
        return Outcome([], 0, cost, r.LegFinished("failed", unusable))
    findings = [found for claim in claims if (found := _verified(claim, batch))]
    return Outcome(findings, len(claims) - len(findings), cost)


def _verified(claim: Any, batch: Batch) -> Finding | None:
    """At the nearest line that holds its quotation, since models miscount."""
    kinds = {key: int if shape is _NUMBER else str for key, shape in _FIELDS.items()}
    if not (isinstance(claim, dict) and all(isinstance(claim.get(k), t) for k, t in kinds.items())):
        return None
    if claim["rule"] not in REVIEW_RULES or not 1 <= claim["file"] <= len(batch.reviewed):
        return None
    page, quote = batch.reviewed[claim["file"] - 1].page, _letters(claim["quote"])
    texts = list(map(_letters, page.lines))
    starts = [
        number + 1
        for number, text in enumerate(texts)
        if 0 <= "".join(texts[number : number + 4]).find(quote) < len(text)
    ]
    if not (quote and starts):
        return None
    line = min(starts, key=lambda start: abs(start - claim["line"]))
    message, remedy = (one_line(claim[key], 500).rstrip(".") for key in ("message", "remedy"))
    return finding(page.path, line, claim["rule"], message, remedy)


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))


def discard(folder: RunFolder) -> None:
    if not folder.path.exists():
        return
    if not (lock := try_lock(folder.lock)):
        raise PlaitError(f"another process is using {folder.path}")
    with lock:
        shutil.rmtree(folder.path)
        forget(folder.id)


def discard_old(batches: list[Batch]) -> None:
    wanted = {batch.folder.path for batch in batches}
    for path in set(home().glob("reviews/review-*")) - wanted:
        with suppress(OSError, PlaitError):
            if time.time() - RunFolder(path).journal.stat().st_mtime > _KEPT_SECONDS:
                discard(RunFolder(path))
