"""What came of a request to start, resume or stop a run."""

from typing import Literal, NamedTuple

from plait.errors import EXIT_DONE, EXIT_FAILED, EXIT_PAUSED
from plait.runs.catalog import Run, run_named


class Result(NamedTuple):
    run: Run
    how: Literal[
        "ran",  # A leg ran to its end.
        "detached",  # A leg goes on in the background.
        "delivered",  # A leg that was already running took the request.
        "idle",  # There was nothing to do.
    ] = "ran"

    @property
    def next_run_id(self) -> str:
        """The run in which a goal went on."""
        verdict = self.run.state.assessment
        return verdict.next_run_id if verdict and self.run.status != "PAUSED" else ""

    @property
    def exit_code(self) -> int:
        if self.how in ("detached", "delivered"):
            return EXIT_DONE
        if self.run.status == "PAUSED":
            return EXIT_PAUSED
        return EXIT_DONE if self._has_succeeded() else EXIT_FAILED

    def _has_succeeded(self) -> bool:
        if self.run.state.graph.is_trial:  # An attempt that fails is one of its findings.
            from plait.trials.results import result_of

            return result_of(self.run).status == "done"
        if self.run.state.created.goal and not run_named(self.next_run_id):
            from plait.planner.goals import is_reached

            return is_reached(self.run.state)
        return self.run.status == "PASS"
