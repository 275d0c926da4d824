"""Files that are on both sides: manifests, inline tests and Python's doctests.

Each function takes two versions of a file, and gives the code of the first with the tests of the
second. A version that does not exist is empty.
"""

import ast
import json
import posixpath
import re
from collections.abc import Callable, Iterator

Graft = Callable[[str, str], str]

_PACKAGE_KEYS = "scripts jest vitest mocha ava tap c8 nyc eslintConfig eslintIgnore config"
_SECTION = re.compile(r"(?m)^(?=[ \t]*\[\[?[\w\"' .:-]+\]\]?[ \t]*(?:#.*)?\r?$)")
_TEST_SECTION = re.compile(
    r"\s*\[+\s*(?:tool\s*[.:]\s*)?[\"']?"
    r"(?:pytest|coverage|tox|mypy|pyright|ruff|flake8|pylint|poe|taskipy|pdm\.scripts|hatch\.envs"
    r"|test|profile\.test|lints|project\.entry-points\.[\"']?pytest11)\b"
)
# From the attribute to the end of its item, which rustfmt puts at the same indentation.
_RUST_TEST = re.compile(
    r"(?ms)^([ \t]*)#\[(?:cfg\((?:all\()?test\b[^\n]*?|(?:\w+::)?test)\]"
    r"(?:[^\n]*[;}][ \t]*\r?$|.*?^\1(?:\}|[^\s#/][^\n]*[;}])[ \t]*\r?$)\n?"
)


def graft_for(path: str, *, runs_doctests: bool) -> Graft | None:
    name = posixpath.basename(path)
    if name == "package.json":
        return _package
    if name in ("pyproject.toml", "setup.cfg", "Cargo.toml"):
        return _sections
    if name.endswith(".rs"):
        return _rust
    return doctests if name.endswith(".py") and runs_doctests else None


def _package(code: str, tests: str) -> str:
    try:
        kept, taken = (dict(json.loads(text.lstrip("\ufeff") or "{}")) for text in (code, tests))
    except (ValueError, TypeError):
        return code
    keys = _PACKAGE_KEYS.split()
    merged = {key: value for key, value in kept.items() if key not in keys}
    merged |= {key: taken[key] for key in keys if key in taken}
    if merged == kept:
        return code
    return json.dumps(merged, indent=2) + "\n" if merged else ""


def _sections(code: str, tests: str) -> str:
    def parts(text: str, are_tests: bool) -> list[str]:
        own = (
            part for part in _SECTION.split(text) if bool(_TEST_SECTION.match(part)) == are_tests
        )
        return [part.rstrip() + "\n\n" for part in own if part.strip()]

    if parts(code, True) == parts(tests, True):
        return code
    return "".join(parts(code, False) + parts(tests, True))


def _rust(code: str, tests: str) -> str:
    """An indented item is inside some other one, where it could not be put back."""

    def items(text: str) -> list[str]:
        return [found[0].rstrip() for found in _RUST_TEST.finditer(text) if not found[1]]

    if items(code) == items(tests):
        return code
    rest = _RUST_TEST.sub(lambda found: found[0] if found[1] else "", code).rstrip()
    return "\n\n".join(filter(None, [rest, *items(tests)])) + "\n"


def python_module(code: str, tests: str) -> str:
    """For a module that tests itself. Its code is the functions and classes that assert nothing."""

    def parts(text: str) -> Iterator[tuple[str, str]]:
        """Each top-level statement's text, and its name if it is code."""
        lines, start = text.split("\n"), 0
        for node in ast.parse(text).body:
            own, start = "\n".join(lines[start : node.end_lineno]) + "\n", node.end_lineno or 0
            name = getattr(node, "name", "")
            yield own, "" if re.search(r"(?i)test|assert|fixture", own) else name

    try:
        kept, taken = list(parts(code)), list(parts(tests))
    except (SyntaxError, ValueError, RecursionError):
        return tests
    if [text for text, name in kept if not name] == [text for text, name in taken if not name]:
        return code
    imports = [text for text, _ in kept if re.match(r"\s*(?:import|from)\b", text)]
    defined = {name: text for text, name in kept if name}
    merged = [defined.pop(name, "") if name else text for text, name in taken]
    return "".join([*imports, *defined.values(), *merged])


def _docstrings(text: str) -> dict[str, tuple[int, int]]:
    """Where each one stands in the text's UTF-8, by the name of its owner."""
    starts = [0]
    for line in text.encode(errors="surrogateescape").splitlines(keepends=True):
        starts.append(starts[-1] + len(line))

    def walk(node: ast.AST, name: str) -> Iterator[tuple[str, tuple[int, int]]]:
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            name += "." + getattr(node, "name", "")
            if ast.get_docstring(node) is not None:
                doc = node.body[0]
                end = starts[(doc.end_lineno or 1) - 1] + (doc.end_col_offset or 0)
                yield name, (starts[doc.lineno - 1] + doc.col_offset, end)
        for child in ast.iter_child_nodes(node):
            yield from walk(child, name)

    return dict(walk(ast.parse(text), ""))


def doctests(code: str, tests: str) -> str:
    try:
        own, other = _docstrings(code), _docstrings(tests)
    except (SyntaxError, ValueError, RecursionError):
        return code
    result, source = (text.encode(errors="surrogateescape") for text in (code, tests))
    for name, (start, end) in sorted(own.items(), key=lambda entry: entry[1], reverse=True):
        taken = source[slice(*other[name])] if name in other else b'""'
        if b">>>" in taken + result[start:end]:
            result = result[:start] + taken + result[end:]
    return result.decode(errors="surrogateescape")
