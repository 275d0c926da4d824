import re
import time
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from plait.cli.arguments import Parser
from plait.cli.output import err, indented, out, out_json
from plait.engine.nodes import Attempt, NodeState
from plait.errors import EXIT_DONE, PlaitError
from plait.executor.local import is_running
from plait.files import read_excerpt
from plait.runs import proof_report
from plait.runs.accounts import agent_of, outcome_of, real
from plait.runs.catalog import Run, find_run, read_run
from plait.runtimes import RUNTIMES
from plait.runtimes.activity import prompt_in
from plait.runtimes.stream import read_events
from plait.text import MIB, counted, did_you_mean, format_duration, listed

EXAMPLES = """
plait logs last review
plait logs last lanes/0/impl -f
plait logs last impl --attempt 1
"""

_POLL_SECONDS = 0.2
_MOST_BYTES = MIB
_RESULT_LINES = 12
_LAST_CHARACTER = rb"[\xc0-\xff][\x80-\xbf]*\Z"  # In UTF-8. A cut may have split it.
_TITLES = {"check_command": "check", "check_output": "check output", "commit_output": "commit"}

Entry = tuple[str, str]


def configure(parser: Parser) -> None:
    parser.run_id()
    parser.add_argument("node", metavar="NODE", help="a node's id")
    parser.add_argument("--attempt", metavar="N", type=int, help="from 1 (default: the last)")
    parser.switch("-f", "--follow", help="go on printing until the node ends")
    parser.switch("--json", help="print each entry as a line of JSON")


def execute(arguments: Namespace) -> int:
    run = read_run(find_run(arguments.run))
    node = _find_node(run, arguments.node)
    count, wanted = len(node.attempts), arguments.attempt
    if wanted is not None and not 1 <= wanted <= count:
        raise PlaitError(f"node '{node.id}' has made {counted(count, 'attempt')}, so not {wanted}")
    log = _Log(wanted or max(count, 1))
    while True:
        is_alive = run.status == "RUNNING" or _has_living_job(run, node)
        is_following = arguments.follow and is_alive and not node.is_settled
        if log.number <= len(node.attempts):
            is_past = log.number < len(node.attempts)
            for kind, text in log.news(run, node, final=is_past or not is_following):
                _print(log.number, kind, text, arguments.json)
            if is_past and wanted:
                break
            if is_past:
                log = _Log(log.number + 1)
                continue
        if not is_following:
            break
        time.sleep(_POLL_SECONDS)
        run = read_run(run.folder)
        node = run.state.nodes[node.id]
    if not node.attempts:
        err(f"Node {node.id} has made no attempt; it is {node.phase.value}. {node.detail}".strip())
    return EXIT_DONE


def _find_node(run: Run, node_id: str) -> NodeState:
    if node_id not in run.state.nodes:
        hint = did_you_mean(node_id, run.state.nodes, f"it has {listed(run.state.nodes)}")
        raise PlaitError(f"run {run.state.id} has no node '{node_id}'; {hint}")
    return run.state.nodes[node_id]


def _has_living_job(run: Run, node: NodeState) -> bool:
    return node.id in run.state.running and is_running(run.folder.current_job(node.attempts[-1]))


def _print(attempt: int, kind: str, text: str, as_json: bool) -> None:
    if as_json:
        out_json({"attempt": attempt, "kind": kind, "text": text}, indent=None)
    elif kind in ("attempt", "outcome"):
        out(f"== {text}")
    elif kind == "tool":
        out(f"> {text}")
    elif kind in ("result", "error"):
        lines = indented(text, "  ! " if kind == "error" else "  | ")
        hidden = len(lines) - _RESULT_LINES
        out(*lines[:_RESULT_LINES], *([f"  | ({counted(hidden, 'more line')})"] * (hidden > 0)))
    elif kind == "text":
        out(*indented(text, "  "))
    else:
        out(f"-- {_TITLES.get(kind, kind)}", *indented(text, "  "))


def _proof(run: Run, node: NodeState, attempt: Attempt) -> Iterator[str]:
    yield from proof_report.remarks(attempt)
    for row in proof_report.rows(run.state, node, attempt):
        yield f"{row.subject}: {row.outcome}" + (f" ({row.remark})" if row.remark else "")
        yield f"  {run.folder.experiment(row.started.number)}/stdout"


def _next_lines(file: BinaryIO, final: bool) -> bytes:
    """Whole lines, but a huge one comes in parts. Unless `final`, one without its newline waits."""
    data = file.read(_MOST_BYTES) + (rest := file.readline(_MOST_BYTES))
    if len(rest) == _MOST_BYTES and not rest.endswith(b"\n"):
        return data[:-4] + re.sub(_LAST_CHARACTER, b"", data[-4:])
    return data if final else data[: data.rfind(b"\n") + 1]


class _Log:
    """One attempt's entries. Each is given once, as it appears."""

    def __init__(self, number: int) -> None:
        self.number = number
        self._offsets: dict[Path, int] = {}
        self._given: set[object] = set()
        self._unsaid = ""

    def news(self, run: Run, node: NodeState, *, final: bool) -> Iterator[Entry]:
        attempt = node.attempts[self.number - 1]
        folder = Path(run.folder.attempt(attempt))
        mark = " (rehearsal)" if run.state.is_rehearsal else ""
        if attempt.started.fallback:
            mark += f" (by {' '.join(agent_of(node, attempt)).strip()})"
        title = f"{node.id}, attempt {self.number} of {len(node.attempts)}{mark}: {folder}"
        yield from self._once("title", "attempt", title)
        if attempt.started.kind == "agent":
            yield from self._agent(folder, attempt, final)
        else:
            yield from self._file("command", folder / "command")
            yield from self._growth("stdout", folder / "stdout", final)
        yield from self._growth("stderr", folder / "stderr", final)
        for step in ("check", "commit"):
            if attempt.tries(step):
                job = Path(run.folder.step(attempt, step))
                yield from self._file(f"{step}_command", job / "command")
                for stream in ("stdout", "stderr"):
                    yield from self._growth(f"{step}_output", job / stream, final)
        if final:
            if lines := list(_proof(run, node, attempt)):
                yield from self._once("proof", "proof", "\n".join(lines))
            facts = [outcome_of(attempt), format_duration(attempt.seconds)]
            facts += [real(run.state, attempt.cost).describe()] * (attempt.started.kind == "agent")
            detail = attempt.failure.detail if attempt.failure else ""
            yield "outcome", ", ".join(facts) + (f": {detail}" if detail else "")

    def _agent(self, folder: Path, attempt: Attempt, final: bool) -> Iterator[Entry]:
        runtime, stream = RUNTIMES[attempt.started.runtime], folder / "stdout"
        if "prompt" not in self._given:
            yield from self._once("prompt", "prompt", prompt_in(folder, runtime))
        for offset, event in read_events(str(stream), self._offsets.get(stream, 0), final=final):
            self._offsets[stream] = offset
            for step in runtime.steps(event or {}):
                # The last thing that it says is its reply, which has a heading of its own.
                yield from [("text", self._unsaid)] if self._unsaid else []
                self._unsaid = step.text if step.kind == "text" else ""
                yield from [] if step.kind == "text" else [step]
        if attempt.work or final:
            reply = read_excerpt(folder / "reply", _MOST_BYTES)
            unsaid, self._unsaid = self._unsaid, ""
            yield from [("text", unsaid)] if unsaid and unsaid[:1000] != reply[:1000] else []
            yield from self._once("reply", "reply", reply)

    def _once(self, key: object, kind: str, text: str) -> Iterator[Entry]:
        if text and key not in self._given:
            self._given.add(key)
            yield kind, text

    def _file(self, kind: str, path: Path) -> Iterator[Entry]:
        return self._once(path, kind, read_excerpt(path, _MOST_BYTES))

    def _growth(self, kind: str, path: Path, final: bool) -> Iterator[Entry]:
        if not path.exists():
            return
        with path.open("rb") as file:
            start = self._offsets.get(path, 0)
            file.seek(start)
            while data := _next_lines(file, final):
                yield "text" if start else kind, data.decode(errors="replace")
                start = self._offsets[path] = start + len(data)
                file.seek(start)
