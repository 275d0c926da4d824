"""What the application tells its caller while it works."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from plait.engine import records as r
    from plait.engine.nodes import NodeState
    from plait.engine.state import RunState
    from plait.graph.splice import Splice
    from plait.runs.catalog import Run


class Listener:
    """This one ignores everything. A front overrides what it wants to show."""

    def note(self, text: str) -> None:
        pass

    def warn(self, text: str) -> None:
        pass

    def spliced(self, splices: "list[Splice]") -> None:
        """The graph uses these fragments."""

    def reopening(self, plan: dict[str, list[str]]) -> None:
        """A resume will `keep`, `rerun` and `run` these nodes."""

    def leg_began(self, state: "RunState") -> None:
        pass

    def planned(self, state: "RunState", definition: "r.Definition") -> None:
        """A goal's plan was accepted, and is about to run."""

    def cycle_ended(self, run: "Run") -> None:
        """The goal is not met yet, and another cycle follows."""

    def recorded(
        self, state: "RunState", record: "r.Record", events: list[dict[str, Any]], is_call: bool
    ) -> None:
        """`events` are the record's lines in the feed. A call is a planner's or a chat's run."""

    def progress(self, line: str) -> None:
        """News from the executor, which is in no record."""

    def tick(self, state: "RunState", tool_of: "Callable[[NodeState], str]") -> None:
        """Several times a second, while a leg runs."""

    def waiting(self, run: "Run") -> None:
        """The leg has begun to wait for a person or for a limit."""

    def idle(self) -> None:
        """Nothing will run for a while."""
