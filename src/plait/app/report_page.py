"""A report as one page of Markdown. Whatever a model or a command wrote is set as code.

Only there does a forge leave alone links, mentions, references to issues and HTML.
"""

import re
from collections.abc import Iterator
from typing import Any

from plait.app.report import OUTCOMES, report_of
from plait.runs.catalog import Run
from plait.text import counted, one_line, well_formed, without_escapes

Json = dict[str, Any]
_MOST_TASKS, _MOST_IN_FULL, _MOST_LINES, _MOST_FILES = 20, 5, 10, 5
_WORDS = {
    "question": "asking",
    "waiting": "waiting at a gate",
    "conflict": "left out for a conflict",
    "left_out": "left out",
    "not_needed": "not needed",
}
_STATUSES = {"RUNNING": "the work so far", "PLANNING": "being planned"}
# Controls, and the marks that would show text in another order than it has.
_UNSEEN = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]"


def page_of(run: Run, caller: str = "") -> str:
    report = report_of(run, _MOST_TASKS, caller)
    status = _STATUSES.get(report["status"], report["status"])
    sections = {
        "Needs you": list(_needs(report)),
        "Tasks": list(_tasks(report)),
        "Other steps": _some([_step(step) for step in report["steps"]]),
        "Next": _commands(report["commands"]),
    }
    counts = [f"{count:,} {_word(outcome)}" for outcome, count in report["outcomes"].items()]
    tasks = counted(sum(report["outcomes"].values()), "task")
    facts = [f"{tasks}: {', '.join(counts)}."] if counts else []
    facts.append(
        "A rehearsal: no agent was called." if report["rehearsal"] else f"Cost: {_cost(report)}."
    )
    lines = [f"# {_code(report['name'] or 'run')}: {status}", ""]
    lines.append(" ".join([*facts, f"Run {_code(report['run_id'])}."]))
    for title, body in sections.items():
        lines += ["", f"## {title}", "", *body] if body else []
    return "\n".join(lines)


def _needs(report: Json) -> Iterator[str]:
    tasks, pause = report["tasks"], report["pause"]
    if report["status"] == "ABANDONED":
        yield "- Its driver is gone. A resume repeats no finished work."
    elif report["detail"] == "stopped":
        yield "- It was stopped. A resume keeps all that is done."
    elif report["detail"] and not (pause and pause["reason"] in ("question", "gate")):
        yield f"- It {'is paused' if pause else 'ended'}: {_code(report['detail'], 300)}"
    yield from _some(
        [f"- {_code(q['node'])} asks {_code(q['text'], 600)}" for q in report["questions"]]
    )
    yield from _some([f"- Gate {_code(gate)} waits for you." for gate in report["waiting_gates"]])
    out = tuple(f"{gap['id']}/" for gap in report["left_out"])
    doubts = [doubt for doubt in report["doubts"] if not f"{doubt['node']}/".startswith(out)]
    yield from _some(
        [f"- **Doubt** about {_code(d['node'])}: {_code(d['detail'], 400)}" for d in doubts]
    )
    failed = [f"- **Failed:** {_name(task)}" for task in tasks if task["outcome"] == "failed"]
    yield from _some(failed, report["outcomes"].get("failed", 0))
    for step in [s for s in report["steps"] if s["failure"] and not s["left_out"]][:_MOST_IN_FULL]:
        yield from (f"- **Failed:** {_code(step['id'])}", *_failure(step["failure"], True))
    gaps = [gap for gap in report["left_out"] if gap["reason"] != "not_needed"]
    yield from _some(
        [
            f"- **Left out{', for a conflict' * (gap['reason'] == 'conflict')}:** {_name(gap)}"
            for gap in gaps
        ]
    )


def _tasks(report: Json) -> Iterator[str]:
    in_full, tasks = _MOST_IN_FULL, report["tasks"]
    for task in sorted(tasks, key=lambda t: (OUTCOMES.index(t["outcome"]), not t["doubts"])):
        outcome = _word(task["outcome"])
        if task["outcome"] == "passed":
            evidence = "verified" if task["verified"] else "unchecked"
            outcome += f", {'doubtful' if task['doubts'] else task['proof'] or evidence}"
        yield f"- **{outcome.capitalize()}:** {_name(task)}, {_cost(task)}"
        if task["changes"] is not None:
            yield f"  - {_files(task['changes'])}"
        for doubt in task["doubts"][:2]:
            yield f"  - Doubt: {_code(doubt['detail'], 200)}"
        if task["conflicts"]:
            yield f"  - It conflicts in {_paths(task['conflicts'])}"
        if task["failure"]:
            yield from _failure(task["failure"], (in_full := in_full - 1) >= 0)
    if more := sum(report["outcomes"].values()) - len(tasks):
        yield f"- And {more:,} more, which `plait report --json` lists."


def _failure(failure: Json, has_output: bool) -> Iterator[str]:
    yield f"  - {_code(failure['node'])} failed: {_code(failure['detail'], 200)}"
    if has_output and failure["output"]:
        yield from (f"    {line}" for line in _block(failure["output"], "text"))


def _step(step: Json) -> str:
    words = ["left out" if step["left_out"] else step["state"], step["proof"] or step["provenance"]]
    return f"- {_code(step['id'])}: {', '.join(filter(None, words))}"


def _commands(commands: list[Json]) -> list[str]:
    lines = [line for c in commands for line in (f"# {c['purpose']}", c["command"])]
    return _block("\n".join(lines), "sh") if lines else []


def _some(lines: list[str], count: int = 0) -> list[str]:
    more = max(count, len(lines)) - len(lines[:_MOST_LINES])
    return lines[:_MOST_LINES] + [f"- And {more:,} more."] * (more > 0)


def _word(outcome: str) -> str:
    return _WORDS.get(outcome, outcome)


def _name(task: Json) -> str:
    return (
        f"{_code(task['text'])} ({_code(task['id'])})"
        if task["text"].strip()
        else _code(task["id"])
    )


def _cost(spender: Json) -> str:
    if spender["cost_usd"] is None:
        return "cost unknown"
    # Between two bare dollar signs, a forge sets the text as mathematics.
    return f"`${spender['cost_usd']:.2f}`" + " + unknown" * bool(spender["cost_unknown"])


def _files(changes: list[Json]) -> str:
    if not changes:
        return "No file changed"
    added, removed = (sum(change[key] or 0 for change in changes) for key in ("added", "removed"))
    paths = _paths([change["path"] for change in changes])
    return f"{counted(len(changes), 'file')}, +{added:,} -{removed:,}: {paths}"


def _paths(paths: list[str]) -> str:
    more = f" and {len(paths) - _MOST_FILES:,} more" * (len(paths) > _MOST_FILES)
    return ", ".join(map(_code, paths[:_MOST_FILES])) + more


def _plain(text: str) -> str:
    return re.sub(_UNSEEN, " ", without_escapes(well_formed(text)))


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _code(text: str, width: int = 160) -> str:
    line = one_line(_plain(text[: width * 8]), width) or " "
    ticks, pad = _ticks(line, 1), " " * ("`" in line)
    return f"{ticks}{pad}{line}{pad}{ticks}"


def _block(text: str, language: str) -> list[str]:
    fence = _ticks(text := _plain(text), 3)
    return [fence + language, *text.split("\n"), fence]
