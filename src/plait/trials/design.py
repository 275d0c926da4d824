"""What a trial sets out to measure. It is stored in the run's graph, and so in its journal."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import msgspec
from msgspec import Struct

from plait.engine.state import RunState
from plait.trials.graders import Grader

KEY = "x-trial"

Kind = Literal["helping", "should_fire", "should_not_fire"]


class Arm(Struct, frozen=True):
    name: str
    """`with`, and then `without` or `against`."""
    version: str = ""
    """Where its skill came from; empty if it has none."""
    sha256: str = ""
    """Of that skill's front matter, instructions and files."""


class Case(Struct, frozen=True):
    id: str
    kind: Kind
    prompt: str
    is_verified: bool = True
    """A command, a pattern or a grader decides whether it was done."""
    graders: list[Grader] = []
    expectations: list[str] = []
    """Statements for a model to judge."""
    expected: str = ""
    """A description of a good result, to guide that model."""
    runs: int = 0
    """In place of the design's."""

    @property
    def needs_evidence(self) -> bool:
        return bool(self.graders or self.expectations)

    @property
    def statement_keys(self) -> list[str]:
        return [f"statement_{number}" for number, _ in enumerate(self.expectations, 1)]


class Routed(Struct, frozen=True):
    """The router's answer to one prompt."""

    arm: str
    prompt: str
    should_fire: bool
    fired: bool
    answer: str


class Slot(NamedTuple):
    """One attempt that the trial needs."""

    case: Case
    arm: Arm
    number: int

    @property
    def node(self) -> str:
        return f"{self.case.id}.{self.arm.name}.{self.number}"

    @property
    def diff_node(self) -> str:
        return f"{self.node}.diff"

    @property
    def evidence_node(self) -> str:
        """With no dot, since a placeholder would take what follows one for a field."""
        return f"{self.node}.evidence".replace(".", "_")

    @property
    def judge_node(self) -> str:
        return f"{self.node}.judge"


class Design(Struct, frozen=True):
    skill: str
    listed_as: str
    """Its name in the sessions that measure firing."""
    arms: list[Arm]
    runs: int
    cases: list[Case]
    routed: list[Routed]

    def arms_of(self, kind: Kind) -> list[Arm]:
        return [arm for arm in self.arms if arm.version or kind == "helping"]

    def runs_of(self, case: Case) -> int:
        return case.runs or self.runs

    def attempts_at(self, case: Case) -> int:
        return self.runs_of(case) * len(self.arms_of(case.kind))

    def slots(self) -> Iterator[Slot]:
        """The arms take turns at going first, so that drift and a warm cache favour neither."""
        for number in range(1, max(map(self.runs_of, self.cases), default=0) + 1):
            for index, case in enumerate(self.cases):
                arms = self.arms_of(case.kind) if number <= self.runs_of(case) else []
                for arm in arms if (number + index) % 2 else reversed(arms):
                    yield Slot(case, arm, number)


def design_of(state: RunState) -> Design:
    return msgspec.convert(state.graph.data[KEY], Design)
