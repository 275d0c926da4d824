"""The table of running nodes, on a terminal."""

import sys
import time
from collections.abc import Callable

from rich.console import Console, Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from plait.app.reports import clock
from plait.cli.output import printable
from plait.engine.nodes import NodeState, Phase
from plait.engine.state import RunState
from plait.money import total
from plait.runs.accounts import real
from plait.text import format_duration

_STYLES = {"✓": "green", "✗": "red", "↻": "yellow", "⏸": "yellow", "!": "yellow", "↷": "dim"}
_STEPS = {
    "check": "verifying",
    "prove": "proving",
    "commit": "committing",
    "command": "command",
    "merge": "merging",
}


def _text(text: str, style: str = "") -> Text:
    """Text objects are never read as markup."""
    return Text(printable(text, sys.stderr), style)


class LiveTable:
    def __init__(self, state: RunState) -> None:
        self._state = state
        self._console = Console(file=sys.stderr)
        self._live = Live(
            console=self._console,
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._live.start()

    def print(self, lines: list[str]) -> None:
        texts = [_text(line, _STYLES.get(line[:1], "")) for line in lines]
        self._console.print(Text("\n").join(texts), soft_wrap=True)

    def refresh(self, tool_of: Callable[[NodeState], str]) -> None:
        state = self._state
        table = Table(
            "RUNNING", "TIME", "COST", "NOW", box=None, pad_edge=False, header_style="dim"
        )
        for node in list(state.running.values())[: max(1, self._console.height - 5)]:
            attempt = node.attempts[-1]
            step = attempt.steps[-1].started.step if attempt.steps else attempt.started.kind
            paid = [a.cost for a in node.attempts if a.work and a.started.kind == "agent"]
            now = _text(tool_of(node) or _STEPS.get(step, "thinking"))
            now.truncate(max(10, self._console.width - len(node.id) - 30), overflow="ellipsis")
            elapsed = format_duration(int(time.time() - attempt.started.at))
            cost = real(state, total(paid)).describe() if paid else "-"
            table.add_row(_text(node.id, "cyan"), elapsed, cost, now)
        parts = [table] if state.running else []
        self._live.update(Group("", *parts, _text(self._footer(), "dim")), refresh=True)

    def _footer(self) -> str:
        state = self._state
        done = sum(n.phase in (Phase.PASSED, Phase.SKIPPED) for n in state.nodes.values())
        spent = "rehearsal" if state.is_rehearsal else f"{state.booked.describe()} so far"
        budget = f" of ${state.limits.budget_usd:.2f}" if state.limits.budget_usd else ""
        waits = [f"waiting for {gate}" for gate in list(state.waiting_gates)[:3]]
        waits += (
            f"{name} held until {clock(h.until)}" for name, h in state.holds.items() if h.until
        )
        return " · ".join([f"{done} of {state.live_nodes} done", spent + budget, *waits])

    def close(self) -> None:
        self._live.stop()
