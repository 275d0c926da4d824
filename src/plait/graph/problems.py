"""What is wrong with a file, and where."""

from typing import NamedTuple

from plait.errors import PlaitError


class Source:
    def __init__(self, path: str, text: str = "") -> None:
        self.path = path
        self.text = text
        self._lines: list[str] = []

    @property
    def lines(self) -> list[str]:
        self._lines = self._lines or self.text.split("\n")
        return self._lines


class Place(NamedTuple):
    source: Source
    line: int = 1
    column: int = 1
    last_line: int = 0

    def __str__(self) -> str:
        return f"{self.source.path}:{self.line}:{self.column}"

    def of(self, text: str) -> "Place":
        """Where `text` stands within the value here; the value's start if it is spelt otherwise."""
        start = self.column - 1
        for line, written in enumerate(self.source.lines[self.line - 1 : self.last_line]):
            if (found := written.find(text, start)) >= 0:
                return Place(self.source, self.line + line, found + 1)
            start = 0
        return self


class Problem(NamedTuple):
    place: Place
    message: str
    suggestion: str
    is_error: bool

    def __str__(self) -> str:
        return f"{self.place}: {self.message}" + (f"; {self.suggestion}" * bool(self.suggestion))


class Report:
    """Collects problems, so that a person sees all of them at once."""

    def __init__(self) -> None:
        self._found: dict[Problem, None] = {}
        self.errors_raised = 0

    def error(self, place: Place, message: str, suggestion: str = "") -> None:
        self.errors_raised += 1
        self._found[Problem(place, message, suggestion, True)] = None

    def warn(self, place: Place, message: str, suggestion: str = "") -> None:
        self._found[Problem(place, message, suggestion, False)] = None

    @property
    def problems(self) -> list[Problem]:
        return sorted(self._found, key=lambda p: (p.place.source.path, *p.place[1:3]))

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.is_error]

    @property
    def warnings(self) -> list[Problem]:
        return [problem for problem in self.problems if not problem.is_error]


class Unreadable(PlaitError):
    """A problem that ends the reading of a file."""

    def __init__(self, place: Place, message: str, suggestion: str = "") -> None:
        self.problem = Problem(place, message, suggestion, True)
        super().__init__(str(self.problem))
