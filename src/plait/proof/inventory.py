"""Each test's name and outcome, read from a runner's own report."""

import re
from collections.abc import Iterator
from typing import Literal

import msgspec
from msgspec import Struct

Outcome = Literal["passed", "failed", "skipped"]

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_GO_TEST = re.compile(r"\s*--- (PASS|FAIL|SKIP): ([^\s/]+)(?:/(\S+))? \([\d.]+s\)")
_GO_PACKAGE = re.compile(r"(ok|FAIL|\?)\s*\t(\S+)")
_CARGO_TARGET = re.compile(r"\s*(?:Running (?:unittests )?(\S+) \(|Doc-tests )")
_CARGO_TEST = re.compile(r"test (.+?)(?: - should panic)? \.\.\. (ok|FAILED|ignored)\b")
_TAP_TOTAL = re.compile(r"(?:tests|pass|fail|skip|todo) +\d+$|ok$|Subtest:")
_OUTCOMES: dict[str, Outcome] = {
    **dict.fromkeys(("PASS", "ok", "passed"), "passed"),
    **dict.fromkeys(("FAIL", "FAILED", "failed"), "failed"),
}


class Test(Struct, frozen=True, array_like=True):
    """One with no name is a whole file or package that could not be loaded."""

    file: str  # Empty if the runner does not say.
    group: str  # Its class, suite or module.
    name: str  # One case of a test ends in [brackets].
    outcome: Outcome

    @property
    def id(self) -> tuple[str, str, str]:
        return self.file, self.group, self.name

    @property
    def function(self) -> str:
        return re.sub(r"(?s)\[.*\]$", "", self.name) or self.name

    @property
    def label(self) -> str:
        return self.name or self.file or self.group


def from_junit(xml: bytes) -> list[Test] | None:
    """None if it is some other kind of file."""
    from junitparser import JUnitXml, JUnitXmlError, Skipped

    try:
        suites = list(JUnitXml.fromstring(xml))
    except (JUnitXmlError, SyntaxError, ValueError, LookupError):
        return None
    tests = []
    for case in (case for suite in suites for case in suite):
        is_skipped = all(isinstance(result, Skipped) for result in case.result)
        outcome: Outcome = "passed" if not case.result else "skipped" if is_skipped else "failed"
        file = case._elem.get("file", "")  # The library has no name for this attribute.
        is_module = any(str(result.message).startswith("collection ") for result in case.result)
        group, name = case.classname or "", case.name or ""
        tests.append(
            Test(file, name, "", outcome) if is_module else Test(file, group, name, outcome)
        )
    return tests


class _JestTest(Struct, rename="camel"):
    ancestor_titles: list[str]
    title: str
    status: str


class _JestFile(Struct, rename="camel"):
    name: str
    status: str
    assertion_results: list[_JestTest]


class _JestReport(Struct, rename="camel"):
    test_results: list[_JestFile]


def from_jest(report: bytes) -> list[Test]:
    """Vitest writes the same JSON."""
    tests = []
    for file in msgspec.json.decode(report, type=_JestReport).test_results:
        own = [
            Test(file.name, " ".join(t.ancestor_titles), t.title, _outcome(t.status))
            for t in file.assertion_results
        ]
        if file.status == "failed" and all(test.outcome != "failed" for test in own):
            own.append(Test(file.name, "", "", "failed"))
        tests += own
    return tests


def from_lines(report: bytes) -> list[Test]:
    """What Plait's own reporters write: a JSON array for each test."""
    return msgspec.json.Decoder(Test).decode_lines(report)


def from_output(output: str) -> list[Test] | None:
    """For the runners whose report is what they print. None if it holds no report."""
    text = _COLOUR.sub("", output)
    readers = [
        (r"^(?:ok  |FAIL|\?   )\t|^\{.*\"Action\":", _go),
        (r"^running \d+ tests?$", _cargo),
        (r"^(?:TAP version \d+|1\.\.\d+)$", _tap),
    ]
    found = [read for sign, read in readers if re.search(sign, text, re.MULTILINE)]
    tests = [test for read in found for test in read(text.splitlines())]
    # A quiet runner counts its tests without naming them.
    is_quiet = not tests and re.search(r"(?m)^running [1-9]|^ok  \t(?!.*no tests to run)", text)
    return tests if found and not is_quiet else None


def _outcome(word: str) -> Outcome:
    return _OUTCOMES.get(word, "skipped")


class _GoEvent(Struct, rename="pascal"):
    action: str
    package: str = ""
    output: str = ""


def _go(lines: list[str]) -> Iterator[Test]:
    """`go test -json` wraps the lines of `go test -v`, and mixes those of several packages."""
    waiting: dict[str, list[tuple[str, Outcome]]] = {}
    for line in lines:
        try:
            event = msgspec.json.decode(line, type=_GoEvent)
        except msgspec.DecodeError:
            event = _GoEvent("output", output=line)
        if test := _GO_TEST.match(event.output):
            name = f"{test[2]}[{test[3]}]" if test[3] else test[2]
            waiting.setdefault(event.package, []).append((name, _outcome(test[1])))
        elif package := _GO_PACKAGE.match(event.output):
            own = waiting.pop(event.package, [])
            if package[1] == "FAIL" and all(outcome != "failed" for _, outcome in own):
                own.append(("", "failed"))
            yield from (Test("", package[2], name, outcome) for name, outcome in own)


def _cargo(lines: list[str]) -> Iterator[Test]:
    target = ""
    for line in lines:
        if running := _CARGO_TARGET.match(line):
            target = running[1] or "doc"
        elif test := _CARGO_TEST.match(line):
            module, _, name = re.sub(r" \(line \d+\)", "", test[1]).rpartition("::")
            yield Test("", f"{target} {module}".strip(), name, _outcome(test[2]))


def _tap(lines: list[str]) -> Iterator[Test]:
    """A comment before a run of assertions is their test's title, as tape prints it."""
    from tap.parser import Parser

    parser, title = Parser(), ""
    for line in (parser.parse_line(line.strip()) for line in lines):
        if line.category == "diagnostic":
            comment = line.text.lstrip("# ")
            title = "" if _TAP_TOTAL.match(comment) else comment
            if comment.startswith("SKIP "):
                yield Test("", "", comment.removeprefix("SKIP "), "skipped")
        elif line.category == "test":
            own = line.description.removeprefix("- ")
            outcome: Outcome = "passed" if line.ok else "failed"
            name = f"{title}[{own}]" if title else own or "a test with no name"
            yield Test("", "", name, "skipped" if line.skip or line.todo else outcome)
