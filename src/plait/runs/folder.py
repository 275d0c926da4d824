"""Where everything stands in a run's folder."""

from pathlib import Path

from plait.engine.nodes import Attempt


def _file_name(node_id: str) -> str:
    return node_id.replace("/", "~")


class RunFolder:
    def __init__(self, path: Path, owner: str = "") -> None:
        """The owner is the run that a planner's or an assessor's call belongs to."""
        self.path = path
        self.id = owner or path.name
        self.journal = path / "journal.jsonl"
        self.events = path / "events.jsonl"
        self.snapshot = path / "state.json"
        self.lock = path / "resume.lock"
        self.worktrees = path / "worktrees"

    def call(self, name: str) -> "RunFolder":
        return RunFolder(self.path / "calls" / name, self.id)

    def artifact(self, node_id: str) -> Path:
        return Path(self.artifact_path(node_id))

    def artifact_path(self, node_id: str) -> str:
        """For what is done for every node, where a `Path` would cost more than the work."""
        return f"{self.path}/{_file_name(node_id)}.out"

    def failed_reply(self, node_id: str) -> Path:
        return self.path / f"failed/{_file_name(node_id)}.out"

    def feedback(self, node_id: str) -> Path:
        return self.path / f"feedback/{_file_name(node_id)}.out"

    def lane(self, name: str) -> Path:
        return self.worktrees / name

    def lane_job(self, name: str, number: int, role: str) -> str:
        return f"{self.path}/lanes/{name}/{number}-{role}"

    def experiment(self, number: int) -> str:
        return f"{self.path}/experiments/{number}"

    def attempt(self, attempt: Attempt) -> str:
        return f"{self.path}/attempts/{attempt.started.number}-{_file_name(attempt.started.node)}"

    def step(self, attempt: Attempt, step: str) -> str:
        """The folder of the latest try of an attempt's check or commit."""
        return f"{self.attempt(attempt)}/{step}-{len(attempt.tries(step))}"

    def current_job(self, attempt: Attempt) -> str:
        steps = attempt.steps
        return self.step(attempt, steps[-1].started.step) if steps else self.attempt(attempt)

    def reply(self, attempt: Attempt) -> Path:
        return Path(self.attempt(attempt), "reply" if attempt.started.kind == "agent" else "stdout")
